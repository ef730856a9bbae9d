//! The SPIR-V front end, for the OpenCL environment. Functions are called as OpenCL C's are, so the two can be linked.
//!
//! It trusts nothing in a module: each operand is checked as it is read, and the verifier checks what is left, such
//! as that definitions dominate their uses. Every error is a sentence.

#![forbid(unsafe_code)]

mod annotations;
mod arithmetic;
mod binary;
mod claims;
mod composite;
mod constants;
mod convert;
mod function;
mod group;
mod image;
mod import;
mod kernel;
mod library;
mod limits;
mod local_initializer;
mod memory;
mod synchronization;
mod translator;
mod types;

use std::ffi::CStr;

use ::spirv::Capability;

pub use self::binary::Binary;
use crate::ir;

type Result<T> = std::result::Result<T, String>;

/// What a module may declare.
pub const CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        Addresses,
        Linkage,
        Kernel,
        Vector16,
        Float16Buffer,
        Float16,
        Float64,
        Int64,
        Int64Atomics,
        Int16,
        Int8,
        GenericPointer,
        Groups,
        ImageBasic,
        ImageReadWrite,
        LiteralSampler,
        Sampled1D,
        Image1D,
        SampledBuffer,
        ImageBuffer,
        SubgroupDispatch,
        GroupNonUniform,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformRotateKHR,
        BitInstructions,
        DotProduct,
        DotProductInput4x8Bit,
        DotProductInput4x8BitPacked,
        ExpectAssumeKHR,
    ]
};

pub const EXTENSIONS: &[&CStr] = &[
    c"SPV_KHR_bit_instructions",
    c"SPV_KHR_expect_assume",
    c"SPV_KHR_integer_dot_product",
    c"SPV_KHR_linkonce_odr",
    c"SPV_KHR_no_integer_wrap_decoration",
    c"SPV_KHR_non_semantic_info",
    c"SPV_KHR_subgroup_rotate",
];

/// Compilers declare these without need, or for hints. They pass, but the device does not list them, and what only a
/// shader has is refused where it is used.
const TOLERATED_CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[Shader, Matrix, OptNoneEXT, FPFastMathModeINTEL, MemoryAccessAliasingINTEL, UnstructuredLoopControlsINTEL]
};

/// These add only hints, which are ignored.
const TOLERATED_EXTENSIONS: &[&CStr] = &[
    c"SPV_EXT_optnone",
    c"SPV_INTEL_fp_fast_math_mode",
    c"SPV_INTEL_memory_access_aliasing",
    c"SPV_INTEL_optnone",
    c"SPV_INTEL_unstructured_loop_controls",
];

/// Debug information and non-semantic sets are accepted too, and ignored.
pub const INSTRUCTION_SETS: &[&CStr] = &[c"OpenCL.std"];

/// The build options that matter to SPIR-V.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub unsafe_math: bool,
    pub uniform_groups: bool,
    /// The extensions and features of OpenCL C that the device lacks.
    pub absent: &'static [&'static str],
    /// The module comes from a program binary of format 1. The modes, decorations and image offsets that were ignored
    /// when that was built still are.
    pub is_legacy: bool,
    /// Operations that may overflow or make a NaN get a marker.
    pub marks_hazards: bool,
}

/// Whether a device that lacks these extensions and features of OpenCL C has a capability.
pub fn has_capability(capability: Capability, absent: &[&str]) -> bool {
    use Capability::*;
    let needed = match capability {
        Float16 => "cl_khr_fp16",
        Float64 => "cl_khr_fp64",
        Int64Atomics => "cl_khr_int64_base_atomics",
        GenericPointer => "__opencl_c_generic_address_space",
        ImageBasic | LiteralSampler | Sampled1D | Image1D | SampledBuffer | ImageBuffer => "__opencl_c_images",
        ImageReadWrite => "__opencl_c_read_write_images",
        SubgroupDispatch | GroupNonUniform => "__opencl_c_subgroups",
        GroupNonUniformShuffle => "cl_khr_subgroup_shuffle",
        GroupNonUniformShuffleRelative => "cl_khr_subgroup_shuffle_relative",
        GroupNonUniformRotateKHR => "cl_khr_subgroup_rotate",
        BitInstructions => "cl_khr_extended_bit_ops",
        DotProduct | DotProductInput4x8Bit | DotProductInput4x8BitPacked => "cl_khr_integer_dot_product",
        _ => "",
    };
    CAPABILITIES.contains(&capability) && !absent.contains(&needed)
}

/// `specialisations` has the bits of a constant, zero-extended, for some `SpecId`s. The last for an id counts.
pub fn translate(binary: &Binary, specialisations: &[(u32, u64)], options: Options) -> Result<ir::Module> {
    let module = translator::Translator::new(specialisations, options).translate(binary)?;
    ir::verify(&module).map_err(|fault| format!("the SPIR-V module is not valid: {fault}"))?;
    Ok(module)
}

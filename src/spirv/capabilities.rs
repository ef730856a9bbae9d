//! What a module may declare, and the extensions of OpenCL that bring it.

use std::ffi::CStr;

use ::spirv::Capability::{self, *};

/// `SPV_INTEL_global_variable_decorations` is a draft, whose numbers the registry does not have.
const GLOBAL_VARIABLE_DECORATIONS: u32 = 6146;

const FLOAT_ATOMICS: &str = "cl_ext_float_atomics";

/// Those that the device lists.
pub const CAPABILITIES: &[Capability] = &[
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
    Pipes,
    DeviceEnqueue,
    ImageBasic,
    ImageReadWrite,
    LiteralSampler,
    Sampled1D,
    Image1D,
    SampledBuffer,
    ImageBuffer,
    SubgroupDispatch,
    GroupNonUniform,
    GroupNonUniformVote,
    GroupNonUniformBallot,
    GroupNonUniformArithmetic,
    GroupNonUniformClustered,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformRotateKHR,
    GroupUniformArithmeticKHR,
    SubgroupShuffleINTEL,
    SubgroupBufferBlockIOINTEL,
    SubgroupImageBlockIOINTEL,
    AtomicFloat16AddEXT,
    AtomicFloat32AddEXT,
    AtomicFloat64AddEXT,
    AtomicFloat16MinMaxEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64MinMaxEXT,
    ShaderClockKHR,
    BitInstructions,
    DotProduct,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    ExpectAssumeKHR,
    UniformDecoration,
];

pub const EXTENSIONS: &[&CStr] = &[
    c"SPV_EXT_shader_atomic_float16_add",
    c"SPV_EXT_shader_atomic_float_add",
    c"SPV_EXT_shader_atomic_float_min_max",
    c"SPV_INTEL_subgroups",
    c"SPV_KHR_bit_instructions",
    c"SPV_KHR_expect_assume",
    c"SPV_KHR_integer_dot_product",
    c"SPV_KHR_linkonce_odr",
    c"SPV_KHR_no_integer_wrap_decoration",
    c"SPV_KHR_non_semantic_info",
    c"SPV_KHR_shader_clock",
    c"SPV_KHR_subgroup_rotate",
    c"SPV_KHR_uniform_group_instructions",
];

/// The non-semantic sets are accepted too.
pub const INSTRUCTION_SETS: &[&CStr] = &[c"OpenCL.std", c"OpenCL.DebugInfo.100"];

/// Compilers declare these without asking the device, which does not list them. Most bring only hints, and what only a
/// shader has is refused where it is used.
const UNLISTED_CAPABILITIES: &[Capability] = &[
    Shader,
    Matrix,
    ArithmeticFenceEXT,
    BFloat16ConversionINTEL,
    CacheControlsINTEL,
    DenormPreserve,
    FPFastMathModeINTEL,
    FPGALoopControlsALTERA,
    FPGARegALTERA,
    GlobalVariableFPGADecorationsALTERA,
    GlobalVariableHostAccessINTEL,
    LongCompositesINTEL,
    MemoryAccessAliasingINTEL,
    OptNoneEXT,
    RoundingModeRTE,
    SignedZeroInfNanPreserve,
    UnstructuredLoopControlsINTEL,
];

const UNLISTED_EXTENSIONS: &[&CStr] = &[
    c"SPV_EXT_arithmetic_fence",
    c"SPV_EXT_optnone",
    c"SPV_INTEL_arithmetic_fence",
    c"SPV_INTEL_bfloat16_conversion",
    c"SPV_INTEL_cache_controls",
    c"SPV_INTEL_fp_fast_math_mode",
    c"SPV_INTEL_fpga_loop_controls",
    c"SPV_INTEL_fpga_reg",
    c"SPV_INTEL_global_variable_decorations",
    c"SPV_INTEL_global_variable_fpga_decorations",
    c"SPV_INTEL_global_variable_host_access",
    c"SPV_INTEL_long_composites",
    c"SPV_INTEL_memory_access_aliasing",
    c"SPV_INTEL_optnone",
    c"SPV_INTEL_unstructured_loop_controls",
];

/// The extensions and features of OpenCL C without which a device does not have a capability.
fn needs(capability: Capability) -> &'static [&'static str] {
    match capability {
        Float16 => &["cl_khr_fp16"],
        Float64 => &["cl_khr_fp64"],
        Int64Atomics => &["cl_khr_int64_base_atomics"],
        GenericPointer => &["__opencl_c_generic_address_space"],
        ImageBasic | LiteralSampler | Sampled1D | Image1D | SampledBuffer | ImageBuffer => &["__opencl_c_images"],
        Pipes => &["__opencl_c_pipes"],
        DeviceEnqueue => &["__opencl_c_device_enqueue"],
        ImageReadWrite => &["__opencl_c_read_write_images"],
        SubgroupDispatch | GroupNonUniform => &["__opencl_c_subgroups"],
        GroupNonUniformVote => &["cl_khr_subgroup_non_uniform_vote"],
        GroupNonUniformBallot => &["cl_khr_subgroup_ballot"],
        GroupNonUniformArithmetic => &["cl_khr_subgroup_non_uniform_arithmetic"],
        GroupNonUniformClustered => &["cl_khr_subgroup_clustered_reduce"],
        GroupNonUniformShuffle => &["cl_khr_subgroup_shuffle"],
        GroupNonUniformShuffleRelative => &["cl_khr_subgroup_shuffle_relative"],
        GroupNonUniformRotateKHR => &["cl_khr_subgroup_rotate"],
        GroupUniformArithmeticKHR => &["cl_khr_work_group_uniform_arithmetic"],
        // DPC++ writes these for any device, with `cl_intel_subgroups` or without.
        SubgroupShuffleINTEL | SubgroupBufferBlockIOINTEL => &["__opencl_c_subgroups"],
        SubgroupImageBlockIOINTEL => &["__opencl_c_subgroups", "__opencl_c_images"],
        AtomicFloat16AddEXT | AtomicFloat16MinMaxEXT => &[FLOAT_ATOMICS, "cl_khr_fp16"],
        AtomicFloat32AddEXT | AtomicFloat32MinMaxEXT => &[FLOAT_ATOMICS],
        AtomicFloat64AddEXT | AtomicFloat64MinMaxEXT => &[FLOAT_ATOMICS, "cl_khr_fp64"],
        ShaderClockKHR => &["cl_khr_kernel_clock"],
        BitInstructions => &["cl_khr_extended_bit_ops"],
        DotProduct | DotProductInput4x8Bit | DotProductInput4x8BitPacked => &["cl_khr_integer_dot_product"],
        _ => &[],
    }
}

/// Whether a device that lacks these extensions and features of OpenCL C lists a capability.
pub fn has_capability(capability: Capability, absent: &[&str]) -> bool {
    CAPABILITIES.contains(&capability) && !needs(capability).iter().any(|needed| absent.contains(needed))
}

/// The same for one of [`EXTENSIONS`].
pub fn has_extension(extension: &CStr, absent: &[&str]) -> bool {
    let brought = match extension.to_bytes() {
        b"SPV_EXT_shader_atomic_float16_add" => AtomicFloat16AddEXT,
        b"SPV_EXT_shader_atomic_float_add" => AtomicFloat32AddEXT,
        b"SPV_EXT_shader_atomic_float_min_max" => AtomicFloat32MinMaxEXT,
        b"SPV_INTEL_subgroups" => SubgroupShuffleINTEL,
        b"SPV_KHR_bit_instructions" => BitInstructions,
        b"SPV_KHR_integer_dot_product" => DotProduct,
        b"SPV_KHR_shader_clock" => ShaderClockKHR,
        b"SPV_KHR_subgroup_rotate" => GroupNonUniformRotateKHR,
        b"SPV_KHR_uniform_group_instructions" => GroupUniformArithmeticKHR,
        _ => Kernel,
    };
    has_capability(brought, absent)
}

/// Whether the translator can do all that a capability stands for.
pub fn is_known_capability(number: u32) -> bool {
    let is_known = |capability| CAPABILITIES.contains(&capability) || UNLISTED_CAPABILITIES.contains(&capability);
    number == GLOBAL_VARIABLE_DECORATIONS || Capability::from_u32(number).is_some_and(is_known)
}

pub fn is_known_extension(name: &str) -> bool {
    EXTENSIONS.iter().chain(UNLISTED_EXTENSIONS).any(|known| known.to_str() == Ok(name))
}

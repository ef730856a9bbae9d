//! The SPIR-V front end, for the OpenCL environment. Functions are called as OpenCL C's are, so the two can be linked.
//!
//! It trusts nothing in a module: each operand is checked as it is read, and the verifier checks what is left, such
//! as that definitions dominate their uses. Every error is a sentence.

#![forbid(unsafe_code)]

mod annotations;
mod arithmetic;
mod assertion;
mod binary;
mod block;
mod built_in;
mod capabilities;
mod claims;
mod composite;
mod constants;
mod convert;
mod debug;
mod function;
mod group;
mod image;
mod import;
mod intrinsic;
mod kernel;
mod library;
mod limits;
mod llvm;
mod local_initializer;
mod mangling;
mod memory;
mod narrow;
mod services;
mod shortfall;
mod sub_group;
mod synchronization;
mod translator;
mod types;

pub use self::binary::Binary;
pub use self::capabilities::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, has_capability, has_extension};
use crate::ir;

type Result<T> = std::result::Result<T, String>;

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
    /// Inlined code keeps the calls through which it is reached.
    pub traces_calls: bool,
    /// The module describes the source for a debugger.
    pub describes_source: bool,
}

/// `specialisations` has the bits of a constant, zero-extended, for some `SpecId`s. The last for an id counts.
pub fn translate(binary: &Binary, specialisations: &[(u32, u64)], options: Options) -> Result<ir::Module> {
    let module = translator::Translator::new(specialisations, options).translate(binary)?;
    ir::verify(&module).map_err(|fault| format!("the SPIR-V module is not valid: {fault}"))?;
    Ok(module)
}

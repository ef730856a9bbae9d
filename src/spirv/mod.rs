//! The SPIR-V front end.

use crate::ir;

/// A module whose header and instruction boundaries are sound.
#[derive(Clone, Debug)]
pub struct Binary {}

impl Binary {
    /// The error is a sentence.
    pub fn parse(_bytes: &[u8]) -> Result<Binary, String> {
        Err("there is no front end yet".into())
    }

    /// The bytes that `clSetProgramSpecializationConstant` must give for the constant with this `SpecId`.
    pub fn specialisation_size(&self, _id: u32) -> Option<usize> {
        None
    }
}

/// The build options that matter to SPIR-V.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub fast_relaxed_math: bool,
    pub uniform_groups: bool,
}

/// `specialisations` has the bits of a constant, zero-extended, for some `SpecId`s. The last for an id counts.
pub fn translate(_binary: &Binary, _specialisations: &[(u32, u64)], _options: Options) -> Result<ir::Module, String> {
    Err("there is no front end yet".into())
}

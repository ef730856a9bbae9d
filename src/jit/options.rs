//! What users can choose about code generation.

pub use crate::builtins::MAX_GROUP_SIZE;

/// The size of a sub-group, unless the kernel requires another.
pub const SUB_GROUP_SIZE: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Backend {
    Cranelift,
    Avx2,
    Avx512,
}

impl Backend {
    /// From the slowest to the fastest.
    pub const ALL: [Backend; 3] = [Backend::Cranelift, Backend::Avx2, Backend::Avx512];

    pub fn name(self) -> &'static str {
        ["cranelift", "avx2", "avx512"][self as usize]
    }

    pub fn best() -> Backend {
        Backend::ALL.into_iter().rfind(|backend| backend.is_supported()).unwrap_or(Backend::Cranelift)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub backend: Backend,
    /// The most work-items in a register: 1, 4, 8 or 16. With 1, they run one at a time.
    pub lanes: u8,
    /// Makes all code hot, and gives it this one of its shapes: the cost model's choice, its rivals, then the others.
    pub shape: Option<u8>,
    /// Whether to describe the code to `perf`.
    pub tells_perf: bool,
    /// Whether each task must be one work-group, even where the kernel cannot tell.
    pub keeps_groups: bool,
    /// Whether the work-items of a sub-group must seem to execute in step.
    pub lock_step: bool,
}

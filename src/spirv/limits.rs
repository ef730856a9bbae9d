//! The limits on a module.

pub use crate::ir::limits::*;

pub const MODULE_BYTES: usize = 256 << 20;

/// The constants that all initialisers are made of, where one that is used twice counts twice.
pub const INITIALIZER_PARTS: u64 = 32 << 20;

/// The scalars in the operand of `OpCopyLogical`.
pub const LOGICAL_COPY_SCALARS: u64 = 4096;

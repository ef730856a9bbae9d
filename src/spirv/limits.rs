//! The limits on a module.

pub const MODULE_BYTES: usize = 256 << 20;

/// Arrays and structs inside one another.
pub const TYPE_DEPTH: u32 = 256;

/// The size of a type.
pub const TYPE_BYTES: u64 = 1 << 47;

/// The size of a variable or of a value.
pub const OBJECT_BYTES: u64 = 1 << 30;

pub const ALIGNMENT: u32 = 4096;

/// The constants that all initialisers are made of, where one that is used twice counts twice.
pub const INITIALIZER_PARTS: u64 = 32 << 20;

/// The bytes of all initialisers, each up to its last value.
pub const INITIALIZED_BYTES: usize = 256 << 20;

/// The scalars in the operand of `OpCopyLogical`.
pub const LOGICAL_COPY_SCALARS: u64 = 4096;

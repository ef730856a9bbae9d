//! The limits that hold for programs in every language.

/// Types inside one another.
pub const TYPE_DEPTH: u32 = 256;

/// The size of a type.
pub const TYPE_BYTES: u64 = 1 << 47;

/// The size of a variable or of a value.
pub const OBJECT_BYTES: u64 = 1 << 30;

/// The bytes of all initialisers, each up to its last value.
pub const INITIALIZED_BYTES: u64 = 256 << 20;

/// The greatest alignment that a program may ask for.
pub const ALIGNMENT: u64 = 4096;

/// Room after each object. The checks can then tell an access past its end from one to the next object.
pub const GLOBALS_GAP: u64 = 128;

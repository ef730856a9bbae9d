//! The facts about a launch's arguments that instrumented code is specialised on.

use crate::builtins::image::Format;

/// What instrumented code may assume about an argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ArgumentFacts {
    /// The first argument that lies in the same allocation.
    pub first_alias: usize,
    /// It points into memory that the driver has not allocated, whose bounds nobody knows.
    pub is_foreign: bool,
    /// It points beyond the start of its object.
    pub is_displaced: bool,
    pub is_partly_unset: bool,
    /// It has once been set all over, and unset bytes may have been copied into it since.
    pub has_holes: bool,
    /// Its address may be in memory already.
    pub is_exposed: bool,
    /// The lowest bits of its object's distance from the start of the allocation.
    pub phase: u32,
    /// That of an image.
    pub format: Option<Format>,
    /// Its flags or its mappings forbid reads, or writes, of some part.
    pub limits_reads: bool,
    pub limits_writes: bool,
    /// If any argument is, the launch marks all bytes of global memory that it touches.
    pub is_traced: bool,
}

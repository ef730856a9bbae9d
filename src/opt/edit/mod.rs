//! The tools with which passes change a function.

pub mod clone;
pub mod replacements;
pub mod rewrite;
pub mod ssa;

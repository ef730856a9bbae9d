//! The OpenCL builtin library: one table of signatures, and one definition of each function.

mod signature;

pub use signature::*;

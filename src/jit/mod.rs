//! Compiles a kernel for the launch in hand.

mod launch;
mod options;
mod program;

pub use launch::*;
pub use options::*;
pub use program::*;

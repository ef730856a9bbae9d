//! Typed SSA with source spans: where the front ends, the builtin library and the compiler meet.
//!
//! A front end describes one work-item with scalars only. It flattens structs and arrays to memory and a `float4`
//! to four values, because the lanes of a vector type belong to work-items: only widening makes them.
//! Every operation is defined for every input, so all back ends and shapes give the same bits.

mod builder;
mod cfg;
mod claim;
mod components;
mod convergence;
pub mod debug;
mod emit;
pub mod eval;
mod function;
mod launch;
pub mod limits;
mod link;
mod loops;
mod module;
mod op;
mod source;
pub mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use cfg::Cfg;
pub use claim::{Claim, UniformOperand};
pub use convergence::{LoopStatement, keep_in_loops};
pub use emit::{Emit, Operand};
pub use function::*;
pub use launch::{Argument, Range};
pub use link::link;
pub use loops::{Loop, Loops};
pub use module::*;
pub use op::*;
pub use source::*;
pub use types::*;
pub use verify::{verify, verify_function};

/// Why a program or a launch cannot run, as a sentence.
pub type Error = String;

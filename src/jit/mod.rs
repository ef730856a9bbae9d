//! Compiles a kernel for the launch in hand.
//!
//! [`Program`] picks or builds a variant for each launch. A build takes the kernel's `closure` through
//! `specialise`, `spmd` and `legalise` to a back end, with the passes of `opt` in between.

pub mod check;
mod closure;
mod code;
mod contest;
mod cranelift;
mod facts;
mod geometry;
mod globals;
mod launch;
mod legalise;
mod opt;
mod options;
mod parameters;
mod program;
mod report;
mod specialise;
mod spmd;
mod target;
mod trail;
mod variant;
mod x64;

pub use launch::*;
pub use options::*;
pub use program::*;
pub use trail::Trail;

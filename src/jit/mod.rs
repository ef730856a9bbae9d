//! Compiles a kernel for the launch in hand.
//!
//! `launch` picks or builds a variant for each launch. A build takes the kernel's call graph through `spmd` and
//! `codegen`, and `abi` says how the code is called. `cache` keeps slow builds on disk.
//! `replay` repeats a part of a build for a file test.

mod abi;
mod cache;
mod codegen;
mod launch;
mod options;
mod replay;
mod spmd;
mod target;

pub use abi::Entry;
pub use abi::cursor::Cursor;
pub use cache::DiskCache;
pub use launch::checker::Checker;
pub use launch::dump::dump_to;
pub use launch::prepared::Launch;
pub use launch::program::{Listing, Program, Resources};
pub use launch::snapshot::{Progress, Snapshot, Watcher};
pub use options::*;
pub use replay::replay;

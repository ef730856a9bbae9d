//! Counts what a GPU would make of a kernel's accesses and branches.

mod counts;

pub use counts::{Atomics, Banking, Counts, FileEfficiency, Lanes, LineEfficiency, Traffic, Uncounted};

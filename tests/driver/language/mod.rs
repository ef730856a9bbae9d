//! OpenCL C.

mod builds;
mod diagnostics;
mod lending;
mod limits;
mod programs;
mod sizes;

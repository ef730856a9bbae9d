//! OpenCL C.

mod builds;
mod diagnostics;
mod limits;
mod programs;
mod sizes;

//! OpenCL C.

mod blocks;
mod builds;
mod diagnostics;
mod growth;
mod lending;
mod limits;
mod linking;
mod long_indices;
mod programs;
mod reach;
mod refusals;
mod sizes;
mod warnings;

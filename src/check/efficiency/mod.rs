//! Counts what a GPU would make of a kernel's accesses and branches.
//!
//! A counted kernel runs one sub-group in each pass, as a GPU runs a warp. At each *probe*, the pass hands the driver
//! the mask of its live lanes and their addresses. So the counts come from the real run, and from no analysis of it.
//!
//! `planner` marks the blocks of the source, and then the accesses that `accesses` finds a GPU would make. That happens
//! before any launch is known, so the counts cannot depend on how the code is specialised. `probe` turns the marks into
//! calls, `tally` answers them by the rules of `geometry`, and `launch` sums the tallies up as `counts`.

mod accesses;
mod counts;
mod geometry;
mod launch;
mod planner;
pub(crate) mod probe;
mod tally;

pub use counts::{Atomics, Banking, Counts, FileEfficiency, Lanes, LineEfficiency, Traffic, Uncounted};
pub use geometry::MemoryGeometry;
pub use launch::LaunchCounters;
pub(crate) use planner::{CountPlan, Planner};

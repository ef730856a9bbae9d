//! The test device: checks, the limits of other devices, planned failures, and records for reports.
//!
//! All of it hangs on [`Testing`], and costs a look at that while it is off.

mod census;
mod findings;
pub mod journal;
pub mod progress;
mod timeline;

pub use census::{Census, Count, Spelling};
pub use findings::Findings;
pub use timeline::{Activity, Timed, Topic};

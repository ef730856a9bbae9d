//! What can be known about many work-items that run together. Nothing here changes a function.

pub mod advance;
mod alignment;
pub mod communication;
pub mod dependence;
pub mod elementwise;
pub mod equivalence;
pub mod head_start;
pub mod likelihood;
pub mod nearness;
pub mod progress;
mod retries;
pub mod sharing;
pub mod streams;
pub mod synchronisation;
pub mod uniformity;
pub mod usage;

//! What can be known about many work-items that run together. Nothing here changes a function.

pub mod advance;
mod alignment;
pub mod dependence;
pub mod elementwise;
pub mod equivalence;
pub mod likelihood;
pub mod nearness;
mod retries;
pub mod streams;
pub mod synchronisation;
pub mod uniformity;
pub mod usage;

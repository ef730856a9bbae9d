//! The transforms that prepare the code of one work-item for widening.

pub mod interleave;
pub mod normalise;
pub mod regions;
pub mod rows;
pub mod tails;
pub mod trips;
pub mod turns;

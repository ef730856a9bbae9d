//! The transforms that prepare the code of one work-item for widening.

mod assumption;
pub mod interior;
pub mod interleave;
pub mod invariant;
pub mod joins;
pub mod lockstep;
pub mod normalise;
pub mod pin;
pub mod regions;
pub mod regroup;
pub mod rows;
pub mod slp;
pub mod sweeps;
pub mod tails;
pub mod trips;
pub mod turns;

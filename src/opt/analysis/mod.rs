//! What can be known about a function. Nothing here changes one.

pub mod alias;
pub mod bounds;
pub mod bundles;
pub mod calls;
pub mod induction;
pub mod loop_ends;
pub mod low_bits;
pub mod ranges;

//! What is known of a flattened kernel before it gets its checks: its accesses, its objects, and where pointers lead.

pub mod accesses;
pub mod affine;
pub mod alias_class;
pub mod contexts;
mod disjoint;
pub mod divergence;
pub mod facts;
pub mod flat;
pub mod image_calls;
pub mod intervals;
pub mod lifetimes;
pub mod marks;
pub mod may_taint;
pub mod points_to;
pub mod rivals;
mod tickets;

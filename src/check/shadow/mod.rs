//! Shadow memory: which bits are set, who has accessed each granule, and what the host allows.

pub mod allocation;
pub mod byte_set;
pub mod cell;
pub mod holder;
pub mod marks;
pub mod pages;
pub mod permissions;
mod saved;
pub mod unset;
pub mod variables;

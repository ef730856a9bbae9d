//! Kernels at the edges of what the optimiser and the widener may assume.

mod addresses;
mod alignment;
mod barriers;
mod growth;
mod ids;
mod locks;
pub mod text;
mod volatiles;
mod within_item;

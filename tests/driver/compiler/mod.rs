//! Kernels at the edges of what the optimiser and the widener may assume.

mod addresses;
mod alignment;
mod barriers;
mod convergence;
mod divergence;
mod growth;
mod ids;
mod locks;
mod progress;
pub mod text;
mod volatiles;
mod within_item;

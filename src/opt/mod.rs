//! The optimiser. It works on the code of one work-item, and again on widened code, and knows nothing of launches.
//!
//! `call_graph` and `pipeline` run the `passes`, which use the `rules`, the tools of `edit`, and `analysis`.

pub mod analysis;
pub mod call_graph;
pub mod context;
pub mod edit;
pub mod passes;
mod pipeline;
pub mod rules;
mod stage;

pub use pipeline::{canonicalise, clean, optimise};
pub use stage::checked;

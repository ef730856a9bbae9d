//! From a launch to the variant that runs it: its facts, the builds for them, and the autotuner.

mod autotuner;
mod cached;
pub mod checker;
pub mod dump;
pub mod facts;
pub mod globals;
mod needs;
pub mod prepared;
pub mod program;
mod report;
mod selection;
pub mod snapshot;
mod specialise;
pub mod stages;
mod variant;

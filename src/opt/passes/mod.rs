//! The transforms of a whole function. Each opens with an example, and with the condition that makes it right.

pub mod dead;
pub mod flow;
pub mod forward;
pub mod hoist;
pub mod indices;
pub mod inline;
pub mod loop_form;
pub mod merge;
pub mod needless_checks;
pub mod powers;
pub mod promote;
pub mod queries;
pub mod reassociate;
pub mod reducible;
pub mod unroll;

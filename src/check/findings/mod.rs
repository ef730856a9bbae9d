//! What the checks report.

mod finding;
mod kinds;

pub use finding::{Finding, Note, Relation, SourceLocation, is_ignored};
pub use kinds::{Kind, Kinds};

//! What the checks report.

mod finding;
mod kinds;

pub use finding::{Finding, SourceLocation, is_ignored, printable};
pub use kinds::{Kind, Kinds};

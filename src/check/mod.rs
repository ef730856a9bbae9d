//! Finds the faults of kernels as they run.
//!
//! Checks are ordinary IR, put in before the optimiser, so a checked kernel is still specialised, widened and
//! threaded. The code asks only cheap questions, whose answer in a correct program is nearly always no. On a yes it
//! calls its launch's [`Monitor`], which looks closely and may still find nothing wrong.
//!
//! A kernel goes through `flatten` once, and through `instrument` once for each set of facts about its arguments. The
//! result is a module of its own with some hidden arguments, and a `plan` that tells the monitor what its numbers
//! mean. Compiling and launching that is the business of `jit`.
//!
//! `guards` stands apart: it makes unchecked code fault where a GPU does.
//!
//! Nothing is skipped in silence: what cannot be checked is a finding of the kind [`Kind::Unchecked`].
//!
//! Imports point down this list: `instrument`, `monitor`, `footprint`, `plan`, `flatten`, `guards`, `efficiency`,
//! `coverage`, `places`, `analysis`, `shadow`, `findings`.

mod analysis;
mod coverage;
pub mod efficiency;
mod findings;
mod flatten;
mod footprint;
mod guards;
mod instrument;
mod monitor;
mod places;
mod plan;
mod shadow;

pub(crate) use analysis::affine::LaunchInputs;
pub(crate) use analysis::facts::ArgumentFacts;
pub(crate) use analysis::flat::FlatKernel;
pub use coverage::{CoverageCounters, CoveragePoint, FileCoverage};
pub use findings::{Finding, Kind, Kinds, Note, Relation, SourceLocation, is_ignored};
pub(crate) use flatten::flatten;
pub use footprint::Touch;
pub(crate) use guards::{Guarder, LocalExtent};
pub use guards::{Guards, LocalLayout, Trap};
pub(crate) use instrument::instrument;
pub use monitor::Monitor;
pub(crate) use monitor::Setup;
pub(crate) use monitor::bindings::Bindings;
pub(crate) use monitor::calls::is_monitor_call;
pub(crate) use plan::CheckPlan;
pub use shadow::allocation::{ArgumentMemory, Shadow};
pub use shadow::byte_set::ByteSet;
pub use shadow::holder::{Holder, Sharing};
pub use shadow::marks::Mode;
pub use shadow::permissions::{Mapped, MappedParts, Permissions};
pub use shadow::unset::Forewarning;
pub(crate) use shadow::variables::VariableShadows;

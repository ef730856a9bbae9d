//! The test device: checks, the limits of other devices, planned failures, and records for reports.
//!
//! All of it hangs on [`Testing`], and costs a look at that while it is off.

mod admission;
mod census;
mod clinfo;
pub mod exit;
mod failures;
mod findings;
pub mod journal;
mod profile;
pub mod progress;
mod suppressions;
mod timeline;

use std::time::Duration;

pub use self::census::{Census, Count, Spelling};
pub use self::failures::{Call, Failures};
pub use self::findings::Findings;
pub use self::profile::DeviceProfile;
pub use self::suppressions::Suppressions;
pub use self::timeline::{Activity, Timed, Topic};
use super::Settings;
use crate::check::Kinds;

/// What the user has switched on.
#[derive(Debug, Default)]
pub struct Testing {
    /// A variable has a bad value. The user has meant to test something, so an ordinary device would mislead.
    pub is_refused: bool,
    pub checks: Kinds,
    /// A checked run that launches nothing passes.
    pub may_be_empty: bool,
    pub suppressions: Suppressions,
    /// The GPU that the device stands in for.
    pub profile: Option<DeviceProfile>,
    pub devices: usize,
    pub shuffle: Option<u64>,
    pub failures: Failures,
    pub timeout: Option<Duration>,
    /// What `cranecl run` wants in its journal besides findings.
    pub has_coverage: bool,
    pub has_timeline: bool,
    pub journal: Option<std::path::PathBuf>,
}

impl Testing {
    pub fn get() -> &'static Testing {
        &Settings::get().testing
    }

    /// Whether an error on the device fails the process, or the run that it belongs to.
    pub fn judges(&self) -> bool {
        self.journal.is_some() || !self.checks.is_empty() || self.timeout.is_some()
    }

    pub fn instruments(&self) -> bool {
        self.checks.concern_kernels() || self.has_coverage
    }

    /// Whether launches run in any other way than they do for speed.
    pub fn watches_launches(&self) -> bool {
        self.instruments() || self.shuffle.is_some() || self.timeout.is_some()
    }
}

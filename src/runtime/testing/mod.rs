//! The test device: checks, the limits of other devices, planned failures, and records for reports.
//!
//! All of it hangs on [`Testing`], and costs a look at that while it is off.

mod admission;
mod clinfo;
mod failures;
pub mod journal;
mod profile;
mod suppressions;
mod timeline;

use std::time::Duration;

pub use self::failures::{Call, Failures};
pub use self::profile::DeviceProfile;
pub use self::suppressions::Suppressions;
pub use self::timeline::{Activity, Timed, Topic};
use super::Settings;
use crate::jit::check::Kinds;

/// What the user has switched on.
#[derive(Debug, Default)]
pub struct Testing {
    pub checks: Kinds,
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

    pub fn instruments(&self) -> bool {
        self.checks.concern_kernels() || self.has_coverage
    }

    /// Whether launches run in any other way than they do for speed.
    pub fn watches_launches(&self) -> bool {
        self.instruments() || self.shuffle.is_some() || self.timeout.is_some()
    }
}

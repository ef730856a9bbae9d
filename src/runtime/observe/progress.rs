//! Tells the census how far a process gets on the way to a checked launch.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Count;
use super::journal::count;
use crate::check::{Finding, Kind, SourceLocation};
use crate::runtime::Testing;

pub fn note_start() {
    count([(Count::Processes, 1), (Count::Refused, Testing::get().is_refused.into())]);
}

/// Only the last request counts. Loaders make some of their own, and programs fall back on another type.
pub fn note_request_for_devices(has_found: bool) {
    static HAS_MISSED: AtomicBool = AtomicBool::new(false);
    if HAS_MISSED.swap(!has_found, Ordering::Relaxed) == has_found {
        let missing = if Testing::get().profile.is_some() { Count::MissingCpu } else { Count::MissingGpu };
        count([(missing, if has_found { -1 } else { 1 })]);
    }
}

/// Follows one launch of a checked process, from its enqueue until its findings have been reported.
pub struct Ticket {
    has_checks: bool,
    /// The user has allowed it to go unchecked.
    is_excused: bool,
    has_run: AtomicBool,
}

impl Ticket {
    /// `None` in a process that checks no kernels.
    pub fn for_launch(testing: &Testing, kernel: &str, has_checks: bool) -> Option<Ticket> {
        static HAS_TOLD: AtomicBool = AtomicBool::new(false);
        if !testing.checks.concern_kernels() {
            if testing.journal.is_some() && !HAS_TOLD.load(Ordering::Relaxed) && !HAS_TOLD.swap(true, Ordering::Relaxed)
            {
                count([(Count::WithoutChecks, 1)]);
            }
            return None;
        }
        let unchecked = Finding::new(Kind::Unchecked, SourceLocation::default(), String::new());
        let is_excused = testing.suppressions.cover(&Finding { kernel: Some(kernel.to_owned()), ..unchecked });
        count([(Count::Pending, (!is_excused).into())]);
        Some(Ticket { has_checks, is_excused, has_run: AtomicBool::new(false) })
    }

    pub fn note_run(&self) {
        self.has_run.store(true, Ordering::Relaxed);
    }
}

impl Drop for Ticket {
    /// A launch that has been cancelled is no gap in the checks.
    fn drop(&mut self) {
        let is_checked = self.has_checks && *self.has_run.get_mut();
        count([(Count::Pending, -i64::from(!self.is_excused)), (Count::Checked, is_checked.into())]);
    }
}

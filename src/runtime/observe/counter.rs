//! Takes the census: how far a process gets on the way to a checked launch.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::census::Verdict;
use super::journal::{self, Entry};
use super::{Census, Count, ObservedCommand, Observer, Spelling, reporter};
use crate::check::{Finding, Kind, SourceLocation};
use crate::runtime::{PerProcess, Testing, lock};

const VARIABLES: Spelling = Spelling { as_gpu: "CRANECL_DEVICE=gpu", allow_empty: "CRANECL_ALLOW_EMPTY=1" };

static OWN: PerProcess<Mutex<Census>> = PerProcess::new(Mutex::default);

pub struct Counter;

impl Observer for Counter {
    fn driver_started(&self) {
        count([(Count::Processes, 1), (Count::Refused, Testing::get().is_refused.into())]);
    }

    /// Only the last request counts. Loaders make some of their own, and programs fall back on another type.
    fn devices_requested(&self, has_found: bool) {
        static HAS_MISSED: AtomicBool = AtomicBool::new(false);
        if HAS_MISSED.swap(!has_found, Ordering::Relaxed) == has_found {
            let missing = if Testing::get().profile.is_some() { Count::MissingCpu } else { Count::MissingGpu };
            count([(missing, if has_found { -1 } else { 1 })]);
        }
    }

    fn executable_created(&self) {
        count([(Count::Programs, 1)]);
    }

    fn command_enqueued(&self, command: &ObservedCommand) {
        static HAS_TOLD: AtomicBool = AtomicBool::new(false);
        let (Some(kernel), testing) = (command.work.kernel(), Testing::get()) else { return };
        if testing.checks.concern_kernels() {
            count([(Count::Pending, needs_checks(kernel.name).into())]);
        } else if testing.journal.is_some() && !HAS_TOLD.swap(true, Ordering::Relaxed) {
            count([(Count::WithoutChecks, 1)]);
        }
    }

    /// A launch that has been cancelled is no gap in the checks.
    fn command_retired(&self, command: &ObservedCommand, has_run: bool) {
        if let Some(kernel) = command.work.kernel().filter(|_| Testing::get().checks.concern_kernels()) {
            let is_checked = kernel.is_checked && has_run;
            count([(Count::Pending, -i64::from(needs_checks(kernel.name))), (Count::Checked, is_checked.into())]);
        }
    }
}

/// The user may allow a kernel to go unchecked.
fn needs_checks(kernel: &str) -> bool {
    let unchecked = Finding::new(Kind::Unchecked, SourceLocation::default(), String::new());
    let unchecked = Finding { kernel: Some(kernel.to_owned()), ..unchecked };
    let allowing = || Testing::get().suppressions.covering(&unchecked);
    // Whether the process ends before the launch does is known only when nothing can be said any more.
    reporter::use_suppressions(allowing().filter_map(|(line, names_kind)| names_kind.then_some(line)));
    allowing().next().is_none()
}

pub fn has_checked() -> bool {
    lock(OWN.get())[Count::Checked] > 0
}

fn count<const N: usize>(changes: [(Count, i64); N]) {
    let change = Census::from(changes);
    lock(OWN.get()).add(&change);
    journal::write(&Entry::Census(change));
}

/// On the census of a checked process that has no supervisor.
pub fn own_verdict() -> Option<Verdict> {
    let (testing, census) = (Testing::get(), lock(OWN.get()));
    let has_counted = census[Count::Processes] + census[Count::Checked] + census[Count::Pending] > 0;
    // Other processes of the run may do the launching, so only one that has been turned away is sure to be wrong.
    let is_turned_away = census[Count::MissingGpu] + census[Count::MissingCpu] > 0;
    (testing.journal.is_none() && testing.checks.concern_kernels() && !testing.is_refused && has_counted)
        .then(|| census.verdict(testing.may_be_empty || !is_turned_away, &VARIABLES))
}

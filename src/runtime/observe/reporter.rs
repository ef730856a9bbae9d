//! Sends findings to the journal. A process that has none prints them, and fails by itself.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Mutex;

use super::journal::{self, Entry};
use super::{Findings, Observer, counter};
use crate::check::{FileCoverage, Finding, Kind, SourceLocation};
use crate::runtime::{Error, PerProcess, Testing, lock};

/// The findings that no journal has taken.
static PRINTED: PerProcess<Mutex<Findings>> = PerProcess::new(Mutex::default);

static USED_SUPPRESSIONS: PerProcess<Mutex<BTreeSet<u32>>> = PerProcess::new(Mutex::default);

pub struct Reporter;

impl Observer for Reporter {
    /// That fails a test, whatever the host makes of it.
    fn command_failed(&self, kernel: Option<&str>, error: &Error, crash: Option<&Finding>) {
        if Testing::get().judges() {
            let unlocated = Finding::new(Kind::Fault, SourceLocation::named("<device>"), error.reason.clone());
            report(crash.cloned().unwrap_or(Finding { kernel: kernel.map(String::from), ..unlocated }));
        }
    }

    fn finding_made(&self, finding: &Finding) {
        report(finding.clone());
    }

    fn coverage_counted(&self, file: &FileCoverage) {
        journal::write(&Entry::Coverage(file.clone()));
    }
}

/// Says whether there are any, and notes that they have been of use.
pub(super) fn use_suppressions(lines: impl Iterator<Item = u32>) -> bool {
    let lines = Vec::from_iter(lines);
    for &line in lines.iter().filter(|&&line| lock(USED_SUPPRESSIONS.get()).insert(line)) {
        journal::write(&Entry::Suppression(line));
    }
    !lines.is_empty()
}

/// A suppression may name a place as the program has given it to the driver, or as it is on disk.
fn unless_suppressed(finding: Finding) -> Option<Finding> {
    let passes =
        |finding: &Finding| !use_suppressions(Testing::get().suppressions.covering(finding).map(|(line, _)| line));
    Some(finding).filter(passes).map(Finding::on_disk).filter(passes)
}

pub fn is_suppressed(finding: &Finding) -> bool {
    unless_suppressed(finding.clone()).is_none()
}

pub fn report(finding: Finding) {
    let Some(finding) = unless_suppressed(finding) else { return };
    if journal::write(&Entry::Finding(finding.clone())) {
        return;
    }
    if let Some(new) = lock(PRINTED.get()).add(finding) {
        _ = io::stderr().write_all(new.to_string().as_bytes());
    }
}

/// Prints the verdict on a process that ends, as far as no supervisor decides that.
pub fn process_passes() -> bool {
    let verdict = counter::own_verdict();
    if verdict.is_some() && counter::has_checked() {
        for warning in Testing::get().idle_suppressions(&lock(USED_SUPPRESSIONS.get())) {
            _ = writeln!(io::stderr(), "CraneCL: warning: {warning}");
        }
    }
    for line in verdict.iter().flat_map(|verdict| &verdict.lines) {
        _ = writeln!(io::stderr(), "CraneCL: {line}");
    }
    verdict.is_none_or(|verdict| verdict.passes) && lock(PRINTED.get()).errors().next().is_none()
}

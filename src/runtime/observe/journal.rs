//! Where findings and records go: to the journal of `cranecl run`, which all its processes share, or else to
//! standard error. Each entry is written at once, so a process that crashes has lost none.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use super::{Activity, Census, Count, Findings};
use crate::check::{FileCoverage, Finding, Kind, SourceLocation};
use crate::runtime::{PerProcess, Testing, lock};

/// A line of JSON.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    Finding(Finding),
    Census(Census),
    Coverage(FileCoverage),
    Activity(Activity),
}

/// What a process answers for by itself.
#[derive(Default)]
pub(in crate::runtime) struct Own {
    /// Those that no journal has taken.
    pub printed: Findings,
    pub census: Census,
}

pub(in crate::runtime) fn own() -> MutexGuard<'static, Own> {
    static OWN: PerProcess<Mutex<Own>> = PerProcess::new(Mutex::default);
    lock(OWN.get())
}

/// One write to the end of a file is never torn by another.
pub fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).open(path)
}

/// Says whether there was a journal to take it.
pub fn write(entry: &Entry) -> bool {
    // The host may close any descriptor that we kept.
    let Some(Ok(mut file)) = Testing::get().journal.as_deref().map(open) else { return false };
    serde_json::to_string(entry).is_ok_and(|line| file.write_all((line + "\n").as_bytes()).is_ok())
}

pub fn report(finding: Finding) {
    if Testing::get().suppressions.cover(&finding) || write(&Entry::Finding(finding.clone())) {
        return;
    }
    if let Some(new) = own().printed.add(finding) {
        _ = io::stderr().write_all(new.to_string().as_bytes());
    }
}

/// A command has not done its work, through no wish of the host's. That fails a test, whatever the host makes of it.
pub fn report_fault(finding: Finding) {
    if Testing::get().judges() {
        report(finding);
    }
}

/// A fault that has no place in the source.
pub fn failure(kernel: Option<&str>, reason: &str) -> Finding {
    Finding {
        kernel: kernel.map(String::from),
        ..Finding::new(Kind::Fault, SourceLocation::named("<device>"), reason.to_owned())
    }
}

/// A note of the kind `api`, if that is checked.
pub fn note(sentence: impl FnOnce() -> String) {
    if Testing::get().checks.has(Kind::Api) {
        report(Finding::new(Kind::Api, SourceLocation::named("<host>"), sentence()));
    }
}

pub fn count<const N: usize>(changes: [(Count, i64); N]) {
    if Testing::get().judges() {
        let change = Census::from(changes);
        own().census.add(&change);
        write(&Entry::Census(change));
    }
}

//! What the user has switched on for a test.

use std::collections::BTreeSet;
use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Request, Settings, SourceFolders, Suppressions};
use crate::check::{Kind, Kinds};
use crate::runtime::DeviceProfile;
use crate::runtime::capture::Requests;

#[derive(Debug, Default)]
pub struct Testing {
    /// A variable has a bad value. The user has meant to test something, so an ordinary device would mislead.
    pub is_refused: bool,
    pub checks: Kinds,
    /// A checked run that launches nothing passes.
    pub may_be_empty: bool,
    pub suppressions: Suppressions,
    pub sources: SourceFolders,
    /// The GPU that the device stands in for.
    pub profile: Option<DeviceProfile>,
    pub devices: usize,
    pub shuffle: Option<u64>,
    pub failures: Vec<(Request, u64)>,
    pub timeout: Option<Duration>,
    pub captures: Requests,
    /// Every program is built for a debugger.
    pub debugs: bool,
    /// `perf` learns of all machine code.
    pub tells_perf: bool,
    /// What `cranecl run` wants in its journal besides findings.
    pub has_coverage: bool,
    pub has_efficiency: bool,
    pub has_timeline: bool,
    pub journal: Option<PathBuf>,
}

impl Testing {
    pub fn get() -> &'static Testing {
        &Settings::get().testing
    }

    /// A sentence for each line of the user's files that is valid, but likely a mistake.
    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.profile.iter().flat_map(|profile| &profile.warnings).chain(&self.suppressions.warnings)
    }

    pub fn open_journal(&self) -> Option<io::Result<File>> {
        self.journal.as_deref().map(open_to_append)
    }

    /// A supervisor that has made the one beside its journal removes that, even if a debugger kills the process.
    pub fn temporary_folder(&self) -> PathBuf {
        let supervised = self.journal.as_deref().map(Testing::folder_beside);
        supervised.filter(|folder| folder.is_dir()).unwrap_or_else(std::env::temp_dir)
    }

    pub fn folder_beside(journal: &Path) -> PathBuf {
        journal.with_added_extension("files")
    }

    /// Whether an error on the device fails the process, or the run that it belongs to.
    pub fn judges(&self) -> bool {
        self.journal.is_some() || !self.checks.is_empty() || self.timeout.is_some()
    }

    /// Whether the user has asked for anything that names places in the program, and may cost a little time.
    pub fn names_places(&self) -> bool {
        !self.checks.is_empty() || self.has_coverage || self.has_efficiency || self.timeout.is_some() || self.debugs
    }

    /// A sentence for each suppression of something that was looked for, whose line is not among those `used`.
    pub fn idle_suppressions(&self, used: &BTreeSet<u32>) -> impl Iterator<Item = String> {
        let was_sought = |kind: Option<Kind>| match kind {
            None => self.checks.concern_kernels(),
            Some(Kind::Timeout) => self.timeout.is_some(),
            Some(Kind::Fault) => self.names_places(),
            Some(kind) => self.checks.has(kind),
        };
        self.suppressions.idle(move |line, kind| !used.contains(&line) && was_sought(kind))
    }

    pub fn instruments(&self) -> bool {
        self.checks.concern_kernels() || self.has_coverage || self.has_efficiency
    }

    /// Whether launches run in any other way than they do for speed.
    pub fn watches_launches(&self) -> bool {
        self.instruments() || self.shuffle.is_some() || self.timeout.is_some()
    }
}

/// One write to the end of a file is never torn by another.
pub(super) fn open_to_append(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).open(path)
}

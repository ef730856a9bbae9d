//! Keeps a process's sums of `--efficiency` where its supervisor finds them at the end.
//!
//! An entry in the journal for each launch would make that grow without end, and sums that are written at the exit would
//! be lost to a crash or to `_exit`. So the sums of each kernel and source file are one entry in a file of their own,
//! which each launch overwrites.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use super::Observer;
use super::journal::{self, Entry};
use crate::check::efficiency::{Counts, FileEfficiency, LineEfficiency, Uncounted};
use crate::runtime::{PerProcess, Testing, lock};

static KEPT: PerProcess<Mutex<Kept>> = PerProcess::new(Mutex::default);

#[derive(Default)]
struct Kept {
    /// By the file's digest and the kernel's name.
    sums: BTreeMap<(String, String), Sums>,
    /// What the journal has been told.
    digests: BTreeSet<String>,
    uncounted: BTreeSet<Uncounted>,
}

#[derive(Default)]
struct Sums {
    path: Option<PathBuf>,
    lines: BTreeMap<u32, Counts>,
}

impl Sums {
    /// Changes nothing if it fails.
    fn add(&mut self, digest: &str, kernel: &str, more: &[LineEfficiency]) -> io::Result<()> {
        let mut sums = self.lines.clone();
        more.iter().for_each(|line| *sums.entry(line.line).or_default() += line.counts);
        let lines =
            sums.iter().map(|(&line, &counts)| LineEfficiency { line, kernel: kernel.into(), counts }).collect();
        let entry = Entry::Efficiency(FileEfficiency { digest: digest.into(), source: None, lines });
        let path = match &self.path {
            Some(path) => path,
            None => self.path.insert(journal::new_sheet()?),
        };
        // Sums only grow, so the text covers the one before.
        OpenOptions::new().write(true).open(path)?.write_all((serde_json::to_string(&entry)? + "\n").as_bytes())?;
        self.lines = sums;
        Ok(())
    }
}

pub struct EfficiencyKeeper;

impl Observer for EfficiencyKeeper {
    fn efficiency_counted(&self, FileEfficiency { digest, source, lines }: &FileEfficiency) {
        let mut kept = lock(KEPT.get());
        let tell = |source, lines| {
            journal::write(&Entry::Efficiency(FileEfficiency { digest: digest.clone(), source, lines }));
        };
        if source.is_some() && kept.digests.insert(digest.clone()) {
            tell(source.clone(), Vec::new());
        }
        let Some(LineEfficiency { kernel, .. }) = lines.first().filter(|_| Testing::get().journal.is_some()) else {
            return;
        };
        if kept.sums.entry((digest.clone(), kernel.clone())).or_default().add(digest, kernel, lines).is_err() {
            tell(None, lines.clone());
        }
    }

    fn kernel_uncounted(&self, uncounted: &Uncounted) {
        if lock(KEPT.get()).uncounted.insert(uncounted.clone()) {
            journal::write(&Entry::Uncounted(uncounted.clone()));
        }
    }
}

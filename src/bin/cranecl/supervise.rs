//! Follows a program as its parent, prints what it and its descendants write to the journal, and judges the run.
//!
//! So a place is reported once however many processes meet it, no test runner swallows the text, and an error fails
//! the run whatever the program makes of it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use cranecl::runtime::Testing;
use cranecl::runtime::capture::Tally;
use cranecl::runtime::observe::journal::{self, Entry};
use cranecl::runtime::observe::{Census, Count, Spelling};
use tempfile::NamedTempFile;

use crate::child::{self, Child};
use crate::reports::{self, Outcome, Record};
use crate::{Result, files};

/// How often the journal is read.
const INTERVAL: Duration = Duration::from_millis(50);

const OPTIONS: Spelling = Spelling { as_gpu: "--as gpu", allow_empty: "--allow-empty" };

pub struct Supervisor<'a> {
    testing: &'a Testing,
    reports: &'a reports::Options,
    /// Its name, without the arguments, which may hold secrets.
    program: String,
    journal: BufReader<NamedTempFile>,
    /// That of a run around this one, which answers for these processes too.
    outer_journal: Option<File>,
    /// The start of an entry that is still being written.
    line: Vec<u8>,
    has_lost_entries: bool,
    census: Census,
    captures: Tally,
    used_suppressions: BTreeSet<u32>,
    record: Record,
}

impl<'a> Supervisor<'a> {
    pub fn new(testing: &'a Testing, reports: &'a reports::Options, program: &mut Command) -> Result<Supervisor<'a>> {
        reports.create_files()?;
        let journal = files::in_own_folder("journals", |folder| {
            Ok(NamedTempFile::new_in(folder).map_err(|error| format!("cannot make a journal: {error}"))?)
        })?;
        if testing.debugs || testing.has_efficiency || reports.need_efficiency() {
            fs::create_dir(Testing::folder_beside(journal.path()))?;
        }
        program.env("CRANECL_JOURNAL", journal.path()).env("CRANECL_RECORD", topics(testing, reports));
        Ok(Supervisor {
            testing,
            reports,
            program: program.get_program().to_string_lossy().into_owned(),
            journal: BufReader::new(journal),
            outer_journal: testing.open_journal().transpose()?,
            line: Vec::new(),
            has_lost_entries: false,
            census: Census::default(),
            captures: Tally::default(),
            used_suppressions: BTreeSet::new(),
            record: Record::default(),
        })
    }

    /// Gives the child's status, and whether the run passes in all else.
    pub fn follow(mut self, mut child: Child) -> Result<(ExitStatus, bool)> {
        // A report may be meant for one of them, as /dev/stdout is.
        if !self.reports.are_wanted() {
            _ = child::release_descriptors();
        }
        let status = loop {
            let status = child.wait(INTERVAL);
            self.catch_up()?;
            if let Some(status) = status {
                break status;
            }
        };
        for sheet in journal::sheets(self.journal.get_ref().path()) {
            match sheet {
                Ok(line) => self.take(&line),
                Err(error) => self.lose_entries(error),
            }
        }
        _ = fs::remove_dir_all(Testing::folder_beside(self.journal.get_ref().path()));
        let is_checked = self.testing.checks.concern_kernels();
        if is_checked && !self.journal.get_ref().path().exists() {
            self.lose_entries("the program has deleted it");
        }
        let mut passes = self.record.findings.errors().next().is_none() && !self.has_lost_entries;
        if self.census[Count::Programs] > 0 {
            for warning in self.testing.idle_suppressions(&self.used_suppressions) {
                _ = writeln!(io::stderr(), "cranecl: warning: {warning}");
            }
        }
        say(&self.captures.unmet(&self.testing.captures));
        let mut lines = Vec::new();
        if is_checked {
            let verdict = self.census.verdict(self.testing.may_be_empty, &OPTIONS);
            (lines, passes) = (verdict.lines, passes && verdict.passes);
        } else if self.census[Count::Checked] > 0 {
            lines.push(self.census.total());
        }
        self.reports.write(self.record, &Outcome { program: &self.program, status, passes, verdict: &lines })?;
        say(&lines);
        Ok((status, passes))
    }

    fn catch_up(&mut self) -> Result<()> {
        while self.journal.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            let line = std::mem::take(&mut self.line);
            self.take(&line);
        }
        Ok(())
    }

    fn take(&mut self, line: &[u8]) {
        if let Some(Err(error)) = self.outer_journal.as_mut().map(|outer| outer.write_all(line)) {
            self.lose_entries(error);
        }
        match serde_json::from_slice(line) {
            Ok(Entry::Finding(finding)) => {
                if let Some(new) = self.record.findings.add(finding) {
                    _ = io::stderr().write_all(new.to_string().as_bytes());
                }
            }
            Ok(Entry::Capture(notice)) => say(&self.captures.add(notice)),
            Ok(Entry::Suppression(line)) => _ = self.used_suppressions.insert(line),
            Ok(Entry::Census(change)) => self.census.add(&change),
            Ok(Entry::Coverage(file)) => self.record.coverage.add(file),
            Ok(Entry::Efficiency(file)) => self.record.efficiency.add(file),
            Ok(Entry::Uncounted(kernel)) => _ = self.record.efficiency.uncounted.insert(kernel),
            Ok(Entry::Activity(activity)) => self.record.activities.push(activity),
            Err(error) => self.lose_entries(error),
        }
    }

    /// Any of them may have been an error.
    fn lose_entries(&mut self, reason: impl std::fmt::Display) {
        if !std::mem::replace(&mut self.has_lost_entries, true) {
            _ = writeln!(io::stderr(), "cranecl: error: entries of the journal are lost: {reason}");
        }
    }
}

fn say(lines: &[String]) {
    lines.iter().for_each(|line| _ = writeln!(io::stderr(), "cranecl: {line}"));
}

/// The value of `CRANECL_RECORD` for this run and any around it.
fn topics(testing: &Testing, reports: &reports::Options) -> String {
    let wanted = [
        ("coverage", reports.need_coverage() || testing.has_coverage),
        ("efficiency", reports.need_efficiency() || testing.has_efficiency),
        ("timeline", reports.need_timeline() || testing.has_timeline),
    ];
    let topics = Vec::from_iter(wanted.into_iter().filter_map(|(topic, is_wanted)| is_wanted.then_some(topic)));
    let is_plain = testing.checks.is_empty() && testing.timeout.is_none() && topics.is_empty();
    if is_plain { "optional".to_owned() } else { topics.join(",") }
}

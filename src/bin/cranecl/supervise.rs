//! Runs a program as a child, prints what it and its descendants write to the journal, and makes the reports.
//!
//! So a place is reported once however many processes meet it, and no test runner swallows the text.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode};

use cranecl::runtime::testing::journal::Entry;
use tempfile::NamedTempFile;

use crate::Result;
use crate::reports::{self, Record};
use crate::signals::Signals;

pub struct Supervisor<'a> {
    reports: &'a reports::Options,
    journal: BufReader<NamedTempFile>,
    /// The start of an entry that is still being written.
    line: Vec<u8>,
    record: Record,
}

impl<'a> Supervisor<'a> {
    pub fn new(reports: &'a reports::Options, program: &mut Command) -> Result<Supervisor<'a>> {
        reports.create_files()?;
        let journal = NamedTempFile::with_prefix("cranecl-journal-")
            .map_err(|error| format!("cannot make a journal: {error}"))?;
        program.env("CRANECL_JOURNAL", journal.path()).env("CRANECL_RECORD", reports.topics());
        Ok(Supervisor { reports, journal: BufReader::new(journal), line: Vec::new(), record: Record::default() })
    }

    pub fn follow(mut self, mut child: Child) -> Result {
        let signals = Signals::block();
        let status = loop {
            let status = child.try_wait()?;
            self.catch_up()?;
            match status {
                Some(status) => break status,
                None => signals.pass_on(&child),
            }
        };
        let has_errors = self.record.findings.errors().next().is_some();
        self.reports.write(self.record)?;
        let code = status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8;
        Ok(ExitCode::from(if code == 0 { has_errors.into() } else { code }))
    }

    fn catch_up(&mut self) -> Result<()> {
        while self.journal.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            match serde_json::from_slice(&std::mem::take(&mut self.line)) {
                Ok(Entry::Finding(finding)) => {
                    if let Some(new) = self.record.findings.add(finding) {
                        _ = io::stderr().write_all(new.to_string().as_bytes());
                    }
                }
                Ok(Entry::Coverage(file)) => self.record.coverage.add(file),
                Ok(Entry::Activity(activity)) => self.record.activities.push(activity),
                Err(error) => _ = writeln!(io::stderr(), "cranecl: an entry of the journal is damaged: {error}"),
            }
        }
        Ok(())
    }
}

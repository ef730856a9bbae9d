//! Runs a program as a child, prints what it and its descendants write to the journal, and makes the reports.
//!
//! So a place is reported once however many processes meet it, and no test runner swallows the text.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode};

use cranecl::jit::check::{Finding, Kind, Place, printable};
use cranecl::runtime::testing::Activity;
use cranecl::runtime::testing::journal::Entry;
use tempfile::NamedTempFile;

use crate::Result;
use crate::reports::{lcov, sarif, timeline};

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Write the findings as SARIF
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write line and branch coverage of kernel source as lcov
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    /// Write builds, transfers and launches as a timeline for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print the time that each kernel took
    #[arg(long)]
    summary: bool,
}

impl Reports {
    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.report, &self.coverage, &self.trace].into_iter().flatten()
    }

    pub fn are_wanted(&self) -> bool {
        self.summary || self.files().next().is_some()
    }
}

pub struct Supervisor<'a> {
    reports: &'a Reports,
    journal: BufReader<NamedTempFile>,
    /// The start of an entry that is still being written.
    line: Vec<u8>,
    findings: Vec<Finding>,
    numbers: HashMap<(Kind, Place, String), usize>,
    coverage: lcov::Coverage,
    activities: Vec<Activity>,
}

fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let written =
        File::create(path).map(BufWriter::new).and_then(|mut file| write(&mut file).and_then(|()| file.flush()));
    Ok(written.map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}

impl<'a> Supervisor<'a> {
    pub fn new(reports: &'a Reports, program: &mut Command) -> Result<Supervisor<'a>> {
        // A bad path should show now, and not after the whole run.
        reports.files().try_for_each(|path| write_file(path, |_| Ok(())))?;
        let journal = NamedTempFile::with_prefix("cranecl-journal-")
            .map_err(|error| format!("cannot make a journal: {error}"))?;
        let records =
            [("coverage", reports.coverage.is_some()), ("timeline", reports.trace.is_some() || reports.summary)];
        let records: Vec<_> = records.into_iter().filter(|&(_, is_wanted)| is_wanted).map(|(name, _)| name).collect();
        program.env("CRANECL_JOURNAL", journal.path()).env("CRANECL_RECORD", records.join(","));
        let (line, findings, numbers, coverage, activities) = Default::default();
        Ok(Supervisor { reports, journal: BufReader::new(journal), line, findings, numbers, coverage, activities })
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
        self.conclude()?;
        let has_errors = self.findings.iter().any(|finding| finding.kind.is_error());
        let code = status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8;
        Ok(ExitCode::from(if code == 0 { has_errors.into() } else { code }))
    }

    fn catch_up(&mut self) -> Result<()> {
        while self.journal.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            match serde_json::from_slice(&std::mem::take(&mut self.line)) {
                Ok(Entry::Finding(finding)) => self.add(finding),
                Ok(Entry::Coverage(file)) => self.coverage.add(file),
                Ok(Entry::Activity(activity)) => self.activities.push(activity),
                Err(error) => _ = writeln!(io::stderr(), "cranecl: an entry of the journal is damaged: {error}"),
            }
        }
        Ok(())
    }

    fn add(&mut self, finding: Finding) {
        let number = *self.numbers.entry(finding.identity()).or_insert(self.findings.len());
        match self.findings.get_mut(number) {
            Some(known) => known.count += finding.count,
            None => {
                _ = io::stderr().write_all(finding.to_string().as_bytes());
                self.findings.push(finding);
            }
        }
    }

    fn conclude(&mut self) -> Result<()> {
        let Reports { report, coverage, trace, summary } = self.reports;
        self.activities.sort_by_key(|activity| activity.nanoseconds.start);
        let mut text = if *summary { timeline::summary(&self.activities) } else { String::new() };
        let errors: Vec<_> = self.findings.iter().filter(|finding| finding.kind.is_error()).collect();
        if !errors.is_empty() {
            text += &format!(
                "cranecl: errors in {} {}\n",
                errors.len(),
                if errors.len() == 1 { "place" } else { "places" }
            );
        }
        for Finding { kind, place, kernel, count, .. } in errors {
            text += &format!(
                "{count:10} x {} at {place} in '{}'\n",
                kind.name(),
                printable(kernel.as_deref().unwrap_or_default())
            );
        }
        _ = io::stderr().write_all(text.as_bytes());
        report.iter().try_for_each(|path| write_file(path, |file| sarif::write(file, &self.findings)))?;
        coverage.iter().try_for_each(|path| write_file(path, |file| self.coverage.write(file, path)))?;
        trace.iter().try_for_each(|path| write_file(path, |file| timeline::write(file, &self.activities)))
    }
}

/// Those that would end this process before it has reported, and the one that says that the child has ended.
struct Signals(libc::sigset_t);

impl Signals {
    fn block() -> Signals {
        // SAFETY: the set is initialised before it is used.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP, libc::SIGCHLD] {
                libc::sigaddset(&mut set, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            Signals(set)
        }
    }

    /// Waits briefly for one. The terminal's have reached the child too, and only another process's are passed on.
    fn pass_on(&self, child: &Child) {
        // SAFETY: the child has not been waited for, so its id is still its own.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let signal = libc::sigtimedwait(&self.0, &mut info, &libc::timespec { tv_sec: 0, tv_nsec: 50_000_000 });
            if signal > 0 && signal != libc::SIGCHLD && info.si_code <= 0 {
                libc::kill(child.id() as i32, signal);
            }
        }
    }
}

//! What `cranecl run` reports at its end. A program's names and text stay text in each format.

mod efficiency;
mod html;
mod lcov;
mod sarif;
mod timeline;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use cranecl::runtime::observe::{Activity, Findings};

use crate::Result;

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Options {
    /// Write the findings as SARIF
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write line and branch coverage of kernel source as lcov
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    /// Count what a GPU would waste in each line and print the costliest, and with =FILE write all counts as JSON
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true)]
    efficiency: Option<Option<PathBuf>>,
    /// Write builds, transfers and launches as a timeline for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write one page with the source, its findings, coverage and efficiency, and the time by kernel
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print the time that each kernel took
    #[arg(long)]
    summary: bool,
}

/// What all the processes of a run have written to the journal.
#[derive(Default)]
pub struct Record {
    pub findings: Findings,
    pub coverage: lcov::Coverage,
    pub efficiency: efficiency::Efficiency,
    pub activities: Vec<Activity>,
}

/// How a run has ended.
pub struct Outcome<'a> {
    /// The name of its program.
    pub program: &'a str,
    pub status: ExitStatus,
    pub passes: bool,
    /// What was checked, in sentences. There are none if checks were not asked for.
    pub verdict: &'a [String],
}

impl Options {
    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.report, &self.coverage, &self.trace, &self.html].into_iter().chain(&self.efficiency).flatten()
    }

    pub fn are_wanted(&self) -> bool {
        self.summary || self.efficiency.is_some() || self.files().next().is_some()
    }

    pub fn need_coverage(&self) -> bool {
        self.coverage.is_some() || self.html.is_some()
    }

    pub fn need_efficiency(&self) -> bool {
        self.efficiency.is_some() || self.html.is_some()
    }

    pub fn need_timeline(&self) -> bool {
        self.trace.is_some() || self.summary || self.html.is_some()
    }

    /// A bad path should show before the run, and not after it.
    pub fn create_files(&self) -> Result<()> {
        self.files().try_for_each(|path| write_file(path, |_| Ok(())))
    }

    pub fn write(&self, mut record: Record, outcome: &Outcome) -> Result<()> {
        record.activities.sort_by_key(|activity| activity.nanoseconds.start);
        let Record { findings, coverage, efficiency, activities } = &record;
        let times = if self.summary { timeline::summary(activities) } else { String::new() };
        let costs = if self.efficiency.is_some() { efficiency.summary() } else { String::new() };
        _ = io::stderr().write_all((times + &costs + &findings.summary()).as_bytes());
        self.report.iter().try_for_each(|path| write_file(path, |file| sarif::write(file, findings.all())))?;
        self.coverage.iter().try_for_each(|path| write_file(path, |file| coverage.write(file, path)))?;
        self.efficiency.iter().flatten().try_for_each(|path| write_file(path, |file| efficiency.write(file)))?;
        self.html.iter().try_for_each(|path| write_file(path, |file| html::write(file, &record, outcome)))?;
        self.trace.iter().try_for_each(|path| write_file(path, |file| timeline::write(file, activities)))
    }
}

fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let written =
        File::create(path).map(BufWriter::new).and_then(|mut file| write(&mut file).and_then(|()| file.flush()));
    Ok(written.map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}

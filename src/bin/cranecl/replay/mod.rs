//! `cranecl replay`: runs a captured launch without its application.
//!
//! The launch itself runs in a child process, which is this command again, as the program of a `cranecl run`. So every
//! option of that works, and so does gdb. Another driver gets a process of its own before that, and leaves its outputs
//! in a file.

mod compare;
mod elsewhere;
mod host;
mod numbers;
mod sources;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cranecl::diagnostic::printable;
use cranecl::runtime::capture::{Block, Capture, Outcome, Sizes, Tally};
use cranecl::runtime::{DeviceProfile, Testing};

use self::compare::Comparison;
use self::host::{Host, Outputs};
use self::sources::Edits;
use crate::driver::Driver;
use crate::{Result, debug, refuse, run};

/// The exit status when the other driver has given no outputs.
const NOT_RUN: u8 = 3;

#[derive(clap::Args)]
#[group(skip)]
#[command(override_usage = "cranecl replay [OPTIONS] <FILE>")]
pub struct Arguments {
    #[command(flatten)]
    launch: Launch,
    /// Write the program's source and includes into this folder, and run nothing
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["source", "on"])]
    extract: Option<PathBuf>,
    #[command(flatten)]
    elsewhere: elsewhere::Options,
    #[command(flatten)]
    debugger: debug::Options,
    #[command(flatten)]
    options: run::Options,
}

/// What the child processes are told too.
#[derive(clap::Args)]
#[group(skip)]
pub struct Launch {
    /// A file that `cranecl run --capture` has written
    file: Option<PathBuf>,
    #[command(flatten)]
    edits: Edits,
    /// Let floating-point outputs be this many ulps apart
    #[arg(long, value_name = "N")]
    ulps: Option<u64>,
}

#[derive(clap::Subcommand)]
pub enum Step {
    Here {
        #[command(flatten)]
        launch: Launch,
        /// The name of the other driver's device, and the file with its outputs.
        #[arg(long, requires = "outputs")]
        other: Option<String>,
        #[arg(long)]
        outputs: Option<PathBuf>,
    },
    Elsewhere(elsewhere::Request),
}

impl Launch {
    fn load(&self) -> Result<Capture> {
        let mut capture = Capture::load(self.file.as_ref().ok_or("replay needs the file of a capture")?)?;
        self.edits.apply(&mut capture).map(|()| capture)
    }

    /// The command line of a child process, with the `options` of its step.
    fn command(&self, step: &str, mut options: Vec<OsString>) -> Result<Vec<OsString>> {
        options.extend(self.edits.options());
        options.extend(self.ulps.map(|ulps| option("ulps", ulps.to_string())));
        let start = [std::env::current_exe()?.into(), "replay-step".into(), step.into()];
        Ok(start.into_iter().chain(options).chain(["--".into()]).chain(self.file.clone().map(OsString::from)).collect())
    }
}

/// As one word, so that a value may start with a dash.
fn option(name: &str, value: impl Into<OsString>) -> OsString {
    OsString::from_iter([format!("--{name}=").into(), value.into()])
}

pub fn run(Arguments { mut launch, extract, elsewhere, debugger, mut options }: Arguments) -> Result {
    // In `--check FILE`, the file has been taken for a list of kinds.
    if let Some(kinds) = options.testing.check.as_mut().filter(|kinds| launch.file.is_none() && *kinds != "all") {
        launch.file = Some(std::mem::replace(kinds, "all".into()).into());
    }
    let prepare = || -> Result<_> { Ok((launch.load()?, elsewhere.choose()?)) };
    let (capture, other) = match prepare() {
        Ok(prepared) => prepared,
        Err(complaint) => return Ok(refuse(&[complaint.to_string()])),
    };
    if let Some(folder) = extract {
        return sources::extract(&capture, &folder).map(|()| ExitCode::SUCCESS);
    }
    introduce(&capture)?;
    inherit_settings(&capture, &mut options);
    if !options.testing.sources.iter().any(|folder| folder == "off") {
        options.testing.sources.extend(launch.edits.folder());
    }
    let kernel = capture.kernel.clone();
    drop(capture);

    let (mut step, mut has_failed, mut _scratch) = (Vec::new(), false, None);
    if let Some(device) = other {
        let folder = _scratch.insert(tempfile::tempdir().map_err(|error| format!("cannot make a folder: {error}"))?);
        match elsewhere.run(&device, &launch, folder.path()) {
            Ok(outputs) => step.extend([option("other", device.to_string()), option("outputs", outputs)]),
            Err(reason) => {
                eprintln!("cranecl: the launch does not run on {device}: {reason}");
                has_failed = true;
            }
        }
    }
    let command = launch.command("here", step)?;
    let status = match options.testing.debug || debugger.gdb.is_some() {
        true => debugger.run(options, Some(&kernel), command)?,
        false => run::run(&options, &command)?,
    };
    Ok(if has_failed && status == ExitCode::SUCCESS { ExitCode::from(NOT_RUN) } else { status })
}

fn introduce(capture @ Capture { kernel, number, sizes, .. }: &Capture) -> io::Result<()> {
    let Sizes { offset, global, local, .. } = sizes;
    let start = if offset.iter().any(|&offset| offset > 0) { format!(" from {offset:?}") } else { String::new() };
    let mut lines =
        vec![format!("Launch {number} of the kernel '{kernel}': {global:?} work-items{start} in groups of {local:?}")];
    lines.extend(capture.findings.iter().map(|found| format!("  had a finding: {} at {}", found.kind, found.place)));
    lines.iter().try_for_each(|line| writeln!(io::stdout(), "{}", printable(line)))?;
    capture.stray_pointer().inspect(|name| eprintln!("cranecl: {}", printable(&Tally::warn_of(name))));
    Ok(())
}

/// Those that decide what the launch means, and the checks that `all` leaves out, unless the user has chosen others.
fn inherit_settings(capture: &Capture, run::Options { testing, .. }: &mut run::Options) {
    let set = Testing::get();
    match capture.profile.as_deref().filter(|_| testing.profile.is_none() && set.profile.is_none()) {
        Some(name) if DeviceProfile::is_shipped(name) => testing.profile = Some(name.into()),
        Some(file) => eprintln!("cranecl: warning: it was captured with --as {}; give that again", printable(file)),
        None => {}
    }
    if testing.shuffle.is_none() && set.shuffle.is_none() {
        testing.shuffle = capture.shuffle.map(|seed| seed.to_string());
    }
    if let Some(kinds) = testing.check.as_mut().filter(|kinds| *kinds == "all") {
        let found = ["overflow", "nan"].into_iter().filter(|kind| capture.findings.iter().any(|own| own.kind == *kind));
        kinds.extend(found.flat_map(|kind| [",", kind]));
    }
}

pub fn step(step: Step) -> Result {
    match step {
        Step::Here { launch, other, outputs } => here(&launch, other.as_deref().zip(outputs.as_deref())),
        Step::Elsewhere(request) => elsewhere::answer(&request),
    }
}

fn here(launch: &Launch, other: Option<(&str, &Path)>) -> Result {
    let (capture, mut out) = (launch.load()?, io::stdout());
    let Some(outputs) = Host::own(&Driver::load()?)?.replay(&capture)? else {
        let likewise = if matches!(capture.outcome, Outcome::Failed(_)) { ", as the captured one did" } else { "" };
        writeln!(out, "The launch has failed{likewise}.")?;
        return Ok(ExitCode::FAILURE);
    };
    let ours = Vec::from_iter(outputs.iter().map(Option::as_deref));
    let mut passes = true;
    match &capture.outcome {
        Outcome::Unfinished => writeln!(out, "The captured launch never ended, so it has no outputs to compare.")?,
        Outcome::Failed(_) => writeln!(out, "The captured launch failed, so it has no outputs to compare.")?,
        Outcome::Complete => {
            let captured = Vec::from_iter(capture.blocks.iter().map(Block::output).map(Some));
            let comparison = Comparison::new(&capture, [&captured, &ours], launch.ulps);
            comparison.print(&mut out, "The outputs", "the captured ones", ["captured", "replayed"])?;
            // An edit is often meant to change them.
            passes &= comparison.passes() || launch.edits.are_made() && launch.ulps.is_none();
        }
    }
    if let Some((device, file)) = other {
        let theirs: Outputs = elsewhere::read_outputs(&capture, file)?;
        let theirs = Vec::from_iter(theirs.iter().map(Option::as_deref));
        let comparison = Comparison::new(&capture, [&ours, &theirs], launch.ulps);
        comparison.print(&mut out, &format!("The outputs on {device}"), "CraneCL's", ["CraneCL", "other"])?;
        passes &= comparison.passes();
    }
    Ok(if passes { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

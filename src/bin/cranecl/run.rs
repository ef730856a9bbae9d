//! `cranecl run`: points the loader of another program at the driver.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use cranecl::runtime::Settings;

use crate::child::{self, Child};
use crate::environment::{self, ICD_FILE, SYSTEM_LOADER};
use crate::supervise::Supervisor;
use crate::{Result, files, library, probe, refuse, reports, runtimes, testing};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub testing: testing::Options,
    #[command(flatten)]
    reports: reports::Options,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub options: Options,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// Ends as the program does, unless that succeeds in spite of an error.
pub fn run(Options { testing, reports }: &Options, command: &[OsString]) -> Result {
    if let Err(complaints) = testing.export(reports.need_coverage() || reports.need_efficiency()) {
        return Ok(refuse(&complaints));
    }
    let vendors = vendors(&library::path()?)?;
    let mut program = Command::new(&command[0]);
    program.args(&command[1..]).env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    let settings = Settings::read().testing;
    settings.warnings().for_each(|warning| eprintln!("cranecl: warning: {warning}"));
    program.envs(runtimes::unmet().map(|need| (need.variable, need.value)));
    let supervisor = Supervisor::new(&settings, reports, &mut program)?;
    let error = match Child::spawn(&mut program) {
        Ok(child) => {
            let (status, passes) = supervisor.follow(child)?;
            return Ok(if status.success() && !passes { ExitCode::FAILURE } else { child::end_like(status) });
        }
        Err(error) => error,
    };
    eprintln!("cranecl: cannot run {}: {error}", command[0].display());
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

/// A value of `OCL_ICD_VENDORS` that offers the library alone.
///
/// A folder is the one form that all loaders take. But then pyopencl's loader adds the drivers of its own folder, and
/// may list CraneCL twice. It does not if it is given a file, which Khronos's loader would not understand.
fn vendors(library: &Path) -> Result<PathBuf> {
    let path = library.as_os_str().as_bytes();
    let folder = files::in_own_folder(&blake3::hash(path).to_hex()[..16], |folder| {
        files::replace(&folder.join(ICD_FILE), path).map(|()| folder.to_owned())
    })?;
    let file = folder.join(ICD_FILE);
    let pyopencl_has_drivers =
        environment::pyopencl_folders().iter().any(|own| !environment::icd_files(own).is_empty());
    let system_needs_folder = || {
        let listing = probe::platforms(Path::new(SYSTEM_LOADER), &[("OCL_ICD_VENDORS", &file)]);
        listing.is_ok_and(|listing| listing.platforms.is_empty())
    };
    Ok(if pyopencl_has_drivers && !system_needs_folder() { file } else { environment::with_slash(&folder) })
}

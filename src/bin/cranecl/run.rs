//! `cranecl run`: points the loader of another program at the driver.

use std::ffi::OsString;
use std::fs::{DirBuilder, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use cranecl::runtime::Settings;

use crate::{Result, supervise, testing};

const LIBRARY: &str = "libcranecl.so";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    testing: testing::Options,
    #[command(flatten)]
    reports: supervise::Reports,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Becomes the program, so that its exit status and its signals need no passing on, unless there is something to
/// report.
pub fn run(Arguments { testing, reports, command }: &Arguments) -> Result {
    if let Err(complaints) = testing.export() {
        complaints.iter().for_each(|complaint| eprintln!("cranecl: {complaint}"));
        return Ok(ExitCode::from(2));
    }
    let library = library()?;
    // A loader would skip a library that does not load, and not say why.
    // SAFETY: the driver runs no code as it is loaded.
    unsafe { libloading::Library::new(&library) }
        .map_err(|error| format!("cannot load {}: {error}", library.display()))?;

    let vendors = vendors(&library).map_err(|error| format!("cannot write an .icd file: {error}"))?;
    let mut program = Command::new(&command[0]);
    program.args(&command[1..]).env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    let settings = Settings::read().testing;
    let error = if settings.checks.is_empty() && settings.timeout.is_none() && !reports.are_wanted() {
        program.exec()
    } else {
        let supervisor = supervise::Supervisor::new(reports, &mut program)?;
        match program.spawn() {
            Ok(child) => return supervisor.follow(child),
            Err(error) => error,
        }
    };
    eprintln!("cranecl: cannot run {}: {error}", command[0].display());
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

/// `cargo run` and `cargo test` refresh only the copy in `deps`, so that comes first.
fn library() -> Result<PathBuf> {
    let own = std::env::current_exe()?;
    let mut places = ["deps", "", "../lib"].into_iter().map(|folder| own.with_file_name(folder).join(LIBRARY));
    let found = places.find_map(|place| place.canonicalize().ok());
    Ok(found.ok_or_else(|| format!("{LIBRARY} is neither beside {} nor in ../lib", own.display()))?)
}

/// A folder whose one `.icd` file names the library, which is the one form that all loaders take. The program and
/// its children may read it at any time, so it stays, and the next run uses it again.
fn vendors(library: &Path) -> Result<PathBuf> {
    let path = library.as_os_str().as_bytes();
    // SAFETY: it only reads a value.
    let user = unsafe { libc::geteuid() };
    let name = format!("cranecl-{user}-{}", &blake3::hash(path).to_hex()[..16]);
    let folder = std::path::absolute(std::env::temp_dir().join(name))?;
    DirBuilder::new().recursive(true).mode(0o755).create(&folder)?;
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user {
        return Err(format!("{} is not a folder of this user", folder.display()).into());
    }
    // Programs that were started earlier may be reading the file.
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(&folder)?;
    file.write_all(path)?;
    file.persist(folder.join("cranecl.icd"))?;
    Ok(folder)
}

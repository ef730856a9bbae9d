//! `cranecl run`: points the loader of another program at the driver.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use crate::Result;

const LIBRARY: &str = "libcranecl.so";

#[derive(clap::Args)]
pub struct Arguments {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Becomes the program, so that its exit status and its signals need no passing on.
pub fn run(Arguments { command }: &Arguments) -> Result {
    let library = library()?;
    // A loader would skip a library that does not load, and not say why.
    // SAFETY: the driver runs no code as it is loaded.
    unsafe { libloading::Library::new(&library) }.map_err(|error| format!("cannot load {}: {error}", library.display()))?;

    // ocl-icd takes a library for the first variable. Khronos's loader finds no folder there, and reads the second.
    let variables = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"].map(|name| (name, &library));
    let error = Command::new(&command[0]).args(&command[1..]).envs(variables).exec();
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

//! Runs each `.ir` file below this folder. One names its passes, holds their input, and ends with the expected output.
//!
//! Arguments keep the files whose paths have one of them. `CRANECL_BLESS=1` writes the output into the files.

mod runner;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let files = paths.into_iter().flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "ir")).collect()
}

fn main() -> ExitCode {
    let filters: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let blesses = std::env::var_os("CRANECL_BLESS").is_some_and(|value| value == "1");
    // Cargo runs a test in the root of its package.
    let mut files = files_below(Path::new("tests/filetests"));
    files.retain(|path| filters.is_empty() || filters.iter().any(|filter| path.to_string_lossy().contains(filter)));

    let mut failures = 0;
    for path in &files {
        if let Err(reason) = runner::run(path, blesses) {
            println!("FAILED {}: {reason}\n", path.display());
            failures += 1;
        }
    }
    println!("file tests: {} passed; {failures} failed", files.len() - failures);
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

//! The journal of `cranecl run`, which all its processes share. Each entry is written at once, so a process that
//! crashes has lost none.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Activity, Census};
use crate::check::efficiency::{FileEfficiency, Uncounted};
use crate::check::{FileCoverage, Finding};
use crate::runtime::Testing;
use crate::runtime::capture::Notice;

/// A line of JSON.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    Finding(Finding),
    /// This line of the suppressions has been of use.
    Suppression(u32),
    Census(Census),
    Coverage(FileCoverage),
    Efficiency(FileEfficiency),
    Uncounted(Uncounted),
    Activity(Activity),
    Capture(Notice),
}

/// Says whether there was a journal to take it.
pub(super) fn write(entry: &Entry) -> bool {
    // The host may close any descriptor that we kept.
    let Some(Ok(mut file)) = Testing::get().open_journal() else { return false };
    serde_json::to_string(entry).is_ok_and(|line| file.write_all((line + "\n").as_bytes()).is_ok())
}

/// Starts the name of each *sheet*: a file in the folder beside the journal, with one entry that is rewritten as the run
/// goes on.
const SHEET: &str = "sheet-";

pub(super) fn new_sheet() -> io::Result<PathBuf> {
    let folder = Testing::folder_beside(Testing::get().journal.as_deref().ok_or(io::ErrorKind::NotFound)?);
    Ok(tempfile::Builder::new().prefix(SHEET).tempfile_in(folder)?.keep()?.1)
}

/// The entry of each sheet.
pub fn sheets(journal: &Path) -> impl Iterator<Item = io::Result<Vec<u8>>> + use<> {
    let files = std::fs::read_dir(Testing::folder_beside(journal)).into_iter().flatten().flatten();
    let sheets = files.filter(|file| file.file_name().as_encoded_bytes().starts_with(SHEET.as_bytes()));
    sheets.map(|sheet| std::fs::read(sheet.path())).filter(|entry| !entry.as_ref().is_ok_and(Vec::is_empty))
}

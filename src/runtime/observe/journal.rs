//! The journal of `cranecl run`, which all its processes share. Each entry is written at once, so a process that
//! crashes has lost none.

use std::io::Write;

use serde::{Deserialize, Serialize};

use super::{Activity, Census};
use crate::check::efficiency::{FileEfficiency, Uncounted};
use crate::check::{FileCoverage, Finding};
use crate::runtime::Testing;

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
}

/// Says whether there was a journal to take it.
pub(super) fn write(entry: &Entry) -> bool {
    // The host may close any descriptor that we kept.
    let Some(Ok(mut file)) = Testing::get().open_journal() else { return false };
    serde_json::to_string(entry).is_ok_and(|line| file.write_all((line + "\n").as_bytes()).is_ok())
}

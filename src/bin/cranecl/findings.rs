//! `cranecl findings`: prints the errors in a piece of a journal, for the pytest plug-in.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;

use cranecl::runtime::testing::journal::Entry;

use crate::Result;

pub fn run() -> Result {
    let mut seen = HashSet::new();
    for line in io::stdin().lines() {
        if let Entry::Finding(finding) = serde_json::from_str(&line?)?
            && finding.kind.is_error()
            && seen.insert(finding.identity())
        {
            write!(io::stdout(), "{finding}")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

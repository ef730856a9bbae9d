//! Merges the findings of many launches and processes, so that each place counts once.

use std::collections::HashMap;
use std::io::{self, Write};
use std::process::ExitCode;

use cranecl::jit::check::{Finding, Kind, Place, printable};
use cranecl::runtime::testing::journal::Entry;

use crate::Result;

#[derive(Default)]
pub struct Findings {
    list: Vec<Finding>,
    numbers: HashMap<(Kind, Place, String), usize>,
}

impl Findings {
    /// Returns the finding if it is the first of its place.
    pub fn add(&mut self, finding: Finding) -> Option<&Finding> {
        let number = *self.numbers.entry(finding.identity()).or_insert(self.list.len());
        if let Some(known) = self.list.get_mut(number) {
            known.count += finding.count;
            return None;
        }
        self.list.push(finding);
        self.list.last()
    }

    pub fn all(&self) -> &[Finding] {
        &self.list
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.list.iter().filter(|finding| finding.kind.is_error())
    }

    /// A line for each error.
    pub fn summary(&self) -> String {
        let heading = match self.errors().count() {
            0 => String::new(),
            1 => "cranecl: errors in 1 place\n".into(),
            places => format!("cranecl: errors in {places} places\n"),
        };
        self.errors().fold(heading, |text, Finding { kind, place, kernel, count, .. }| {
            let kernel = printable(kernel.as_deref().unwrap_or_default());
            text + &format!("{count:10} x {} at {place} in '{kernel}'\n", kind.name())
        })
    }
}

/// `cranecl findings`: prints the errors in a piece of a journal, for the pytest plug-in.
pub fn run() -> Result {
    let mut findings = Findings::default();
    for line in io::stdin().lines() {
        if let Entry::Finding(finding) = serde_json::from_str(&line?)?
            && finding.kind.is_error()
            && let Some(new) = findings.add(finding)
        {
            write!(io::stdout(), "{new}")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

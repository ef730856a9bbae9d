//! Merges the findings of many launches and processes, so that each place counts once.

use std::collections::HashMap;

use crate::check::{Finding, Kind, SourceLocation};
use crate::diagnostic::printable;

/// A helper that fails for so many callers is at fault itself. Further ones count as the last.
const MOST_CHAINS: usize = 32;

#[derive(Default)]
pub struct Findings {
    list: Vec<Finding>,
    numbers: HashMap<(Kind, Vec<SourceLocation>, String), usize>,
    /// The findings at each place.
    chains: HashMap<(Kind, SourceLocation), Vec<usize>>,
}

impl Findings {
    /// Returns the finding if it is the first of its place and its chain of calls.
    pub fn add(&mut self, finding: Finding) -> Option<&Finding> {
        if finding.kind == Kind::Fault && self.explain_failure_of(&finding.kernel) {
            return None;
        }
        let number = *self.numbers.entry(finding.identity()).or_insert_with(|| {
            let chains = self.chains.entry((finding.kind, finding.place.clone())).or_default();
            if chains.len() < MOST_CHAINS || finding.chain().next().is_none() {
                chains.push(self.list.len());
            }
            chains[chains.len() - 1]
        });
        if let Some(known) = self.list.get_mut(number) {
            known.count += finding.count;
            return None;
        }
        self.list.push(finding);
        self.list.last()
    }

    /// Whether a check or the time limit has said already, and more exactly, why this kernel's launch fails.
    fn explain_failure_of(&self, kernel: &Option<String>) -> bool {
        self.list.iter().any(|known| matches!(known.kind, Kind::Timeout | Kind::OutOfBounds) && known.kernel == *kernel)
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
        self.errors().fold(heading, |text, finding @ Finding { kind, place, kernel, count, .. }| {
            let chain = Vec::from_iter(finding.chain().map(ToString::to_string)).join(", ");
            let through = if chain.is_empty() { "" } else { " through " };
            let given = finding.in_string.as_ref().map_or(String::new(), |given| format!("  # {given}"));
            let kernel = kernel.as_ref().map_or(String::new(), |kernel| format!(" in '{}'", printable(kernel)));
            text + &format!("{count:10} x {} at {place}{kernel}{through}{chain}{given}\n", kind.name())
        })
    }
}

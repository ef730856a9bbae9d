//! All that a run has learnt about each file, by line.

use std::collections::BTreeMap;
use std::path::Path;

use cranecl::check::efficiency::Counts;
use cranecl::check::{CoveragePoint, Finding, SourceLocation};
use cranecl::diagnostic::demangled;

use crate::reports::Record;
use crate::reports::efficiency::Cost;

/// A larger file is not read for its lines.
const MOST_BYTES: u64 = 64 << 20;

pub struct Listing<'a> {
    pub digest: &'a str,
    pub name: &'a str,
    /// Empty if it is unknown.
    pub text: Vec<String>,
    pub functions: Vec<&'a str>,
    pub lines: BTreeMap<u32, Line<'a>>,
}

#[derive(Default)]
pub struct Line<'a> {
    /// By work-items, if it has code.
    pub runs: Option<u64>,
    /// How many ways its branches have, and how many of those were taken.
    pub ways: u64,
    pub ways_taken: u64,
    pub counts: Counts,
    /// Each with its number in the run.
    pub findings: Vec<(usize, &'a Finding)>,
    pub costs: Vec<&'a Cost>,
}

pub fn listings<'a>(record: &'a Record, costs: &'a [Cost]) -> Vec<Listing<'a>> {
    let mut all = BTreeMap::<&str, Listing>::new();
    for (digest, file) in &record.coverage.0 {
        let listing = all.entry(digest).or_insert_with(|| Listing::new(digest, &file.name, &file.text));
        for ((number, point), &count) in &file.counts {
            let line = listing.lines.entry(*number).or_default();
            match point {
                CoveragePoint::Function(name) => listing.functions.push(name),
                CoveragePoint::Branch(..) => {
                    (line.ways, line.ways_taken) = (line.ways + 1, line.ways_taken + count.min(1))
                }
                CoveragePoint::Line => line.runs = Some(count),
            }
        }
    }
    for (digest, file) in &record.efficiency.files {
        let listing = all.entry(digest).or_insert_with(|| Listing::new(digest, &file.name, &file.text));
        file.lines.iter().for_each(|(&number, line)| listing.lines.entry(number).or_default().counts = line.total());
    }
    for cost in costs {
        let listing = all.get_mut(cost.digest.as_str()).into_iter();
        listing.for_each(|listing| listing.lines.entry(*cost.lines.start()).or_default().costs.push(cost));
    }
    let mut all = Vec::from_iter(all.into_values());
    for (number, finding) in record.findings.all().iter().enumerate() {
        let candidates = all.iter_mut().filter(|listing| listing.has(&finding.place));
        if let Some(listing) = candidates.max_by_key(|listing| listing.fit(finding)) {
            listing.lines.entry(finding.place.line).or_default().findings.push((number, finding));
        }
    }
    all.sort_by_cached_key(|listing| (!listing.has_findings(), !listing.has_run(), listing.title()));
    all
}

impl<'a> Listing<'a> {
    fn new(digest: &'a str, name: &'a str, text: &str) -> Listing<'a> {
        let is_readable = std::fs::metadata(name).is_ok_and(|file| file.is_file() && file.len() <= MOST_BYTES);
        let on_disk = (text.is_empty() && is_readable).then(|| std::fs::read(name).ok()).flatten();
        let text = on_disk.as_deref().map_or(text.into(), |bytes| encoding_rs::UTF_8.decode(bytes).0);
        // The compiler also ends a line at a lone carriage return.
        let text = text.replace("\r\n", "\n").split_terminator(['\n', '\r']).map(String::from).collect();
        Listing { digest, name, text, functions: Vec::new(), lines: BTreeMap::new() }
    }

    pub fn text_of(&self, line: u32) -> Option<&str> {
        self.text.get((line as usize).checked_sub(1)?).map(String::as_str)
    }

    /// Most programs have the same name, so the text of the line must tell them apart.
    fn has(&self, place: &SourceLocation) -> bool {
        let text = self.text_of(place.line).filter(|_| !place.text.is_empty());
        let is_same =
            text.map_or(place.text.is_empty() || self.text.is_empty(), |text| text.trim() == place.text.trim());
        place.line > 0 && place.file == self.name && is_same
    }

    fn fit(&self, finding: &Finding) -> (bool, bool) {
        let has_kernel = finding.kernel.as_deref().is_some_and(|kernel| self.functions.contains(&kernel));
        (has_kernel, self.lines.get(&finding.place.line).is_some_and(|line| line.runs > Some(0)))
    }

    fn has_findings(&self) -> bool {
        self.lines.values().any(|line| !line.findings.is_empty())
    }

    pub fn has_run(&self) -> bool {
        self.lines.values().any(|line| line.runs > Some(0) || line.counts != Counts::default())
    }

    /// How many lines have run, and how many have code.
    pub fn coverage(&self) -> (u64, u64) {
        let runs = self.lines.values().filter_map(|line| line.runs);
        runs.fold((0, 0), |(hit, all), runs| (hit + runs.min(1), all + 1))
    }

    /// A string has no name of its own, but its last function is mostly its kernel.
    pub fn title(&self) -> String {
        let folder = std::env::current_dir().unwrap_or_default();
        match (Path::new(self.name).strip_prefix(folder), self.functions.last()) {
            (Ok(below), _) => below.display().to_string(),
            (_, Some(last)) if self.name.starts_with('<') => {
                format!("{} with {}", self.name, demangled(last).as_deref().unwrap_or(last))
            }
            _ => self.name.to_owned(),
        }
    }
}

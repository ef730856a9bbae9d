//! What a GPU would make of each line, summed over launches and processes, and the lines that cost most.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::ops::RangeInclusive;

use cranecl::check::SourceLocation;
use cranecl::check::efficiency::{Atomics, Banking, Counts, FileEfficiency, Lanes, LineEfficiency, Traffic, Uncounted};
use cranecl::diagnostic::printable;
use serde_json::json;

/// How many costs end a run.
const MOST_SHOWN: usize = 5;
/// A waste below one part in this many of a line's work is not worth a remark.
const TOLERANCE: u64 = 10;
/// How many characters of a source line are shown.
const EXCERPT: usize = 200;

#[derive(Default)]
pub struct Efficiency {
    /// By the digest that coverage has for them too.
    pub files: BTreeMap<String, File>,
    pub uncounted: BTreeSet<Uncounted>,
}

#[derive(Default)]
pub struct File {
    pub name: String,
    /// Empty if it is unknown, or if `name` is the file on disk that a string has been traced to.
    pub text: String,
    pub lines: BTreeMap<u32, Line>,
}

#[derive(Default)]
pub struct Line {
    /// The counts of each kernel that has run it.
    pub kernels: BTreeMap<String, Counts>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Sectors,
    BankConflicts,
    Collisions,
    IdleLanes,
}

/// One kind of waste in one place.
pub struct Cost {
    /// A key of [`Efficiency::files`].
    pub digest: String,
    /// Several only where the same lanes are idle in all of them.
    pub lines: RangeInclusive<u32>,
    pub kernels: Vec<String>,
    pub kind: Kind,
    /// Needless sectors, repeated passes, atomics that wait, or whole sub-groups' worth of idle lanes.
    pub waste: u64,
    pub sentence: String,
    pub remedy: &'static str,
}

/// A [`Cost`] without its place.
struct Waste {
    kind: Kind,
    amount: u64,
    sentence: String,
    remedy: &'static str,
}

impl Line {
    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.kernels.values().for_each(|&counts| total += counts);
        total
    }

    fn lanes(&self) -> impl Iterator<Item = (&String, Lanes)> {
        self.kernels.iter().map(|(kernel, counts)| (kernel, counts.lanes))
    }

    fn wastes(&self) -> impl Iterator<Item = Waste> {
        let Counts { global_loads, global_stores, local_loads, local_stores, atomics, lanes } = self.total();
        let all = [
            sectors("loads", global_loads),
            sectors("stores", global_stores),
            conflicts("loads", local_loads),
            conflicts("stores", local_stores),
            collisions(atomics),
            idle_lanes(lanes),
        ];
        all.into_iter().flatten()
    }
}

fn matters(waste: u64, work: u64) -> bool {
    waste > 0 && waste >= work / TOLERANCE
}

/// With a decimal only if it needs one.
fn ratio(part: u64, whole: u64) -> f64 {
    (10.0 * part as f64 / whole as f64).round() / 10.0
}

fn sectors(accesses: &str, traffic: Traffic) -> Option<Waste> {
    let Traffic { requests, sectors, least_sectors, bytes_moved, bytes_wanted } = traffic;
    let amount = sectors.saturating_sub(least_sectors);
    matters(amount, sectors).then(|| Waste {
        kind: Kind::Sectors,
        amount,
        sentence: format!(
            "global {accesses} move {bytes_moved} bytes for {bytes_wanted} that are wanted: \
             {} sectors a request, where {} would do",
            ratio(sectors, requests),
            ratio(least_sectors, requests)
        ),
        remedy: match amount > requests {
            true => {
                "Give neighbouring work-items neighbouring addresses: swap the indices, keep each member of a struct \
                 in an array of its own, or pass a tile through local memory."
            }
            false => "Start each sub-group's addresses at a multiple of the sector size, such as by padding the rows.",
        },
    })
}

fn conflicts(accesses: &str, Banking { requests, passes, conflicts }: Banking) -> Option<Waste> {
    matters(conflicts, passes).then(|| Waste {
        kind: Kind::BankConflicts,
        amount: conflicts,
        sentence: format!(
            "local {accesses} have {conflicts} bank conflicts: {} passes a request, where {} would do",
            ratio(passes, requests),
            ratio(passes.saturating_sub(conflicts), requests)
        ),
        remedy: "Pad each row of the array by one element, or let neighbouring work-items use neighbouring elements.",
    })
}

fn collisions(Atomics { operations, collisions, .. }: Atomics) -> Option<Waste> {
    matters(collisions, operations).then(|| Waste {
        kind: Kind::Collisions,
        amount: collisions,
        sentence: format!(
            "{collisions} of {operations} atomic operations wait for another of their sub-group at the same address"
        ),
        remedy: "Combine the values in the sub-group or the work-group first, and let one work-item do the atomic \
                 operation, or keep several copies of the counter.",
    })
}

fn idle_lanes(Lanes { runs, active, idle, vacant }: Lanes) -> Option<Waste> {
    let all = active + idle;
    matters(idle, all).then(|| Waste {
        kind: Kind::IdleLanes,
        amount: (idle as f64 * runs as f64 / all as f64) as u64,
        sentence: format!(
            "{} of {} lanes are idle on average, in {runs} {} of a sub-group",
            ratio(idle, runs),
            ratio(all, runs),
            if runs == 1 { "run" } else { "runs" }
        ),
        remedy: match vacant > idle / 2 {
            true => "Make the size of the work-group a multiple of that of a sub-group.",
            false => {
                "Let neighbouring work-items take the same branches and make as many trips: give the work to \
                 consecutive ids, or sort it by kind or by length."
            }
        },
    })
}

impl File {
    fn costs(&self, digest: &str) -> Vec<Cost> {
        let mut costs = Vec::<Cost>::new();
        // The cost of the line before, if its lanes were idle.
        let mut idle_before = None::<(usize, &Line)>;
        for (&number, line) in &self.lines {
            let before = idle_before.take();
            for Waste { kind, amount, sentence, remedy } in line.wastes() {
                if kind == Kind::IdleLanes {
                    if let Some((index, _)) = before.filter(|&(_, earlier)| earlier.lanes().eq(line.lanes())) {
                        let cost = &mut costs[index];
                        (cost.lines, cost.waste) = (*cost.lines.start()..=number, cost.waste + amount);
                        idle_before = before;
                        continue;
                    }
                    idle_before = Some((costs.len(), line));
                }
                let kernels = line.kernels.keys().cloned().collect();
                let (digest, lines) = (digest.to_owned(), number..=number);
                costs.push(Cost { digest, lines, kernels, kind, waste: amount, sentence, remedy });
            }
        }
        costs
    }

    fn source_line(&self, number: u32) -> Option<String> {
        let on_disk = (self.text.is_empty() && std::path::Path::new(&self.name).is_file())
            .then(|| std::fs::read(&self.name).ok())
            .flatten();
        let text = on_disk.as_deref().map_or(self.text.as_str().into(), String::from_utf8_lossy);
        Some(text.lines().nth(number.checked_sub(1)? as usize)?.chars().take(EXCERPT).collect())
    }
}

impl Efficiency {
    pub fn add(&mut self, FileEfficiency { digest, source, lines }: FileEfficiency) {
        let file = self.files.entry(digest).or_default();
        if let Some(source) = source {
            (file.name, file.text) = source;
        }
        for LineEfficiency { line, kernel, counts } in lines {
            *file.lines.entry(line).or_default().kernels.entry(kernel).or_default() += counts;
        }
    }

    /// Every waste that is worth a remark, from the greatest down.
    pub fn costs(&self) -> Vec<Cost> {
        let mut costs: Vec<_> = self.files.iter().flat_map(|(digest, file)| file.costs(digest)).collect();
        costs.sort_by_key(|cost| std::cmp::Reverse(cost.waste));
        costs
    }

    /// What a run ends with.
    pub fn summary(&self) -> String {
        let (costs, mut text) = (self.costs(), String::new());
        for Cost { digest, lines, kernels, kind, sentence, remedy, .. } in costs.iter().take(MOST_SHOWN) {
            let (file, first) = (&self.files[digest], *lines.start());
            let extent =
                if *lines.end() > first { format!(", here and up to line {}", lines.end()) } else { String::new() };
            let place = SourceLocation::found(&file.name);
            let heading = format!("{}:{first}: note: {sentence}{extent} [{}]", place.shown_file(), kind.name());
            text += &format!("{}\n", printable(&heading));
            text.extend(file.source_line(first).map(|line| format!("{first:5} | {}\n", printable(&line))));
            text += &format!("  in {}\n  {remedy}\n", printable(&kernel_list(kernels)));
        }
        for Uncounted { kernel, sentence } in &self.uncounted {
            text += &format!("cranecl: warning: {}\n", printable(&format!("the kernel '{kernel}' {sentence}")));
        }
        let verdict = match (costs.len(), self.files.values().all(|file| file.lines.is_empty())) {
            (_, true) => "no line of a kernel has been counted".to_owned(),
            (0, _) => "no line wastes sectors, banks, lanes or atomics".to_owned(),
            (..=MOST_SHOWN, _) => "these are counts for a GPU, and not times".to_owned(),
            (all, _) => format!("these are the {MOST_SHOWN} greatest of {all} counts for a GPU, and not times"),
        };
        text + &format!("cranecl: efficiency: {verdict}\n")
    }

    /// All counts, as a JSON list with an object for each line and kernel.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut separator = "";
        write!(out, "[")?;
        for (digest, file) in &self.files {
            for (line, Line { kernels }) in &file.lines {
                for (kernel, counts) in kernels {
                    let mut row = json!(counts);
                    (row["file"], row["digest"]) = (json!(file.name), json!(digest));
                    (row["line"], row["kernel"]) = (json!(line), json!(kernel));
                    write!(out, "{}\n{row}", std::mem::replace(&mut separator, ","))?;
                }
            }
        }
        writeln!(out, "\n]")
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["sectors", "bank-conflicts", "collisions", "idle-lanes"][self as usize]
    }
}

fn kernel_list(kernels: &[String]) -> String {
    match kernels {
        [only] => format!("the kernel '{only}'"),
        [first, second] => format!("the kernels '{first}' and '{second}'"),
        _ => format!("the kernel '{}' and {} others", kernels[0], kernels.len() - 1),
    }
}

//! A file's lines, with their counts beside them and their findings below.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use cranecl::check::efficiency::Counts;
use cranecl::check::{Finding, SourceLocation};

use super::listing::{Line, Listing};
use super::text::{Count, Text, counted, percent};
use crate::reports::efficiency::{Cost, Kind};

/// So many lines without code are shown before and after each that has some. The rest may be the host's program.
const CONTEXT: u32 = 8;

/// The heading of each column of counts, and what it means.
pub const COLUMNS: [(&str, &str); 6] = [
    ("Runs", "How many times a work-item has run the line."),
    ("Ways", "Of the ways that its branches can go, those that were taken."),
    ("Sectors", "Of the bytes that a GPU would move to and from global memory, those that are wanted."),
    ("Banks", "The passes that an access to local memory takes, where 1\u{d7} has no bank conflict."),
    ("Lanes", "Of the lanes of the sub-groups that run the line, those that are active."),
    ("Atomics", "The atomic operations that wait for another of their sub-group."),
];

pub fn anchor(digest: &str, line: u32) -> String {
    format!("{}-{line}", Text(digest))
}

pub fn write(out: &mut dyn Write, listing: &Listing) -> Result<()> {
    let ((hit, all), open) = (listing.coverage(), if listing.has_run() { " open" } else { "" });
    let (title, share) = (listing.title(), percent(hit, all));
    writeln!(out, "<details class=file{open}><summary><h3>{}</h3>", Text(&title))?;
    writeln!(out, "<span class=quiet>{hit} of {} have run ({share}%)</span></summary>", counted(all as usize, "line"))?;
    if listing.text.is_empty() {
        writeln!(out, "<p class=quiet>The text of this file was not found.</p>")?;
    }
    write!(out, "<div class=scroll><table class=source><thead><tr>")?;
    COLUMNS.iter().try_for_each(|(name, meaning)| write!(out, "<th title=\"{meaning}\">{name}"))?;
    writeln!(out, "<th>Line<th class=code>Source<tbody>")?;
    let around = |&line: &u32| line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT);
    let context = listing.lines.keys().flat_map(around).filter(|&line| listing.text_of(line).is_some());
    let (blank, mut previous) = (Line::default(), 0);
    for number in BTreeSet::from_iter(context.chain(listing.lines.keys().copied())) {
        if number > std::mem::replace(&mut previous, number) + 1 {
            writeln!(out, "<tr class=gap><td colspan={}><td class=code>\u{22ef}", COLUMNS.len() + 1)?;
        }
        row(out, listing, number, listing.lines.get(&number).unwrap_or(&blank))?;
    }
    writeln!(out, "</table></div></details>")
}

fn row(out: &mut dyn Write, listing: &Listing, number: u32, line: &Line) -> Result<()> {
    let class = match line.runs {
        _ if line.findings.iter().any(|(_, finding)| finding.kind.is_error()) => "faulty",
        Some(0) => "missed",
        Some(_) => "run",
        None => "",
    };
    let id = anchor(listing.digest, number);
    write!(out, "<tr id=\"{id}\" class=\"{class}\">")?;
    for (cell, is_poor) in cells(line) {
        write!(out, "<td{}>{}", if is_poor { " class=poor" } else { "" }, cell.unwrap_or_default())?;
    }
    let text = Text(listing.text_of(number).unwrap_or_default());
    writeln!(out, "<td class=number><a href=\"#{id}\">{number}</a><td class=code>{text}")?;
    let start = format!("<tr class=remark><td colspan={}><td>", COLUMNS.len() + 1);
    for (_, finding) in &line.findings {
        write!(out, "{start}")?;
        write_finding(out, finding, None)?;
    }
    line.costs.iter().try_for_each(|cost| write!(out, "{start}").and_then(|()| write_cost(out, cost, None)))
}

/// What each of the [`COLUMNS`] shows, and whether that deserves a look.
fn cells(line: &Line) -> [(Option<String>, bool); COLUMNS.len()] {
    let Counts { global_loads: mut global, local_loads: mut local, atomics, lanes, .. } = line.counts;
    global += line.counts.global_stores;
    local += line.counts.local_stores;
    let costs = |kind| line.costs.iter().any(|cost| cost.kind == kind);
    let share = |part, whole| (whole > 0).then(|| format!("{}%", percent(part, whole)));
    let least = local.passes.saturating_sub(local.conflicts);
    let passes = (least > 0).then(|| format!("{}\u{d7}", (10.0 * local.passes as f64 / least as f64).round() / 10.0));
    let ways = (line.ways > 0).then(|| format!("{}/{}", line.ways_taken, line.ways));
    [
        (line.runs.map(|runs| Count(runs).to_string()), false),
        (ways, line.runs > Some(0) && line.ways_taken < line.ways),
        (share(global.bytes_wanted, global.bytes_moved), costs(Kind::Sectors)),
        (passes, costs(Kind::BankConflicts)),
        (share(lanes.active, lanes.active + lanes.idle), costs(Kind::IdleLanes)),
        (share(atomics.collisions, atomics.operations), costs(Kind::Collisions)),
    ]
}

/// `place` is markup that says where it is, unless it stands below its line.
pub fn write_finding(out: &mut dyn Write, finding: &Finding, place: Option<String>) -> Result<()> {
    let (level, name) = (if finding.kind.is_error() { "error" } else { "note" }, finding.kind.name());
    write!(out, "<div class=\"card {level}\"><p><b>{level}: {name}</b> {}", place.unwrap_or_default())?;
    write!(out, "<p>{}", Text(&finding.sentence))?;
    let times = if finding.count > 1 { format!("; {} times", Count(finding.count)) } else { String::new() };
    finding.circumstances().iter().try_for_each(|text| write!(out, "<p class=quiet>{}{times}", Text(text)))?;
    for note in &finding.notes {
        write!(
            out,
            "<p class=quiet>{}: {}{}",
            Text(&note.place.to_string()),
            Text(&note.remark),
            excerpt(&note.place)
        )?;
    }
    writeln!(out, "</div>")
}

pub fn excerpt(place: &SourceLocation) -> String {
    Some(place.text.trim())
        .filter(|text| !text.is_empty())
        .map_or(String::new(), |text| format!("<code>{}</code>", Text(text)))
}

pub fn write_cost(out: &mut dyn Write, cost: &Cost, place: Option<String>) -> Result<()> {
    let (first, last) = (cost.lines.start(), cost.lines.end());
    let extent = if last > first { format!(" up to line {last}") } else { String::new() };
    write!(out, "<div class=\"card cost\"><p><b>{}</b> {}", cost.kind.name(), place.unwrap_or_default())?;
    writeln!(out, "<p>{}{extent}<p class=quiet>{}</div>", Text(&cost.sentence), Text(cost.remedy))
}

//! One page about a run. It has no script and loads nothing, and its policy forbids both.

mod listing;
mod source;
mod text;

use std::collections::BTreeMap;
use std::io::{Result, Write};

use cranecl::check::efficiency::Uncounted;
use cranecl::diagnostic::demangled;
use cranecl::runtime::observe::{Activity, Topic};

use self::listing::{Listing, listings};
use self::source::{COLUMNS, anchor, excerpt, write_cost, write_finding};
use self::text::{Count, Text, counted, percent};
use super::efficiency::Cost;
use super::{Outcome, Record, timeline};

const STYLE: &str = include_str!("page.css");
/// How many costs are listed at the top. Each stands below its line too.
const MOST_COSTS: usize = 5;

pub fn write(out: &mut dyn Write, record: &Record, outcome: &Outcome) -> Result<()> {
    let costs = record.efficiency.costs();
    let listings = listings(record, &costs);
    writeln!(out, "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>")?;
    writeln!(
        out,
        "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    )?;
    writeln!(out, "<meta name=viewport content=\"width=device-width, initial-scale=1\">")?;
    writeln!(out, "<title>{} on CraneCL</title>\n<style>\n{STYLE}</style>", Text(outcome.program))?;
    write_heading(out, record, outcome, &listings)?;
    writeln!(out, "<main><div class=overview>")?;
    write_findings(out, record, outcome, &listings)?;
    write_costs(out, record, &costs, &listings)?;
    write_times(out, &record.activities)?;
    writeln!(out, "</div><section><h2>Source</h2>")?;
    listings.iter().try_for_each(|listing| source::write(out, listing))?;
    if listings.is_empty() {
        writeln!(out, "<p class=quiet>No program with line numbers has been built.</p>")?;
    }
    write!(out, "<dl class=quiet>")?;
    COLUMNS.iter().try_for_each(|(name, meaning)| write!(out, "<dt>{name}<dd>{meaning}"))?;
    writeln!(out, "</dl></section></main></html>")
}

fn write_heading(out: &mut dyn Write, record: &Record, outcome: &Outcome, listings: &[Listing]) -> Result<()> {
    let (class, verdict) = match record.findings.errors().count() {
        0 if !outcome.status.success() => ("error", format!("Failed with {}", outcome.status)),
        0 if !outcome.passes => ("error", "Failed".to_owned()),
        0 => ("passed", "Passed".to_owned()),
        errors => ("error", format!("Failed with {}", counted(errors, "error"))),
    };
    writeln!(out, "<header><h1>{} <span class=quiet>on CraneCL</span></h1>", Text(outcome.program))?;
    write!(out, "<p><b class=\"verdict {class}\">{verdict}</b>")?;
    let (hit, all) = listings.iter().map(Listing::coverage).fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
    let coverage = (all > 0).then(|| format!("{}% of kernel lines have run", percent(hit, all)));
    outcome
        .verdict
        .iter()
        .chain(&coverage)
        .try_for_each(|line| write!(out, " <span class=quiet>{}</span>", Text(line)))?;
    writeln!(out, "</header>")
}

fn link(listing: &Listing, line: u32) -> String {
    format!("<a href=\"#{}\">{}:{line}</a>", anchor(listing.digest, line), Text(&listing.title()))
}

fn write_findings(out: &mut dyn Write, record: &Record, outcome: &Outcome, listings: &[Listing]) -> Result<()> {
    let mut links = BTreeMap::new();
    for listing in listings {
        for (&number, line) in &listing.lines {
            links.extend(line.findings.iter().map(|&(finding, _)| (finding, link(listing, number))));
        }
    }
    writeln!(out, "<section><h2>Findings</h2>")?;
    let mut findings = Vec::from_iter(record.findings.all().iter().enumerate());
    findings.sort_by_key(|(_, finding)| !finding.kind.is_error());
    for &(number, finding) in &findings {
        match (links.remove(&number), &finding.place) {
            (Some(link), _) => {
                let level = if finding.kind.is_error() { "error" } else { "note" };
                write!(out, "<div class=\"card {level}\"><p><b>{level}: {}</b> {link}", finding.kind.name())?;
                writeln!(out, "<p>{}</div>", Text(&finding.sentence))?;
            }
            (None, place) if place.line == 0 => write_finding(out, finding, Some(String::new()))?,
            (None, place) => write_finding(out, finding, Some(Text(&place.to_string()).to_string() + &excerpt(place)))?,
        }
    }
    if findings.is_empty() {
        let sentence =
            if outcome.verdict.is_empty() { "The run had no checks. <kbd>--check</kbd> adds them." } else { "None." };
        writeln!(out, "<p class=quiet>{sentence}</p>")?;
    }
    writeln!(out, "</section>")
}

fn write_costs(out: &mut dyn Write, record: &Record, costs: &[Cost], listings: &[Listing]) -> Result<()> {
    writeln!(out, "<section><h2>Costliest lines on a GPU</h2>")?;
    for cost in costs.iter().take(MOST_COSTS) {
        let listing = listings.iter().find(|listing| listing.digest == cost.digest);
        write_cost(out, cost, listing.map(|listing| link(listing, *cost.lines.start())))?;
    }
    for Uncounted { kernel, sentence } in &record.efficiency.uncounted {
        writeln!(out, "<div class=\"card note\"><p>The kernel '{}' {}</div>", Text(kernel), Text(sentence))?;
    }
    let remark = match costs.len() {
        0 => "No line that was counted wastes sectors, banks, lanes or atomics.".to_owned(),
        1..=MOST_COSTS => "These are counts, and predict no time.".to_owned(),
        all => format!("These are the greatest of {all}. They are counts, and predict no time."),
    };
    writeln!(out, "<p class=quiet>{remark}</p></section>")
}

fn write_times(out: &mut dyn Write, activities: &[Activity]) -> Result<()> {
    let rows = timeline::rows(activities);
    let kernels = || rows.iter().filter(|((topic, _), _)| *topic == Topic::Launch);
    let longest = kernels().map(|(_, row)| row.total).max().unwrap_or(0);
    writeln!(out, "<section><h2>Time by kernel</h2><div class=scroll><table class=times>")?;
    writeln!(out, "<thead><tr><th>Kernel<th>Count<th>Mean ms<th>Total ms<th><tbody>")?;
    for ((topic, name), row) in &rows {
        let [total, mean] = [row.total, row.total / row.count].map(|nanoseconds| nanoseconds as f64 / 1e6);
        let (name, is_kernel) = (demangled(name).unwrap_or_else(|| name.clone()), *topic == Topic::Launch);
        write!(out, "<tr{}><td>{}", if is_kernel { "" } else { " class=quiet" }, Text(&name))?;
        write!(out, "<td>{}<td>{mean:.3}<td>{total:.3}<td>", Count(row.count))?;
        if is_kernel {
            writeln!(out, "<div class=bar style=\"width: {}%\"></div>", percent(row.total, longest))?;
        }
    }
    let remark = "On this CPU, with the counting and any checks. <kbd>--summary</kbd> alone gives plain times.";
    writeln!(out, "</table></div><p class=quiet>{remark}</p></section>")
}

//! Findings as SARIF 2.1.0.

use std::collections::BTreeSet;
use std::io::{self, Write};

use cranecl::check::{Finding, Kind, Note, Relation, SourceLocation};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

/// All but `/` and the unreserved characters of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

fn level(kind: Kind) -> &'static str {
    if kind.is_error() { "error" } else { "note" }
}

/// In a message, brackets make links and braces stand for arguments.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

/// A file under the working directory is named relative to that, which is how code review tools want it.
fn uri(file: &str) -> String {
    let folder = std::env::current_dir().unwrap_or_default();
    let path = std::path::Path::new(file).strip_prefix(folder).ok().and_then(|path| path.to_str()).unwrap_or(file);
    format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(path, ESCAPED))
}

fn location(place: &SourceLocation) -> Value {
    let mut physical = json!({ "artifactLocation": { "uri": uri(&place.file) } });
    if place.line > 0 {
        let column =
            if place.text.is_empty() { place.column.max(1) as usize } else { place.halves().0.chars().count() + 1 };
        physical["region"] = json!({ "startLine": place.line, "startColumn": column });
    }
    if !place.text.is_empty() {
        physical["contextRegion"] = json!({ "startLine": place.line, "snippet": { "text": place.text } });
    }
    json!({ "physicalLocation": physical })
}

fn note_location(Note { place, remark, .. }: &Note) -> Value {
    let mut location = location(place);
    location["message"] = message(remark);
    location
}

fn result(finding: &Finding) -> Value {
    let circumstances = finding.circumstances().map_or(String::new(), |circumstances| format!(", {circumstances}"));
    let mut own = location(&finding.place);
    if let Some(kernel) = &finding.kernel {
        own["logicalLocations"] = json!([{ "name": kernel, "kind": "function" }]);
    }
    // The entries of the list must differ.
    let related = finding.notes.iter().enumerate().map(|(id, note)| {
        let mut related = note_location(note);
        related["id"] = json!(id);
        related
    });
    let callers = finding.notes.iter().filter(|note| note.relation != Relation::Other).map(note_location);
    let frames: Vec<_> = [own.clone()].into_iter().chain(callers).map(|place| json!({ "location": place })).collect();
    json!({
        "ruleId": finding.kind.name(),
        "level": level(finding.kind),
        "message": message(&format!("{}{circumstances}", finding.sentence)),
        "locations": [own],
        "relatedLocations": related.collect::<Vec<_>>(),
        "stacks": [{ "frames": frames }],
        "occurrenceCount": finding.count,
    })
}

fn rule(kind: Kind) -> Value {
    json!({
        "id": kind.name(),
        "shortDescription": message(kind.description()),
        "defaultConfiguration": { "level": level(kind) },
    })
}

pub fn write(file: &mut dyn Write, findings: &[Finding]) -> io::Result<()> {
    let kinds: BTreeSet<_> = findings.iter().map(|finding| finding.kind).collect();
    let rules: Vec<_> = kinds.into_iter().map(rule).collect();
    let driver = json!({ "name": "CraneCL", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    let results: Vec<_> = findings.iter().map(result).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results }],
    });
    writeln!(file, "{log:#}")
}

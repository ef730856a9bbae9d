//! A file of findings that the user knows of. Each line is a kind, and then `kernel:NAME` or `FILE[:LINE[:COLUMN]]`.
//!
//! A file's name may hold spaces, colons and `#`, so a line can have several readings. It is a rule in each of them.

use crate::check::{Finding, Kind, Relation, SourceLocation};
use crate::runtime::os::read_text;

/// What may stand after a place: a comment, or the rest of the line of a finding.
const AFTER_PLACE: [&str; 6] = [" #", "\t#", " //", "\t//", ": error[", ": note"];
const QUOTES: [char; 3] = ['"', '\'', '`'];

#[derive(Debug)]
enum Where {
    Kernel(String),
    File {
        name: String,
        line: Option<u32>,
        column: Option<u32>,
    },
    /// As the summary of a run writes it: a place in a kernel.
    Within(Box<Where>, String),
    /// And that with the places of its calls and macros.
    All(Vec<Where>),
}

#[derive(Debug)]
struct Rule {
    line: u32,
    text: String,
    /// `None` for any but a fault, whose lost results nobody accepts without naming it.
    kind: Option<Kind>,
    readings: Vec<Where>,
}

#[derive(Debug, Default)]
pub struct Suppressions {
    path: String,
    rules: Vec<Rule>,
    /// A sentence for each line that is unlikely to mean what it says.
    pub warnings: Vec<String>,
}

/// A `*` in the pattern stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

/// Each process may have another working directory, so a file that the driver has found goes by any end of its path.
fn names(pattern: &str, place: &SourceLocation) -> bool {
    matches(pattern, &place.file)
        || place.is_found && matches(&format!("*/{}", pattern.trim_start_matches("./")), &place.file)
}

/// Takes `:NUMBER` off the end.
fn split_number(text: &str) -> Option<(&str, u32)> {
    let (rest, number) = text.rsplit_once(':')?;
    Some((rest, number.trim().parse().ok()?))
}

impl Where {
    /// Every character counts.
    fn literal(place: &str) -> Where {
        match (place.strip_prefix("kernel:"), split_number(place)) {
            (Some(name), _) => Where::Kernel(name.into()),
            (_, Some((name, line))) => Where::File { name: name.into(), line: Some(line), column: None },
            _ => Where::File { name: place.into(), line: None, column: None },
        }
    }

    /// As it is typed, or pasted from a report.
    fn loose(place: &str) -> Where {
        let bare = |text: &str| text.trim().trim_matches(QUOTES).to_owned();
        let is_digit = |c: char| c.is_ascii_digit();
        let place = place.strip_prefix("at ").unwrap_or(place);
        if let Some((own, chain)) = place.split_once("' through ") {
            return Where::All(
                [format!("{own}'").as_str()].into_iter().chain(chain.split(", ")).map(Where::loose).collect(),
            );
        }
        if let Some((place, kernel)) = place.trim_end().strip_suffix('\'').and_then(|rest| rest.rsplit_once(" in '")) {
            return Where::Within(Box::new(Where::loose(place)), kernel.into());
        }
        // Without a space before it, a `#` starts a comment only where it is no part of a file's name.
        let is_numbered = |(before, _): &(&str, _)| before.ends_with(is_digit) && split_number(before).is_some();
        let place = place.split_once('#').filter(is_numbered).map_or(place, |(before, _)| before);
        let place = bare(place.trim_end().trim_end_matches([':', ',', ';']));
        if let Some((word, name)) = place.split_once(':')
            && word.trim().eq_ignore_ascii_case("kernel")
        {
            return Where::Kernel(bare(name.split('#').next().unwrap_or(name)));
        }
        match split_number(&place).map(|(rest, last)| (split_number(rest), rest, last)) {
            Some((Some((name, line)), _, column)) => {
                Where::File { name: bare(name), line: Some(line), column: Some(column) }
            }
            Some((None, name, line)) => Where::File { name: bare(name), line: Some(line), column: None },
            None => Where::File { name: place, line: None, column: None },
        }
    }

    /// Whether kernels or files have such names.
    fn is_plausible(&self) -> bool {
        match self {
            Where::Kernel(name) => !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_*$.".contains(c)),
            Where::Within(place, _) => place.is_plausible(),
            Where::All(places) => places.iter().all(Where::is_plausible),
            Where::File { name, line, .. } => {
                let last = name.rsplit(['/', '\\']).next().unwrap_or(name);
                let end = last.rsplit(['.', '>', '*']).next().unwrap_or(last);
                (line.is_some() || end.len() < name.len())
                    && !name.contains(char::REPLACEMENT_CHARACTER)
                    && !name.starts_with('#')
                    && !end.contains(':')
                    && !end.contains([' ', '\t', ',', '('])
            }
        }
    }

    /// Any place of a finding will do, but for those that only say how the host has got there.
    fn covers(&self, finding: &Finding) -> bool {
        let others = finding.notes.iter().filter(|note| note.relation != Relation::Host);
        let mut places = [&finding.place].into_iter().chain(others.map(|note| &note.place));
        match self {
            Where::Kernel(pattern) => finding.kernel.as_ref().is_some_and(|name| matches(pattern, name)),
            Where::Within(place, kernel) => finding.kernel.as_ref() == Some(kernel) && place.covers(finding),
            Where::All(all) => all.iter().all(|place| place.covers(finding)),
            Where::File { name, line, column } => places.any(|place: &SourceLocation| {
                names(name, place)
                    && line.is_none_or(|line| line == place.line)
                    && column.is_none_or(|column| column == place.column)
            }),
        }
    }
}

/// The first is the literal one, and the second the likeliest.
fn readings(place: &str) -> Vec<Where> {
    let mut ends: Vec<_> = AFTER_PLACE.iter().flat_map(|mark| place.match_indices(mark)).map(|(at, _)| at).collect();
    ends.sort_unstable();
    let loose = ends.into_iter().chain([place.len()]).map(|end| Where::loose(&place[..end]));
    [Where::literal(place)].into_iter().chain(loose).collect()
}

impl Suppressions {
    pub fn load(path: &str) -> Result<Suppressions, String> {
        const FORM: &str = "kernel:NAME or FILE[:LINE[:COLUMN]]";
        let text = read_text(path).map_err(|error| format!("it cannot be read: {error}"))?;
        let mut all = Suppressions { path: path.to_owned(), ..Suppressions::default() };
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let incomplete = || format!("in line {number}, {line:?} must be a kind and then {FORM}");
            let (kind, place) = line.split_once(char::is_whitespace).ok_or_else(incomplete)?;
            let kind = (kind != "*").then(|| kind.parse()).transpose();
            let kind = kind.map_err(|reason| format!("in line {number}, {reason}"))?;
            let readings = readings(place.trim());
            let has_line =
                |place: &Where| matches!(place, Where::File { line: Some(_), .. } | Where::Within(..) | Where::All(_));
            if !readings[1].is_plausible() && !readings[1..].iter().any(has_line) {
                let place = place.trim();
                all.warnings.push(format!("{path}: in line {number}, {place:?} does not look like {FORM}"));
            }
            all.rules.push(Rule { line: number, text: line.to_owned(), kind, readings });
        }
        Ok(all)
    }

    /// The number of each line that silences the finding, and whether that names its kind.
    pub fn covering(&self, finding: &Finding) -> impl Iterator<Item = (u32, bool)> {
        let applies = |rule: &&Rule| {
            rule.kind.map_or(finding.kind != Kind::Fault, |kind| kind == finding.kind)
                && rule.readings.iter().any(|place| place.covers(finding))
        };
        self.rules.iter().filter(applies).map(|rule| (rule.line, rule.kind.is_some()))
    }

    pub(super) fn idle(&self, is_idle: impl Fn(u32, Option<Kind>) -> bool) -> impl Iterator<Item = String> {
        let idle = self.rules.iter().filter(move |rule| is_idle(rule.line, rule.kind));
        idle.map(|Rule { line, text, .. }| {
            format!("{}: in line {line}, the suppression {text:?} has matched nothing", self.path)
        })
    }
}

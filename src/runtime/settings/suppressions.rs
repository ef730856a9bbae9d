//! A file of findings that the user knows of. Each line is a kind, and then `kernel:NAME` or `FILE[:LINE]`.

use crate::check::{Finding, Kind, SourceLocation};

#[derive(Debug)]
enum Where {
    Kernel(String),
    File(String, Option<u32>),
}

/// A rule's kind is `None` for any but a fault, whose lost results nobody accepts without naming it.
#[derive(Debug, Default)]
pub struct Suppressions(Vec<(Option<Kind>, Where)>);

/// A `*` in the pattern stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

fn rule(line: &str) -> Result<(Option<Kind>, Where), String> {
    let (kind, place) =
        line.split_once(char::is_whitespace).ok_or("a kind must be followed by kernel:NAME or FILE[:LINE]")?;
    let place = match (place.trim().strip_prefix("kernel:"), place.trim().rsplit_once(':')) {
        (Some(name), _) => Where::Kernel(name.into()),
        (_, Some((file, line))) if let Ok(line) = line.parse() => Where::File(file.into(), Some(line)),
        _ => Where::File(place.trim().into(), None),
    };
    Ok(((kind != "*").then(|| kind.parse()).transpose()?, place))
}

impl Suppressions {
    pub fn load(path: &str) -> Result<Suppressions, String> {
        let text = std::fs::read_to_string(path).map_err(|error| format!("it cannot be read: {error}"))?;
        let lines =
            (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let rules = lines.map(|(number, line)| rule(line).map_err(|reason| format!("in line {number}, {reason}")));
        rules.collect::<Result<_, _>>().map(Suppressions)
    }

    /// Either place of a finding will do.
    pub fn cover(&self, finding: &Finding) -> bool {
        let places = || [&finding.place].into_iter().chain(finding.related.as_ref().map(|(place, _)| place));
        let applies = |kind: &Option<Kind>| kind.map_or(finding.kind != Kind::Fault, |kind| kind == finding.kind);
        self.0.iter().filter(|(kind, _)| applies(kind)).any(|(_, place)| match place {
            Where::Kernel(pattern) => finding.kernel.as_ref().is_some_and(|name| matches(pattern, name)),
            Where::File(pattern, line) => places().any(|place: &SourceLocation| {
                matches(pattern, &place.file) && line.is_none_or(|line| line == place.line)
            }),
        })
    }
}

//! Reads a profile that someone has written in TOML.

use std::collections::BTreeMap;

use serde_json::Value;
use toml::Spanned;

use super::field::{Field, line_at};

/// In the order of the lines.
pub fn from_toml(text: &str) -> Result<Vec<Field>, String> {
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(|error| describe(text, &error))?;
    let mut entries: Vec<_> = table.into_iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    let field = |(key, value): (Spanned<String>, _)| {
        Field::new(key.get_ref(), value, line_at(text, key.span().start), key.get_ref())
    };
    Ok(entries.into_iter().map(field).collect())
}

fn describe(text: &str, error: &toml::de::Error) -> String {
    let number = error.span().map_or(1, |span| line_at(text, span.start));
    let line: String = text.lines().nth(number - 1).unwrap_or_default().trim().chars().take(80).collect();
    let advice = match line.contains('=') {
        true => "A size with a unit needs quotes, as in \"48 KiB\"",
        false => "A profile has lines such as `group_size = 256`, or is the output of `clinfo --json`",
    };
    format!("in line {number}, {line:?} is not TOML: {}. {advice}", error.message())
}

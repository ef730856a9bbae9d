//! The key `dialect`: the name of a shipped dialect, or a table with a `base` and what differs from it.

use serde_json::Value;

use super::field::Field;
use crate::clc::{Dialect, Form, Treatment};

const SHIPPED: [(&str, &str); 3] = [
    ("standard", include_str!("dialects/standard.toml")),
    ("clang", include_str!("dialects/clang.toml")),
    ("nvidia", include_str!("dialects/nvidia.toml")),
];

pub fn read_dialect(field: &Field) -> Result<Dialect, String> {
    let names = SHIPPED.map(|(name, _)| name).join(", ");
    let wanted = || field.refusal(&format!("one of {names}, or a table such as {{ base = \"clang\", accept = [..] }}"));
    match &field.value {
        Value::String(name) => {
            let found = SHIPPED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim())).ok_or_else(wanted)?;
            let table = toml::from_str(found.1).map_err(|error| error.to_string())?;
            read_dialect(&Field::new("dialect", table, field.line, found.0))
        }
        Value::Object(table) => {
            let part = |key: &str, value: &Value| Field::new(key, value.clone(), field.line, &format!("dialect.{key}"));
            let base = table.get("base").map(|base| read_dialect(&part("base", base)));
            let mut dialect = base.transpose()?.unwrap_or_default();
            table.iter().try_for_each(|(key, value)| set(&mut dialect, &part(key, value)))?;
            Ok(dialect)
        }
        _ => Err(wanted()),
    }
}

fn set(dialect: &mut Dialect, field: &Field) -> Result<(), String> {
    let treatment = match field.key.as_str() {
        "base" => return Ok(()),
        "accept" => Treatment::Accept,
        "warn" => Treatment::Warn,
        "refuse" => Treatment::Refuse,
        _ => {
            return Err(format!(
                "{} is unknown. The keys of a dialect are base, accept, warn and refuse",
                field.origin
            ));
        }
    };
    for name in field.names()? {
        let form =
            Form::named(name.trim()).ok_or_else(|| format!("{} has {name:?}, which is no form", field.origin))?;
        dialect.treat(form, treatment);
    }
    Ok(())
}

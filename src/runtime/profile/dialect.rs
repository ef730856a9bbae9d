//! The key `dialect`: the name of a shipped dialect, or a table with a `base` and what differs from it.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::field::Field;
use crate::clc::{Dialect, Form, Patterns, Treatment};

const SHIPPED: [(&str, &str); 3] = [
    ("standard", include_str!("dialects/standard.toml")),
    ("clang", include_str!("dialects/clang.toml")),
    ("nvidia", include_str!("dialects/nvidia.toml")),
];

const KEYS: &str = "base, accept, warn, refuse, default_version, unlisted, lacks, ignored_options and own_macros";

/// The options of other compilers without which a program computes the same.
const TUNING_OPTIONS: &str = "-O,-O0,-O1,-O2,-O3,-O4,-O5,-Ofast,-Og,-Os,-Oz,-W*,-pedantic,-s VALUE,-save-temps*,\
    -fbin-*,-fno-bin-*,-ffast-math,-finline-functions,-fno-inline,-funroll-loops,-fno-unroll-loops,\
    -fno-strict-aliasing,-g0,-g1,-g2,-g3,-gline-tables-only,-cl-nv-arch VALUE,-cl-nv-*,-nv-*,-cl-intel-*";

/// The dialect of the device when it stands in for no other. It is not read from TOML, which would slow every start.
pub fn native_dialect() -> &'static Dialect {
    static NATIVE: LazyLock<Dialect> = LazyLock::new(|| {
        let mut dialect = Dialect::default();
        dialect.ignored_options = Patterns(TUNING_OPTIONS.split(',').map(String::from).collect());
        dialect
    });
    &NATIVE
}

pub fn read_dialect(field: &Field) -> Result<Dialect, String> {
    let Value::Object(table) = &field.value else { return shipped(field) };
    let base = table.get("base").cloned().unwrap_or("standard".into());
    amended(shipped(&Field::new("base", base, field.line, "dialect.base"))?, table, field.line)
}

fn shipped(field: &Field) -> Result<Dialect, String> {
    let name = field.value.as_str().unwrap_or_default().trim();
    if name.eq_ignore_ascii_case("cpu") {
        return Ok(native_dialect().clone());
    }
    let Some((_, text)) = SHIPPED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
        return Err(field.refusal(&format!("one of {} and cpu", SHIPPED.map(|(name, _)| name).join(", "))));
    };
    amended(Dialect::default(), &toml::from_str(text).map_err(|error| error.to_string())?, field.line)
}

fn amended(mut dialect: Dialect, table: &Map<String, Value>, line: usize) -> Result<Dialect, String> {
    for (key, value) in table {
        let field = Field::new(key, value.clone(), line, &format!("dialect.{key}"));
        match key.as_str() {
            "base" => {}
            "accept" => treat(&mut dialect, &field, Treatment::Accept)?,
            "warn" => treat(&mut dialect, &field, Treatment::Warn)?,
            "refuse" => treat(&mut dialect, &field, Treatment::Refuse)?,
            "default_version" => {
                let digits = field.version(&["1.1", "1.2", "2.0", "3.0"])?.bytes().filter(u8::is_ascii_digit);
                dialect.default_version = digits.fold(0, |number, digit| 10 * (number + u16::from(digit - b'0')));
            }
            "unlisted" => dialect.unlisted.0.extend(field.names()?),
            "lacks" => dialect.lacks.0.extend(field.names()?),
            "ignored_options" => dialect.ignored_options.0.extend(field.names()?),
            "own_macros" => dialect.own_macros.0.extend(field.names()?),
            _ => return Err(format!("{} is unknown. The keys of a dialect are {KEYS}", field.origin)),
        }
    }
    Ok(dialect)
}

fn treat(dialect: &mut Dialect, field: &Field, treatment: Treatment) -> Result<(), String> {
    for name in field.names()? {
        let unknown = || format!("{} has {name:?}, which is none of the forms in docs/dialects.md", field.origin);
        dialect.treat(Form::named(name.trim()).ok_or_else(unknown)?, treatment);
    }
    Ok(())
}

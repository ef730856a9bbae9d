//! One key of a profile with its value, and the ways in which people write values.

use serde_json::Value;

const UNITS: [(&str, u32); 8] =
    [("", 0), ("B", 0), ("byte", 0), ("bytes", 0), ("KiB", 10), ("MiB", 20), ("GiB", 30), ("TiB", 40)];

pub struct Field {
    pub key: String,
    pub value: Value,
    pub line: usize,
    /// The line and the file's own name for the key, with which a sentence about it starts.
    pub origin: String,
    /// A device has reported it, so nobody can correct it. If it cannot hold, the profile goes on without it.
    pub is_dispensable: bool,
}

/// The number of the line that has the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// With or without quotes.
fn whole(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| {
        let text = value.as_str()?.trim().to_ascii_lowercase();
        text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
    })
}

/// As in `48 KiB` or `1.5GiB`. `KB` and its kin are left out, because they have two meanings.
fn size_with_unit(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (_, shift) = UNITS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))?;
    let bytes = number.parse::<f64>().ok()? * (1_u64 << shift) as f64;
    (shift > 0 || !number.contains('.')).then_some(bytes as u64)
}

impl Field {
    pub fn new(key: &str, value: Value, line: usize, name: &str) -> Field {
        Field { key: key.to_owned(), value, line, origin: format!("in line {line}, `{name}`"), is_dispensable: false }
    }

    pub fn refusal(&self, wanted: &str) -> String {
        format!("{} must be {wanted}, and not {}", self.origin, self.value)
    }

    pub fn text(&self) -> Result<String, String> {
        self.value.as_str().map(String::from).ok_or_else(|| self.refusal("a text in quotes"))
    }

    pub fn switch(&self) -> Result<bool, String> {
        self.value.as_bool().ok_or_else(|| self.refusal("true or false"))
    }

    pub fn names(&self) -> Result<Vec<String>, String> {
        let names =
            self.value.as_array().and_then(|list| list.iter().map(|name| Some(name.as_str()?.into())).collect());
        names.ok_or_else(|| self.refusal("a list of names, as in [\"cl_khr_fp64\"]"))
    }

    /// What each name of a list stands for.
    pub fn choices<T: Copy>(&self, known: &[(&str, T)]) -> Result<Vec<T>, String> {
        let plain = |name: &str| name.trim().to_ascii_lowercase().replace('_', "-");
        let find = |name: &String| Some(known.iter().find(|(other, _)| plain(other) == plain(name))?.1);
        self.names().ok().and_then(|names| names.iter().map(find).collect()).ok_or_else(|| {
            let names: Vec<_> = known.iter().map(|(name, _)| format!("{name:?}")).collect();
            self.refusal(&format!("a list with some of {}", names.join(", ")))
        })
    }

    /// Passes the field's `number` on if CraneCL can give that much.
    pub fn up_to(&self, number: u64, most: u64) -> Result<u64, String> {
        (number <= most).then_some(number).ok_or_else(|| self.refusal(&format!("at most {most}")))
    }

    /// Passes the field's `number` on if it has at most one bit set.
    pub fn power_of_two(&self, number: u64) -> Result<u64, String> {
        (number.count_ones() <= 1).then_some(number).ok_or_else(|| self.refusal("a power of two"))
    }

    /// One number for all dimensions, or one for each.
    pub fn sides<const N: usize>(&self) -> Result<[u64; N], String> {
        let each = || self.value.as_array()?.iter().map(whole).collect::<Option<Vec<_>>>()?.try_into().ok();
        let sides = whole(&self.value).map(|side| [side; N]).or_else(each);
        sides.ok_or_else(|| self.refusal(&format!("a whole number from 0 on, or a list of {N}")))
    }

    pub fn count(&self, least: u64) -> Result<u64, String> {
        let count = whole(&self.value).filter(|&count| count >= least);
        count.ok_or_else(|| self.refusal(&format!("a whole number from {least} on")))
    }

    pub fn small_count(&self, least: u64) -> Result<u32, String> {
        self.count(least)?.try_into().map_err(|_| self.refusal(&format!("at most {}", u32::MAX)))
    }

    /// One for each dimension.
    pub fn counts(&self) -> Result<[u64; 3], String> {
        let count = |value| whole(value).filter(|&count| count > 0);
        let counts: Option<Vec<_>> = self.value.as_array().and_then(|list| list.iter().map(count).collect());
        let three = counts.and_then(|counts| counts.try_into().ok());
        three.ok_or_else(|| self.refusal("a list of three whole numbers from 1 on"))
    }

    pub fn bytes(&self, least: u64) -> Result<u64, String> {
        let bytes = whole(&self.value).or_else(|| size_with_unit(self.value.as_str()?.trim()));
        bytes.filter(|&bytes| bytes >= least).ok_or_else(|| {
            self.refusal(&format!("a number of bytes from {least} on, or of KiB, MiB, GiB or TiB as in \"48 KiB\""))
        })
    }

    /// One of `known`, with or without quotes.
    pub fn version(&self, known: &[&'static str]) -> Result<&'static str, String> {
        let number = self.value.as_f64().or_else(|| self.value.as_str()?.trim().parse().ok());
        let found = known.iter().find(|version| version.parse().ok() == number);
        found.copied().ok_or_else(|| self.refusal(&format!("one of {}", known.join(", "))))
    }
}

//! Reads a `printf` format and fills it in.

use super::number::{self, Style};

#[derive(Clone, Copy)]
pub enum PrintfArgument<'a> {
    /// Components extended to 64 bits.
    Integers(&'a [u64]),
    Int128(u128),
    /// The bits of components converted to `double`.
    Reals(&'a [u64]),
    Address(u64),
}

impl PrintfArgument<'_> {
    /// The low bits of a scalar integer.
    fn word(self) -> Option<u64> {
        match self {
            PrintfArgument::Integers(&[bits]) => Some(bits),
            PrintfArgument::Int128(bits) => Some(bits as u64),
            _ => None,
        }
    }
}

/// The greatest field width and precision.
const FIELD_LIMIT: usize = 4096;

/// Gives the text, and whether every directive was valid and had a fitting argument. One that did not is left in
/// the text as it was written.
pub fn fill<'a>(
    format: &[u8],
    arguments: &[PrintfArgument],
    string: impl Fn(u64) -> Option<&'a [u8]>,
) -> (Vec<u8>, bool) {
    let mut reader = Reader { rest: format, arguments: arguments.iter() };
    let (mut text, mut is_well_formed) = (Vec::new(), true);
    while let Some(&next) = reader.rest.first() {
        let start = reader.rest;
        reader.rest = &start[1..];
        if next != b'%' || reader.take("%") {
            text.push(next);
        } else if let Some(field) = reader.directive(&string) {
            text.extend(field);
        } else {
            text.extend(&start[..start.len() - reader.rest.len()]);
            is_well_formed = false;
        }
    }
    (text, is_well_formed)
}

struct Reader<'a> {
    rest: &'a [u8],
    arguments: std::slice::Iter<'a, PrintfArgument<'a>>,
}

impl Reader<'_> {
    fn take(&mut self, expected: &str) -> bool {
        self.rest.strip_prefix(expected.as_bytes()).inspect(|rest| self.rest = rest).is_some()
    }

    /// Digits, or `*` for the next argument. Nothing at all is 0.
    fn count(&mut self) -> Option<i64> {
        if self.take("*") {
            return self.arguments.next()?.word().map(|count| count as i64);
        }
        let (digits, rest) = self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        self.rest = rest;
        Some(digits.iter().fold(0, |count: i64, digit| count.saturating_mul(10).saturating_add((digit - b'0').into())))
    }

    fn style(&mut self) -> Option<Style> {
        let (flags, rest) = self.rest.split_at(self.rest.iter().take_while(|byte| b"-+ #0".contains(byte)).count());
        self.rest = rest;
        let width = self.count()?;
        let precision = if self.take(".") { usize::try_from(self.count()?).ok() } else { None };
        if self.take("v") {
            // The argument itself says how many components it has.
            self.count()?;
        }
        let lengths = [("hh", 8), ("hl", 32), ("h", 16), ("ll", 128), ("l", 64), ("z", 64), ("t", 64)];
        let bits = lengths.into_iter().find(|length| self.take(length.0)).map_or(32, |length| length.1);
        let (&conversion, rest) = self.rest.split_first()?;
        self.rest = rest;
        Some(Style {
            conversion,
            is_left_aligned: flags.contains(&b'-') || width < 0,
            pads_with_zeros: flags.contains(&b'0'),
            is_alternative: flags.contains(&b'#'),
            plus: ["+", " "].into_iter().find(|sign| flags.contains(&sign.as_bytes()[0])).unwrap_or(""),
            width: width.unsigned_abs() as usize,
            precision,
            bits,
        })
    }

    /// Reads what follows a `%`, and gives its text.
    fn directive<'s>(&mut self, string: impl Fn(u64) -> Option<&'s [u8]>) -> Option<Vec<u8>> {
        let style = self.style()?;
        let argument = *self.arguments.next()?;
        if style.width > FIELD_LIMIT || (style.conversion != b's' && style.precision > Some(FIELD_LIMIT)) {
            return None;
        }
        let list = |components: &[u64], each: fn(&Style, u64) -> Vec<u8>| {
            components.iter().map(|&bits| each(&style, bits)).collect::<Vec<_>>().join(&b',')
        };
        Some(match (style.conversion.to_ascii_lowercase(), argument) {
            (b'd' | b'i' | b'o' | b'u' | b'x', PrintfArgument::Integers(components)) => {
                list(components, number::integer)
            }
            (b'd' | b'i' | b'o' | b'u' | b'x', PrintfArgument::Address(address)) => number::integer(&style, address),
            (b'd' | b'i' | b'o' | b'u' | b'x', PrintfArgument::Int128(bits)) => number::int128(&style, bits),
            (b'a' | b'e' | b'f' | b'g', PrintfArgument::Reals(components)) => list(components, number::real),
            (b'c', _) => style.pad("", &[argument.word()? as u8], false),
            (b's', PrintfArgument::Address(address)) => {
                let text = string(address).unwrap_or(b"(null)");
                style.pad("", &text[..text.len().min(style.precision.unwrap_or(usize::MAX))], false)
            }
            (b'p', _) => {
                let address =
                    if let PrintfArgument::Address(address) = argument { address } else { argument.word()? };
                style.pad("0x", format!("{address:x}").as_bytes(), false)
            }
            _ => return None,
        })
    }
}

//! Numbers as C prints them, whatever locale the host program has chosen.

/// What a directive says about its field.
pub struct Style {
    pub conversion: u8,
    pub is_left_aligned: bool,
    pub pads_with_zeros: bool,
    pub is_alternative: bool,
    /// What stands before a number that is not negative.
    pub plus: &'static str,
    pub width: usize,
    pub precision: Option<usize>,
    /// The size of an integer.
    pub bits: u32,
}

impl Style {
    /// Fills the field. Zeros go between the prefix and the body.
    pub fn pad(&self, prefix: &str, body: &[u8], allows_zeros: bool) -> Vec<u8> {
        let (prefix, missing) = (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        if self.is_left_aligned {
            [prefix, body, &vec![b' '; missing]].concat()
        } else if self.pads_with_zeros && allows_zeros {
            [prefix, &vec![b'0'; missing], body].concat()
        } else {
            [&vec![b' '; missing], prefix, body].concat()
        }
    }

    fn pad_number(&self, prefix: &str, digits: &str, allows_zeros: bool) -> Vec<u8> {
        let mut field = self.pad(prefix, digits.as_bytes(), allows_zeros);
        if self.conversion.is_ascii_uppercase() {
            field.make_ascii_uppercase();
        }
        field
    }
}

/// `ll` reads no more than the 64 bits that the argument has.
pub fn integer(style: &Style, bits: u64) -> Vec<u8> {
    low_bits(style, bits.into(), style.bits.min(64))
}

pub fn int128(style: &Style, bits: u128) -> Vec<u8> {
    low_bits(style, bits, style.bits)
}

fn low_bits(style: &Style, bits: u128, count: u32) -> Vec<u8> {
    let spare = 128 - count;
    let (unsigned, signed) = (bits << spare >> spare, (bits << spare) as i128 >> spare);
    let (prefix, digits) = match style.conversion.to_ascii_lowercase() {
        b'd' | b'i' => (if signed < 0 { "-" } else { style.plus }, signed.unsigned_abs().to_string()),
        b'o' => ("", format!("{unsigned:o}")),
        b'x' => (if style.is_alternative && unsigned != 0 { "0x" } else { "" }, format!("{unsigned:x}")),
        _ => ("", unsigned.to_string()),
    };
    let digits = digits.trim_start_matches('0');
    let needs_leading_zero = style.conversion == b'o' && style.is_alternative;
    let count = style.precision.unwrap_or(1).max(digits.len() + usize::from(needs_leading_zero));
    style.pad_number(prefix, &format!("{digits:0>count$}"), style.precision.is_none())
}

pub fn real(style: &Style, bits: u64) -> Vec<u8> {
    let number = f64::from_bits(bits);
    // The sign of a NaN differs between CPUs, and means nothing.
    let sign = if number.is_sign_negative() && !number.is_nan() { "-" } else { style.plus };
    if !number.is_finite() {
        return style.pad_number(sign, if number.is_nan() { "nan" } else { "inf" }, false);
    }
    let (magnitude, precision) = (number.abs(), style.precision.unwrap_or(6));
    let (radix, (mut digits, exponent)) = match style.conversion.to_ascii_lowercase() {
        b'f' => ("", (format!("{magnitude:.precision$}"), String::new())),
        b'e' => ("", scientific(magnitude, precision)),
        b'g' => ("", general(magnitude, precision.max(1), style.is_alternative)),
        _ => ("0x", hexadecimal(magnitude, style.precision)),
    };
    if style.is_alternative && !digits.contains('.') {
        digits.push('.');
    }
    style.pad_number(&format!("{sign}{radix}"), &(digits + &exponent), true)
}

/// The digits, and the power of ten.
fn decimal_parts(magnitude: f64, precision: usize) -> (String, i64) {
    let text = format!("{magnitude:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

fn scientific(magnitude: f64, precision: usize) -> (String, String) {
    let (digits, exponent) = decimal_parts(magnitude, precision);
    (digits, format!("e{exponent:+03}"))
}

fn without_trailing_zeros(digits: String) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.').to_owned() } else { digits }
}

fn general(magnitude: f64, significant: usize, keeps_zeros: bool) -> (String, String) {
    let exponent = decimal_parts(magnitude, significant - 1).1;
    let (digits, exponent) = match usize::try_from(significant as i64 - 1 - exponent) {
        Ok(precision) if exponent >= -4 => (format!("{magnitude:.precision$}"), String::new()),
        _ => scientific(magnitude, significant - 1),
    };
    (if keeps_zeros { digits } else { without_trailing_zeros(digits) }, exponent)
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let (field, fraction) = ((magnitude.to_bits() >> 52) as i32, magnitude.to_bits() & ((1 << 52) - 1));
    let exponent = if magnitude == 0.0 { 0 } else { field.max(1) - 1023 };
    let kept = precision.map_or(FRACTION_DIGITS, |precision| precision.min(FRACTION_DIGITS));
    let significand = (u64::from(field != 0) << 52 | fraction) as f64;
    let rounded = (significand / (1_u64 << (4 * (FRACTION_DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits =
        format!("{rounded:00$x}", kept + 1) + &"0".repeat(precision.map_or(0, |precision| precision - kept));
    if digits.len() > 1 {
        digits.insert(1, '.');
    }
    (if precision.is_some() { digits } else { without_trailing_zeros(digits) }, format!("p{exponent:+}"))
}

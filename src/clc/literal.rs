//! The values of numbers, characters and strings as they are written. An error is a sentence.

use super::integer::{Int128, Integer};
use super::types::Type;
use crate::builtins::Element;
use crate::ir::eval;

/// The type and the bits of a number. `unsuffixed` is the type of a floating-point one with no suffix.
pub fn number<'a>(text: &str, unsuffixed: Element) -> Result<(Type<'a>, u128), String> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let length = digits.bytes().take_while(|&byte| char::from(byte).is_digit(radix.max(10))).count();
    let (whole, suffix) = digits.split_at(length);
    let value = match (radix, suffix.as_bytes().first()) {
        (16, Some(b'.' | b'p' | b'P')) | (8 | 10, Some(b'.' | b'e' | b'E')) => {
            float(digits, radix == 16, unsuffixed).map(|(element, bits)| (Type::scalar(element), bits.into()))
        }
        _ => match u128::from_str_radix(whole, radix) {
            Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => {
                return Err(format!("the number {text} does not fit in 128 bits"));
            }
            value => value.ok().and_then(|value| Some((integer_type(value, radix, suffix)?, value))),
        },
    };
    value.ok_or_else(|| format!("'{text}' is not a valid number"))
}

/// C99 6.4.4.1. As in clang, a decimal number that no signed type holds is unsigned.
fn integer_type<'a>(value: u128, radix: u32, suffix: &str) -> Option<Type<'a>> {
    let length = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U']));
    let (is_unsigned, length) = (length.is_some(), length.unwrap_or(suffix));
    if !matches!(length, "" | "l" | "L" | "ll" | "LL") {
        return None;
    }
    let narrow = [Element::Int, Element::UInt, Element::Long, Element::ULong].map(Type::scalar);
    let wide = [true, false].map(|is_signed| Type::Int128(Int128::long_long(is_signed)));
    let holds = |ty: &Type| {
        ty.format().is_some_and(|format| {
            let is_allowed = if format.is_signed { !is_unsigned } else { is_unsigned || radix != 10 };
            is_allowed && Integer::natural(value).fits(format)
        })
    };
    Some(narrow.into_iter().chain(wide).skip(2 * length.len()).find(holds).unwrap_or(wide[1]))
}

fn float(text: &str, hexadecimal: bool, unsuffixed: Element) -> Option<(Element, u64)> {
    let (element, digits) = match text.as_bytes().last()? {
        b'f' | b'F' => (Element::Float, &text[..text.len() - 1]),
        b'h' | b'H' => (Element::Half, &text[..text.len() - 1]),
        b'l' | b'L' => (Element::Double, &text[..text.len() - 1]),
        _ => (unsuffixed, text),
    };
    let value = match element {
        _ if hexadecimal => hexadecimal_float(digits, element)?,
        Element::Float => digits.parse::<f32>().ok()?.into(),
        _ => digits.parse().ok()?,
    };
    Some((element, eval::from_f64(element.ir(), value)))
}

/// The value, rounded once to the precision of `element`.
fn hexadecimal_float(text: &str, element: Element) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = None::<u128>;
    for digit in whole.chars().chain(fraction.chars()) {
        let (digit, so_far) = (u128::from(digit.to_digit(16)?), significand.unwrap_or(0));
        significand = Some(if so_far >> 100 == 0 {
            so_far << 4 | digit
        } else {
            exponent += 4;
            so_far | u128::from(digit != 0)
        });
    }
    let significand = significand?;
    let (precision, least_exponent) = match element {
        Element::Half => (11, -24),
        Element::Float => (24, -149),
        _ => (53, -1074),
    };
    let excess = i64::from(128 - significand.leading_zeros()) - precision;
    let dropped = excess.max(least_exponent - exponent).clamp(0, 120);
    let odd = significand >> dropped & 1;
    let rounded = if dropped == 0 { significand } else { (significand + (1 << (dropped - 1)) - 1 + odd) >> dropped };
    Some(libm::scalbn(rounded as f64, (exponent + dropped).clamp(-2000, 2000) as i32))
}

/// The `int` that a character constant stands for.
pub fn character(text: &str) -> Result<i32, String> {
    if let Some(wide) = text.strip_prefix('L') {
        return wide_character(wide);
    }
    match string(text)?[..] {
        [] => Err("a character constant cannot be empty".into()),
        [byte] => Ok((byte as i8).into()),
        ref several => Ok(several.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// The code of a character, which an escape may give with up to 32 bits.
fn wide_character(text: &str) -> Result<i32, String> {
    let inside = &text[1..text.len() - 1];
    let escaped = |(start, radix)| u32::from_str_radix(inside.strip_prefix(start)?, radix).ok();
    if let Some(code) = [("\\x", 16), ("\\", 8)].into_iter().find_map(escaped) {
        return Ok(code as i32);
    }
    match String::from_utf8_lossy(&string(text)?).chars().collect::<Vec<_>>()[..] {
        [character] => Ok(character as i32),
        _ => Err("a wide character constant has one character".into()),
    }
}

/// The bytes between the quotes.
pub fn string(text: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = &text[1..text.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = |skip: usize, radix: u32, most: usize| {
            let length = escape[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            (u32::from_str_radix(&escape[skip..skip + length], radix).ok(), skip + length)
        };
        let invalid = |length: usize| format!("'\\{}' is not a valid escape sequence", &escape[..length]);
        let length = match escape.as_bytes().first() {
            Some(first @ (b'0'..=b'7' | b'x')) => {
                let (code, length) = if *first == b'x' { code(1, 16, usize::MAX) } else { code(0, 8, 3) };
                bytes.push(code.and_then(|code| code.try_into().ok()).ok_or_else(|| invalid(length))?);
                length
            }
            Some(first @ (b'u' | b'U')) => {
                let (code, length) = code(1, 16, if *first == b'u' { 4 } else { 8 });
                bytes.extend(code.and_then(char::from_u32).ok_or_else(|| invalid(length))?.to_string().bytes());
                length
            }
            Some(&letter) if letter.is_ascii() => {
                let control = b"abefnrtv".iter().position(|&known| known == letter);
                bytes.push(control.map_or(letter, |index| b"\x07\x08\x1b\x0c\n\r\t\x0b"[index]));
                1
            }
            _ => 0,
        };
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Ok(bytes)
}

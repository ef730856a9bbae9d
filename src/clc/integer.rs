//! The integer types of 128 bits, and the exact values of integer constants.

use std::fmt;

use crate::builtins::Element;

/// `long long` or `__int128`: two types that differ only in name and rank. There are no vectors of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Int128 {
    pub is_signed: bool,
    pub is_long_long: bool,
}

impl Int128 {
    pub const fn long_long(is_signed: bool) -> Int128 {
        Int128 { is_signed, is_long_long: true }
    }

    pub const fn extended(is_signed: bool) -> Int128 {
        Int128 { is_signed, is_long_long: false }
    }

    /// The type of 64 bits that has its sign.
    pub const fn narrowed(self) -> Element {
        Element::integer(64, self.is_signed)
    }
}

impl fmt::Display for Int128 {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.is_signed { "" } else { "unsigned " };
        write!(f, "{sign}{}", if self.is_long_long { "long long" } else { "__int128" })
    }
}

/// The width and the sign of an integer type.
#[derive(Clone, Copy)]
pub struct IntegerFormat {
    pub bits: u32,
    pub is_signed: bool,
}

impl From<Element> for IntegerFormat {
    fn from(element: Element) -> IntegerFormat {
        IntegerFormat { bits: element.ir().bits(), is_signed: element.is_signed_int() }
    }
}

/// A value of any integer type, from -2^127 to 2^128 - 1. The order is that of the numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Integer {
    is_natural: bool,
    /// In two's complement.
    pub bits: u128,
}

impl Integer {
    pub const ZERO: Integer = Integer::natural(0);

    pub const fn natural(bits: u128) -> Integer {
        Integer { is_natural: true, bits }
    }

    /// What the low bits stand for in this format.
    pub fn wrapping(bits: u128, format: IntegerFormat) -> Integer {
        let spare = 128 - format.bits;
        if format.is_signed {
            let value = (bits << spare) as i128 >> spare;
            Integer { is_natural: value >= 0, bits: value as u128 }
        } else {
            Integer::natural(bits << spare >> spare)
        }
    }

    pub fn fits(self, format: IntegerFormat) -> bool {
        Integer::wrapping(self.bits, format) == self
    }

    pub fn successor(self) -> Option<Integer> {
        match self.bits.checked_add(1) {
            Some(bits) => Some(Integer { bits, ..self }),
            None => (!self.is_natural).then_some(Integer::ZERO),
        }
    }

    pub fn saturated(self) -> i128 {
        if self.is_natural { self.bits.try_into().unwrap_or(i128::MAX) } else { self.bits as i128 }
    }
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_natural { self.bits.fmt(f) } else { (self.bits as i128).fmt(f) }
    }
}

/// The low word and the high one.
pub fn words(bits: u128) -> [u64; 2] {
    [bits as u64, (bits >> 64) as u64]
}

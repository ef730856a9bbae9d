//! The numbers in a kernel's outputs: their text, and how far apart two of them are.

use std::fmt;

use cranecl::ir::debug::Encoding;
use cranecl::runtime::capture::Scalar;

#[derive(Clone, Copy)]
pub struct Number {
    scalar: Scalar,
    bits: u64,
}

/// From the least to the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    SignOfZero,
    /// The steps from one floating-point number to the other.
    Ulps(u64),
    Infinity,
    Nan,
    /// They are no floating-point numbers.
    Unequal,
}

impl Number {
    pub fn new(scalar: Scalar, bytes: &[u8]) -> Number {
        Number { scalar, bits: bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)) }
    }

    fn float(self) -> Option<f64> {
        match self.scalar {
            Scalar::Half => Some(half::f16::from_bits(self.bits as u16).to_f64()),
            Scalar::Float => Some(f32::from_bits(self.bits as u32).into()),
            Scalar::Double => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }

    /// The place of a floating-point number in the row of all of its type, where both zeros have the place 0.
    fn rank(self) -> i64 {
        let sign = 1 << (8 * self.scalar.bytes() - 1);
        let magnitude = (self.bits & !sign) as i64;
        if self.bits & sign == 0 { magnitude } else { -magnitude }
    }

    /// `None` if they are the same. All NaNs are, since OpenCL promises neither their sign nor their payload.
    pub fn distance(self, other: Number) -> Option<Distance> {
        Some(match self.float().zip(other.float()) {
            _ if self.bits == other.bits => return None,
            None => Distance::Unequal,
            Some((a, b)) if a.is_nan() && b.is_nan() => return None,
            Some((a, b)) if a.is_nan() || b.is_nan() => Distance::Nan,
            Some((a, b)) if a.is_infinite() || b.is_infinite() => Distance::Infinity,
            Some((0.0, 0.0)) => Distance::SignOfZero,
            Some(_) => Distance::Ulps(self.rank().abs_diff(other.rank())),
        })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Number { scalar, bits }, unused) = (*self, 64 - 8 * self.scalar.bytes());
        match (scalar, self.float()) {
            (Scalar::Double, Some(value)) => write!(formatter, "{value:?}"),
            (_, Some(value)) => write!(formatter, "{:?}", value as f32),
            (Scalar::Byte | Scalar::Pointer, _) => write!(formatter, "{bits:#04x}"),
            _ if scalar.encoding() == Encoding::Signed => write!(formatter, "{}", (bits << unused) as i64 >> unused),
            _ => write!(formatter, "{bits}"),
        }
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Distance::SignOfZero => formatter.write_str("the sign of zero"),
            Distance::Ulps(1) => formatter.write_str("1 ulp"),
            Distance::Ulps(ulps) => write!(formatter, "{ulps} ulps"),
            Distance::Infinity => formatter.write_str("infinity"),
            Distance::Nan => formatter.write_str("NaN"),
            Distance::Unequal => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apart(scalar: Scalar, a: u64, b: u64) -> Option<Distance> {
        Number { scalar, bits: a }.distance(Number { scalar, bits: b })
    }

    #[test]
    fn ulps_count_the_numbers_in_between() {
        assert_eq!(apart(Scalar::Half, 0x3bff, 0x3c01), Some(Distance::Ulps(2)));
        assert_eq!(apart(Scalar::Float, 0x8000_0001, 2), Some(Distance::Ulps(3)));
        let widest = apart(Scalar::Double, f64::MIN.to_bits(), f64::MAX.to_bits());
        assert_eq!(widest, Some(Distance::Ulps(0xffdf_ffff_ffff_fffe)));
    }

    #[test]
    fn special_values_have_no_distance_in_ulps() {
        assert_eq!(apart(Scalar::Float, 0x7fc0_0000, 0xffff_ffff), None);
        assert_eq!(apart(Scalar::Half, 0x7e00, 0x7c00), Some(Distance::Nan));
        assert_eq!(apart(Scalar::Half, 0x7bff, 0x7c00), Some(Distance::Infinity));
        assert_eq!(apart(Scalar::Double, 1 << 63, 0), Some(Distance::SignOfZero));
        assert_eq!(apart(Scalar::Uint, 0x7fc0_0000, 0xffff_ffff), Some(Distance::Unequal));
    }
}

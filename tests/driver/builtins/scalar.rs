//! The scalar types of OpenCL C, whose values the tests hold as bits.

use std::fmt;

use super::precision::Precision;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Signed(u32),
    Unsigned(u32),
    Real(Precision),
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Scalar::Signed(bits) => f.write_str(["char", "short", "int", "long"][bits.ilog2() as usize - 3]),
            Scalar::Unsigned(bits) => write!(f, "u{}", Scalar::Signed(bits)),
            Scalar::Real(precision) => f.write_str(precision.name()),
        }
    }
}

impl Scalar {
    pub fn integers() -> impl Iterator<Item = Scalar> {
        [8, 16, 32, 64].into_iter().flat_map(|bits| [Scalar::Signed(bits), Scalar::Unsigned(bits)])
    }

    pub fn all() -> impl Iterator<Item = Scalar> {
        Scalar::integers().chain(Precision::ALL.map(Scalar::Real))
    }

    pub fn bits(self) -> u32 {
        match self {
            Scalar::Signed(bits) | Scalar::Unsigned(bits) => bits,
            Scalar::Real(precision) => 16 << precision as u32,
        }
    }

    /// The integer that the bits stand for.
    pub fn value(self, bits: u64) -> i128 {
        let is_negative = matches!(self, Scalar::Signed(size) if bits >> (size - 1) == 1);
        i128::from(bits) - (i128::from(is_negative) << self.bits())
    }

    /// The low bits of an integer.
    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits())
    }

    pub fn saturate(self, value: i128) -> i128 {
        match self {
            Scalar::Signed(bits) => value.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => value.clamp(0, (1 << self.bits()) - 1),
        }
    }

    pub fn landmarks(self) -> Vec<u64> {
        let half = 1 << (self.bits() - 1);
        match self {
            Scalar::Real(precision) => precision.landmarks().into_iter().map(|x| precision.encode(x)).collect(),
            _ => [0, 1, 2, 7, half / 2, half - 2, half - 1, half, half + 1, -2, -1].map(|x| self.wrap(x)).into(),
        }
    }

    /// A number of any magnitude.
    pub fn random(self, random: &mut fastrand::Rng) -> u64 {
        match self {
            Scalar::Real(precision) => precision.encode(precision.random(random)),
            _ => self.wrap((random.i64(..) >> (64 - self.bits()) >> random.u32(0..self.bits())).into()),
        }
    }

    pub fn pack(self, values: impl Iterator<Item = u64>) -> Vec<u8> {
        values.flat_map(|bits| bits.to_le_bytes().into_iter().take(self.bits() as usize / 8)).collect()
    }

    pub fn unpack(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        bytes
            .chunks(self.bits() as usize / 8)
            .map(|bytes| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }
}

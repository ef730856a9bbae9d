//! The layout of floating-point numbers, and the pieces that the math functions are made of.

use crate::builtins::Element;
use crate::builtins::expr::Expr;
use crate::ir::{Operand, Scalar, eval};

/// Constants that differ with the precision. A list is empty for a type that has no use for it.
pub struct PerPrecision {
    pub float: &'static [f64],
    pub double: &'static [f64],
}

/// Longer polynomials run as two interleaved halves, which halves their latency for one more instruction.
const LONGEST_CHAIN: usize = 10;

impl<'c> Expr<'c> {
    pub fn fraction_bits(self) -> u32 {
        match self.ty.scalar {
            Scalar::F16 => 10,
            Scalar::F32 => 23,
            _ => 52,
        }
    }

    /// The bias of the exponent, which is also the greatest exponent.
    pub fn bias(self) -> i32 {
        (1 << (self.ty.bits() - self.fraction_bits() - 2)) - 1
    }

    pub fn least_normal(self) -> f64 {
        libm::scalbn(1.0, 1 - self.bias())
    }

    /// The greatest number below 1.
    pub fn almost_one(self) -> f64 {
        1.0 - libm::scalbn(0.5, -(self.fraction_bits() as i32))
    }

    pub fn by_precision<T>(self, float: T, double: T) -> T {
        if self.ty.scalar == Scalar::F64 { double } else { float }
    }

    pub fn numbers(self, numbers: &PerPrecision) -> &'static [f64] {
        self.by_precision(numbers.float, numbers.double)
    }

    /// The bits that `number` has in this type.
    pub fn bits_of(self, number: f64) -> u64 {
        eval::from_f64(self.ty, number)
    }

    fn sign_mask(self) -> u64 {
        1 << (self.ty.bits() - 1)
    }

    /// Whether the sign bit is set.
    pub fn is_negative(self) -> Self {
        self.signed().lt(0)
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    pub fn is_not_positive_normal(self) -> Self {
        let least = self.bits_of(self.least_normal());
        (self.unsigned() - least).ge(self.bits_of(f64::INFINITY) - least)
    }

    /// Whether the magnitude is above `limit`, or a NaN.
    pub fn exceeds(self, limit: f64) -> Self {
        self.abs().signed().gt(self.bits_of(limit))
    }

    /// Flips the sign if the top bit of `other` is set.
    pub fn flipped_by(self, other: Self) -> Self {
        (self.unsigned() ^ (other.unsigned() & self.sign_mask())).reinterpret(self.element())
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.abs().flipped_by(sign)
    }

    /// `2^exponent` in this type, for an integer of the same size in the range of normal numbers.
    pub fn power_of_two(self, exponent: Self) -> Self {
        ((exponent + self.bias()) << self.fraction_bits()).reinterpret(self.element())
    }

    /// Rounds a number that has at least two bits of fraction.
    pub fn nearest_whole(self) -> Whole<'c> {
        Whole(self + Whole::magic(self))
    }

    /// Rounds `self * factor`, on the terms of [`Expr::nearest_whole`].
    pub fn nearest_whole_times(self, factor: impl Operand) -> Whole<'c> {
        Whole(self.mad(factor, Whole::magic(self)))
    }

    /// The polynomial at `self`. Its coefficients start at the constant term.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let horner = |x: Self, coefficients: &mut dyn DoubleEndedIterator<Item = &f64>| {
            let terms = coefficients.rev().map(|&coefficient| x.like(coefficient));
            terms.reduce(|sum, coefficient| sum.mad(x, coefficient)).unwrap_or(x.like(0))
        };
        if coefficients.len() <= LONGEST_CHAIN {
            return horner(self, &mut coefficients.iter());
        }
        let square = self * self;
        let [odd, even] = [1, 2].map(|first| horner(square, &mut coefficients[first..].iter().step_by(2)));
        even.mad(self, odd).mad(self, coefficients[0])
    }

    /// `self + self^3 P(square)`, where `square` is that of `self`.
    pub fn odd_series(self, square: Self, tail: &PerPrecision) -> Self {
        (self * square).mad(square.polynomial(self.numbers(tail)), self)
    }

    /// Subtracts `multiple` times a constant that is given as a sum. The first step is exact where it cancels.
    pub fn reduced(self, multiple: Self, parts: &[f64]) -> Self {
        parts.iter().fold(self, |rest, &part| multiple.fma(-part, rest))
    }

    /// Splits a positive normal number into a mantissa in `[lowest, 2 * lowest)` and an exponent.
    pub fn split(self, lowest: f64) -> Split<'c> {
        let (shift, cut, bits) = (self.fraction_bits(), self.bits_of(lowest), self.signed());
        let mantissa = (((bits - cut) & ((1_u64 << shift) - 1)) + cut).reinterpret(self.element());
        let exponent = if self.element() == Element::Float {
            ((bits - cut) >> shift).to(Element::Float)
        } else {
            // Few CPUs convert 64-bit integers in vectors, so the field becomes the fraction of a large number.
            let (field, magic) = ((bits + (self.bits_of(1.0) - cut)).unsigned() >> shift, Whole::magic(self));
            (field | self.bits_of(magic)).reinterpret(self.element()) - (magic + f64::from(self.bias()))
        };
        Split { mantissa, exponent }
    }

    /// [`Expr::split`] for the magnitude of any finite number but zero.
    pub fn split_any(self, lowest: f64) -> Split<'c> {
        let (magnitude, boost) = (self.abs(), self.fraction_bits() + 1);
        let is_denormal = magnitude.lt(self.least_normal());
        let split = magnitude.unless(is_denormal, magnitude * (1_u64 << boost)).split(lowest);
        Split { exponent: split.exponent.unless(is_denormal, split.exponent - boost), ..split }
    }
}

/// `mantissa * 2^exponent`, both floating-point.
#[derive(Clone, Copy)]
pub struct Split<'c> {
    pub mantissa: Expr<'c>,
    pub exponent: Expr<'c>,
}

/// A whole number, held as its sum with a constant so large that the sum has no fraction. The low bits of the sum
/// are then the number, so one addition both rounds and converts.
#[derive(Clone, Copy)]
pub struct Whole<'c>(Expr<'c>);

impl<'c> Whole<'c> {
    fn magic(model: Expr) -> f64 {
        (3_u64 << (model.fraction_bits() - 1)) as f64
    }

    /// In the floating-point type.
    pub fn value(self) -> Expr<'c> {
        self.0 - Whole::magic(self.0)
    }

    /// An integer that agrees with the number in its low 22 bits.
    pub fn bits(self) -> Expr<'c> {
        self.0.signed()
    }

    pub fn integer(self) -> Expr<'c> {
        self.bits() - self.0.bits_of(Whole::magic(self.0))
    }

    /// An integer whose only bit is the top one, set if the number is odd.
    pub fn parity(self) -> Expr<'c> {
        self.bits() << (self.0.ty.bits() - 1)
    }

    /// `x * 2^self`, where both `x` and the product are normal.
    pub fn scale(self, x: Expr<'c>) -> Expr<'c> {
        (x.signed() + (self.bits() << x.fraction_bits())).reinterpret(x.element())
    }
}

//! Exponentials and hyperbolic functions, as a power of two times a polynomial of what remains.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E};

use super::coefficients::{self, EXP, EXP2, EXP2_NATIVE, EXP2_ROUGH, EXP10};
use super::float::{PerPrecision, Whole};
use crate::builtins::expr::Expr;

/// `mantissa * 2^exponent`, with a mantissa near 1.
#[derive(Clone, Copy)]
pub struct Exponential<'c> {
    pub mantissa: Expr<'c>,
    pub exponent: Whole<'c>,
}

impl<'c> Exponential<'c> {
    /// `base^rest * 2^exponent`, where `series` is P in `base^x = 1 + x P(x)`.
    pub fn new(exponent: Whole<'c>, rest: Expr<'c>, series: &PerPrecision) -> Self {
        Exponential { mantissa: rest.polynomial(&[&[1.0], rest.numbers(series)].concat()), exponent }
    }

    /// Up to this magnitude of the exponent, the value is sure to be normal.
    pub fn normal_limit(self) -> f64 {
        (self.mantissa.bias() - 2).into()
    }

    pub fn if_normal(self) -> Expr<'c> {
        self.exponent.scale(self.mantissa)
    }

    /// The value times `2^shift`, whatever its size. Far out of range, only `rough_exponent` need be meaningful.
    pub fn anywhere(self, rough_exponent: Expr<'c>, shift: i32) -> Expr<'c> {
        let x = self.mantissa;
        let is_far = rough_exponent.abs().gt(1.5 * f64::from(x.bias()));
        let mantissa = x.unless(is_far, x.like(f64::INFINITY).unless(rough_exponent.lt(0), 0));
        let exponent = (self.exponent.integer() + shift).unless(is_far, 0);
        mantissa * x.power_of_two(exponent >> 1) * x.power_of_two(exponent - (exponent >> 1))
    }

    /// The value, given that it is that of `base^x`.
    fn of(self, x: Expr<'c>, log2_base: f64) -> Expr<'c> {
        self.if_normal().rarely(x.exceeds(self.normal_limit() / log2_base), || self.anywhere(self.exponent.value(), 0))
    }
}

/// Splits `x` into a multiple of log(2) and the rest.
fn reduce(x: Expr) -> (Whole, Expr) {
    let multiple = x.nearest_whole_times(LOG2_E);
    (multiple, x.reduced(multiple.value(), x.numbers(&coefficients::LN_2)))
}

fn exponential(x: Expr) -> Exponential {
    let (exponent, rest) = reduce(x);
    Exponential { mantissa: rest.polynomial(&[&[1.0, 1.0], x.numbers(&EXP)].concat()), exponent }
}

pub fn exp(x: Expr) -> Expr {
    exponential(x).of(x, LOG2_E)
}

pub fn exp2(x: Expr) -> Expr {
    let exponent = x.nearest_whole();
    Exponential::new(exponent, x - exponent.value(), &EXP2).of(x, 1.0)
}

pub fn exp10(x: Expr) -> Expr {
    let exponent = x.nearest_whole_times(LOG2_10);
    Exponential::new(exponent, x.reduced(exponent.value(), x.numbers(&coefficients::LOG10_2)), &EXP10).of(x, LOG2_10)
}

/// `base^x` to 11 bits.
pub fn half_exp(x: Expr, log2_base: f64) -> Expr {
    let exponent = x.nearest_whole_times(log2_base);
    Exponential::new(exponent, x.mad(log2_base, -exponent.value()), &EXP2_ROUGH).of(x, log2_base)
}

/// `2^x` with no branch, which gives 0 below `2^-125.5`.
pub fn native_exp2(x: Expr) -> Expr {
    // The power of two is halved and the polynomial doubled, so that the largest numbers are reached.
    let x = x.at_least(1 - x.bias()).at_most(x.bias() + 2);
    let exponent = x.nearest_whole();
    let doubled: Vec<f64> = [1.0].iter().chain(x.numbers(&EXP2_NATIVE)).map(|term| 2.0 * term).collect();
    (x - exponent.value()).polynomial(&doubled) * x.power_of_two(exponent.bits() - 1)
}

/// `exp(x) - 1`, where `exp(x)` is normal.
pub fn bounded_expm1(x: Expr) -> Expr {
    let (exponent, rest) = reduce(x);
    let scale = exponent.scale(x.like(1));
    (rest * rest).mad(rest.polynomial(x.numbers(&EXP)), rest).fma(scale, scale - 1)
}

/// From here on `exp(-x)` vanishes beside 1.
fn saturation(x: Expr) -> f64 {
    f64::from(x.fraction_bits() + 4) * LN_2
}

fn overflow_threshold(x: Expr) -> f64 {
    f64::from(x.bias() - 3) * LN_2
}

pub fn expm1(x: Expr) -> Expr {
    bounded_expm1(x.at_least(-saturation(x))).copysign(x).rarely(x.gt(overflow_threshold(x)), || exp(x))
}

pub fn tanh(x: Expr) -> Expr {
    let grown = bounded_expm1((x.abs() * 2).at_most(saturation(x)));
    (grown / (grown + 2)).flipped_by(x)
}

/// `(exp(x) + sign * exp(-x)) / 2` for `x >= 0`. The even and the odd terms of one series serve both exponentials.
fn hyperbolic(x: Expr, sign: f64) -> Expr {
    let (exponent, rest) = reduce(x);
    let square = rest * rest;
    let terms = |first: usize| x.numbers(&EXP)[first..].iter().copied().step_by(2).collect::<Vec<_>>();
    let (even, odd) = (square * square.polynomial(&terms(0)), (rest * square).mad(square.polynomial(&terms(1)), rest));
    let (rising, falling) = (exponent.scale(x.like(0.5)), x.power_of_two(!exponent.bits()));
    let (along, across) = (falling.mad(sign, rising), falling.mad(-sign, rising));
    (across.fma(odd, along * even) + along).rarely(x.exceeds(overflow_threshold(x)), || {
        Exponential { mantissa: even + odd + 1, exponent }.anywhere(exponent.value(), -1)
    })
}

pub fn sinh(x: Expr) -> Expr {
    hyperbolic(x.abs(), -1.0).flipped_by(x)
}

pub fn cosh(x: Expr) -> Expr {
    hyperbolic(x.abs(), 1.0)
}

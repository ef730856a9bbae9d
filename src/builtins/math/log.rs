//! Logarithms and inverse hyperbolic functions.

use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

use super::coefficients::{LOG, LOG_RATIO, LOG_ROUGH, LOG10_2};
use super::float::Split;
use crate::builtins::Element;
use crate::builtins::expr::Expr;

/// The least mantissa. With it, the reduction of `log1p` is exact wherever that matters.
const LOWEST: f64 = 0.75;

/// Splits `|x|`. Zero, infinity and NaN come out as a finite mantissa, and their own logarithm as the exponent.
/// So does a negative `x`, as a NaN, unless `ignores_sign`.
pub fn split_for_log(x: Expr, lowest: f64, ignores_sign: bool) -> Split {
    let usual = x.split(lowest);
    let [mantissa, exponent] = x.code.rarely(x.is_not_positive_normal(), [usual.mantissa, usual.exponent], || {
        let Split { mantissa, exponent } = x.split_any(lowest);
        let exponent = x.is_finite().select(exponent, x.abs()).unless(x.eq(0), f64::NEG_INFINITY);
        [mantissa, if ignores_sign { exponent } else { exponent.unless(x.lt(0), f64::NAN) }]
    });
    Split { mantissa, exponent }
}

/// `log(1 + x)` for `x` in `[-1/4, 1/2]`.
fn log_near_one(x: Expr) -> Expr {
    if x.element() == Element::Float {
        return (x * x).mad(x.polynomial(x.numbers(&LOG)), x);
    }
    // A division is cheaper than the 13 more terms that a plain series needs. Writing twice the ratio as
    // `x - ratio * x` keeps its rounding error out of the leading term.
    let ratio = x / (x + 2);
    let square = ratio * ratio;
    ratio.mad(square.mad(square.polynomial(x.numbers(&LOG_RATIO)), -x), x)
}

/// The exponent, and the natural logarithm of the mantissa.
fn log_parts(x: Expr) -> (Expr, Expr) {
    let Split { mantissa, exponent } = split_for_log(x, LOWEST, false);
    (exponent, log_near_one(mantissa - 1))
}

pub fn log(x: Expr) -> Expr {
    let (exponent, rest) = log_parts(x);
    exponent.mad(LN_2, rest)
}

pub fn log2(x: Expr) -> Expr {
    let (exponent, rest) = log_parts(x);
    rest.mad(LOG2_E, exponent)
}

pub fn log10(x: Expr) -> Expr {
    let ((exponent, rest), log10_2) = (log_parts(x), x.numbers(&LOG10_2));
    let mut small = exponent * log10_2[1];
    if x.element() == Element::Float {
        // Without what rounding takes from the factor, the worst error is over 3 ulps.
        small = rest.mad(LOG10_E - f64::from(LOG10_E as f32), small);
    }
    exponent.fma(log10_2[0], rest.mad(LOG10_E, small))
}

/// `log2(x)` to 11 bits.
pub fn half_log2(x: Expr) -> Expr {
    let Split { mantissa, exponent } = split_for_log(x, LOWEST, false);
    let series: Vec<f64> = [1.0].iter().chain(x.numbers(&LOG_ROUGH)).map(|term| term * LOG2_E).collect();
    let rest = mantissa - 1;
    rest.mad(rest.polynomial(&series), exponent)
}

/// Beyond this, 1 vanishes beside a number, and its square may not be far from overflow.
fn huge(x: Expr) -> f64 {
    libm::scalbn(1.0, x.bias() / 2 - 4)
}

/// `log(1 + x)` where `1 + x` is positive and far from overflow. The rounded sum only chooses the exponent.
fn bounded_log1p(x: Expr) -> Expr {
    let exponent = (x + 1).split(LOWEST).exponent;
    let scale = (-exponent).nearest_whole().scale(x.like(1));
    exponent.mad(LN_2, log_near_one(x.fma(scale, scale - 1)))
}

pub fn log1p(x: Expr) -> Expr {
    bounded_log1p(x).copysign(x).rarely(x.le(-1) | x.exceeds(huge(x)), || log(x + 1))
}

pub fn asinh(x: Expr) -> Expr {
    let magnitude = x.abs();
    let usual = bounded_log1p(magnitude + x * x / (x.fma(x, 1).sqrt() + 1));
    usual.rarely(x.exceeds(huge(x)), || log(magnitude) + LN_2).flipped_by(x)
}

pub fn acosh(x: Expr) -> Expr {
    let excess = x - 1;
    let usual = bounded_log1p(excess + excess.fma(excess, excess * 2).sqrt());
    usual.rarely(x.lt(1) | x.exceeds(huge(x)), || (log(x) + LN_2).unless(x.lt(1), f64::NAN))
}

pub fn atanh(x: Expr) -> Expr {
    let magnitude = x.abs();
    let usual = bounded_log1p(magnitude * 2 / (1.0 - magnitude)) * 0.5;
    usual.rarely(x.exceeds(x.almost_one()), || x.like(f64::NAN).unless(magnitude.eq(1), f64::INFINITY)).flipped_by(x)
}

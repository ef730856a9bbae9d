//! The error function and its complement, each by one formula over its whole range.

use super::coefficients::{ERF, ERFC};
use super::exp::{bounded_expm1, exp};
use crate::builtins::expr::Expr;

pub fn erf(x: Expr) -> Expr {
    // From here on the result rounds to 1.
    let magnitude = x.abs().at_most(x.by_precision(4, 6));
    bounded_expm1(-magnitude * magnitude.polynomial(x.numbers(&ERF))).copysign(x)
}

pub fn erfc(x: Expr) -> Expr {
    // From here on the result rounds to 0.
    let magnitude = x.abs().at_most(x.by_precision(10.25, 27.5));
    let reciprocal = 1.0 / (magnitude + 3);
    let factor = (magnitude * reciprocal).mad(2, -1).polynomial(x.numbers(&ERFC)) * reciprocal;
    // The exponential would magnify the rounding error of the square.
    let square = magnitude * magnitude;
    let tail = exp(-square) * factor.mad((-magnitude).fma(magnitude, square), factor);
    let tail = tail.unless(square.lt(1.0 - x.almost_one()), magnitude.mad(-std::f64::consts::FRAC_2_SQRT_PI, 1));
    tail.unless(x.lt(0), 2.0 - tail)
}

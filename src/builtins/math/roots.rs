//! Roots, reciprocals and lengths.

use super::coefficients::INVERSE_CBRT;
use super::float::Split;
use crate::builtins::Element;
use crate::builtins::expr::{Expr, Exprs};
use crate::ir::Unary;

pub fn rsqrt(x: Expr) -> Expr {
    if !x.code.dialect.unsafe_math || x.element() != Element::Float {
        return 1.0 / x.sqrt();
    }
    refined_rsqrt(x, |error| error.mad(0.375, 0.5))
}

pub fn native_rsqrt(x: Expr) -> Expr {
    refined_rsqrt(x, |error| error.like(0.5))
}

/// Corrects the CPU's estimate by the series `(1 - e)^(-1/2) = 1 + e * tail(e)`.
fn refined_rsqrt(x: Expr, tail: fn(Expr) -> Expr) -> Expr {
    let rough = x.unary(Unary::RoughRsqrt);
    let error = (x * rough).mad(-rough, 1);
    // An estimate of zero or infinity has no finite error, and stands as it is.
    error.gt(-1).select((rough * error).mad(tail(error), rough), rough)
}

pub fn cbrt(x: Expr) -> Expr {
    let Split { mantissa, exponent } = x.split_any(0.75);
    let third = exponent.nearest_whole_times(1.0 / 3.0);
    // The exponent's remainder is -1, 0 or 1, so a parabola gives any function of it.
    let remainder = third.value().mad(-3, exponent);
    let power = |base: f64| remainder.polynomial(&[1.0, (base - 1.0 / base) / 2.0, (base + 1.0 / base) / 2.0 - 1.0]);
    let cube = mantissa * power(2.0);
    let mut inverse = (mantissa - 1).polynomial(x.numbers(&INVERSE_CBRT)) * power(libm::cbrt(0.5));
    if x.element() == Element::Double {
        let error = (cube * inverse).mad(-(inverse * inverse), 1);
        inverse = (inverse * error).mad(error.mad(2.0 / 9.0, 1.0 / 3.0), inverse);
    }
    let inverse_square = inverse * inverse;
    let root = cube * inverse_square;
    let root = (root * root).fma(-root, cube).mad(inverse_square * (1.0 / 3.0), root);
    (x.is_finite() & x.ne(0)).select(third.scale(root).flipped_by(x), x)
}

pub fn dot<'c>(a: &[Expr<'c>], b: &[Expr<'c>]) -> Expr<'c> {
    (1..a.len()).fold(a[0] * b[0], |sum, index| a[index].mad(b[index], sum))
}

/// What to do about a sum of squares that has overflowed, or lost bits to underflow.
pub struct Rescaling<'c> {
    squares: Expr<'c>,
    pub is_needed: Expr<'c>,
}

impl<'c> Rescaling<'c> {
    pub fn of(squares: Expr<'c>) -> Self {
        let least = squares.bits_of(libm::scalbn(squares.least_normal(), squares.fraction_bits() as i32));
        Rescaling { squares, is_needed: (squares.unsigned() - least).ge(squares.bits_of(f64::INFINITY) - least) }
    }

    /// A power of two that brings the components into a safe range. It shrinks them no more than it must, so that
    /// small ones beside a huge one keep their bits.
    pub fn factor(&self) -> Expr<'c> {
        let [down, up] = self.squares.by_precision([-66, 100], [-514, 600]).map(|exponent| libm::scalbn(1.0, exponent));
        self.squares.like(down).unless(self.squares.lt(1), up)
    }
}

/// The Euclidean length. `amend` has the last word where it is tiny, huge or a NaN.
pub fn length<'c>(p: &[Expr<'c>], amend: impl FnOnce(Expr<'c>) -> Expr<'c>) -> Expr<'c> {
    let squares = dot(p, p);
    let rescaling = Rescaling::of(squares);
    squares.sqrt().rarely(rescaling.is_needed, || {
        let factor = rescaling.factor();
        let scaled: Exprs = p.iter().map(|&x| x * factor).collect();
        amend(dot(&scaled, &scaled).sqrt() / factor)
    })
}

pub fn hypot<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    length(&[x, y], |length| length.unless(x.is_infinite() | y.is_infinite(), f64::INFINITY))
}

//! The functions that have one right answer: rounding, remainders, and work on exponents and bits.

use super::host;
use crate::builtins::Element;
use crate::builtins::expr::Expr;

pub fn fmax<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    x.max(y).unless(y.is_nan(), x)
}

pub fn fmin<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    x.min(y).unless(y.is_nan(), x)
}

pub fn maxmag<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    fmax(x, y).unless(x.abs().gt(y.abs()), x).unless(y.abs().gt(x.abs()), y)
}

pub fn minmag<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    fmin(x, y).unless(x.abs().lt(y.abs()), x).unless(y.abs().lt(x.abs()), y)
}

/// Halves go away from zero. Adding a whole half would carry the number just below one up as well.
pub fn round(x: Expr) -> Expr {
    (x + x.like(x.almost_one() / 2.0).flipped_by(x)).trunc()
}

pub fn fract(x: Expr) -> [Expr; 2] {
    let fraction = (x - x.floor()).at_most(x.almost_one());
    [fraction.unless(x.is_infinite() | x.eq(0), x.like(0).flipped_by(x)), x.floor()]
}

pub fn modf(x: Expr) -> [Expr; 2] {
    [(x - x.trunc()).unless(x.is_infinite(), 0).copysign(x), x.trunc()]
}

pub fn frexp(x: Expr) -> [Expr; 2] {
    let (split, is_ordinary) = (x.split_any(0.5), x.is_finite() & x.ne(0));
    [is_ordinary.select(split.mantissa.flipped_by(x), x), is_ordinary.select(small_int(split.exponent), 0)]
}

fn small_int(whole: Expr) -> Expr {
    whole.nearest_whole().integer().to(Element::Int)
}

pub fn logb(x: Expr) -> Expr {
    x.is_finite().select(x.split_any(1.0).exponent, x.abs()).unless(x.eq(0), f64::NEG_INFINITY)
}

pub fn ilogb(x: Expr) -> Expr {
    x.is_finite().select(small_int(x.split_any(1.0).exponent), i32::MAX).unless(x.eq(0), i32::MIN)
}

pub fn ldexp<'c>(x: Expr<'c>, exponent: Expr<'c>) -> Expr<'c> {
    let usual = x * x.power_of_two(exponent.to(Element::integer(x.ty.bits(), true)));
    usual.rarely(exponent.abs().unsigned().ge(x.bias()), || host::LDEXP.call(&[x, exponent]))
}

pub fn nextafter<'c>(x: Expr<'c>, towards: Expr<'c>) -> Expr<'c> {
    let (bits, shrinks) = (x.signed(), x.lt(towards) ^ x.gt(0));
    let least = bits.like(1).reinterpret(x.element()).flipped_by(towards);
    let next = (bits + bits.like(1).unless(shrinks, -1)).reinterpret(x.element()).unless(x.eq(0), least);
    next.unless(x.eq(towards), towards).unless(x.unordered(towards), f64::NAN)
}

/// A quiet NaN with as much of `payload` as fits.
pub fn nan(payload: Expr, element: Element) -> Expr {
    let model = payload.code.number(element, 0);
    ((payload & (payload.ty.all_ones() >> 1)) | model.bits_of(f64::NAN)).reinterpret(element)
}

/// While the quotient is small it is right or one too large, and either way the remainder is exact.
pub fn fmod<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    let (dividend, divisor) = (x.abs(), y.abs());
    let quotient = (dividend / divisor).trunc();
    let rest = (-quotient).fma(divisor, dividend);
    let is_unusual = quotient.ge(1_u64 << x.fraction_bits()) | rest.is_nan();
    rest.unless(rest.lt(0), rest + divisor).flipped_by(x).rarely(is_unusual, || host::FMOD.call(&[x, y]))
}

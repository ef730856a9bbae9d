//! Powers, as `exp2(y * log2(x))`. The product magnifies the logarithm's error, so that is kept as a sum of two.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::coefficients::{EXP2, POW_CUBIC, POW_QUINTIC, TWO_LOG2_E, TWO_THIRDS_LOG2_E};
use super::exp::{Exponential, exp2, half_exp, native_exp2};
use super::float::Split;
use super::log::{log2, split_for_log};
use crate::builtins::Element;
use crate::builtins::code::Effects;
use crate::builtins::expr::Expr;
use crate::builtins::table::Binary;

/// Up to this whole exponent, multiplying out stays within the 16 ulps that are allowed.
const MOST_FACTORS: i32 = 8;

/// A number with more precision than its type: `high + low`.
#[derive(Clone, Copy)]
struct Sum<'c> {
    high: Expr<'c>,
    low: Expr<'c>,
}

/// `factor * constant + addend`, where the product is the smaller term or the addend is 0.
fn exact_mad<'c>(factor: Expr<'c>, constant: f64, addend: Expr<'c>) -> Sum<'c> {
    let high = factor.fma(constant, addend);
    Sum { high, low: factor.fma(constant, addend - high) }
}

/// The series of `log2((1 + s) / (1 - s))`, with enough of its leading terms taken exactly.
fn extended_log2(Split { mantissa, exponent }: Split) -> Sum {
    let excess = mantissa - 1;
    let s = excess / (mantissa + 1);
    let square = s * s;
    // What the division left over adds `remainder * log2(e) / (1 + s)`.
    let remainder = (-s).fma(excess, s.fma(-2, excess));
    let first = s.numbers(&TWO_LOG2_E);
    let linear = exact_mad(s, first[0], exponent);
    if s.element() == Element::Float {
        let low = remainder.mad((square - s).mad(LOG2_E, LOG2_E), linear.low);
        return Sum { low: s.mad(square.polynomial(&[&first[1..], s.numbers(&POW_CUBIC)].concat()), low), ..linear };
    }
    let (third, cube) = (s.numbers(&TWO_THIRDS_LOG2_E), square * s);
    let cube_error = s.fma(s, -square).mad(s, square.fma(s, -cube));
    let cubic = exact_mad(cube, third[0], linear.high);
    let low = remainder.mad((square - s).mad(square.mad(LOG2_E, LOG2_E), LOG2_E), linear.low + cubic.low);
    let low = s.mad(first[1], cube_error.mad(third[0], low));
    Sum { low: cube.mad(square.polynomial(&[&third[1..], s.numbers(&POW_QUINTIC)].concat()), low), ..cubic }
}

/// `|x|^(y + y_low)`. It is a NaN for `0^0`, `inf^0` and `1^inf`. Unless `x` is positive and normal and the result
/// is too, `amend` gets it and has the last word.
fn power<'c>(x: Expr<'c>, y: Expr<'c>, y_low: Option<Expr<'c>>, amend: impl FnOnce(Expr<'c>) -> Expr<'c>) -> Expr<'c> {
    let log = extended_log2(split_for_log(x, FRAC_1_SQRT_2, true));
    let rounded_log = log.high + log.low;
    let exponent = y.nearest_whole_times(rounded_log);
    let whole = exponent.value();
    let rest = y.mad(log.low, y.fma(log.high, -whole));
    let result = Exponential::new(exponent, y_low.map_or(rest, |low| low.mad(rounded_log, rest)), &EXP2);
    let is_unusual = x.is_not_positive_normal() | whole.exceeds(result.normal_limit());
    result.if_normal().rarely(is_unusual, || amend(result.anywhere(y * log.high, 0)))
}

/// `x^n` for `|n| <= MOST_FACTORS`. With a constant `n`, only the multiplications that it needs remain.
fn multiplied_out<'c>(x: Expr<'c>, n: Expr<'c>) -> Expr<'c> {
    let (mut factor, count) = (x.unless(n.lt(0), 1.0 / x), n.abs());
    let mut product = count.has(1).select(factor, 1);
    for bit in 1..=MOST_FACTORS.ilog2() {
        factor = factor * factor;
        // Telling the first factor apart saves a multiplication by 1.
        product = product.unless(count.has(1 << bit), factor.unless(count.has((1 << bit) - 1), product * factor));
    }
    product
}

fn shared<'c>(name: &str, x: Expr<'c>, y: Expr<'c>, body: Binary) -> Expr<'c> {
    x.code.library(name, Effects::None, &[x, y], &[x.element()], |args| [body(args[0], args[1])])[0]
}

fn small_whole_literal(y: Expr) -> Option<Expr> {
    let literal = y.literal().filter(|y| y.fract() == 0.0 && y.abs() <= MOST_FACTORS.into())?;
    Some(y.code.number(Element::Int, literal as i32))
}

fn is_relaxed(x: Expr) -> bool {
    x.code.dialect.unsafe_math && x.element() == Element::Float
}

pub fn pow<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    match small_whole_literal(y) {
        Some(n) => shared("pown.small", x, n, multiplied_out),
        None if y.literal() == Some(0.5) => x.sqrt().abs().unless(x.is_infinite(), f64::INFINITY),
        None => shared("pow", x, y, general_pow),
    }
}

fn general_pow<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    let amend = |magnitude: Expr<'c>| {
        let is_whole = y.trunc().eq(y);
        let is_odd = is_whole & (y * 0.5).trunc().ne(y * 0.5);
        let magnitude = magnitude.unless(y.eq(0) | x.eq(1) | (x.eq(-1) & is_whole), 1);
        magnitude.unless(is_odd, magnitude.flipped_by(x)).unless(x.lt(0) & x.is_finite() & !is_whole, f64::NAN)
    };
    if is_relaxed(x) {
        let magnitude = exp2(y * log2(x.abs()));
        return magnitude.rarely(x.le(0), || amend(magnitude));
    }
    power(x, y, None, amend)
}

pub fn powr<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    match small_whole_literal(y) {
        Some(n) if y.literal() != Some(0.0) => {
            shared("pown.small", x.abs(), n, multiplied_out).unless(x.lt(0), f64::NAN)
        }
        _ if is_relaxed(x) => shared("powr", x, y, |x, y| exp2(y * log2(x))),
        _ => shared("powr", x, y, |x, y| power(x, y, None, |magnitude| magnitude.unless(x.lt(0), f64::NAN))),
    }
}

pub fn pown<'c>(x: Expr<'c>, n: Expr<'c>) -> Expr<'c> {
    match small_whole_literal(n) {
        Some(n) => shared("pown.small", x, n, multiplied_out),
        None => shared("pown", x, n, |x, n| {
            n.abs().unsigned().le(MOST_FACTORS).branch(|| multiplied_out(x, n), || large_pown(x, n))
        }),
    }
}

fn large_pown<'c>(x: Expr<'c>, n: Expr<'c>) -> Expr<'c> {
    let y = n.to(x.element());
    // A `float` rounds a large `n`, but holds each of its two parts.
    let y_low = (x.element() == Element::Float).then(|| ((n & !0xff).to(x.element()) - y) + (n & 0xff).to(x.element()));
    power(x, y, y_low, |magnitude| magnitude.unless(n.has(1), magnitude.flipped_by(x)))
}

pub fn rootn<'c>(x: Expr<'c>, n: Expr<'c>) -> Expr<'c> {
    let degree = n.to(x.element());
    let y = 1.0 / degree;
    power(x, y, Some((-y).fma(degree, 1) * y), |magnitude| {
        n.has(1).select(magnitude.flipped_by(x), magnitude.unless(x.lt(0) | n.eq(0), f64::NAN))
    })
}

pub fn half_powr<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    half_exp(y * log2(x), 1.0)
}

pub fn native_powr<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    native_exp2(y * log2(x))
}

//! Sine, cosine and tangent, of radians and of half turns.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, PI};

use super::coefficients::{self, SIN, SIN_ROUGH};
use super::float::{PerPrecision, Whole};
use super::host::{self, Portable};
use crate::builtins::Element;
use crate::builtins::expr::Expr;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accuracy {
    Full,
    /// 11 bits.
    Half,
    /// A small absolute error for arguments of moderate size, and no branch.
    Native,
}

impl Accuracy {
    /// What the build options ask of the plain functions.
    pub fn of(x: Expr) -> Accuracy {
        if x.code.dialect.unsafe_math && x.element() == Element::Float { Accuracy::Native } else { Accuracy::Full }
    }

    fn pi(self, x: Expr) -> &'static [f64] {
        &x.numbers(&coefficients::PI)[..if self == Accuracy::Native { 2 } else { 3 }]
    }

    fn series(self) -> &'static PerPrecision {
        if self == Accuracy::Half { &SIN_ROUGH } else { &SIN }
    }

    /// Hands arguments for which three parts of pi are too few to the host.
    fn guard<'c>(self, x: Expr<'c>, usual: Expr<'c>, exact: &'static Portable) -> Expr<'c> {
        let limit = x.by_precision(1_u64 << 17, 1 << 40);
        if self == Accuracy::Native { usual } else { usual.rarely(x.abs().gt(limit), || exact.call(&[x])) }
    }
}

/// `sin(x)` for `|x| <= pi / 2`. One polynomial over this whole range is cheaper than choosing between two, but its
/// rounding errors could carry it past 1.
fn sine<'c>(x: Expr<'c>, series: &PerPrecision) -> Expr<'c> {
    x.odd_series(x * x, series).at_most(1).at_least(-1)
}

fn negated_if_odd<'c>(x: Expr<'c>, count: Whole<'c>) -> Expr<'c> {
    (x.signed() ^ count.parity()).reinterpret(x.element())
}

pub fn sin(x: Expr, accuracy: Accuracy) -> Expr {
    // Going by the magnitude keeps the sign of a zero.
    let half_turns = x.abs().nearest_whole_times(FRAC_1_PI);
    let rest = x.abs().reduced(half_turns.value(), accuracy.pi(x));
    accuracy.guard(x, negated_if_odd(sine(rest, accuracy.series()), half_turns).flipped_by(x), &host::SIN)
}

pub fn cos(x: Expr, accuracy: Accuracy) -> Expr {
    let half_turns = x.abs().mad(FRAC_1_PI, 0.5).nearest_whole();
    let rest = x.abs().reduced(half_turns.value() - 0.5, accuracy.pi(x));
    accuracy.guard(x, negated_if_odd(sine(rest, accuracy.series()), half_turns), &host::COS)
}

/// `tan(rest + quarter_turns * pi / 2)` for `|rest| <= pi / 4`, as a numerator and a denominator.
///
/// They are those of Lambert's continued fraction `x / (1 - x^2 / (3 - x^2 / (5 - ...)))`, cut short.
fn tangent<'c>(rest: Expr<'c>, quarter_turns: Whole<'c>) -> (Expr<'c>, Expr<'c>) {
    let (mut numerator, mut denominator) = (vec![0.0], vec![1.0]);
    for level in (0..rest.by_precision(5, 9)).rev() {
        let term = |power: usize| {
            let shifted = power.checked_sub(1).and_then(|lower| numerator.get(lower)).unwrap_or(&0.0);
            f64::from(2 * level + 1) * denominator.get(power).unwrap_or(&0.0) - shifted
        };
        let count = denominator.len().max(numerator.len() + usize::from(numerator[0] != 0.0));
        (denominator, numerator) = ((0..count).map(term).collect(), denominator);
    }
    let normalised = |terms: &[f64]| terms.iter().map(|term| term / denominator[0]).collect::<Vec<_>>();
    let square = rest * rest;
    let sine = (rest * square).mad(square.polynomial(&normalised(&numerator[1..])), rest);
    let (cosine, is_odd) = (square.polynomial(&normalised(&denominator)), quarter_turns.bits().has(1));
    (sine.unless(is_odd, -cosine), cosine.unless(is_odd, sine))
}

pub fn tan(x: Expr, accuracy: Accuracy) -> Expr {
    let quarter_turns = x.abs().nearest_whole_times(FRAC_2_PI);
    let half_pi: Vec<f64> = accuracy.pi(x).iter().map(|part| part / 2.0).collect();
    let (numerator, denominator) = tangent(x.abs().reduced(quarter_turns.value(), &half_pi), quarter_turns);
    accuracy.guard(x, (numerator / denominator).flipped_by(x), &host::TAN)
}

/// `|x|` less the nearest even number, exactly.
fn within_one_turn(x: Expr) -> Expr {
    (x.abs() * 0.5).rint().fma(-2, x.abs())
}

pub fn sinpi(x: Expr) -> Expr {
    let angle = within_one_turn(x);
    let magnitude = sine(angle.abs().min(1.0 - angle.abs()) * PI, &SIN);
    // Adding 0 makes a zero positive, so that it takes the sign of `x`.
    (magnitude.flipped_by(angle) + 0).flipped_by(x)
}

pub fn cospi(x: Expr) -> Expr {
    sine((0.5 - within_one_turn(x).abs()) * PI, &SIN)
}

pub fn tanpi(x: Expr) -> Expr {
    let angle = within_one_turn(x);
    let quarter_turns = angle.nearest_whole_times(2);
    let rest = quarter_turns.value().fma(-0.5, angle);
    let (numerator, denominator) = tangent(rest * PI, quarter_turns);
    let quotient = numerator / denominator;
    // The zeros and the poles alternate in sign.
    quotient.unless(rest.eq(0) & (quarter_turns.bits() + 1).has(2), -quotient).flipped_by(x)
}

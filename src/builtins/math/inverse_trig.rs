//! Inverse trigonometric functions, which give radians or half turns.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use super::coefficients::{ASIN, ATAN};
use crate::builtins::expr::Expr;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AngleUnit {
    Radians,
    HalfTurns,
}

impl AngleUnit {
    fn half_turn(self) -> f64 {
        if self == AngleUnit::Radians { PI } else { 1.0 }
    }

    /// `pi / 2 - angle`, with the part of `pi / 2` that rounding takes from it.
    fn complement(self, angle: Expr) -> Expr {
        let lost = angle.by_precision(FRAC_PI_2 - f64::from(FRAC_PI_2 as f32), 6.123233995736766e-17);
        if self == AngleUnit::Radians { FRAC_PI_2 - (angle - lost) } else { 0.5 - angle }
    }

    fn of_radians(self, angle: Expr) -> Expr {
        if self == AngleUnit::Radians { angle } else { angle * FRAC_1_PI }
    }
}

/// Whether `|x|` is above 1/2, and then `acos(|x|) / 2`, or else `asin(|x|)`.
fn arcsine(x: Expr, unit: AngleUnit) -> (Expr, Expr) {
    let (is_large, square) = (x.abs().gt(0.5), (x * x).min(x.abs().fma(-0.5, 0.5)));
    (is_large, unit.of_radians(x.abs().unless(is_large, square.sqrt()).odd_series(square, &ASIN)))
}

pub fn asin(x: Expr, unit: AngleUnit) -> Expr {
    let (is_large, angle) = arcsine(x, unit);
    angle.unless(is_large, angle.mad(-2, unit.half_turn() / 2.0)).flipped_by(x)
}

pub fn acos(x: Expr, unit: AngleUnit) -> Expr {
    let (is_large, angle) = arcsine(x, unit);
    let angle = angle.flipped_by(x);
    is_large.select(angle.mad(2, x.like(0).unless(x.lt(0), unit.half_turn())), unit.half_turn() / 2.0 - angle)
}

/// `atan(ratio)` for a ratio in `[0, 1]`, or that of its reciprocal where `is_steep`.
fn arctangent<'c>(ratio: Expr<'c>, is_steep: Expr<'c>, unit: AngleUnit) -> Expr<'c> {
    let mut angle = unit.of_radians(ratio.odd_series(ratio * ratio, &ATAN));
    // The diagonal is exact, as the specification demands for infinite arguments.
    angle = angle.unless(ratio.eq(1), unit.half_turn() / 4.0);
    angle.unless(is_steep, unit.complement(angle))
}

pub fn atan(x: Expr, unit: AngleUnit) -> Expr {
    arctangent(x.abs().at_most(1) / x.abs().at_least(1), x.abs().gt(1), unit).flipped_by(x)
}

pub fn atan2<'c>(y: Expr<'c>, x: Expr<'c>, unit: AngleUnit) -> Expr<'c> {
    let (rise, run) = (y.abs(), x.abs());
    // A NaN in either argument comes through one of the two.
    let ratio = rise.min(run) / run.max(rise);
    let ratio = ratio.rarely(ratio.is_nan(), || ratio.unless(rise.eq(run), rise.min(1)));
    let angle = arctangent(ratio, rise.gt(run), unit);
    angle.unless(x.is_negative(), unit.half_turn() - angle).flipped_by(y)
}

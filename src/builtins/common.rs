//! The common functions.

use std::f64::consts::PI;

use super::expr::Expr;
use super::math::{fmax, fmin};
use super::table::Slot::Gen;
use super::table::elements::FLOATS;
use super::table::{Builtin, SCALAR};

const CLAMP: Builtin = Builtin::ternary("clamp", FLOATS, |x, low, high| fmin(fmax(x, low), high));
const MAX: Builtin = Builtin::binary("max", FLOATS, |x, y| y.max(x));
const MIN: Builtin = Builtin::binary("min", FLOATS, |x, y| y.min(x));
const MIX: Builtin = Builtin::ternary("mix", FLOATS, |x, y, a| (y - x).mad(a, x)).widening_half();
const STEP: Builtin = Builtin::binary("step", FLOATS, |edge, x| x.like(1).unless(x.lt(edge), 0));
const SMOOTHSTEP: Builtin = Builtin::ternary("smoothstep", FLOATS, smoothstep).widening_half();

pub const TABLE: &[Builtin] = &[
    CLAMP,
    CLAMP.taking(&[Gen, SCALAR, SCALAR]),
    MAX,
    MAX.taking(&[Gen, SCALAR]),
    MIN,
    MIN.taking(&[Gen, SCALAR]),
    MIX,
    MIX.taking(&[Gen, Gen, SCALAR]),
    STEP,
    STEP.taking(&[SCALAR, Gen]),
    SMOOTHSTEP,
    SMOOTHSTEP.taking(&[SCALAR, SCALAR, Gen]),
    Builtin::unary("degrees", FLOATS, |x| x * (180.0 / PI)).widening_half(),
    Builtin::unary("radians", FLOATS, |x| x * (PI / 180.0)).widening_half(),
    Builtin::unary("sign", FLOATS, |x| x.abs().gt(0).to(x.element()).copysign(x).unless(x.is_nan(), 0)),
];

fn smoothstep<'c>(start: Expr<'c>, end: Expr<'c>, x: Expr<'c>) -> Expr<'c> {
    let t = ((x - start) / (end - start)).max(0).min(1);
    t * t * t.mad(-2, 3)
}

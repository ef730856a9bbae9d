//! The math functions. One definition serves `float` and `double`, and `half` is computed as `float`.

mod coefficients;
mod erf;
mod exact;
mod exp;
mod float;
mod host;
mod inverse_trig;
mod log;
mod pow;
mod roots;
mod trig;

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

pub use exact::{fmax, fmin};
pub use pow::native_powr;
pub use roots::{Rescaling, dot, length, native_rsqrt};

use self::inverse_trig::AngleUnit::{HalfTurns, Radians};
use self::trig::Accuracy;
use super::Element::{Double, Float, Half, Int, UInt, ULong, UShort};
use super::expr::Expr;
use super::table::Slot::{self, Each, Gen, Mut};
use super::table::elements::FLOATS;
use super::table::{Binary, Body, Builtin, INT, SCALAR, Unary, WRITABLE};
use crate::ir;

const fn unary(name: &'static str, body: Unary) -> Builtin {
    Builtin::unary(name, FLOATS, body).widening_half().shared()
}

const fn binary(name: &'static str, body: Binary) -> Builtin {
    Builtin::binary(name, FLOATS, body).widening_half().shared()
}

/// A function that gives a second result through a pointer.
const fn pair(name: &'static str, params: &[Slot], body: for<'c> fn(&[Expr<'c>]) -> [Expr<'c>; 2]) -> Builtin {
    Builtin::new(name, Gen, params, Body::Pair(body)).over(FLOATS).shared()
}

/// A function of `float` that trades accuracy for speed.
const fn fast(name: &'static str, body: Unary) -> Builtin {
    Builtin::unary(name, &[Float], body).shared()
}

const INTS: Slot = Each(Int);
const OUT: Slot = Mut(&Gen, WRITABLE);
const INTS_OUT: Slot = Mut(&INTS, WRITABLE);
const FMAX: Builtin = Builtin::binary("fmax", FLOATS, fmax);
const FMIN: Builtin = Builtin::binary("fmin", FLOATS, fmin);

pub const TABLE: &[Builtin] = &[
    Builtin::unary("fabs", FLOATS, |x| x.abs()),
    Builtin::unary("sqrt", FLOATS, |x| x.sqrt()),
    Builtin::unary("floor", FLOATS, |x| x.floor()),
    Builtin::unary("ceil", FLOATS, |x| x.unary(ir::Unary::Ceil)),
    Builtin::unary("trunc", FLOATS, |x| x.trunc()),
    Builtin::unary("rint", FLOATS, |x| x.rint()),
    Builtin::unary("round", FLOATS, exact::round).widening_half(),
    Builtin::ternary("fma", FLOATS, |a, b, c| a.fma(b, c)),
    Builtin::ternary("mad", FLOATS, |a, b, c| a.mad(b, c)),
    Builtin::binary("copysign", FLOATS, |x, sign| x.copysign(sign)),
    Builtin::binary("fdim", FLOATS, |x, y| (x - y).unless(x.le(y), 0)),
    FMAX,
    FMAX.taking(&[Gen, SCALAR]),
    FMIN,
    FMIN.taking(&[Gen, SCALAR]),
    binary("maxmag", exact::maxmag),
    binary("minmag", exact::minmag),
    Builtin::binary("nextafter", FLOATS, exact::nextafter).shared(),
    Builtin::unary("nan", &[UShort], |payload| exact::nan(payload, Half)).giving(Each(Half)),
    Builtin::unary("nan", &[UInt], |payload| exact::nan(payload, Float)).giving(Each(Float)),
    Builtin::unary("nan", &[ULong], |payload| exact::nan(payload, Double)).giving(Each(Double)),
    pair("fract", &[Gen, OUT], |x| exact::fract(x[0])),
    pair("modf", &[Gen, OUT], |x| exact::modf(x[0])),
    pair("frexp", &[Gen, INTS_OUT], |x| exact::frexp(x[0])).widening_half(),
    unary("logb", exact::logb),
    unary("ilogb", exact::ilogb).giving(INTS),
    binary("ldexp", exact::ldexp).taking(&[Gen, INTS]),
    binary("ldexp", exact::ldexp).taking(&[Gen, INT]),
    binary("fmod", exact::fmod),
    binary("remainder", |x, y| host::REMAINDER.call(&[x, y])),
    pair("remquo", &[Gen, Gen, INTS_OUT], |x| [host::REMAINDER.call(x), host::QUOTIENT.call_for(Int, x)])
        .widening_half(),
    Builtin::unary("rsqrt", FLOATS, roots::rsqrt).widening_half(),
    unary("cbrt", roots::cbrt),
    binary("hypot", roots::hypot),
    unary("exp", exp::exp),
    unary("exp2", exp::exp2),
    unary("exp10", exp::exp10),
    unary("expm1", exp::expm1),
    unary("sinh", exp::sinh),
    unary("cosh", exp::cosh),
    unary("tanh", exp::tanh),
    unary("log", log::log),
    unary("log2", log::log2),
    unary("log10", log::log10),
    unary("log1p", log::log1p),
    unary("asinh", log::asinh),
    unary("acosh", log::acosh),
    unary("atanh", log::atanh),
    // These three look at a literal exponent before they choose a library function.
    Builtin::binary("pow", FLOATS, pow::pow).widening_half(),
    Builtin::binary("powr", FLOATS, pow::powr).widening_half(),
    Builtin::binary("pown", FLOATS, pow::pown).widening_half().taking(&[Gen, INTS]),
    binary("rootn", pow::rootn).taking(&[Gen, INTS]),
    unary("sin", |x| trig::sin(x, Accuracy::of(x))),
    unary("cos", |x| trig::cos(x, Accuracy::of(x))),
    pair("sincos", &[Gen, OUT], |x| [trig::sin, trig::cos].map(|function| function(x[0], Accuracy::of(x[0]))))
        .widening_half(),
    unary("tan", |x| trig::tan(x, Accuracy::Full)),
    unary("sinpi", trig::sinpi),
    unary("cospi", trig::cospi),
    unary("tanpi", trig::tanpi),
    unary("asin", |x| inverse_trig::asin(x, Radians)),
    unary("acos", |x| inverse_trig::acos(x, Radians)),
    unary("atan", |x| inverse_trig::atan(x, Radians)),
    binary("atan2", |y, x| inverse_trig::atan2(y, x, Radians)),
    unary("asinpi", |x| inverse_trig::asin(x, HalfTurns)),
    unary("acospi", |x| inverse_trig::acos(x, HalfTurns)),
    unary("atanpi", |x| inverse_trig::atan(x, HalfTurns)),
    binary("atan2pi", |y, x| inverse_trig::atan2(y, x, HalfTurns)),
    unary("erf", erf::erf),
    unary("erfc", erf::erfc),
    unary("tgamma", |x| host::TGAMMA.call(&[x])),
    unary("lgamma", |x| host::LGAMMA.call(&[x])),
    pair("lgamma_r", &[Gen, INTS_OUT], |x| [host::LGAMMA.call(x), gamma_sign(x[0])]).widening_half(),
    fast("half_sin", |x| trig::sin(x, Accuracy::Half)),
    fast("half_cos", |x| trig::cos(x, Accuracy::Half)),
    fast("half_tan", |x| trig::tan(x, Accuracy::Half)),
    fast("half_exp", |x| exp::half_exp(x, LOG2_E)),
    fast("half_exp2", |x| exp::half_exp(x, 1.0)),
    fast("half_exp10", |x| exp::half_exp(x, LOG2_10)),
    fast("half_log", |x| log::half_log2(x) * LN_2),
    fast("half_log2", log::half_log2),
    fast("half_log10", |x| log::half_log2(x) * LOG10_2),
    Builtin::binary("half_powr", &[Float], pow::half_powr).shared(),
    Builtin::binary("half_divide", &[Float], |x, y| x / y),
    Builtin::unary("half_recip", &[Float], |x| 1.0 / x),
    Builtin::unary("half_sqrt", &[Float], |x| x.sqrt()),
    Builtin::unary("half_rsqrt", &[Float], roots::rsqrt),
    fast("native_sin", |x| trig::sin(x, Accuracy::Native)),
    fast("native_cos", |x| trig::cos(x, Accuracy::Native)),
    fast("native_tan", |x| trig::tan(x, Accuracy::Native)),
    fast("native_exp", |x| exp::native_exp2(x * LOG2_E)),
    fast("native_exp2", exp::native_exp2),
    fast("native_exp10", |x| exp::native_exp2(x * LOG2_10)),
    fast("native_log", log::log),
    fast("native_log2", log::log2),
    fast("native_log10", log::log10),
    Builtin::binary("native_powr", &[Float], pow::native_powr).shared(),
    // A division costs no more than refining an estimate does.
    Builtin::binary("native_divide", &[Float], |x, y| x / y),
    Builtin::unary("native_recip", &[Float], |x| 1.0 / x),
    Builtin::unary("native_sqrt", &[Float], |x| x.sqrt()),
    Builtin::unary("native_rsqrt", &[Float], native_rsqrt),
];

/// The gamma function changes its sign at each pole, where the answer is 0.
fn gamma_sign(x: Expr) -> Expr {
    let (whole, one) = (x.floor(), x.code.number(Int, 1));
    let is_negative = x.lt(0) & (whole * 0.5).floor().ne(whole * 0.5);
    one.unless(is_negative, -1).unless(x.le(0) & x.eq(whole), 0)
}

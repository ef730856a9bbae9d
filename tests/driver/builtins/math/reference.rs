//! What each math function should give, from the host's `double` library, and how far off it may be.

use std::f64::consts::PI;

use crate::builtins::precision::Precision;

#[derive(Clone, Copy)]
pub enum Exact {
    One(fn(f64) -> f64),
    Two(fn(f64, f64) -> f64),
    WithInt(fn(f64, i32) -> f64),
    /// `fract`, which stays below 1 in its own type.
    Fraction,
    /// For functions whose answer depends on the type.
    Typed(fn(Precision, f64, f64) -> f64),
}

pub struct Function {
    /// An expression of `x`, `y` and the int `n`. It may use `other`, of their type, and the int `k` for results.
    pub call: &'static str,
    pub exact: Exact,
    /// What the specification allows for `half`, `float` and `double`. A NaN where the type lacks the function.
    pub ulps: [f64; 3],
}

impl Function {
    pub fn exact(&self, precision: Precision, [x, y]: [f64; 2]) -> f64 {
        match self.exact {
            Exact::One(exact) => exact(x),
            Exact::Two(exact) => exact(x, y),
            Exact::WithInt(exact) => exact(x, y as i32),
            Exact::Fraction => fract(precision, x),
            Exact::Typed(exact) => exact(precision, x, y),
        }
    }

    pub fn has_one_argument(&self) -> bool {
        matches!(self.exact, Exact::One(_) | Exact::Fraction)
    }

    /// An expression of the `double` `x` for what the call gives in `float`, before rounding.
    pub fn in_double(&self) -> String {
        match (self.exact, self.call) {
            (Exact::Fraction, call) => format!("{call} > 0x1.fffffep-1 ? 0x1.fffffep-1 : {call}"),
            (_, "half_recip(x)") => "1 / x".into(),
            (_, call) => call.trim_start_matches("half_").into(),
        }
    }
}

const fn one(call: &'static str, half: f64, ulps: f64, exact: fn(f64) -> f64) -> Function {
    Function { call, exact: Exact::One(exact), ulps: [half, ulps, ulps] }
}

const fn two(call: &'static str, half: f64, ulps: f64, exact: fn(f64, f64) -> f64) -> Function {
    Function { call, exact: Exact::Two(exact), ulps: [half, ulps, ulps] }
}

const fn with_int(call: &'static str, half: f64, ulps: f64, exact: fn(f64, i32) -> f64) -> Function {
    Function { call, exact: Exact::WithInt(exact), ulps: [half, ulps, ulps] }
}

const fn typed(call: &'static str, exact: fn(Precision, f64, f64) -> f64) -> Function {
    Function { call, exact: Exact::Typed(exact), ulps: [0.5; 3] }
}

const fn rough(call: &'static str, exact: Exact) -> Function {
    Function { call, exact, ulps: [f64::NAN, 8192.0, f64::NAN] }
}

pub const FUNCTIONS: &[Function] = &[
    one("acos(x)", 2.0, 4.0, f64::acos),
    one("acosh(x)", 2.0, 4.0, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    one("acospi(x)", 2.0, 5.0, |x| x.acos() / PI),
    one("asin(x)", 2.0, 4.0, f64::asin),
    one("asinh(x)", 2.0, 4.0, libm::asinh),
    one("asinpi(x)", 2.0, 5.0, |x| x.asin() / PI),
    one("atan(x)", 2.0, 5.0, f64::atan),
    one("atanh(x)", 2.0, 5.0, libm::atanh),
    one("atanpi(x)", 2.0, 5.0, |x| x.atan() / PI),
    one("cbrt(x)", 2.0, 2.0, libm::cbrt),
    one("cos(x)", 2.0, 4.0, f64::cos),
    one("cosh(x)", 2.0, 4.0, f64::cosh),
    one("cospi(x)", 2.0, 4.0, cospi),
    one("erf(x)", 4.0, 16.0, libm::erf),
    one("erfc(x)", 4.0, 16.0, libm::erfc),
    one("exp(x)", 2.0, 3.0, f64::exp),
    one("exp2(x)", 2.0, 3.0, f64::exp2),
    one("exp10(x)", 2.0, 3.0, |x| 10_f64.powf(x)),
    one("expm1(x)", 2.0, 3.0, f64::exp_m1),
    one("log(x)", 2.0, 3.0, f64::ln),
    one("log2(x)", 2.0, 3.0, f64::log2),
    one("log10(x)", 2.0, 3.0, libm::log10),
    one("log1p(x)", 2.0, 2.0, f64::ln_1p),
    one("rsqrt(x)", 1.0, 2.0, |x| if x.is_normal() { x.powf(-0.5) } else { 1.0 / x.sqrt() }),
    one("sin(x)", 2.0, 4.0, f64::sin),
    one("sinh(x)", 2.0, 4.0, f64::sinh),
    one("sinpi(x)", 2.0, 4.0, sinpi),
    one("tan(x)", 2.5, 5.0, f64::tan),
    one("tanh(x)", 2.0, 5.0, f64::tanh),
    one("tanpi(x)", 2.0, 6.0, |x| sinpi(x) / cospi(x)),
    one("tgamma(x)", 4.0, 16.0, |x| tgamma(x)),
    one("sincos(x, &other)", 2.0, 4.0, f64::sin),
    one("(sincos(x, &other), other)", 2.0, 4.0, f64::cos),
    one("degrees(x)", 2.0, 2.0, |x| x * (180.0 / PI)),
    one("radians(x)", 2.0, 2.0, |x| x * (PI / 180.0)),
    one("sqrt(x)", 0.5, 0.5, f64::sqrt),
    one("ceil(x)", 0.0, 0.0, f64::ceil),
    one("floor(x)", 0.0, 0.0, f64::floor),
    one("rint(x)", 0.0, 0.0, f64::round_ties_even),
    one("round(x)", 0.0, 0.0, f64::round),
    one("trunc(x)", 0.0, 0.0, f64::trunc),
    one("fabs(x)", 0.0, 0.0, f64::abs),
    one("sign(x)", 0.0, 0.0, |x| {
        if x.is_nan() {
            0.0
        } else if x == 0.0 {
            x
        } else {
            x.signum()
        }
    }),
    one("logb(x)", 0.0, 0.0, |x| if x.is_finite() && x != 0.0 { libm::ilogb(x).into() } else { x.abs().log2() }),
    one("ilogb(x)", 0.0, 0.0, |x| if x.is_nan() { i32::MAX } else { libm::ilogb(x) }.into()),
    one("frexp(x, &k)", 0.0, 0.0, |x| libm::frexp(x).0),
    one("(frexp(x, &k), k)", 0.0, 0.0, |x| libm::frexp(x).1.into()),
    one("modf(x, &other)", 0.0, 0.0, |x| libm::modf(x).0),
    one("(modf(x, &other), other)", 0.0, 0.0, f64::trunc),
    one("(fract(x, &other), other)", 0.0, 0.0, f64::floor),
    Function { call: "fract(x, &other)", exact: Exact::Fraction, ulps: [0.5; 3] },
    // The specification sets no bound. In `double`, the zeros at negative arguments allow none.
    Function { call: "lgamma(x)", exact: Exact::One(|x| lgamma(x)), ulps: [2.0, 2.0, f64::NAN] },
    typed("nextafter(x, y)", nextafter),
    two("atan2(x, y)", 2.0, 6.0, f64::atan2),
    two("atan2pi(x, y)", 2.0, 6.0, |y, x| y.atan2(x) / PI),
    two("hypot(x, y)", 2.0, 4.0, f64::hypot),
    two("pow(x, y)", 4.0, 16.0, f64::powf),
    two("powr(x, y)", 4.0, 16.0, powr),
    two("copysign(x, y)", 0.0, 0.0, f64::copysign),
    two("fdim(x, y)", 0.5, 0.5, libm::fdim),
    two("fmod(x, y)", 0.0, 0.0, |x, y| x % y),
    two("remainder(x, y)", 0.0, 0.0, |x, y| remainder(x, y)),
    two("remquo(x, y, &k)", 0.0, 0.0, |x, y| remainder(x, y)),
    // Adding 0 hides the choice between zeros of both signs, which is free.
    two("fmax(x, y) + 0", 0.0, 0.0, |x, y| x.max(y) + 0.0),
    two("fmin(x, y) + 0", 0.0, 0.0, |x, y| x.min(y) + 0.0),
    two("maxmag(x, y) + 0", 0.0, 0.0, |x, y| by_magnitude(x, y, f64::max) + 0.0),
    two("minmag(x, y) + 0", 0.0, 0.0, |x, y| by_magnitude(x, y, f64::min) + 0.0),
    with_int("ldexp(x, n)", 0.5, 0.5, |x, n| ldexp(x, n)),
    with_int("pown(x, n)", 4.0, 16.0, |x, n| x.powf(n.into())),
    with_int("rootn(x, n)", 4.0, 16.0, rootn),
    rough("half_exp(x)", Exact::One(f64::exp)),
    rough("half_exp2(x)", Exact::One(f64::exp2)),
    rough("half_exp10(x)", Exact::One(|x| 10_f64.powf(x))),
    rough("half_log(x)", Exact::One(f64::ln)),
    rough("half_log2(x)", Exact::One(f64::log2)),
    rough("half_log10(x)", Exact::One(f64::log10)),
    rough("half_sin(x)", Exact::One(f64::sin)),
    rough("half_cos(x)", Exact::One(f64::cos)),
    rough("half_tan(x)", Exact::One(f64::tan)),
    rough("half_sqrt(x)", Exact::One(f64::sqrt)),
    rough("half_rsqrt(x)", Exact::One(|x| 1.0 / x.sqrt())),
    rough("half_recip(x)", Exact::One(f64::recip)),
    rough("half_powr(x, y)", Exact::Two(powr)),
];

// The driver takes these from the `libm` crate, so the answers come from the C library.
unsafe extern "C" {
    safe fn tgamma(x: f64) -> f64;
    safe fn lgamma(x: f64) -> f64;
    safe fn remainder(x: f64, y: f64) -> f64;
    safe fn ldexp(x: f64, n: i32) -> f64;
}

fn sinpi(x: f64) -> f64 {
    let angle = x.abs() % 2.0;
    let magnitude = (PI * (angle % 1.0).min(1.0 - angle % 1.0)).sin();
    x.signum() * if angle > 1.0 { -magnitude } else { magnitude }
}

fn cospi(x: f64) -> f64 {
    let angle = (x.abs() % 2.0).min(2.0 - x.abs() % 2.0);
    if angle < 0.25 { (PI * angle).cos() } else { (PI * (0.5 - angle)).sin() }
}

fn powr(x: f64, y: f64) -> f64 {
    if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }
}

fn rootn(x: f64, n: i32) -> f64 {
    let (degree, is_odd) = (f64::from(n), n % 2 != 0);
    if n == 0 || (x < 0.0 && !is_odd) {
        return f64::NAN;
    }
    let root = x.abs().powf(1.0 / degree);
    // Makes up for the rounding of the reciprocal.
    let correction = root * ((-1.0 / degree).mul_add(degree, 1.0) / degree * x.abs().ln());
    let root = if correction.is_finite() { root + correction } else { root };
    if is_odd { root.copysign(x) } else { root }
}

fn by_magnitude(x: f64, y: f64, choose: fn(f64, f64) -> f64) -> f64 {
    match choose(x.abs(), y.abs()) {
        _ if x.abs() == y.abs() => choose(x, y),
        chosen if chosen == x.abs() => x,
        _ => y,
    }
}

fn fract(precision: Precision, x: f64) -> f64 {
    match x {
        _ if x.is_nan() => x,
        _ if x.is_infinite() || x == 0.0 => 0_f64.copysign(x),
        _ => (x - x.floor()).min(1.0 - precision.ulp(0.5)),
    }
}

fn nextafter(precision: Precision, x: f64, y: f64) -> f64 {
    match libm::nextafter(x, y) {
        next if next.is_nan() || x == y || precision == Precision::Double => next,
        _ if x.is_infinite() => precision.greatest().copysign(x),
        next if x == 0.0 => precision.ulp(0.0).copysign(next),
        next => precision.round(x + precision.ulp(next).copysign(y - x)).copysign(x),
    }
}

/// Landmarks in every combination, and then random arguments.
pub fn arguments(function: &Function, precision: Precision, count: usize) -> Vec<[f64; 2]> {
    let mut random = fastrand::Rng::with_seed(1);
    let seconds = match function.exact {
        Exact::One(_) | Exact::Fraction => vec![0.0],
        Exact::WithInt(_) => {
            [0, 1, -1, 2, -2, 3, -3, 8, -8, 9, -9, 10, 300, -300, i32::MAX, i32::MIN].map(f64::from).into()
        }
        _ => precision.landmarks(),
    };
    let landmarks = precision.landmarks().into_iter().flat_map(|x| seconds.iter().map(move |&y| [x, y]));
    let random_pair = |_| {
        let x = precision.random(&mut random);
        // An exponent that takes a power to anywhere in the type's range.
        let exponent = (random.f64() - 0.5) * 2.4 * f64::from(precision.max_exponent()) / x.abs().log2();
        match (function.exact, random.bool()) {
            (Exact::WithInt(_), true) => [x, f64::from(exponent as i32)],
            (Exact::WithInt(_), false) => [x, f64::from(random.i32(..) >> random.u32(16..32))],
            (_, true) => [x, precision.round(exponent)],
            (_, false) => [x, precision.random(&mut random)],
        }
    };
    landmarks.chain((0..count).map(random_pair)).collect()
}

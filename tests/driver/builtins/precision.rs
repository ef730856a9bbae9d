//! The three floating-point types, with their values held as `f64`: inputs to try, and the measure of an error.

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Half,
    Float,
    Double,
}

impl Precision {
    pub const ALL: [Precision; 3] = [Precision::Half, Precision::Float, Precision::Double];

    pub fn name(self) -> &'static str {
        ["half", "float", "double"][self as usize]
    }

    pub fn fraction_bits(self) -> i32 {
        [10, 23, 52][self as usize]
    }

    pub fn max_exponent(self) -> i32 {
        [15, 127, 1023][self as usize]
    }

    /// The number that the low bits encode.
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Precision::Half => f16::from_bits(bits as u16).to_f64(),
            Precision::Float => f32::from_bits(bits as u32).into(),
            Precision::Double => f64::from_bits(bits),
        }
    }

    /// The bits of a number of the type.
    pub fn encode(self, x: f64) -> u64 {
        match self {
            Precision::Half => f16::from_f64(x).to_bits().into(),
            Precision::Float => (x as f32).to_bits().into(),
            Precision::Double => x.to_bits(),
        }
    }

    /// The distance between the numbers of the type around `x`.
    pub fn ulp(self, x: f64) -> f64 {
        libm::scalbn(1.0, libm::ilogb(x).clamp(1 - self.max_exponent(), self.max_exponent()) - self.fraction_bits())
    }

    pub fn greatest(self) -> f64 {
        libm::scalbn(2.0 - self.ulp(1.0), self.max_exponent())
    }

    pub fn round(self, x: f64) -> f64 {
        let rounded = (x / self.ulp(x)).round_ties_even() * self.ulp(x);
        if rounded.abs() > self.greatest() { f64::INFINITY.copysign(x) } else { rounded }
    }

    /// In ulps. A NaN, an infinity or a zero that is due must come exactly, with its sign.
    pub fn error(self, got: f64, exact: f64) -> f64 {
        let overflows = got.is_infinite() && got == self.round(exact);
        if got.to_bits() == exact.to_bits() || overflows || (got.is_nan() && exact.is_nan()) {
            return 0.0;
        }
        let is_wrong_zero = exact == 0.0 && got == 0.0 && got.to_bits() != exact.to_bits();
        if got.is_nan() || !exact.is_finite() || is_wrong_zero {
            return f64::INFINITY;
        }
        // An overflow counts as one step past the greatest number.
        (got.clamp(-self.greatest(), self.greatest()) - exact).abs() / self.ulp(exact) + f64::from(got.is_infinite())
    }

    /// The values at which definitions change their course, with both signs.
    pub fn landmarks(self) -> Vec<f64> {
        let (epsilon, least_normal) = (self.ulp(1.0), libm::scalbn(1.0, 1 - self.max_exponent()));
        let tiny = [0.0, self.ulp(0.0), least_normal - self.ulp(0.0), least_normal, epsilon];
        let middling =
            [0.25, 0.5 - epsilon / 4.0, 0.5, 1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 1.5, 2.0, 2.5, 3.0, 27.0];
        let huge = [0.5 / epsilon + 0.5, 1.0 / epsilon + 1.0, 2.0 / epsilon, self.greatest(), f64::INFINITY, f64::NAN];
        [&tiny[..], &middling, &huge].concat().into_iter().flat_map(|x| [x, -x]).collect()
    }

    /// Any bits, a number of everyday size, or one near a place where results cancel.
    pub fn random(self, random: &mut fastrand::Rng) -> f64 {
        let sign = if random.bool() { 1.0 } else { -1.0 };
        let nudge = (random.f64() - 0.5) * libm::scalbn(1.0, -random.i32(0..self.fraction_bits()));
        self.round(match random.u32(0..8) {
            0 | 1 => self.decode(random.u64(..)),
            2 => sign * (1.0 + nudge),
            3 => std::f64::consts::FRAC_PI_2 * f64::from(random.i32(-50_000..50_000) >> random.u32(0..16)),
            4 => sign * random.f64() * f64::from(self.max_exponent() + self.fraction_bits()),
            _ => sign * (1.0 + random.f64()) * libm::scalbn(1.0, random.i32(-6..5)),
        })
    }
}

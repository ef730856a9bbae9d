//! Integer division: never a trap, and a multiplication where the divisor is constant or uniform
//! (Granlund and Montgomery, "Division by Invariant Integers using Multiplication", 1994).

use super::expand::Legal;
use crate::ir::{Binary, Convert, Emit, Op, Type, Value, WideOp};

pub fn divide(l: &mut Legal, op: Binary, a: Value, b: Value) -> Value {
    let (ty, is_signed) = (l.ty(a), matches!(op, Binary::SDiv | Binary::SRem));
    // Dividing by one gives what the IR defines for a divisor of zero, and for the one quotient that overflows.
    let constant = l.s.as_const(b).map(|bits| bits.max(1));
    let (quotient, divisor) = match constant {
        Some(divisor) if is_signed => (signed_by_constant(l, a, ty.signed(divisor)), l.like(a, divisor)),
        Some(divisor) => (unsigned_by_constant(l, a, divisor), l.like(a, divisor)),
        None if ty.is_vector() => {
            let quotient = match l.as_uniform(b) {
                Some(divisor) => by_uniform(l, a, divisor, is_signed),
                None => through_double(l, a, b, is_signed),
            };
            (quotient, l.umax(b, 1))
        }
        None => {
            let mut divisor = l.umax(b, 1);
            if is_signed && !l.s.bounds(b).is_natural() {
                let (is_least, negates) = (l.equal(a, 1u64 << (ty.bits() - 1)), l.equal(b, -1));
                let (overflows, one) = (l.and(is_least, negates), l.like(a, 1));
                divisor = l.select(overflows, one, divisor);
            }
            (
                l.s.emit_as_it_is(Op::Binary(if is_signed { Binary::SDiv } else { Binary::UDiv }), ty, &[a, divisor]),
                divisor,
            )
        }
    };
    if matches!(op, Binary::SDiv | Binary::UDiv) {
        return quotient;
    }
    let whole = l.mul(quotient, divisor);
    l.sub(a, whole)
}

fn unsigned_by_constant(l: &mut Legal, a: Value, divisor: u64) -> Value {
    let (width, bounds) = (l.ty(a).bits(), l.s.bounds(a));
    if divisor.is_power_of_two() {
        return l.lshr(a, divisor.ilog2());
    }
    let most = u128::from(if bounds.is_natural() { bounds.max as u64 } else { l.ty(a).all_ones() });
    let divisor = u128::from(divisor);
    // The least shift for which the rounded-up reciprocal is exact on every dividend.
    for shift in 0..=(width + divisor.ilog2()).min(127) {
        let factor = (1u128 << shift) / divisor + 1;
        let is_exact = (factor * divisor - (1 << shift)).checked_mul(most).is_some_and(|error| error < 1 << shift);
        if is_exact && shift < width && factor.checked_mul(most).is_some_and(|product| product >> width == 0) {
            let product = l.mul(a, factor as u64);
            return l.lshr(product, shift);
        }
        if is_exact && shift >= width && factor >> width == 0 {
            let high = l.umul_hi(a, factor as u64);
            return l.lshr(high, shift - width);
        }
    }
    let log = divisor.ilog2() + 1;
    let factor = (((1u128 << log) - divisor) << width) / divisor + 1;
    let [factor, one, rest] = [factor as u64, 1, (log - 1).into()].map(|bits| l.like(a, bits));
    with_wide_factor(l, a, factor, [one, rest])
}

/// Multiplies by `2^width + factor`, and shifts by the width and the two counts.
fn with_wide_factor(l: &mut Legal, a: Value, factor: Value, counts: [Value; 2]) -> Value {
    let high = l.umul_hi(a, factor);
    let rest = l.sub(a, high);
    let half = l.lshr(rest, counts[0]);
    let sum = l.add(high, half);
    l.lshr(sum, counts[1])
}

fn signed_by_constant(l: &mut Legal, a: Value, divisor: i64) -> Value {
    let (width, size) = (l.ty(a).bits(), divisor.unsigned_abs());
    let signs = l.ashr(a, width - 1);
    let quotient = if size.is_power_of_two() {
        let bias = l.and(signs, size - 1);
        let biased = l.add(a, bias);
        l.ashr(biased, size.ilog2())
    } else {
        let factor = (1u128 << (width + size.ilog2())) / u128::from(size) + 1;
        let high = l.smul_hi(a, factor as u64);
        let sum = l.add(high, a);
        let floor = l.ashr(sum, size.ilog2());
        l.sub(floor, signs)
    };
    if divisor < 0 { l.neg(quotient) } else { quotient }
}

/// Negates `value` where `signs` is all ones.
fn with_sign(l: &mut Legal, value: Value, signs: Value) -> Value {
    let flipped = l.xor(value, signs);
    l.sub(flipped, signs)
}

/// Divides 32-bit lanes by a scalar, whose reciprocal is invariant wherever it is.
fn by_uniform(l: &mut Legal, a: Value, divisor: Value, is_signed: bool) -> Value {
    let lanes = l.ty(a).lanes;
    if is_signed {
        let [a_signs, divisor_signs] = [a, divisor].map(|value| l.ashr(value, 31));
        let (a, divisor) = (with_sign(l, a, a_signs), with_sign(l, divisor, divisor_signs));
        let (quotient, divisor_signs) = (by_uniform(l, a, divisor, false), l.splat(divisor_signs, lanes));
        let signs = l.xor(a_signs, divisor_signs);
        return with_sign(l, quotient, signs);
    }
    let divisor = l.umax(divisor, 1);
    let below = l.sub(divisor, 1);
    let (width, zeros) = (l.like(divisor, 32), l.clz(below));
    let log = l.sub(width, zeros);
    let ([long_log, long_divisor], one) =
        ([log, divisor].map(|word| l.resize(word, Type::I64, false)), l.constant(Type::I64, 1));
    let power = l.shl(one, long_log);
    let excess = l.sub(power, long_divisor);
    let raised = l.shl(excess, 32);
    let factor = l.udiv(raised, long_divisor);
    let factor = l.resize(factor, Type::I32, false);
    let (factor, first) = (l.add(factor, 1), l.umin(log, 1));
    let second = l.sub(log, first);
    let [factor, first, second] = [factor, first, second].map(|scalar| l.splat(scalar, lanes));
    with_wide_factor(l, a, factor, [first, second])
}

/// A `double` quotient of 32-bit integers is never rounded across a whole number.
fn through_double(l: &mut Legal, a: Value, b: Value, is_signed: bool) -> Value {
    let b = l.umax(b, 1);
    let fits_single = l.s.bounds(a).union(l.s.bounds(b)).is_within(1 << 22);
    let (how, float) =
        (if is_signed { Convert::SToF } else { Convert::UToF }, if fits_single { Type::F32 } else { Type::F64 });
    let [x, y] = [a, b].map(|value| l.convert(how, value, float));
    let quotient = l.fdiv(x, y);
    let chopped = l.wide(WideOp::Chop, l.ty(a), &[quotient]);
    // Only these divisors give a quotient beyond the signed range.
    let (is_unit, whole) = if is_signed { (l.equal(b, -1), l.neg(a)) } else { (l.equal(b, 1), a) };
    if fits_single { chopped } else { l.select(is_unit, whole, chopped) }
}

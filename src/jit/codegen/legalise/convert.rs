//! Conversions in terms of the signed ones that every CPU has, and `half` without hardware for it.
//!
//! Each sequence rounds once: all its other steps are exact.

use super::expand::Legal;
use crate::ir::{Binary, Convert, Emit, Op, Type, Unary, Value, WideOp, eval};

pub fn convert(l: &mut Legal, how: Convert, to: Type, a: Value) -> Option<Value> {
    let from = l.ty(a);
    Some(match how {
        Convert::ZExt if from.is_bool() && to.is_vector() => {
            let ones = l.convert(Convert::SExt, a, to);
            l.and(ones, 1)
        }
        Convert::UToF if l.s.bounds(a).is_natural() => l.convert(Convert::SToF, a, to),
        Convert::UToF if !(to.is_vector() && l.target.is_avx512()) => unsigned_to_float(l, to, a),
        Convert::FToS => to_signed(l, to, a),
        Convert::FToU => to_unsigned(l, to, a),
        _ => return None,
    })
}

fn unsigned_to_float(l: &mut Legal, to: Type, a: Value) -> Value {
    match (l.ty(a).bits(), to.is_vector(), to.bits()) {
        (32, false, _) => {
            let long = l.resize(a, Type::I64, false);
            l.convert(Convert::SToF, long, to)
        }
        (32, true, 32) => {
            let halves = [l.lshr(a, 16), l.and(a, 0xffff)];
            let [high, low] = halves.map(|half| l.convert(Convert::SToF, half, to));
            l.mul_add(high, 65536, low)
        }
        (32, true, _) => {
            let lowered = l.xor(a, 1u32 << 31);
            let number = l.convert(Convert::SToF, lowered, to);
            l.fadd(number, 1u32 << 31)
        }
        _ => {
            // Half of it, with the lost bit kept for the rounding.
            let (is_large, half, odd) = (l.slt(a, 0), l.lshr(a, 1), l.and(a, 1));
            let half = l.or(half, odd);
            let chosen = l.select(is_large, half, a);
            let number = l.convert(Convert::SToF, chosen, to);
            let doubled = l.fadd(number, number);
            l.select(is_large, doubled, number)
        }
    }
}

/// A number that the value is known not to exceed. It is then no NaN.
fn ceiling(l: &Legal, value: Value) -> Option<f64> {
    let constant =
        |value| l.s.as_const(value).map(|bits| eval::to_f64(l.ty(value), bits)).filter(|number| !number.is_nan());
    match l.s.op(value) {
        Op::Binary(Binary::FMin) => constant(l.s.arg(value, 1)),
        Op::Binary(Binary::FMax) => Some(constant(l.s.arg(value, 1))?.max(ceiling(l, l.s.arg(value, 0))?)),
        Op::Unary(Unary::Floor | Unary::Ceil | Unary::RoundToZero | Unary::RoundToEven) => {
            ceiling(l, l.s.arg(value, 0)).map(f64::ceil)
        }
        _ => None,
    }
}

fn to_signed(l: &mut Legal, to: Type, a: Value) -> Value {
    let (chopped, limit) = (l.wide(WideOp::Chop, to, &[a]), 1u64 << (to.bits() - 1));
    if ceiling(l, a).is_some_and(|most| most < limit as f64) {
        return chopped;
    }
    let (is_large, is_number, most) = (l.fge(a, limit), l.equal(a, a), l.number(to, limit - 1));
    let bounded = l.select(is_large, most, chopped);
    l.select(is_number, bounded, 0)
}

fn to_unsigned(l: &mut Legal, to: Type, a: Value) -> Value {
    let (natural, half) = (l.fmax(a, 0), 1u64 << (to.bits() - 1));
    if ceiling(l, a).is_some_and(|most| most < half as f64) {
        return l.wide(WideOp::Chop, to, &[natural]);
    }
    let (is_upper, lowered) = (l.fge(natural, half), l.fsub(natural, half));
    let [lower, upper] = [natural, lowered].map(|number| l.wide(WideOp::Chop, to, &[number]));
    let upper = l.xor(upper, half);
    let (chopped, is_large, most) =
        (l.select(is_upper, upper, lower), l.fge(natural, 2.0 * half as f64), l.number(to, -1));
    l.select(is_large, most, chopped)
}

pub fn from_half(l: &mut Legal, bits: Value) -> Value {
    let size = l.and(bits, 0x7fff);
    let placed = l.shl(size, 13);
    let normal = l.add(placed, (127 - 15) << 23);
    let (is_special, special) = (l.sge(size, 0x7c00), l.or(placed, 0x7f80_0000));
    let large = l.select(is_special, special, normal);
    let count = l.convert(Convert::SToF, size, Type::F32);
    let small = l.fmul(count, 2f64.powi(-24));
    let (is_small, small, sign) = (l.slt(size, 0x400), l.bitcast(small, Type::I32), l.xor(bits, size));
    let (size, sign) = (l.select(is_small, small, large), l.shl(sign, 16));
    let signed = l.or(size, sign);
    l.bitcast(signed, Type::F32)
}

pub fn to_half(l: &mut Legal, number: Value) -> Value {
    let (bits, size) = (l.bitcast(number, Type::I32), l.fabs(number));
    let size_bits = l.bitcast(size, Type::I32);
    // Beside 0.5, the last bit of a `float` is worth what that of the least `half` is.
    let aligned = l.fadd(size, 0.5);
    let small = l.bitcast(aligned, Type::I32);
    let small = l.sub(small, 0.5f32.to_bits());

    let kept = l.lshr(size_bits, 13);
    let (odd, rebased) = (l.and(kept, 1), l.add(size_bits, 0xfff - ((127 - 15) << 23)));
    let rounded = l.add(rebased, odd);
    let large = l.lshr(rounded, 13);
    let large = l.umin(large, 0x7c00);

    let (is_small, is_nan, payload) = (l.flt(size, 2f64.powi(-14)), l.unequal(size, size), l.and(kept, 0x3ff));
    let (ordinary, nan, top) = (l.select(is_small, small, large), l.or(payload, 0x7e00), l.lshr(bits, 16));
    let (size, sign) = (l.select(is_nan, nan, ordinary), l.and(top, 0x8000));
    l.or(size, sign)
}

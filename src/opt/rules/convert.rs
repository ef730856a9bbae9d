//! Rules for conversions. Most of them shorten integers, because 64-bit lanes cost twice as much.
//!
//! The lower bits of a sum, a product or a bitwise operation depend on the lower bits of its operands alone. An
//! extension after a truncation goes only where the bounds show that nothing was cut off, and two roundings merge only
//! if the first is exact.

use super::Simplifier;
use crate::ir::Convert::{self, *};
use crate::ir::{Binary, Emit, Op, Type, Unary, Value};

pub fn convert(s: &mut Simplifier, how: Convert, to: Type, a: Value) -> Option<Value> {
    let (from, bounds) = (s.ty(a), s.bounds(a));
    if from == to {
        return Some(a);
    }
    let inner = match s.op(a) {
        Op::Convert(inner) => Some((inner, s.arg(a, 0))),
        _ => None,
    };
    Some(match (how, inner) {
        (Bitcast, Some((Bitcast, x))) => s.bitcast(x, to),
        _ if s.context.is_legal && to.is_vector() => return None,
        (ZExt | SExt, Some((ZExt, x))) => s.convert(ZExt, x, to),
        (SExt, Some((SExt, x))) => s.convert(SExt, x, to),
        (Trunc, Some((inner @ (ZExt | SExt | Trunc), x))) => s.resize(x, to, inner == SExt),
        (ZExt, Some((Trunc, x))) if s.ty(x) == to => s.and(x, from.all_ones()),
        (SExt, Some((Trunc, x))) if s.bounds(x).fits(from) => s.resize(x, to, true),
        (SExt, _) if bounds.is_natural() => s.convert(ZExt, a, to),
        (Trunc, _) if to.bits() == 32 && narrows_freely(s, a, 4) => truncate(s, a, 4),
        (UToF, _) if bounds.is_natural() => s.convert(SToF, a, to),
        // The conversion saturates, and has neither a NaN nor a negative zero.
        (SToF, Some((FToS, x))) if s.ty(x) == to && from.bits() == 32 && to.bits() >= 32 && !s.context.is_legal => {
            let (whole, is_number) = (s.unary(Unary::RoundToZero, x), s.equal(x, x));
            let above = s.fmax(whole, i32::MIN);
            let inside = s.fmin(above, i32::MAX);
            let unsigned_zero = s.fadd(inside, 0);
            s.select(is_number, unsigned_zero, 0)
        }
        (SToF, _) if from.bits() == 64 && bounds.fits(Type::I32) => {
            let narrow = s.convert(Trunc, a, Type::I32);
            s.convert(SToF, narrow, to)
        }
        (Float, Some((Float, x))) if s.ty(x).bits() < from.bits() => s.convert(Float, x, to),
        // `double` has more than twice the digits of `float`, so one operation rounds to the same `float` either way.
        (Float, _) if (from.lane(), to.lane()) == (Type::F64, Type::F32) => {
            let Op::Binary(op) = s.op(a) else { return None };
            let (x, y) = (as_single(s, s.arg(a, 0))?, as_single(s, s.arg(a, 1))?);
            s.binary(op, x, y)
        }
        _ => return None,
    })
}

/// The `float` that a `double` is exactly.
fn as_single(s: &mut Simplifier, value: Value) -> Option<Value> {
    let single = s.ty(value).with_scalar(Type::F32);
    match s.op(value) {
        Op::Convert(Float) => Some(s.arg(value, 0)).filter(|&source| s.ty(source) == single),
        Op::Const(bits) => {
            let number = f64::from_bits(bits);
            (f64::from(number as f32) == number).then(|| s.number(single, number))
        }
        _ => None,
    }
}

/// The operation of a value whose lower 32 bits depend on those of its operands alone.
fn as_wrapping(s: &Simplifier, value: Value) -> Option<Binary> {
    use Binary::*;
    match s.op(value) {
        Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor)) => Some(op),
        Op::Binary(Shl) if s.bounds(s.arg(value, 1)).is_within(31) => Some(Shl),
        _ => None,
    }
}

/// Whether computing the value in 32 bits needs at most one truncation on each level.
fn narrows_freely(s: &Simplifier, value: Value, depth: u32) -> bool {
    let is_narrow = |operand| {
        matches!(s.op(operand), Op::Const(_) | Op::Convert(ZExt | SExt)) || narrows_freely(s, operand, depth - 1)
    };
    depth > 0 && as_wrapping(s, value).is_some() && s.function().args(value).iter().any(|&operand| is_narrow(operand))
}

/// The lower 32 bits of an `I64`, computed in 32 bits for up to `depth` levels.
pub fn truncate(s: &mut Simplifier, value: Value, depth: u32) -> Value {
    match as_wrapping(s, value).filter(|_| depth > 0) {
        Some(op) => {
            let [a, b] = [0, 1].map(|index| truncate(s, s.arg(value, index), depth - 1));
            s.binary(op, a, b)
        }
        // Not through the rules, which would start on the next levels without a limit.
        None if as_wrapping(s, value).is_some() => {
            s.emit_as_it_is(Op::Convert(Trunc), s.ty(value).with_scalar(Type::I32), &[value])
        }
        None => s.convert(Trunc, value, Type::I32),
    }
}

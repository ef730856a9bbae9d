//! Rules for integer and boolean arithmetic. A constant operand of a commutative operation is on the right.
//!
//! Each is an identity modulo the width, with the IR's meaning for a divisor of zero and for the count of a shift, or
//! else it rests on the bounds of the operands. None assumes that a signed number does not overflow.

use super::Simplifier;
use crate::ir::Binary::{self, *};
use crate::ir::{Cond, Convert, Emit, Op, Type, Value, eval};

pub fn binary(s: &mut Simplifier, op: Binary, a: Value, b: Value) -> Option<Value> {
    let ty = s.ty(a);
    if ty.is_int() {
        let bounds = s.bounds_of_result(Op::Binary(op), ty, &[a, b]);
        if bounds.min == bounds.max {
            return Some(s.number(ty, bounds.min));
        }
    }
    if a == b {
        match op {
            And | Or | SMin | SMax | UMin | UMax => return Some(a),
            Sub | Xor => return Some(s.like(a, 0)),
            _ => {}
        }
    }
    s.as_const(b).and_then(|constant| with_constant(s, op, a, constant)).or_else(|| by_bounds(s, op, a, b)).or_else(
        || match op {
            Or | Xor | Add if !s.context.is_legal => {
                [(a, b), (b, a)].into_iter().find_map(|(a, b)| rotation(s, op, a, b).or_else(|| rejoined(s, op, a, b)))
            }
            Sub => {
                let (x, y) = s.as_binary(a, Add)?;
                [(x, y), (y, x)].into_iter().find(|&(_, gone)| gone == b).map(|(rest, _)| rest)
            }
            Shl | LShr | AShr | Rotl if !(s.context.is_legal && ty.is_vector()) => {
                // The operation takes its count modulo the width anyway.
                let (count, mask) = s.as_binary_const(b, And)?;
                (!mask & u64::from(ty.bits() - 1) == 0).then(|| s.binary(op, a, count))
            }
            _ => None,
        },
    )
}

fn with_constant(s: &mut Simplifier, op: Binary, a: Value, c: u64) -> Option<Value> {
    let ty = s.ty(a);
    let (ones, width) = (ty.all_ones(), u64::from(ty.bits()));
    let log = c.is_power_of_two().then_some(c.trailing_zeros());
    Some(match op {
        Add | Sub | Or | Xor | Shl | LShr | AShr | Rotl | UMax if c == 0 => a,
        Mul if c == 1 => a,
        SDiv | UDiv if c <= 1 => a,
        And | UMin if c == ones => a,
        Or if c == ones => s.like(a, ones),
        And | Mul if c == 0 => s.like(a, 0),
        SRem | URem if c <= 1 => s.like(a, 0),
        SRem if c == ones => s.like(a, 0),
        Mul | SDiv if c == ones => s.neg(a),
        Sub => s.add(a, c.wrapping_neg()),
        Shl | LShr | AShr | Rotl if c >= width => s.binary(op, a, c % width),
        Mul if log.is_some() => s.shl(a, log?),
        UDiv if log.is_some() => s.lshr(a, log?),
        URem if log.is_some() => s.and(a, c - 1),
        And if ty.is_int() && s.bounds(a).possible_bits() & ones & !c == 0 => a,
        Xor if ty.is_bool()
            && !s.context.is_legal
            && let Some(inverse) = inverse(s, a) =>
        {
            inverse
        }
        Add | Mul | And | Or | Xor if let Some((x, inner)) = s.as_binary_const(a, op) => {
            s.binary(op, x, eval::evaluate(Op::Binary(op), ty, ty, &[inner, c])?)
        }
        Shl | LShr | AShr | Rotl if let Some((x, inner)) = s.as_binary_const(a, op) => match op {
            Shl | LShr if inner + c >= width => s.like(a, 0),
            AShr => s.ashr(x, (inner + c).min(width - 1)),
            _ => s.binary(op, x, inner + c),
        },
        // LLVM extends and scales an index in this way.
        AShr if width == 64 && c <= 32 && !s.context.is_legal && lies_in_upper_word(s, a, 3) => {
            let word = upper_word(s, a);
            let extended = s.convert(Convert::SExt, word, Type::I64);
            s.shl(extended, 32 - c)
        }
        LShr | AShr => {
            let (x, _) = s.as_binary_const(a, Shl).filter(|&(_, up)| up == c)?;
            let (bounds, room) = (s.bounds(x), (ones >> c >> 1) as i64);
            match op {
                LShr => s.and(x, ones >> c),
                _ => (bounds.max <= room && bounds.min >= !room).then_some(x)?,
            }
        }
        And => {
            // Masking twice around a wrapping operation, as narrow arithmetic does: the inner mask is idle.
            let Op::Binary(inner @ (Add | Sub | Mul | Xor | Or)) = s.op(a) else { return None };
            let strip = |value| s.as_binary_const(value, And).filter(|&(_, mask)| mask == c).map_or(value, |(x, _)| x);
            let (x, y) = (strip(s.arg(a, 0)), strip(s.arg(a, 1)));
            if !c.wrapping_add(1).is_power_of_two() || (x, y) == (s.arg(a, 0), s.arg(a, 1)) {
                return None;
            }
            let whole = s.binary(inner, x, y);
            s.and(whole, c)
        }
        _ => return None,
    })
}

fn lies_in_upper_word(s: &Simplifier, value: Value, levels: u32) -> bool {
    let of = |index| lies_in_upper_word(s, s.arg(value, index), levels - 1);
    match s.op(value) {
        Op::Const(bits) => bits as u32 == 0,
        Op::Binary(Shl) => s.as_const(s.arg(value, 1)).is_some_and(|count| (32..64).contains(&count)),
        Op::Binary(Mul) => s.as_const(s.arg(value, 1)).is_some_and(|factor| factor as u32 == 0),
        Op::Binary(Add | Sub) => levels > 0 && of(0) && of(1),
        _ => false,
    }
}

/// The upper half of a value that [`lies_in_upper_word`], computed in 32 bits.
fn upper_word(s: &mut Simplifier, value: Value) -> Value {
    let Op::Binary(op) = s.op(value) else {
        return s.constant(s.ty(value).with_scalar(Type::I32), s.as_const(value).unwrap_or(0) >> 32);
    };
    let (a, b) = (s.arg(value, 0), s.arg(value, 1));
    let a = if matches!(op, Add | Sub) { upper_word(s, a) } else { s.convert(Convert::Trunc, a, Type::I32) };
    let b = if op == Shl { s.like(a, s.as_const(b).unwrap_or(32) - 32) } else { upper_word(s, b) };
    s.binary(op, a, b)
}

/// The opposite of a comparison, where one comparison can say it.
fn inverse(s: &mut Simplifier, condition: Value) -> Option<Value> {
    let Op::Compare(cond) = s.op(condition) else { return None };
    let (a, b) = (s.arg(condition, 0), s.arg(condition, 1));
    Some(match cond {
        Cond::Eq => s.unequal(a, b),
        Cond::Ne => s.equal(a, b),
        Cond::FEq => s.unequal(a, b),
        Cond::FNe => s.equal(a, b),
        Cond::SLt => s.sge(a, b),
        Cond::SLe => s.sgt(a, b),
        Cond::ULt => s.uge(a, b),
        Cond::ULe => s.ugt(a, b),
        Cond::FLt | Cond::FLe | Cond::FUnordered => return None,
    })
}

fn by_bounds(s: &mut Simplifier, op: Binary, a: Value, b: Value) -> Option<Value> {
    let (ty, x, y) = (s.ty(a), s.bounds(a), s.bounds(b));
    let natural = x.is_natural() && y.is_natural();
    Some(match op {
        SMin | SMax | UMin | UMax if natural || matches!(op, SMin | SMax) => {
            let (least, greatest) = if x.max <= y.min { (a, b) } else { (y.max <= x.min).then_some((b, a))? };
            if matches!(op, SMin | UMin) { least } else { greatest }
        }
        SDiv if natural => s.udiv(a, b),
        SRem if natural => s.urem(a, b),
        AShr if x.is_natural() => s.lshr(a, b),
        URem if natural && x.max < y.min => a,
        _ if s.context.is_legal => return None,
        UDiv | URem if ty.bits() == 64 && x.union(y).is_within(u32::MAX.into()) => {
            in_32_bits(s, op, a, b, Convert::ZExt)
        }
        SDiv | SRem if ty.bits() == 64 && x.union(y).fits(Type::I32) && x.min > i32::MIN.into() => {
            in_32_bits(s, op, a, b, Convert::SExt)
        }
        LShr | And
            if ty.bits() == 64
                && x.is_within(i32::MAX as u64)
                && y.is_within(if op == And { u32::MAX.into() } else { 31 }) =>
        {
            in_32_bits(s, op, a, b, Convert::ZExt)
        }
        _ => return None,
    })
}

fn in_32_bits(s: &mut Simplifier, op: Binary, a: Value, b: Value, extend: Convert) -> Value {
    let [a, b] = [a, b].map(|value| s.convert(Convert::Trunc, value, Type::I32));
    let result = s.binary(op, a, b);
    s.convert(extend, result, Type::I64)
}

/// `x / n * n + x % n`, which is `x`.
fn rejoined(s: &Simplifier, op: Binary, high: Value, low: Value) -> Option<Value> {
    let by_shifts = || {
        let ((quotient, up), (x, mask)) = (s.as_binary_const(high, Shl)?, s.as_binary_const(low, And)?);
        let shifted = s.as_binary_const(quotient, LShr).or(s.as_binary_const(quotient, AShr))?;
        (shifted == (x, up) && mask == (1 << up) - 1).then_some(x)
    };
    let by_division = |(divide, rest)| {
        let ((quotient, factor), (x, divisor)) = (s.as_binary_const(high, Mul)?, s.as_binary_const(low, rest)?);
        (op == Add && factor == divisor && s.as_binary_const(quotient, divide)? == (x, divisor)).then_some(x)
    };
    by_shifts().or_else(|| [(UDiv, URem), (SDiv, SRem)].into_iter().find_map(by_division))
}

/// `x << n | x >> (width - n)`.
fn rotation(s: &mut Simplifier, op: Binary, left: Value, right: Value) -> Option<Value> {
    let ((x, up), (same, down)) = (s.as_binary(left, Shl)?, s.as_binary(right, LShr)?);
    let width = u64::from(s.ty(x).bits());
    let is_rest = |count, rest| {
        s.as_binary(rest, Sub)
            .is_some_and(|(whole, part)| part == count && s.as_const(whole).is_some_and(|whole| whole % width == 0))
    };
    let rotates = match (s.as_const(up), s.as_const(down)) {
        (Some(up), Some(down)) => up + down == width,
        // A count of zero gives `x op x`, which only `Or` leaves alone.
        _ => op == Or && (is_rest(up, down) || is_rest(down, up)),
    };
    (x == same && rotates).then(|| s.rotl(x, up))
}

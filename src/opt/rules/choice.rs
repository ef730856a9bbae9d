//! Rules for comparisons and selects.
//!
//! Floating-point comparisons never fold or turn around, because of NaNs, and only `a < b ? a : b` to the letter is a
//! minimum. An unsigned comparison becomes a signed or a shorter one only where the bounds of both sides keep their
//! order.

use super::Simplifier;
use crate::ir::{Binary, Cond, Convert, Emit, Op, Type, Value, eval};

pub fn compare(s: &mut Simplifier, cond: Cond, a: Value, b: Value) -> Option<Value> {
    let ty = s.ty(a);
    let mask = ty.with_scalar(Type::BOOL);
    if ty.is_float() {
        return None;
    }
    if ty.is_bool() {
        let differ = s.xor(a, b);
        return Some(if cond == Cond::Ne { differ } else { s.not(differ) });
    }
    if matches!(cond, Cond::Eq | Cond::Ne) && s.as_const(a).is_some() {
        return Some(s.compare(cond, b, a));
    }
    let (x, y) = (s.bounds(a), s.bounds(b));
    let natural = x.is_natural() && y.is_natural();
    let known = match cond {
        _ if a == b => Some(matches!(cond, Cond::Eq | Cond::SLe | Cond::ULe)),
        Cond::ULt | Cond::ULe if natural => {
            return Some(s.compare(if cond == Cond::ULt { Cond::SLt } else { Cond::SLe }, a, b));
        }
        Cond::ULt if s.as_const(b) == Some(0) => Some(false),
        Cond::ULe if s.as_const(a) == Some(0) => Some(true),
        _ => x.compare(cond, y),
    };
    if let Some(holds) = known {
        return Some(s.constant(mask, holds.into()));
    }
    if s.context.is_legal {
        return None;
    }
    of_two_constants(s, cond, a, b).or_else(|| narrowed(s, cond, a, b))
}

/// A value that is one of two constants, as its condition and the constants.
fn as_either(s: &Simplifier, value: Value) -> Option<(Value, u64, u64)> {
    match s.op(value) {
        Op::Convert(how) if s.ty(s.arg(value, 0)).is_bool() => {
            Some((s.arg(value, 0), if how == Convert::SExt { s.ty(value).all_ones() } else { 1 }, 0))
        }
        Op::Select => Some((s.arg(value, 0), s.as_const(s.arg(value, 1))?, s.as_const(s.arg(value, 2))?)),
        _ => None,
    }
}

/// Compares a constant with a value that is one of two: C's conditions are such integers.
fn of_two_constants(s: &mut Simplifier, cond: Cond, a: Value, b: Value) -> Option<Value> {
    let (ty, swapped) = (s.ty(a), s.as_const(a).is_some());
    let (choice, constant) = if swapped { (b, s.as_const(a)?) } else { (a, s.as_const(b)?) };
    if let (Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)), 0) = (s.op(choice), constant) {
        let (p, q) = (as_either(s, s.arg(choice, 0))?, as_either(s, s.arg(choice, 1))?);
        if (p.1, p.2, q.2) != (q.1, 0, 0) {
            return None;
        }
        let both = s.binary(op, p.0, q.0);
        let set = s.constant(ty, p.1);
        let choice = s.select(both, set, 0);
        return Some(if swapped { s.compare(cond, a, choice) } else { s.compare(cond, choice, b) });
    }
    let (condition, if_true, if_false) = as_either(s, choice)?;
    let [if_true, if_false] = [if_true, if_false].map(|bits| {
        let args = if swapped { [constant, bits] } else { [bits, constant] };
        let holds = eval::evaluate(Op::Compare(cond), Type::BOOL, ty, &args);
        s.constant(s.ty(condition), holds.expect("comparisons always fold"))
    });
    Some(s.select(condition, if_true, if_false))
}

/// Compares 64-bit values in 32 bits where both fit.
fn narrowed(s: &mut Simplifier, cond: Cond, a: Value, b: Value) -> Option<Value> {
    if s.ty(a).lane() != Type::I64 {
        return None;
    }
    let both = s.bounds(a).union(s.bounds(b));
    let cond = match cond {
        _ if both.fits(Type::I32) => cond,
        _ if !both.is_within(u32::MAX.into()) => return None,
        Cond::SLt => Cond::ULt,
        Cond::SLe => Cond::ULe,
        _ => cond,
    };
    let [a, b] = [a, b].map(|value| s.convert(Convert::Trunc, value, Type::I32));
    Some(s.compare(cond, a, b))
}

pub fn select(s: &mut Simplifier, condition: Value, a: Value, b: Value) -> Option<Value> {
    let ty = s.ty(a);
    match (s.op(condition), s.as_const(a), s.as_const(b)) {
        (Op::Const(holds), ..) => return Some(if holds != 0 { a } else { b }),
        _ if a == b => return Some(a),
        (_, Some(1), _) if ty.is_bool() => return Some(s.or(condition, b)),
        (_, _, Some(0)) if ty.is_bool() => return Some(s.and(condition, a)),
        (_, Some(0), _) | (_, _, Some(1)) if ty.is_bool() => {
            let otherwise = s.not(condition);
            return Some(s.select(otherwise, b, a));
        }
        _ => {}
    }
    if let Some((inner, _)) = s.as_binary_const(condition, Binary::Xor)
        && !ty.is_bool()
    {
        return Some(s.select(inner, b, a));
    }
    let same_choice = |value| s.op(value) == Op::Select && s.arg(value, 0) == condition;
    if same_choice(a) || same_choice(b) {
        let (a, b) = (if same_choice(a) { s.arg(a, 1) } else { a }, if same_choice(b) { s.arg(b, 2) } else { b });
        return Some(s.select(condition, a, b));
    }
    let (Op::Compare(cond), false) = (s.op(condition), s.context.is_legal) else { return None };
    let compared = (s.arg(condition, 0), s.arg(condition, 1));
    let (least, greatest) = match cond {
        Cond::SLt | Cond::SLe if ty.is_int() => (Binary::SMin, Binary::SMax),
        Cond::ULt | Cond::ULe if ty.is_int() => (Binary::UMin, Binary::UMax),
        Cond::FLt => (Binary::FMin, Binary::FMax),
        _ => return None,
    };
    let op = if compared == (a, b) { least } else { (compared == (b, a)).then_some(greatest)? };
    Some(s.binary(op, a, b))
}

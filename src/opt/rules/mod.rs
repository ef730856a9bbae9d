//! Rewrites of one instruction. Each keeps the result's bits, and none makes a type that its input did not have,
//! but for `I32` in place of `I64`.

mod choice;
mod convert;
mod integer;
mod memory;
mod simplifier;

pub use convert::truncate;
pub use simplifier::{Simplifier, simplify, simplify_with};
use smallvec::SmallVec;

use crate::ir::{Binary, Emit, Op, Type, Unary, Value, WideOp, eval};

/// A value that is equal to the instruction and better, if a rule knows one.
pub fn apply(s: &mut Simplifier, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    if let Some(bits) = fold(s, op, ty, args) {
        return Some(s.constant(ty, bits));
    }
    if ty.is_vector()
        && !s.context.is_legal
        && let Some(bits) = fold_lanes(s, op, ty, args)
    {
        return Some(s.lanes(ty, |lane| bits[lane as usize]));
    }
    match (op, args) {
        (Op::Binary(binary), &[a, b]) => {
            // Constants go to the right, and otherwise the older value to the left, so that `b + a` finds `a + b`.
            let rank = |value| (s.as_const(value).is_some(), value);
            if binary.commutes() && rank(a) > rank(b) {
                Some(s.emit(op, ty, &[b, a]))
            } else if ty.is_float() {
                float(s, binary, a, b)
            } else {
                integer::binary(s, binary, a, b)
            }
        }
        (Op::Unary(Unary::FNeg), &[a]) if s.op(a) == op => Some(s.arg(a, 0)),
        (Op::Unary(Unary::FAbs), &[a]) if matches!(s.op(a), Op::Unary(Unary::FNeg | Unary::FAbs)) => {
            Some(s.fabs(s.arg(a, 0)))
        }
        (Op::Fma | Op::MulAdd, &[a, b, c]) => {
            let other = [(a, b), (b, a)].into_iter().find(|&(factor, _)| as_float(s, factor) == Some(1.0))?.1;
            Some(s.fadd(other, c))
        }
        (Op::Compare(cond), &[a, b]) => choice::compare(s, cond, a, b),
        (Op::Select, &[condition, a, b]) => choice::select(s, condition, a, b),
        (Op::Convert(how), &[a]) => convert::convert(s, how, ty, a),
        (Op::Member { .. }, &[pointer]) => Some(pointer),
        (Op::Offset { scale }, &[pointer, index]) => memory::offset(s, pointer, index, scale),
        (
            Op::Load(_)
            | Op::Store(_)
            | Op::Wide(WideOp::Load(_) | WideOp::Store(_) | WideOp::Gather { .. } | WideOp::Scatter { .. })
            | Op::Wide(WideOp::LoadPiece(_) | WideOp::StorePiece(_) | WideOp::Prefetch(_)),
            _,
        ) => memory::access(s, op, ty, args),
        (Op::Wide(op), _) => wide(s, op, ty, args),
        _ => None,
    }
}

fn fold(s: &Simplifier, op: Op, ty: Type, args: &[Value]) -> Option<u64> {
    let known = |&arg: &Value| s.as_const(arg).or((s.op(arg) == Op::Undef).then_some(0));
    let bits: SmallVec<[u64; 4]> = args.iter().map(known).collect::<Option<_>>()?;
    eval::evaluate(op, ty, s.ty(*args.first()?), &bits)
}

fn fold_lanes(s: &Simplifier, op: Op, ty: Type, args: &[Value]) -> Option<SmallVec<[u64; 16]>> {
    let of_lane = |lane: u8| {
        let known = |&arg: &Value| match s.op(arg) {
            Op::Wide(WideOp::Table(table)) => Some(s.function().tables[table][usize::from(lane)]),
            _ => s.as_const(arg),
        };
        let bits: SmallVec<[u64; 4]> = args.iter().map(known).collect::<Option<_>>()?;
        eval::evaluate(op, ty, s.ty(args[0]), &bits)
    };
    let has_table = args.iter().any(|&arg| matches!(s.op(arg), Op::Wide(WideOp::Table(_))));
    (has_table && !matches!(op, Op::Wide(_))).then(|| (0..ty.lanes).map(of_lane).collect())?
}

fn as_float(s: &Simplifier, value: Value) -> Option<f64> {
    s.as_const(value).map(|bits| eval::to_f64(s.ty(value), bits))
}

/// These hold for NaNs and for both zeros. Dividing by a power of two is multiplying by its inverse, if that is exact.
fn float(s: &mut Simplifier, op: Binary, a: Value, b: Value) -> Option<Value> {
    let number = as_float(s, b)?;
    match op {
        Binary::FMul | Binary::FDiv if number == 1.0 => Some(a),
        Binary::FAdd if number == 0.0 && number.is_sign_negative() => Some(a),
        Binary::FSub if number == 0.0 && number.is_sign_positive() => Some(a),
        Binary::FDiv => {
            let inverse = s.like(a, 1.0 / number);
            let is_power_of_two = number.is_normal() && number.to_bits() << 12 == 0;
            (is_power_of_two && as_float(s, inverse)? * number == 1.0).then(|| s.fmul(a, inverse))
        }
        _ => None,
    }
}

fn wide(s: &mut Simplifier, op: WideOp, ty: Type, args: &[Value]) -> Option<Value> {
    let a = args[0];
    match (op, s.op(a)) {
        (WideOp::MaskBits, Op::Const(set)) => Some(s.constant(ty, set * ((1 << s.ty(a).lanes) - 1))),
        (WideOp::MaskBits, Op::Wide(WideOp::Table(table))) => {
            let bits = s.function().tables[table].iter().rev().fold(0, |bits, lane| bits << 1 | lane);
            Some(s.constant(ty, bits))
        }
        (WideOp::First, Op::Wide(WideOp::Table(table))) => Some(s.constant(ty, s.function().tables[table][0])),
        // The product that uses it takes the sign for nothing, and a load goes into the splat.
        (WideOp::Splat, Op::Unary(Unary::FNeg)) => {
            let positive = s.splat(s.arg(a, 0), ty.lanes);
            Some(s.fneg(positive))
        }
        (WideOp::MaskBits, Op::Wide(WideOp::Splat)) => {
            let every = s.constant(ty, (1 << s.ty(a).lanes) - 1);
            Some(s.select(s.arg(a, 0), every, 0))
        }
        (WideOp::Splat | WideOp::First | WideOp::Half(_), same @ (Op::Const(_) | Op::Undef)) => {
            Some(s.function_mut().floating(same, ty))
        }
        (WideOp::First, Op::Wide(WideOp::Splat)) => Some(s.arg(a, 0)),
        (WideOp::Half(_), Op::Wide(WideOp::Splat)) => Some(s.splat(s.arg(a, 0), ty.lanes)),
        (WideOp::Half(half), Op::Wide(WideOp::Concat)) => Some(s.arg(a, half.into())),
        (WideOp::Half(half), Op::Wide(WideOp::Table(table))) => {
            let bits = s.function().tables[table][usize::from(half * ty.lanes)..].to_vec();
            Some(s.lanes(ty, |lane| bits[lane as usize]))
        }
        (WideOp::Permute(table), _) => {
            let sources = &s.function().tables[table];
            let whole =
                (0..2).find(|&side| (0..).zip(sources).all(|(lane, &from)| from == side * u64::from(ty.lanes) + lane));
            whole.map(|side| args[side as usize])
        }
        _ => None,
    }
}

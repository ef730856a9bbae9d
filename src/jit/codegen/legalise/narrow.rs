//! Computes 8- and 16-bit values in 32 bits, where they lie with zeros above them. A `half` lies there as its bits.
//!
//! ```text
//! r = sdiv.i8 a, b      ->      r = and.i32 (sdiv.i32 (signed a), (signed b)), 255
//! ```
//!
//! Every result has its upper bits cleared again, and an operation that reads a sign gets it extended first.

use cranelift_entity::SecondaryMap;

use crate::ir::{Binary, Cond, Convert, Emit, Function, Op, Type, Unary, Value, Values, WideOp};
use crate::opt::context::Context;
use crate::opt::rules::{Simplifier, simplify_with};

fn is_narrow(ty: Type) -> bool {
    matches!(ty.bits(), 8 | 16)
}

fn promoted(ty: Type) -> Type {
    if is_narrow(ty) { ty.with_scalar(Type::I32) } else { ty }
}

/// Returns whether there were any.
pub fn promote(function: &mut Function, context: &Context) -> bool {
    if !function.uses().any(|value| is_narrow(function.ty(value))) {
        return false;
    }
    let mut types = SecondaryMap::<Value, Option<(Type, Type)>>::new();
    for value in function.placed() {
        let (to, from) = (function.ty(value), function.ty(function.args(value).first().copied().unwrap_or(value)));
        types[value] = (is_narrow(to) || is_narrow(from)).then_some((to, from));
    }
    let mut wider = SecondaryMap::<Value, Option<Value>>::new();
    for value in function.insts.keys().filter(|&value| is_narrow(function.ty(value))).collect::<Vec<_>>() {
        let (op, ty) = (function.op(value), promoted(function.ty(value)));
        if op.is_floating() {
            wider[value] = Some(function.floating(op, ty));
        } else {
            function.insts[value].ty = ty;
        }
    }
    function.map_uses(|value| wider[value].unwrap_or(value));
    simplify_with(function, context, |s, value| {
        let ((to, from), args) = (types[value]?, Values::from_slice(s.function().args(value)));
        match s.op(value) {
            Op::Convert(how) => Some(convert(s, how, to, from, args[0])),
            op @ (Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Fma | Op::MulAdd) if from.is_float() => {
                Some(half(s, op, to, &args))
            }
            Op::Unary(op) => Some(unary(s, op, from, args[0])),
            Op::Binary(op) => Some(binary(s, op, from, args[0], args[1])),
            Op::Compare(cond @ (Cond::SLt | Cond::SLe)) => {
                let [a, b] = [args[0], args[1]].map(|value| with_sign(s, from, value));
                Some(s.compare(cond, a, b))
            }
            _ => None,
        }
    });
    true
}

fn with_sign(s: &mut Simplifier, ty: Type, value: Value) -> Value {
    let raised = s.shl(value, 32 - ty.bits());
    s.ashr(raised, 32 - ty.bits())
}

fn unary(s: &mut Simplifier, op: Unary, ty: Type, a: Value) -> Value {
    match op {
        Unary::Clz => {
            let zeros = s.clz(a);
            s.sub(zeros, 32 - ty.bits())
        }
        Unary::Ctz => {
            let stopped = s.or(a, 1u32 << ty.bits());
            s.ctz(stopped)
        }
        _ => s.unary(op, a),
    }
}

fn binary(s: &mut Simplifier, op: Binary, ty: Type, a: Value, b: Value) -> Value {
    use Binary::*;
    let a = if matches!(op, SDiv | SRem | SMin | SMax | SMulHi | AShr) { with_sign(s, ty, a) } else { a };
    let b = match op {
        SDiv | SRem | SMin | SMax | SMulHi => with_sign(s, ty, b),
        Shl | LShr | AShr | Rotl => s.and(b, ty.bits() - 1),
        _ => b,
    };
    let result = match op {
        SMulHi | UMulHi => {
            let product = s.mul(a, b);
            s.lshr(product, ty.bits())
        }
        Rotl => {
            let raised = s.shl(a, b);
            let spilled = s.lshr(raised, ty.bits());
            s.or(raised, spilled)
        }
        _ => s.binary(op, a, b),
    };
    s.and(result, ty.all_ones())
}

fn from_half(s: &mut Simplifier, bits: Value) -> Value {
    let ty = s.ty(bits).with_scalar(Type::F32);
    match s.as_const(bits) {
        Some(bits) => s.number(ty, crate::ir::eval::to_f64(Type::F16, bits)),
        None => s.wide(WideOp::FromHalf, ty, &[bits]),
    }
}

fn to_half(s: &mut Simplifier, number: Value) -> Value {
    let word = s.ty(number).with_scalar(Type::I32);
    let mut single = s.convert(Convert::Float, number, Type::F32);
    if s.ty(number).bits() == 64 {
        let back = s.convert(Convert::Float, single, Type::F64);
        let (size, size_back) = (s.fabs(number), s.fabs(back));
        let (grew, changed) = (s.fgt(size_back, size), s.unequal(back, number));
        single = rounded_to_odd(s, single, changed, grew);
    }
    s.wide(WideOp::ToHalf, word, &[single])
}

/// Turns a `float` that was rounded to nearest into one that keeps what decides a tie in `half`.
fn rounded_to_odd(s: &mut Simplifier, nearest: Value, changed: Value, grew: Value) -> Value {
    let word = s.ty(nearest).as_int();
    let (bits, less, sticky) = (s.bitcast(nearest, word), s.resize(grew, word, true), s.resize(changed, word, false));
    let toward_zero = s.add(bits, less);
    let odd = s.or(toward_zero, sticky);
    s.bitcast(odd, Type::F32)
}

/// The product of two `half`s is exact in `float`, and Knuth's two-sum gives what the addition drops.
fn fused(s: &mut Simplifier, a: Value, b: Value, c: Value) -> Value {
    let product = s.fmul(a, b);
    let sum = s.fadd(product, c);
    let kept_of_c = s.fsub(sum, product);
    let kept_of_product = s.fsub(sum, kept_of_c);
    let lost = [(product, kept_of_product), (c, kept_of_c)].map(|(whole, kept)| s.fsub(whole, kept));
    let error = s.fadd(lost[0], lost[1]);
    // It is far from underflow, and a NaN if the sum is not finite.
    let signed = s.fmul(error, sum);
    let size = s.fabs(signed);
    let (changed, grew) = (s.fgt(size, 0), s.flt(signed, 0));
    rounded_to_odd(s, sum, changed, grew)
}

/// `float` has more than twice the digits of `half`, so one operation in it rounds right.
fn half(s: &mut Simplifier, op: Op, to: Type, args: &[Value]) -> Value {
    match op {
        Op::Unary(Unary::FNeg) => return s.xor(args[0], 0x8000),
        Op::Unary(Unary::FAbs) => return s.and(args[0], 0x7fff),
        _ => {}
    }
    let numbers: Values = args.iter().map(|&bits| from_half(s, bits)).collect();
    let result = match op {
        Op::Compare(_) => return s.emit(op, to, &numbers),
        Op::Fma | Op::MulAdd => fused(s, numbers[0], numbers[1], numbers[2]),
        _ => s.emit(op, s.ty(numbers[0]), &numbers),
    };
    to_half(s, result)
}

fn convert(s: &mut Simplifier, how: Convert, to: Type, from: Type, a: Value) -> Value {
    let a = match how {
        Convert::Bitcast => return a,
        _ if !is_narrow(from) => a,
        _ if from.is_float() => from_half(s, a),
        Convert::SExt | Convert::SToF => with_sign(s, from, a),
        _ => a,
    };
    if !is_narrow(to) {
        return s.convert(how, a, to);
    }
    if to.is_float() {
        // An integer that `float` rounds is beyond every `half` anyway.
        let number = if how == Convert::Float { a } else { s.convert(how, a, Type::F32) };
        return to_half(s, number);
    }
    let (word, most) = (s.convert(how, a, Type::I32), to.all_ones());
    let word = match how {
        Convert::FToU => s.umin(word, most),
        Convert::FToS => {
            let below = s.smin(word, most >> 1);
            s.smax(below, !(most >> 1))
        }
        _ => word,
    };
    s.and(word, most)
}

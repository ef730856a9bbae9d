//! Rules for addresses and accesses. Constant displacements move outwards, until they are part of the access.
//!
//! Addresses and 64-bit indices wrap alike, so their terms may change places freely. A 32-bit index is extended after
//! it has wrapped, so a constant leaves it only where the rest is known to fit.

use super::Simplifier;
use crate::ir::{Binary, Convert, Emit, Op, Space, Type, Value, Values, WideOp};
use crate::opt::analysis::bounds::Bounds;
use crate::opt::context::MOST_DISPLACEMENT;

/// How many levels of an index are searched for constants.
const MOST_LEVELS: u32 = 5;

/// A pointer that is a constant number of bytes from another.
fn as_displaced(s: &Simplifier, pointer: Value) -> Option<(Value, i64)> {
    let Op::Offset { scale } = s.op(pointer) else { return None };
    Some((s.arg(pointer, 0), s.function().as_signed(s.arg(pointer, 1))?.wrapping_mul(scale.into())))
}

pub fn offset(s: &mut Simplifier, pointer: Value, index: Value, scale: u32) -> Option<Value> {
    let (ty, inner) = (s.ty(pointer), as_displaced(s, pointer));
    let index_by = |s: &mut Simplifier, pointer, index, scale| s.emit(Op::Offset { scale }, ty, &[pointer, index]);
    if let Some(count) = s.function().as_signed(index) {
        let bytes = count.wrapping_mul(scale.into());
        return match inner {
            _ if bytes == 0 => Some(pointer),
            Some((base, more)) => Some(s.offset(base, bytes.wrapping_add(more), 1)),
            None => (scale != 1 || s.ty(index).bits() != 64).then(|| s.offset(pointer, bytes, 1)),
        };
    }
    if let Some((base, bytes)) = inner {
        let indexed = index_by(s, base, index, scale);
        return Some(s.offset(indexed, bytes, 1));
    }
    match s.op(index) {
        _ if scale == 0 => return Some(pointer),
        _ if s.context.is_legal => return None,
        Op::Convert(how @ (Convert::SExt | Convert::ZExt)) if s.ty(index).bits() == 64 => {
            let narrow = s.arg(index, 0);
            if s.bounds(index).fits(Type::I32) {
                let narrow = s.convert(how, narrow, Type::I32);
                return Some(index_by(s, pointer, narrow, scale));
            }
        }
        _ => {}
    }
    let (constant, bounds) = (constant_term(s, index, MOST_LEVELS), s.bounds(index));
    let rest_fits = || {
        let [min, max] = [bounds.min, bounds.max].map(|end| end - constant);
        Bounds { min, max }.fits(Type::I32)
    };
    (constant != 0 && (s.ty(index).bits() == 64 || rest_fits())).then(|| {
        let rest = without_constant_term(s, index, MOST_LEVELS);
        let indexed = index_by(s, pointer, rest, scale);
        s.offset(indexed, constant.wrapping_mul(scale.into()), 1)
    })
}

/// The constant that an index adds to its other terms, modulo its width.
fn constant_term(s: &Simplifier, index: Value, levels: u32) -> i64 {
    let (Op::Binary(op), 1..) = (s.op(index), levels) else { return s.function().as_signed(index).unwrap_or(0) };
    let of = |operand| constant_term(s, s.arg(index, operand), levels - 1);
    let constant = match (op, s.function().as_signed(s.arg(index, 1))) {
        (Binary::Add, _) => of(0).wrapping_add(of(1)),
        (Binary::Sub, _) => of(0).wrapping_sub(of(1)),
        (Binary::Mul, Some(factor)) => of(0).wrapping_mul(factor),
        (Binary::Shl, Some(count)) => of(0) << (count as u32 % s.ty(index).bits()),
        _ => 0,
    };
    s.ty(index).signed(constant as u64)
}

/// The index less its [`constant_term`], modulo its width.
fn without_constant_term(s: &mut Simplifier, index: Value, levels: u32) -> Value {
    if constant_term(s, index, levels) == 0 {
        return index;
    }
    let Op::Binary(op) = s.op(index) else { return s.like(index, 0) };
    let (a, mut b) = (without_constant_term(s, s.arg(index, 0), levels - 1), s.arg(index, 1));
    if matches!(op, Binary::Add | Binary::Sub) {
        b = without_constant_term(s, b, levels - 1);
    }
    s.binary(op, a, b)
}

/// Moves the constant term of an index that is in bounds to the access, while that leaves the rest in bounds too.
fn displace_in_bounds(s: &mut Simplifier, mut op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let (Op::Load(access) | Op::Store(access), Op::Offset { scale }) = (&mut op, s.op(args[0])) else { return None };
    let (start, marked) = (s.arg(args[0], 0), s.arg(args[0], 1));
    let index = (s.op(marked) == Op::InBounds).then(|| s.arg(marked, 0))?;
    let constant = constant_term(s, index, MOST_LEVELS);
    let offset = constant.checked_mul(scale.into())?.checked_add(access.offset.into())?;
    (constant != 0 && offset.unsigned_abs() <= MOST_DISPLACEMENT).then_some(())?;
    access.offset = offset as i32;
    let (rest, mut args) = (without_constant_term(s, index, MOST_LEVELS), Values::from_slice(args));
    let rest = s.emit(Op::InBounds, Type::I32, &[rest]);
    args[0] = s.emit(Op::Offset { scale }, Type::PTR, &[start, rest]);
    Some(s.emit(op, ty, &args))
}

pub fn access(s: &mut Simplifier, mut op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    // Nothing writes to constant memory, and only an address in it is not known before the program is loaded.
    if let (Op::Load(access), Op::GlobalAddr(id)) = (op, s.op(args[0])) {
        let global = s
            .context
            .globals
            .get(id)
            .filter(|global| global.space == Space::Constant && global.relocations.is_empty())?;
        let start = usize::try_from(access.offset).ok().filter(|_| !access.volatile)?;
        let bytes = (start..start + ty.bytes() as usize).rev().map(|at| global.bytes.get(at).copied().unwrap_or(0));
        return Some(s.constant(ty, bytes.fold(0, |bits, byte| bits << 8 | u64::from(byte))));
    }
    if let [.., mask] = *args
        && s.ty(mask).is_bool()
        && s.as_const(mask) == Some(0)
    {
        return Some(if ty == Type::VOID { mask } else { s.constant(ty, 0) });
    }
    if let (Op::Wide(WideOp::Load(_)), [rest @ .., mask]) | (Op::Wide(WideOp::Store(_)), [rest @ .., mask]) = (op, args)
        && s.ty(*mask).is_bool()
        && s.as_const(*mask) == Some(1)
    {
        return Some(s.emit(op, ty, rest));
    }
    let Some((base, bytes)) = as_displaced(s, args[0]) else { return displace_in_bounds(s, op, ty, args) };
    let offset = match &mut op {
        Op::Load(access) | Op::Store(access) => &mut access.offset,
        Op::Wide(
            WideOp::Load(place) | WideOp::Store(place) | WideOp::Gather { place, .. } | WideOp::Scatter { place, .. },
        ) => &mut place.offset,
        Op::Wide(WideOp::LoadPiece(piece) | WideOp::StorePiece(piece)) => &mut piece.offset,
        Op::Wide(WideOp::Prefetch(offset)) => offset,
        _ => return None,
    };
    // Well inside an `i32`, since widening adds to it.
    *offset = i32::try_from(bytes.checked_add((*offset).into())?).ok().filter(|sum| sum.unsigned_abs() < 1 << 30)?;
    let mut args = Values::from_slice(args);
    args[0] = base;
    Some(s.emit(op, ty, &args))
}

//! Rules for addresses and accesses. Constant displacements move outwards, until they are part of the access.

use super::super::Simplifier;
use super::integer::as_sum;
use crate::ir::{Binary, Convert, Emit, Op, Space, Type, Value, WideOp};

/// The greatest constant that is taken out of a 32-bit index. An index so near to wrapping around that this would
/// change it lies outside any object that such indices are made for.
const SPLIT_LIMIT: i64 = 1 << 22;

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
    let (rest, constant) = split_constant(s, index, 4).filter(|&(_, constant)| constant != 0)?;
    let indexed = index_by(s, pointer, rest, scale);
    Some(s.offset(indexed, constant.wrapping_mul(scale.into()), 1))
}

/// An index as the sum of a value and a constant.
fn split_constant(s: &mut Simplifier, index: Value, depth: u32) -> Option<(Value, i64)> {
    let (Op::Binary(op), 1..) = (s.op(index), depth) else { return None };
    let (a, b) = (s.arg(index, 0), s.arg(index, 1));
    let wide = s.ty(index).bits() == 64;
    let small = |constant: i64| (wide || constant.unsigned_abs() <= SPLIT_LIMIT as u64).then_some(constant);
    match (op, s.function().as_signed(b)) {
        (Binary::Mul | Binary::Shl, Some(factor)) => {
            let (rest, constant) = split_constant(s, a, depth - 1)?;
            let constant = small(constant.checked_mul(if op == Binary::Shl { 1 << factor } else { factor })?)?;
            Some((s.binary(op, rest, b), constant))
        }
        (_, constant) if as_sum(s, index).is_some() || op == Binary::Sub => {
            if let Some(constant) = constant {
                return Some((a, small(constant)?));
            }
            let [x, y] = [a, b].map(|term| split_constant(s, term, depth - 1));
            x.or(y)?;
            let (x, y) = (x.unwrap_or((a, 0)), y.unwrap_or((b, 0)));
            let constant = small(if op == Binary::Sub { x.1.checked_sub(y.1)? } else { x.1.checked_add(y.1)? })?;
            Some((s.binary(op, x.0, y.0), constant))
        }
        _ => None,
    }
}

pub fn access(s: &mut Simplifier, mut op: Op, ty: Type, args: &[Value]) -> Option<Value> {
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
    if let (Op::Wide(WideOp::Load(_)), [rest @ .., mask]) | (Op::Wide(WideOp::Store(_)), [rest @ .., mask]) = (op, args)
        && s.ty(*mask).is_bool()
        && s.as_const(*mask) == Some(1)
    {
        return Some(s.emit(op, ty, rest));
    }
    let (base, bytes) = as_displaced(s, args[0])?;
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
    let mut args = crate::ir::Values::from_slice(args);
    args[0] = base;
    Some(s.emit(op, ty, &args))
}

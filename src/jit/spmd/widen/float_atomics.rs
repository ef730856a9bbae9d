//! Widens the atomic operations on floating-point numbers, for which no back end has an instruction.

use super::sub_group::combine;
use crate::ir::{Atomic, AtomicOp, Binary, Builder, Edge, Emit, MemoryOrder, Op, Type, Value};

/// The bits that an operation on floating-point numbers leaves in memory that held `old`.
pub fn updated(b: &mut Builder, op: AtomicOp, old: Value, operand: Value) -> Value {
    let (bits, op) = (b.ty(old), arithmetic(op));
    let [old, operand] = [old, operand].map(|value| b.bitcast(value, float_type(bits)));
    let new = combine(b, op, old, operand);
    b.bitcast(new, bits)
}

fn arithmetic(op: AtomicOp) -> Binary {
    match op {
        AtomicOp::FMin => Binary::FMin,
        AtomicOp::FMax => Binary::FMax,
        _ => Binary::FAdd,
    }
}

fn float_type(bits: Type) -> Type {
    bits.with_scalar([Type::F16, Type::F32, Type::F64][bits.bytes().ilog2() as usize - 1])
}

/// Replaces what is at `pointer` by what `update` makes of it, and gives what was there. Sixteen bits are exchanged with
/// the aligned word around them, which fails if anyone has changed the other half meanwhile.
pub fn exchange_until_done(
    b: &mut Builder,
    atomic: Atomic,
    ty: Type,
    mut pointer: Value,
    update: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let (mut word, mut shift) = (ty, b.constant(ty, 0));
    if ty == Type::I16 {
        let address = b.bitcast(pointer, Type::I64);
        let within = b.and(address, 2);
        let (back, within) = (b.neg(within), b.resize(within, Type::I32, false));
        (word, shift, pointer) = (Type::I32, b.shl(within, 3), b.offset(pointer, back, 1));
    }
    let first = b.emit(Op::Atomic(Atomic { op: AtomicOp::Load, ..atomic }), word, &[pointer]);
    let [attempt, locked, done] = [(); 3].map(|()| b.new_block());
    b.jump(Edge::new(attempt, &[first]));
    b.switch_to(attempt);
    let seen = b.function.add_param(attempt, word);
    let lowered = b.lshr(seen, shift);
    let old = b.resize(lowered, ty, false);
    let mut new = update(b, old);
    if word != ty {
        let changes = b.xor(old, new);
        let changes = b.resize(changes, word, false);
        let changes = b.shl(changes, shift);
        new = b.xor(seen, changes);
    }
    // A release publishes earlier stores, even where it writes the value that is there.
    let may_skip = atomic.op == AtomicOp::Load || matches!(atomic.order, MemoryOrder::Relaxed | MemoryOrder::Acquire);
    let writes = if may_skip { b.unequal(new, seen) } else { b.constant(Type::BOOL, 1) };
    b.branch(writes, locked, done);
    b.switch_to(locked);
    let found = b.emit(Op::Atomic(Atomic { op: AtomicOp::CompareExchange, ..atomic }), word, &[pointer, seen, new]);
    let has_failed = b.unequal(found, seen);
    b.branch(has_failed, Edge::new(attempt, &[found]), done);
    b.switch_to(done);
    old
}

//! Widens the atomic operations on floating-point numbers, for which no back end has an instruction.
//!
//! ```text
//! old = atomic[fadd] p, x      ->      for each address among the lanes:
//!                                          do { seen = *p; sum = seen + x[i] + x[j] + .. } until cmpxchg p, seen, sum
//! ```
//!
//! So lanes that have one address share one locked instruction. Their operands are still added one after another, in the
//! order of lanes: a sum of them that is made first would round as no order of the operations does.

use super::Widener;
use super::forms::Form;
use super::lanewise::{each_bit, element};
use super::memory::{read, write};
use super::sub_group::{combine, total};
use crate::ir::{Atomic, AtomicOp, Binary, Builder, Edge, Emit, MemoryOrder, Op, Type, Value, WideOp};
use crate::jit::spmd::unit::Note;

/// The operations of some lanes on one address.
#[derive(Clone, Copy)]
struct Chain {
    op: Binary,
    /// Where the operands of all lanes lie, and where they get what they have found, if they want it.
    operands: Value,
    found: Option<Value>,
}

impl Chain {
    /// The bits that the lanes with a bit in `lanes` leave in memory that held `old`.
    fn apply(self, b: &mut Builder, old: Value, lanes: Value) -> Value {
        let (bits, ty) = (b.ty(old), float_type(b.ty(old)));
        let first = b.bitcast(old, ty);
        let so_far = b.variable(first);
        each_bit(b, lanes, |b, lane| {
            let before = b.get(so_far);
            if let Some(found) = self.found {
                let address = element(b, found, lane, ty);
                write(b, address, 0, before);
            }
            let address = element(b, self.operands, lane, ty);
            let operand = read(b, ty, address, 0);
            let after = combine(b, self.op, before, operand);
            b.set(so_far, after);
        });
        let last = b.get(so_far);
        b.bitcast(last, bits)
    }
}

impl Widener<'_, '_> {
    pub(super) fn float_atomic(&mut self, value: Value, atomic: Atomic, copy: usize) -> Form {
        let (args, ty, mask) = (self.source.args(value), self.source.ty(value), self.masks[copy]);
        let (step, is_heeded) = (self.lane_step(args[0]), self.use_counts[value] > 0);
        let is_ours = self.is_in_scratch(args[0], atomic.space);
        if step.map_or(is_ours, |step| step != 0) {
            return self.apart(value, atomic, copy);
        }
        let (operands, op) = (self.vector(args[1], copy), arithmetic(atomic.op));
        let common = step.map(|_| self.scalar(args[0], copy)).map(|pointer| self.if_wanted(pointer, 0, mask));
        if let Some(pointer) = common.filter(|_| op != Binary::FAdd && !is_heeded) {
            let extreme = extreme(self.b, op, operands, mask);
            self.performer(value, atomic)(self.b, &[pointer, extreme]);
            return Form::Vector(mask);
        }
        let chain = Chain { op, operands: self.spare(2), found: is_heeded.then(|| self.spare(1)) };
        write(self.b, chain.operands, 0, operands);
        let perform = |b: &mut Builder, pointer, lanes| {
            if is_ours {
                let old = read(b, ty, pointer, 0);
                let new = chain.apply(b, old, lanes);
                write(b, pointer, 0, new);
            } else {
                exchange_until_done(b, atomic, ty, pointer, |b, old| chain.apply(b, old, lanes));
            }
        };
        let live = self.b.mask_bits(mask);
        match common {
            Some(pointer) => perform(self.b, pointer, live),
            None => self.each_address(args[0], copy, live, perform),
        }
        let vector = self.vector_type(ty);
        Form::Vector(chain.found.map_or(mask, |found| read(self.b, vector, found, 0)))
    }

    /// Runs `body` with each address that the `live` lanes have, and a bit for each lane that has it.
    fn each_address(
        &mut self,
        pointer: Value,
        copy: usize,
        live: Value,
        body: impl FnOnce(&mut Builder, Value, Value),
    ) {
        self.note(Note::LaneByLane);
        let ((base, indices, scale), spilled) = (self.scattered_operands(pointer, copy), self.spare(3));
        let b = &mut *self.b;
        write(b, spilled, 0, indices);
        let (ty, each, done) = (b.ty(indices), b.new_block(), b.new_block());
        let (left, any) = (b.function.add_param(each, Type::I32), b.unequal(live, 0));
        b.branch(any, Edge::new(each, &[live]), done);
        b.switch_to(each);
        let lane = b.ctz(left);
        let place = element(b, spilled, lane, ty.lane());
        let index = read(b, ty.lane(), place, 0);
        let (address, everywhere) =
            (b.emit(Op::Offset { scale: scale.into() }, Type::PTR, &[base, index]), b.splat(index, ty.lanes));
        let are_same = b.equal(indices, everywhere);
        let same = b.mask_bits(are_same);
        let lanes = b.and(same, left);
        body(b, address, lanes);
        let rest = b.xor(left, lanes);
        let more = b.unequal(rest, 0);
        b.branch(more, Edge::new(each, &[rest]), done);
        b.switch_to(done);
    }
}

/// The bits of the least or the greatest number in the live lanes.
fn extreme(b: &mut Builder, op: Binary, bits: Value, mask: Value) -> Value {
    let ty = float_type(b.ty(bits));
    let numbers = b.bitcast(bits, ty);
    let numbers = b.select(mask, numbers, f64::NAN);
    let extremes = total(b, op, vec![numbers]);
    let extreme = b.wide(WideOp::First, ty.lane(), &[extremes]);
    b.bitcast(extreme, ty.lane().as_int())
}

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

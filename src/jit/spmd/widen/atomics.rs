//! Widens atomic operations, with as few locked instructions as will do.
//!
//! The lanes' operations may be combined because one after another in lane order is an order that they could have had,
//! and integer operations are associative. Local and private memory need no lock, since a group lives on one thread.

use super::Widener;
use super::float_atomics::{exchange_until_done, updated};
use super::forms::Form;
use super::lanewise::reduce;
use super::memory::{read, write};
use crate::ir::{Atomic, AtomicOp, Binary, Builder, Edge, Emit, MemoryOrder, Op, Type, Value, WideOp};

impl Widener<'_, '_> {
    /// A sub-group often leaves the operation to one work-item. The copies without a live lane then skip it.
    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic, copy: usize) -> Form {
        let mask = self.masks[copy];
        if !self.unit.has_sub_groups || self.copies() == 1 || self.is_full(mask) {
            return self.atomic_in_copy(value, atomic, copy);
        }
        let (is_wanted, [perform, done]) = (self.b.any(mask), [(); 2].map(|()| self.b.new_block()));
        let ty = self.vector_type(self.source.ty(value));
        let (nothing, current) = (self.b.constant(ty, 0), self.b.block());
        for block in [perform, done] {
            self.b.function.blocks[block].cold = self.b.function.blocks[current].cold;
        }
        self.b.branch(is_wanted, perform, Edge::new(done, &[nothing]));
        self.b.switch_to(perform);
        let found = match self.atomic_in_copy(value, atomic, copy) {
            Form::Vector(found) if self.use_counts[value] > 0 => found,
            _ => nothing,
        };
        self.b.jump(Edge::new(done, &[found]));
        self.b.switch_to(done);
        Form::Vector(self.b.function.add_param(done, ty))
    }

    /// Lanes that have one address take one turn together. Where that is not known, it is tested.
    fn atomic_in_copy(&mut self, value: Value, atomic: Atomic, copy: usize) -> Form {
        let pointer = self.source.args(value)[0];
        if self.items() == 1 {
            let args: Vec<_> = self.source.args(value).iter().map(|&arg| self.scalar(arg, copy)).collect();
            return Form::Scalar(self.performer(value, atomic)(self.b, &args));
        }
        if atomic.op.is_float() {
            return self.float_atomic(value, atomic, copy);
        }
        let may_join = !matches!(atomic.op, AtomicOp::Load | AtomicOp::CompareExchange);
        match self.lane_step(pointer) {
            Some(0) if may_join => {
                let pointer = self.scalar(pointer, copy);
                Form::Vector(self.together(value, atomic, pointer, copy))
            }
            None if may_join => {
                let (first, differs) = self.first_address(pointer, copy);
                let apart = |this: &mut Self| match this.apart(value, atomic, copy) {
                    Form::Vector(found) if this.use_counts[value] > 0 => vec![found],
                    _ => Vec::new(),
                };
                let together = |this: &mut Self| {
                    let found = this.together(value, atomic, first, copy);
                    if this.use_counts[value] > 0 { vec![found] } else { Vec::new() }
                };
                Form::Vector(self.either(differs, apart, together).pop().unwrap_or(self.masks[copy]))
            }
            _ => self.apart(value, atomic, copy),
        }
    }

    pub(super) fn performer(&self, value: Value, atomic: Atomic) -> impl Fn(&mut Builder, &[Value]) -> Value + use<> {
        let (is_ours, ty) = (self.is_in_scratch(self.source.args(value)[0], atomic.space), self.source.ty(value));
        move |b, args| if is_ours { unlocked(b, atomic.op, ty, args) } else { shared(b, atomic, ty, args) }
    }

    pub(super) fn apart(&mut self, value: Value, atomic: Atomic, copy: usize) -> Form {
        let ty = if self.use_counts[value] > 0 { self.source.ty(value) } else { Type::VOID };
        self.lane_by_lane(self.source.args(value), copy, self.masks[copy], ty, self.performer(value, atomic))
    }

    /// The first lane's address, and whether a live lane has another.
    fn first_address(&mut self, pointer: Value, copy: usize) -> (Value, Value) {
        let (base, indices, scale) = self.scattered_operands(pointer, copy);
        let first = self.b.wide(WideOp::First, self.b.ty(indices).lane(), &[indices]);
        let firsts = self.spread(first, 0);
        let others = self.b.unequal(indices, firsts);
        let others = self.b.and(others, self.masks[copy]);
        (self.b.emit(Op::Offset { scale: scale.into() }, Type::PTR, &[base, first]), self.b.any(others))
    }

    /// Performs one operation that has the effect of all the lanes' own, and gives what each would have found.
    fn together(&mut self, value: Value, atomic: Atomic, pointer: Value, copy: usize) -> Value {
        let (operand, ty, mask) = (self.source.args(value)[1], self.source.ty(value), self.masks[copy]);
        let (pointer, perform) = (self.if_wanted(pointer, 0, mask), self.performer(value, atomic));
        let Some((op, neutral)) = combining(atomic.op, ty) else {
            let last = self.last_live_lane(operand, copy);
            let old = perform(self.b, &[pointer, last]);
            return self.handed_on(value, old, copy);
        };
        let (total, earlier) = if op == Binary::Add && self.lane_step(operand) == Some(0) {
            self.multiples(operand, copy)
        } else {
            let (operands, neutral) = (self.vector(operand, copy), self.b.constant(self.vector_type(ty), neutral));
            let operands = self.b.select(mask, operands, neutral);
            scan(self.b, op, operands, neutral)
        };
        let old = perform(self.b, &[pointer, total]);
        let old = self.spread(old, 0);
        self.b.binary(op, old, earlier)
    }

    /// What [`scan`] gives for the sum of an operand that is the same in all live lanes.
    fn multiples(&mut self, operand: Value, copy: usize) -> (Value, Value) {
        let (each, live) = (self.scalar(operand, copy), self.b.mask_bits(self.masks[copy]));
        let lives = self.spread(live, 0);
        let below = self.b.lanes(self.b.ty(lives), |lane| (1 << lane) - 1);
        let (earlier, eaches) = (self.b.and(lives, below), self.spread(each, 0));
        let mut times = |bits, each| {
            let count = self.b.popcount(bits);
            let count = self.b.resize(count, self.b.ty(each).lane(), false);
            self.b.mul(count, each)
        };
        (times(live, each), times(earlier, eaches))
    }

    /// What the lanes of an exchange find: the first `old`, and each other one the operand of the live lane before it.
    fn handed_on(&mut self, value: Value, old: Value, copy: usize) -> Value {
        let (operand, ty, mask) = (self.source.args(value)[1], self.source.ty(value), self.masks[copy]);
        if self.is_full(mask) || self.use_counts[value] == 0 {
            let (operands, old) = (self.vector(operand, copy), self.spread(old, 0));
            return shifted(self.b, operands, 1, old);
        }
        let cell = self.unit.reserve(8, 8);
        let cell = self.scratch(cell);
        write(self.b, cell, 0, old);
        let exchange = |b: &mut Builder, own: &[Value]| unlocked(b, AtomicOp::Exchange, ty, &[cell, own[0]]);
        let Form::Vector(found) = self.lane_by_lane(&[operand], copy, mask, ty, exchange) else {
            unreachable!("there are lanes")
        };
        found
    }
}

/// Moves each lane up, and takes the lowest ones from `filling`.
fn shifted(b: &mut Builder, vector: Value, distance: u64, filling: Value) -> Value {
    let lanes = u64::from(b.ty(vector).lanes);
    b.permute(filling, vector, |lane| lanes + lane - distance)
}

/// Combines all lanes, and for each lane those before it.
fn scan(b: &mut Builder, op: Binary, operands: Value, neutral: Value) -> (Value, Value) {
    let mut earlier = shifted(b, operands, 1, neutral);
    for level in 0..b.ty(operands).lanes.ilog2() {
        let further = shifted(b, earlier, 1 << level, neutral);
        earlier = b.binary(op, earlier, further);
    }
    (reduce(b, op, operands), earlier)
}

/// The arithmetic of an atomic operation, and the operand that changes nothing.
fn combining(op: AtomicOp, ty: Type) -> Option<(Binary, u64)> {
    let op = match op {
        AtomicOp::Add => Binary::Add,
        AtomicOp::And => Binary::And,
        AtomicOp::Or => Binary::Or,
        AtomicOp::Xor => Binary::Xor,
        AtomicOp::SMin => Binary::SMin,
        AtomicOp::SMax => Binary::SMax,
        AtomicOp::UMin => Binary::UMin,
        AtomicOp::UMax => Binary::UMax,
        _ => return None,
    };
    Some((op, op.neutral(ty)?))
}

/// What an operation leaves in memory that held `old`.
fn result(b: &mut Builder, op: AtomicOp, old: Value, operands: &[Value]) -> Value {
    match (combining(op, b.ty(old)), op) {
        (Some((op, _)), _) => b.binary(op, old, operands[0]),
        (_, AtomicOp::Load) => old,
        (_, AtomicOp::Exchange) => operands[0],
        (_, AtomicOp::CompareExchange) => {
            let matches = b.equal(old, operands[0]);
            b.select(matches, operands[1], old)
        }
        _ => updated(b, op, old, operands[0]),
    }
}

/// An atomic operation on memory that no other thread can reach.
fn unlocked(b: &mut Builder, op: AtomicOp, ty: Type, args: &[Value]) -> Value {
    let old = read(b, ty, args[0], 0);
    if op != AtomicOp::Load {
        let new = result(b, op, old, &args[1..]);
        write(b, args[0], 0, new);
    }
    old
}

/// An atomic operation that other threads may meet. One that would leave memory as it is only loads, so it takes no
/// lock and lets them keep their copies of the cache line. A spin lock, or a maximum, is mostly in that case.
fn shared(b: &mut Builder, atomic: Atomic, ty: Type, args: &[Value]) -> Value {
    if ty == Type::I16 || atomic.op.is_float() {
        return exchange_until_done(b, atomic, ty, args[0], |b, old| result(b, atomic.op, old, &args[1..]));
    }
    let may_look_first = match atomic.op {
        AtomicOp::CompareExchange => true,
        AtomicOp::Load | AtomicOp::Exchange | AtomicOp::Add | AtomicOp::Xor => false,
        // A release publishes earlier stores, even where it writes the value that is there.
        _ => matches!(atomic.order, MemoryOrder::Relaxed | MemoryOrder::Acquire),
    };
    if !may_look_first {
        return b.emit(Op::Atomic(atomic), ty, args);
    }
    let seen = b.emit(Op::Atomic(Atomic { op: AtomicOp::Load, ..atomic }), ty, &args[..1]);
    let writes = match combining(atomic.op, ty) {
        Some((op, _)) => {
            let new = b.binary(op, seen, args[1]);
            b.unequal(new, seen)
        }
        None => b.equal(seen, args[1]),
    };
    let (locked, done) = (b.new_block(), b.new_block());
    b.branch(writes, locked, Edge::new(done, &[seen]));
    b.switch_to(locked);
    let old = b.emit(Op::Atomic(atomic), ty, args);
    b.jump(Edge::new(done, &[old]));
    b.switch_to(done);
    b.function.add_param(done, ty)
}

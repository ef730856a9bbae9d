//! Widens atomic operations and fences, with as few locked instructions as will do.

use super::Widener;
use super::forms::Form;
use super::memory::{read, write};
use crate::ir::{Atomic, AtomicOp, Binary, Builder, Edge, Emit, Op, Order, Ordering, Scope, Type, Value, WideOp};

impl Widener<'_, '_> {
    /// A group lives on one thread, so only a fence towards other groups needs an instruction.
    pub(super) fn fence(&mut self, ordering: Ordering) {
        if (ordering.global || ordering.image) && ordering.scope >= Scope::Device && ordering.order != Order::Relaxed {
            self.b.emit(Op::Fence(ordering), Type::VOID, &[]);
        }
    }

    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic, copy: usize) -> Form {
        let (args, ty, mask) = (self.source.args(value), self.source.ty(value), self.masks[copy]);
        let (is_ours, is_used) = (self.is_in_scratch(args[0], atomic.space), self.use_counts[value] > 0);
        let perform = |b: &mut Builder, args: &[Value]| {
            if is_ours { unlocked(b, atomic.op, ty, args) } else { shared(b, atomic, ty, args) }
        };
        let combines = self.lanes() > 1 && self.lane_step(args[0]) == Some(0);
        match combining(atomic.op, ty) {
            Some((Binary::Add, _)) if combines && self.lane_step(args[1]) == Some(0) => {
                let (pointer, each, live) =
                    (self.scalar(args[0], copy), self.scalar(args[1], copy), self.b.mask_bits(mask));
                let (pointer, count) = (self.if_wanted(pointer, 0, mask), self.b.popcount(live));
                let count = self.b.resize(count, ty, false);
                let total = self.b.mul(each, count);
                let old = perform(self.b, &[pointer, total]);
                let [old, each, live] = [old, each, live].map(|scalar| self.spread(scalar, 0));
                let below = self.b.lanes(self.b.ty(live), |lane| (1 << lane) - 1);
                let earlier = self.b.and(live, below);
                let earlier = self.b.popcount(earlier);
                let earlier = self.b.resize(earlier, ty, false);
                let added = self.b.mul(earlier, each);
                Form::Vector(self.b.add(old, added))
            }
            Some((op, neutral)) if combines && !(is_used && is_ours) => {
                let operands = self.vector(args[1], copy);
                let mut total = self.b.select(mask, operands, neutral);
                for gap in (0..self.lanes().ilog2()).map(|level| 1 << level) {
                    let swapped = self.b.permute(total, total, |lane| lane ^ gap);
                    total = self.b.binary(op, total, swapped);
                }
                let total = self.b.wide(WideOp::First, ty, &[total]);
                self.for_all_lanes(value, atomic.op, copy, total, perform)
            }
            None if combines && atomic.op == AtomicOp::Exchange && !is_ours => {
                let last = self.last_live_lane(args[1], copy);
                self.for_all_lanes(value, atomic.op, copy, last, perform)
            }
            _ => self.lane_by_lane(args, copy, mask, if is_used { ty } else { Type::VOID }, perform),
        }
    }

    /// Performs one operation with an `operand` that has the effect of all the lanes' own. What each lane would have
    /// found comes from replaying theirs on a copy of the old value.
    fn for_all_lanes(
        &mut self,
        value: Value,
        op: AtomicOp,
        copy: usize,
        operand: Value,
        perform: impl Fn(&mut Builder, &[Value]) -> Value,
    ) -> Form {
        let (args, ty, mask) = (self.source.args(value), self.source.ty(value), self.masks[copy]);
        let pointer = self.scalar(args[0], copy);
        let pointer = self.if_wanted(pointer, 0, mask);
        let old = perform(self.b, &[pointer, operand]);
        if self.use_counts[value] == 0 {
            return Form::Vector(old);
        }
        let cell = self.unit.reserve(8, 8);
        let cell = self.scratch(cell);
        write(self.b, cell, 0, old);
        self.lane_by_lane(&args[1..], copy, mask, ty, |b, own| unlocked(b, op, ty, &[cell, own[0]]))
    }
}

/// The arithmetic of an atomic operation, and the operand that changes nothing.
fn combining(op: AtomicOp, ty: Type) -> Option<(Binary, u64)> {
    let most = ty.all_ones();
    Some(match op {
        AtomicOp::Add => (Binary::Add, 0),
        AtomicOp::And => (Binary::And, most),
        AtomicOp::Or => (Binary::Or, 0),
        AtomicOp::Xor => (Binary::Xor, 0),
        AtomicOp::SMin => (Binary::SMin, most >> 1),
        AtomicOp::SMax => (Binary::SMax, !(most >> 1)),
        AtomicOp::UMin => (Binary::UMin, most),
        AtomicOp::UMax => (Binary::UMax, 0),
        AtomicOp::Load | AtomicOp::Exchange | AtomicOp::CompareExchange => return None,
    })
}

/// An atomic operation on memory that no other thread can reach.
fn unlocked(b: &mut Builder, op: AtomicOp, ty: Type, args: &[Value]) -> Value {
    let old = read(b, ty, args[0], 0);
    let new = match (combining(op, ty), op) {
        (Some((op, _)), _) => b.binary(op, old, args[1]),
        (_, AtomicOp::Load) => return old,
        (_, AtomicOp::Exchange) => args[1],
        _ => {
            let matches = b.equal(old, args[1]);
            b.select(matches, args[2], old)
        }
    };
    write(b, args[0], 0, new);
    old
}

/// An atomic operation that other threads may meet. One that would leave memory as it is only loads, so it takes no
/// lock and lets them keep their copies of the cache line. A spin lock, or a maximum, is mostly in that case.
fn shared(b: &mut Builder, atomic: Atomic, ty: Type, args: &[Value]) -> Value {
    let may_look_first = match atomic.op {
        AtomicOp::CompareExchange => true,
        AtomicOp::Load | AtomicOp::Exchange | AtomicOp::Add | AtomicOp::Xor => false,
        // A release publishes earlier stores, even where it writes the value that is there.
        _ => matches!(atomic.order, Order::Relaxed | Order::Acquire),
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

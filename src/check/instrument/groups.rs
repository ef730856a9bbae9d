//! Advances each work-item's clocks, and checks what a group does together: barriers and asynchronous copies.
//!
//! ```text
//! barrier    =>    atomic[add, local] arrivals, weight
//!                  barrier
//!                  added = load.i64 arrivals
//!                  if added != size * weight: host[check.diverged] added, size
//!                  epoch = add epoch, epoch_span
//! ```
//!
//! Where no work-items can part at any barrier, only the last line is added.

use super::Instrumenter;
use super::clocks::{BOTH, Clock, Clocks, is_fence, releases};
use super::ids::global_linear_id;
use crate::check::analysis::accesses::AccessRun;
use crate::check::monitor::calls;
use crate::check::plan::{Meeting, Purpose, SiteKind};
use crate::check::shadow::cell::TICK;
use crate::ir::{
    Access, Atomic, AtomicOp, Binary, Emit, Function, MemoryOrder, Op, Ordering, Scope, Space, SubGroupOp, Type, Value,
    Values, Var,
};

impl Instrumenter<'_> {
    /// Clears the shadows in local memory, which hold what the thread's last group has left.
    pub(super) fn start_group(&mut self, mut shadows: Vec<[Value; 2]>) {
        if self.plan.synchronisation.has_epochs && self.divergence.may_part_at_barriers {
            let arrivals = self.local_memory(16);
            self.clocks.arrivals = Some(arrivals);
            shadows.push([arrivals, self.b.constant(Type::I64, 16)]);
        }
        if !shadows.is_empty() {
            let is_first = self.b.equal(self.clocks.item, 0);
            self.when(is_first, |this| {
                shadows.iter().for_each(|shadow| _ = this.call_monitor(&calls::CLEAR, 0, shadow))
            });
            self.b.emit(Op::Barrier(BOTH), Type::VOID, &[]);
        }
    }

    pub(super) fn now(&mut self, clock: Clock) -> Value {
        let (epoch, tick, item) =
            (self.b.get(clock.epoch), self.b.get(clock.tick), self.b.mul(self.clocks.item, self.clocks.item_step));
        let own = self.b.add(epoch, item);
        self.b.add(own, tick)
    }

    fn advance(&mut self, var: Var, step: Value, limit: Option<Value>) -> Value {
        let old = self.b.get(var);
        let new = self.b.add(old, step);
        let new = limit.map_or(new, |limit| self.b.umin(new, limit));
        self.b.set(var, new);
        new
    }

    fn tick(&mut self, clock: Clock) -> Value {
        let (step, limit) = (self.b.constant(Type::I64, TICK), self.b.sub(self.clocks.item_step, TICK));
        self.advance(clock.tick, step, Some(limit))
    }

    fn mark_fence(&mut self, clock: Clock) {
        let now = self.now(clock);
        self.b.set(clock.fenced, now);
    }

    /// A number that stands for the barrier at hand, and for the values that its work-items must agree on.
    fn weight(&mut self, agreed: &[Value]) -> Value {
        let name = u64::from(self.b.block().as_u32()).wrapping_mul(0x9e37_79b9) << Meeting::NAME_SHIFT;
        let (mut weight, mut factor) = (self.b.constant(Type::I64, name | 1), 1_u64 << Meeting::OPERAND_SHIFT);
        for &value in agreed {
            let value = self.b.resize(value, Type::I64, false);
            let term = self.b.mul(value, factor);
            (weight, factor) = (self.b.add(weight, term), factor.wrapping_mul(0x9e37_79b9));
        }
        weight
    }

    /// Each work-item adds a number that stands for the barrier to a counter, and knows what all should have added.
    fn meet(&mut self, ordering: Ordering, kind: SiteKind, count: Value) {
        let (agreed, _) = (std::mem::take(&mut self.claims.agreed), std::mem::take(&mut self.claims.meeting));
        let Clocks { arrivals: Some(arrivals), parts, size, .. } = self.clocks else {
            self.b.emit(Op::Barrier(ordering), Type::VOID, &[]);
            return;
        };
        let (weight, parity) = (self.weight(&agreed), self.b.and(count, 1));
        let counter = self.b.offset(arrivals, parity, 8);
        let add =
            Atomic { op: AtomicOp::Add, space: Space::Local, order: MemoryOrder::Relaxed, scope: Scope::WorkGroup };
        self.b.emit(Op::Atomic(add), Type::I64, &[counter, weight]);
        self.b.emit(Op::Barrier(ordering), Type::VOID, &[]);

        let ([part, other], total) =
            (parts.map(|part| self.b.get(part)), self.b.load(Type::I64, counter, Access::new(Space::Local)));
        let (before, expected, part) = (self.b.mul(part, size), self.b.mul(size, weight), self.b.add(part, weight));
        let (added, site) = (self.b.sub(total, before), self.site(kind));
        self.b.set(parts[0], other);
        self.b.set(parts[1], part);
        let diverges = self.b.unequal(added, expected);
        self.call_monitor_if(diverges, &calls::DIVERGED, site, &[added, expected, size]);
    }

    pub(super) fn barrier(&mut self, ordering: Ordering, kind: SiteKind) {
        if !self.plan.synchronisation.has_epochs {
            self.b.emit(Op::Barrier(ordering), Type::VOID, &[]);
            return;
        }
        let one = self.b.constant(Type::I64, 1);
        let count = self.advance(self.clocks.barriers, one, None);
        self.meet(ordering, kind, count);
        let (Clocks { global, epoch_span, last_epoch, .. }, ordering) =
            (self.clocks, self.clocks.with_fences(ordering));
        for clock in self.clocks.flagged(ordering) {
            let zero = self.b.constant(Type::I64, 0);
            self.advance(clock.epoch, epoch_span, Some(last_epoch));
            self.b.set(clock.tick, zero);
            self.b.set(clock.met, zero);
        }
        if ordering.global && self.clocks.always_acquires {
            self.mark_fence(global);
        }
    }

    pub(super) fn fence(&mut self, value: Value, ordering: Ordering) {
        self.keep(value);
        self.clocks.last_ordering = ordering;
        if self.plan.synchronisation.has_releases && is_fence(Op::Fence(ordering)).is_some() {
            for clock in self.clocks.flagged(ordering) {
                self.tick(clock);
                self.mark_fence(clock);
            }
        }
    }

    pub(super) fn sub_group_barrier(&mut self, value: Value) {
        self.keep(value);
        if self.kinds.concern_kernels() {
            self.check_whole_sub_group(SiteKind::SubGroupBarrier);
        }
        let (synchronisation, ordering) =
            (self.plan.synchronisation, self.clocks.with_fences(self.clocks.last_ordering));
        for clock in self.clocks.flagged(ordering).filter(|_| synchronisation.has_ticks) {
            if synchronisation.has_releases {
                self.catch_up(clock);
            }
            let tick = self.tick(clock);
            self.b.set(clock.met, tick);
            if synchronisation.has_releases && self.clocks.always_acquires {
                self.mark_fence(clock);
            }
        }
    }

    /// Releases let the ticks of a sub-group drift apart. All take on the latest, as Lamport's clocks do.
    fn catch_up(&mut self, clock: Clock) {
        let own = self.b.get(clock.tick);
        let latest = self.b.emit(Op::SubGroup(SubGroupOp::Reduce(Binary::UMax)), Type::I64, &[own]);
        self.b.set(clock.tick, latest);
    }

    /// Tells the monitor of a release before another work-item can see it.
    pub(super) fn before_atomic(&mut self, flat: &Function, run: AccessRun) {
        let (Op::Atomic(atomic), true) =
            (flat.op(run.members[0]), run.writes && self.plan.synchronisation.has_releases)
        else {
            return;
        };
        let times = [self.clocks.local, self.clocks.global].map(|clock| {
            if releases(atomic.order) {
                self.tick(clock);
                self.mark_fence(clock);
            }
            self.b.get(clock.fenced)
        });
        let either = self.b.or(times[0], times[1]);
        let has_fenced = self.b.unequal(either, 0);
        self.call_monitor_if(has_fenced, &calls::RELEASE, 0, &[times[0], times[1], run.pointer]);
    }

    /// Only an operation whose result is heeded can make a work-item wait for another.
    pub(super) fn after_atomic(&mut self, flat: &Function, run: AccessRun) {
        let Op::Atomic(atomic) = flat.op(run.members[0]) else { return };
        let acquires = self.clocks.always_acquires
            || matches!(atomic.order, MemoryOrder::Acquire | MemoryOrder::AcqRel | MemoryOrder::SeqCst);
        if self.plan.synchronisation.has_releases && acquires && self.uses[run.members[0]] > 0 {
            let operands = [self.now(self.clocks.global), self.b.get(self.clocks.barriers), run.pointer];
            self.call_monitor(&calls::ACQUIRE, 0, &operands);
        }
    }

    /// The monitor checks and marks the whole of a copy at once. It gets the copy's number as its event, unless it
    /// is to share one.
    pub(super) fn copy(&mut self, call: Value, element_bytes: u32, is_to_local: bool) {
        let args = Values::from_slice(self.b.function.args(call));
        if !self.kinds.concern_kernels() {
            return self.keep(call);
        }
        self.require_set(&args[..4], Purpose::Argument);
        let (site, one) = (self.site(SiteKind::Copy { element_bytes, is_to_local }), self.b.constant(Type::I64, 1));
        let (number, shares) = (self.advance(self.clocks.copies, one, None), self.b.unequal(args[4], 0));
        let event = self.b.select(shares, args[4], number);
        let mut operands = vec![number, event, args[2], args[3], self.b.get(self.clocks.barriers)];
        for (pointer, writes) in [(args[0], true), (args[1], false)] {
            let space = if writes == is_to_local { Space::Local } else { Space::Global };
            let [object, offset, set_bits, cell, plane] = self.side_of_copy(pointer, space, site, writes);
            let own = self.own_cell(self.clocks.of(space == Space::Local), site, false);
            operands.extend([object, offset, pointer, set_bits, cell, plane, own]);
        }
        let count = self.call_monitor(&calls::COPY, site, &operands);
        let args = &mut self.b.function.insts[call].args;
        (args[2], args[4]) = (count, event);
        self.keep(call);
    }

    /// The object, the offset, the two shadows or else null, and the plane.
    fn side_of_copy(&mut self, pointer: Value, space: Space, site: u32, writes: bool) -> [Value; 5] {
        let (nowhere, null) = (self.nowhere(), self.b.constant(Type::PTR, 0));
        let (mut side, classes) = (None, self.points_to.classes(pointer, space));
        for class in classes {
            let bounds = self.bounds_in(class, pointer, 0);
            self.check_limits(class, bounds, site, !writes, writes);
            let [set_bits, cell] = [(class.tracks_unset, bounds.set_bits), (class.has_cells, bounds.cell)]
                .map(|(exists, at)| if exists { at } else { null });
            let (own, is_there) =
                ([bounds.object, bounds.offset, set_bits, cell, bounds.plane], self.b.unequal(bounds.size, 0));
            side = Some(side.map_or(own, |other: [Value; 5]| {
                std::array::from_fn(|at| self.b.select(is_there, own[at], other[at]))
            }));
        }
        side.unwrap_or([nowhere.object, nowhere.offset, null, null, nowhere.plane])
    }

    /// The first work-item runs first, so the copies have landed before any other goes on.
    pub(super) fn wait(&mut self, count: Value, events: Value, space: Space) {
        self.barrier(BOTH, SiteKind::Wait);
        if self.kinds.concern_kernels() {
            let (is_first, site) = (self.b.equal(self.clocks.item, 0), self.site(SiteKind::Wait));
            let count = self.b.resize(count, Type::I64, true);
            let count = self.b.smax(count, 0);
            let [start, step] = [0, 1].map(|number| self.b.constant(Type::I64, number));
            let common = [self.monitor, self.b.number(Type::I32, site), global_linear_id(&mut self.b)];
            self.b.when(is_first, |b| {
                b.count(start, count, step, |b, index| {
                    let address = b.offset(events, index, 8);
                    let event = b.load(Type::I64, address, Access::new(space));
                    b.emit(Op::Host(&calls::WAIT), Type::I64, &[&common[..], &[event]].concat());
                });
            });
        }
    }
}

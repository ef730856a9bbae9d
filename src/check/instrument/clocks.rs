//! A work-item's time, which cells record, and the means by which a kernel can advance it.

use super::ids::{global_linear_id, linear, place_in_group, query};
use crate::check::analysis::points_to::PointsTo;
use crate::check::findings::Kinds;
use crate::check::shadow::cell::{Synchronisation, TICK};
use crate::ir::{
    Builder, Emit, Function, MemoryOrder, Module, Op, Ordering, Query, Role, Scope, Space, SubGroupOp, Type, Value, Var,
};
use crate::opt::passes::dead;

pub const BOTH: Ordering =
    Ordering { local: true, global: true, image: false, order: MemoryOrder::AcqRel, scope: Scope::WorkGroup };

/// A work-item's time in local or in global memory, as parts of a cell.
#[derive(Clone, Copy)]
pub struct Clock {
    /// The least cell of the present epoch.
    pub epoch: Var,
    pub tick: Var,
    /// The tick at which its sub-group last met. All that the others did at earlier ticks has happened.
    pub met: Var,
    /// The time of the last fence, before which the next atomic write releases everything. Zero if there was none.
    pub fenced: Var,
    /// The kernel has a fence for this memory. Programs put one before a barrier in place of the barrier's flag.
    pub has_fence: bool,
}

#[derive(Clone, Copy)]
pub struct Clocks {
    /// The cells of the launch.
    pub first: Value,
    pub span: Value,
    /// The distance between the cells of neighbouring work-items.
    pub item_step: Value,
    /// The least cell of the group, the cells of one epoch, and the least of the last one.
    pub group: Value,
    pub epoch_span: Value,
    pub last_epoch: Value,
    /// The local linear id, and the work-items of this very group.
    pub item: Value,
    pub size: Value,
    pub local: Clock,
    pub global: Clock,
    pub barriers: Var,
    pub copies: Var,
    /// Two counters in local memory, for even and odd barriers, and this work-item's part of the next and the other.
    pub arrivals: Option<Value>,
    pub parts: [Var; 2],
    /// That of the last fence. A sub-group's barrier comes just after one, which has its flags.
    pub last_ordering: Ordering,
    /// Atomic reads acquire whatever their order, as they do before a fence.
    pub always_acquires: bool,
}

/// Its order is not asked for, because translators to SPIR-V make a relaxed fence of `mem_fence`.
pub fn is_fence(op: Op) -> Option<Ordering> {
    let Op::Fence(ordering) = op else { return None };
    (ordering.scope >= Scope::WorkGroup).then_some(ordering)
}

pub fn releases(order: MemoryOrder) -> bool {
    matches!(order, MemoryOrder::Release | MemoryOrder::AcqRel | MemoryOrder::SeqCst)
}

impl Clocks {
    pub const CONSTANTS: usize = 6;
    pub const VARIABLES: usize = 10;

    pub fn start(
        b: &mut Builder,
        module: &Module,
        flat: &Function,
        points_to: &PointsTo,
        launch: [Value; 4],
        kinds: Kinds,
    ) -> (Clocks, Synchronisation) {
        let has = |test: &dyn Fn(Op) -> bool| flat.placed().any(|value| test(flat.op(value)));
        let role = |op| if let Op::Call(id) = op { module.functions[id].role } else { None };
        let is_copying = |op| matches!(role(op), Some(Role::AsyncCopy { .. } | Role::WaitForCopies { .. }));
        let has_barriers = has(&|op| matches!(op, Op::Barrier(_)) || is_copying(op));
        let uses = dead::count_uses(flat);
        let heeds = |test: fn(Space) -> bool| {
            flat.placed()
                .any(|value| uses[value] > 0 && matches!(flat.op(value), Op::Atomic(atomic) if test(atomic.space)))
        };
        let always_acquires = has(&|op| is_fence(op).is_some())
            || (heeds(|space| space != Space::Local)
                && has(&|op| matches!(op, Op::Barrier(ordering) if ordering.global)));
        let has_cells = points_to.indirect.has_cells || points_to.objects.iter().any(|object| object.class.has_cells);
        let has_releasing_atomics = has(&|op| matches!(op, Op::Atomic(atomic) if releases(atomic.order)));
        let has_releases = heeds(|_| true) && has_cells && (always_acquires || has_releasing_atomics);
        let has_sub_group_barriers = has(&|op| op == Op::SubGroup(SubGroupOp::Barrier));
        let has_local_memory = points_to.objects.iter().any(|object| object.space == Space::Local);
        let has_scopes = has_cells && has(&|op| matches!(op, Op::Atomic(atomic) if atomic.scope < Scope::Device));
        let has_groups = kinds.concern_kernels()
            && (has_barriers || has_local_memory || has_releases || has_sub_group_barriers || has_scopes);
        let spans_groups = has(
            &|op| matches!(op, Op::Atomic(atomic) if atomic.space != Space::Local && atomic.scope >= Scope::Device),
        );
        let has_ticks = (has_cells && has_sub_group_barriers)
            || (has_releases && (has_releasing_atomics || has(&|op| matches!(op, Op::Fence(_)))));
        let has_epochs = has_barriers && has_groups;

        let [first, span, epochs, item_step] = launch;
        let item_step = if has_ticks { item_step } else { b.constant(Type::I64, TICK) };
        let [zero, one] = [0, 1].map(|number| b.constant(Type::I64, number));
        let (mut number, mut item, mut items, mut size, mut last) = (global_linear_id(b), zero, one, one, zero);
        if has_groups {
            let groups = [0, 1, 2].map(|axis| query(b, Query::GroupId(axis)));
            (number, (item, size)) = (linear(b, groups, Query::GroupCount), place_in_group(b));
            for axis in 0..3 {
                let full = query(b, Query::EnqueuedLocalSize(axis));
                items = b.mul(items, full);
            }
            (number, last) = (b.mul(number, epochs), b.sub(epochs, 2));
        }
        let epoch_span = b.mul(items, item_step);
        let (before, until_last) = (b.mul(number, epoch_span), b.mul(last, epoch_span));
        let group = b.add(first, before);
        let mut clock = |flag: fn(Ordering) -> bool| Clock {
            epoch: b.variable(group),
            tick: b.variable(zero),
            met: b.variable(zero),
            fenced: b.variable(zero),
            has_fence: has(&|op| is_fence(op).is_some_and(flag)),
        };
        let (local, global) = (clock(|ordering| ordering.local), clock(|ordering| ordering.global));
        let [barriers, copies, even, odd] = [zero; 4].map(|zero| b.variable(zero));
        let last_epoch = b.add(group, until_last);
        let clocks = Clocks {
            first,
            span,
            item_step,
            group,
            epoch_span,
            last_epoch,
            item,
            size,
            local,
            global,
            barriers,
            copies,
            arrivals: None,
            parts: [even, odd],
            last_ordering: BOTH,
            always_acquires,
        };
        (
            clocks,
            Synchronisation { has_groups, has_epochs, has_ticks, has_sub_group_barriers, has_releases, spans_groups },
        )
    }

    /// The values that the checks of accesses use.
    pub fn constants(&mut self) -> [&mut Value; Clocks::CONSTANTS] {
        [&mut self.first, &mut self.span, &mut self.item_step, &mut self.group, &mut self.epoch_span, &mut self.item]
    }

    pub fn variables(&self) -> [Var; Clocks::VARIABLES] {
        let Clocks { local: a, global: b, barriers, copies, .. } = *self;
        [a.epoch, a.tick, a.met, a.fenced, b.epoch, b.tick, b.met, b.fenced, barriers, copies]
    }

    /// Adds the flags that fences elsewhere stand in for.
    pub fn with_fences(&self, ordering: Ordering) -> Ordering {
        Ordering {
            local: ordering.local || self.local.has_fence,
            global: ordering.global || ordering.image || self.global.has_fence,
            ..ordering
        }
    }

    pub fn of(&self, is_local: bool) -> Clock {
        if is_local { self.local } else { self.global }
    }

    pub fn flagged(&self, ordering: Ordering) -> impl Iterator<Item = Clock> + use<> {
        [ordering.local.then_some(self.local), ordering.global.then_some(self.global)].into_iter().flatten()
    }
}

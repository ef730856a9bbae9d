//! Pointers to private objects that are out of scope. Such a pointer loses its bounds where it is followed or passed
//! on, so it stays dangling when the object's next life begins.
//!
//! ```text
//! claim[dead] s        =>    s.is_dead = true
//! x = load.i32 p             p.size = select (s.is_dead and p.object == s), 0, p.size
//! ```
//!
//! Only objects that [may be used when dead](Lifetimes) get any of this.

use rustc_hash::FxHashMap;

use super::Instrumenter;
use super::pointers::PointerBounds;
use crate::check::analysis::lifetimes::{Lifetimes, Position};
use crate::check::analysis::points_to::PointsTo;
use crate::check::findings::Kind;
use crate::check::plan::DEAD;
use crate::ir::{Emit, Op, Space, Type, Value, Var};

/// Each flag is a variable of the function that declares its object, and reads as false in any other.
#[derive(Default)]
pub struct DeadFlags {
    by_address: FxHashMap<Value, Var>,
    /// By the leader of an alias class, each with its object.
    by_class: FxHashMap<usize, Vec<(u32, Var)>>,
}

fn private_leader(points_to: &PointsTo, pointer: Value, space: Space) -> Option<usize> {
    let classes = points_to.classes(pointer, space);
    classes.first().filter(|class| class.segment.space() == Space::Private)?.leader
}

impl Instrumenter<'_> {
    pub(super) fn declare_dead_flags(&mut self) {
        let (flat, points_to) = (&self.code.function, self.points_to);
        let lifetimes = Lifetimes::new(flat);
        if !self.kinds.has(Kind::Access) || !points_to.objects.iter().any(|object| lifetimes.can_end(object.address)) {
            return;
        }
        let mut uses = FxHashMap::<usize, Vec<Position>>::default();
        for (block, data) in &flat.blocks {
            let mut note = |pointer: Value, space, index| {
                if let Some(leader) = private_leader(points_to, pointer, space) {
                    uses.entry(leader).or_default().push((block, index));
                }
            };
            for (index, &value) in data.insts.iter().enumerate() {
                let args = flat.args(value);
                match flat.op(value) {
                    Op::Load(access) | Op::Store(access) => note(args[0], access.space, index),
                    Op::Atomic(atomic) => note(args[0], atomic.space, index),
                    Op::Call(_) => args.iter().for_each(|&arg| note(arg, Space::Generic, index)),
                    _ => {}
                }
            }
            let passed = data.exit.edges().iter().flat_map(|edge| edge.args.iter().zip(&flat.blocks[edge.to].params));
            let is_result =
                |param| self.code.subroutines.values().any(|sub| flat.blocks[sub.exit].params.contains(param));
            for (&arg, param) in passed.filter(|&(&arg, _)| flat.ty(arg).is_ptr()) {
                if self.uses[*param] > 0 || is_result(param) {
                    note(arg, Space::Generic, data.insts.len());
                }
            }
        }
        for (index, object) in (0..).zip(&points_to.objects) {
            if let Some(leader) = object.class.leader
                && lifetimes.may_be_dead(object.address, uses.get(&leader).into_iter().flatten().copied())
            {
                let flag = self.b.declare(Type::BOOL);
                self.dead_flags.by_address.insert(object.address, flag);
                self.dead_flags.by_class.entry(leader).or_default().push((index, flag));
            }
        }
    }

    pub(super) fn set_dead(&mut self, address: Value, is_dead: bool) {
        if let Some(&flag) = self.dead_flags.by_address.get(&address) {
            let is_dead = self.b.constant(Type::BOOL, is_dead.into());
            self.b.set(flag, is_dead);
        }
    }

    /// The bounds of a pointer, which are empty if its object is dead by now.
    pub(super) fn expired(&mut self, pointer: Value, bounds: PointerBounds) -> PointerBounds {
        let leader = private_leader(self.points_to, pointer, Space::Generic);
        let Some(flags) = leader.and_then(|leader| self.dead_flags.by_class.get(&leader)) else { return bounds };
        let mut is_dead = self.b.constant(Type::BOOL, 0);
        for &(object, flag) in flags {
            let (is_it, flag) = (self.b.equal(bounds.object, object), self.b.get(flag));
            is_dead = self.b.select(is_it, flag, is_dead);
        }
        let (marked, zero) = (self.b.or(bounds.object, DEAD), self.b.constant(Type::I64, 0));
        let (object, size) = (self.b.select(is_dead, marked, bounds.object), self.b.select(is_dead, zero, bounds.size));
        PointerBounds { object, size, high: if bounds.high == bounds.size { size } else { bounds.high }, ..bounds }
    }
}

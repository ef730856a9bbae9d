//! Finds the blocks that all work-items of a group run together, and the values that they share. There, what they must
//! do together needs no check.
//!
//! A branch on a value that may differ makes a region of the blocks up to where its ways meet again. The region's values,
//! and the parameters of that meeting, may differ in turn.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::alias_class::Segment;
use super::flat::FlatKernel;
use super::points_to::{Pointee, PointsTo};
use crate::ir::{Block, Claim, Exit, Function, Loops, Module, Op, Query, Role, Scope, Value};

#[derive(Default)]
pub struct Divergence {
    values: SecondaryMap<Value, bool>,
    blocks: SecondaryMap<Block, bool>,
    /// Work-items may wait at different barriers, or disagree at one. Then every barrier must count who comes.
    pub may_part_at_barriers: bool,
}

impl Divergence {
    /// Subroutines need no analysis, since nothing in them is done together.
    pub fn new(module: &Module, flat: &FlatKernel, points_to: &PointsTo) -> Divergence {
        let (function, mut divergence) = (&flat.function, Divergence::default());
        let waits = |value| match function.op(value) {
            Op::Call(callee) => matches!(module.functions[callee].role, Some(Role::WaitForCopies { .. })),
            op => matches!(op, Op::Barrier(_)),
        };
        let meets =
            |op| matches!(op, Op::SubGroup(_) | Op::Claim(Claim::Collective(_) | Claim::Uniform(Scope::SubGroup, _)));
        if !function.placed().any(|value| waits(value) || meets(function.op(value))) {
            return divergence;
        }
        let (_, loops) = Loops::of(function);
        while divergence.sweep(module, function, points_to, &loops) {}
        let may_part = |block: Block, value| match function.op(value) {
            Op::Claim(Claim::Uniform(Scope::WorkGroup, _)) => divergence.may_differ(function.args(value)[0]),
            _ => waits(value) && divergence.blocks[block],
        };
        divergence.may_part_at_barriers =
            loops.order.iter().any(|&block| function.blocks[block].insts.iter().any(|&value| may_part(block, value)));
        divergence
    }

    pub fn may_differ(&self, value: Value) -> bool {
        self.values[value]
    }

    pub fn may_lack_items(&self, block: Block) -> bool {
        self.blocks[block]
    }

    /// Returns whether another sweep could find more.
    fn sweep(&mut self, module: &Module, function: &Function, points_to: &PointsTo, loops: &Loops) -> bool {
        let mut has_changed = false;
        for &block in &loops.order {
            let data = &function.blocks[block];
            for &value in &data.insts {
                self.values[value] = self.blocks[block]
                    || is_source(module, function, points_to, value)
                    || function
                        .args(value)
                        .iter()
                        .any(|&arg| self.values[arg] || matches!(function.op(arg), Op::SlotAddr(_)));
            }
            for edge in data.exit.edges() {
                for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.to].params) {
                    // All that leaves a region differs, since its work-items come by different edges or at different times.
                    let differs = self.values[arg] || self.blocks[block] || self.parts(&data.exit);
                    if differs && !std::mem::replace(&mut self.values[param], true) {
                        has_changed |= loops.position(edge.to) <= loops.position(block);
                    }
                }
            }
            if self.parts(&data.exit) && !self.blocks[block] {
                has_changed |= self.mark_region(function, loops, block);
            }
        }
        has_changed
    }

    fn parts(&self, exit: &Exit) -> bool {
        matches!(*exit, Exit::Branch(condition, _) if self.values[condition])
    }

    /// Follows all ways on from a branch, the earliest first, until one is left and none has returned. Returns whether
    /// that has marked a block that this sweep has passed.
    fn mark_region(&mut self, function: &Function, loops: &Loops, branch: Block) -> bool {
        let successors = |block: Block| function.blocks[block].exit.edges().iter().map(|edge| loops.position(edge.to));
        let (mut open, mut seen): (BTreeSet<_>, _) = (successors(branch).collect(), FxHashSet::default());
        let (mut has_returned, mut goes_back) = (false, false);
        while let Some(position) = open.pop_first().filter(|_| has_returned || !open.is_empty()) {
            let block = loops.order[position];
            seen.insert(position);
            goes_back |= !std::mem::replace(&mut self.blocks[block], true) && position <= loops.position(branch);
            has_returned |= function.blocks[block].exit.edges().is_empty();
            open.extend(successors(block).filter(|next| !seen.contains(next)));
        }
        goes_back
    }
}

/// Whether a value may differ between work-items whose operands do not.
fn is_source(module: &Module, function: &Function, points_to: &PointsTo, value: Value) -> bool {
    match function.op(value) {
        Op::Query(query) => matches!(query, Query::GlobalId(_) | Query::LocalId(_) | Query::SubGroupLocalId),
        Op::Load(access) => {
            let pointer = function.args(value)[0];
            let classes = points_to.classes(pointer, access.space);
            access.volatile
                || !matches!(points_to.pointees[pointer], Pointee::Objects(_))
                || classes
                    .iter()
                    .any(|class| class.is_written || matches!(class.segment, Segment::Private | Segment::Local))
        }
        Op::Call(callee) => !module.functions[callee].pure,
        Op::Result(_) => false,
        op => !op.is_pure(),
    }
}

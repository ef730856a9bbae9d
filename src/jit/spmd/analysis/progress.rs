//! Tells the loops that work-items go through together from those in which one waits for another.
//!
//! In lock step, the exit of a loop often hangs on shared memory although nobody waits: the loop searches, takes work
//! from a counter, or repeats until nothing changes. Each of its trips then changes what the next one sees. A loop that
//! waits leaves everything as it was, or tries to take one and the same lock.

use rustc_hash::{FxHashMap, FxHashSet};

use super::equivalence::{Equivalents, control_equivalents};
use super::sharing::are_alike;
use crate::ir::{AtomicOp, Block, Cfg, FuncId, Function, Loops, Op, Value};
use crate::opt::analysis::alias::{AliasAnalysis, Effect, Location};
use crate::opt::analysis::loop_ends::{Ends, jump_of};
use crate::opt::context::Context;

/// What a called function may do for the loop around it.
#[derive(Clone, Copy)]
pub struct Contribution {
    pub tries_lock: bool,
    pub stores: bool,
}

/// Whether an operation could be an attempt at a lock.
pub fn may_lock(op: Op) -> bool {
    use AtomicOp::*;
    matches!(op, Op::Atomic(atomic) if matches!(atomic.op, Exchange | CompareExchange | And | Or))
}

/// The loops of a normalised function.
pub struct Progress<'a> {
    function: &'a Function,
    context: &'a Context<'a>,
    cfg: Cfg,
    loops: Loops,
    objects: AliasAnalysis,
    equivalents: Equivalents,
}

pub struct Loop<'a> {
    function: &'a Function,
    /// Its instructions and parameters.
    inside: FxHashSet<Value>,
    /// What is passed to each parameter from within it, and from where.
    passed: FxHashMap<Value, Vec<(Block, Value)>>,
    /// Those that decide when it ends, also through memory. The accesses of the checks are not among them.
    pub deciding: FxHashSet<Value>,
    /// What each parameter of its header is in the next trip.
    carried: Vec<(Value, Value)>,
}

impl<'a> Progress<'a> {
    pub fn new(function: &'a Function, context: &'a Context<'a>) -> Self {
        let (cfg, loops) = Loops::of(function);
        let (objects, equivalents) = (AliasAnalysis::new(function), control_equivalents(function, &loops));
        Progress { function, context, cfg, loops, objects, equivalents }
    }

    pub fn of(&self, index: usize) -> Loop<'a> {
        let (function, header) = (self.function, self.loops.all[index].header);
        let (mut inside, mut passed) = (FxHashSet::default(), FxHashMap::<_, Vec<_>>::default());
        for &block in self.loops.blocks(index) {
            let data = &function.blocks[block];
            inside.extend(data.params.iter().chain(&data.insts));
            for edge in data.exit.edges() {
                let pairs = function.blocks[edge.to].params.iter().zip(&edge.args);
                pairs.for_each(|(&param, &arg)| passed.entry(param).or_default().push((block, arg)));
            }
        }
        let next = jump_of(function, Ends::of(&self.cfg, header).latch).args.iter().copied();
        let carried = function.blocks[header].params.iter().copied().zip(next).collect();
        let found = Loop { function, inside, passed, deciding: FxHashSet::default(), carried };
        Loop { deciding: self.slice(index, &found), ..found }
    }

    /// Goes back from the exits: from values to their operands, from loads to stores, and from blocks to the branches
    /// that lead to them.
    fn slice(&self, index: usize, found: &Loop) -> FxHashSet<Value> {
        let (function, header) = (self.function, self.loops.all[index].header);
        let mut writers = self.writers(index);
        let (mut deciding, mut read, mut reached) = (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
        let (mut values, mut blocks) = (Vec::new(), Vec::new());
        let leave = |block: Block, values: &mut Vec<Value>, blocks: &mut Vec<Block>| {
            values.extend(function.blocks[block].exit.operands());
            blocks.push(block);
        };
        self.loops.exits(function, index).into_iter().for_each(|(block, _)| leave(block, &mut values, &mut blocks));
        while !(values.is_empty() && blocks.is_empty()) {
            if let Some(value) = values.pop().filter(|&value| found.inside.contains(&value) && deciding.insert(value)) {
                values.extend(function.args(value));
                for &(from, arg) in found.passed.get(&value).into_iter().flatten() {
                    values.push(arg);
                    leave(from, &mut values, &mut blocks);
                }
                if let (Op::Load(access), &[pointer]) = (function.op(value), function.args(value))
                    && read.insert((self.objects.of(pointer), access.space))
                {
                    let at = Location::around(pointer, access.space);
                    for (writer, home, _) in
                        writers.extract_if(.., |it| self.objects.may_change(self.context, it.2, at))
                    {
                        values.push(writer);
                        blocks.push(home);
                    }
                }
            }
            let first = std::iter::successors(blocks.pop(), |&later| self.equivalents[later]).last();
            if let Some(first) = first.filter(|&first| first != header && reached.insert(first)) {
                self.cfg.preds(first).iter().for_each(|&before| leave(before, &mut values, &mut blocks));
            }
        }
        deciding
    }

    /// The stores and the calls of a loop, with their blocks.
    fn writers(&self, index: usize) -> Vec<(Value, Block, Effect)> {
        let function = self.function;
        let effect = |value| match function.op(value) {
            Op::Store(access) => Some(Effect::Writes(Location::around(function.args(value)[0], access.space))),
            Op::Call(callee) if !self.context.is_pure(callee) => Some(Effect::Synchronises),
            _ => None,
        };
        let blocks = self.loops.blocks(index).iter();
        let insts = blocks.flat_map(|&block| function.blocks[block].insts.iter().map(move |&value| (value, block)));
        insts.filter_map(|(value, block)| Some((value, block, effect(value)?))).collect()
    }
}

impl Loop<'_> {
    /// Whether it gets on without help from the work-items that are not in it.
    pub fn advances(&self, callees: impl Fn(FuncId) -> Contribution) -> bool {
        let contribution = |&value: &Value| match self.function.op(value) {
            Op::Call(callee) => callees(callee),
            op => Contribution {
                tries_lock: may_lock(op) && self.has_fixed_address(value),
                stores: matches!(op, Op::Store(_)),
            },
        };
        let contributions = || self.deciding.iter().map(contribution);
        let steps = |&(param, next): &(Value, Value)| self.deciding.contains(&param) && !self.is_flag(next);
        !contributions().any(|it| it.tries_lock)
            && (contributions().any(|it| it.stores) || self.carried.iter().any(steps) || self.counts())
    }

    fn has_fixed_address(&self, access: Value) -> bool {
        !self.inside.contains(&self.function.args(access)[0])
    }

    /// Whether a value only remembers what was seen at a fixed address, or which way was taken.
    fn is_flag(&self, value: Value) -> bool {
        let (mut work, mut seen) = (vec![value], FxHashSet::default());
        while let Some(value) = work.pop() {
            if !self.inside.contains(&value) || self.function.ty(value).is_bool() || !seen.insert(value) {
                continue;
            }
            match self.function.op(value) {
                Op::Param => work.extend(self.passed.get(&value).into_iter().flatten().map(|&(_, arg)| arg)),
                Op::Select => work.extend(&self.function.args(value)[1..]),
                Op::Convert(_) => work.extend(self.function.args(value)),
                Op::Load(_) | Op::Atomic(_) if self.has_fixed_address(value) => {}
                _ => return false,
            }
        }
        true
    }

    /// Whether it draws numbers from a counter. A semaphore would be given back by a second operation.
    pub fn counts(&self) -> bool {
        let function = self.function;
        let atomics = || self.inside.iter().copied().filter(|&value| matches!(function.op(value), Op::Atomic(_)));
        atomics().filter(|value| self.deciding.contains(value)).any(|draw| {
            let is_at_counter = |&other: &Value| are_alike(function, function.args(draw)[0], function.args(other)[0]);
            matches!(function.op(draw), Op::Atomic(atomic) if atomic.op == AtomicOp::Add)
                && function.as_const(function.args(draw)[1]) != Some(0)
                && atomics().filter(is_at_counter).count() == 1
        })
    }
}

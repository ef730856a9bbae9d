//! Tells the loops that work-items go through together from those in which one waits for another.
//!
//! In lock step, the exit of a loop often hangs on shared memory although nobody waits: the loop searches, takes work
//! from a counter, or repeats until nothing changes. Each of its trips then changes what the next one sees. A loop that
//! waits leaves everything as it was, or tries to take one and the same lock.

use rustc_hash::{FxHashMap, FxHashSet};

use super::equivalence::Equivalents;
use super::sharing::are_alike;
use crate::ir::{AtomicOp, Block, Cfg, Function, Loops, Op, Value};
use crate::opt::analysis::alias::{AliasAnalysis, Location};
use crate::opt::analysis::loop_ends::{Ends, jump_of};
use crate::opt::context::Context;

pub struct Loop<'a> {
    function: &'a Function,
    /// Its instructions and parameters.
    inside: FxHashSet<Value>,
    /// What is passed to each parameter from within it, and from where.
    passed: FxHashMap<Value, Vec<(Block, Value)>>,
    /// Those that decide when it ends. The checks add none that touch memory.
    pub deciding: FxHashSet<Value>,
    /// What each parameter of its header is in the next trip.
    carried: Vec<(Value, Value)>,
}

impl<'a> Loop<'a> {
    /// The function is normalised. `equivalents` are its control equivalents.
    pub fn new(function: &'a Function, (cfg, loops): (&Cfg, &Loops), equivalents: &Equivalents, index: usize) -> Self {
        let (mut inside, mut passed) = (FxHashSet::default(), FxHashMap::<_, Vec<_>>::default());
        for &block in loops.blocks(index) {
            let data = &function.blocks[block];
            inside.extend(data.params.iter().chain(&data.insts));
            for edge in data.exit.edges() {
                let pairs = function.blocks[edge.to].params.iter().zip(&edge.args);
                pairs.for_each(|(&param, &arg)| passed.entry(param).or_default().push((block, arg)));
            }
        }
        // Follows values to their operands, and the blocks that control has left to the branches that led there.
        let header = loops.all[index].header;
        let (mut deciding, mut values) = (FxHashSet::default(), Vec::new());
        let (mut left, mut blocks) =
            (FxHashSet::default(), Vec::from_iter(loops.exits(function, index).iter().map(|it| it.0)));
        while !(values.is_empty() && blocks.is_empty()) {
            if let Some(value) = values.pop().filter(|&value| inside.contains(&value) && deciding.insert(value)) {
                values.extend(function.args(value));
                for &(from, arg) in passed.get(&value).into_iter().flatten() {
                    values.push(arg);
                    blocks.push(from);
                }
            }
            if let Some(block) = blocks.pop().filter(|&block| left.insert(block)) {
                values.extend(function.blocks[block].exit.operands());
                let first = std::iter::successors(Some(block), |&later| equivalents[later]).last();
                blocks.extend(first.into_iter().filter(|&first| first != header).flat_map(|first| cfg.preds(first)));
            }
        }
        let next = jump_of(function, Ends::of(cfg, header).latch).args.iter().copied();
        let carried = function.blocks[header].params.iter().copied().zip(next).collect();
        Loop { function, inside, passed, deciding, carried }
    }

    /// Whether it gets on without help from the work-items that are not in it.
    pub fn advances(&self, context: &Context, objects: &AliasAnalysis) -> bool {
        let steps = |&(param, next): &(Value, Value)| self.deciding.contains(&param) && !self.is_flag(next);
        !self.tries_lock() && (self.carried.iter().any(steps) || self.counts() || self.feeds_itself(context, objects))
    }

    fn has_fixed_address(&self, access: Value) -> bool {
        !self.inside.contains(&self.function.args(access)[0])
    }

    fn tries_lock(&self) -> bool {
        use AtomicOp::*;
        self.deciding.iter().any(|&value| {
            matches!(self.function.op(value), Op::Atomic(it) if matches!(it.op, Exchange | CompareExchange | And | Or))
                && self.has_fixed_address(value)
        })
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
    fn counts(&self) -> bool {
        let function = self.function;
        let atomics = || self.inside.iter().copied().filter(|&value| matches!(function.op(value), Op::Atomic(_)));
        atomics().filter(|value| self.deciding.contains(value)).any(|draw| {
            let is_at_counter = |&other: &Value| are_alike(function, function.args(draw)[0], function.args(other)[0]);
            matches!(function.op(draw), Op::Atomic(atomic) if atomic.op == AtomicOp::Add)
                && function.as_const(function.args(draw)[1]) != Some(0)
                && atomics().filter(is_at_counter).count() == 1
        })
    }

    /// Whether it may store to what decides when it ends.
    fn feeds_itself(&self, context: &Context, objects: &AliasAnalysis) -> bool {
        let function = self.function;
        let places = |values: &FxHashSet<Value>, writes: bool| {
            let place = |&value: &Value| match (function.op(value), writes) {
                (Op::Load(access), false) | (Op::Store(access), true) => {
                    let pointer = function.args(value)[0];
                    Some(((objects.of(pointer), access.space), Location::around(pointer, access.space)))
                }
                _ => None,
            };
            values.iter().filter_map(place).collect::<FxHashMap<_, _>>()
        };
        let (read, written) = (places(&self.deciding, false), places(&self.inside, true));
        read.values().any(|&read| written.values().any(|&written| objects.may_overlap(context, read, written)))
    }
}

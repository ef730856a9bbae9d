//! Finds where work-items can learn of each other between barriers, through atomic and volatile reads.
//!
//! Everywhere else, a kernel without races computes the same in whatever order its items run. That is what makes it
//! right to run them in lock-step, or one after another from barrier to barrier.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::progress::{Contribution, Progress, may_lock};
use super::retries::is_lock_free;
use super::uniformity::Uniformity;
use crate::ir::{Access, Block, Cfg, FuncId, Function, Loops, Op, Space, Value};
use crate::opt::analysis::alias::{AliasAnalysis, Effect, Location, Provenance};
use crate::opt::analysis::calls::callees;
use crate::opt::analysis::loop_ends::Ends;
use crate::opt::context::Context;

/// Knows the operations that can see what another work-item does meanwhile.
pub struct Observers {
    callees: FxHashMap<FuncId, Callee>,
    /// The items execute in step, and so may watch each other without waiting.
    in_step: bool,
}

#[derive(Clone, Copy)]
struct Callee {
    observes: bool,
    waits: bool,
    polls: bool,
    contribution: Contribution,
}

pub fn observes(op: Op) -> bool {
    matches!(op, Op::Atomic(_) | Op::Load(Access { volatile: true, .. }))
}

impl Observers {
    pub fn new(sources: &FxHashMap<FuncId, Function>, context: &Context, in_step: bool) -> Observers {
        let mut observers = Observers { callees: FxHashMap::default(), in_step };
        sources.keys().for_each(|&id| observers.survey(sources, context, id));
        observers
    }

    fn survey(&mut self, sources: &FxHashMap<FuncId, Function>, context: &Context, id: FuncId) {
        if !self.callees.contains_key(&id) {
            let function = &sources[&id];
            callees(function).for_each(|callee| self.survey(sources, context, callee));
            let waits = !self.waits(function, context).is_empty();
            let polls = !self.polls(function, context).is_empty() || callees(function).any(|it| self.may_poll(it));
            let callee =
                Callee { observes: self.are_in(function), waits, polls, contribution: self.contribution(function) };
            self.callees.insert(id, callee);
        }
    }

    fn contribution(&self, function: &Function) -> Contribution {
        let ops = || function.placed().map(|value| function.op(value));
        let nested = || callees(function).map(|callee| self.callees[&callee].contribution);
        Contribution {
            tries_lock: (ops().any(may_lock) && Observers::retries(function).is_empty())
                || nested().any(|it| it.tries_lock),
            stores: ops().any(|op| matches!(op, Op::Store(access) if access.space != Space::Private))
                || nested().any(|it| it.stores),
        }
    }

    fn include(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => self.callees[&callee].observes,
            _ => observes(op),
        }
    }

    fn are_in(&self, function: &Function) -> bool {
        function.placed().any(|value| self.include(function.op(value)))
    }

    /// The loads that may follow one with no barrier in between. Under a lock, each item can find another value at
    /// one address. Any other load sees such a change only in a race. `resumes` are the blocks after barriers.
    pub fn loads_after(&self, kernel: &Function, resumes: &FxHashSet<Block>) -> FxHashSet<Value> {
        let (mut loads, mut seen) = (FxHashSet::default(), FxHashSet::default());
        let first = |block: Block| kernel.blocks[block].insts.iter().position(|&value| self.include(kernel.op(value)));
        let mut work: Vec<_> = kernel.blocks.keys().filter_map(|block| Some((block, first(block)?))).collect();
        while let Some((block, start)) = work.pop() {
            let data = &kernel.blocks[block];
            let may_change = |&&value: &&Value| matches!(kernel.op(value), Op::Load(at) if at.space != Space::Constant);
            loads.extend(data.insts[start..].iter().filter(may_change));
            let onward = data.exit.edges().iter().filter(|edge| !resumes.contains(&edge.to) && seen.insert(edge.to));
            work.extend(onward.map(|edge| (edge.to, 0)));
        }
        loads
    }

    /// The headers of the loops whose exits hang on one, and the blocks that call a function with such a loop. In
    /// lock-step, a lane could wait there for a neighbour that has left the loop. The function is normalised.
    pub fn waits(&self, function: &Function, context: &Context) -> FxHashSet<Block> {
        if !self.are_in(function) {
            return FxHashSet::default();
        }
        let waits_within =
            |&value: &Value| matches!(function.op(value), Op::Call(callee) if self.callees[&callee].waits);
        let callers = function.blocks.keys().filter(|&block| function.blocks[block].insts.iter().any(waits_within));
        callers.chain(self.waiting_loops(function, context)).collect()
    }

    /// The headers of the loops that retry a compare-and-exchange. They end in lock-step too, but all lanes that have one
    /// address would try again for each one that succeeds.
    pub fn retries(function: &Function) -> FxHashSet<Block> {
        if !function.placed().any(|value| matches!(function.op(value), Op::Atomic(_))) {
            return FxHashSet::default();
        }
        let (cfg, loops) = Loops::of(function);
        let found = (0..loops.all.len()).filter(|&index| is_lock_free(function, &cfg, &loops, index));
        found.map(|index| loops.all[index].header).collect()
    }

    /// Whether a function, or one that it calls, has a loop that [polls](Observers::polls).
    pub fn may_poll(&self, callee: FuncId) -> bool {
        self.callees[&callee].polls
    }

    /// The headers of a function's own loops whose exits hang on an observation, each with whether it seems to get on
    /// without help. The function is normalised.
    pub fn polls(&self, function: &Function, context: &Context) -> FxHashMap<Block, bool> {
        let found = if self.are_in(function) { self.polling_loops(function, context) } else { Vec::new() };
        if found.is_empty() {
            return FxHashMap::default();
        }
        let progress = Progress::new(function, context);
        let advances = |index| progress.of(index).advances(|id| self.callees[&id].contribution);
        found.into_iter().map(|(index, header)| (header, advances(index))).collect()
    }

    /// Whether one of those loops does not draw work from a counter.
    pub fn polls_without_counter(&self, function: &Function, context: &Context) -> bool {
        let found = if self.are_in(function) { self.polling_loops(function, context) } else { Vec::new() };
        if found.is_empty() {
            return false;
        }
        let progress = Progress::new(function, context);
        found.iter().any(|&(index, _)| !progress.of(index).counts())
    }

    fn waiting_loops(&self, function: &Function, context: &Context) -> Vec<Block> {
        match self.in_step {
            true => self.polls(function, context).into_iter().filter(|poll| !poll.1).map(|poll| poll.0).collect(),
            false => self.polling_loops(function, context).into_iter().map(|(_, header)| header).collect(),
        }
    }

    /// The index and the header of each.
    fn polling_loops(&self, function: &Function, context: &Context) -> Vec<(usize, Block)> {
        let cfg = Cfg::new(function);
        if !cfg.has_cycle() {
            return Vec::new();
        }
        // In a region, any private object may have escaped in another one.
        let objects = AliasAnalysis::new(function).with_escaped(&function.slots.keys().collect::<Vec<_>>());
        let uniformity = Uniformity::in_group(function, FxHashSet::default());
        let waits = |&index: &usize| {
            let mut insts = uniformity.loops.blocks(index).iter().flat_map(|&block| &function.blocks[block].insts);
            let mut taint = Taint {
                observers: self,
                function,
                context,
                objects: &objects,
                uniformity: &uniformity,
                values: SecondaryMap::new(),
                memory: FxHashMap::default(),
                control: false,
                has_meeting: insts.any(|&value| matches!(function.op(value), Op::SubGroup(_))),
            };
            while taint.spread(&cfg, uniformity.loops.blocks(index)) {}
            let latch = Ends::of(&cfg, uniformity.loops.all[index].header).latch;
            uniformity.loops.exits(function, index).iter().any(|&(block, _)| {
                (taint.control && !cfg.dominates(block, latch))
                    || function.blocks[block].exit.operands().iter().any(|&condition| taint.values[condition])
            })
        };
        let may_block = |&index: &usize| !is_lock_free(function, &cfg, &uniformity.loops, index);
        (0..uniformity.loops.all.len())
            .filter(may_block)
            .filter(waits)
            .map(|index| (index, uniformity.loops.all[index].header))
            .collect()
    }
}

/// What depends, in one loop, on an observation in it.
struct Taint<'a> {
    observers: &'a Observers,
    function: &'a Function,
    context: &'a Context<'a>,
    objects: &'a AliasAnalysis,
    uniformity: &'a Uniformity<'a>,
    values: SecondaryMap<Value, bool>,
    /// One write for each object, and one without an object for calls.
    memory: FxHashMap<Option<(Provenance, Space)>, Effect>,
    /// Whether a branch does.
    control: bool,
    /// The loop has an operation of a sub-group.
    has_meeting: bool,
}

impl Taint<'_> {
    /// Follows one trip. Returns whether it has found more.
    fn spread(&mut self, cfg: &Cfg, blocks: &[Block]) -> bool {
        let (function, before, mut changed) = (self.function, (self.memory.len(), self.control), false);
        for data in blocks.iter().map(|&block| &function.blocks[block]) {
            for &value in &data.insts {
                let depends = self.observers.include(function.op(value))
                    || function.args(value).iter().any(|&arg| self.values[arg])
                    || self.reads_memory(value);
                self.values[value] = depends;
                if depends || self.control {
                    self.note_write(value);
                }
            }
            self.control |= data.exit.operands().iter().any(|&condition| self.values[condition]);
            for edge in data.exit.edges() {
                let is_chosen =
                    self.control && !self.uniformity.loops.is_header(edge.to) && cfg.preds(edge.to).len() > 1;
                for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                    if self.values[arg] || is_chosen {
                        changed |= !std::mem::replace(&mut self.values[param], true);
                    }
                }
            }
        }
        changed || before != (self.memory.len(), self.control)
    }

    /// An item can hand a result to itself only at an address of its own. At any other that would be a race, unless
    /// one sub-group alone runs the loop and meets in it.
    fn reads_memory(&self, value: Value) -> bool {
        match Effect::of(self.function, self.context, value) {
            Effect::Reads(at) if self.has_meeting || !self.uniformity.is_uniform(at.pointer) => {
                self.memory.values().any(|&write| self.objects.may_change(self.context, write, at))
            }
            Effect::Synchronises => matches!(self.function.op(value), Op::Call(_)) && !self.memory.is_empty(),
            _ => false,
        }
    }

    fn note_write(&mut self, value: Value) {
        let space = match self.function.op(value) {
            Op::Store(access) => access.space,
            Op::Atomic(atomic) => atomic.space,
            Op::Call(callee) if !self.context.is_pure(callee) => {
                self.memory.insert(None, Effect::Synchronises);
                return;
            }
            _ => return,
        };
        let pointer = self.function.args(value)[0];
        self.memory.insert(Some((self.objects.of(pointer), space)), Effect::Writes(Location::around(pointer, space)));
    }
}

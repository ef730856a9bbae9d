//! Moves what does not change in a loop out of it, and keeps what a loop accumulates in memory in a value.
//!
//! ```text
//!                                        x = load q;  sum = load p
//! loop: store p, (load p) + (load q)  ->  loop: sum = sum + x
//!                                        store p, sum
//! ```
//!
//! A pure operation may always move. A load or a pure call moves only from a block that runs whenever the loop is
//! entered, and a load only if nothing in the loop may change its bytes. An accumulator needs a store that is sure to
//! run, so that no write is invented, and a loop that does not synchronise and touches those bytes in no other way.

use cranelift_entity::SecondaryMap;

use super::loop_form::simplify_loops;
use crate::ir::{Block, Cfg, Function, Loops, Op, Type, Value};
use crate::opt::analysis::alias::{AliasAnalysis, Effect, Location, distinct_changes};
use crate::opt::analysis::loop_ends::Ends;
use crate::opt::context::Context;
use crate::opt::edit::ssa;

/// Accumulators are looked for in loops with at most this many accesses, since each is held against all others.
const MOST_ACCESSES: usize = 256;

pub fn hoist(function: &mut Function, context: &Context) {
    let (cfg, loops) = simplify_loops(function);
    if loops.all.is_empty() {
        return;
    }
    let mut pass =
        Hoister { homes: ssa::homes(function), objects: AliasAnalysis::new(function), function, context, cfg, loops };
    for index in 0..pass.loops.all.len() {
        let sure = pass.sure_blocks(index);
        pass.hoist_invariants(index, &sure);
        pass.keep_accumulators(index, &sure);
    }
    ssa::construct(function);
}

struct Hoister<'a> {
    function: &'a mut Function,
    context: &'a Context<'a>,
    cfg: Cfg,
    loops: Loops,
    objects: AliasAnalysis,
    homes: SecondaryMap<Value, Option<Block>>,
}

impl Hoister<'_> {
    fn insts(&self, index: usize) -> impl Iterator<Item = Value> {
        self.loops.blocks(index).iter().flat_map(|&block| &self.function.blocks[block].insts).copied()
    }

    fn ends(&self, index: usize) -> Ends {
        Ends::of(&self.cfg, self.loops.all[index].header)
    }

    fn is_invariant(&self, index: usize, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.loops.contains(index, home))
    }

    /// The blocks that run at least once whenever the loop is entered.
    fn sure_blocks(&self, index: usize) -> Vec<Block> {
        let exits = self.loops.exits(self.function, index);
        let chain = std::iter::successors(Some(self.ends(index).latch), |&block| self.cfg.idom(block));
        let inside = chain.take_while(|&block| self.loops.contains(index, block));
        inside.skip_while(|&block| !exits.iter().all(|&(exit, _)| self.cfg.dominates(block, exit))).collect()
    }

    fn hoist_invariants(&mut self, index: usize, sure: &[Block]) {
        let preheader = self.ends(index).preheader;
        let changes = distinct_changes(self.function, self.context, &self.objects, self.insts(index));
        for block in self.loops.blocks(index).to_vec() {
            if self.loops.innermost(block) != Some(index)
                || (self.function.blocks[block].cold && !self.function.blocks[preheader].cold)
            {
                continue;
            }
            let is_sure = sure.contains(&block);
            let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
            insts.retain(|&value| {
                let may_move = match (self.function.op(value), Effect::of(self.function, self.context, value)) {
                    (_, Effect::Reads(at)) => {
                        is_sure && !changes.iter().any(|&change| self.objects.may_change(self.context, change, at))
                    }
                    (Op::Call(_) | Op::Host(_), Effect::None) => is_sure,
                    (Op::Result(_), _) => true,
                    (op, _) => op.is_pure(),
                };
                let moves = may_move && self.function.args(value).iter().all(|&arg| self.is_invariant(index, arg));
                if moves {
                    self.function.blocks[preheader].insts.push(value);
                    self.homes[value] = Some(preheader);
                }
                !moves
            });
            self.function.blocks[block].insts = insts;
        }
    }

    fn keep_accumulators(&mut self, index: usize, sure: &[Block]) {
        let mut accesses = Vec::new();
        for value in self.insts(index) {
            match Effect::of(self.function, self.context, value) {
                Effect::Reads(at) | Effect::Writes(at) if accesses.len() < MOST_ACCESSES => accesses.push((value, at)),
                Effect::None => {}
                _ => return,
            }
        }
        for &(store, at) in &accesses {
            let is_sure = self.homes[store].is_some_and(|home| sure.contains(&home));
            if !matches!(self.function.op(store), Op::Store(_)) || !is_sure || !self.is_invariant(index, at.pointer) {
                continue;
            }
            let ty = self.function.accessed_type(store);
            let meeting = accesses.iter().filter(|&&(_, other)| self.objects.may_overlap(self.context, at, other));
            let meeting: Vec<(Value, Location)> = meeting.copied().collect();
            if meeting.iter().all(|&(access, other)| other == at && self.function.accessed_type(access) == ty) {
                self.keep_in_variable(index, store, ty, meeting.into_iter().map(|(access, _)| access));
            }
        }
    }

    fn keep_in_variable(&mut self, index: usize, store: Value, ty: Type, accesses: impl Iterator<Item = Value>) {
        let (preheader, exits) = (self.ends(index).preheader, self.loops.exits(self.function, index));
        let inst = self.function.insts[store].clone();
        let (Op::Store(access), pointer) = (inst.op, inst.args[0]) else { return };
        let var = self.function.vars.push(ty);
        let initial = self.function.create(Op::Load(access), ty, &[pointer], inst.span);
        self.function.blocks[preheader].insts.push(initial);
        self.homes[initial] = Some(preheader);
        self.function.append(preheader, Op::Set(var), Type::VOID, &[initial]);
        for (from, edge) in exits {
            let to = self.function.blocks[from].exit.edges()[edge].to;
            let last = self.function.create(Op::Get(var), ty, &[], inst.span);
            let store = self.function.create(Op::Store(access), Type::VOID, &[pointer, last], inst.span);
            self.function.blocks[to].insts.splice(0..0, [last, store]);
            (self.homes[last], self.homes[store]) = (Some(to), Some(to));
        }
        for access in accesses {
            let inst = &mut self.function.insts[access];
            inst.args.remove(0);
            inst.op = if inst.args.is_empty() { Op::Get(var) } else { Op::Set(var) };
        }
    }
}

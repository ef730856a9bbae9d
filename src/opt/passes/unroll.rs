//! Unrolls loops whose count is known, and moves the test of the others from the top to the bottom.
//!
//! ```text
//! loop(i = 0): if i == 2 exit; f(i); i += 1      ->      f(0); f(1)
//! loop: if !c exit; body                         ->      if c { loop: body; if !c exit }
//! ```
//!
//! The count comes from evaluating the loop's own operations, wrapping and all, up to an exit that each trip passes.
//! The copies keep every test, so each item runs the instructions that it ran before.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::loop_form::{close_loops, simplify_loops};
use crate::ir::{Block, Cfg, Edge, Exit, Function, Loops, Op, Value, eval};
use crate::opt::analysis::alias::AliasAnalysis;
use crate::opt::analysis::loop_ends::{Ends, jump_of};
use crate::opt::edit::clone::Copies;

/// The most instructions that any loop is unrolled to.
const PLAIN_BUDGET: usize = 260;
/// The same, where that may turn a private array into values.
const PROMOTING_BUDGET: usize = 12_000;
/// No loop is unrolled beyond the plain budget in a function that has grown this large.
const FUNCTION_BUDGET: usize = 60_000;
/// The most bytes of an array that is worth turning into values.
const MOST_PROMOTED: u64 = 1024;
const MOST_TRIPS: usize = 256;

/// Unrolls the innermost loops that are worth it. Returns whether there was one.
pub fn unroll(function: &mut Function) -> bool {
    let (cfg, loops) = simplify_loops(function);
    if loops.all.is_empty() {
        return false;
    }
    let (objects, slots) = (AliasAnalysis::new(function), function.slots.clone());
    let is_promotable = |pointer| objects.slot_of(pointer).is_some_and(|slot| slots[slot].size <= MOST_PROMOTED);
    let budget = |promotes, total| if promotes && total < FUNCTION_BUDGET { PROMOTING_BUDGET } else { PLAIN_BUDGET };
    unroll_within(function, (&cfg, &loops), is_promotable, budget)
}

/// Unrolls the innermost loops whose counts go into these pointers, until that has added `budget` instructions.
pub fn unroll_indexing(function: &mut Function, budget: usize, pointers: &FxHashSet<Value>) -> bool {
    let ((cfg, loops), most) = (simplify_loops(function), function.size() + budget);
    let left = |is_wanted, total| if is_wanted { most.saturating_sub(total) } else { 0 };
    unroll_within(function, (&cfg, &loops), |pointer| pointers.contains(&pointer), left)
}

/// `budget` takes whether a loop's count goes into a wanted pointer, and the size of the function so far.
fn unroll_within(
    function: &mut Function,
    (cfg, loops): (&Cfg, &Loops),
    is_wanted: impl Fn(Value) -> bool,
    budget: impl Fn(bool, usize) -> usize,
) -> bool {
    let (mut chosen, mut total) = (Vec::new(), function.size());
    let mut holds_chosen = vec![false; loops.all.len()];
    for (index, found) in loops.all.iter().enumerate() {
        if !holds_chosen[index]
            && let Some(plan) = plan(function, cfg, loops, &is_wanted, index)
            && (plan.trips <= 1 || plan.size * plan.trips <= budget(plan.is_wanted, total))
        {
            total += plan.size * plan.trips;
            holds_chosen[index] = true;
            chosen.push((index, plan.trips));
        }
        if let Some(parent) = found.parent {
            holds_chosen[parent] |= holds_chosen[index];
        }
    }
    if !chosen.is_empty() {
        close_loops(function, cfg, loops);
    }
    for &(index, trips) in &chosen {
        repeat(function, loops.blocks(index), Ends::of(cfg, loops.all[index].header), trips);
    }
    !chosen.is_empty()
}

struct Plan {
    /// How often the latch is reached.
    trips: usize,
    /// The instructions of one trip that do not fold.
    size: usize,
    is_wanted: bool,
}

/// Runs the part of a loop that depends on constants alone, until an exit that every trip passes is taken.
fn plan(
    function: &Function,
    cfg: &Cfg,
    loops: &Loops,
    is_wanted: &impl Fn(Value) -> bool,
    index: usize,
) -> Option<Plan> {
    let (header, blocks) = (loops.all[index].header, loops.blocks(index));
    let ends = Ends::of(cfg, header);
    let exits = loops.exits(function, index).into_iter();
    let exits: Vec<_> =
        exits.filter(|&(block, _)| cfg.dominates(block, ends.latch) && loops.innermost(block) == Some(index)).collect();
    let insts = || blocks.iter().flat_map(|&block| &function.blocks[block].insts).copied();
    let params = &function.blocks[header].params;

    let mut state: Vec<_> = jump_of(function, ends.preheader).args.iter().map(|&arg| function.as_const(arg)).collect();
    let mut known = FxHashMap::<Value, u64>::default();
    let mut foldable: Vec<_> = insts().collect();
    for trips in 0..=MOST_TRIPS {
        known.clear();
        known.extend(params.iter().zip(&state).filter_map(|(&param, &bits)| Some((param, bits?))));
        foldable.retain(|&value| {
            let inst = &function.insts[value];
            let args: Option<SmallVec<[_; 4]>> =
                inst.args.iter().map(|arg| function.as_const(*arg).or(known.get(arg).copied())).collect();
            let bits = args.and_then(|args| eval::evaluate(inst.op, inst.ty, function.ty(*inst.args.first()?), &args));
            bits.map(|bits| known.insert(value, bits)).is_some()
        });
        let decided = exits.iter().filter_map(|&(block, edge)| {
            Some((*known.get(function.blocks[block].exit.operands().first()?)? == 0) == (edge == 1))
        });
        if decided.reduce(|a, b| a || b)? {
            // Regions are copied for each barrier that reaches them, which costs more than the counting saves.
            if trips > 1 && insts().any(|value| matches!(function.op(value), Op::Barrier(_))) {
                return None;
            }
            let is_wanted = counts_into(function, is_wanted, insts(), &known);
            let size = insts()
                .filter(|value| !known.contains_key(value) && !matches!(function.op(*value), Op::Offset { .. }))
                .count();
            let is_nest = blocks.iter().any(|&block| loops.innermost(block) != Some(index));
            return (is_wanted || !is_nest || trips <= 1).then_some(Plan {
                trips,
                size: size + blocks.len(),
                is_wanted,
            });
        }
        state = jump_of(function, ends.latch)
            .args
            .iter()
            .map(|arg| function.as_const(*arg).or(known.get(arg).copied()))
            .collect();
    }
    None
}

/// Whether the count of the loop goes into a pointer that is wanted.
fn counts_into(
    function: &Function,
    is_wanted: impl Fn(Value) -> bool,
    insts: impl Iterator<Item = Value>,
    known: &FxHashMap<Value, u64>,
) -> bool {
    let mut counted: FxHashSet<_> = known.keys().copied().collect();
    insts.into_iter().any(|value| {
        let follows = function.op(value).is_pure() && function.args(value).iter().any(|arg| counted.contains(arg));
        if follows {
            counted.insert(value);
        }
        follows && is_wanted(value)
    })
}

/// Replaces a loop by `trips` copies, and one more whose exit is sure to be taken.
fn repeat(function: &mut Function, blocks: &[Block], ends: Ends, trips: usize) {
    let mut previous = ends.preheader;
    for _ in 0..=trips {
        let copies = Copies::within(function, blocks);
        function.blocks[previous].exit.edges_mut()[0].to = copies.blocks[&blocks[0]];
        previous = copies.blocks[&ends.latch];
    }
    function.blocks[previous].exit = Exit::Unreachable;
}

/// Copies the test at the top of each loop to its latch, so that the body is sure to run once the loop is entered.
pub fn rotate(function: &mut Function) -> bool {
    let (cfg, loops) = simplify_loops(function);
    let rotates = |&index: &usize| {
        let header = &function.blocks[loops.all[index].header];
        let latch = Ends::of(&cfg, loops.all[index].header).latch;
        let leaves =
            |block: Block| function.blocks[block].exit.edges().iter().any(|edge| !loops.contains(index, edge.to));
        let tests_at_bottom =
            function.blocks[latch].insts.is_empty() && cfg.preds(latch).iter().all(|&pred| leaves(pred));
        let is_copyable =
            |&value: &Value| !matches!(function.op(value), Op::Barrier(_) | Op::SubGroup(_) | Op::Call(_));
        leaves(loops.all[index].header)
            && !tests_at_bottom
            && header.insts.len() <= 24
            && header.insts.iter().all(is_copyable)
    };
    let headers: Vec<_> = (0..loops.all.len()).filter(rotates).map(|index| loops.all[index].header).collect();
    let mut vars = cranelift_entity::SecondaryMap::new();
    let mut homes = cranelift_entity::SecondaryMap::<Value, Option<Block>>::new();
    for &header in &headers {
        let data = function.blocks[header].clone();
        for &value in data.params.iter().chain(&data.insts) {
            if function.ty(value).bits() > 0 {
                (vars[value], homes[value]) = (Some(function.vars.push(function.ty(value))), Some(header));
            }
        }
    }
    crate::opt::edit::ssa::demote(function, &vars, |value, block| homes[value] != Some(block));
    for &header in &headers {
        let copy = Copies::within(function, &[header]).blocks[&header];
        let Edge { to, .. } = &mut function.blocks[Ends::of(&cfg, header).latch].exit.edges_mut()[0];
        *to = copy;
    }
    crate::opt::edit::ssa::construct(function);
    !headers.is_empty()
}

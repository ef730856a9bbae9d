//! Says where work-items that have taken turns at a wait go on in lock step: as soon as they can release nobody.
//!
//! ```text
//! while (!try_lock()) {}           while (!try_lock()) {}
//! work(); unlock();        ->      work(); unlock(); sub_group_barrier();
//! exchange();                      exchange();
//! ```
//!
//! A turn ends at an operation of the sub-group. It has to cover each path to a write that the wait could see.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::ir::{Block, Cfg, Function, Op, SubGroupOp, Type, Value};
use crate::jit::spmd::analysis::progress::Progress;
use crate::jit::spmd::analysis::sharing::{Sharing, address, are_alike};
use crate::jit::spmd::analysis::uniformity::Uniformity;
use crate::opt::analysis::alias::AliasAnalysis;
use crate::opt::context::Context;
use crate::opt::edit::ssa;

/// The region is normalised, and stays so. `waits` are the blocks at which an item may wait for another.
pub fn end_turns_early(region: &mut Function, waits: &FxHashSet<Block>, sharing: &Sharing, context: &Context) {
    if waits.is_empty() {
        return;
    }
    let (cfg, objects) = (Cfg::new(region), AliasAnalysis::new(region));
    let uniformity = Uniformity::in_group(region, FxHashSet::default());
    let (loops, touches) = (&uniformity.loops, |value| sharing.touches(region, context, &objects, value));
    let (progress, homes) = (Progress::new(region, context), ssa::homes(region));
    // A wait on one word that the whole group shares, as on a flag of the group before, is not ended through another.
    let word = |access| {
        let is_steady = |pointer| homes[pointer].is_none_or(|home| loops.depth(home) == 0);
        address(region, access).filter(|&(pointer, _)| uniformity.is_uniform(pointer) && is_steady(pointer))
    };
    let are_apart = |a, b| word(a).zip(word(b)).is_some_and(|(a, b)| a.1 != b.1 || !are_alike(region, a.0, b.0));
    // How many instructions of each block belong to a turn. One more than it has stands for its exit.
    let mut held = SecondaryMap::<Block, usize>::new();
    for &wait in waits {
        let own = loops.innermost(wait).filter(|_| loops.is_header(wait));
        let waiting = own.map_or(std::slice::from_ref(&wait), |index| loops.blocks(index));
        let observers = own.map(|index| progress.of(index).deciding).unwrap_or_default();
        let calls = region.blocks[wait].insts.iter().filter(|&&value| matches!(region.op(value), Op::Call(_)));
        let seen: Vec<_> =
            observers.iter().chain(calls).flat_map(|&value| touches(value).map(move |it| (value, it.object))).collect();
        let releases = |&value: &Value| {
            let mut written = touches(value).filter(|touch| touch.writes);
            written
                .any(|it| seen.iter().any(|&(read, object)| object.may_overlap(it.object) && !are_apart(read, value)))
        };
        let mut releasing = FxHashSet::default();
        for &block in loops.order.iter().filter(|block| !waiting.contains(block)) {
            if let Some(last) = region.blocks[block].insts.iter().rposition(releases) {
                held[block] = held[block].max(last + 1);
                releasing.insert(block);
            }
        }
        let predecessors = |block| cfg.preds(block).iter().copied().filter(move |_| block != wait);
        let before = reached(releasing.iter().copied(), predecessors);
        // A loop around the wait may take several locks before it gives one back.
        let outermost = loops.enclosing(wait).last().filter(|_| !releasing.is_empty());
        let is_holding = |&to: &Block| !releasing.contains(&to) && outermost.is_some_and(|it| loops.contains(it, to));
        let successors = |block: Block| region.blocks[block].exit.edges().iter().map(|edge| edge.to).filter(is_holding);
        // The other side of a branch may release too, and a turn has no gaps in the order of blocks.
        let last = releasing.iter().map(|&block| loops.position(block)).max().unwrap_or(0);
        let between = loops.order.get(loops.position(wait)..last).unwrap_or_default();
        for &block in before.iter().chain(&reached([wait], successors)).chain(waiting).chain(between) {
            held[block] = usize::MAX;
        }
    }
    for block in cfg.order {
        if held[block] <= region.blocks[block].insts.len() {
            let barrier = region.create(Op::SubGroup(SubGroupOp::Barrier), Type::VOID, &[], Default::default());
            region.blocks[block].insts.insert(held[block], barrier);
        }
    }
}

/// The blocks that lie one step or more from those of `start`.
fn reached<I: Iterator<Item = Block>>(
    start: impl IntoIterator<Item = Block>,
    neighbours: impl Fn(Block) -> I,
) -> FxHashSet<Block> {
    let (mut work, mut found) = (Vec::from_iter(start), FxHashSet::default());
    while let Some(block) = work.pop() {
        work.extend(neighbours(block).filter(|&next| found.insert(next)));
    }
    found
}

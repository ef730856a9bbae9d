//! Lets the work-items of a sub-group take turns, from a loop that may wait for a lock up to the next operation of the
//! sub-group. Such a kernel must run in lanes, where the holder of a lock would wait for its neighbours to leave the loop.
//!
//! ```text
//! while (!try_lock()) {}          for (left = ballot(true); left; left &= left - 1)
//! work(); unlock();          ->       if (lane == ctz(left)) { while (!try_lock()) {} work(); unlock(); }
//! shuffle(..)                     shuffle(..)
//! ```
//!
//! Between the operations of their sub-group, items may run in any order, so this changes no result. A turn
//! must last until the lock is free again, so it follows every path up to such an operation, or to the top of a loop
//! that has one.
//!
//! In any kernel, lanes also take turns at a loop that retries a compare-and-exchange, and at nothing more.

use rustc_hash::FxHashSet;

use super::normalise::normalise;
use crate::check::efficiency::probe::announce_turns;
use crate::ir::{Block, Builder, Edge, Emit, Exit, Function, Input, Loops, Op, SubGroupOp, Type, Var};
use crate::jit::spmd::analysis::synchronisation::Observers;
use crate::opt;
use crate::opt::edit::clone::Copies;
use crate::opt::edit::rewrite::rewrite;
use crate::opt::edit::ssa;

/// The region is normalised, and stays so. `waits` are the blocks at which an item may wait for another.
pub fn take_turns(region: &mut Function, waits: impl Fn(&Function) -> FxHashSet<Block>, is_counted: bool) {
    if waits(region).is_empty() {
        return;
    }
    // A stretch may start at a call, and ends before an operation of the sub-group.
    rewrite(region, |b, value| {
        if matches!(b.function.op(value), Op::SubGroup(_) | Op::Call(_)) {
            let next = b.new_block();
            b.jump(next);
            b.switch_to(next);
        }
        None
    });
    let waits = waits(region);
    ssa::use_variables_only(region);
    let stretches: Vec<_> = stretches(region, &waits).into_iter().map(|stretch| stretch.detach(region)).collect();
    serialise_all(region, &stretches, is_counted);
}

/// The region is normalised, and stays so. A pass has no more lanes than a ballot has bits.
pub fn take_turns_to_retry(region: &mut Function) {
    let headers = Observers::retries(region);
    if headers.is_empty() {
        return;
    }
    ssa::use_variables_only(region);
    let (_, loops) = Loops::of(region);
    let is_alone = |index: usize| {
        let mut insts = loops.blocks(index).iter().flat_map(|&block| &region.blocks[block].insts);
        headers.contains(&loops.all[index].header) && !insts.any(|&value| matches!(region.op(value), Op::SubGroup(_)))
    };
    let outermost = (0..loops.all.len()).filter(|&index| {
        loops.enclosing(loops.all[index].header).filter(|&around| is_alone(around)).last() == Some(index)
    });
    let stretches: Vec<_> = outermost.map(|index| loops.blocks(index).iter().copied().collect()).collect();
    serialise_all(region, &stretches, false);
}

fn serialise_all(region: &mut Function, stretches: &[FxHashSet<Block>], is_counted: bool) {
    let mut b = Builder::take(region);
    stretches.iter().for_each(|stretch| serialise(&mut b, stretch, is_counted));
    *region = b.finish();
    ssa::construct(region);
    opt::checked(region, "taking turns");
    normalise(region);
}

/// Blocks that items go through alone.
struct Stretch {
    /// Neighbours in the order of blocks. They hold whole loops, and lie within the loops around them.
    run: Vec<Block>,
    /// The later blocks that those lead to, such as one that unlocks on the way out of a loop.
    tail: Vec<Block>,
}

impl Stretch {
    /// Gives it a copy of its tail, which other paths may join, and returns all its blocks.
    fn detach(self, region: &mut Function) -> FxHashSet<Block> {
        let copies = Copies::within(region, &self.tail).blocks;
        for &block in &self.run {
            for edge in region.blocks[block].exit.edges_mut() {
                edge.to = copies.get(&edge.to).copied().unwrap_or(edge.to);
            }
        }
        self.run.into_iter().chain(copies.into_values()).collect()
    }
}

/// In the order of their blocks.
fn stretches(region: &Function, waits: &FxHashSet<Block>) -> Vec<Stretch> {
    let (cfg, loops) = Loops::of(region);
    let gathers = |block: &Block| {
        let data = &region.blocks[*block];
        matches!(data.exit, Exit::Return(_))
            || data.insts.iter().any(|&value| matches!(region.op(value), Op::SubGroup(_)))
    };
    let is_shared: Vec<_> = (0..loops.all.len()).map(|index| loops.blocks(index).iter().any(gathers)).collect();
    let shared_loop = |block| loops.enclosing(block).find(|&index| is_shared[index]);
    // In a loop that gathers them, all lanes keep running.
    let is_shared_header = |block| loops.is_header(block) && loops.innermost(block) == shared_loop(block);
    let (mut found, mut end) = (Vec::new(), 0);
    for (position, &block) in loops.order.iter().enumerate() {
        if position < end || !waits.contains(&block) || is_shared_header(block) {
            continue;
        }
        let (around, own) = (shared_loop(block), loops.enclosing(block).take_while(|&index| !is_shared[index]).last());
        let start = own.map_or(position, |index| loops.all[index].span.start);
        let is_alone = |block: &&Block| !gathers(block) && shared_loop(**block) == around;
        let run: Vec<_> = loops.order[start..].iter().take_while(is_alone).copied().collect();
        end = start + run.len();
        let (mut reached, mut tail) = (FxHashSet::from_iter(run.iter().copied()), Vec::new());
        for &later in &loops.order[end..] {
            if !gathers(&later)
                && !is_shared_header(later)
                && cfg.preds(later).iter().any(|pred| reached.contains(pred))
            {
                reached.insert(later);
                tail.push(later);
            }
        }
        found.push(Stretch { run, tail });
    }
    found
}

fn serialise(b: &mut Builder, stretch: &FxHashSet<Block>, is_counted: bool) {
    let [start, head, own_turn, latch, done] = [(); 5].map(|()| b.new_block());
    let blocks: Vec<_> = b.function.blocks.keys().collect();
    let (inside, outside): (Vec<_>, Vec<_>) = blocks.into_iter().partition(|block| stretch.contains(block));
    let ways_in = divert(b, &outside, |to| stretch.contains(&to), start);
    let ways_out = divert(b, &inside, |to| !stretch.contains(&to), latch);

    b.switch_to(start);
    if is_counted {
        announce_turns(b, true);
    }
    let yes = b.constant(Type::BOOL, 1);
    let present = b.emit(Op::SubGroup(SubGroupOp::Ballot), Type::I64, &[yes]);
    b.jump(Edge::new(head, &[present]));
    b.switch_to(head);
    let (left, lane) = (b.function.add_param(head, Type::I64), b.input(Input::Lane, Type::I32));
    let turn = b.ctz(left);
    let turn = b.resize(turn, Type::I32, false);
    let is_due = b.equal(lane, turn);
    b.branch(is_due, own_turn, latch);
    b.switch_to(own_turn);
    resume(b, ways_in);

    b.switch_to(latch);
    let below = b.sub(left, 1);
    let rest = b.and(left, below);
    let more = b.unequal(rest, 0);
    b.branch(more, Edge::new(head, &[rest]), done);
    b.switch_to(done);
    if is_counted {
        announce_turns(b, false);
    }
    resume(b, ways_out);
}

/// Leads some edges of `sources` to `via`. Gives a variable that then numbers their old targets, and those.
fn divert(b: &mut Builder, sources: &[Block], is_diverted: impl Fn(Block) -> bool, via: Block) -> (Var, Vec<Block>) {
    let (way, mut targets) = (b.declare(Type::I32), Vec::new());
    for &source in sources {
        for index in 0..b.function.blocks[source].exit.edges().len() {
            let to = b.function.blocks[source].exit.edges()[index].to;
            if is_diverted(to) {
                let (chooser, number) =
                    (b.function.split_edge(source, index), b.number(Type::I32, targets.len() as u32));
                targets.push(to);
                b.switch_to(chooser);
                b.set(way, number);
                b.jump(via);
            }
        }
    }
    (way, targets)
}

fn resume(b: &mut Builder, (way, targets): (Var, Vec<Block>)) {
    // A loop that is never left has no way out.
    let Some((&first, others)) = targets.split_first() else { return b.ret(&[]) };
    let (chosen, cases) = (b.get(way), (1..).zip(others.iter().copied()).collect::<Vec<_>>());
    b.switch(chosen, &cases, first);
}

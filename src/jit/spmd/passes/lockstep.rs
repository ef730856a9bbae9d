//! Runs a loop whose count differs between work-items only at its end, as one that strides over a grid does, with a
//! uniform test and without masks for as long as all items go on.
//!
//! ```text
//! loop: body; i += step; if i < n again      ->      loop: body; i += step; if first(i) + 15 < n again
//!                                                    if i < n: the loop as before
//! ```
//!
//! The uniform test may fail early, but holds only where each item's own would.

use super::assumption::{Assumption, ends};
use super::normalise::normalise;
use crate::ir::{Block, Builder, Cfg, Cond, Exit, Function, Op};
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::uniformity::{Steps, Uniformity};
use crate::opt;
use crate::opt::analysis::loop_ends::{Ends, jump_of};
use crate::opt::edit::clone::Copies;

/// The most instructions that this adds to a region, in all copies.
const BUDGET: usize = 600;

struct Counted {
    blocks: Vec<Block>,
    ends: Ends,
    bottom: Block,
    way_on: usize,
    goes_on: Assumption,
}

/// The region is normalised, and stays so.
pub fn peel(region: &mut Function, shape: Shape) {
    let cfg = Cfg::new(region);
    if shape.items() == 1 || !cfg.has_cycle() {
        return;
    }
    let uniformity = Uniformity::in_shape(region, shape, |_| Steps::VARYING);
    let mut spent = 0;
    let is_affordable = |found: &Counted| {
        spent += found.blocks.iter().map(|&block| region.blocks[block].insts.len()).sum::<usize>();
        spent * usize::from(shape.copies) <= BUDGET
    };
    let found = (0..uniformity.loops.all.len()).filter_map(|index| counted(region, &cfg, &uniformity, shape, index));
    let found: Vec<_> = found.take_while(is_affordable).collect();
    if found.is_empty() {
        return;
    }
    let mut b = Builder::take(region);
    found.iter().for_each(|found| found.peel(&mut b));
    *region = b.finish();
    opt::checked(region, "peeling the trips in lock-step");
    normalise(region);
}

fn counted(region: &Function, cfg: &Cfg, uniformity: &Uniformity, shape: Shape, index: usize) -> Option<Counted> {
    let (loops, blocks) = (&uniformity.loops, uniformity.loops.blocks(index));
    let (&[(bottom, way_out)], loop_ends) = (&loops.exits(region, index)[..], Ends::of(cfg, blocks[0])) else {
        return None;
    };
    let Exit::Branch(condition, edges) = &region.blocks[bottom].exit else { return None };
    let (Op::Compare(cond @ (Cond::SLt | Cond::SLe | Cond::ULt | Cond::ULe)), &[a, b]) =
        (region.op(*condition), region.args(*condition))
    else {
        return None;
    };
    let (cond, lesser, greater) = if way_out == 1 { (cond, a, b) } else { (cond.opposite_when_swapped(), b, a) };
    let is_below = uniformity.is_uniform(greater);
    let (stepping, limit) = if is_below { (lesser, greater) } else { (greater, lesser) };
    let latch = &region.blocks[loop_ends.latch];
    let is_plain = edges[1 - way_out].to == loop_ends.latch
        && cfg.preds(loop_ends.latch).len() == 1
        && latch.insts.is_empty()
        && latch.params.is_empty()
        && blocks.iter().all(|&block| loops.innermost(block) == Some(index));
    let is_number = region.ty(stepping).is_int() && region.ty(stepping).bits() >= 32 && uniformity.is_uniform(limit);
    let goes_on = Assumption { stepping, limit, is_below, cond, ends: ends(uniformity.steps(stepping), shape)? };
    (is_plain && is_number).then(|| Counted {
        blocks: blocks.to_vec(),
        ends: loop_ends,
        bottom,
        way_on: 1 - way_out,
        goes_on,
    })
}

impl Counted {
    fn peel(&self, b: &mut Builder) {
        let (copy, apart) = (Copies::within(&mut b.function, &self.blocks), b.new_block());
        let (bottom, latch) = (copy.blocks[&self.bottom], copy.blocks[&self.ends.latch]);
        b.function.blocks[self.ends.preheader].exit.edges_mut()[0].to = copy.blocks[&self.blocks[0]];
        let mut own_test = std::mem::take(&mut b.function.blocks[bottom].exit);
        own_test.edges_mut()[self.way_on] = jump_of(&b.function, latch).clone();
        own_test.edges_mut()[self.way_on].to = self.blocks[0];
        b.span = b.function.blocks[bottom].exit_span;
        b.switch_to(apart);
        b.end(own_test);
        b.switch_to(bottom);
        let [stepping, limit] = [self.goes_on.stepping, self.goes_on.limit].map(|value| copy.value(value));
        let all_go_on = Assumption { stepping, limit, ..self.goes_on }.test(b);
        b.branch(all_go_on, latch, apart);
    }
}

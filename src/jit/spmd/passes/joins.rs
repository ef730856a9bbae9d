//! Adds a barrier where too many regions would share the code that follows.
//!
//! ```text
//! if a { barrier }  if b { barrier }  ..      ->      if a { barrier }  if b { barrier }  barrier  ..
//! ```
//!
//! A region has a copy of all that it reaches without a barrier, so a row of barriers that may be skipped would make
//! quadratic code. One more changes no result of a kernel without races, if all items get there together and none
//! waits for another in between barriers.

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use crate::ir::{Block, Function, Op, Ordering, Type};
use crate::jit::spmd::analysis::synchronisation::Observers;
use crate::jit::spmd::analysis::uniformity::Uniformity;
use crate::opt::context::Context;

/// The most regions that may have a copy of one block.
const MOST_COPIES: usize = 8;

/// The kernel is normalised, and stays so.
pub fn bound_copies(kernel: &mut Function, context: &Context, observers: &Observers) {
    let is_barrier = |value: &_| matches!(kernel.op(*value), Op::Barrier(_));
    if kernel.placed().filter(is_barrier).count() <= 2 * MOST_COPIES {
        return;
    }
    let uniformity = Uniformity::in_group(kernel, Default::default());
    // The regions that reach each block, each named by the block in which it starts.
    let mut reaching = SecondaryMap::<Block, SmallVec<[Block; MOST_COPIES]>>::new();
    let mut joins = Vec::new();
    // The first round finds the regions that come around a loop.
    for _ in 0..2 {
        joins.clear();
        for &block in &uniformity.loops.order {
            let (data, regions) = (&kernel.blocks[block], std::mem::take(&mut reaching[block]));
            let is_cut = regions.len() > MOST_COPIES && uniformity.waiting(block).is_empty();
            joins.extend(is_cut.then_some(block));
            let starts_region = is_cut || block == Function::ENTRY || data.insts.iter().any(is_barrier);
            for region in if starts_region { smallvec![block] } else { regions } {
                for edge in data.exit.edges() {
                    let onward = &mut reaching[edge.to];
                    if onward.len() <= MOST_COPIES && !onward.contains(&region) {
                        onward.push(region);
                    }
                }
            }
        }
    }
    if !joins.is_empty() && observers.waits(kernel, context).is_empty() {
        for block in joins {
            let barrier = kernel.create(Op::Barrier(Ordering::OF_PROGRAM), Type::VOID, &[], Default::default());
            kernel.blocks[block].insts.insert(0, barrier);
        }
    }
}

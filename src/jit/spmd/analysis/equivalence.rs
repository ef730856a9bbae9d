//! Finds the blocks that run for the same lanes as an earlier one, such as the join of a branch or the exit of a loop.
//! They can take its mask, and nothing needs to collect their own.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Cfg, Function, Loops};

/// The most blocks between two, which keeps the search linear.
const MOST_BETWEEN: usize = 128;

pub type Equivalents = SecondaryMap<Block, Option<Block>>;

/// For each block, a dominator in the same loop such that the run of blocks between them has no other way in or out.
pub fn control_equivalents(function: &Function, loops: &Loops) -> Equivalents {
    let (cfg, mut found) = (Cfg::new(function), SecondaryMap::new());
    for (end, &block) in loops.order.iter().enumerate().filter(|&(_, &block)| !loops.is_header(block)) {
        let dominators = std::iter::successors(cfg.idom(block), |&inner| cfg.idom(inner));
        let mut near = dominators.take_while(|&earlier| end - loops.position(earlier) <= MOST_BETWEEN);
        found[block] = near.find(|&earlier| loops.innermost(earlier) == loops.innermost(block)).filter(|&earlier| {
            let start = loops.position(earlier);
            let stays = |from: &Block| {
                function.blocks[*from]
                    .exit
                    .edges()
                    .iter()
                    .all(|edge| (start + 1..=end).contains(&loops.position(edge.to)))
            };
            let is_closed =
                |to: &Block| cfg.preds(*to).iter().all(|&from| (start..end).contains(&loops.position(from)));
            loops.order[start..end].iter().all(stays) && loops.order[start + 1..=end].iter().all(is_closed)
        });
    }
    found
}

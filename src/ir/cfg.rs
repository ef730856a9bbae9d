//! Predecessors and dominators (Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm").

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Block, Function};

/// The shape of a function's control flow. Blocks that the entry does not reach are left out.
pub struct Cfg {
    /// A preorder of the dominator tree in which only edges that close a cycle point backwards.
    pub order: Vec<Block>,
    nodes: SecondaryMap<Block, Node>,
}

#[derive(Clone, Default)]
struct Node {
    /// One for each edge.
    preds: SmallVec<[Block; 2]>,
    idom: Option<Block>,
    /// Where it and the blocks that it dominates stand in `order`. Empty if it is not reached.
    start: u32,
    end: u32,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let rpo = Cfg::reverse_postorder(function, Function::ENTRY);
        let mut nodes = SecondaryMap::<Block, Node>::with_capacity(function.blocks.len());
        let mut rank = SecondaryMap::<Block, usize>::with_capacity(function.blocks.len());
        for (index, &block) in rpo.iter().enumerate() {
            rank[block] = index;
            function.blocks[block].exit.edges().iter().for_each(|edge| nodes[edge.to].preds.push(block));
        }

        const UNKNOWN: usize = usize::MAX;
        let mut idom = vec![UNKNOWN; rpo.len()];
        idom[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, &block) in rpo.iter().enumerate().skip(1) {
                // Latest first, so that a long chain of early exits is climbed once rather than once for each.
                let known = nodes[block].preds.iter().rev().map(|&pred| rank[pred]).filter(|&at| idom[at] != UNKNOWN);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        if a > b { a = idom[a] } else { b = idom[b] }
                    }
                    a
                });
                let common = common.expect("a predecessor comes earlier in reverse postorder");
                changed |= std::mem::replace(&mut idom[index], common) != common;
            }
        }

        let mut order = rpo.clone();
        for (index, (start, end)) in preorder_spans(&idom).into_iter().enumerate() {
            let node = &mut nodes[rpo[index]];
            (node.start, node.end, node.idom) = (start, end, (index > 0).then(|| rpo[idom[index]]));
            order[start as usize] = rpo[index];
        }
        Cfg { order, nodes }
    }

    /// The blocks that `root` reaches, dominators first.
    pub fn reverse_postorder(function: &Function, root: Block) -> Vec<Block> {
        let mut seen = SecondaryMap::<Block, bool>::with_capacity(function.blocks.len());
        let (mut order, mut stack) = (Vec::new(), vec![(root, 0)]);
        seen[root] = true;
        while let Some((block, taken)) = stack.pop() {
            // The last edge first, which leaves the first one's target ahead.
            match function.blocks[block].exit.edges().iter().nth_back(taken) {
                Some(edge) => {
                    stack.push((block, taken + 1));
                    if !std::mem::replace(&mut seen[edge.to], true) {
                        stack.push((edge.to, 0));
                    }
                }
                None => order.push(block),
            }
        }
        order.reverse();
        order
    }

    pub fn preds(&self, block: Block) -> &[Block] {
        &self.nodes[block].preds
    }

    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block].idom
    }

    pub fn reaches(&self, block: Block) -> bool {
        self.nodes[block].end != 0
    }

    /// The block's index in `order`.
    pub fn position(&self, block: Block) -> usize {
        self.nodes[block].start as usize
    }

    /// Whether every path to `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        (self.nodes[a].start..self.nodes[a].end).contains(&self.nodes[b].start)
    }

    /// Whether an edge leads back to the block.
    pub fn starts_cycle(&self, block: Block) -> bool {
        self.preds(block).iter().any(|&pred| self.position(pred) >= self.position(block))
    }

    pub fn has_cycle(&self) -> bool {
        self.order.iter().any(|&block| self.starts_cycle(block))
    }

    /// Whether every cycle is entered through one block.
    pub fn is_reducible(&self) -> bool {
        let is_sound = |block, pred| self.position(pred) < self.position(block) || self.dominates(block, pred);
        self.order.iter().all(|&block| self.preds(block).iter().all(|&pred| is_sound(block, pred)))
    }
}

/// For a tree whose parents come before their children: the range of each subtree in a preorder that keeps siblings
/// in their order.
pub(super) fn preorder_spans(parent: &[usize]) -> Vec<(u32, u32)> {
    let mut size = vec![1; parent.len()];
    for node in (1..parent.len()).rev() {
        size[parent[node]] += size[node];
    }
    let (mut spans, mut free) = (vec![(0, size[0]); parent.len()], vec![1; parent.len()]);
    for node in 1..parent.len() {
        let start = free[parent[node]];
        free[parent[node]] += size[node];
        (spans[node], free[node]) = ((start, start + size[node]), start + 1);
    }
    spans
}

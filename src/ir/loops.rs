//! Natural loops, and an order of blocks that keeps each loop together.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::cfg::preorder_spans;
use super::{Block, Cfg, Function};

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: Block,
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Its blocks, inner loops included, as a range of [`Loops::order`].
    pub span: Range<usize>,
}

pub struct Loops {
    /// Inner loops come before the loops around them.
    pub all: Vec<Loop>,
    /// Dominators come first, only edges that close a cycle point backwards, and each loop is contiguous.
    /// So are the blocks that one block dominates within its loop.
    pub order: Vec<Block>,
    position: SecondaryMap<Block, u32>,
    innermost: SecondaryMap<Block, Option<u32>>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Loops {
        let mut loops =
            Loops { all: Vec::new(), order: Vec::new(), position: SecondaryMap::new(), innermost: SecondaryMap::new() };
        for &header in cfg.order.iter().rev() {
            loops.discover(cfg, header);
        }
        for index in (0..loops.all.len()).rev() {
            loops.all[index].depth = loops.all[index].parent.map_or(1, |parent| loops.all[parent].depth + 1);
        }
        loops.lay_out(cfg);
        loops
    }

    pub fn of(function: &Function) -> (Cfg, Loops) {
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg);
        (cfg, loops)
    }

    /// Walks back from the edges that close a loop at `header`, and hops over the loops that are already known.
    fn discover(&mut self, cfg: &Cfg, header: Block) {
        let mut work: Vec<_> = cfg.preds(header).iter().copied().filter(|&pred| cfg.dominates(header, pred)).collect();
        if work.is_empty() {
            return;
        }
        let index = self.all.len();
        self.all.push(Loop { header, parent: None, depth: 0, span: 0..0 });
        self.innermost[header] = Some(index as u32);
        while let Some(block) = work.pop() {
            match self.enclosing(block).last() {
                None => {
                    self.innermost[block] = Some(index as u32);
                    work.extend(cfg.preds(block));
                }
                Some(inner) if inner != index => {
                    self.all[inner].parent = Some(index);
                    work.extend(cfg.preds(self.all[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    /// A preorder of the dominator tree, after each block that leaves loops has moved up to the outermost one's
    /// header, behind the children that stay inside.
    fn lay_out(&mut self, cfg: &Cfg) {
        let mut parent = vec![0; cfg.order.len()];
        let mut leaves_loop = vec![false; cfg.order.len()];
        for (at, &block) in cfg.order.iter().enumerate().skip(1) {
            let idom = cfg.idom(block).expect("only the entry has no dominator");
            let around = self.enclosing(block).find(|&index| self.all[index].header != block);
            let left = self.enclosing(idom).take_while(|&index| Some(index) != around).last();
            parent[at] = cfg.position(left.map_or(idom, |index| self.all[index].header));
            leaves_loop[at] = left.is_some();
        }
        // Siblings keep their order in `preorder_spans`, so the nodes are numbered breadth first.
        let mut children = vec![Vec::new(); cfg.order.len()];
        for leaving in [false, true] {
            (1..parent.len()).filter(|&at| leaves_loop[at] == leaving).for_each(|at| children[parent[at]].push(at));
        }
        let (mut nodes, mut parents) = (vec![0], vec![0]);
        for index in 0..cfg.order.len() {
            let below = &children[nodes[index]];
            nodes.extend(below);
            parents.resize(nodes.len(), index);
        }
        self.order = cfg.order.clone();
        for (node, (start, _)) in nodes.into_iter().zip(preorder_spans(&parents)) {
            self.order[start as usize] = cfg.order[node];
            self.position[cfg.order[node]] = start;
        }

        for (at, &block) in self.order.iter().enumerate() {
            if let Some(index) = self.innermost[block] {
                let found = &mut self.all[index as usize];
                found.span = self.position[found.header] as usize..at + 1;
            }
        }
        for index in 0..self.all.len() {
            if let Some(parent) = self.all[index].parent {
                self.all[parent].span.end = self.all[parent].span.end.max(self.all[index].span.end);
            }
        }
    }

    /// The loops around a block, from the inside out.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost(block), |&index| self.all[index].parent)
    }

    pub fn innermost(&self, block: Block) -> Option<usize> {
        self.innermost[block].map(|index| index as usize)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |index| self.all[index].depth)
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.innermost(block).is_some_and(|index| self.all[index].header == block)
    }

    /// The block's index in `order`.
    pub fn position(&self, block: Block) -> usize {
        self.position[block] as usize
    }

    pub fn blocks(&self, index: usize) -> &[Block] {
        &self.order[self.all[index].span.clone()]
    }

    pub fn contains(&self, index: usize, block: Block) -> bool {
        self.all[index].span.contains(&self.position(block))
    }

    /// The edges that leave a loop, each as its source and its index there.
    pub fn exits(&self, function: &Function, index: usize) -> Vec<(Block, usize)> {
        let leaving = |&block: &Block| {
            let edges = function.blocks[block].exit.edges().iter().enumerate();
            edges.filter(|(_, edge)| !self.contains(index, edge.to)).map(move |(at, _)| (block, at))
        };
        self.blocks(index).iter().flat_map(leaving).collect()
    }
}

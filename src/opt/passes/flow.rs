//! Tidies control flow: needless parameters and blocks go, and short branches become selects.
//!
//! ```text
//! branch c, b1, b2(x)
//! b1: y = xor.i32 x, 5; jump b2(y)     ->     y = xor.i32 x, 5;  z = select.i32 c, y, x
//! b2(z):
//! ```
//!
//! Only pure operations run where they did not before, and those are defined for every input. An edge passes only a
//! block that does nothing, and whose parameters no other block uses.

use cranelift_entity::SecondaryMap;

use super::dead::{count_uses, retain_params};
use crate::ir::{Binary, Block, Cfg, Edge, Exit, Function, Op, Type, Unary, Value};
use crate::opt::edit::replacements::Replacements;
use crate::opt::edit::ssa::drop_unreached;

/// The most instructions that a branch may skip and still become a select.
const SPECULATION_LIMIT: usize = 10;

/// Returns whether anything changed.
pub fn tidy(function: &mut Function, speculate: bool) -> bool {
    let mut cfg = Cfg::new(function);
    drop_unreached(function, &cfg);
    let mut changed = remove_trivial_params(function, &cfg);
    if thread_edges(function, &cfg) {
        (cfg, changed) = (Cfg::new(function), true);
        drop_unreached(function, &cfg);
    }

    let mut merger = Merger { entries: SecondaryMap::new(), replaced: Replacements::default(), function };
    cfg.order.iter().for_each(|&block| merger.entries[block] = cfg.preds(block).len());
    // Backwards, so that inner branches are flat by the time the outer one is looked at.
    for &block in cfg.order.iter().rev().filter(|_| speculate) {
        if merger.flatten(block) {
            merger.absorb_successors(block);
            changed = true;
        }
    }
    cfg.order.iter().for_each(|&block| changed |= merger.absorb_successors(block));
    merger.replaced.apply(function);
    changed
}

/// Removes each parameter that is only ever passed one value, or itself.
fn remove_trivial_params(function: &mut Function, cfg: &Cfg) -> bool {
    let mut replaced = Replacements::default();
    let mut progress = true;
    while std::mem::take(&mut progress) {
        for &block in &cfg.order[1..] {
            for (index, &param) in function.blocks[block].params.iter().enumerate() {
                let edges = cfg.preds(block).iter().flat_map(|&pred| function.blocks[pred].exit.edges());
                let args = edges.filter(|edge| edge.to == block).map(|edge| replaced.resolve(edge.args[index]));
                let mut others = args.filter(|&arg| arg != param);
                if replaced.resolve(param) == param
                    && let Some(only) = others.next()
                    && others.all(|arg| arg == only)
                {
                    replaced.insert(param, only);
                    progress = true;
                }
            }
        }
    }
    if !replaced.is_empty() {
        retain_params(function, |param| replaced.resolve(param) == param);
        replaced.apply(function);
    }
    !replaced.is_empty()
}

/// Leads edges past empty blocks whose way on is known. Loop headers stay, which keeps the flow reducible.
fn thread_edges(function: &mut Function, cfg: &Cfg) -> bool {
    let uses = count_uses(function);
    let mut passable = SecondaryMap::<Block, bool>::new();
    for &block in cfg.order.iter().filter(|&&block| function.blocks[block].insts.is_empty()) {
        let data = &function.blocks[block];
        let stays_inside =
            |&param: &Value| data.exit.uses().filter(|&used| used == param).count() == uses[param] as usize;
        passable[block] = !cfg.starts_cycle(block) && data.params.len() <= 64 && data.params.iter().all(stays_inside);
    }

    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        for index in 0..function.blocks[block].exit.edges().len() {
            let edge = &function.blocks[block].exit.edges()[index];
            if passable[edge.to]
                && let Some(onward) = way_on(function, edge)
            {
                function.blocks[block].exit.edges_mut()[index] = onward;
                changed = true;
            }
        }
    }
    changed
}

fn way_on(function: &Function, edge: &Edge) -> Option<Edge> {
    let through = &function.blocks[edge.to];
    let passed = |value| through.params.iter().position(|&param| param == value).map_or(value, |at| edge.args[at]);
    let onward = match &through.exit {
        Exit::Jump(onward) => onward,
        Exit::Branch(condition, edges) => &edges[usize::from(function.as_const(passed(*condition))? == 0)],
        _ => return None,
    };
    Some(Edge { to: onward.to, args: onward.args.iter().map(|&arg| passed(arg)).collect() })
}

struct Merger<'a> {
    function: &'a mut Function,
    /// How many edges lead to each block.
    entries: SecondaryMap<Block, usize>,
    replaced: Replacements,
}

impl Merger<'_> {
    fn absorb_successors(&mut self, block: Block) -> bool {
        let mut changed = false;
        while let Exit::Jump(edge) = &self.function.blocks[block].exit
            && self.entries[edge.to] == 1
        {
            let edge = edge.clone();
            self.function.blocks[block].exit_span = self.function.blocks[edge.to].exit_span;
            self.function.blocks[block].cold |= self.function.blocks[edge.to].cold && block != Function::ENTRY;
            self.function.blocks[block].exit = self.absorb(block, &edge);
            changed = true;
        }
        changed
    }

    /// Moves the instructions behind `edge` to `block`, and gives the exit that followed them.
    fn absorb(&mut self, block: Block, edge: &Edge) -> Exit {
        let data = std::mem::take(&mut self.function.blocks[edge.to]);
        data.params.iter().zip(&edge.args).for_each(|(&param, &arg)| self.replaced.insert(param, arg));
        self.function.blocks[block].insts.extend(data.insts);
        data.exit
    }

    /// The exit of the block behind `edge`, if it may as well run whichever way the branch goes.
    fn speculable(&self, edge: &Edge) -> Option<&Exit> {
        let data = &self.function.blocks[edge.to];
        let is_cheap = |&value: &Value| match self.function.op(value) {
            Op::Binary(op) => !op.is_division() && op != Binary::FDiv,
            op => op.is_pure() && op != Op::Unary(Unary::Sqrt),
        };
        let is_short = data.insts.len() <= SPECULATION_LIMIT && data.insts.iter().all(is_cheap);
        (self.entries[edge.to] == 1 && !data.cold && is_short).then_some(&data.exit)
    }

    fn flatten(&mut self, block: Block) -> bool {
        let Exit::Branch(condition, edges) = self.function.blocks[block].exit.clone() else { return false };
        let beyond = edges.each_ref().map(|edge| match self.speculable(edge) {
            Some(Exit::Jump(onward)) => onward.to,
            _ => edge.to,
        });
        let meeting = [beyond[0], edges[0].to].into_iter().find(|&to| to == beyond[1] || to == edges[1].to);
        if let Some(meeting) = meeting {
            let [a, b] =
                edges.map(|edge| if edge.to == meeting { edge } else { self.absorb(block, &edge).edges()[0].clone() });
            self.function.blocks[block].exit = Exit::Jump(self.join(block, condition, &a, &b));
            return true;
        }
        (0..2).any(|side| self.combine_conditions(block, condition, &edges, side))
    }

    /// Makes one branch of two that share a target, as `a && b` has.
    fn combine_conditions(&mut self, block: Block, condition: Value, edges: &[Edge; 2], side: usize) -> bool {
        let direct = &edges[1 - side];
        let Some(Exit::Branch(second, onward)) = self.speculable(&edges[side]).cloned() else { return false };
        let Some(shared) = onward.iter().position(|edge| edge.to == direct.to) else { return false };
        self.absorb(block, &edges[side]);
        let takes_shared = self.function.constant(Type::BOOL, (shared == 0).into());
        let choices = if side == 0 { [condition, second, takes_shared] } else { [condition, takes_shared, second] };
        let combined = self.function.append(block, Op::Select, Type::BOOL, &choices);
        let mut merged = onward.clone();
        let (a, b) = if side == 0 { (&onward[shared], direct) } else { (direct, &onward[shared]) };
        merged[shared] = self.join(block, condition, a, b);
        self.function.blocks[block].exit = Exit::Branch(combined, merged);
        true
    }

    /// One edge in place of two with the same target.
    fn join(&mut self, block: Block, condition: Value, a: &Edge, b: &Edge) -> Edge {
        self.entries[a.to] -= 1;
        let choose = |(&a, &b)| {
            if a == b { a } else { self.function.append(block, Op::Select, self.function.ty(a), &[condition, a, b]) }
        };
        Edge { to: a.to, args: a.args.iter().zip(&b.args).map(choose).collect() }
    }
}

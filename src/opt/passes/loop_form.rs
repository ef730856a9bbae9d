//! The form of loops that unrolling, hoisting and widening rely on.

use rustc_hash::FxHashSet;

use crate::ir::{Block, Cfg, Edge, Exit, Function, Loops, Op, Type, Value};
use crate::opt::edit::ssa;

/// Gives each loop a preheader and one latch, and each edge that leaves a loop a block of its own.
pub fn simplify_loops(function: &mut Function) -> (Cfg, Loops) {
    let (cfg, loops) = Loops::of(function);
    ssa::drop_unreached(function, &cfg);
    let count = function.blocks.len();
    for &block in &cfg.order {
        let Some(inner) = loops.innermost(block) else { continue };
        for index in 0..function.blocks[block].exit.edges().len() {
            let to = function.blocks[block].exit.edges()[index].to;
            if !loops.contains(inner, to) && cfg.preds(to).len() > 1 {
                function.split_edge(block, index);
            }
        }
    }
    let cfg = if function.blocks.len() == count { cfg } else { Cfg::new(function) };
    for found in &loops.all {
        let (back, entering): (Vec<_>, _) =
            cfg.preds(found.header).iter().partition(|&&pred| cfg.dominates(found.header, pred));
        funnel(function, &entering, found.header);
        funnel(function, &back, found.header);
    }
    if function.blocks.len() == count { (cfg, loops) } else { Loops::of(function) }
}

/// Leads the edges from `sources` to `target` through one block that only jumps there.
fn funnel(function: &mut Function, sources: &[Block], target: Block) {
    if let [only] = sources
        && matches!(function.blocks[*only].exit, Exit::Jump(_))
    {
        return;
    }
    let middle = function.new_block();
    let params = function.blocks[target].params.clone();
    let args = params.into_iter().map(|param| function.add_param(middle, function.ty(param))).collect();
    function.blocks[middle].exit = Exit::Jump(Edge { to: target, args });
    function.blocks[middle].cold = function.blocks[target].cold;
    for &source in sources {
        function.blocks[source]
            .exit
            .edges_mut()
            .iter_mut()
            .filter(|edge| edge.to == target)
            .for_each(|edge| edge.to = middle);
    }
    // With one edge in, the values go straight on, and stay in sight of those who look for induction variables.
    if let [only] = *sources {
        let edge = function.blocks[only].exit.edges_mut().iter_mut().find(|edge| edge.to == middle);
        let args = std::mem::take(&mut edge.expect("it was just led here").args);
        function.blocks[middle].params.clear();
        function.blocks[middle].exit = Exit::Jump(Edge { to: target, args });
    }
}

/// Makes every value leave its loop as a parameter of an exit block. The loops are in their simple form.
pub fn close_loops(function: &mut Function, cfg: &Cfg, loops: &Loops) {
    if loops.all.is_empty() {
        return;
    }
    let homes = ssa::homes(function);
    let left = |value: Value, block: Block| {
        homes[value]
            .into_iter()
            .flat_map(|home| loops.enclosing(home))
            .take_while(move |&index| !loops.contains(index, block))
    };
    let (mut leaving, mut seen) = (Vec::new(), FxHashSet::default());
    ssa::for_each_use(function, |value, block| {
        leaving.extend(left(value, block).map(|index| (value, index)).filter(|&pair| seen.insert(pair)))
    });

    let vars = ssa::variables_for(function, leaving.iter().map(|&(value, _)| value));
    ssa::demote(function, &vars, |value, block| left(value, block).next().is_some());

    let exits: Vec<_> = (0..loops.all.len()).map(|index| loops.exits(function, index)).collect();
    let mut done = FxHashSet::default();
    for (value, index) in leaving {
        let (Some(var), Some(home), ty) = (vars[value], homes[value], function.ty(value)) else { continue };
        for &(from, edge) in
            exits[index].iter().filter(|exit| cfg.dominates(home, exit.0) && done.insert((value, **exit)))
        {
            let current = function.append(from, Op::Get(var), ty, &[]);
            let edge = &mut function.blocks[from].exit.edges_mut()[edge];
            edge.args.push(current);
            let to = edge.to;
            let param = function.add_param(to, ty);
            let set = function.create(Op::Set(var), Type::VOID, &[param], Default::default());
            function.blocks[to].insts.insert(0, set);
        }
    }
    ssa::construct(function);
    super::dead::remove(function, |_| false);
}

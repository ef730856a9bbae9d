//! Gives each cycle a single entry. One that has several gets a block in front that picks among them.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::ssa;
use crate::ir::{Block, Builder, Cfg, Emit, Exit, Function, Op, Type, Value, Var};

pub fn make_reducible(function: &mut Function) {
    let cfg = Cfg::new(function);
    if cfg.is_reducible() {
        return;
    }
    ssa::drop_unreached(function, &cfg);
    use_variables_only(function);
    let cfg = Cfg::new(function);
    let mut b = Builder::take(function);
    let mut preds = SecondaryMap::<Block, Vec<Block>>::new();
    cfg.order.iter().for_each(|&block| preds[block] = cfg.preds(block).to_vec());
    let mut work = vec![cfg.order];
    while let Some(blocks) = work.pop() {
        for mut cycle in cycles(&b.function, &preds, &blocks) {
            let inside: FxHashSet<_> = cycle.iter().copied().collect();
            let entries: Vec<_> =
                cycle.iter().copied().filter(|&block| preds[block].iter().any(|pred| !inside.contains(pred))).collect();
            if entries.len() > 1 {
                dispatch(&mut b, &mut preds, &entries);
            }
            cycle.retain(|block| !entries.contains(block));
            work.push(cycle);
        }
    }
    *function = b.finish();
    ssa::construct(function);
}

/// Leaves no block parameter, and no value that is used outside its block, so that edges can go anywhere.
fn use_variables_only(function: &mut Function) {
    let mut passed = SecondaryMap::<Block, Vec<Var>>::new();
    for block in function.blocks.keys().skip(1) {
        let params = std::mem::take(&mut function.blocks[block].params);
        for &param in &params {
            let var = function.vars.push(function.ty(param));
            function.insts[param].op = Op::Get(var);
            passed[block].push(var);
        }
        function.blocks[block].insts.splice(0..0, params);
    }
    for block in function.blocks.keys() {
        for index in 0..function.blocks[block].exit.edges().len() {
            if !function.blocks[block].exit.edges()[index].args.is_empty() {
                let middle = function.split_edge(block, index);
                let edge = &mut function.blocks[middle].exit.edges_mut()[0];
                let (to, args) = (edge.to, std::mem::take(&mut edge.args));
                for (&var, arg) in passed[to].iter().zip(args) {
                    function.append(middle, Op::Set(var), Type::VOID, &[arg]);
                }
            }
        }
    }
    let homes = ssa::homes(function);
    let is_foreign = |value: Value, block| homes[value].is_some_and(|home| home != block);
    let mut shared = Vec::new();
    ssa::for_each_use(function, |value, block| shared.extend(is_foreign(value, block).then_some(value)));
    let vars = ssa::variables_for(function, shared);
    ssa::demote(function, &vars, is_foreign);
}

/// The strongly connected sets of more than one block among `blocks` (Kosaraju).
fn cycles(function: &Function, preds: &SecondaryMap<Block, Vec<Block>>, blocks: &[Block]) -> Vec<Vec<Block>> {
    let mut unseen: FxHashSet<_> = blocks.iter().copied().collect();
    let mut unassigned = unseen.clone();
    let mut finished = Vec::new();
    for &root in blocks {
        let mut stack = Vec::from_iter(unseen.remove(&root).then_some(root));
        while let Some(&block) = stack.last() {
            match function.blocks[block].exit.edges().iter().find(|edge| unseen.remove(&edge.to)) {
                Some(edge) => stack.push(edge.to),
                None => finished.extend(stack.pop()),
            }
        }
    }
    let mut found = Vec::new();
    for root in finished.into_iter().rev() {
        let (mut cycle, mut done) = (Vec::from_iter(unassigned.remove(&root).then_some(root)), 0);
        while let Some(&block) = cycle.get(done) {
            cycle.extend(preds[block].iter().filter(|pred| unassigned.remove(pred)));
            done += 1;
        }
        found.extend((cycle.len() > 1).then_some(cycle));
    }
    found
}

/// Leads every edge into `entries` through one new block.
fn dispatch(b: &mut Builder, preds: &mut SecondaryMap<Block, Vec<Block>>, entries: &[Block]) {
    let (choice, head) = (b.declare(Type::I32), b.new_block());
    for (number, &entry) in (0..).zip(entries) {
        for pred in std::mem::take(&mut preds[entry]) {
            let chooser = b.new_block();
            let edge = b.function.blocks[pred].exit.edges_mut().iter_mut().find(|edge| edge.to == entry);
            edge.expect("a predecessor has an edge here").to = chooser;
            b.switch_to(chooser);
            let number = b.constant(Type::I32, number);
            b.set(choice, number);
            b.end(Exit::Jump(head.into()));
        }
    }
    b.switch_to(head);
    let chosen = b.get(choice);
    let cases: Vec<_> = (1..).zip(entries[1..].iter().copied()).collect();
    b.switch(chosen, &cases, entries[0]);
}

//! Gives each cycle a single entry. One that has several gets a block in front that picks among them.
//!
//! ```text
//! branch c, b1, b2                 jump b0(select c, 0, 1)
//! b1: .. jump b2          ->       b0(way): branch way == 0, b1, b2
//! b2: .. jump b1                   b1: .. jump b0(1);  b2: .. jump b0(0)
//! ```
//!
//! No block is copied, and each item runs the same blocks in the same order as before.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::ir::{Block, Builder, Cfg, Emit, Exit, Function, Type};
use crate::opt::edit::ssa;

pub fn make_reducible(function: &mut Function) {
    let cfg = Cfg::new(function);
    if cfg.is_reducible() {
        return;
    }
    ssa::drop_unreached(function, &cfg);
    ssa::use_variables_only(function);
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

//! Finds the vectors that a block loads, treats alike in every component, and stores, as `out[i] = 2 * in[i]` does.
//!
//! It then does not matter which element lies in which lane. So the code for component `k` may as well work on the
//! `k`th vector of the run in memory, and nothing is shuffled.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::uniformity::Uniformity;
use crate::ir::{Block, Function, Op, Type, Value};
use crate::opt::analysis::bundles::Bundle;

/// What is done to get a value, whichever component it is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Expression {
    Uniform(Value),
    Run(usize, Type),
    Numbered(usize),
}

/// Which of how many.
type Component = (usize, usize);

/// The members of those `runs`, which leave no gap between lanes, that need no shuffles. It is all that are loaded or none.
pub fn elementwise(
    function: &Function,
    uniformity: &Uniformity,
    use_counts: &SecondaryMap<Value, u32>,
    block: Block,
    runs: &[&Bundle],
) -> Option<FxHashSet<Value>> {
    let component =
        |run: &Bundle, offset: i32| ((offset.abs_diff(run.extent.offset) / run.bytes) as usize, run.members.len());
    let (mut known, mut members) = (FxHashMap::<Value, (Component, Expression)>::default(), FxHashSet::default());
    for (number, run) in runs.iter().enumerate().filter(|(_, run)| !run.is_store) {
        known.extend(
            run.members
                .iter()
                .map(|&(load, at)| (load, (component(run, at), Expression::Run(number, function.ty(load))))),
        );
    }
    members.extend(known.keys().copied());
    let (mut numbers, mut seen_uses) = (FxHashMap::default(), 0);
    for &value in function.blocks[block].insts.iter().filter(|_| !members.is_empty()) {
        let (op, args) = (function.op(value), function.args(value));
        let Some(&(own, _)) = args.iter().find_map(|arg| known.get(arg)).filter(|_| op.is_pure()) else { continue };
        let operand = |arg: &Value| match known.get(arg) {
            Some(&(other, expression)) => (other == own).then_some(expression),
            None => uniformity.is_uniform(*arg).then_some(Expression::Uniform(*arg)),
        };
        let mut operands: SmallVec<[_; 3]> = args.iter().map(operand).collect::<Option<_>>()?;
        match op {
            Op::Binary(op) | Op::Packed(op, _) if op.commutes() => operands.sort_unstable(),
            Op::Offset { .. } | Op::InBounds => return None,
            _ => {}
        }
        seen_uses += args.iter().filter(|arg| known.contains_key(arg)).count();
        let next = numbers.len();
        known.insert(
            value,
            (own, Expression::Numbered(*numbers.entry((op, function.ty(value), operands)).or_insert(next))),
        );
    }
    for run in runs.iter().filter(|run| run.is_store) {
        let stored = |store| known.get(&function.args(store)[1]).copied();
        let Some((_, expression)) = stored(run.leader()) else { continue };
        run.members.iter().all(|&(store, at)| stored(store) == Some((component(run, at), expression))).then_some(())?;
        members.extend(run.members.iter().map(|&(store, _)| store));
        seen_uses += run.members.len();
    }
    (seen_uses == known.keys().map(|&value| use_counts[value] as usize).sum::<usize>()).then_some(members)
}

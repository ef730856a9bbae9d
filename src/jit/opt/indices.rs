//! Reshapes array indices for widening: 32 bits where the object allows it, and invariant terms on their own.

use cranelift_entity::SecondaryMap;

use super::objects::Objects;
use super::simplify::simplify_with;
use super::{Context, Simplifier, rules};
use crate::ir::{Binary, Emit, Function, Loops, Op, Type, Value};

/// The largest object whose indices are computed in 32 bits. It leaves room below 2 GiB, so that an index still
/// does not wrap around when a constant is taken out of it, or when it is stepped back to an idle lane.
pub const SMALL_OBJECT: u64 = (1 << 31) - (1 << 25);

/// An index within a small object fits an `I32`, so its lower bits are all that needs computing.
pub fn narrow(function: &mut Function, context: &Context) {
    let objects = Objects::new(function);
    simplify_with(function, context, |s, value| {
        let (Op::Offset { .. }, true) = (s.op(value), objects.is_small(context, value)) else { return None };
        let (pointer, index) = (s.arg(value, 0), s.arg(value, 1));
        (s.ty(index) == Type::I64 && s.as_const(index).is_none()).then(|| {
            let index = rules::truncate(s, index, 6);
            s.emit(s.op(value), Type::PTR, &[pointer, index])
        })
    });
}

/// Turns `p[invariant + changing]` into `(p + invariant)[changing]`, where the sum cannot wrap around.
pub fn separate_invariants(function: &mut Function, context: &Context) {
    let (_, loops) = Loops::of(function);
    if loops.all.is_empty() {
        return;
    }
    let mut depths = Depths(SecondaryMap::new());
    for &block in &loops.order {
        let data = &function.blocks[block];
        let fixed = data.params.iter().chain(&data.insts).filter(|&&value| !function.op(value).is_pure());
        fixed.for_each(|&value| depths.0[value] = Some(loops.depth(block)));
    }
    simplify_with(function, context, |s, value| {
        let op @ Op::Offset { .. } = s.op(value) else {
            depths.of(s, value);
            return None;
        };
        let mut terms = Vec::new();
        collect_terms(s, s.arg(value, 1), &mut terms, 4);
        let mut terms: Vec<_> = terms.into_iter().map(|term| (depths.of(s, term), term)).collect();
        terms.sort_unstable();
        if terms[0].0 == terms[terms.len() - 1].0 || depths.of(s, s.arg(value, 0)) >= terms[terms.len() - 1].0 {
            return None;
        }
        let levels = terms.chunk_by(|a, b| a.0 == b.0);
        Some(levels.fold(s.arg(value, 0), |pointer, level| {
            let sum = level[1..].iter().fold(level[0].1, |sum, &(_, term)| s.binary(Binary::AddNoWrap, sum, term));
            s.emit(op, Type::PTR, &[pointer, sum])
        }))
    });
}

/// The depth of the innermost loop in which each value changes.
struct Depths(SecondaryMap<Value, Option<u32>>);

impl Depths {
    /// Operands are asked about before their users, but for the few that rules have just made.
    fn of(&mut self, s: &Simplifier, value: Value) -> u32 {
        if self.0[value].is_none() {
            self.0[value] = Some(s.function().args(value).iter().map(|&arg| self.of(s, arg)).max().unwrap_or(0));
        }
        self.0[value].unwrap_or(0)
    }
}

fn collect_terms(s: &Simplifier, index: Value, terms: &mut Vec<Value>, depth: u32) {
    let exact_sum =
        s.as_binary(index, Binary::AddNoWrap).or(s.as_binary(index, Binary::Add).filter(|_| s.ty(index) == Type::I64));
    match exact_sum.filter(|_| depth > 0) {
        Some((a, b)) => [a, b].into_iter().for_each(|term| collect_terms(s, term, terms, depth - 1)),
        None => terms.push(index),
    }
}

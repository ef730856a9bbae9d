//! Adds up the terms of an index from the outermost loop in, so that those which a loop does not change can leave it.
//!
//! ```text
//! i = add.i32 (add.i32 row, k), first     ->     i = add.i32 (add.i32 row, first), k
//! p = offset.ptr[4] a, (add.i64 row, k)   ->     p = offset.ptr[4] (offset.ptr[4] a, row), k
//! ```
//!
//! Sums that wrap around are the same in any order. A 64-bit index wraps as an address does, so its terms may go to
//! the pointer one by one. Those of a 32-bit index may not, since it is extended only after the sum has wrapped.

use cranelift_entity::SecondaryMap;

use crate::ir::{Binary, Emit, Function, Loops, Op, Type, Value};
use crate::opt::context::Context;
use crate::opt::rules::{Simplifier, simplify_with};

/// How many levels of sums are taken apart.
const MOST_LEVELS: u32 = 5;

pub fn reassociate(function: &mut Function, context: &Context) {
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
        let deepest = depths.of(s, value);
        match s.op(value) {
            Op::InBounds => {
                let terms = depths.terms(s, s.arg(value, 0));
                terms.get(1).filter(|second| second.0 < deepest)?;
                let whole = sum(s, &terms);
                Some(s.emit(Op::InBounds, Type::I32, &[whole]))
            }
            op @ Op::Offset { .. } if s.ty(s.arg(value, 1)) == Type::I64 => {
                let (pointer, terms) = (s.arg(value, 0), depths.terms(s, s.arg(value, 1)));
                let can_leave = terms[0].0.max(depths.of(s, pointer)) < terms[terms.len() - 1].0;
                can_leave.then(|| {
                    terms.chunk_by(|a, b| a.0 == b.0).fold(pointer, |pointer, level| {
                        let part = sum(s, level);
                        s.emit(op, Type::PTR, &[pointer, part])
                    })
                })
            }
            _ => None,
        }
    });
}

fn sum(s: &mut Simplifier, terms: &[(u32, Value)]) -> Value {
    terms[1..].iter().fold(terms[0].1, |sum, &(_, term)| s.add(sum, term))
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

    /// The terms of a sum after their depths, in ascending order.
    fn terms(&mut self, s: &Simplifier, whole: Value) -> Vec<(u32, Value)> {
        let (mut terms, mut work) = (Vec::new(), vec![(whole, MOST_LEVELS)]);
        while let Some((value, levels)) = work.pop() {
            match s.as_binary(value, Binary::Add).filter(|_| levels > 0) {
                Some((a, b)) => work.extend([(a, levels - 1), (b, levels - 1)]),
                None => terms.push((self.of(s, value), value)),
            }
        }
        terms.sort_unstable();
        terms
    }
}

//! Tests in scalar code that a comparison holds for a whole pass.
//!
//! A value with constant steps lies between two ends. If it does not wrap around between them, and a comparison with a
//! uniform value holds for both, then that holds for every lane of every copy.

use crate::ir::{Across, Builder, Cond, Emit, Op, Value};
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::uniformity::Steps;

/// The greatest distance between the lanes of a value.
const MOST_SPAN: i64 = 1 << 24;

/// That `stepping` lies below `limit` in every lane, or above it.
#[derive(Clone, Copy, PartialEq)]
pub struct Assumption {
    pub stepping: Value,
    pub limit: Value,
    pub is_below: bool,
    /// How the lesser stands to the greater.
    pub cond: Cond,
    pub ends: [i64; 2],
}

/// The least and the greatest distance from the first lane, for a value that has steps and is not uniform.
pub fn ends(Steps { lane, copy }: Steps, shape: Shape) -> Option<[i64; 2]> {
    let spans = [lane?.checked_mul((shape.lanes - 1).into())?, copy?.checked_mul((shape.copies - 1).into())?];
    let is_modest = spans != [0; 2] && spans.iter().all(|span| (-MOST_SPAN..MOST_SPAN).contains(span));
    is_modest.then(|| [spans[0].min(0) + spans[1].min(0), spans[0].max(0) + spans[1].max(0)])
}

impl Assumption {
    pub fn test(self, b: &mut Builder) -> Value {
        let first = b.emit(Op::Across(Across::Lane(0)), b.ty(self.stepping), &[self.stepping]);
        let [low, high] = self.ends.map(|distance| b.add(first, distance));
        let is_unwrapped = if matches!(self.cond, Cond::SLt | Cond::SLe) { b.sle(low, high) } else { b.ule(low, high) };
        let (lesser, greater) = if self.is_below { (high, self.limit) } else { (self.limit, low) };
        let holds = b.compare(self.cond, lesser, greater);
        b.and(is_unwrapped, holds)
    }
}

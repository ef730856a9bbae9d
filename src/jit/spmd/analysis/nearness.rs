//! Guesses whether the lanes of an address lie close together although they have no constant step, as those of
//! `in[clamp(x + dx, 0, width - 1)]` do. Widened code tests the guess as it runs.

use super::uniformity::Uniformity;
use crate::ir::{Binary, Function, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nearness {
    Same,
    /// Each lane is the one before it, or one more.
    Ascending,
    /// The lanes are a shuffle of an aligned run.
    Aligned,
}

/// For an access of this many bytes.
pub fn nearness(function: &Function, uniformity: &Uniformity, pointer: Value, bytes: u32) -> Option<Nearness> {
    let mut varying = pointer;
    while matches!(function.op(varying), Op::Offset { .. })
        && uniformity.steps(function.args(varying)[1]).lane == Some(0)
    {
        varying = function.args(varying)[0];
    }
    let (Op::Offset { scale }, &[base, index]) = (function.op(varying), function.args(varying)) else { return None };
    let may_be_near = bytes <= 4 && bytes.is_multiple_of(scale) && uniformity.steps(base).lane == Some(0);
    may_be_near.then(|| guess(function, uniformity, index, (bytes / scale).into(), 9))?
}

/// The values of neighbouring elements lie `stride` apart.
fn guess(function: &Function, uniformity: &Uniformity, value: Value, stride: i64, depth: u32) -> Option<Nearness> {
    use Binary::*;
    match uniformity.steps(value).lane {
        Some(0) => return Some(Nearness::Same),
        Some(step) => return (step == stride).then_some(Nearness::Ascending),
        None if depth == 0 => return None,
        None => {}
    }
    let args = function.args(value);
    let of = |index: usize| guess(function, uniformity, args[index], stride, depth - 1);
    match function.op(value) {
        Op::Binary(Shl) if function.as_const(args[1]) == Some(stride.ilog2().into()) => {
            guess(function, uniformity, args[0], 1, depth - 1)
        }
        Op::Binary(Add) => {
            let (a, b) = (of(0)?, of(1)?);
            (a.min(b) == Nearness::Same).then_some(a.max(b))
        }
        Op::Binary(Xor) => (of(0)?.min(of(1)?) == Nearness::Same).then_some(Nearness::Aligned),
        Op::Binary(SMin | SMax | UMin | UMax | And | Or) => Some(of(0)?.max(of(1)?)),
        Op::Select => Some(of(1)?.max(of(2)?)),
        Op::Binary(Sub | SRem | URem | LShr | AShr) if of(1)? == Nearness::Same => of(0),
        Op::Binary(SDiv | UDiv) if of(1)? == Nearness::Same => of(0).map(|_| Nearness::Same),
        Op::Binary(Mul | Shl) => (of(0)?.max(of(1)?) == Nearness::Same).then_some(Nearness::Same),
        Op::Convert(_) | Op::AtMost(_) | Op::InBounds if function.ty(args[0]).is_int() => of(0),
        _ => None,
    }
}

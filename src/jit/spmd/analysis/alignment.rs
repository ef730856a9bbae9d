//! Follows ids through the operations that cut them into parts, as `id / 32` and `id % 32` do.
//!
//! The first lane of an id is a multiple of the lanes. So all lanes lie in one aligned block, and an operation that
//! only looks above it gives them one value, while one that leaves it whole keeps their step.

use crate::ir::{Binary, Convert, Function, Input, Op, Value};
use crate::jit::abi::shape::Shape;

/// How many levels of instructions are searched for factors of two.
const DEPTH: u32 = 8;

/// The step from lane to lane of a binary operation on a constant and an operand that has `step`.
pub fn step_of_part(function: &Function, shape: Shape, value: Value, step: i64) -> Option<i64> {
    use Binary::*;
    let (Op::Binary(op), &[whole, constant]) = (function.op(value), function.args(value)) else { return None };
    let (constant, bits) = (function.as_const(constant)?, function.ty(value).bits());
    let block = u64::try_from(step).ok().filter(|step| step.is_power_of_two())?.checked_mul(shape.lanes.into())?;
    let step = match op {
        LShr | AShr if constant < bits.into() && 1 << constant >= block => 0,
        UDiv if constant != 0 && constant % block == 0 => 0,
        URem if constant != 0 && constant % block == 0 => step,
        And if constant % block == 0 => 0,
        And if constant % block == block - 1 => step,
        Or | Xor if constant % block == 0 => step,
        _ => return None,
    };
    (block.ilog2() < bits && low_zeros(function, shape, whole, DEPTH) >= block.ilog2()).then_some(step)
}

/// How many of the lowest bits are zero in the first lane of each copy.
fn low_zeros(function: &Function, shape: Shape, value: Value, depth: u32) -> u32 {
    use Binary::*;
    let args = function.args(value);
    let of = |index: usize| low_zeros(function, shape, args[index], depth - 1);
    let count = || function.as_const(args[1]).map(|count| count as u32 % function.ty(value).bits());
    let zeros = match function.op(value) {
        Op::Const(bits) => bits.trailing_zeros(),
        Op::Input(Input::Item(axis)) if axis == shape.lane_axis => shape.lanes.ilog2(),
        Op::Input(Input::Lane) => shape.lanes.ilog2(),
        _ if depth == 0 => 0,
        Op::AtMost(_) | Op::Convert(Convert::ZExt | Convert::SExt | Convert::Trunc) => of(0),
        Op::Binary(Add | Sub | Or | Xor | URem) => of(0).min(of(1)),
        Op::Binary(And) => of(0).max(of(1)),
        Op::Binary(Mul) => of(0) + of(1),
        Op::Binary(Shl) => of(0) + count().unwrap_or(0),
        _ => 0,
    };
    zeros.min(function.ty(value).bits())
}

//! Cuts vectors of 64-bit lanes in two, since each fills two registers.
//!
//! An operation on them becomes the `Concat` of the same operation on each `Half`. Those two cancel wherever they
//! meet, so that only conversions to and from 32 bits are left with any.
//!
//! ```text
//! r = add.i64x16 a, b      ->      r = concat (add.i64x8 (half a, 0), (half b, 0)), (add.i64x8 (half a, 1), (half b, 1))
//! ```
//!
//! The lower half goes first, so the highest lane of a scatter still wins.

use crate::ir::{Block, Emit, Function, Op, Span, Type, Value, Values, WideOp};
use crate::opt::context::Context;
use crate::opt::rules::{Simplifier, simplify_with};

pub fn split(function: &mut Function, context: &Context, lanes: u8) {
    let is_double = |ty: Type| ty.is_vector() && ty.lanes == lanes && ty.bits() == 64;
    if !function.uses().any(|value| is_double(function.ty(value))) {
        return;
    }
    function.blocks.keys().for_each(|block| split_params_and_edges(function, block, is_double));
    simplify_with(function, context, |s, value| {
        let (op, ty, args) = (s.op(value), s.ty(value), Values::from_slice(s.function().args(value)));
        if matches!(op, Op::Wide(WideOp::Half(_) | WideOp::Concat))
            || !args.iter().map(|&arg| s.ty(arg)).chain([ty]).any(is_double)
        {
            return None;
        }
        if op == Op::Wide(WideOp::First) {
            let lower = half(s, args[0], 0);
            return Some(s.emit(op, ty, &[lower]));
        }
        let halves = [0, 1].map(|which| match op {
            Op::Wide(WideOp::Permute(table)) => {
                let sources =
                    s.function().tables[table][usize::from(which * lanes / 2)..][..usize::from(lanes / 2)].to_vec();
                permuted_half(s, &args, &sources)
            }
            mut op => {
                if let Op::Wide(WideOp::Load(place) | WideOp::Store(place)) = &mut op {
                    place.offset += i32::from(which * lanes / 2) * 8;
                }
                let args: Values = args.iter().map(|&arg| half(s, arg, which)).collect();
                s.emit(op, if ty.is_vector() { ty.with_lanes(lanes / 2) } else { ty }, &args)
            }
        });
        Some(if ty.is_vector() { s.wide(WideOp::Concat, ty, &halves) } else { halves[0] })
    });
}

fn half(s: &mut Simplifier, value: Value, which: u8) -> Value {
    let ty = s.ty(value);
    if ty.is_vector() { s.wide(WideOp::Half(which), ty.with_lanes(ty.lanes / 2), &[value]) } else { value }
}

/// Half of a permutation, whose lanes may come from any of the four halves of its operands.
fn permuted_half(s: &mut Simplifier, args: &[Value], sources: &[u64]) -> Value {
    let count = sources.len() as u64;
    let mut quarters: Vec<_> = sources.iter().map(|source| source / count).collect();
    quarters.sort_unstable();
    quarters.dedup();
    let quarter = |s: &mut Simplifier, index: u64| half(s, args[index as usize / 2], index as u8 % 2);
    let mut collected = quarter(s, quarters[0]);
    for (round, &index) in quarters[quarters.len().min(2) - 1..].iter().enumerate() {
        let next = quarter(s, index);
        collected =
            s.permute(collected, next, |lane| match (sources[lane as usize] / count, sources[lane as usize] % count) {
                (from, at) if round == 0 && from == quarters[0] => at,
                (from, at) if from == index => count + at,
                _ => lane,
            });
    }
    collected
}

fn split_params_and_edges(function: &mut Function, block: Block, is_double: impl Fn(Type) -> bool) {
    for param in std::mem::take(&mut function.blocks[block].params) {
        let ty = function.ty(param);
        if is_double(ty) {
            let halves = [(); 2].map(|()| function.add_param(block, ty.with_lanes(ty.lanes / 2)));
            function.insts[param] = crate::ir::Inst {
                op: Op::Wide(WideOp::Concat),
                ty,
                args: Values::from_slice(&halves),
                span: Span::default(),
            };
            function.blocks[block].insts.insert(0, param);
        } else {
            function.blocks[block].params.push(param);
        }
    }
    let mut exit = std::mem::take(&mut function.blocks[block].exit);
    for edge in exit.edges_mut() {
        for arg in std::mem::take(&mut edge.args) {
            let ty = function.ty(arg);
            if is_double(ty) {
                edge.args.extend([0, 1].map(|which| {
                    function.append(block, Op::Wide(WideOp::Half(which)), ty.with_lanes(ty.lanes / 2), &[arg])
                }));
            } else {
                edge.args.push(arg);
            }
        }
    }
    function.blocks[block].exit = exit;
}

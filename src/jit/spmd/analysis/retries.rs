//! Tells the loops that retry a compare-and-exchange from those that wait for a lock.
//!
//! A loop is lock-free if each trip tries to replace the value that it has last seen at the address, and a success
//! ends it. It then ends as soon as nobody interferes, whatever other work-items have or have not done.

use crate::ir::{AtomicOp, Cfg, Cond, Convert, Exit, Function, Loops, Op, Value};
use crate::opt::analysis::loop_ends::{Ends, jump_of};

/// The function is normalised.
pub fn is_lock_free(function: &Function, cfg: &Cfg, loops: &Loops, index: usize) -> bool {
    let (blocks, header) = (loops.blocks(index), loops.all[index].header);
    let latch = Ends::of(cfg, header).latch;
    let is_inside = |value| blocks.iter().any(|&block| function.blocks[block].insts.contains(&value));
    loops.exits(function, index).into_iter().filter(|&(block, _)| cfg.dominates(block, latch)).any(|(block, way)| {
        let Some((exchange, expected)) = success(function, &function.blocks[block].exit, way) else { return false };
        let pointer = function.args(exchange)[0];
        let is_fresh = |value| is_inside(value) && read_address(function, value) == Some(address(function, pointer, 0));
        let is_current = match function.blocks[header].params.iter().position(|&param| param == expected) {
            Some(at) => {
                let next = bits(function, jump_of(function, latch).args[at]);
                // C11's form keeps the expected value on a success, which leaves the loop anyway.
                let arms = if function.op(next) == Op::Select { &function.args(next)[1..] } else { &[next][..] };
                arms.iter().map(|&arm| bits(function, arm)).filter(|&arm| arm != expected).map(is_fresh).eq([true])
            }
            None => is_fresh(expected),
        };
        is_current && !is_inside(pointer) && !function.blocks[header].params.contains(&pointer)
    })
}

/// The compare-and-exchange whose success sends a branch this way, and the value that it expects.
fn success(function: &Function, exit: &Exit, way: usize) -> Option<(Value, Value)> {
    let condition = *exit.operands().first()?;
    let ((Op::Compare(Cond::Eq | Cond::FEq), 0) | (Op::Compare(Cond::Ne | Cond::FNe), 1)) =
        (function.op(condition), way)
    else {
        return None;
    };
    let [a, b] = [0, 1].map(|side| bits(function, function.args(condition)[side]));
    [(a, b), (b, a)].into_iter().find(|&(found, expected)| {
        matches!(function.op(found), Op::Atomic(atomic) if atomic.op == AtomicOp::CompareExchange)
            && bits(function, function.args(found)[1]) == expected
    })
}

fn bits(function: &Function, value: Value) -> Value {
    if function.op(value) == Op::Convert(Convert::Bitcast) { function.args(value)[0] } else { value }
}

fn read_address(function: &Function, value: Value) -> Option<(Value, i64)> {
    match function.op(value) {
        Op::Load(access) => Some(address(function, function.args(value)[0], access.offset.into())),
        Op::Atomic(_) => Some(address(function, function.args(value)[0], 0)),
        _ => None,
    }
}

/// An atomic operation has its constant offset in its pointer.
fn address(function: &Function, pointer: Value, offset: i64) -> (Value, i64) {
    match (function.op(pointer), function.args(pointer)) {
        (Op::Offset { scale: 1 }, &[base, bytes]) if let Some(bytes) = function.as_signed(bytes) => {
            (base, offset + bytes)
        }
        _ => (pointer, offset),
    }
}

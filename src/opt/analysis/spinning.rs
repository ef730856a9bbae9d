//! Finds loops that do nothing but read one place until another work-item has changed it.

use crate::ir::{AtomicOp, Function, Loops, Op, Value};

pub fn has_spin(function: &Function) -> bool {
    let observes = |value: Value| match function.op(value) {
        Op::Load(access) => access.volatile,
        Op::Atomic(atomic) => match atomic.op {
            AtomicOp::Add | AtomicOp::Or => function.as_const(function.args(value)[1]) == Some(0),
            op => op == AtomicOp::Load,
        },
        _ => false,
    };
    if !function.placed().any(observes) {
        return false;
    }
    let (_, loops) = Loops::of(function);
    let is_idle =
        |value: Value| observes(value) || function.op(value).is_pure() || matches!(function.op(value), Op::Fence(_));
    // Without parameters, each trip is like the one before.
    loops.all.iter().enumerate().filter(|(_, found)| function.blocks[found.header].params.is_empty()).any(
        |(index, _)| {
            let insts = || loops.blocks(index).iter().flat_map(|&block| &function.blocks[block].insts).copied();
            insts().all(is_idle) && insts().any(observes)
        },
    )
}

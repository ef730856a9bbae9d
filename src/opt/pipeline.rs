//! The order of the passes.

use super::context::Context;
use super::edit::ssa;
use super::passes::{
    dead, flow, forward, hoist, indices, merge, needless_checks, powers, promote, reassociate, reducible, unroll,
};
use super::rules::simplify;
use super::stage::checked;
use crate::ir::{Function, Op};

/// Folds, numbers and tidies until little is left to gain. With `speculate`, short branches become selects.
pub fn clean(function: &mut Function, context: &Context, speculate: bool) {
    for _ in 0..4 {
        simplify(function, context);
        checked(function, "simplify");
        dead::remove(function, |callee| context.is_pure(callee));
        let changed = flow::tidy(function, speculate);
        checked(function, "tidy");
        if !changed {
            break;
        }
    }
}

/// Drops what only the checks want to know, so that it makes no difference to other code.
fn forget_source(Function { blocks, insts, .. }: &mut Function) {
    for block in blocks.values_mut() {
        block.insts.retain(|&value| {
            if let Op::Load(access) | Op::Store(access) = &mut insts[value].op {
                access.is_member = false;
            }
            !matches!(insts[value].op, Op::Claim(_))
        });
    }
}

/// Takes a function from a front end to values, reducible flow and no loops that are better unrolled.
pub fn canonicalise(function: &mut Function, context: &Context) {
    forget_source(function);
    ssa::construct(function);
    checked(function, "SSA construction");
    reducible::make_reducible(function);
    checked(function, "making the flow reducible");
    clean(function, context, true);
    if needless_checks::remove(function) {
        clean(function, context, true);
    }
    // Each round takes one level of loops, or of pointers that were kept in private objects.
    for _ in 0..12 {
        let changed = promote::promote(function) || unroll::unroll(function);
        checked(function, "promotion and unrolling");
        if !changed {
            break;
        }
        clean(function, context, true);
    }
}

/// The passes on memory and loops, for a function that will not be inlined any more.
pub fn optimise(function: &mut Function, context: &Context) {
    flow::tidy(function, true);
    powers::divide_by_shifting(function, context);
    indices::narrow(function, context);
    checked(function, "narrowing indices");
    if unroll::rotate(function) {
        checked(function, "rotation");
        clean(function, context, true);
    }
    reassociate::reassociate(function, context);
    dead::remove(function, |callee| context.is_pure(callee));
    forward::forward(function, context);
    checked(function, "forwarding");
    hoist::hoist(function, context);
    checked(function, "hoisting");
    merge::merge_narrow(function, context);
    clean(function, context, true);
}

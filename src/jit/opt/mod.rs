//! The optimiser. It works on the code of one work-item, and again on widened code.

pub mod bounds;
pub mod bundles;
pub mod clone;
pub mod counter;
pub mod dead;
pub mod flow;
mod forward;
mod hoist;
pub mod indices;
pub mod inline;
pub mod loop_form;
pub mod objects;
pub mod promote;
pub mod queries;
mod reassociate;
mod reducible;
pub mod rewrite;
mod rules;
mod simplify;
pub mod ssa;
#[cfg(test)]
mod tests;
mod unroll;

pub use hoist::hoist;
pub use reducible::make_reducible;
pub use simplify::{Simplifier, simplify_with};

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::ir::{FuncId, Function, Global, GlobalId, Op, Space};

/// What is known beyond the function in hand.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub globals: &'a PrimaryMap<GlobalId, Global>,
    pub pure: &'a SecondaryMap<FuncId, bool>,
    /// By the argument's index. Empty until the kernel is specialised.
    pub arguments: &'a [Pointee],
    /// The code uses only what the back end has, so rules must not make other operations.
    pub is_legal: bool,
}

/// What a launch says about the object behind a pointer argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointee {
    pub space: Space,
    /// Arguments of different classes do not overlap.
    pub class: u16,
    /// Whether it has at most [`indices::SMALL_OBJECT`] bytes.
    pub is_small: bool,
    /// Whether its address is a multiple of [`objects::TRUSTED_ALIGNMENT`]. The host's own memory need not be.
    pub is_aligned: bool,
}

impl Context<'_> {
    pub fn is_pure(&self, function: FuncId) -> bool {
        self.pure[function]
    }

    /// Whether the operation may be merged with its equal, moved or dropped.
    pub fn is_movable(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => self.is_pure(callee),
            Op::Host(host) => host.pure,
            op => op.is_pure(),
        }
    }
}

/// In debug builds, stops at the first pass that breaks the IR.
pub fn checked(function: &Function, pass: &str) {
    if cfg!(debug_assertions)
        && let Err(fault) = crate::ir::verify_function(function)
    {
        panic!("after {pass}: {fault}\n{function}");
    }
}

/// Folds, numbers and tidies until little is left to gain. With `speculate`, short branches become selects.
pub fn clean(function: &mut Function, context: &Context, speculate: bool) {
    for _ in 0..4 {
        simplify::simplify(function, context);
        checked(function, "simplify");
        dead::remove(function, |callee| context.is_pure(callee));
        let changed = flow::tidy(function, speculate);
        checked(function, "tidy");
        if !changed {
            break;
        }
    }
}

/// Takes a function from a front end to values, reducible flow and no loops that are better unrolled.
pub fn canonicalise(function: &mut Function, context: &Context) {
    ssa::construct(function);
    checked(function, "SSA construction");
    make_reducible(function);
    checked(function, "making the flow reducible");
    clean(function, context, true);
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
    hoist(function, context);
    checked(function, "hoisting");
    bundles::merge_narrow(function, context);
    clean(function, context, true);
}

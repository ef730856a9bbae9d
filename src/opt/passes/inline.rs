//! Replaces calls by the bodies of their callees.
//!
//! ```text
//! r = call f, x      ->      jump b1(x);  b1(a): .. jump b2(result);  b2(r):
//! ```
//!
//! Each copy gets private objects of its own. Nothing is recursive, so one call never needs two.

use rustc_hash::FxHashMap;

use crate::ir::{Builder, Cfg, Edge, Exit, FuncId, Function, Op, Value, Values};
use crate::opt::analysis::calls::callees;
use crate::opt::edit::clone::Copies;
use crate::opt::edit::rewrite::rewrite;

/// Inlines each call for which `body` gives a function, from the caller, the callee and the arguments.
/// Returns whether there was one.
pub fn inline<F: AsRef<Function>>(
    function: &mut Function,
    mut body: impl FnMut(&Function, FuncId, &[Value]) -> Option<F>,
) -> bool {
    if callees(function).next().is_none() {
        return false;
    }
    let mut results = FxHashMap::<Value, Values>::default();
    rewrite(function, |b, value| match b.function.op(value) {
        Op::Call(callee) => {
            let args = Values::from_slice(b.function.args(value));
            let callee = body(&b.function, callee, &args)?;
            results.insert(value, paste(b, callee.as_ref(), &args));
            Some(value)
        }
        Op::Result(index) => results.get(&b.function.args(value)[0]).map(|values| values[usize::from(index)]),
        _ => None,
    });
    !results.is_empty()
}

fn paste(b: &mut Builder, callee: &Function, args: &[Value]) -> Values {
    let mut copies = Copies::default();
    copies.across(callee, &mut b.function, &Cfg::new(callee).order, b.span);
    let after = b.new_block();
    for &block in copies.blocks.values() {
        let exit = &mut b.function.blocks[block].exit;
        if let Exit::Return(values) = exit {
            *exit = Exit::Jump(Edge::new(after, values));
        }
    }
    b.jump(Edge::new(copies.blocks[&Function::ENTRY], args));
    b.switch_to(after);
    callee.results.iter().map(|&ty| b.function.add_param(after, ty)).collect()
}

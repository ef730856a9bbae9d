//! Replaces calls by the bodies of their callees.
//!
//! ```text
//! r = call f, x      ->      jump b1(x);  b1(a): .. jump b2(result);  b2(r):
//! ```
//!
//! Each copy gets private objects of its own. Nothing is recursive, so one call never needs two.

use rustc_hash::FxHashMap;

use crate::ir::{Builder, Cfg, Edge, Exit, FuncId, Function, Op, Span, Value, Values};
use crate::opt::analysis::calls::callees;
use crate::opt::edit::clone::Copies;
use crate::opt::edit::rewrite::rewrite;

/// Inlines each call for which `body` gives a function, from the caller, the callee and the arguments.
/// Returns whether there was one.
pub fn inline<F: AsRef<Function>>(
    function: &mut Function,
    body: impl FnMut(&Function, FuncId, &[Value]) -> Option<F>,
) -> bool {
    inline_placing(function, body, None)
}

/// Gives the span of a copy, from the callee, the span of the call and that of the original.
pub type Placer<'a> = &'a mut dyn FnMut(&Function, Span, Span) -> Span;

/// Like [`inline`], where the copies of a function are to be told apart.
pub fn inline_placing<F: AsRef<Function>>(
    function: &mut Function,
    mut body: impl FnMut(&Function, FuncId, &[Value]) -> Option<F>,
    mut placer: Option<Placer>,
) -> bool {
    if callees(function).next().is_none() {
        return false;
    }
    let mut results = FxHashMap::<Value, Values>::default();
    rewrite(function, |b, value| match b.function.op(value) {
        Op::Call(callee) => {
            let args = Values::from_slice(b.function.args(value));
            let callee = body(&b.function, callee, &args)?;
            results.insert(value, paste(b, callee.as_ref(), &args, &mut placer));
            Some(value)
        }
        Op::Result(index) => results.get(&b.function.args(value)[0]).map(|values| values[usize::from(index)]),
        _ => None,
    });
    !results.is_empty()
}

fn paste(b: &mut Builder, callee: &Function, args: &[Value], placer: &mut Option<Placer>) -> Values {
    let (order, mut copies) = (Cfg::new(callee).order, Copies::default());
    copies.across(callee, &mut b.function, &order, b.span);
    if let Some(placer) = placer {
        let (call, Function { blocks, insts, .. }) = (b.span, &mut b.function);
        // What had no place of its own has that of the call by now.
        let mut place = |span: &mut Span| *span = if *span == call { call } else { placer(callee, call, *span) };
        for block in &order {
            let copy = &mut blocks[copies.blocks[block]];
            copy.insts.iter().for_each(|&value| place(&mut insts[value].span));
            place(&mut copy.exit_span);
        }
    }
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

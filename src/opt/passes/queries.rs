//! Lets a function that stays a call learn about its work-item, which only the kernel's own code can ask about.
//!
//! ```text
//! fn f(x) { id = globalid(0) .. }      ->      fn f(x, id) { .. }
//! call f, x                                    call f, x, globalid(0)
//! ```
//!
//! An answer is the same throughout an item's run, so it does not matter where the question is asked.

use crate::ir::{Emit, FuncId, Function, Op, Query, Type};
use crate::opt::edit::rewrite::rewrite;

/// The questions whose answers a function takes after its own parameters.
pub type Asked = Vec<(Query, Type)>;

pub fn has_queries(function: &Function) -> bool {
    function.placed().any(|value| matches!(function.op(value), Op::Query(_)))
}

/// Replaces each query by a new parameter.
pub fn turn_into_params(function: &mut Function) -> Asked {
    let (first, mut asked) = (function.params().len(), Asked::new());
    rewrite(function, |b, value| {
        let (Op::Query(query), ty) = (b.function.op(value), b.function.ty(value)) else { return None };
        Some(match asked.iter().position(|&known| known == (query, ty)) {
            Some(index) => b.function.params()[first + index],
            None => {
                asked.push((query, ty));
                b.function.add_param(Function::ENTRY, ty)
            }
        })
    });
    asked
}

/// Asks before each call what its callee has asked, and adds the answers to the arguments.
pub fn pass_answers<'a>(function: &mut Function, asked_by: impl Fn(FuncId) -> &'a Asked) {
    rewrite(function, |b, value| {
        let Op::Call(callee) = b.function.op(value) else { return None };
        for &(query, ty) in asked_by(callee) {
            let answer = b.emit(Op::Query(query), ty, &[]);
            b.function.insts[value].args.push(answer);
        }
        None
    });
}

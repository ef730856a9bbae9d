//! Removes the run-time checks that the ranges of loop counters and of guarded indices decide.
//!
//! ```text
//! loop(i), while i < 16:                       loop(i), while i < 16:
//!     fits = ult i, 16                  ->         jump access
//!     branch fits, access, complain
//! ```
//!
//! A range holds for the work-items that reach the comparison, and only those reach its uses.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Cfg, Exit, Function, Op, Type};
use crate::opt::analysis::ranges::Ranges;

/// Returns whether there was one. A function without checks costs only a look at its cold blocks.
pub fn remove(function: &mut Function) -> bool {
    let complains = |block: Block| {
        let data = &function.blocks[block];
        data.cold && data.insts.iter().any(|&value| matches!(function.op(value), Op::Host(host) if !host.pure))
    };
    let tested = function.blocks.values().filter_map(|data| match &data.exit {
        Exit::Branch(condition, edges) if edges.iter().any(|edge| complains(edge.to)) => Some(*condition),
        _ => None,
    });
    let conditions: FxHashSet<_> = tested.collect();
    if conditions.is_empty() {
        return false;
    }
    let mut decided = Vec::new();
    Ranges::visit(function, &Cfg::new(function), |ranges, value| {
        if let (Op::Compare(cond), &[a, b]) = (function.op(value), function.args(value))
            && conditions.contains(&value)
            && function.ty(a).is_int()
        {
            decided.extend(ranges.of(a).compare(cond, ranges.of(b)).map(|holds| (value, holds)));
        }
    });
    let constants: FxHashMap<_, _> =
        decided.into_iter().map(|(value, holds)| (value, function.constant(Type::BOOL, holds.into()))).collect();
    function.map_uses(|value| constants.get(&value).copied().unwrap_or(value));
    !constants.is_empty()
}

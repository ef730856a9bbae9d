//! Finds the kernels that may count on their first group to start before the others, as it does on a card.
//!
//! ```text
//! if id == 0: store total, 0
//! atomic[add] total, x
//! ```
//!
//! Such a kernel has a write to global memory that only some work-items make, and later an access to the same object
//! that others make too. That is a race, so a wrong guess breaks no promise, and costs at most a short wait.

use rustc_hash::FxHashMap;

use super::sharing::{Object, Sharing, address, are_alike};
use crate::ir::{AtomicOp, Block, Cfg, Function, Input, Op, Space, Value};
use crate::opt::analysis::alias::AliasAnalysis;
use crate::opt::context::Context;

/// How many of the writes to each object are held against the later accesses, which keeps the search linear.
const MOST_WRITES: usize = 16;
/// How many levels of an address are searched for what differs between work-items.
const DEPTH: u32 = 6;

pub fn may_need_head_start(kernel: &Function, sharing: &Sharing, context: &Context) -> bool {
    let (cfg, objects) = (Cfg::new(kernel), AliasAnalysis::new(kernel));
    let mut writes = FxHashMap::<Object, Vec<(Value, Block)>>::default();
    for &block in &cfg.order {
        for &value in &kernel.blocks[block].insts {
            for touch in sharing.touches(kernel, context, &objects, value).filter(|it| it.object.space != Space::Local)
            {
                let sets = match kernel.op(value) {
                    // The callee may have both the write and the access.
                    Op::Call(_) if touch.writes => return true,
                    Op::Atomic(atomic) => atomic.op == AtomicOp::Exchange,
                    _ => touch.writes,
                };
                let earlier = writes.iter().filter(|(object, _)| object.may_overlap(touch.object)).flat_map(|it| it.1);
                let mut passed_by = earlier.filter(|&&(_, home)| !cfg.dominates(home, block));
                if passed_by.any(|&(write, _)| !have_own_address(kernel, write, value)) {
                    return true;
                }
                if sets
                    && let kept = writes.entry(touch.object).or_default()
                    && kept.len() < MOST_WRITES
                {
                    kept.push((value, block));
                }
            }
        }
    }
    false
}

/// Whether both go through one pointer that depends on the work-item, as where each side of a branch stores a result.
fn have_own_address(kernel: &Function, a: Value, b: Value) -> bool {
    let (Some((first, _)), Some((second, _))) = (address(kernel, a), address(kernel, b)) else { return false };
    !matches!(kernel.op(b), Op::Atomic(_)) && are_alike(kernel, first, second) && !is_fixed(kernel, first, DEPTH)
}

fn is_fixed(kernel: &Function, value: Value, depth: u32) -> bool {
    match kernel.op(value) {
        Op::Input(Input::Item(_) | Input::Task(_)) | Op::Param => false,
        _ => kernel.args(value).iter().all(|&arg| depth > 0 && is_fixed(kernel, arg, depth - 1)),
    }
}

//! Unrolls the loops in which each work-item walks along a row of its own. Lane by lane that is a gather in each trip,
//! but several trips together access a bundle.
//!
//! ```text
//! loop: sum += row[i]; i += 1      ->      while 4 trips are left: sum += row[i]; .. sum += row[i + 3]; i += 4
//!                                          loop: sum += row[i]; i += 1
//! ```
//!
//! The trips keep their order. The tests between them go only where the counter shows that they would all hold.

use rustc_hash::FxHashSet;

use super::normalise::normalise;
use crate::ir::{Access, Block, Builder, Cfg, Edge, Exit, Function, Op, Space};
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::advance::{Advances, advances};
use crate::jit::spmd::analysis::uniformity::{Steps, Uniformity, nests_too_deeply};
use crate::jit::spmd::cost::bundling::PIECE;
use crate::opt;
use crate::opt::analysis::alias::{AliasAnalysis, Provenance};
use crate::opt::analysis::induction::Counter;
use crate::opt::analysis::loop_ends::{Ends, jump_of};
use crate::opt::context::Context;
use crate::opt::edit::clone::Copies;
use crate::opt::edit::ssa;
use crate::opt::passes::forward::forward;
use crate::opt::passes::unroll::unroll_indexing;

/// The most instructions of an unrolled loop.
const BUDGET: usize = 320;
/// The most instructions that unrolling whole loops may give a kernel.
const NEST_BUDGET: usize = 2400;
/// The shape that is likely to be chosen.
const ALONG_ROWS: Shape = Shape { lanes: Shape::MOST_LANES, ..Shape::SCALAR };

/// Unrolls whole nests over rows of local memory, as a factorisation has. Each element then stays in a register between
/// one load and one store. The kernel is normalised, and stays so.
pub fn unroll_nests(kernel: &mut Function, context: &Context) {
    let has_local_memory = |value| matches!(kernel.op(value), Op::Load(access) if access.space == Space::Local);
    if !kernel.placed().any(has_local_memory) || kernel.size() > NEST_BUDGET / 2 || nests_too_deeply(kernel) {
        return;
    }
    let mut has_changed = false;
    while let Some(budget) = NEST_BUDGET.checked_sub(kernel.size()) {
        let uniformity = Uniformity::in_shape(kernel, ALONG_ROWS, |_| Steps::VARYING);
        let row = |value| {
            let Op::Load(Access { space: Space::Local, .. }) = kernel.op(value) else { return None };
            let step = uniformity.steps(kernel.args(value)[0]).lane?;
            (step.unsigned_abs() > PIECE.into()).then(|| kernel.args(value)[0])
        };
        let rows: FxHashSet<_> = kernel.placed().filter_map(row).collect();
        if rows.is_empty() || !unroll_indexing(kernel, budget, &rows) {
            break;
        }
        opt::clean(kernel, context, true);
        normalise(kernel);
        has_changed = true;
    }
    if has_changed {
        opt::clean(kernel, context, true);
        forward(kernel, context);
        opt::clean(kernel, context, true);
        normalise(kernel);
    }
}

/// The kernel is normalised. Returns whether it has changed.
pub fn unroll(kernel: &mut Function) -> bool {
    let cfg = Cfg::new(kernel);
    if !cfg.has_cycle() || nests_too_deeply(kernel) {
        return false;
    }
    let homes = ssa::homes(kernel);
    let uniformity = Uniformity::in_shape(kernel, ALONG_ROWS, |_| Steps::VARYING);
    let (objects, advances, mut chosen) = (AliasAnalysis::new(kernel), advances(kernel, &uniformity.loops), Vec::new());
    for index in 0..uniformity.loops.all.len() {
        if let &[body, latch] = uniformity.loops.blocks(index)
            && kernel.blocks[latch].insts.is_empty()
            && let Some(counter) = Counter::of(kernel, (&cfg, &uniformity.loops), index, &homes)
            // Rows whose lengths are data would leave most trips to the loop that takes the last few.
            && uniformity.steps(counter.bound).lane.is_some()
            && !would_part_sub_group(kernel, body)
            && let Some(factor) = factor(kernel, &uniformity, &objects, &advances, body)
        {
            chosen.push((body, counter, factor));
        }
    }
    let mut b = Builder::take(kernel);
    chosen.iter().for_each(|(body, counter, factor)| repeat(&mut b, *body, Ends::of(&cfg, *body), counter, *factor));
    *kernel = b.finish();
    !chosen.is_empty()
}

/// Whether work-items that meet at an operation of their sub-group could end up in different loops.
fn would_part_sub_group(kernel: &Function, body: Block) -> bool {
    let data = &kernel.blocks[body];
    data.insts.iter().any(|&value| matches!(kernel.op(value), Op::SubGroup(_))) && {
        let in_group = Uniformity::in_group(kernel, FxHashSet::default());
        !data.exit.operands().iter().all(|&condition| in_group.is_uniform(condition))
    }
}

/// How many trips fill a piece, or else a word, of a row.
fn factor(
    kernel: &Function,
    uniformity: &Uniformity,
    objects: &AliasAnalysis,
    advances: &Advances,
    body: Block,
) -> Option<usize> {
    let data = &kernel.blocks[body];
    let mut least = None;
    for &value in &data.insts {
        let args = kernel.args(value);
        match kernel.op(value) {
            Op::Load(access) | Op::Store(access) if !access.volatile => {
                let bytes = i64::from(kernel.accessed_type(value).bytes());
                let lies_apart = uniformity.likely_step(args[0]).is_none_or(|step| step.unsigned_abs() > PIECE.into());
                if lies_apart
                    && advances[args[0]] == Some(bytes)
                    && !matches!(objects.of(args[0]), Provenance::Private(_))
                {
                    least = Some(bytes.min(least.unwrap_or(bytes)));
                }
            }
            op if op.has_effect() => return None,
            _ => {}
        }
    }
    let factors = [PIECE as usize, 4].map(|bytes| least.map_or(0, |each| bytes / each as usize));
    factors.into_iter().find(|&factor| factor > 1 && factor * data.insts.len() <= BUDGET)
}

/// Puts a loop of `factor` trips at a time before the loop of one block, which is left with the last few.
fn repeat(b: &mut Builder, body: Block, ends: Ends, counter: &Counter, factor: usize) {
    let (head, params) = (b.new_block(), b.function.blocks[body].params.clone());
    let state: Vec<_> = params.iter().map(|&param| b.function.add_param(head, b.function.ty(param))).collect();
    b.function.blocks[ends.preheader].exit.edges_mut()[0].to = head;
    let back = jump_of(&b.function, ends.latch).clone();
    let copies: Vec<_> = (0..factor).map(|_| Copies::within(&mut b.function, &[body])).collect();
    for (trip, copy) in copies.iter().enumerate() {
        let next = copies.get(trip + 1).map(|next| next.blocks[&body]);
        let onward = Edge { to: next.unwrap_or(head), args: back.args.iter().map(|&arg| copy.value(arg)).collect() };
        let exit = &mut b.function.blocks[copy.blocks[&body]].exit;
        match exit.edges_mut().iter_mut().find(|edge| edge.to == ends.latch) {
            Some(edge) if next.is_none() => *edge = onward,
            _ => *exit = Exit::Jump(onward),
        }
    }

    let unrolled = Edge::new(copies[0].blocks[&body], &state);
    b.switch_to(head);
    b.span = b.function.blocks[body].exit_span;
    if counter.trips(&b.function).is_some_and(|trips| trips.is_multiple_of(factor as u64)) {
        return b.jump(unrolled);
    }
    let now = state[params.iter().position(|&param| param == counter.value).expect("it is a parameter")];
    let has_enough = counter.goes_on_for(b, now, factor as u32 - 1);
    b.branch(has_enough, unrolled, Edge::new(body, &state));
    b.function.blocks[body].cold = true;
    b.function.blocks[ends.latch].cold = true;
}

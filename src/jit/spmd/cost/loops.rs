//! Chooses the loops whose trips go into lanes, and guesses whether that beats having work-items there.

use super::bundling::PIECE;
use crate::ir::Function;
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::dependence::{Carried, Dependences, Independent};
use crate::jit::spmd::analysis::uniformity::{Steps, Uniformity, nests_too_deeply};
use crate::opt::analysis::alias::{AliasAnalysis, Location};
use crate::opt::context::Context;

const MOST_INSTRUCTIONS: usize = 6000;
/// The guess for the trips of a loop.
const TRIPS: u64 = 16;
/// The share of a kernel's instructions that its long runs must have.
const DECISIVE_SHARE: f64 = 0.8;
/// A private object of this size is a row of an item's own, of which the cache holds only a few.
const PRIVATE_ROW: u64 = 1024;
/// The most bytes between trips that shuffles bridge.
const MOST_STRIDE: u64 = 64;
/// The cycles of a scalar instruction and of one on a register, and of a gather for each lane.
const SCALAR: f64 = 0.3;
const VECTOR: f64 = 0.5;
const GATHER: f64 = 1.4;
/// Lanes cost more than that: tests, shuffles, and a last pass that is partly idle.
const DOUBT: f64 = 1.5;

pub struct Candidates {
    pub loops: Vec<Independent>,
    /// The share of the kernel's instructions that they save.
    pub saving: f64,
    /// Most of the time goes into long runs through memory of each item's own.
    pub are_promising: bool,
}

/// The innermost loops that allow it. The kernel is normalised.
pub fn candidates(kernel: &Function, context: &Context, lanes: u8) -> Option<Candidates> {
    let dependences = (kernel.size() <= MOST_INSTRUCTIONS).then(|| Dependences::new(kernel, context))?;
    let loops = &dependences.loops;
    let counts: Vec<_> = (0..loops.all.len()).map(|index| dependences.counter(index)?.likely_trips(kernel)).collect();
    let (mut found, mut holds_one) = (Vec::new(), vec![false; loops.all.len()]);
    for (index, this) in loops.all.iter().enumerate() {
        let is_long_enough = counts[index].is_none_or(|trips| 2 * trips > lanes.into());
        if !holds_one[index]
            && is_long_enough
            && let Some(independent) =
                dependences.independent(index, lanes).filter(|one| gains(kernel, one, counts[index], lanes))
        {
            holds_one[index] = true;
            found.push(independent);
        }
        this.parent.into_iter().for_each(|parent| holds_one[parent] |= holds_one[index]);
    }
    if found.is_empty() || nests_too_deeply(kernel) {
        return None;
    }

    let work = |block| {
        let trips = loops.enclosing(block).map(|index| counts[index].unwrap_or(TRIPS) as f64);
        kernel.blocks[block].insts.len() as f64 * trips.product::<f64>()
    };
    let objects = AliasAnalysis::new(kernel);
    let across_items = Uniformity::in_shape(kernel, Shape { lanes, ..Shape::SCALAR }, |_| Steps::VARYING);
    let is_own = |at: Location| match objects.slot_of(at.pointer) {
        Some(slot) => kernel.slots[slot].size >= PRIVATE_ROW,
        None => across_items.likely_step(at.pointer).is_none_or(|step| step.unsigned_abs() > PIECE.into()),
    };
    let is_long_run = |one: &&Independent| {
        // A bound that changes from round to round is often small.
        let is_same_for_all = across_items.is_uniform(one.counter.bound) && !dependences.is_in_loop(one.counter.bound);
        one.counter.likely_trips(kernel).map_or(is_same_for_all, |trips| trips >= 2 * u64::from(lanes))
            && one.accesses.iter().all(|(_, advance)| advance.is_some_and(|bytes| bytes.unsigned_abs() <= PIECE.into()))
            && one.accesses.iter().any(|&(at, _)| is_own(at))
    };
    let in_runs: f64 = found.iter().filter(is_long_run).flat_map(|one| &one.blocks).map(|&block| work(block)).sum();
    let in_lanes: f64 = found.iter().flat_map(|one| &one.blocks).map(|&block| work(block)).sum();
    let whole: f64 = loops.order.iter().map(|&block| work(block)).sum();
    let saving = in_lanes / whole * (1.0 - 1.0 / f64::from(lanes));
    Some(Candidates { loops: found, saving, are_promising: in_runs >= DECISIVE_SHARE * whole })
}

/// A loop that only counts gains nothing.
fn gains(kernel: &Function, one: &Independent, trips: Option<u64>, lanes: u8) -> bool {
    let (lanes, busy) = (f64::from(lanes), trips.unwrap_or(u64::MAX).min(lanes.into()) as f64);
    let is_scattered =
        |access: &&(Location, Option<i64>)| access.1.is_none_or(|bytes| bytes.unsigned_abs() > MOST_STRIDE);
    let words = |bytes: u32| f64::from(bytes.div_ceil(4));
    let gathers: f64 = one.accesses.iter().filter(is_scattered).map(|(at, _)| words(at.bytes) * lanes * GATHER).sum();
    let insts = || one.blocks.iter().flat_map(|&block| &kernel.blocks[block].insts);
    let others: f64 = insts().map(|&value| words(kernel.ty(value).bytes()) * VECTOR).sum();
    let has_work =
        !one.accesses.is_empty() || one.carried.iter().any(|carried| matches!(carried, Carried::Reduction(_)));
    has_work && (gathers + others) * DOUBT < busy * SCALAR * insts().count() as f64
}

//! Runs one of the passes of `add_kernel` alone, for a file test.

use super::cost::loops;
use super::passes::slp::{components, subwords};
use super::passes::sweeps::Schedule;
use super::passes::{
    interior, interleave, joins, lockstep, normalise, pin, regions, regroup, rows, tails, trips, turns,
};
use super::unit::Unit;
use super::widen::frame::Frame;
use crate::ir::Function;
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::shape::Shape;

impl Unit<'_> {
    /// The functions that `kernel` becomes, or nothing if no pass has this name.
    pub fn run_pass(
        &self,
        name: &str,
        mut kernel: Function,
        geometry: &Geometry,
        shape: Shape,
    ) -> Option<Vec<Function>> {
        match name {
            "normalise" => normalise::normalise(&mut kernel),
            "trips" => {
                if let Some(found) = loops::candidates(&kernel, &self.context, shape.lanes) {
                    trips::spread(&mut kernel, &found.loops, shape.lanes, self.target.has_cheap_masked_store());
                }
            }
            "components" => {
                if let Some(found) = components::find(&kernel, &self.context, shape.lanes) {
                    found.spread(&mut kernel);
                }
            }
            "subwords" => _ = subwords::pack(&mut kernel),
            "rows" => _ = rows::unroll(&mut kernel),
            "nests" => rows::unroll_nests(&mut kernel, &self.context),
            "joins" => joins::bound_copies(&mut kernel, &self.context, &self.observers),
            "regions" => return Some(regions::cut(kernel, &self.context, &self.observers, Some(shape)).functions),
            "turns" => turns::take_turns(&mut kernel, |region| self.observers.waits(region, &self.context), false),
            "pin" => pin::pin_shared_accesses(&mut kernel, &self.sharing, &self.context),
            "regroup" => {
                let waits = self.observers.waits(&kernel, &self.context);
                regroup::end_turns_early(&mut kernel, &waits, &self.sharing, &self.context);
            }
            "retries" => turns::take_turns_to_retry(&mut kernel),
            "lockstep" => lockstep::peel(&mut kernel, shape),
            "interior" => _ = interior::split(&mut kernel, shape, &self.context),
            "sweeps" => return Some(parts(Schedule::new(kernel, &self.context))),
            "tails" => tails::guard_tails(&mut kernel, geometry, shape),
            "interleave" => {
                let usages = self.summaries.usages(std::slice::from_ref(&kernel));
                let frame = Frame::lay_out(&kernel, &usages, shape.lanes);
                interleave::spread_addresses(&mut kernel, &frame.elements, shape.lanes);
            }
            _ => return None,
        }
        Some(vec![kernel])
    }
}

/// Each condition comes before its two ways, and each body before its ends and its outputs.
fn parts(schedule: Schedule) -> Vec<Function> {
    match schedule {
        Schedule::Branch(condition, ways) => {
            [condition.0].into_iter().chain((*ways).into_iter().flat_map(parts)).collect()
        }
        Schedule::Sweep(sweep) => {
            let invariants = sweep.ends.into_iter().flatten().chain(sweep.outputs.into_iter().map(|(_, value)| value));
            [sweep.body].into_iter().chain(invariants.map(|invariant| invariant.0)).collect()
        }
    }
}

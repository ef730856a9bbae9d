//! Runs one of the passes of `add_kernel` alone, for a file test.

use super::passes::{interleave, normalise, regions, rows, tails, trips, turns};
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
        sub_group_size: u32,
    ) -> Option<Vec<Function>> {
        match name {
            "normalise" => normalise::normalise(&mut kernel),
            "trips" => {
                if let Some(spread) = trips::Spread::find(&kernel, &self.context, shape.lanes) {
                    kernel = spread.apply(kernel, shape.lanes);
                }
            }
            "rows" => _ = rows::unroll(&mut kernel),
            "regions" => return Some(regions::cut(kernel, &self.context, &self.observers).functions),
            "turns" => {
                turns::take_turns(&mut kernel, sub_group_size, |region| self.observers.waits(region, &self.context))
            }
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

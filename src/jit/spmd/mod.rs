//! From the code of one work-item to the code of a launch: regions between barriers, and widening over items.

mod analysis;
mod by_name;
pub mod cost;
pub mod passes;
pub mod unit;
mod widen;

use serde::{Deserialize, Serialize};

use self::cost::choice::{Choice, Demands, ScalarReason, choose};
use self::passes::normalise::normalise;
use self::passes::tails::guard_tails;
use self::passes::{interleave, regions, rows, trips, turns};
use self::unit::Unit;
use self::widen::frame::Frame;
use self::widen::group::Group;
use super::abi::geometry::Geometry;
use super::abi::parameters::Layout;
use super::abi::shape::Shape;
use crate::ir::Function;
use crate::opt;
use crate::opt::passes::merge::merge_narrow;

/// What a launch needs to know about the code that was made for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub shape: Shape,
    pub scalar_reason: Option<ScalarReason>,
    /// Other shapes that are worth a trial, the most promising one first.
    pub rivals: Vec<Shape>,
    /// All the other shapes that the cost model has rated, the rivals first.
    pub alternatives: Vec<Shape>,
    pub regions: usize,
    /// The private memory of one vector of items.
    pub frame_bytes: u64,
    pub frame_align: u64,
    /// About how many cycles one item takes.
    pub item_cost: f32,
}

impl Unit<'_> {
    /// Adds the function that runs `kernel`, as the last one.
    pub fn add_kernel(
        &mut self,
        mut kernel: Function,
        geometry: &Geometry,
        layout: &Layout,
        mut demands: Demands,
    ) -> Plan {
        normalise(&mut kernel);
        let (may_reshape, lanes) = (demands.is_hot && demands.most_lanes > 1, demands.most_lanes);
        let along_trips = Shape { lanes, lane_axis: Shape::TRIPS, ..Shape::SCALAR };
        let may_spread = may_reshape && demands.sub_group.is_none();
        let spread = may_spread.then(|| trips::Spread::find(&kernel, &self.context, lanes)).flatten();
        let has_few_items = (0..3).all(|axis| geometry.is_short(axis));
        if let Some(spread) = &spread
            && demands.shape.map_or(spread.is_promising || has_few_items, |shape| shape == along_trips)
        {
            (kernel, demands.shape) = (spread.apply(kernel, lanes), Some(along_trips));
            opt::checked(&kernel, "spreading trips");
            opt::clean(&mut kernel, &self.context, true);
            normalise(&mut kernel);
        } else if may_reshape && rows::unroll(&mut kernel) {
            opt::checked(&kernel, "unrolling along rows");
            opt::clean(&mut kernel, &self.context, true);
            merge_narrow(&mut kernel, &self.context);
            opt::clean(&mut kernel, &self.context, true);
            normalise(&mut kernel);
        }
        let mut regions = regions::cut(kernel, &self.context, &self.observers);
        if let Some(size) = demands.sub_group {
            let waits = |region: &Function| self.observers.waits(region, &self.context);
            regions.functions.iter_mut().for_each(|region| turns::take_turns(region, size, waits));
        }
        let usages = self.summaries.usages(&regions.functions);
        let Choice { shape, scalar_reason, item_cost, rivals, alternatives } =
            choose(&regions.functions, &usages, self, geometry, demands, spread.map(|_| along_trips));
        let frame = Frame::lay_out(&regions.functions[0], &usages, shape.lanes);
        for region in &mut regions.functions {
            guard_tails(region, geometry, shape);
            interleave::spread_addresses(region, &frame.elements, shape.lanes);
        }
        let function = Group { geometry, layout, shape, regions: &regions, frame: &frame }.build(self);
        self.functions.push(function);
        let (frame_bytes, frame_align) = (frame.bytes, frame.align);
        Plan {
            shape,
            scalar_reason,
            rivals,
            alternatives,
            regions: regions.functions.len(),
            frame_bytes,
            frame_align,
            item_cost,
        }
    }
}

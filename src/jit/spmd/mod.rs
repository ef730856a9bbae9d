//! From the code of one work-item to the code of a launch: regions between barriers, and widening over items.

mod analysis;
mod by_name;
pub mod cost;
pub mod passes;
mod reshape;
pub mod unit;
mod widen;

use serde::{Deserialize, Serialize};

pub use self::analysis::communication::may_communicate;
use self::analysis::head_start::may_need_head_start;
pub use self::analysis::sharing::Sharing;
use self::cost::choice::{Choice, Demands, ScalarReason, choose};
use self::passes::normalise::normalise;
use self::passes::slp::subwords;
use self::passes::sweeps::Schedule;
use self::passes::tails::guard_tails;
use self::passes::{interior, interleave, lockstep, regions, regroup, turns};
use self::reshape::reshape;
use self::unit::Unit;
use self::widen::frame::Frame;
use self::widen::group::Group;
use super::abi::geometry::Geometry;
use super::abi::parameters::Layout;
use super::abi::shape::Shape;
use crate::ir::Function;
use crate::opt;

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
    /// Its items may communicate in lock step, and that has decided the shape.
    pub in_step: bool,
    /// It may count on its first group to start before the others.
    pub has_head_start: bool,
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
        self.is_hot = demands.is_hot;
        normalise(&mut kernel);
        let has_head_start = may_need_head_start(&kernel, &self.sharing, &self.context);
        // Even unrolling along rows would part the items whose counts differ.
        let within_item = (demands.is_hot && demands.most_lanes > 1 && !self.in_step)
            .then(|| reshape(&mut kernel, &self.context, self.target, geometry, &mut demands))
            .flatten();
        let mut regions = regions::cut(kernel, &self.context, &self.observers, demands.shape);
        if demands.sub_group.is_some() {
            let waits = |region: &Function| self.observers.waits(region, &self.context);
            for region in &mut regions.functions {
                if self.in_step {
                    regroup::end_turns_early(region, &waits(region), &self.sharing, &self.context);
                }
                turns::take_turns(region, waits);
            }
        }
        let usages = self.summaries.usages(&regions.functions);
        let Choice { shape, scalar_reason, item_cost, rivals, alternatives } =
            choose(&regions.functions, &regions.are_repeated(), &usages, self, geometry, demands, within_item);
        let frame = Frame::lay_out(&regions.functions[0], &usages, shape.items());
        let has_item_loop = (0..3).any(|axis| geometry.has_item_loop(axis, shape.step(axis)));
        let schedule = |region: &Function| match demands.is_hot && has_item_loop && demands.sub_group.is_none() {
            true => Schedule::new(region.clone(), &self.context),
            false => Schedule::plain(region.clone()),
        };
        let mut schedules: Vec<_> = regions.functions.iter().map(schedule).collect();
        for body in schedules.iter_mut().flat_map(Schedule::bodies) {
            self.fit_to_shape(body, geometry, shape);
            interleave::spread_addresses(body, &frame.elements, shape.items());
        }
        let function =
            Group { geometry, layout, shape, regions: &regions, schedules: &schedules, frame: &frame }.build(self);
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
            in_step: self.in_step,
            has_head_start,
        }
    }

    fn fit_to_shape(&self, body: &mut Function, geometry: &Geometry, shape: Shape) {
        if shape.items() > 1 {
            turns::take_turns_to_retry(body);
        }
        if shape.lanes > 1 && self.target.has_packed() && subwords::pack(body) {
            opt::checked(body, "packing subwords");
            opt::clean(body, &self.context, true);
            normalise(body);
        }
        guard_tails(body, geometry, shape);
        if self.is_hot {
            lockstep::peel(body, shape);
            interior::split(body, shape, &self.context);
        }
    }
}

//! From the code of one work-item to the code of a launch: regions between barriers, and widening over items.

mod analysis;
mod by_name;
pub mod cost;
pub mod passes;
mod reshape;
pub mod unit;
mod waiting;
mod widen;

use serde::{Deserialize, Serialize};

pub use self::analysis::communication::may_communicate;
use self::analysis::head_start::may_need_head_start;
pub use self::analysis::sharing::Sharing;
pub use self::analysis::uniformity::nests_too_deeply;
use self::cost::choice::{Choice, Demands, ScalarReason, choose};
use self::passes::normalise::normalise;
use self::passes::slp::subwords;
use self::passes::sweeps::Schedule;
use self::passes::tails::guard_tails;
use self::passes::{interior, interleave, lockstep, regions, regroup, turns};
use self::reshape::reshape;
use self::unit::Unit;
pub use self::waiting::may_wait;
use self::widen::frame::Frame;
use self::widen::group::{Built, Group};
use super::abi::geometry::Geometry;
use super::abi::parameters::Layout;
use super::abi::shape::Shape;
use crate::builtins::MAX_GROUP_SIZE;
use crate::check::efficiency::probe::has_probes;
use crate::ir::Function;
use crate::opt;
use crate::opt::passes::inline::inline;

/// The most private memory of a group whose work-items give way to each other. It is half of what a launch may have.
const MOST_TO_KEEP: u64 = 512 << 20;
/// The most instructions that inlining the functions which poll may add to a kernel.
const GROWTH_FOR_POLLS: usize = 100_000;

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
    /// Each pass of a group has frames of its own.
    pub keeps_frames: bool,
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
        (self.is_hot, self.has_sub_groups) = (demands.is_hot, demands.sub_group.is_some());
        self.is_counted = self.has_sub_groups && has_probes(&kernel);
        normalise(&mut kernel);
        if geometry.has_groups() {
            self.inline_polls(&mut kernel);
        }
        let has_head_start = may_need_head_start(&kernel, &self.sharing, &self.context);
        // Even unrolling along rows would part the items whose counts differ.
        let within_item = (demands.is_hot && demands.most_lanes > 1 && !self.in_step && !self.is_counted)
            .then(|| reshape(&mut kernel, &self.context, self.target, geometry, &mut demands))
            .flatten();
        let mut regions = regions::cut(kernel, &self.context, &self.observers, demands.shape);
        if demands.sub_group.is_some() {
            let waits = |region: &Function| self.observers.waits(region, &self.context);
            for region in &mut regions.functions {
                if self.in_step {
                    regroup::end_turns_early(region, &waits(region), &self.sharing, &self.context);
                }
                turns::take_turns(region, waits, self.is_counted);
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
        let fits =
            regions.functions.len() > 1 || frame.bytes.saturating_mul(frames_in_group(geometry, shape)) <= MOST_TO_KEEP;
        let may_yield = geometry.has_groups() && has_item_loop && fits;
        let Built { function, frame_bytes, keeps_frames } =
            Group { geometry, layout, shape, regions: &regions, schedules: &schedules, frame: &frame, may_yield }
                .build(self);
        self.functions.push(function);
        Plan {
            shape,
            scalar_reason,
            rivals,
            alternatives,
            regions: regions.functions.len(),
            frame_bytes,
            frame_align: frame.align,
            keeps_frames,
            item_cost,
            in_step: self.in_step,
            has_head_start,
        }
    }

    /// Only the kernel's own code can give way. The kernel is normalised, and stays so.
    fn inline_polls(&self, kernel: &mut Function) {
        let (mut spare, mut has_changed) = (GROWTH_FOR_POLLS, false);
        while inline(kernel, |_, callee, _| {
            let body = self.observers.may_poll(callee).then(|| &self.sources[&callee])?;
            spare = spare.checked_sub(body.size().max(1))?;
            Some(Box::new(body.clone()))
        }) {
            has_changed = true;
        }
        if has_changed {
            opt::clean(kernel, &self.context, true);
            normalise(kernel);
        }
    }

    fn fit_to_shape(&self, body: &mut Function, geometry: &Geometry, shape: Shape) {
        // A GPU retries with all lanes that have failed, and so must counted code.
        if shape.items() > 1 && !self.is_counted {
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

/// One for each copy of each pass. A group whose size is not known counts as the largest.
fn frames_in_group(geometry: &Geometry, shape: Shape) -> u64 {
    let passes = |axis| Some(geometry.extent(axis)?.div_ceil(shape.step(axis).into()));
    let passes = (0..3).try_fold(1u64, |all, axis| all.checked_mul(passes(axis)?));
    passes.map_or(MAX_GROUP_SIZE / u64::from(shape.items()), |passes| passes.saturating_mul(shape.copies.into()))
}

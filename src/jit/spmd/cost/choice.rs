//! Chooses a kernel's shape among those that are right for it.
//!
//! Any shape is right for a kernel without races in which no item waits for another. One that has sub-groups, or
//! whose items communicate in lock step, needs exactly one sub-group in each pass.

use serde::{Deserialize, Serialize};

use super::estimate::Model;
use crate::check::is_monitor_call;
use crate::ir::{Function, Op, Space, Unary};
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::likelihood::likelihoods;
use crate::jit::spmd::analysis::synchronisation::Observers;
use crate::jit::spmd::analysis::uniformity::nests_too_deeply;
use crate::jit::spmd::analysis::usage::Usages;
use crate::jit::spmd::unit::Unit;
use crate::opt::analysis::alias::AliasAnalysis;

/// What limits the choice.
#[derive(Clone, Copy)]
pub struct Demands {
    pub most_lanes: u8,
    /// Each pass must be a sub-group of this size.
    pub sub_group: Option<u32>,
    /// Whether the launch is worth the longer build of several copies.
    pub is_hot: bool,
    /// A rival of an earlier choice under the same facts, which is to be taken this time.
    pub shape: Option<Shape>,
}

/// Why a kernel runs without lanes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ScalarReason {
    LanesAreOff,
    PrivateMemory,
    Nesting,
    Waits,
    OneItem,
    Cost,
    /// [`Demands::shape`] has asked for it.
    Demanded,
}

pub struct Choice {
    pub shape: Shape,
    /// It is there if the shape has one lane.
    pub scalar_reason: Option<ScalarReason>,
    pub item_cost: f32,
    pub rivals: Vec<Shape>,
    pub alternatives: Vec<Shape>,
}

/// The most instructions of all copies together, which keeps them in the CPU's cache of decoded ones.
const CODE_BUDGET: usize = 2600;
/// The most private memory of the items that run together.
const PRIVATE_BUDGET: u64 = 1 << 22;
/// How many times too high the model's cost may be for a shape with other lanes, and for one with other copies.
const LANES_DOUBT: f32 = 3.0;
const COPIES_DOUBT: f32 = 1.25;
const MOST_RIVALS: usize = 3;

/// `outsider` is a rival that the model cannot rate, since it needs other code.
pub fn choose(
    regions: &[Function],
    are_repeated: &[bool],
    usages: &Usages,
    unit: &Unit,
    geometry: &Geometry,
    demands: Demands,
    outsider: Option<Shape>,
) -> Choice {
    let model = Model {
        regions,
        are_repeated,
        unit,
        geometry,
        usages,
        objects: regions.iter().map(AliasAnalysis::new).collect(),
        likelihoods: regions.iter().map(likelihoods).collect(),
    };
    let for_sub_groups = demands.sub_group.map(|size| {
        let lanes = demands.most_lanes.clamp(4, size as u8);
        Shape { lanes, copies: size as u8 / lanes, ..Shape::SCALAR }
    });
    if let Some(shape) = for_sub_groups.or(demands.shape) {
        let (item_cost, scalar_reason) = (model.item_cost(shape), (shape.lanes == 1).then_some(ScalarReason::Demanded));
        let alternatives = Vec::from_iter(outsider.filter(|_| for_sub_groups.is_none()));
        // The outsider keeps the items in their order, so only an estimate that differs with the width could tell.
        let is_rough =
            |region: &Function| region.placed().any(|value| region.op(value) == Op::Unary(Unary::RoughRsqrt));
        let rivals = if regions.iter().any(is_rough) { Vec::new() } else { alternatives.clone() };
        return Choice { shape, scalar_reason, item_cost, rivals, alternatives };
    }
    let ranking = |shapes: &mut dyn Iterator<Item = Shape>| {
        let mut rated: Vec<_> = shapes.map(|shape| (shape, model.item_cost(shape))).collect();
        rated.sort_by(|a, b| a.1.total_cmp(&b.1));
        rated
    };

    let functions = || regions.iter().chain(unit.sources.values());
    let slots = regions[0].slots.values().chain(unit.sources.values().flat_map(|function| function.slots.values()));
    let most_items = PRIVATE_BUDGET / slots.map(|slot| slot.size).sum::<u64>().max(1);
    // Lanes take turns at such a loop by a ballot, which has a bit for each.
    let retries = regions.iter().any(|region| !Observers::retries(region).is_empty());
    let most_items = if retries { most_items.min(u64::BITS.into()) } else { most_items };
    let obstacle = if demands.most_lanes == 1 {
        Some(ScalarReason::LanesAreOff)
    } else if most_items < 4 {
        Some(ScalarReason::PrivateMemory)
    } else if functions().any(nests_too_deeply) {
        Some(ScalarReason::Nesting)
    } else {
        let waits = regions.iter().any(|region| !unit.observers.waits(region, &unit.context).is_empty());
        waits.then_some(ScalarReason::Waits)
    };
    let axes = || (0..3).filter(|&axis| geometry.extent(axis) != Some(1));
    let widest = |lane_axis| {
        // The fewest lanes that hold a short axis, or a whole number of vectors of it.
        let fits = |lanes: &u8| {
            geometry
                .extent(lane_axis)
                .is_some_and(|extent| extent <= u64::from(*lanes) || extent == 3 * u64::from(*lanes))
        };
        let lanes = [4, 8]
            .into_iter()
            .find(fits)
            .unwrap_or(Shape::MOST_LANES)
            .min(demands.most_lanes)
            .min(1 << most_items.ilog2().min(4));
        Shape { lanes, lane_axis, copies: 1, copy_axis: lane_axis }
    };
    let singles = ranking(&mut axes().filter(|_| obstacle.is_none()).map(widest).chain([Shape::SCALAR]));
    let single = singles[0].0;
    let size = regions.iter().map(Function::size).max().unwrap_or(0);
    let may_copy = single.lanes > 1 && demands.is_hot && unit.sources.is_empty();
    let counts = [2, 4, 8].into_iter().filter(|&copies| {
        may_copy && size * usize::from(copies) <= CODE_BUDGET && u64::from(copies * single.lanes) <= most_items
    });
    let copied = counts.flat_map(|copies| axes().map(move |copy_axis| Shape { copies, copy_axis, ..single }));
    let finalists = ranking(&mut std::iter::once(single).chain(copied));
    let (shape, item_cost) = finalists[0];

    let other_lanes = singles[1..].iter().filter(|rated| rated.1 <= LANES_DOUBT * item_cost);
    let other_copies = finalists[1..].iter().filter(|rated| rated.1 <= COPIES_DOUBT * item_cost);
    let may_change = demands.is_hot && regions.len() == 1 && !functions().any(could_show_its_shape);
    let mut alternatives: Vec<_> =
        outsider.into_iter().chain(other_lanes.chain(other_copies).map(|rated| rated.0)).collect();
    let rivals = alternatives.iter().copied().take(if may_change { MOST_RIVALS } else { 0 }).collect();
    for &(other, _) in finalists[1..].iter().chain(&singles[1..]) {
        alternatives.extend((!alternatives.contains(&other)).then_some(other));
    }
    let otherwise = if axes().next().is_none() { ScalarReason::OneItem } else { ScalarReason::Cost };
    let scalar_reason = (shape.lanes == 1).then(|| obstacle.unwrap_or(otherwise));
    Choice { shape, scalar_reason, item_cost, rivals, alternatives }
}

/// Whether results could differ between shapes. They must not hang on a measurement.
fn could_show_its_shape(function: &Function) -> bool {
    function.placed().any(|value| match function.op(value) {
        Op::Atomic(_) | Op::Fence(_) | Op::Unary(Unary::RoughRsqrt) => true,
        Op::Load(access) | Op::Store(access) => access.volatile || access.space == Space::Local,
        // The checks find the same faults in any shape.
        Op::Host(host) => !host.pure && !is_monitor_call(host),
        _ => false,
    })
}

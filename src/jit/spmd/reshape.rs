//! Prepares a hot kernel for what its lanes will hold: work-items, or else the trips or the components of one.

use super::cost::choice::Demands;
use super::cost::loops;
use super::passes::normalise::normalise;
use super::passes::slp::components;
use super::passes::{rows, trips};
use crate::ir::Function;
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::shape::Shape;
use crate::jit::target::Target;
use crate::opt;
use crate::opt::context::Context;
use crate::opt::passes::merge::merge_narrow;

/// The least share of a kernel's instructions that lanes within one item must save, if items could fill them too.
const LEAST_SAVING: f64 = 0.5;

/// The kernel is normalised, and stays so. If its lanes are to run one item, `demands` gets that shape. Returns a
/// rival that needs other code: such a shape if it was not taken, and otherwise no lanes, which keeps items in order too.
pub fn reshape(
    kernel: &mut Function,
    context: &Context,
    target: &Target,
    geometry: &Geometry,
    demands: &mut Demands,
) -> Option<Shape> {
    let (lanes, may_spread) = (demands.most_lanes, demands.sub_group.is_none());
    let has_few_items = geometry.has_few_items(lanes);
    let is_enough = |saving: f64| saving >= if has_few_items { 0.0 } else { LEAST_SAVING };
    let loops = may_spread.then(|| loops::candidates(kernel, context, lanes)).flatten();
    let loops = loops.filter(|found| is_enough(found.saving));
    let components = may_spread.then(|| components::find(kernel, context, lanes)).flatten();
    let components = components
        .filter(|found| is_enough(found.saving) && loops.as_ref().is_none_or(|loops| found.saving > loops.saving));
    let within_item = components.as_ref().map(|found| found.lanes).or(loops.as_ref().map(|_| lanes));
    let within_item = within_item.map(|lanes| Shape { lanes, lane_axis: Shape::WITHIN_ITEM, ..Shape::SCALAR });
    let is_promising = has_few_items || loops.as_ref().is_some_and(|found| found.are_promising);
    if within_item.is_none_or(|own| demands.shape.map_or(!is_promising, |shape| shape != own)) {
        along_rows(kernel, context);
        return within_item;
    }
    match (components, loops) {
        (Some(components), _) => components.spread(kernel),
        (None, Some(found)) => trips::spread(kernel, &found.loops, lanes, target.has_cheap_masked_store()),
        (None, None) => unreachable!("the shape came of one of them"),
    }
    opt::checked(kernel, "filling lanes from one item");
    opt::clean(kernel, context, true);
    normalise(kernel);
    std::mem::replace(&mut demands.shape, within_item).is_none().then_some(Shape::SCALAR)
}

fn along_rows(kernel: &mut Function, context: &Context) {
    rows::unroll_nests(kernel, context);
    if rows::unroll(kernel) {
        opt::checked(kernel, "unrolling along rows");
        opt::clean(kernel, context, true);
        merge_narrow(kernel, context);
        opt::clean(kernel, context, true);
        normalise(kernel);
    }
}

//! From the code of one work-item to the code of a launch: regions between barriers, and widening over items.

mod advance;
mod bundling;
mod choice;
mod divergence;
mod estimate;
mod frame;
mod group;
mod interleave;
mod likelihood;
mod nearness;
mod regions;
mod rows;
mod shape;
mod synchronisation;
mod tables;
mod trips;
mod turns;
mod widen;

use std::collections::BTreeSet;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

pub use choice::Demands;
pub use shape::Shape;

use super::geometry::Geometry;
use super::opt::{self, Context, loop_form};
use super::parameters::Layout;
use super::target::Target;
use crate::ir::{Builder, Edge, Emit, Exit, FuncId, Function, GlobalId, Input, Span, Type};

/// Something slow that widening had to do, for the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Note {
    Diverges,
    Gathers,
    Scatters,
    TestsNeighbours,
    LaneByLane,
}

/// The widened functions of one launch, and what making them needs.
pub struct Unit<'a> {
    context: Context<'a>,
    target: &'a Target,
    /// The address of each global, or for a local one its offset in scratch memory.
    addresses: &'a SecondaryMap<GlobalId, u64>,
    /// For each argument that points to the start of a small buffer, the size of that.
    table_sizes: &'a [Option<u64>],
    /// The functions that are still called.
    sources: &'a FxHashMap<FuncId, Function>,
    borrowers: interleave::Borrowers,
    observers: synchronisation::Observers,
    /// Callees come before their callers.
    pub functions: PrimaryMap<FuncId, Function>,
    /// The scratch memory that has been given fixed uses.
    pub reserved: u64,
    pub notes: BTreeSet<(Span, Note)>,
    callees: FxHashMap<Signature, Callee>,
}

/// A function is widened once for each way in which its arguments differ between lanes.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature {
    callee: FuncId,
    lane_steps: Vec<Option<i64>>,
    /// For each argument that points into an interleaved object, the size of its elements.
    elements: Vec<Option<u32>>,
    is_masked: bool,
}

#[derive(Clone, Copy)]
struct Callee {
    id: FuncId,
    /// Where its arguments and results lie in scratch memory.
    cells: u64,
}

/// What a launch needs to know about the code that was made for it.
#[derive(Clone, Debug)]
pub struct Plan {
    pub shape: Shape,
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

impl<'a> Unit<'a> {
    pub fn new(
        context: Context<'a>,
        target: &'a Target,
        addresses: &'a SecondaryMap<GlobalId, u64>,
        table_sizes: &'a [Option<u64>],
        sources: &'a FxHashMap<FuncId, Function>,
        reserved: u64,
    ) -> Self {
        Unit {
            context,
            target,
            addresses,
            table_sizes,
            sources,
            borrowers: interleave::Borrowers::new(sources),
            observers: synchronisation::Observers::new(sources, &context),
            functions: PrimaryMap::new(),
            reserved,
            notes: BTreeSet::new(),
            callees: FxHashMap::default(),
        }
    }

    fn reserve(&mut self, bytes: u64, align: u64) -> u64 {
        let offset = self.reserved.next_multiple_of(align);
        self.reserved = offset + bytes;
        offset
    }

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
            opt::bundles::merge_narrow(&mut kernel, &self.context);
            opt::clean(&mut kernel, &self.context, true);
            normalise(&mut kernel);
        }
        let mut regions = regions::cut(kernel, &self.context, &self.observers);
        if let Some(size) = demands.sub_group {
            let waits = |region: &Function| self.observers.waits(region, &self.context);
            regions.functions.iter_mut().for_each(|region| turns::take_turns(region, size, waits));
        }
        let usages = self.borrowers.usages(&regions.functions);
        let choice::Choice { shape, item_cost, rivals, alternatives } =
            choice::choose(&regions.functions, &usages, self, geometry, demands, spread.map(|_| along_trips));
        let frame = frame::Frame::lay_out(&regions.functions[0], &usages, shape.lanes);
        for region in &mut regions.functions {
            guard_tails(region, geometry, shape);
            interleave::spread_addresses(region, &frame.elements, shape.lanes);
        }
        let function = group::Group { geometry, layout, shape, regions: &regions, frame: &frame }.build(self);
        self.functions.push(function);
        let (frame_bytes, frame_align) = (frame.bytes, frame.align);
        Plan { shape, rivals, alternatives, regions: regions.functions.len(), frame_bytes, frame_align, item_cost }
    }
}

/// Gives a function the form that the analysis of divergence needs: one return, and loops that are simple and closed.
pub fn normalise(function: &mut Function) {
    let cfg = crate::ir::Cfg::new(function);
    let last = function.new_block();
    let results = function.results.clone().into_iter().map(|ty| function.add_param(last, ty)).collect();
    function.blocks[last].exit = Exit::Return(results);
    for block in cfg.order {
        let args = match function.blocks[block].exit.clone() {
            Exit::Return(values) => values,
            Exit::Unreachable => function.results.clone().into_iter().map(|ty| function.constant(ty, 0)).collect(),
            _ => continue,
        };
        function.blocks[block].exit = Exit::Jump(Edge { to: last, args });
    }
    let (cfg, loops) = loop_form::simplify_loops(function);
    loop_form::close_loops(function, &cfg, &loops);
    opt::checked(function, "closing loops");
}

/// Keeps out the lanes and copies that lie beyond the last item, where there can be any.
fn guard_tails(region: &mut Function, geometry: &Geometry, shape: Shape) {
    let ragged: Vec<_> = (0..3).filter(|&axis| !geometry.divides_evenly(axis, shape.step(axis))).collect();
    if ragged.is_empty() {
        return;
    }
    let mut b = Builder::take(region);
    let (body, done) = (b.new_block(), b.new_block());
    b.function.blocks[body] = std::mem::take(&mut b.function.blocks[Function::ENTRY]);
    b.function
        .blocks
        .values_mut()
        .filter(|block| matches!(block.exit, Exit::Return(_)))
        .for_each(|block| block.exit = Exit::Jump(done.into()));
    b.span = Span::default();
    let inside = |axis| {
        let (item, end) = (b.input(Input::Item(axis), Type::I32), geometry.item_end(&mut b, axis));
        b.slt(item, end)
    };
    let conditions: Vec<_> = ragged.into_iter().map(inside).collect();
    let inside = conditions[1..].iter().fold(conditions[0], |all, &one| b.and(all, one));
    b.branch(inside, body, done);
    b.switch_to(done);
    b.ret(&[]);
    *region = b.finish();
}

//! The cost model: about how many cycles a work-item takes in a shape.

use cranelift_entity::SecondaryMap;

use super::bundling::Bundler;
use super::lookup::{Table, small_array};
use super::table::{Costs, Timing};
use crate::ir::{Binary, Block, Exit, Function, Op, Unary, Value};
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::likelihood::Likelihoods;
use crate::jit::spmd::analysis::nearness::nearness;
use crate::jit::spmd::analysis::uniformity::{Steps, Uniformity};
use crate::jit::spmd::analysis::usage::Usages;
use crate::jit::spmd::unit::Unit;
use crate::opt::analysis::alias::AliasAnalysis;

// Guesses about programs, which are the same on every CPU.

/// The trips of a loop, and how many loops around it count.
const TRIPS: f32 = 16.0;
const MOST_LEVELS: usize = 6;
/// The trips of a loop with barriers.
const ROUNDS: f32 = 8.0;
/// How many more trips a divergent loop takes for each doubling of the items that wait for the slowest.
const STRAGGLING: f32 = 0.15;
/// The items along an axis that is short, and the passes along one of unknown length.
const SHORT_AXIS: u64 = 2;
const PASSES: u64 = 16;
/// Breaks ties in favour of fewer copies, and of the first dimension, along which programs lay their data.
const BIAS: f32 = 0.02;
/// Any distance between the frames of copies will do.
const FRAME_BYTES: i64 = 1 << 16;

pub struct Model<'a> {
    pub regions: &'a [Function],
    pub are_repeated: &'a [bool],
    pub objects: Vec<AliasAnalysis>,
    pub likelihoods: Vec<Likelihoods>,
    pub unit: &'a Unit<'a>,
    pub geometry: &'a Geometry,
    pub usages: &'a Usages,
}

impl Model<'_> {
    pub fn item_cost(&self, shape: Shape) -> f32 {
        let rounds = |region: usize| if self.are_repeated[region] { ROUNDS } else { 1.0 };
        let pass: f32 = (0..self.regions.len()).map(|at| Estimate::new(self, at, shape).cycles() * rounds(at)).sum();
        let busy = |axis| {
            let step = u64::from(shape.step(axis));
            let extent = self.geometry.extent(axis).unwrap_or(if self.geometry.is_short(axis) {
                SHORT_AXIS
            } else {
                PASSES * step
            });
            extent as f32 / extent.div_ceil(step) as f32
        };
        pass * (1.0 + BIAS * f32::from(shape.lane_axis + shape.copies)) / (0..3).map(busy).product::<f32>()
    }
}

/// The cost of one pass over a region. Each loop, and what lies outside loops, takes as long as its instructions
/// need to issue or as its longest chain of dependences, whichever is more.
struct Estimate<'a> {
    model: &'a Model<'a>,
    function: &'a Function,
    objects: &'a AliasAnalysis,
    likelihoods: &'a Likelihoods,
    uniformity: Uniformity<'a>,
    shape: Shape,
    costs: &'static Costs,
    /// The cost of each access that is shuffled as part of a bundle.
    bundled: SecondaryMap<Value, Option<f32>>,
}

impl<'a> Estimate<'a> {
    fn new(model: &'a Model, region: usize, shape: Shape) -> Estimate<'a> {
        let (function, objects) = (&model.regions[region], &model.objects[region]);
        let uniformity = Uniformity::in_shape(function, shape, |value| match function.op(value) {
            Op::SlotAddr(slot) => Steps {
                lane: Some(model.usages[slot].element().map_or(function.slots[slot].size, u64::from) as i64),
                copy: Some(FRAME_BYTES),
            },
            _ => Steps::VARYING,
        });
        let (mut bundled, costs) = (SecondaryMap::new(), Costs::of(model.unit.target));
        let (context, target) = (&model.unit.context, model.unit.target);
        let bundler = Bundler { function, context, objects, uniformity: &uniformity, target };
        for planned in uniformity.loops.order.iter().flat_map(|&block| bundler.plan(block)) {
            // The elements of an interleaved object will lie a vector apart.
            if objects.slot_of(planned.bundle.extent.pointer).is_none_or(|slot| model.usages[slot].element().is_none())
            {
                let cost = planned.member_cost(shape.lanes, costs);
                planned.bundle.members.iter().for_each(|&(member, _)| bundled[member] = Some(cost));
            }
        }
        Estimate {
            model,
            function,
            objects,
            likelihoods: &model.likelihoods[region],
            uniformity,
            shape,
            costs,
            bundled,
        }
    }

    fn cycles(&self) -> f32 {
        let loops = &self.uniformity.loops;
        let mut levels = vec![Vec::new(); loops.all.len() + 1];
        let warm = loops.order.iter().filter(|&&block| !self.function.blocks[block].cold);
        warm.for_each(|&block| levels[loops.innermost(block).unwrap_or(loops.all.len())].push(block));
        let mut ready = SecondaryMap::new();
        let level_cycles = |(index, blocks): (usize, &Vec<Block>)| {
            let (issue, chain) = self.issue_and_chain(blocks, &mut ready);
            // The CPU overlaps one pass with the next for as far as it can see.
            let exposed = (self.size(blocks) / self.costs.reorder_window).min(1.0);
            let Some(found) = loops.all.get(index) else { return self.costs.item_loop + issue.max(chain * exposed) };
            let diverges = |index: usize| {
                self.uniformity.waiting(loops.all[index].header).len()
                    > self.uniformity.waiting(loops.order[loops.all[index].span.start - 1]).len()
            };
            let waiting = 1.0 + STRAGGLING * f32::from(self.shape.lanes * self.shape.copies).log2();
            let trips: f32 = loops
                .enclosing(found.header)
                .take(MOST_LEVELS)
                .map(|index| if diverges(index) { TRIPS * waiting } else { TRIPS })
                .product();
            let carried = self.function.blocks[found.header]
                .params
                .iter()
                .any(|&param| !self.uniformity.is_uniform(param) || self.function.ty(param).is_float());
            trips * issue.max(chain * if carried { self.costs.carried_share } else { exposed })
        };
        levels.iter().enumerate().map(level_cycles).sum()
    }

    fn size(&self, blocks: &[Block]) -> f32 {
        blocks.iter().map(|&block| self.function.blocks[block].insts.len()).sum::<usize>() as f32
    }

    fn forms(&self, value: Value) -> f32 {
        if self.uniformity.steps(value).copy.is_some() { 1.0 } else { self.shape.copies.into() }
    }

    /// The registers that a value takes in all copies.
    fn registers(&self, value: Value) -> f32 {
        let ty = self.function.ty(value);
        match self.uniformity.steps(value).lane {
            None if ty.is_bool() && self.model.unit.target.is_avx512() => 0.0,
            None => self.forms(value) * ty.bits().div_ceil(32) as f32,
            Some(_) => 0.0,
        }
    }

    fn issue_and_chain(&self, blocks: &[Block], ready: &mut SecondaryMap<Value, f32>) -> (f32, f32) {
        let (mut issue, mut chain) = (0.0, 0f32);
        for &block in blocks {
            let likelihood = self.likelihoods[block];
            for &value in &self.function.blocks[block].insts {
                let Timing { issue: cost, latency } = self.timing(value);
                let operands = self.function.args(value).iter().map(|&arg| ready[arg]).fold(0.0, f32::max);
                issue += likelihood * cost;
                ready[value] = likelihood * latency + operands;
                chain = chain.max(ready[value]);
            }
            issue += likelihood
                * match self.function.blocks[block].exit {
                    Exit::Branch(condition, _) if !self.uniformity.is_uniform(condition) => {
                        let copies = f32::from(self.shape.copies);
                        let crowding = (copies / self.costs.copies_in_masks).max(1.0);
                        self.costs.divergent_branch + self.costs.branch_masks * copies * crowding
                    }
                    Exit::Branch(..) if self.shape.lanes == 1 => self.costs.scalar_branch,
                    _ => self.costs.jump,
                };
        }
        blocks.iter().flat_map(|&block| &self.function.blocks[block].insts).for_each(|&value| ready[value] = 0.0);
        (issue + self.spills(blocks) * (1.0 + issue / self.costs.reload_distance), chain)
    }

    /// The most live vectors that find no register at once in these blocks, taken as a straight line.
    fn spills(&self, blocks: &[Block]) -> f32 {
        let (mut live, mut now, mut most) = (rustc_hash::FxHashSet::default(), 0.0, 0f32);
        let registers = self.costs.free_registers;
        for &block in blocks.iter().rev() {
            let (data, excess) = (&self.function.blocks[block], |live| self.likelihoods[block] * (live - registers));
            now += data.exit.uses().filter(|&value| live.insert(value)).map(|value| self.registers(value)).sum::<f32>();
            for &value in data.insts.iter().rev() {
                most = most.max(excess(now));
                now -= if live.remove(&value) { self.registers(value) } else { 0.0 };
                now += self
                    .function
                    .args(value)
                    .iter()
                    .filter(|&&arg| live.insert(arg))
                    .map(|&arg| self.registers(arg))
                    .sum::<f32>();
            }
            most = most.max(excess(now));
            now -=
                data.params.iter().filter(|param| live.remove(param)).map(|&param| self.registers(param)).sum::<f32>();
        }
        most
    }

    /// That of an instruction in all copies.
    fn timing(&self, value: Value) -> Timing {
        let (function, costs, lanes) = (self.function, self.costs, f32::from(self.shape.lanes));
        let (op, args, ty) = (function.op(value), function.args(value), function.accessed_type(value));
        let is_vector = self.uniformity.steps(value).lane.is_none();
        let words = ty.bits().div_ceil(32).max(1) as f32;
        let share = (lanes / f32::from(Shape::MOST_LANES)).max(costs.least_vector_share);
        let registers = if is_vector { words * share } else { costs.scalar_share };
        let (times, timing) = match op {
            Op::Load(_) | Op::Store(_) => {
                (1.0, Timing { issue: self.access_cost(value, ty.bytes()), latency: costs.access_latency })
            }
            Op::Atomic(_) => (lanes, costs.atomic),
            Op::Host(_) => (lanes, costs.host_call),
            Op::Call(callee) => {
                let size = self.model.unit.sources[&callee].size() as f32;
                (if is_vector { size } else { size * costs.scalar_share }, costs.call)
            }
            Op::Binary(op) if op.is_division() && ty.bits() == 64 && function.as_const(args[1]).is_none() => {
                (lanes, costs.long_division)
            }
            Op::Binary(op) if op.is_division() => (registers, costs.division),
            Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => (registers, costs.float_division),
            Op::Binary(Binary::Mul) => (registers, costs.multiplication),
            Op::AtMost(_) | Op::InBounds | Op::Offset { .. } | Op::Result(_) => (1.0, costs.folded),
            _ if ty.is_float() => (registers, costs.float),
            _ if is_vector => (registers, costs.integer),
            _ => (1.0, costs.scalar_integer),
        };
        let forms = if let Op::Store(_) = op { self.shape.copies.into() } else { self.forms(value) };
        Timing { issue: times * timing.issue * forms, ..timing }
    }

    fn access_cost(&self, access: Value, bytes: u32) -> f32 {
        let (function, costs, lanes) = (self.function, self.costs, f32::from(self.shape.lanes));
        let (pointer, is_store) = (function.args(access)[0], matches!(function.op(access), Op::Store(_)));
        let long = if bytes == 8 { costs.long_lanes } else { 1.0 };
        let is_private = self.objects.slot_of(pointer).is_some();
        match self.uniformity.likely_step(pointer) {
            Some(0) => costs.least_access,
            Some(step) if step.unsigned_abs() == u64::from(bytes) => {
                let cached = (lanes * bytes as f32 / costs.bytes_per_cycle).max(costs.least_access);
                if is_store || !is_private { cached * costs.beyond_cache } else { cached }
            }
            Some(4) if is_private && bytes == 8 => costs.split_access,
            _ if let Some(cost) = self.bundled[access] => cost,
            _ if let Some(slot) = self.objects.slot_of(pointer)
                && let Some(element) = self.model.usages[slot].element()
                && let Some(count) = small_array(function, access, slot, element) =>
            {
                (count * bytes.div_ceil(4)) as f32 * if is_store { costs.row_update } else { costs.row_select }
            }
            Some(_)
                if !is_store
                    && bytes == 4
                    && self.shape.copies >= 4
                    && self.uniformity.steps(pointer).copy == Some(4) =>
            {
                (lanes * costs.piece_load + costs.transposition) / 4.0
            }
            _ if is_store => lanes * costs.scatter * long,
            _ if let Some(table) = Table::behind(function, self.model.unit, access, self.shape.lanes) => {
                costs.lookup + table.vectors as f32 * costs.lookup_vector
            }
            None if nearness(function, &self.uniformity, pointer, bytes).is_some() => costs.near_load,
            _ => lanes * costs.gather * long,
        }
    }
}

//! The cost model: about how many cycles a work-item takes in a shape.

use cranelift_entity::SecondaryMap;

use super::bundling::Bundler;
use super::divergence::{Divergence, Steps};
use super::interleave::Usages;
use super::likelihood::Likelihoods;
use super::tables::Table;
use super::{Shape, Unit};
use crate::ir::{Binary, Block, Exit, Function, Input, Op, Unary, Value};
use crate::jit::geometry::Geometry;
use crate::jit::opt::objects::Objects;

/// The guess for the trips of a loop.
const TRIPS: f32 = 16.0;

pub struct Model<'a> {
    pub regions: &'a [Function],
    pub objects: Vec<Objects>,
    pub likelihoods: Vec<Likelihoods>,
    pub unit: &'a Unit<'a>,
    pub geometry: &'a Geometry,
    pub usages: &'a Usages,
}

impl Model<'_> {
    pub fn item_cost(&self, shape: Shape) -> f32 {
        let pass: f32 = (0..self.regions.len()).map(|region| Estimate::new(self, region, shape).cycles()).sum();
        let busy = |axis| {
            let step = u64::from(shape.step(axis));
            let extent = self.geometry.extent(axis).unwrap_or(if self.geometry.is_short(axis) { 2 } else { 16 * step });
            extent as f32 / extent.div_ceil(step) as f32
        };
        // Other things being equal, the first dimension is the one that programs lay their data along.
        pass * (1.0 + 0.02 * f32::from(shape.lane_axis + shape.copies)) / (0..3).map(busy).product::<f32>()
    }
}

/// The cost of one pass over a region. Each loop, and what lies outside loops, takes as long as its instructions
/// need to issue or as its longest chain of dependences, whichever is more.
struct Estimate<'a> {
    model: &'a Model<'a>,
    function: &'a Function,
    objects: &'a Objects,
    likelihoods: &'a Likelihoods,
    flow: Divergence<'a>,
    shape: Shape,
    /// The cost of each access that is shuffled as part of a bundle.
    bundled: SecondaryMap<Value, Option<f32>>,
}

impl<'a> Estimate<'a> {
    fn new(model: &'a Model, region: usize, shape: Shape) -> Estimate<'a> {
        let (function, objects) = (&model.regions[region], &model.objects[region]);
        let flow = Divergence::new(function, shape.unknown_steps(), |value| match function.op(value) {
            Op::Input(Input::Item(axis)) => shape.item_steps(axis),
            Op::SlotAddr(slot) => Steps {
                lane: Some(model.usages[slot].element().map_or(function.slots[slot].size, u64::from) as i64),
                copy: Some(1 << 16),
            },
            _ => Steps::UNIFORM,
        });
        let mut bundled = SecondaryMap::new();
        let (context, target) = (&model.unit.context, model.unit.target);
        let bundler = Bundler { function, context, objects, flow: &flow, target };
        for planned in flow.loops.order.iter().flat_map(|&block| bundler.plan(block)) {
            // The elements of an interleaved object will lie a vector apart.
            if objects.slot_of(planned.bundle.extent.pointer).is_none_or(|slot| model.usages[slot].element().is_none())
            {
                let cost = planned.member_cost(shape.lanes, target);
                planned.bundle.members.iter().for_each(|&(member, _)| bundled[member] = Some(cost));
            }
        }
        Estimate { model, function, objects, likelihoods: &model.likelihoods[region], flow, shape, bundled }
    }

    fn cycles(&self) -> f32 {
        let loops = &self.flow.loops;
        let mut levels = vec![Vec::new(); loops.all.len() + 1];
        let warm = loops.order.iter().filter(|&&block| !self.function.blocks[block].cold);
        warm.for_each(|&block| levels[loops.innermost(block).unwrap_or(loops.all.len())].push(block));
        let mut ready = SecondaryMap::new();
        let level_cycles = |(index, blocks): (usize, &Vec<Block>)| {
            let (issue, chain) = self.issue_and_chain(blocks, &mut ready);
            let Some(found) = loops.all.get(index) else {
                // The CPU overlaps one pass with the next for as far as it can see.
                return 2.0 + issue.max(chain * (self.size(blocks) / 160.0).min(1.0));
            };
            let diverges = |index: usize| {
                self.flow.waiting(loops.all[index].header).len()
                    > self.flow.waiting(loops.order[loops.all[index].span.start - 1]).len()
            };
            // In a divergent loop the lanes wait for the slowest, and more of them wait longer.
            let waiting = 1.0 + 0.15 * f32::from(self.shape.lanes * self.shape.copies).log2();
            let trips: f32 = loops
                .enclosing(found.header)
                .take(6)
                .map(|index| if diverges(index) { TRIPS * waiting } else { TRIPS })
                .product();
            let carried = self.function.blocks[found.header]
                .params
                .iter()
                .any(|&param| !self.flow.is_uniform(param) || self.function.ty(param).is_float());
            trips * issue.max(if carried { chain * 0.6 } else { chain * (self.size(blocks) / 160.0).min(1.0) })
        };
        levels.iter().enumerate().map(level_cycles).sum()
    }

    fn size(&self, blocks: &[Block]) -> f32 {
        blocks.iter().map(|&block| self.function.blocks[block].insts.len()).sum::<usize>() as f32
    }

    fn forms(&self, value: Value) -> f32 {
        if self.flow.steps(value).copy.is_some() { 1.0 } else { self.shape.copies.into() }
    }

    /// The registers that a value takes in all copies.
    fn registers(&self, value: Value) -> f32 {
        let ty = self.function.ty(value);
        match self.flow.steps(value).lane {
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
                let (cost, latency) = self.cost(value);
                let operands = self.function.args(value).iter().map(|&arg| ready[arg]).fold(0.0, f32::max);
                issue += likelihood * cost;
                ready[value] = likelihood * latency + operands;
                chain = chain.max(ready[value]);
            }
            issue += likelihood
                * match self.function.blocks[block].exit {
                    Exit::Branch(condition, _) if !self.flow.is_uniform(condition) => {
                        1.0 + 1.5 * f32::from(self.shape.copies)
                    }
                    // One item at a time, a branch on data is often foreseen wrongly.
                    Exit::Branch(..) if self.shape.lanes == 1 => 1.5,
                    _ => 0.3,
                };
        }
        blocks.iter().flat_map(|&block| &self.function.blocks[block].insts).for_each(|&value| ready[value] = 0.0);
        (issue + self.spills(blocks) * (1.0 + issue / 100.0), chain)
    }

    /// The most live vectors that find no register at once in these blocks, taken as a straight line.
    fn spills(&self, blocks: &[Block]) -> f32 {
        let (mut live, mut now, mut most) = (rustc_hash::FxHashSet::default(), 0.0, 0f32);
        let registers = self.model.unit.target.vector_registers as f32 - 3.0;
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

    /// The cycles that an instruction takes to issue in all copies, and its latency.
    fn cost(&self, value: Value) -> (f32, f32) {
        let (function, lanes) = (self.function, f32::from(self.shape.lanes));
        let (op, args) = (function.op(value), function.args(value));
        let ty = function.accessed_type(value);
        let is_vector = self.flow.steps(value).lane.is_none();
        let registers = if is_vector { ty.bits().div_ceil(32).max(1) as f32 * (lanes / 16.0).max(0.5) } else { 0.4 };
        let (cost, latency) = match op {
            Op::Load(_) | Op::Store(_) => (self.access_cost(value, ty.bytes()), 5.0),
            Op::Atomic(_) => (lanes * 3.0, 5.0),
            Op::Host(_) => (lanes * 40.0, 40.0),
            Op::Call(callee) => {
                (self.model.unit.sources[&callee].size() as f32 * if is_vector { 1.0 } else { 0.4 }, 20.0)
            }
            Op::Binary(op) if op.is_division() && ty.bits() == 64 && function.as_const(args[1]).is_none() => {
                (lanes * 10.0, 16.0)
            }
            Op::Binary(op) if op.is_division() => (registers * 7.0, 10.0),
            Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => (registers * 8.0, 13.0),
            Op::Binary(Binary::Mul) => (registers, 4.0),
            Op::AtMost(_) | Op::InBounds | Op::Offset { .. } | Op::Result(_) => (0.1, 0.0),
            _ if ty.is_float() => (registers * 0.8, 4.0),
            _ => (registers * 0.5, 1.0),
        };
        let forms = if let Op::Store(_) = op { self.shape.copies.into() } else { self.forms(value) };
        (cost * forms, latency)
    }

    fn access_cost(&self, access: Value, bytes: u32) -> f32 {
        let (pointer, lanes) = (self.function.args(access)[0], f32::from(self.shape.lanes));
        let is_store = matches!(self.function.op(access), Op::Store(_));
        let is_private = self.objects.slot_of(pointer).is_some();
        match self.flow.likely_step(pointer) {
            Some(0) => 0.5,
            Some(step) if step.unsigned_abs() == u64::from(bytes) => {
                (lanes * bytes as f32 / 48.0).max(0.5) * if is_store || !is_private { 1.5 } else { 1.0 }
            }
            // It will be cut into two words.
            Some(4) if is_private && bytes == 8 => 5.0,
            _ if let Some(cost) = self.bundled[access] => cost,
            _ if is_store => lanes * self.model.unit.target.scatter_cost,
            _ if let Some(table) = Table::behind(self.function, self.model.unit, access, self.shape.lanes) => {
                1.0 + table.vectors as f32 * if self.model.unit.target.has_paired_lookup() { 0.9 } else { 2.0 }
            }
            None if super::nearness::nearness(self.function, &self.flow, pointer, bytes).is_some() => 6.0,
            _ => lanes * self.model.unit.target.gather_cost,
        }
    }
}

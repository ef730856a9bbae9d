//! The function that a launch calls: a loop over tasks, around a loop over regions, around loops over work-items.
//!
//! All items finish a region before any starts the next, which is what a barrier asks. With one region they can share a
//! frame, since each has ended before the next starts, unless they [give way](super::yields) to each other.

use rustc_hash::FxHashMap;

use super::frame::Frame;
use super::yields::{self, Coroutine, Rounds};
use super::{Surroundings, Yielding, widen_region};
use crate::ir::{Block, Builder, Edge, Emit, Exit, Function, Input, Op, Type, Value, Var, WideAccess, WideOp};
use crate::jit::abi::cursor::Cursor;
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::parameters::{Field, Layout, Passing};
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::passes::regions::{Carried, NEXT, Regions};
use crate::jit::spmd::passes::sweeps::Schedule;
use crate::jit::spmd::unit::Unit;

pub struct Group<'a> {
    pub geometry: &'a Geometry,
    pub layout: &'a Layout,
    pub shape: Shape,
    pub regions: &'a Regions,
    /// One for each region.
    pub schedules: &'a [Schedule],
    pub frame: &'a Frame,
    /// Whether a pass that polls is to give way to the others.
    pub may_yield: bool,
}

pub struct Built {
    pub function: Function,
    /// Those of one copy, with its share of what a pass saves when it gives way.
    pub frame_bytes: u64,
    /// Each pass has frames of its own.
    pub keeps_frames: bool,
}

/// What all regions share while they are written.
struct Writing<'a, 'u> {
    unit: &'a mut Unit<'u>,
    outputs: Vec<Var>,
    coroutines: Vec<Coroutine>,
    /// [`Built::frame_bytes`], which is known only at the end.
    frame_bytes: Var,
}

impl Group<'_> {
    pub fn build(&self, unit: &mut Unit) -> Built {
        let name = self.regions.functions[0].name.clone();
        let mut b = Builder::new(Function::new(name, &[Type::PTR, Type::PTR, Type::I64, Type::I64], &[]));
        let [first, end] = [2, 3].map(|index| b.function.params()[index]);
        let (begin, each_task) = (b.new_block(), b.new_block());
        b.jump(begin);
        b.switch_to(begin);

        let counts = [0, 1].map(|axis| Field::Tasks(axis).read(&mut b));
        let axes = self.geometry.dimensions();
        let (mut start, mut rest) = (vec![first], first);
        for &count in &counts[..axes - 1] {
            start.push(b.urem(rest, count));
            rest = b.udiv(rest, count);
        }
        start.push(rest);
        start.resize(4, b.constant(Type::I64, 0));
        b.jump(Edge::new(each_task, &start));
        b.switch_to(each_task);
        let [number, task @ ..] = [(); 4].map(|()| b.function.add_param(each_task, Type::I64));
        (0..axes).for_each(|axis| Cursor::mark_task(&mut b, axis, task[axis]));
        let Writing { coroutines, frame_bytes: stride, .. } = self.run_regions(&mut b, unit);

        let (mut next, mut carry) = (vec![b.add(number, 1)], b.constant(Type::I64, 1));
        for axis in 0..3 {
            let mut coordinate = if axis < axes { b.add(task[axis], carry) } else { task[axis] };
            if axis + 1 < axes {
                let wraps = b.equal(coordinate, counts[axis]);
                let zero = b.constant(Type::I64, 0);
                (coordinate, carry) = (b.select(wraps, zero, coordinate), b.resize(wraps, Type::I64, false));
            }
            next.push(coordinate);
        }
        let (more, done) = (b.ult(next[0], end), b.new_block());
        b.branch(more, Edge::new(each_task, &next), done);
        b.switch_to(done);
        b.ret(&[]);
        let mut function = b.finish();
        let saved = if coroutines.is_empty() { 0 } else { yields::connect(&mut function, &coroutines) };
        let frame_bytes =
            self.frame.bytes + saved.div_ceil(self.shape.copies.into()).next_multiple_of(self.frame.align);
        let bytes = function.constant(Type::I64, frame_bytes);
        function.append(Function::ENTRY, Op::Set(stride), Type::VOID, &[bytes]);
        self.supply_inputs(&mut function, task);
        if !coroutines.is_empty() {
            yields::restructure(&mut function);
        }
        Built { function, frame_bytes, keeps_frames: self.regions.functions.len() > 1 || !coroutines.is_empty() }
    }

    fn run_regions<'a, 'u>(&self, b: &mut Builder, unit: &'a mut Unit<'u>) -> Writing<'a, 'u> {
        // A task needs nothing of the one before, so no output has to stay live around the loop over tasks.
        let undefined: Vec<_> = self.regions.outputs.iter().map(|&ty| b.undef(ty)).collect();
        let outputs: Vec<Var> = undefined.into_iter().map(|value| b.variable(value)).collect();
        let mut writing =
            Writing { unit, outputs: outputs.clone(), coroutines: Vec::new(), frame_bytes: b.declare(Type::I64) };
        let end = self.regions.functions.len();
        let starts: Vec<Block> = (0..=end).map(|_| b.new_block()).collect();
        b.jump(starts[0]);
        for (number, (schedule, successors)) in self.schedules.iter().zip(&self.regions.successors).enumerate() {
            b.switch_to(starts[number]);
            let nowhere = b.number(Type::I32, end as u64);
            b.set(outputs[NEXT as usize], nowhere);
            // Read ahead of the item loops, so that the first items do not overwrite what the later ones need.
            let carried = self.regions.functions[number].insts.values().filter_map(|inst| match inst.op {
                Op::Input(Input::Carried(index)) => Some((index, b.get(outputs[index as usize]))),
                _ => None,
            });
            let carried = carried.collect();
            self.run_schedule(b, &mut writing, schedule, &carried);
            // Every item names a successor, unless none was left to run.
            let (next, last) = (b.get(outputs[NEXT as usize]), successors.iter().copied().max().unwrap_or(end as u32));
            let cases: Vec<_> = successors
                .iter()
                .filter(|&&number| number != last)
                .map(|&number| (number.into(), starts[number as usize]))
                .collect();
            b.switch(next, &cases, starts[last as usize]);
        }
        b.switch_to(starts[end]);
        writing
    }

    fn run_schedule(&self, b: &mut Builder, writing: &mut Writing, schedule: &Schedule, carried: &Carried) {
        match schedule {
            Schedule::Branch(condition, ways) => {
                let (condition, starts, done) =
                    (condition.compute(b, carried), [b.new_block(), b.new_block()], b.new_block());
                b.branch(condition, starts[0], starts[1]);
                for (start, way) in starts.into_iter().zip(&**ways) {
                    b.switch_to(start);
                    self.run_schedule(b, writing, way, carried);
                    b.jump(done);
                }
                b.switch_to(done);
            }
            Schedule::Sweep(sweep) => {
                let ends = sweep.ends.each_ref().map(|end| Some(end.as_ref()?.compute(b, carried)));
                self.run_passes(b, writing, &sweep.body, ends, carried);
                for (index, value) in &sweep.outputs {
                    let value = value.compute(b, carried);
                    b.set(writing.outputs[*index as usize], value);
                }
            }
        }
    }

    fn run_passes(
        &self,
        b: &mut Builder,
        Writing { unit, outputs, coroutines, frame_bytes }: &mut Writing,
        body: &Function,
        early_ends: [Option<Value>; 3],
        carried: &Carried,
    ) {
        let polls = if self.may_yield { unit.observers.polls(body, &unit.context) } else { FxHashMap::default() };
        let rounds = (!polls.is_empty()).then(|| Rounds::open(b));
        let stride = (self.regions.functions.len() > 1 || rounds.is_some()).then_some(*frame_bytes);
        self.for_each_vector(b, early_ends, stride, |b, item, frame_address| {
            let around = Surroundings { shape: self.shape, item, frame: self.frame, frame_address, outputs, carried };
            let Some(rounds) = &rounds else { return widen_region(b, unit, &around, body, None) };
            let area = b.offset(frame_address, self.frame.bytes, self.shape.copies.into());
            let mut coroutine = Coroutine::open(b, rounds, area);
            widen_region(b, unit, &around, body, Some(Yielding { coroutine: &mut coroutine, polls: &polls }));
            coroutines.push(coroutine.close(b));
        });
        rounds.into_iter().for_each(|rounds| rounds.close(b));
    }

    /// Runs `body` with the coordinates of each vector's first item, and the address of its frame. The items from
    /// `early_ends` on may be left out. Without `frame_bytes`, all share one frame.
    fn for_each_vector(
        &self,
        b: &mut Builder,
        early_ends: [Option<Value>; 3],
        frame_bytes: Option<Var>,
        body: impl FnOnce(&mut Builder, [Value; 3], Value),
    ) {
        let (scratch, frames) = (b.input(Input::Scratch, Type::PTR), Field::Frames.read(b));
        let frames = b.offset(scratch, frames, 1);
        let frame = b.variable(frames);
        let mut item = [frames; 3];
        let mut open = Vec::new();
        for axis in self.shape.loop_order() {
            let (start, step) = (self.geometry.item_start(b, axis), self.shape.step(axis));
            item[usize::from(axis)] = start;
            if self.geometry.has_item_loop(axis, step) {
                let head = b.new_block();
                item[usize::from(axis)] = b.function.add_param(head, Type::I32);
                let mut end = self.geometry.item_end(b, axis);
                // Frames follow each other, so a row that ended early would give the next one the wrong ones.
                let keeps_frames = open.is_empty() || self.schedules.len() == 1 || self.frame.bytes == 0;
                if let Some(early) = early_ends[usize::from(axis)].filter(|_| keeps_frames) {
                    let (whole, early) = (b.resize(end, Type::I64, true), b.smax(early, 0));
                    let least = b.smin(whole, early);
                    end = b.resize(least, Type::I32, false);
                }
                open.push((head, item[usize::from(axis)], step, end));
                b.jump(Edge::new(head, &[start]));
                b.switch_to(head);
                Cursor::mark_item(b, axis.into(), item[usize::from(axis)]);
            }
        }
        let frame_address = b.get(frame);
        body(b, item, frame_address);
        if let Some(bytes) = frame_bytes {
            let bytes = b.get(bytes);
            let following = b.offset(frame_address, bytes, self.shape.copies.into());
            b.set(frame, following);
        }
        for (head, coordinate, step, end) in open.into_iter().rev() {
            let (next, done) = (b.add(coordinate, step), b.new_block());
            let more = b.slt(next, end);
            b.branch(more, Edge::new(head, &[next]), done);
            b.switch_to(done);
        }
    }

    /// Replaces each `Input` by what the function's parameters give for it.
    fn supply_inputs(&self, function: &mut Function, task: [Value; 3]) {
        let [parameters, scratch] = [0, 1].map(|index| function.params()[index]);
        let mut inputs: Vec<_> = function.uses().filter(|&value| matches!(function.op(value), Op::Input(_))).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let exit = std::mem::replace(&mut function.blocks[Function::ENTRY].exit, Exit::Unreachable);
        let mut b = Builder::take(function);
        let read = |b: &mut Builder, ty: Type, offset: u32| {
            b.wide(WideOp::Load(WideAccess { offset: offset as i32, bytes: ty.bytes() as u8 }), ty, &[parameters])
        };
        let mut supplied = FxHashMap::default();
        for input in inputs {
            let (Op::Input(what), ty) = (b.function.op(input), b.ty(input)) else { continue };
            let value = match what {
                Input::Scratch => scratch,
                Input::Globals => continue,
                Input::Task(axis) => task[usize::from(axis)],
                Input::Parameter(offset) => read(&mut b, ty, offset),
                Input::Argument(index) => match self.layout.arguments[usize::from(index)] {
                    (offset, Passing::InPlace) => b.offset(parameters, offset, 1),
                    (offset, Passing::Address) => read(&mut b, Type::PTR, offset),
                    (offset, Passing::ScratchOffset) => {
                        let distance = read(&mut b, Type::I64, offset);
                        b.offset(scratch, distance, 1)
                    }
                },
                Input::Item(_) | Input::Lane | Input::Carried(_) => unreachable!("widening replaces {what:?}"),
            };
            supplied.insert(input, value);
        }
        b.end(exit);
        *function = b.finish();
        function.map_uses(|value| supplied.get(&value).copied().unwrap_or(value));
    }
}

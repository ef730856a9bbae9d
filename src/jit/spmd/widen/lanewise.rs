//! Widens what has no vector form, which runs lane by lane, and what works across lanes.

use super::Widener;
use super::forms::{Form, Indexed};
use super::memory::{read, write};
use crate::ir::{Across, Binary, Builder, Edge, Emit, HostFn, Op, Type, Value, WideOp};
use crate::jit::spmd::analysis::uniformity::Steps;
use crate::jit::spmd::passes::regions;
use crate::jit::spmd::unit::Note;

const MOST_FOR_UNROLLING: usize = 1000;

/// How a loop over lanes finds one operand.
enum Source {
    Stepping(Value, i64),
    /// In memory, with this type in a lane.
    Spilled(Value, Type),
    Indexed {
        base: Value,
        spilled: Value,
        scale: u32,
    },
}

impl Source {
    fn lane(&self, b: &mut Builder, lane: Value) -> Value {
        match *self {
            Source::Stepping(first, 0) => first,
            Source::Stepping(first, step) => {
                let lane = b.resize(lane, b.ty(first).as_int(), false);
                let distance = b.mul(lane, step);
                if b.ty(first).is_ptr() { b.offset(first, distance, 1) } else { b.add(first, distance) }
            }
            Source::Spilled(area, ty) if ty.is_bool() => {
                let word = Source::Spilled(area, Type::I32).lane(b, lane);
                b.unequal(word, 0)
            }
            Source::Spilled(area, ty) => {
                let address = element(b, area, lane, ty);
                read(b, ty, address, 0)
            }
            Source::Indexed { base, spilled, scale } => {
                let index = Source::Spilled(spilled, Type::I32).lane(b, lane);
                b.emit(Op::Offset { scale }, Type::PTR, &[base, index])
            }
        }
    }
}

pub fn element(b: &mut Builder, area: Value, index: Value, ty: Type) -> Value {
    b.emit(Op::Offset { scale: ty.bytes() }, Type::PTR, &[area, index])
}

fn is_cold(b: &mut Builder) -> bool {
    let current = b.block();
    b.function.blocks[current].cold
}

/// Runs `body` with the number of each bit that is set, as an `I32`, from the lowest.
pub fn each_bit(b: &mut Builder, bits: Value, body: impl FnOnce(&mut Builder, Value)) {
    let (is_cold, each, done) = (is_cold(b), b.new_block(), b.new_block());
    (b.function.blocks[each].cold, b.function.blocks[done].cold) = (is_cold, is_cold);
    let (left, any) = (b.function.add_param(each, b.ty(bits)), b.unequal(bits, 0));
    b.branch(any, Edge::new(each, &[bits]), done);
    b.switch_to(each);
    let number = b.ctz(left);
    let number = b.resize(number, Type::I32, false);
    body(b, number);
    let below = b.sub(left, 1);
    let rest = b.and(left, below);
    let more = b.unequal(rest, 0);
    b.branch(more, Edge::new(each, &[rest]), done);
    b.switch_to(done);
}

/// Combines all lanes.
pub fn reduce(b: &mut Builder, op: Binary, mut vector: Value) -> Value {
    let ty = b.ty(vector);
    for level in 0..ty.lanes.ilog2() {
        let swapped = b.permute(vector, vector, |lane| lane ^ 1 << level);
        vector = b.binary(op, vector, swapped);
    }
    b.wide(WideOp::First, ty.lane(), &[vector])
}

impl Widener<'_, '_> {
    pub(super) fn across(&mut self, value: Value, op: Across) -> Value {
        let operand = self.source.args(value)[0];
        if op == Across::Lane(0) && self.lane_step(operand).is_some() {
            return self.scalar(operand, 0);
        }
        let vector = self.vector(operand, 0);
        match op {
            Across::Reduce(op) => reduce(self.b, op, vector),
            Across::Lane(lane) => {
                let moved = self.b.permute(vector, vector, |_| lane.into());
                self.b.wide(WideOp::First, self.source.ty(value), &[moved])
            }
        }
    }

    fn source_of(&mut self, value: Value, copy: usize, spare: usize) -> Source {
        let (vector, indexed) = match self.form(value, copy) {
            Form::Scalar(first) => return Source::Stepping(first, self.lane_step(value).unwrap_or(0)),
            Form::Vector(mask) if self.b.ty(mask).is_bool() => (self.b.resize(mask, Type::I32, true), None),
            Form::Vector(vector) => (vector, None),
            Form::Indexed(indexed) => (indexed.index, Some(indexed)),
        };
        let spilled = self.spare(spare);
        write(self.b, spilled, 0, vector);
        indexed.map_or(Source::Spilled(spilled, self.source.ty(value)), |Indexed { base, scale, .. }| Source::Indexed {
            base,
            spilled,
            scale,
        })
    }

    /// Runs `body` on the operands of each live lane, in order. It gives a value of type `ty`.
    pub(super) fn lane_by_lane(
        &mut self,
        operands: &[Value],
        copy: usize,
        mask: Value,
        ty: Type,
        body: impl Fn(&mut Builder, &[Value]) -> Value,
    ) -> Form {
        if self.lanes() == 1 {
            let operands: Vec<_> = operands.iter().map(|&operand| self.scalar(operand, copy)).collect();
            return Form::Scalar(body(self.b, &operands));
        }
        let is_cold = is_cold(self.b);
        if !is_cold {
            self.note(Note::LaneByLane);
        }
        // Writing out each lane saves the loop, and costs a build as much as a few instructions in each do.
        let is_brief = self.unit.is_hot && self.source.size() * self.copies() <= MOST_FOR_UNROLLING;
        let sources: Vec<_> =
            (2..).zip(operands).map(|(spare, &operand)| self.source_of(operand, copy, spare)).collect();
        if ty == Type::VOID && is_brief && !is_cold && self.is_full(mask) {
            for lane in 0..self.lanes() {
                let lane = self.b.constant(Type::I32, lane.into());
                let operands: Vec<_> = sources.iter().map(|source| source.lane(self.b, lane)).collect();
                body(self.b, &operands);
            }
            return Form::Vector(mask);
        }
        let (results, vector) = (self.spare(1), self.vector_type(ty));
        let b = &mut *self.b;
        let live = b.mask_bits(mask);
        each_bit(b, live, |b, lane| {
            let operands: Vec<_> = sources.iter().map(|source| source.lane(b, lane)).collect();
            let result = body(b, &operands);
            if ty != Type::VOID {
                let address = element(b, results, lane, ty);
                write(b, address, 0, result);
            }
        });
        Form::Vector(if ty == Type::VOID { mask } else { read(b, vector, results, 0) })
    }

    /// What the highest live lane of a copy holds, or anything if there is none.
    pub(super) fn last_live_lane(&mut self, value: Value, copy: usize) -> Value {
        let source = self.source_of(value, copy, 2);
        if let Source::Stepping(same, 0) = source {
            return same;
        }
        let live = self.b.mask_bits(self.masks[copy]);
        let live = self.b.or(live, 1);
        let above = self.b.clz(live);
        let lane = self.b.xor(above, 31);
        source.lane(self.b, lane)
    }

    pub(super) fn output(&mut self, output: Value, index: u32) {
        let (value, var) = (self.source.args(output)[0], self.around.outputs[index as usize]);
        let mut same = self.last_live_lane(value, 0);
        for copy in (1..self.copies()).filter(|_| !self.uniformity.is_uniform(value)).collect::<Vec<_>>() {
            let (is_live, other) = (self.b.any(self.masks[copy]), self.last_live_lane(value, copy));
            same = self.b.select(is_live, other, same);
        }
        if index == regions::NEXT {
            let so_far = self.b.get(var);
            same = self.b.smin(so_far, same);
        }
        self.b.set(var, same);
    }

    pub(super) fn host(&mut self, call: Value, host: &'static HostFn) {
        let operands = self.source.args(call);
        let ty = if self.use_counts[call] > 0 { self.source.ty(call) } else { Type::VOID };
        let area = self.unit.reserve(8 * operands.len() as u64, 8);
        let area = self.scratch(area);
        let body = |b: &mut Builder, operands: &[Value]| {
            for (offset, &operand) in (0..).step_by(8).zip(operands) {
                let bits = if b.ty(operand).is_bool() { operand } else { b.bitcast(operand, b.ty(operand).as_int()) };
                let bits = b.resize(bits, Type::I64, false);
                write(b, area, offset, bits);
            }
            let bits = b.wide(WideOp::CallHost(host), Type::I64, &[area]);
            if ty == Type::VOID {
                return bits;
            }
            let bits = b.resize(bits, ty.as_int(), false);
            b.bitcast(bits, ty)
        };
        let (lanes, copies) = (usize::from(self.lanes()), self.form_count(call));
        if ty == Type::VOID && self.lane_step(call).is_none() && lanes > 1 && copies > 1 && lanes * copies <= 64 {
            return self.item_by_item(operands, body);
        }
        self.define(call, |this, copy| {
            if this.lane_step(call).is_some() {
                let operands: Vec<_> = operands.iter().map(|&operand| this.scalar(operand, copy)).collect();
                return Form::Scalar(body(this.b, &operands));
            }
            let mask = this.mask_for(call, copy);
            this.lane_by_lane(operands, copy, mask, ty, body)
        });
    }

    /// A bit for each live lane of each copy in which a condition holds.
    pub(super) fn ballot(&mut self, condition: Option<Value>) -> Value {
        let mut ballot = self.b.constant(Type::I64, 0);
        for copy in 0..self.copies() {
            let votes = condition.map(|condition| self.vector(condition, copy));
            let votes = votes.map_or(self.masks[copy], |votes| self.b.and(votes, self.masks[copy]));
            let bits = self.b.mask_bits(votes);
            let bits = self.b.resize(bits, Type::I64, false);
            let placed = self.b.shl(bits, copy as u32 * u32::from(self.around.shape.lanes));
            ballot = self.b.or(ballot, placed);
        }
        ballot
    }

    /// Like `lane_by_lane` without a result, in one loop for all copies. Checked kernels have a great many of these.
    fn item_by_item(&mut self, operands: &[Value], body: impl Fn(&mut Builder, &[Value]) -> Value) {
        let lanes = self.lanes();
        let sources: Vec<_> =
            (2..).zip(operands).map(|(spare, &operand)| self.source_in_pass(operand, spare)).collect();
        let live = self.ballot(None);
        if !is_cold(self.b) {
            self.note(Note::LaneByLane);
        }
        each_bit(self.b, live, |b, item| {
            let copy = b.lshr(item, lanes.ilog2());
            let operand = |b: &mut Builder, (source, extra): &(Source, i64)| {
                let along_lanes = source.lane(b, item);
                Source::Stepping(along_lanes, *extra).lane(b, copy)
            };
            let operands: Vec<_> = sources.iter().map(|source| operand(b, source)).collect();
            body(b, &operands);
        });
    }

    /// Finds an operand by a lane's number in the whole pass, apart from a further step for each copy.
    fn source_in_pass(&mut self, value: Value, spare: usize) -> (Source, i64) {
        if let Steps { lane: Some(lane), copy: Some(copy) } = self.uniformity.steps(value) {
            let extra = copy.wrapping_sub(lane.wrapping_mul(self.lanes().into()));
            return (Source::Stepping(self.scalar(value, 0), lane), extra);
        }
        let spilled = self.spare(spare);
        for copy in 0..self.copies() {
            let vector = self.vector(value, copy);
            let vector = if self.b.ty(vector).is_bool() { self.b.resize(vector, Type::I32, true) } else { vector };
            let bytes = self.b.ty(vector).lane().bytes() * u32::from(self.lanes());
            write(self.b, spilled, (copy as u32 * bytes) as i32, vector);
        }
        (Source::Spilled(spilled, self.source.ty(value)), 0)
    }
}

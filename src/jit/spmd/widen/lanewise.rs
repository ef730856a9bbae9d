//! Widens what has no vector form, which runs lane by lane, and what works across lanes.

use super::Widener;
use super::forms::{Form, Indexed};
use super::memory::{read, write};
use crate::ir::{Across, Binary, Builder, Edge, Emit, HostFn, Op, SubGroupOp, Type, Value, WideOp};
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
        let current = self.b.block();
        let is_cold = self.b.function.blocks[current].cold;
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
        let (each, done, live) = (b.new_block(), b.new_block(), b.mask_bits(mask));
        (b.function.blocks[each].cold, b.function.blocks[done].cold) = (is_cold, is_cold);
        let (left, any) = (b.function.add_param(each, Type::I32), b.unequal(live, 0));
        b.branch(any, Edge::new(each, &[live]), done);
        b.switch_to(each);
        let lane = b.ctz(left);
        let operands: Vec<_> = sources.iter().map(|source| source.lane(b, lane)).collect();
        let result = body(b, &operands);
        if ty != Type::VOID {
            let address = element(b, results, lane, ty);
            write(b, address, 0, result);
        }
        let below = b.sub(left, 1);
        let rest = b.and(left, below);
        let more = b.unequal(rest, 0);
        b.branch(more, Edge::new(each, &[rest]), done);
        b.switch_to(done);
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

    pub(super) fn host(&mut self, call: Value, host: &'static HostFn, copy: usize) -> Form {
        let (operands, ty) = (self.source.args(call), self.source.ty(call));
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
        if self.lane_step(call).is_some() {
            let operands: Vec<_> = operands.iter().map(|&operand| self.scalar(operand, copy)).collect();
            return Form::Scalar(body(self.b, &operands));
        }
        let mask = self.mask_for(call, copy);
        self.lane_by_lane(operands, copy, mask, ty, body)
    }

    pub(super) fn sub_group(&mut self, value: Value, op: SubGroupOp) {
        match op {
            SubGroupOp::Barrier => {}
            SubGroupOp::Ballot => {
                let mut ballot = self.b.constant(Type::I64, 0);
                for copy in 0..self.copies() {
                    let votes = self.vector(self.source.args(value)[0], copy);
                    let votes = self.b.and(votes, self.masks[copy]);
                    let bits = self.b.mask_bits(votes);
                    let bits = self.b.resize(bits, Type::I64, false);
                    let placed = self.b.shl(bits, copy as u32 * u32::from(self.around.shape.lanes));
                    ballot = self.b.or(ballot, placed);
                }
                self.define(value, |_, _| Form::Scalar(ballot));
            }
            SubGroupOp::Shuffle => self.define(value, |this, copy| Form::Vector(this.shuffle(value, copy))),
        }
    }

    fn shuffle(&mut self, value: Value, copy: usize) -> Value {
        let (args, lanes) = (self.source.args(value), u32::from(self.lanes()));
        let (ty, index) = (self.vector_type(self.source.ty(value)), self.vector(args[1], copy));
        let index = self.b.and(index, lanes * self.copies() as u32 - 1);
        let offered: Vec<_> = (0..self.copies()).map(|copy| self.vector(args[0], copy)).collect();
        if ty.bits() <= 32 && offered.len() <= 2 {
            let [low, high] =
                [offered[0], offered[offered.len() - 1]].map(|from| self.b.wide(WideOp::Lookup, ty, &[from, index]));
            let is_low = self.b.ult(index, lanes);
            return self.b.select(is_low, low, high);
        }
        let (area, word) = (self.spare(1), if ty.bits() == 64 { Type::I64 } else { Type::I32 }.with_lanes(ty.lanes));
        for (part, from) in (0..).zip(offered) {
            let bits = self.b.bitcast(from, ty.as_int());
            let words = self.b.resize(bits, word, false);
            write(self.b, area, (part * lanes * word.bytes()) as i32, words);
        }
        let (every, place) = (self.full_mask(), super::memory::place(word, 0));
        let words = self.b.wide(WideOp::Gather { place, scale: place.bytes }, word, &[area, index, every]);
        let bits = self.b.resize(words, ty.as_int(), false);
        self.b.bitcast(bits, ty)
    }
}

//! The forms that a value takes in widened code, and masks.

use super::Widener;
use crate::ir::{Cond, Convert, Emit, Input, Op, Space, Type, Value, Values};
use crate::jit::spmd::analysis::uniformity::Steps;

#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// The first lane. The others follow from it by the value's step.
    Scalar(Value),
    /// Pointers are `I64` here.
    Vector(Value),
    Indexed(Indexed),
}

/// Pointers as `base + index * scale`, with a vector of signed 32-bit indices. The scale is one that a gather takes,
/// unless they are near.
#[derive(Clone, Copy, Debug)]
pub struct Indexed {
    pub base: Value,
    pub index: Value,
    pub scale: u32,
    /// The most bytes between `base` and a lane that is accessed.
    pub reach: u64,
}

/// A distance below this fits an `I32`, with room for a vector.
pub const NEAR: u64 = (1 << 31) - 256;

impl Indexed {
    /// Whether the indices may be scaled in 32 bits.
    pub fn is_near(self) -> bool {
        self.reach < NEAR
    }
}

impl Widener<'_, '_> {
    pub(super) fn vector_type(&self, ty: Type) -> Type {
        if ty.is_ptr() && self.lanes() > 1 { Type::I64 } else { ty }.with_lanes(self.lanes())
    }

    pub(super) fn lane_step(&self, value: Value) -> Option<i64> {
        self.uniformity.steps(value).lane
    }

    pub(super) fn form(&mut self, value: Value, copy: usize) -> Form {
        let Some(step) = self.uniformity.steps(value).copy else { return self.forms[value][copy] };
        let first =
            if self.source.op(value).is_floating() { Form::Scalar(self.floating(value)) } else { self.forms[value][0] };
        let distance = step.wrapping_mul(copy as i64);
        match first {
            Form::Scalar(first) if distance != 0 && self.b.ty(first).is_ptr() => {
                Form::Scalar(self.b.offset(first, distance, 1))
            }
            Form::Scalar(first) if distance != 0 => Form::Scalar(self.b.add(first, distance)),
            same => same,
        }
    }

    fn floating(&mut self, value: Value) -> Value {
        match self.source.op(value) {
            Op::Input(Input::Lane) => self.b.constant(Type::I32, 0),
            Op::Input(Input::Item(axis)) => self.around.item[usize::from(axis)],
            Op::Input(Input::Carried(index)) => self.around.carried[&index],
            Op::SlotAddr(slot) => self.b.offset(self.around.frame_address, self.around.frame.offset(slot), 1),
            Op::GlobalAddr(global) => {
                let address = self.unit.addresses[global];
                match self.unit.context.globals[global].space {
                    Space::Local => self.scratch(address),
                    _ => {
                        let start = self.b.input(Input::Globals, Type::PTR);
                        self.b.offset(start, address, 1)
                    }
                }
            }
            op => self.b.function.floating(op, self.source.ty(value)),
        }
    }

    pub(super) fn scratch(&mut self, offset: u64) -> Value {
        let start = self.b.input(Input::Scratch, Type::PTR);
        self.b.offset(start, offset, 1)
    }

    /// The address of one of the areas that an instruction may use. Each holds a 64-bit value for all its items.
    pub(super) fn spare(&mut self, number: usize) -> Value {
        let bytes = (8 * u64::from(self.lanes()) * self.copies() as u64).max(256);
        let offset = *self.spare.entry(number).or_insert_with(|| self.unit.reserve(bytes, 64));
        self.scratch(offset)
    }

    /// The first lane of a value that has a step.
    pub(super) fn scalar(&mut self, value: Value, copy: usize) -> Value {
        match self.form(value, copy) {
            Form::Scalar(first) => first,
            other => panic!("{other:?} has no step"),
        }
    }

    /// The first lane of an address that has a likely step, and whether the other lanes do follow by that step.
    pub(super) fn first_lane(&mut self, value: Value, copy: usize) -> (Value, Value) {
        let mut is_regular = self.b.constant(Type::BOOL, 1);
        if self.lane_step(value).is_some() {
            return (self.scalar(value, copy), is_regular);
        }
        let (op, mut args) = (self.source.op(value), Values::from_slice(self.source.args(value)));
        for arg in &mut args {
            let (first, mut holds) = self.first_lane(*arg, copy);
            if let (Type::I32, Some(step)) = (self.source.ty(*arg), self.lane_step(*arg)) {
                let last = self.b.add(first, step * i64::from(self.lanes() - 1));
                let (lower, upper) = if step > 0 { (first, last) } else { (last, first) };
                holds =
                    self.b.compare(if op == Op::Convert(Convert::ZExt) { Cond::ULe } else { Cond::SLe }, lower, upper);
            }
            (*arg, is_regular) = (first, self.b.and(is_regular, holds));
        }
        (self.b.emit(op, self.source.ty(value), &args), is_regular)
    }

    pub(super) fn vector(&mut self, value: Value, copy: usize) -> Value {
        if let Steps { lane: Some(step), copy: Some(between) } = self.uniformity.steps(value)
            && between != 0
        {
            // All copies share one splat.
            let (first, start) = (self.scalar(value, 0), between.wrapping_mul(copy as i64));
            let same = self.spread(first, 0);
            let distances =
                self.b.lanes(self.b.ty(same), |lane| lane.wrapping_mul(step as u64).wrapping_add(start as u64));
            return self.b.add(same, distances);
        }
        match self.form(value, copy) {
            Form::Scalar(first) => self.spread(first, self.lane_step(value).unwrap_or(0)),
            Form::Vector(vector) => vector,
            Form::Indexed(Indexed { base, index, scale, .. }) => {
                let (base, index) = (self.spread(base, 0), self.b.resize(index, Type::I64, true));
                let distance = self.b.mul(index, scale);
                self.b.add(base, distance)
            }
        }
    }

    /// The vector `first + step * lane`.
    pub(super) fn spread(&mut self, first: Value, step: i64) -> Value {
        let ty = self.vector_type(self.b.ty(first));
        let first = self.b.bitcast(first, ty.lane());
        let same = self.b.splat(first, ty.lanes);
        if step == 0 {
            return same;
        }
        let distances = self.b.lanes(ty, |lane| lane.wrapping_mul(step as u64));
        self.b.add(same, distances)
    }

    pub(super) fn full_mask(&mut self) -> Value {
        self.b.constant(Type::BOOL.with_lanes(self.lanes()), 1)
    }

    pub(super) fn is_full(&self, mask: Value) -> bool {
        self.b.function.as_const(mask) == Some(1)
    }

    /// The lanes that are live in any copy.
    pub(super) fn merged_mask(&mut self) -> Value {
        let masks = self.masks.clone();
        masks.into_iter().reduce(|a, b| if a == b { a } else { self.b.or(a, b) }).expect("there is a copy")
    }

    /// The lanes for which one form of `value` is computed.
    pub(super) fn mask_for(&mut self, value: Value, copy: usize) -> Value {
        if self.form_count(value) == 1 { self.merged_mask() } else { self.masks[copy] }
    }

    /// `pointer` if a lane of `mask` is live, and otherwise a harmless address: what no item computes may be wild.
    pub(super) fn if_wanted(&mut self, pointer: Value, offset: i32, mask: Value) -> Value {
        let pointer = self.b.offset(pointer, offset, 1);
        if self.is_full(mask) || (self.copies() == 1 && !self.may_be_idle) {
            return pointer;
        }
        let (is_wanted, harmless) = (self.b.any(mask), self.spare(0));
        self.b.select(is_wanted, pointer, harmless)
    }

    /// Runs one of two sequences that give no value. The second is the rare one.
    pub(super) fn one_of(&mut self, is_usual: Value, usual: impl FnOnce(&mut Self), rare: impl FnOnce(&mut Self)) {
        fn valueless<T>(run: impl FnOnce(&mut T)) -> impl FnOnce(&mut T) -> Vec<Value> {
            |this| {
                run(this);
                Vec::new()
            }
        }
        self.either(is_usual, valueless(usual), valueless(rare));
    }

    /// Runs one of two sequences, and gives its values. The second is the rare one.
    pub(super) fn either(
        &mut self,
        is_usual: Value,
        usual: impl FnOnce(&mut Self) -> Vec<Value>,
        rare: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let [first, second, done] = [(); 3].map(|()| self.b.new_block());
        let current = self.b.block();
        let is_cold = self.b.function.blocks[current].cold;
        self.b.branch(is_usual, first, second);
        for (block, cold) in [(first, is_cold), (second, true), (done, is_cold)] {
            self.b.function.blocks[block].cold = cold;
        }
        self.b.switch_to(first);
        let values = usual(self);
        self.b.jump(crate::ir::Edge::new(done, &values));
        self.b.switch_to(second);
        let others = rare(self);
        self.b.jump(crate::ir::Edge::new(done, &others));
        self.b.switch_to(done);
        values.iter().map(|&value| self.b.function.add_param(done, self.b.function.ty(value))).collect()
    }
}

//! Widens the operations that only compute.

use super::Widener;
use super::forms::{Form, Indexed, NEAR};
use crate::ir::{Convert, Emit, Op, Type, Value, Values, WideOp};
use crate::opt::analysis::bounds::Bounds;
use crate::opt::context::{MOST_DISPLACEMENT, SMALL_OBJECT};

impl Widener<'_, '_> {
    pub(super) fn arithmetic(&mut self, value: Value, copy: usize) -> Form {
        let (op, ty, args) = (self.source.op(value), self.source.ty(value), self.source.args(value));
        if op == Op::InBounds {
            return self.form(args[0], copy);
        }
        if self.lane_step(value).is_some() && matches!(op, Op::Packed(..)) {
            // Only vector registers have it.
            let args: Values = args.iter().map(|&arg| self.vector(arg, copy)).collect();
            let same = self.b.emit(op, self.vector_type(ty), &args);
            return Form::Scalar(self.b.wide(WideOp::First, ty, &[same]));
        }
        if self.lane_step(value).is_some() {
            let args: Values = args.iter().map(|&arg| self.scalar(arg, copy)).collect();
            return Form::Scalar(self.b.emit(op, ty, &args));
        }
        if let Op::Offset { scale } = op {
            return self.offset(args[0], args[1], scale, copy);
        }
        let is_long_division = matches!(op, Op::Binary(op) if op.is_division())
            && ty.bits() == 64
            && self.source.as_const(args[1]).is_none();
        if is_long_division || self.unit.target.converts_lane_by_lane(op, self.source.ty(args[0]), ty) {
            let mask = self.mask_for(value, copy);
            return self.lane_by_lane(args, copy, mask, ty, |b, args| b.emit(op, ty, args));
        }
        let args: Values = args.iter().map(|&arg| self.vector(arg, copy)).collect();
        let ty = self.vector_type(ty);
        Form::Vector(match op {
            // The lanes beyond the last item break its promise.
            Op::AtMost(_) => args[0],
            Op::Convert(Convert::Bitcast) => self.b.bitcast(args[0], ty),
            _ => self.b.emit(op, ty, &args),
        })
    }

    /// Keeps pointers as a base and 32-bit indices for as long as it can: that is what a gather takes.
    fn offset(&mut self, pointer: Value, index: Value, scale: u32, copy: usize) -> Form {
        let form = self.form(pointer, copy);
        if let (Form::Indexed(inner), Some(0)) = (form, self.lane_step(index)) {
            let index = self.scalar(index, copy);
            let base = self.b.emit(Op::Offset { scale }, Type::PTR, &[inner.base, index]);
            return Form::Indexed(Indexed { base, ..inner });
        }
        if self.source.ty(index) == Type::I32
            && let Some(indexed) = self.with_index(pointer, index, scale, copy)
        {
            return Form::Indexed(indexed);
        }
        let (pointers, indices) = (self.vector(pointer, copy), self.vector(index, copy));
        let indices = self.b.resize(indices, Type::I64, true);
        let distances = self.b.mul(indices, scale);
        Form::Vector(self.b.add(pointers, distances))
    }

    /// Adds 32-bit indices to pointers in 32 bits, if no distance can overflow.
    fn with_index(&mut self, pointer: Value, index: Value, scale: u32, copy: usize) -> Option<Indexed> {
        let is_in_bounds = self.source.op(index) == Op::InBounds;
        let reach = if is_in_bounds {
            SMALL_OBJECT + MOST_DISPLACEMENT
        } else {
            let bounds = Bounds::of_value(self.source, index, 4);
            bounds.min.unsigned_abs().max(bounds.max.unsigned_abs()) * u64::from(scale)
        };
        if self.lane_step(pointer) == Some(0) {
            let (base, index) = (self.scalar(pointer, copy), self.vector(index, copy));
            return (reach < NEAR || matches!(scale, 1 | 2 | 4 | 8)).then_some(Indexed { base, index, scale, reach });
        }
        let inner = self.indexed(pointer, copy)?;
        // Only the starts of private objects have a step, and those of all lanes together are a small object too.
        let reach = if is_in_bounds { reach } else { reach.saturating_add(inner.reach) };
        (reach < NEAR).then(|| {
            let (unit, index) = (1 << (inner.scale | scale | 8).trailing_zeros(), self.vector(index, copy));
            let (earlier, later) = (self.b.mul(inner.index, inner.scale / unit), self.b.mul(index, scale / unit));
            Indexed { base: inner.base, index: self.b.add(earlier, later), scale: unit, reach }
        })
    }

    /// Pointers as a base and indices, unless they lie too far apart.
    pub(super) fn indexed(&mut self, pointer: Value, copy: usize) -> Option<Indexed> {
        match self.form(pointer, copy) {
            Form::Indexed(indexed) => Some(indexed),
            Form::Scalar(base) => {
                let step = self.lane_step(pointer).filter(|step| step.unsigned_abs() < 1 << 26)?;
                let scale = 1 << (step | 8).trailing_zeros();
                let index =
                    self.b.lanes(Type::I32.with_lanes(self.lanes()), |lane| (lane as i64 * step / scale) as u64);
                Some(Indexed { base, index, scale: scale as u32, reach: step.unsigned_abs() * u64::from(self.lanes()) })
            }
            Form::Vector(_) => None,
        }
    }
}

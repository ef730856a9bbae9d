//! Widens the operations that only compute.

use super::Widener;
use super::forms::{Form, Indexed};
use crate::ir::{Convert, Emit, Op, Type, Value, Values};

impl Widener<'_, '_> {
    pub(super) fn arithmetic(&mut self, value: Value, copy: usize) -> Form {
        let (op, ty, args) = (self.source.op(value), self.source.ty(value), self.source.args(value));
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
            Op::AtMost(_) => args[0],
            Op::Convert(Convert::Bitcast) => self.b.bitcast(args[0], ty),
            _ => self.b.emit(op, ty, &args),
        })
    }

    /// Keeps pointers as a base and 32-bit indices for as long as it can: that is what a gather takes.
    fn offset(&mut self, pointer: Value, index: Value, scale: u32, copy: usize) -> Form {
        let form = self.form(pointer, copy);
        let is_small = self.objects.is_small(&self.unit.context, pointer);
        match form {
            Form::Indexed(inner) if self.lane_step(index) == Some(0) => {
                let index = self.scalar(index, copy);
                return Form::Indexed(Indexed {
                    base: self.b.emit(Op::Offset { scale }, Type::PTR, &[inner.base, index]),
                    ..inner
                });
            }
            _ if self.source.ty(index) != Type::I32 => {}
            Form::Scalar(base)
                if self.lane_step(pointer) == Some(0) && (is_small || matches!(scale, 1 | 2 | 4 | 8)) =>
            {
                return Form::Indexed(Indexed { base, index: self.vector(index, copy), scale });
            }
            _ if is_small && let Some(inner) = self.indexed(pointer, copy) => {
                let unit = 1 << (inner.scale | scale | 8).trailing_zeros();
                let index = self.vector(index, copy);
                let (near, far) = (self.b.mul(inner.index, inner.scale / unit), self.b.mul(index, scale / unit));
                return Form::Indexed(Indexed { base: inner.base, index: self.b.add(near, far), scale: unit });
            }
            _ => {}
        }
        let (pointers, indices) = (self.vector(pointer, copy), self.vector(index, copy));
        let indices = self.b.resize(indices, Type::I64, true);
        let distances = self.b.mul(indices, scale);
        Form::Vector(self.b.add(pointers, distances))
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
                Some(Indexed { base, index, scale: scale as u32 })
            }
            Form::Vector(_) => None,
        }
    }
}

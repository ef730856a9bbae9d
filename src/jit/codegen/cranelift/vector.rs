//! The operations on lanes that Cranelift has no single instruction for.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::translate::{Translator, clif_type};
use crate::ir::{Binary, Convert, Op, Type, Value, WideOp};

impl Translator<'_> {
    /// The 32-bit words that `words` names, counting through `a` and then `b`.
    fn shuffle(&mut self, ty: clif::Type, a: clif::Value, b: clif::Value, words: [u8; 4]) -> clif::Value {
        let bytes: Vec<_> = (0..16).map(|at| words[at / 4] * 4 + at as u8 % 4).collect();
        let pattern = self.b.func.dfg.immediates.push(bytes.into());
        let [a, b] = [a, b].map(|vector| self.cast(vector, types::I8X16));
        let shuffled = self.b.ins().shuffle(a, b, pattern);
        self.cast(shuffled, ty)
    }

    pub(super) fn wide(&mut self, op: WideOp, ty: Type, from: Type, args: &[clif::Value]) -> clif::Value {
        let (to, a) = (clif_type(ty), args[0]);
        match op {
            WideOp::Splat => self.b.ins().splat(to, a),
            WideOp::First => self.b.ins().extractlane(a, 0),
            WideOp::MaskBits => self.b.ins().vhigh_bits(to, a),
            WideOp::Permute(table) => {
                let (sources, per_lane) = (&self.source.tables[table], 4 / usize::from(ty.lanes));
                let words =
                    [0, 1, 2, 3].map(|word| (sources[word / per_lane] as usize * per_lane + word % per_lane) as u8);
                self.shuffle(to, a, args[1], words)
            }
            WideOp::Lookup => {
                let [three, spread, within] =
                    [3, 0x0404_0404, 0x0302_0100].map(|bits| self.constant(types::I32X4, bits));
                let lane = self.b.ins().band(args[1], three);
                let starts = self.b.ins().imul(lane, spread);
                let bytes = self.b.ins().iadd(starts, within);
                let [a, bytes] = [a, bytes].map(|vector| self.cast(vector, types::I8X16));
                let found = self.b.ins().swizzle(a, bytes);
                self.cast(found, to)
            }
            WideOp::Half(which) if ty.is_bool() => self.shuffle(to, a, a, [0, 0, 1, 1].map(|word| word + 2 * which)),
            WideOp::Half(0) => a,
            WideOp::Half(_) => self.shuffle(to, a, a, [2, 3, 2, 3]),
            WideOp::Concat => self.shuffle(to, a, args[1], if ty.is_bool() { [0, 2, 4, 6] } else { [0, 1, 4, 5] }),
            WideOp::MulLowHalves => {
                let [a, b] = [a, args[1]].map(|vector| self.shuffle(types::I32X4, vector, vector, [0, 2, 0, 2]));
                let [a, b] = [a, b].map(|words| self.b.ins().uwiden_low(words));
                self.b.ins().imul(a, b)
            }
            WideOp::Chop if ty.is_vector() && from.bits() == 64 => {
                let (long, zero) = (self.b.ins().fcvt_to_sint_sat(types::I64X2, a), self.constant(types::I64X2, 0));
                self.b.ins().snarrow(long, zero)
            }
            WideOp::Chop => self.b.ins().fcvt_to_sint_sat(to, a),
            _ => unreachable!("{op:?} is not legal"),
        }
    }

    pub(super) fn convert_lanes(&mut self, how: Convert, from: Type, ty: Type, a: clif::Value) -> clif::Value {
        let to = clif_type(ty);
        match how {
            Convert::Bitcast => self.cast(a, to),
            Convert::SExt if from.is_bool() => a,
            Convert::SExt => self.b.ins().swiden_low(a),
            Convert::ZExt => self.b.ins().uwiden_low(a),
            Convert::Trunc => self.shuffle(to, a, a, [0, 2, 0, 2]),
            Convert::Float if ty.bits() == 64 => self.b.ins().fvpromote_low(a),
            Convert::Float => self.b.ins().fvdemote(a),
            Convert::SToF => {
                let a = if ty.bits() == 64 { self.b.ins().swiden_low(a) } else { a };
                self.b.ins().fcvt_from_sint(to, a)
            }
            Convert::UToF | Convert::FToS | Convert::FToU => unreachable!("{how:?} is not legal"),
        }
    }

    pub(super) fn multiply_high(&mut self, is_signed: bool, a: clif::Value, b: clif::Value) -> clif::Value {
        let low =
            [a, b].map(|words| if is_signed { self.b.ins().swiden_low(words) } else { self.b.ins().uwiden_low(words) });
        let high = [a, b]
            .map(|words| if is_signed { self.b.ins().swiden_high(words) } else { self.b.ins().uwiden_high(words) });
        let [low, high] = [low, high].map(|[a, b]| self.b.ins().imul(a, b));
        self.shuffle(types::I32X4, low, high, [1, 3, 5, 7])
    }

    /// Cranelift shifts all lanes by one count, so lanes with counts of their own go one by one.
    pub(super) fn shift_lanes(&mut self, op: Binary, value: Value, counts: Value) -> clif::Value {
        let (ty, vector) = (self.source.ty(value), self.get(value));
        let same = match self.source.op(counts) {
            Op::Const(count) => Some(self.constant(types::I32, count & 63)),
            Op::Wide(WideOp::Splat) => Some(self.get(self.source.args(counts)[0])),
            _ => None,
        };
        if let Some(count) = same {
            return self.binary(op, ty, vector, count);
        }
        let counts = self.get(counts);
        (0..ty.lanes).fold(vector, |shifted, lane| {
            let [one, count] = [vector, counts].map(|lanes| self.b.ins().extractlane(lanes, lane));
            let one = self.binary(op, ty.lane(), one, count);
            self.b.ins().insertlane(shifted, one, lane)
        })
    }
}

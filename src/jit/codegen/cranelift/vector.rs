//! The operations on lanes that Cranelift has no single instruction for.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::IS_AARCH64;
use super::shuffles::{self, Step, Words};
use super::translate::{Translator, clif_type};
use crate::ir::{Binary, Cond, Convert, Op, Type, Value, WideOp};

impl Translator<'_> {
    /// The 32-bit words that `words` names, counting through `a` and then `b`.
    pub(super) fn shuffle(&mut self, ty: clif::Type, a: clif::Value, b: clif::Value, words: Words) -> clif::Value {
        let words = if a == b { words.map(|word| word % 4) } else { words };
        let [a, b] = [a, b].map(|vector| self.cast(vector, types::I8X16));
        let shuffled = if IS_AARCH64 { self.fixed_shuffles(a, b, words) } else { self.any_shuffle(a, b, words) };
        self.cast(shuffled, ty)
    }

    fn any_shuffle(&mut self, a: clif::Value, b: clif::Value, words: Words) -> clif::Value {
        self.shuffle_bytes(a, b, |at| words[at / 4] * 4 + at as u8 % 4)
    }

    fn shuffle_bytes(&mut self, a: clif::Value, b: clif::Value, byte: impl Fn(usize) -> u8) -> clif::Value {
        let pattern = self.b.func.dfg.immediates.push((0..16).map(byte).collect());
        self.b.ins().shuffle(a, b, pattern)
    }

    fn fixed_shuffles(&mut self, a: clif::Value, b: clif::Value, words: Words) -> clif::Value {
        match (words, shuffles::last_step(words)) {
            (shuffles::FIRST, _) => a,
            (shuffles::SECOND, _) => b,
            (_, Some(Step { fixed, operands: [left, right] })) => {
                let first = self.fixed_shuffles(a, b, left);
                let second = if left == right { first } else { self.fixed_shuffles(a, b, right) };
                self.any_shuffle(first, second, fixed)
            }
            _ if words.iter().all(|word| word / 4 == words[0] / 4) => {
                let bytes = self.vector_constant(types::I8X16, |at| u64::from(words[at / 4] % 4 * 4) + at as u64 % 4);
                self.b.ins().swizzle(if words[0] < 4 { a } else { b }, bytes)
            }
            _ => self.any_shuffle(a, b, words),
        }
    }

    /// One instruction for a vector operation together with what feeds it, where there is one.
    pub(super) fn fused(&mut self, value: Value) -> Option<clif::Value> {
        let source = self.source;
        let (to, args) = (source.ty(value), source.args(value));
        let operand = |value: Value, op: Op| (source.op(value) == op).then(|| source.args(value)[0]);
        let wide = |value: Value, op: WideOp| operand(value, Op::Wide(op));
        Some(match (source.op(value), args) {
            (Op::Wide(WideOp::Concat), &[low, high]) if to.bits() == 32 => {
                let [low, high] = [low, high].map(|half| operand(half, Op::Convert(Convert::Trunc)));
                let [low, high] = [low?, high?].map(|long| self.get(long));
                self.shuffle(clif_type(to), low, high, [0, 2, 4, 6])
            }
            (Op::Convert(how @ (Convert::SExt | Convert::ZExt)), &[half]) if source.ty(half).bits() == 32 => {
                let whole = self.get(wide(half, WideOp::Half(1))?);
                if how == Convert::SExt { self.b.ins().swiden_high(whole) } else { self.b.ins().uwiden_high(whole) }
            }
            (Op::Wide(WideOp::Splat), &[first]) => {
                let vector = self.get(wide(first, WideOp::First)?);
                self.shuffle(clif_type(to), vector, vector, if to.bits() == 64 { [0, 1, 0, 1] } else { [0; 4] })
            }
            (Op::Binary(Binary::Xor), &[a, ones]) if to.is_vector() && source.as_const(ones) == Some(to.all_ones()) => {
                let a = self.get(a);
                self.b.ins().bnot(a)
            }
            // AArch64 has no instruction for a mask's bits. Half of each lane says as much about none and all.
            (Op::Compare(cond @ (Cond::Eq | Cond::Ne)), &[bits, expected]) if IS_AARCH64 => {
                let (mask, expected) = (wide(bits, WideOp::MaskBits)?, source.as_const(expected)?);
                let is_all = expected == (1 << source.ty(mask).lanes) - 1;
                let expected =
                    (is_all || expected == 0).then(|| self.constant(types::I64, u64::from(is_all).wrapping_neg()))?;
                let packed = self.packed_mask(mask);
                self.compare(cond, packed, expected)
            }
            _ => return None,
        })
    }

    /// Sixteen bits of each 32 of a mask, as one integer.
    pub(super) fn packed_mask(&mut self, mask: Value) -> clif::Value {
        let mask = self.get(mask);
        let mask = self.cast(mask, types::I8X16);
        let halves = self.shuffle_bytes(mask, mask, |at| (at / 2 * 4 + at % 2) as u8);
        let halves = self.cast(halves, types::I64X2);
        self.b.ins().extractlane(halves, 0)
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
        let [low, high] = self.long_products(is_signed, a, b);
        self.shuffle(types::I32X4, low, high, [1, 3, 5, 7])
    }

    /// The 64-bit products of the lower two 32-bit lanes, and of the upper two.
    pub(super) fn long_products(&mut self, is_signed: bool, a: clif::Value, b: clif::Value) -> [clif::Value; 2] {
        let low =
            [a, b].map(|words| if is_signed { self.b.ins().swiden_low(words) } else { self.b.ins().uwiden_low(words) });
        let high = [a, b]
            .map(|words| if is_signed { self.b.ins().swiden_high(words) } else { self.b.ins().uwiden_high(words) });
        [low, high].map(|[a, b]| self.b.ins().imul(a, b))
    }
}

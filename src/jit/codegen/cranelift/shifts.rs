//! Shifts and rotations of vectors. Cranelift shifts all lanes by one count, so 32-bit lanes with counts of their own
//! are multiplied by powers of two.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::translate::Translator;
use crate::ir::{Binary, Op, Value, WideOp};

impl Translator<'_> {
    pub(super) fn shift_lanes(&mut self, op: Binary, value: Value, counts: Value) -> clif::Value {
        let (ty, vector) = (self.source.ty(value), self.get(value));
        let same = match self.source.op(counts) {
            Op::Const(count) => Some(self.constant(types::I32, count & 63)),
            Op::Wide(WideOp::Splat) => Some(self.get(self.source.args(counts)[0])),
            _ => None,
        };
        if let Some(count) = same.filter(|_| op != Binary::Rotl) {
            return self.binary(op, ty, vector, count);
        }
        let counts = self.get(counts);
        if ty.bits() == 32 {
            return self.shift_words(op, vector, counts);
        }
        (0..ty.lanes).fold(vector, |shifted, lane| {
            let [one, count] = [vector, counts].map(|lanes| self.b.ins().extractlane(lanes, lane));
            let one = self.binary(op, ty.lane(), one, count);
            self.b.ins().insertlane(shifted, one, lane)
        })
    }

    fn shift_words(&mut self, op: Binary, words: clif::Value, counts: clif::Value) -> clif::Value {
        match op {
            Binary::Shl => {
                let powers = self.powers_of_two(counts);
                self.b.ins().imul(words, powers)
            }
            Binary::Rotl => {
                let powers = self.powers_of_two(counts);
                let [low, high] = self.long_products(false, words, powers);
                let [kept, lost] = [[0, 2, 4, 6], [1, 3, 5, 7]].map(|half| self.shuffle(types::I32X4, low, high, half));
                self.b.ins().bor(kept, lost)
            }
            // x >> n is x * 2^(31 - n) >> 31, whose power fits a lane.
            Binary::LShr => {
                let rest = self.b.ins().bnot(counts);
                let powers = self.powers_of_two(rest);
                let [low, high] =
                    self.long_products(false, words, powers).map(|long| self.b.ins().ushr_imm_u(long, 31));
                self.shuffle(types::I32X4, low, high, [0, 2, 4, 6])
            }
            _ => {
                let signs = self.b.ins().sshr_imm_u(words, 31);
                let natural = self.b.ins().bxor(words, signs);
                let shifted = self.shift_words(Binary::LShr, natural, counts);
                self.b.ins().bxor(shifted, signs)
            }
        }
    }

    /// Takes the counts modulo 32. Byte `k` of a lane looks up bit `count - 8k`, and finds zero outside the table.
    fn powers_of_two(&mut self, counts: clif::Value) -> clif::Value {
        let table = self.vector_constant(types::I8X16, |byte| if byte < 8 { 1 << byte } else { 0 });
        let lowest = self.vector_constant(types::I8X16, |byte| byte as u64 & !3);
        let starts = self.vector_constant(types::I8X16, |byte| byte as u64 % 4 * 8);
        let (counts, most) = (self.cast(counts, types::I8X16), self.constant(types::I8X16, 31));
        let counts = self.b.ins().band(counts, most);
        let spread = self.b.ins().swizzle(counts, lowest);
        let bits = self.b.ins().isub(spread, starts);
        let powers = self.b.ins().swizzle(table, bits);
        self.cast(powers, types::I32X4)
    }
}

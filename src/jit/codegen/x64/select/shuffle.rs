//! Moves values between lanes.

use iced_x86::Code::*;

use super::{Selector, by_size};
use crate::ir::{Convert, Op, Type, Value, WideOp};
use crate::jit::codegen::x64::machine::Arg::*;
use crate::jit::codegen::x64::machine::*;
use crate::jit::codegen::x64::opcodes::*;

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, op: WideOp, ty: Type, args: &[Value]) -> Reg {
        if op == WideOp::Splat {
            return self.splat(ty, args[0]);
        }
        if op == WideOp::Concat && args.iter().all(|&half| self.absorbable(half) == Some(Op::Convert(Convert::Trunc))) {
            let halves = [0, 1].map(|index| self.reg(self.f.args(args[index])[0]));
            return self.permuted(halves, |lane| 2 * lane);
        }
        let (a, half) = (self.reg(args[0]), (self.m.vector_bytes / 2).max(16));
        match op {
            WideOp::First if ty.is_float() => a.sized(16),
            WideOp::First => {
                let result = self.fresh(ty);
                self.produce(self.low(by_size(ty, [VMOVD_OUT, VMOVQ_OUT])), result, &[Use(a.sized(16))])
            }
            WideOp::Half(which) if ty.is_bool() => self.half_of_mask(a, which),
            WideOp::Half(0) => a.sized(half),
            WideOp::Half(_) => self.upper_half(a),
            WideOp::Concat => {
                let upper = self.reg(args[1]);
                if ty.is_bool() { self.join_masks(a, upper) } else { self.join(a, upper) }
            }
            WideOp::Lookup if args.len() == 3 => {
                let (indices, more, result) = (self.used(args[2]), self.rm(args[1]), self.fresh(ty));
                self.emit(self.full(VPERMT2D), &[Tied(result, a), indices, more]);
                result
            }
            WideOp::Lookup => {
                let indices = self.reg(args[1]);
                self.looked_up(a, indices)
            }
            WideOp::Permute(table) => {
                let (sources, words) = (&self.f.tables[table], ty.bits() as u8 / 32);
                let b = if args[1] == args[0] { a } else { self.reg(args[1]) };
                self.permuted([a, b], |word| sources[usize::from(word / words)] as u8 * words + word % words)
            }
            _ => unreachable!("{op:?} is no shuffle"),
        }
    }

    fn splat(&mut self, ty: Type, scalar: Value) -> Reg {
        if ty.is_bool() {
            let (ones, mask) = (self.bool_to_ones(Type::I32, scalar), self.fresh(ty));
            return self.produce(VEX_Kmovw_kr_r32, mask, &[Use(ones)]);
        }
        let (result, broadcast) = (self.fresh(ty), by_size(ty, [VPBROADCASTD, VPBROADCASTQ]));
        let (opcode, source) = match self.absorbable_load(scalar) {
            Some(_) => (broadcast, self.rm(scalar)),
            None if ty.is_float() => (broadcast, self.used(scalar)),
            None if self.evex => (by_size(ty, [VPBROADCASTD_GPR, VPBROADCASTQ_GPR]), self.used(scalar)),
            None => {
                let scalar = self.used(scalar);
                (broadcast, Use(self.small(by_size(ty, [VMOVD_IN, VMOVQ_IN]), &[scalar])))
            }
        };
        self.produce(opcode.code(self.evex, result.bytes), result, &[source])
    }

    pub(super) fn upper_half(&mut self, vector: Reg) -> Reg {
        let result = self.m.register(VECTOR, (vector.bytes / 2).max(16));
        let (code, immediate) = match (vector.bytes, self.evex) {
            (16, _) => (self.low(VPSHUFD), 0xee),
            (32, false) => (VEX_Vextracti128_xmmm128_ymm_imm8, 1),
            (32, true) => (EVEX_Vextracti32x4_xmmm128_k1z_ymm_imm8, 1),
            _ => (EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8, 1),
        };
        self.produce(code, result, &[Use(vector), Immediate(immediate)])
    }

    fn join(&mut self, lower: Reg, upper: Reg) -> Reg {
        let bytes = self.m.vector_bytes;
        let code = match (bytes, self.evex) {
            (16, _) => return self.vector(VPUNPCKLQDQ, &[Use(lower), Use(upper)]),
            (32, false) => VEX_Vinserti128_ymm_ymm_xmmm128_imm8,
            (32, true) => EVEX_Vinserti32x4_ymm_k1z_ymm_xmmm128_imm8,
            _ => EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8,
        };
        let result = self.m.register(VECTOR, bytes);
        self.produce(code, result, &[Use(lower.sized(bytes)), Use(upper), Immediate(1)])
    }

    fn looked_up(&mut self, vector: Reg, indices: Reg) -> Reg {
        let code = match (vector.bytes, self.evex) {
            (16, _) => return self.vector(VPERMILPS, &[Use(vector), Use(indices)]),
            (32, false) => VEX_Vpermd_ymm_ymm_ymmm256,
            (32, true) => EVEX_Vpermd_ymm_k1z_ymm_ymmm256b32,
            _ => EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32,
        };
        let result = self.m.register(VECTOR, vector.bytes);
        self.produce(code, result, &[Use(indices), Use(vector)])
    }

    /// The immediate for a pattern that stays within each group of four words and is the same in all, leaving out
    /// the words that do not matter.
    fn within_fours(&self, source: impl Fn(u8) -> Option<u8>) -> Option<i64> {
        let mut chosen = [None; 4];
        for (lane, from) in (0..self.m.vector_bytes / 4).filter_map(|lane| Some((lane, source(lane)?))) {
            if from / 4 != lane / 4 || *chosen[usize::from(lane % 4)].get_or_insert(from % 4) != from % 4 {
                return None;
            }
        }
        Some((0..).zip(chosen).map(|(lane, from)| from.map_or(lane, i64::from) << (2 * lane)).sum())
    }

    fn partly_shuffled(&mut self, vector: Reg, source: impl Fn(u8) -> Option<u8>) -> Reg {
        match self.within_fours(&source) {
            Some(0b11_10_01_00) => vector,
            Some(pattern) => self.vector(VPSHUFD, &[Use(vector), Immediate(pattern)]),
            None => {
                let indices = self.words(|lane| source(lane).unwrap_or(0));
                self.looked_up(vector, indices)
            }
        }
    }

    /// The words of one vector that `source` names.
    pub(super) fn shuffled(&mut self, vector: Reg, source: impl Fn(u8) -> u8) -> Reg {
        self.partly_shuffled(vector, |lane| Some(source(lane)))
    }

    /// The words that `source` names, counting through both vectors.
    pub(super) fn permuted(&mut self, [a, b]: [Reg; 2], source: impl Fn(u8) -> u8) -> Reg {
        let lanes = self.m.vector_bytes / 4;
        let from_b: i64 = (0..lanes).map(|lane| i64::from(source(lane) >= lanes) << lane).sum();
        if a == b || from_b == 0 || from_b == (1 << lanes) - 1 {
            return self.shuffled(if from_b == 0 { a } else { b }, |lane| source(lane) % lanes);
        }
        if (0..lanes).all(|lane| (source(lane) >= lanes) == (lane % 4 >= 2))
            && let Some(pattern) = self.within_fours(|lane| Some(source(lane) % lanes))
        {
            return self.vector(VSHUFPS, &[Use(a), Any(b), Immediate(pattern)]);
        }
        if self.evex {
            let (indices, result) = (self.words(source), self.m.register(VECTOR, a.bytes));
            self.emit(self.full(VPERMI2D), &[Tied(result, indices), Use(a), Any(b)]);
            return result;
        }
        if source(0) < 2 && (0..lanes).all(|lane| source(lane) == 2 * lane + source(0)) {
            let picked = self.vector(VSHUFPS, &[Use(a), Any(b), Immediate(if source(0) == 0 { 0x88 } else { 0xdd })]);
            if lanes == 4 {
                return picked;
            }
            let result = self.m.register(VECTOR, 32);
            return self.produce(VEX_Vpermq_ymm_ymmm256_imm8, result, &[Use(picked), Immediate(0xd8)]);
        }
        let [a, b] = [(a, 0), (b, lanes)].map(|(vector, first)| {
            self.partly_shuffled(vector, |lane| source(lane).checked_sub(first).filter(|&from| from < lanes))
        });
        self.vector(VPBLENDD, &[Use(a), Use(b), Immediate(from_b)])
    }
}

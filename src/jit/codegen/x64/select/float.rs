//! Floating-point arithmetic and all conversions, of scalars and of vectors.

use iced_x86::Code::{self, *};

use super::{Selector, by_size};
use crate::ir::{Binary, Convert, Op, Type, Unary, Value, WideOp};
use crate::jit::codegen::x64::machine::Arg::*;
use crate::jit::codegen::x64::machine::*;
use crate::jit::codegen::x64::opcodes::*;

/// The immediate of the rounding instructions that keeps them from raising "inexact".
const QUIET: i64 = 8;

/// In the order that `float_code` takes.
pub fn float_opcodes(op: Binary) -> [Opcode; 4] {
    match op {
        Binary::FAdd => [VADDPS, VADDPD, VADDSS, VADDSD],
        Binary::FSub => [VSUBPS, VSUBPD, VSUBSS, VSUBSD],
        Binary::FMul => [VMULPS, VMULPD, VMULSS, VMULSD],
        Binary::FDiv => [VDIVPS, VDIVPD, VDIVSS, VDIVSD],
        Binary::FMin => [VMINPS, VMINPD, VMINSS, VMINSD],
        _ => [VMAXPS, VMAXPD, VMAXSS, VMAXSD],
    }
}

impl Selector<'_> {
    /// The opcodes are for vectors of 32 and 64 bits, and then for scalars.
    pub(super) fn float_code(&self, ty: Type, [ps, pd, ss, sd]: [Opcode; 4]) -> Code {
        if ty.is_vector() { self.full(by_size(ty, [ps, pd])) } else { self.low(by_size(ty, [ss, sd])) }
    }

    pub(super) fn float_binary(&mut self, op: Binary, ty: Type, args: &[Value]) -> Reg {
        let (a, b) = if op.commutes() { self.commuted(args) } else { (args[0], args[1]) };
        let (inputs, result) = ([self.used(a), self.rm(b)], self.fresh(ty));
        self.produce(self.float_code(ty, float_opcodes(op)), result, &inputs)
    }

    pub(super) fn float_unary(&mut self, op: Unary, ty: Type, a: Value) -> Reg {
        let (a, result, sign) = (self.used(a), self.fresh(ty), 1 << (ty.bits() - 1));
        let rounding = |mode: i64| ([VROUNDPS, VROUNDPD, VROUNDSS, VROUNDSD], Some(Immediate(mode | QUIET)));
        let (opcodes, immediate) = match op {
            Unary::FNeg | Unary::FAbs => {
                let (opcodes, bits) =
                    if op == Unary::FNeg { ([VPXORD, VPXORQ], sign) } else { ([VPANDD, VPANDQ], !sign) };
                let bits = self.splatted(ty, bits);
                return self.produce(by_size(ty, opcodes).code(self.evex, result.bytes), result, &[a, bits]);
            }
            Unary::Sqrt => ([VSQRTPS, VSQRTPD, VSQRTSS, VSQRTSD], None),
            Unary::RoughRsqrt => ([VRSQRTPS, VRSQRTPS, VRSQRTSS, VRSQRTSS], None),
            Unary::RoundToEven => rounding(0),
            Unary::Floor => rounding(1),
            Unary::Ceil => rounding(2),
            _ => rounding(3),
        };
        // The scalar forms take the upper lanes from a further operand.
        let inputs: Vec<_> = std::iter::repeat_n(a, if ty.is_vector() { 1 } else { 2 }).chain(immediate).collect();
        self.produce(self.float_code(ty, opcodes), result, &inputs)
    }

    pub(super) fn fma(&mut self, value: Value, ty: Type, args: &[Value]) -> Reg {
        let unsigned = |arg: Value| match self.absorbable(arg) {
            Some(Op::Unary(Unary::FNeg)) => (self.f.args(arg)[0], true),
            _ => (arg, false),
        };
        let [(a, a_negated), (b, b_negated), (c, subtracts)] = [0, 1, 2].map(|index| unsigned(args[index]));
        // The result takes the register of an operand that is not needed again, if there is one.
        let is_spent = |arg: Value| {
            !self.is_in_memory(arg) && self.last_user[arg].is_some_and(|user| user == value || args.contains(&user))
        };
        // Best of all is the one that it replaces, which spares the loop a move.
        let replaced = self.replaced[value].filter(|&arg| is_spent(arg));
        let merit = |arg: Value| (replaced == Some(arg), is_spent(arg));
        let (a, b) = self.commuted(&[a, b]);
        let (a, b) = if merit(b) > merit(a) { (b, a) } else { (a, b) };
        let takes_factor = replaced == Some(a) || (is_spent(a) && !is_spent(c));
        let (form, [first, second, third]) = match (takes_factor, self.is_in_memory(b)) {
            (true, true) if !self.is_in_memory(c) => (0, [a, c, b]),
            (true, in_memory) if !in_memory || replaced == Some(a) => (1, [a, b, c]),
            _ => (2, [c, a, b]),
        };
        let opcodes = FMA[2 * usize::from(a_negated != b_negated) + usize::from(subtracts)][form];
        let (second, third, result) = (self.used(second), self.rm(third), self.fresh(ty));
        let first = self.reg(first);
        self.emit(self.float_code(ty, opcodes), &[Tied(result, first), second, third]);
        result
    }

    pub(super) fn select_float(&mut self, ty: Type, args: &[Value]) -> Reg {
        let (if_true, if_false) = (self.used(args[1]), self.used(args[2]));
        let mask = match self.absorbable(args[0]) {
            Some(Op::Compare(cond)) if self.f.ty(self.f.args(args[0])[0]) == ty => {
                self.compare_lanes(cond, self.f.args(args[0]), None)
            }
            _ if self.evex => {
                let (condition, mask) = (self.used(args[0]), self.m.register(MASK, 8));
                self.produce(VEX_Kmovw_kr_r32, mask, &[condition])
            }
            _ => {
                let ones = self.bool_to_ones(Type::I64, args[0]);
                self.small(VMOVQ_IN, &[Use(ones)])
            }
        };
        let result = self.fresh(ty);
        if self.evex {
            return self.produce_masked(
                self.low(by_size(ty, [VPBLENDMD, VPBLENDMQ])),
                result,
                &[if_false, if_true],
                Some((mask, false)),
            );
        }
        self.produce(self.low(by_size(ty, [VBLENDVPS, VBLENDVPD])), result, &[if_false, if_true, Use(mask)])
    }

    pub(super) fn convert(&mut self, how: Convert, to: Type, from: Type, a: Value) -> Reg {
        if !to.is_vector() {
            return self.convert_scalar(how, to, from, a);
        }
        let by_sizes = |[short, long]: [[Opcode; 2]; 2]| by_size(to, by_size(from, [short, long]));
        let opcode = match how {
            Convert::Bitcast => return self.reg(a),
            Convert::SExt if from.is_bool() && !self.evex => return self.reg(a),
            Convert::Trunc if !self.evex => {
                let (a, evens) = (self.reg(a), self.m.vector_bytes / 4 - 1);
                return self.shuffled(a, |lane| (2 * lane) & evens).sized(16);
            }
            Convert::SExt if from.is_bool() => by_size(to, [VPMOVM2D, VPMOVM2Q]),
            Convert::SExt => VPMOVSXDQ,
            Convert::ZExt => VPMOVZXDQ,
            Convert::Trunc => VPMOVQD,
            Convert::Float => by_size(from, [VCVTPS2PD, VCVTPD2PS]),
            Convert::SToF => by_sizes([[VCVTDQ2PS, VCVTDQ2PD], [VCVTQQ2PS, VCVTQQ2PD]]),
            Convert::UToF => by_sizes([[VCVTUDQ2PS, VCVTUDQ2PD], [VCVTUQQ2PS, VCVTUQQ2PD]]),
            Convert::FToS | Convert::FToU => by_sizes([[VCVTTPS2DQ, VCVTTPS2QQ], [VCVTTPD2DQ, VCVTTPD2QQ]]),
        };
        let (a, result) = (self.used(a), self.fresh(to));
        self.produce(self.full(opcode), result, &[a])
    }

    fn convert_scalar(&mut self, how: Convert, to: Type, from: Type, a: Value) -> Reg {
        let code = match how {
            Convert::Trunc => return self.reg(a).sized(4),
            Convert::Bitcast if !to.is_float() && !from.is_float() => return self.reg(a),
            Convert::SExt if from.is_bool() => return self.bool_to_ones(to, a),
            Convert::ZExt => {
                let (a, result) = (self.rm(a), self.fresh(to));
                self.produce(Mov_r32_rm32, result.sized(4), &[a]);
                return result;
            }
            Convert::SExt => {
                let (a, result) = (self.rm(a), self.fresh(to));
                return self.produce(Movsxd_r64_rm32, result, &[a]);
            }
            Convert::Float => {
                let a = self.used(a);
                return self.small(by_size(from, [VCVTSS2SD, VCVTSD2SS]), &[a, a]);
            }
            Convert::SToF => {
                // Cleared first, or it would wait for whatever last wrote that register.
                let (a, result) = (self.used(a), self.fresh(to));
                self.m.step(self.low(VPXORD), &[Def(result); 3]);
                let opcode =
                    by_size(to, [by_size(from, [VCVTSI2SS, VCVTSI2SS_64]), by_size(from, [VCVTSI2SD, VCVTSI2SD_64])]);
                return self.produce(self.low(opcode), result, &[Use(result), a]);
            }
            Convert::Bitcast if to.is_float() => by_size(to, [VMOVD_IN, VMOVQ_IN]),
            Convert::Bitcast => by_size(to, [VMOVD_OUT, VMOVQ_OUT]),
            _ => by_size(from, [by_size(to, [VCVTTSS2SI, VCVTTSS2SI_64]), by_size(to, [VCVTTSD2SI, VCVTTSD2SI_64])]),
        };
        let (a, result) = (self.used(a), self.fresh(to));
        self.produce(self.low(code), result, &[a])
    }

    pub(super) fn special_conversion(&mut self, op: WideOp, to: Type, from: Type, a: Value) -> Reg {
        let half = (self.m.vector_bytes / 2).max(16);
        match (op, to.is_vector()) {
            (WideOp::Chop, _) => self.convert(Convert::FToS, to, from, a),
            (WideOp::FromHalf, true) => {
                let packed = self.packed_to_halves(a);
                self.vector(VCVTPH2PS, &[Use(packed)])
            }
            (WideOp::FromHalf, false) => {
                let bits = self.used(a);
                let bits = self.small(VMOVD_IN, &[bits]);
                self.small(VCVTPH2PS, &[Use(bits)])
            }
            (_, true) => {
                let (a, packed) = (self.used(a), self.m.register(VECTOR, half));
                self.produce(self.full(VCVTPS2PH), packed, &[a, Immediate(0)]);
                let words = self.vector(VPMOVZXWD, &[Use(packed)]);
                self.packed.insert(words.vreg, packed);
                words
            }
            (_, false) => {
                let (a, result) = (self.used(a), self.fresh(to));
                let packed = self.small(VCVTPS2PH, &[a, Immediate(0)]);
                self.m.step(self.low(VMOVD_OUT), &[Def(result), Use(packed)]);
                self.produce(Movzx_r32_rm16, result, &[Use(result.sized(2))])
            }
        }
    }

    /// The lower 16 bits of each 32-bit lane, side by side. The upper ones are zero.
    pub(super) fn packed_to_halves(&mut self, value: Value) -> Reg {
        let words = self.reg(value);
        if let Some(&packed) = self.packed.get(&words.vreg) {
            return packed;
        }
        if self.evex {
            let packed = self.m.register(VECTOR, (words.bytes / 2).max(16));
            return self.produce(self.full(VPMOVDW), packed, &[Use(words)]);
        }
        let upper = if words.bytes == 16 { words } else { self.upper_half(words) };
        self.small(VPACKUSDW, &[Use(words.sized(16)), Use(upper)])
    }
}

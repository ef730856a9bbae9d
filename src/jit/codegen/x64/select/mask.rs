//! Masks: in mask registers with AVX-512, where the bits above the lanes are anything, and otherwise vectors whose
//! lanes are all ones or all zeros.

use iced_x86::Code::*;

use super::float::float_opcodes;
use super::integer::integer_opcodes;
use super::{Selector, by_size};
use crate::ir::{Binary, Cond, Op, Type, Value};
use crate::jit::codegen::x64::machine::Arg::*;
use crate::jit::codegen::x64::machine::*;
use crate::jit::codegen::x64::opcodes::*;

impl Selector<'_> {
    fn mask_register(&mut self) -> Reg {
        self.m.register(MASK, 8)
    }

    /// With `within`, only those lanes can be set. Scalar floats give a mask of one lane.
    pub(super) fn compare_lanes(&mut self, cond: Cond, args: &[Value], within: Option<Reg>) -> Reg {
        let ty = self.f.ty(args[0]);
        if !self.evex && !ty.is_float() {
            return self.compare_integers_to_vector(cond, ty, args);
        }
        let (straight, mirrored) = match cond {
            Cond::Eq | Cond::FEq => (0, 0),
            Cond::Ne | Cond::FNe => (4, 4),
            Cond::SLt | Cond::ULt => (1, 6),
            Cond::SLe | Cond::ULe => (2, 5),
            Cond::FLt => (0x11, 0x1e),
            Cond::FLe => (0x12, 0x1d),
            Cond::FUnordered => (3, 3),
        };
        let code = match cond {
            _ if ty.is_float() => self.float_code(ty, [VCMPPS, VCMPPD, VCMPSS, VCMPSD]),
            Cond::ULt | Cond::ULe => self.full(by_size(ty, [VPCMPUD, VPCMPUQ])),
            _ => self.full(by_size(ty, [VPCMPD, VPCMPQ])),
        };
        let (a, b) = self.commuted(args);
        let inputs = [self.used(a), self.rm(b), Immediate(if a == args[0] { straight } else { mirrored })];
        let result = if self.evex { self.mask_register() } else { self.fresh(ty) };
        self.produce_masked(code, result, &inputs, within.map(|mask| (mask, false)))
    }

    fn compare_integers_to_vector(&mut self, cond: Cond, ty: Type, args: &[Value]) -> Reg {
        let (equal, greater) = (by_size(ty, [VPCMPEQD, VPCMPEQQ]), by_size(ty, [VPCMPGTD, VPCMPGTQ]));
        let result = match cond {
            Cond::Eq | Cond::Ne => self.vector_binary(equal, args[0], args[1]),
            Cond::SLt => self.vector_binary(greater, args[1], args[0]),
            Cond::SLe => self.vector_binary(greater, args[0], args[1]),
            _ => unreachable!("{cond:?} is not legal"),
        };
        if matches!(cond, Cond::Eq | Cond::SLt) {
            return result;
        }
        let ones = self.splatted(Type::I32, u64::MAX);
        self.vector(VPXORD, &[Use(result), ones])
    }

    pub(super) fn mask_logic(&mut self, op: Binary, args: &[Value]) -> Reg {
        let (a, b) = (args[0], args[1]);
        if !self.evex {
            return self.logic(op, Type::I32, a, b);
        }
        for (one, other) in [(b, a), (a, b)].into_iter().filter(|_| op == Binary::And) {
            if let Some(Op::Compare(cond)) = self.absorbable(one) {
                let within = self.reg(other);
                return self.compare_lanes(cond, self.f.args(one), Some(within));
            }
            if let Some(cleared) = self.complemented(one) {
                let (inputs, result) = ([self.used(cleared), self.used(other)], self.mask_register());
                return self.produce(VEX_Kandnw_kr_kr_kr, result, &inputs);
            }
        }
        let (a, result) = (self.used(a), self.mask_register());
        let code = match op {
            Binary::Xor if self.is_all_ones(b) => return self.produce(VEX_Knotw_kr_kr, result, &[a]),
            Binary::And => VEX_Kandw_kr_kr_kr,
            Binary::Or => VEX_Korw_kr_kr_kr,
            _ => VEX_Kxorw_kr_kr_kr,
        };
        let b = self.used(b);
        self.produce(code, result, &[a, b])
    }

    /// The instruction for an operation on vectors, if a select can be done by giving it a mask.
    pub(super) fn maskable_opcode(&self, value: Value) -> Option<Opcode> {
        let opcodes = match self.f.op(value) {
            Op::Binary(op @ (Binary::Add | Binary::Sub)) => integer_opcodes(op),
            Op::Binary(op @ (Binary::FAdd | Binary::FSub | Binary::FMul)) => {
                let [singles, doubles, ..] = float_opcodes(op);
                [singles, doubles]
            }
            _ => return None,
        };
        (self.evex && self.f.ty(value).is_vector()).then(|| by_size(self.f.ty(value), opcodes))
    }

    pub(super) fn select_lanes(&mut self, ty: Type, args: &[Value]) -> Reg {
        let (if_true, if_false) = (args[1], args[2]);
        if !self.evex {
            return match (self.bits_of(if_true), self.bits_of(if_false)) {
                (_, Some(0)) => self.vector_binary(VPANDD, args[0], if_true),
                (Some(0), _) => self.vector_binary(VPANDND, args[0], if_false),
                _ => {
                    let inputs = [self.used(if_false), self.rm(if_true), self.used(args[0])];
                    self.vector(by_size(ty, [VBLENDVPS, VBLENDVPD]), &inputs)
                }
            };
        }
        let (mask, result) = (self.reg(args[0]), self.fresh(ty));
        if let Some(opcode) = self.absorbable(if_true).and_then(|_| self.maskable_opcode(if_true)) {
            let inputs = [self.used(self.f.args(if_true)[0]), self.rm(self.f.args(if_true)[1])];
            let kept = Tied(result, self.reg(if_false));
            self.emit_masked(self.full(opcode), &[kept, inputs[0], inputs[1]], Some((mask, false)));
            return result;
        }
        if self.bits_of(if_false) == Some(0) {
            let kept = self.used(if_true);
            return self.produce_masked(
                self.full(by_size(ty, [VMOVUPS, VMOVUPD])),
                result,
                &[kept],
                Some((mask, true)),
            );
        }
        let inputs = [self.used(if_false), self.rm(if_true)];
        self.produce_masked(self.full(by_size(ty, [VPBLENDMD, VPBLENDMQ])), result, &inputs, Some((mask, false)))
    }

    pub(super) fn mask_bits(&mut self, mask: Value) -> Reg {
        let (lanes, mask, bits) = (self.f.ty(mask).lanes, self.used(mask), self.fresh(Type::I32));
        let code = if self.evex {
            VEX_Kmovw_r32_kr
        } else if lanes == 4 {
            VEX_Vmovmskps_r32_xmm
        } else {
            VEX_Vmovmskps_r32_ymm
        };
        self.m.step(code, &[Def(bits), mask]);
        if self.evex && lanes < 16 {
            self.m.step(And_rm32_imm32, &[Use(bits), Immediate((1 << lanes) - 1)]);
        }
        self.m.close(self.span);
        bits
    }

    /// Opens an instruction that tests whether a mask's bits are `expected`, if that means none or all.
    /// Gives the conditions for yes and for no.
    pub(super) fn test_mask(&mut self, mask: Value, expected: Value) -> Option<[Flags; 2]> {
        let (lanes, expected) = (self.f.ty(mask).lanes, self.bits_of(expected)?);
        if !self.evex || lanes < 8 || (expected != 0 && expected != (1 << lanes) - 1) {
            return None;
        }
        let operands = match self.absorbable(mask) {
            Some(Op::Binary(Binary::Or)) => [0, 1].map(|index| self.used(self.f.args(mask)[index])),
            _ => [self.used(mask); 2],
        };
        self.m.step(if lanes == 8 { VEX_Kortestb_kr_kr } else { VEX_Kortestw_kr_kr }, &operands);
        Some(if expected == 0 { [Flags::Equal, Flags::NotEqual] } else { [Flags::Below, Flags::AboveOrEqual] })
    }

    pub(super) fn half_of_mask(&mut self, mask: Reg, which: u8) -> Reg {
        match (self.evex, which) {
            (true, 0) => mask,
            (true, _) => self.shifted_mask(VEX_Kshiftrw_kr_kr_imm8, mask, self.m.vector_bytes / 8),
            (false, _) => {
                let words = if which == 0 { mask.sized(16) } else { self.upper_half(mask) };
                self.vector(VPMOVSXDQ, &[Use(words)])
            }
        }
    }

    fn shifted_mask(&mut self, code: iced_x86::Code, mask: Reg, count: u8) -> Reg {
        let result = self.mask_register();
        self.produce(code, result, &[Use(mask), Immediate(count.into())])
    }

    pub(super) fn join_masks(&mut self, lower: Reg, upper: Reg) -> Reg {
        if !self.evex {
            return self.permuted([lower, upper], |lane| 2 * lane);
        }
        let (half, result) = (self.m.vector_bytes / 8, self.mask_register());
        if half == 8 {
            return self.produce(VEX_Kunpckbw_kr_kr_kr, result, &[Use(upper), Use(lower)]);
        }
        let raised = self.shifted_mask(VEX_Kshiftlw_kr_kr_imm8, lower, 16 - half);
        let halves = [
            self.shifted_mask(VEX_Kshiftrw_kr_kr_imm8, raised, 16 - half),
            self.shifted_mask(VEX_Kshiftlw_kr_kr_imm8, upper, half),
        ];
        self.produce(VEX_Korw_kr_kr_kr, result, &halves.map(Use))
    }
}

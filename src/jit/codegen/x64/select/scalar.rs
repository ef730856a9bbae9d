//! Integers and conditions in general registers. A `Bool` is 0 or 1, and the upper half of an `I32` is anything.

use iced_x86::Code::{self, *};
use iced_x86::Register;
use regalloc2::Operand;

use super::{Selector, by_size};
use crate::ir::{Binary, Cond, Op, Type, Unary, Value, WideOp};
use crate::jit::codegen::x64::machine::Arg::*;
use crate::jit::codegen::x64::machine::*;
use crate::jit::codegen::x64::opcodes::*;

/// The member of a family of instructions, such as `setcc`, for a condition. `first` is the one for overflow.
pub fn conditional(first: Code, stride: usize, condition: Flags) -> Code {
    Code::try_from(first as usize + stride * condition as usize).expect("the family has every condition")
}

impl Selector<'_> {
    fn immediate(&self, value: Value) -> Option<Arg> {
        let (ty, bits) = (self.f.ty(value), self.bits_of(value)?);
        let number = if ty.is_bool() { bits as i64 } else { ty.signed(bits) };
        i32::try_from(number).ok().map(|_| Immediate(number))
    }

    /// The last operand of an instruction that has forms for a register or memory, and for an immediate.
    fn right_operand(&mut self, b: Value, with_rm: [Code; 2], with_immediate: [Code; 2]) -> (Code, Arg) {
        match self.immediate(b) {
            Some(immediate) => (by_size(self.f.ty(b), with_immediate), immediate),
            None => (by_size(self.f.ty(b), with_rm), self.rm(b)),
        }
    }

    pub(super) fn scalar_unary(&mut self, op: Unary, ty: Type, a: Value) -> Reg {
        let codes = match op {
            Unary::Clz => [Lzcnt_r32_rm32, Lzcnt_r64_rm64],
            Unary::Ctz => [Tzcnt_r32_rm32, Tzcnt_r64_rm64],
            _ => [Popcnt_r32_rm32, Popcnt_r64_rm64],
        };
        let (a, result) = (self.rm(a), self.fresh(ty));
        self.produce(by_size(ty, codes), result, &[a])
    }

    pub(super) fn scalar_binary(&mut self, value: Value, op: Binary, ty: Type, args: &[Value]) -> Reg {
        let keeps_first =
            |a, b| self.last_user[a] != Some(value) && self.last_user[b] == Some(value) && !self.is_in_memory(b);
        let (a, b) = match op.commutes() {
            true if keeps_first(args[0], args[1]) => (args[1], args[0]),
            true => self.commuted(args),
            false => (args[0], args[1]),
        };
        let result = self.fresh(ty);
        let (with_rm, with_immediate) = match op {
            Binary::Add if let Some(Immediate(number)) = self.immediate(b) => {
                let address = Address::new(Some(self.reg(a).sized(8)), number as i32);
                return self.produce(by_size(ty, [Lea_r32_m, Lea_r64_m]), result, &[Memory(address)]);
            }
            Binary::Mul if let Some(factor) = self.immediate(b) => {
                let a = self.rm(a);
                return self.produce(by_size(ty, [Imul_r32_rm32_imm32, Imul_r64_rm64_imm32]), result, &[a, factor]);
            }
            Binary::Add => ([Add_r32_rm32, Add_r64_rm64], [Add_rm32_imm32, Add_rm64_imm32]),
            Binary::Sub => ([Sub_r32_rm32, Sub_r64_rm64], [Sub_rm32_imm32, Sub_rm64_imm32]),
            Binary::Mul => ([Imul_r32_rm32, Imul_r64_rm64], [INVALID; 2]),
            Binary::And => ([And_r32_rm32, And_r64_rm64], [And_rm32_imm32, And_rm64_imm32]),
            Binary::Or => ([Or_r32_rm32, Or_r64_rm64], [Or_rm32_imm32, Or_rm64_imm32]),
            Binary::Xor => ([Xor_r32_rm32, Xor_r64_rm64], [Xor_rm32_imm32, Xor_rm64_imm32]),
            Binary::Shl | Binary::LShr | Binary::AShr | Binary::Rotl => return self.shift(op, result, ty, a, b),
            Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax => return self.extreme(op, result, ty, a, b),
            _ => return self.double_width(op, result, ty, a, b),
        };
        let (a, (code, b)) = (self.reg(a), self.right_operand(b, with_rm, with_immediate));
        self.emit(code, &[Tied(result, a), b]);
        result
    }

    fn shift(&mut self, op: Binary, result: Reg, ty: Type, a: Value, count: Value) -> Reg {
        let (by_register, by_immediate) = match op {
            Binary::Shl => ([VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64], [Shl_rm32_imm8, Shl_rm64_imm8]),
            Binary::LShr => ([VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64], [Shr_rm32_imm8, Shr_rm64_imm8]),
            Binary::AShr => ([VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64], [Sar_rm32_imm8, Sar_rm64_imm8]),
            _ => ([Rol_rm32_CL, Rol_rm64_CL], [VEX_Rorx_r32_rm32_imm8, VEX_Rorx_r64_rm64_imm8]),
        };
        let (a, last) = (self.reg(a), i64::from(ty.bits()) - 1);
        match (self.bits_of(count), op) {
            (Some(count), Binary::Rotl) => self.emit(
                by_size(ty, by_immediate),
                &[Def(result), Any(a), Immediate((count as i64).wrapping_neg() & last)],
            ),
            (Some(count), _) => {
                self.emit(by_size(ty, by_immediate), &[Tied(result, a), Immediate(count as i64 & last)])
            }
            (None, Binary::Rotl) => {
                let count = self.reg(count);
                self.m.constrain(Operand::reg_fixed_use_at_end(count.vreg, RCX));
                self.m.step(by_size(ty, [Mov_r32_rm32, Mov_r64_rm64]), &[Early(result), Use(a)]);
                self.emit(by_size(ty, by_register), &[Use(result), Fixed(Register::CL)]);
            }
            (None, _) => {
                let count = self.used(count);
                self.emit(by_size(ty, by_register), &[Def(result), Any(a), count]);
            }
        }
        result
    }

    fn extreme(&mut self, op: Binary, result: Reg, ty: Type, a: Value, b: Value) -> Reg {
        let replaces = match op {
            Binary::SMin => Flags::Greater,
            Binary::SMax => Flags::Less,
            Binary::UMin => Flags::Above,
            _ => Flags::Below,
        };
        let (a, b) = (self.reg(a), self.reg(b));
        self.m.step(by_size(ty, [Cmp_r32_rm32, Cmp_r64_rm64]), &[Tied(result, a), Use(b)]);
        self.emit(conditional(by_size(ty, [Cmovo_r32_rm32, Cmovo_r64_rm64]), 3, replaces), &[Use(result), Use(b)]);
        result
    }

    /// Divisions and upper halves of products, which work on `rdx:rax`.
    fn double_width(&mut self, op: Binary, result: Reg, ty: Type, a: Value, b: Value) -> Reg {
        let (a, b, other) = (self.reg(a), self.reg(b), self.fresh(ty));
        let (low, high) = if op.is_division() { (result, other) } else { (other, result) };
        self.m.constrain(Operand::reg_use_at_end(b.vreg));
        for operand in [
            Operand::reg_fixed_use(a.vreg, RAX),
            Operand::reg_fixed_def(low.vreg, RAX),
            Operand::reg_fixed_def_at_start(high.vreg, RDX),
        ] {
            self.m.constrain(operand);
        }
        let codes = match op {
            Binary::SMulHi => [Imul_rm32, Imul_rm64],
            Binary::UMulHi => [Mul_rm32, Mul_rm64],
            Binary::SDiv => {
                self.m.step(by_size(ty, [Cdq, Cqo]), &[]);
                [Idiv_rm32, Idiv_rm64]
            }
            _ => {
                self.m.step(Xor_r32_rm32, &[Fixed(Register::EDX); 2]);
                [Div_rm32, Div_rm64]
            }
        };
        self.emit(by_size(ty, codes), &[Use(b)]);
        result
    }

    /// Opens an instruction that sets the flags from a `Bool`, and says how they tell that it is true.
    pub(super) fn set_flags(&mut self, condition: Value) -> Flags {
        if let Some(Op::Compare(cond)) = self.absorbable(condition)
            && !matches!(cond, Cond::FEq | Cond::FNe)
        {
            return self.compare_to_flags(cond, self.f.args(condition));
        }
        let condition = self.used(condition);
        self.m.step(Test_rm32_r32, &[condition; 2]);
        Flags::NotEqual
    }

    fn compare_to_flags(&mut self, cond: Cond, args: &[Value]) -> Flags {
        use Flags::*;
        let ty = self.f.ty(args[0]);
        if let (Some(Op::Wide(WideOp::MaskBits)), Cond::Eq | Cond::Ne) = (self.absorbable(args[0]), cond)
            && let Some([equal, unequal]) = self.test_mask(self.f.args(args[0])[0], args[1])
        {
            return if cond == Cond::Eq { equal } else { unequal };
        }
        let (straight, mirrored) = match cond {
            Cond::Eq => (Equal, Equal),
            Cond::Ne => (NotEqual, NotEqual),
            Cond::SLt => (Less, Greater),
            Cond::SLe => (LessOrEqual, GreaterOrEqual),
            Cond::ULt | Cond::FLt => (Below, Above),
            Cond::ULe | Cond::FLe => (BelowOrEqual, AboveOrEqual),
            _ => (Parity, Parity),
        };
        if ty.is_float() {
            // "Above" is the one that a NaN fails.
            let operands = [self.used(args[1]), self.rm(args[0])];
            self.m.step(self.low(by_size(ty, [VUCOMISS, VUCOMISD])), &operands);
            return mirrored;
        }
        let (left, right) = self.commuted(args);
        let (register, (code, operand)) = (
            self.used(left),
            self.right_operand(right, [Cmp_r32_rm32, Cmp_r64_rm64], [Cmp_rm32_imm32, Cmp_rm64_imm32]),
        );
        self.m.step(code, &[register, operand]);
        if left == args[0] { straight } else { mirrored }
    }

    pub(super) fn compare_to_bool(&mut self, cond: Cond, args: &[Value]) -> Reg {
        let result = self.fresh(Type::BOOL);
        if matches!(cond, Cond::FEq | Cond::FNe) {
            let (mask, word) = (self.compare_lanes(cond, args, None), self.fresh(Type::I32));
            self.produce(if self.evex { VEX_Kmovw_r32_kr } else { VEX_Vmovd_rm32_xmm }, word, &[Use(mask)]);
            self.emit(And_rm32_imm32, &[Tied(result, word), Immediate(1)]);
            return result;
        }
        let holds = self.compare_to_flags(cond, args);
        self.m.step(conditional(Seto_rm8, 1, holds), &[Def(result.sized(1))]);
        self.produce(Movzx_r32_rm8, result, &[Use(result.sized(1))])
    }

    pub(super) fn select_scalar(&mut self, ty: Type, args: &[Value]) -> Reg {
        if ty.is_float() {
            return self.select_float(ty, args);
        }
        let (if_true, if_false, result) = (self.reg(args[1]), self.reg(args[2]), self.fresh(ty));
        let holds = self.set_flags(args[0]);
        self.emit(
            conditional(by_size(ty, [Cmovo_r32_rm32, Cmovo_r64_rm64]), 3, holds),
            &[Tied(result, if_false), Use(if_true)],
        );
        result
    }

    /// A `Bool` as all ones or all zeros.
    pub(super) fn bool_to_ones(&mut self, ty: Type, condition: Value) -> Reg {
        let (condition, result) = (self.reg(condition), self.fresh(ty));
        self.m.step(Mov_r32_rm32, &[Def(result.sized(4)), Any(condition)]);
        self.emit(by_size(ty, [Neg_rm32, Neg_rm64]), &[Use(result)]);
        result
    }
}

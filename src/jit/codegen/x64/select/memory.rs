//! Loads, stores, gathers, scatters and atomics.

use iced_x86::Code::*;
use iced_x86::Register;
use regalloc2::{Operand, OperandConstraint, OperandKind, OperandPos, PReg};

use super::scalar::conditional;
use super::{Selector, by_size};
use crate::ir::{AtomicOp, Piece, Type, Value, WideAccess};
use crate::jit::codegen::x64::machine::Arg::*;
use crate::jit::codegen::x64::machine::*;
use crate::jit::codegen::x64::opcodes::*;

impl Selector<'_> {
    pub(super) fn load(&mut self, place: WideAccess, ty: Type, args: &[Value]) -> Reg {
        let mask = args.get(1).map(|&mask| self.reg(mask));
        let (from, result) = (Memory(self.address(args[0], place.offset)), self.fresh(ty));
        let code = match (place.bytes, ty.is_vector(), mask) {
            (1, false, _) => Movzx_r32_rm8,
            (2, false, _) => Movzx_r32_rm16,
            (_, false, _) if ty.is_float() => self.low(by_size(ty, [VMOVD_IN, VMOVQ_IN])),
            (_, false, _) => by_size(ty, [Mov_r32_rm32, Mov_r64_rm64]),
            (_, true, Some(mask)) if !self.evex => {
                return self.vector(by_size(ty, [VMASKMOVPS, VMASKMOVPD]), &[Use(mask), from]);
            }
            (1, true, _) => self.full(VPMOVZXBD),
            (2, true, _) => self.full(VPMOVZXWD),
            (_, true, _) => self.full(by_size(ty, [VMOVUPS, VMOVUPD])),
        };
        self.produce_masked(code, result, &[from], mask.map(|mask| (mask, true)))
    }

    pub(super) fn store(&mut self, place: WideAccess, args: &[Value]) -> Option<Reg> {
        let (ty, mask) = (self.f.ty(args[1]), args.get(2).map(|&mask| self.reg(mask)));
        let (code, value) = if ty.is_vector() && place.bytes < 4 && !self.evex {
            let mut packed = self.packed_to_halves(args[1]);
            if place.bytes == 1 {
                packed = self.small(VPACKUSWB, &[Use(packed); 2]);
            }
            (self.low([VMOVD_OUT, VMOVQ_OUT, VMOVUPS_OUT][(ty.lanes * place.bytes).ilog2() as usize - 2]), packed)
        } else {
            let value = self.reg(args[1]);
            match (place.bytes, ty.is_vector()) {
                (_, false) if ty.is_float() => (self.low(by_size(ty, [VMOVD_OUT, VMOVQ_OUT])), value),
                (bytes, false) => {
                    ([Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64][bytes.ilog2() as usize], value.sized(bytes))
                }
                (1, true) => (self.full(VPMOVDB), value),
                (2, true) => (self.full(VPMOVDW), value),
                (_, true) => (self.full(by_size(ty, [VMOVUPS_OUT, VMOVUPD_OUT])), value),
            }
        };
        let to = Memory(self.address(args[0], place.offset));
        match mask {
            Some(mask) if !self.evex => {
                self.emit(self.full(by_size(ty, [VMASKMOVPS_OUT, VMASKMOVPD_OUT])), &[to, Use(mask), Use(value)])
            }
            _ => self.emit_masked(code, &[to, Use(value)], mask.map(|mask| (mask, false))),
        }
        None
    }

    pub(super) fn load_piece(&mut self, piece: Piece, ty: Type, args: &[Value]) -> Reg {
        let (from, result) = (Memory(self.address(args[0], piece.offset)), self.fresh(ty));
        if piece.index == 0 {
            self.produce(self.low(VMOVUPS), result.sized(16), &[from]);
            return result;
        }
        let code = match (result.bytes, self.evex) {
            (32, false) => VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
            (32, true) => EVEX_Vinsertf32x4_ymm_k1z_ymm_xmmm128_imm8,
            _ => EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8,
        };
        let others = self.used(args[1]);
        self.produce(code, result, &[others, from, Immediate(piece.index.into())])
    }

    pub(super) fn store_piece(&mut self, piece: Piece, args: &[Value]) -> Option<Reg> {
        let (vector, to) = (self.reg(args[1]), Memory(self.address(args[0], piece.offset)));
        if piece.index == 0 {
            self.emit(self.low(VMOVUPS_OUT), &[to, Use(vector.sized(16))]);
            return None;
        }
        let code = match (self.m.vector_bytes, self.evex) {
            (32, false) => VEX_Vextractf128_xmmm128_ymm_imm8,
            (32, true) => EVEX_Vextractf32x4_xmmm128_k1z_ymm_imm8,
            _ => EVEX_Vextractf32x4_xmmm128_k1z_zmm_imm8,
        };
        self.emit(code, &[to, Use(vector), Immediate(piece.index.into())]);
        None
    }

    pub(super) fn prefetch(&mut self, pointer: Value, offset: i32) -> Option<Reg> {
        let line = Memory(self.address(pointer, offset));
        self.emit(Prefetcht0_m8, &[line]);
        None
    }

    fn scattered_address(&mut self, place: WideAccess, scale: u8, args: &[Value]) -> Arg {
        let base = (self.bits_of(args[0]) != Some(0)).then(|| self.reg(args[0]));
        Memory(Address { index: Some(self.reg(args[1])), scale, ..Address::new(base, place.offset) })
    }

    /// Opens an instruction with a copy of a mask register, since gathers and scatters clear theirs.
    fn disposable_mask(&mut self, mask: Value) -> Reg {
        let copy = self.m.register(MASK, 8);
        if self.is_all_ones(mask) {
            self.m.step(VEX_Kxnorw_kr_kr_kr, &[Early(copy), Fixed(Register::K0), Fixed(Register::K0)]);
        } else {
            let mask = self.used(mask);
            self.m.step(VEX_Kmovw_kr_km16, &[Early(copy), mask]);
        }
        copy
    }

    pub(super) fn gather(&mut self, place: WideAccess, scale: u8, ty: Type, args: &[Value]) -> Reg {
        let (from, result, index) = (self.scattered_address(place, scale, args), self.fresh(ty), self.f.ty(args[1]));
        let code = self.full(by_size(ty, by_size(index, [[VPGATHERDD, VPGATHERDQ], [VPGATHERQD, VPGATHERQQ]])));
        if self.evex {
            let mask = self.disposable_mask(args[2]);
            self.m.step(self.low(VPXORD), &[Early(result.sized(16)); 3]);
            self.emit_masked(code, &[Use(result), from], Some((mask, false)));
            return result;
        }
        let (mut mask, copy) = (self.reg(args[2]), self.fresh(ty));
        if index.bits() > ty.bits() {
            let last = self.m.vector_bytes / 4 - 1;
            mask = self.shuffled(mask, |lane| (2 * lane) & last);
        }
        // qemu 7.2 takes ymm4 as an index for no index at all. It cannot be the index while it holds the mask.
        let ymm4 = OperandConstraint::FixedReg(PReg::new(4, VECTOR));
        self.m.constrain(Operand::new(copy.vreg, ymm4, OperandKind::Def, OperandPos::Early));
        self.m.step(VMOVUPS.code(false, copy.bytes), &[Early(copy), Any(mask.sized(copy.bytes))]);
        self.m.step(self.low(VPXORD), &[Early(result.sized(16)); 3]);
        self.emit(code, &[Use(result), from, Use(copy)]);
        result
    }

    pub(super) fn scatter(&mut self, place: WideAccess, scale: u8, args: &[Value]) -> Option<Reg> {
        let (to, value) = (self.scattered_address(place, scale, args), self.used(args[2]));
        let opcodes = by_size(self.f.ty(args[1]), [[VPSCATTERDD, VPSCATTERDQ], [VPSCATTERQD, VPSCATTERQQ]]);
        let mask = self.disposable_mask(args[3]);
        self.emit_masked(self.full(by_size(self.f.ty(args[2]), opcodes)), &[to, value], Some((mask, false)));
        None
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, ty: Type, args: &[Value]) -> Reg {
        let operands: Vec<_> = args.iter().map(|&arg| self.reg(arg)).collect();
        let (at, old) = (Memory(Address::new(Some(operands[0]), 0)), self.fresh(ty));
        let (copy, exchange) =
            (by_size(ty, [Mov_r32_rm32, Mov_r64_rm64]), by_size(ty, [Cmpxchg_rm32_r32, Cmpxchg_rm64_r64]));
        match op {
            AtomicOp::Load => return self.produce(copy, old, &[at]),
            AtomicOp::Exchange => {
                self.m.step(by_size(ty, [Xchg_rm32_r32, Xchg_rm64_r64]), &[at, Tied(old, operands[1])]).is_locked =
                    false
            }
            AtomicOp::Add => {
                self.m.step(by_size(ty, [Xadd_rm32_r32, Xadd_rm64_r64]), &[at, Tied(old, operands[1])]).is_locked = true
            }
            AtomicOp::CompareExchange => {
                self.m.step(exchange, &[at, Use(operands[2])]).is_locked = true;
                self.m.constrain(Operand::reg_fixed_use(operands[1].vreg, RAX));
                self.m.constrain(Operand::reg_fixed_def(old.vreg, RAX));
            }
            _ => {
                let (new, operand) = (self.fresh(ty), Use(operands[1]));
                self.m.constrain(Operand::reg_fixed_def_at_start(old.vreg, RAX));
                self.m.step(copy, &[Use(old), at]);
                let start = self.m.steps.len();
                self.m.step(copy, &[Early(new), Use(old)]);
                let mut choose = |replaces| {
                    self.m.step(by_size(ty, [Cmp_r32_rm32, Cmp_r64_rm64]), &[Use(new), operand]);
                    [Cmovo_r32_rm32, Cmovo_r64_rm64].map(|first| conditional(first, 3, replaces))
                };
                let combine = match op {
                    AtomicOp::And => [And_r32_rm32, And_r64_rm64],
                    AtomicOp::Or => [Or_r32_rm32, Or_r64_rm64],
                    AtomicOp::Xor => [Xor_r32_rm32, Xor_r64_rm64],
                    AtomicOp::SMin => choose(Flags::Greater),
                    AtomicOp::SMax => choose(Flags::Less),
                    AtomicOp::UMin => choose(Flags::Above),
                    _ => choose(Flags::Below),
                };
                self.m.step(by_size(ty, combine), &[Use(new), operand]);
                self.m.step(exchange, &[at, Use(new)]).is_locked = true;
                self.m.steps.push(Step::RetryUnlessEqual(self.m.steps.len() - start));
            }
        }
        self.m.close(self.span);
        old
    }
}

//! Values as operands: in a register, in memory, or as a constant. Constants are made anew wherever they are needed,
//! since the allocator would rather spill one than make it again.

use iced_x86::{Code, Register};

use super::{Selector, by_size};
use crate::ir::{Input, Op, Type, Value, WideOp};
use crate::jit::codegen::image::Symbol;
use crate::jit::codegen::x64::machine::Arg::*;
use crate::jit::codegen::x64::machine::*;
use crate::jit::codegen::x64::opcodes::*;

impl Selector<'_> {
    pub(super) fn fresh(&mut self, ty: Type) -> Reg {
        match (ty.is_vector(), ty.is_bool()) {
            (true, true) if self.evex => self.m.register(MASK, 8),
            (true, true) => self.m.register(VECTOR, self.m.vector_bytes),
            (true, false) => self.m.register(VECTOR, (ty.lanes * ty.bytes() as u8).max(16)),
            (false, _) if ty.is_float() => self.m.register(VECTOR, 16),
            (false, _) => self.m.register(INT, by_size(ty, [4, 8])),
        }
    }

    pub(super) fn define(&mut self, value: Value) -> Reg {
        let reg = self.fresh(self.f.ty(value));
        *self.regs[value].insert(reg)
    }

    pub(super) fn bits_of(&self, value: Value) -> Option<u64> {
        self.f.as_const(value).or((self.f.op(value) == Op::Undef).then_some(0))
    }

    pub(super) fn is_all_ones(&self, value: Value) -> bool {
        self.bits_of(value) == Some(self.f.ty(value).all_ones())
    }

    pub(super) fn reg(&mut self, value: Value) -> Reg {
        let ty = self.f.ty(value);
        if let Some(bits) = self.bits_of(value) {
            return self.constant(ty, bits);
        }
        if let Op::Wide(WideOp::Table(_)) = self.f.op(value) {
            let (table, result) = (self.rm(value), self.fresh(ty));
            return self.produce(VMOVUPS.code(self.evex, result.bytes), result, &[table]);
        }
        if self.f.op(value) == Op::Input(Input::Globals) {
            return self.relocated(Symbol::Globals, 0);
        }
        if self.regs[value].is_none() {
            self.instruction(value);
        }
        self.regs[value].expect("it has a value")
    }

    pub(super) fn used(&mut self, value: Value) -> Arg {
        Use(self.reg(value))
    }

    pub(super) fn integer(&mut self, ty: Type, bits: u64) -> Reg {
        let result = self.fresh(ty);
        match u32::try_from(bits) {
            Ok(word) => self.produce(Code::Mov_r32_imm32, result.sized(4), &[Immediate((word as i32).into())]),
            Err(_) => self.produce(Code::Mov_r64_imm64, result, &[Immediate(bits as i64)]),
        };
        result
    }

    pub(super) fn relocated(&mut self, symbol: Symbol, distance: u64) -> Reg {
        let Machine { constants, relocations, .. } = &mut self.m;
        let displacement = *self.relocated.entry((symbol, distance)).or_insert_with(|| {
            let offset = constants.len().next_multiple_of(8);
            constants.resize(offset, 0);
            constants.extend(distance.to_le_bytes());
            relocations.push((offset, symbol));
            offset as i32
        });
        let (word, result) = (Address { is_constant: true, ..Address::new(None, displacement) }, self.fresh(Type::I64));
        self.produce(Code::Mov_r64_rm64, result, &[Memory(word)])
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Reg {
        if !ty.is_vector() && !ty.is_float() {
            return self.integer(ty, bits);
        }
        let result = self.fresh(ty);
        if result.vreg.class() == MASK {
            let code = if bits == 0 { Code::VEX_Kxorw_kr_kr_kr } else { Code::VEX_Kxnorw_kr_kr_kr };
            return self.produce(code, result, &[Fixed(Register::K0), Fixed(Register::K0)]);
        }
        if bits == 0 {
            self.emit(self.low(VPXORD), &[Def(result.sized(16)); 3]);
            return result;
        }
        let (lane, bits) = if ty.is_bool() { (Type::I32, u64::MAX) } else { (ty, bits) };
        let address = self.pooled(&bits.to_le_bytes()[..lane.bytes() as usize]);
        self.produce(
            by_size(lane, [VPBROADCASTD, VPBROADCASTQ]).code(self.evex, result.bytes),
            result,
            &[Memory(address)],
        )
    }

    pub(super) fn pooled(&mut self, bytes: &[u8]) -> Address {
        let pool = &mut self.m.constants;
        let displacement = *self.constants.entry(bytes.to_vec()).or_insert_with(|| {
            pool.resize(pool.len().next_multiple_of(bytes.len().next_power_of_two()), 0);
            pool.extend(bytes);
            (pool.len() - bytes.len()) as i32
        });
        Address { is_constant: true, ..Address::new(None, displacement) }
    }

    /// A constant vector of 32-bit lanes, in a register.
    pub(super) fn words(&mut self, lane: impl Fn(u8) -> u8) -> Reg {
        let bytes: Vec<_> =
            (0..self.m.vector_bytes / 4).flat_map(|index| u32::from(lane(index)).to_le_bytes()).collect();
        let address = self.pooled(&bytes);
        self.vector(VMOVUPS, &[Memory(address)])
    }

    /// The memory operand with these bits in every lane of the size of `ty`.
    pub(super) fn splatted(&mut self, ty: Type, bits: u64) -> Arg {
        let lane = &bits.to_le_bytes()[..ty.bytes() as usize];
        if self.evex {
            return Memory(Address { broadcasts: true, ..self.pooled(lane) });
        }
        Memory(self.pooled(&lane.repeat(usize::from(self.m.vector_bytes) / lane.len())))
    }

    /// The load behind a value, if an instruction can do it as it is.
    pub(super) fn absorbable_load(&self, value: Value) -> Option<(Value, i32)> {
        let Some(Op::Wide(WideOp::Load(place))) = self.absorbable(value) else { return None };
        (u32::from(place.bytes) == self.f.ty(value).bytes()).then_some((self.f.args(value)[0], place.offset))
    }

    fn absorbable_broadcast(&self, value: Value) -> Option<(Value, i32)> {
        (self.evex && self.absorbable(value) == Some(Op::Wide(WideOp::Splat)))
            .then(|| self.absorbable_load(self.f.args(value)[0]))?
    }

    /// Whether `rm` gives a memory operand.
    pub(super) fn is_in_memory(&self, value: Value) -> bool {
        self.f.op(value).is_floating() || self.absorbable_load(value).or(self.absorbable_broadcast(value)).is_some()
    }

    /// A value for the operand that may be in memory, of an instruction on lanes of its own size.
    pub(super) fn rm(&mut self, value: Value) -> Arg {
        let ty = self.f.ty(value);
        if let Some((pointer, offset)) = self.absorbable_load(value).or(self.absorbable_broadcast(value)) {
            return Memory(Address {
                broadcasts: self.absorbable_load(value).is_none(),
                ..self.address(pointer, offset)
            });
        }
        match (self.f.op(value), self.bits_of(value)) {
            (Op::Wide(WideOp::Table(table)), _) => {
                let lanes = self.f.tables[table]
                    .iter()
                    .flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.bytes() as usize));
                let bytes: Vec<_> = lanes.cycle().take((ty.bytes() as usize * usize::from(ty.lanes)).max(16)).collect();
                Memory(self.pooled(&bytes))
            }
            (_, Some(bits)) if ty.is_vector() && ty.is_bool() => self.splatted(Type::I32, 0u64.wrapping_sub(bits)),
            (_, Some(bits)) if ty.is_vector() => self.splatted(ty, bits),
            (_, Some(bits)) if ty.is_float() => Memory(self.pooled(&bits.to_le_bytes())),
            _ => Any(self.reg(value)),
        }
    }

    /// The operands of a commutative operation, with the one that may be in memory second.
    pub(super) fn commuted(&self, args: &[Value]) -> (Value, Value) {
        if self.is_in_memory(args[0]) && !self.is_in_memory(args[1]) { (args[1], args[0]) } else { (args[0], args[1]) }
    }

    /// Writes `a op b` on whole vectors.
    pub(super) fn vector_binary(&mut self, opcode: Opcode, a: Value, b: Value) -> Reg {
        let inputs = [self.used(a), self.rm(b)];
        self.vector(opcode, &inputs)
    }

    pub(super) fn address(&mut self, pointer: Value, offset: i32) -> Address {
        match self.absorbable(pointer) {
            Some(Op::Offset { .. }) => self.sum_of(pointer, offset),
            _ => Address::new(Some(self.reg(pointer)), offset),
        }
    }

    /// The address that an `Offset` computes.
    fn sum_of(&mut self, value: Value, offset: i32) -> Address {
        let (Op::Offset { scale }, &[base, index]) = (self.f.op(value), self.f.args(value)) else {
            unreachable!("it is an offset")
        };
        let constant = self
            .f
            .as_signed(index)
            .and_then(|count| i32::try_from(count.checked_mul(scale.into())?).ok()?.checked_add(offset));
        match constant {
            Some(displacement) => Address::new(Some(self.reg(base)), displacement),
            None => Address {
                index: Some(self.reg(index)),
                scale: scale as u8,
                ..Address::new(Some(self.reg(base)), offset)
            },
        }
    }

    pub(super) fn address_of(&mut self, value: Value) -> Reg {
        let (address, result) = (self.sum_of(value, 0), self.fresh(Type::PTR));
        self.produce(Code::Lea_r64_m, result, &[Memory(address)])
    }
}

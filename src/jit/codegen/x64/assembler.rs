//! Bytes of machine code: instructions on real registers, jumps, and the stack frame.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, OpKind, Register};
use regalloc2::{PReg, RegClass};

use super::machine::{Flags, INT, MASK, VECTOR};
use super::opcodes::{VMOVUPS, VMOVUPS_OUT};

#[derive(Clone, Copy)]
pub enum Resolved {
    Register(Register),
    Memory(MemoryOperand),
    Immediate(i64),
}

pub struct Assembler {
    encoder: Encoder,
    bytes: Vec<u8>,
    pub evex: bool,
    pub vector_bytes: u8,
}

/// The name of `bytes` bytes of a register.
pub fn register(preg: PReg, bytes: u8) -> Register {
    let number = preg.hw_enc() as u32;
    match (preg.class(), bytes) {
        (MASK, _) => Register::K0 + number,
        // The numbers 4 to 7 also have the legacy high bytes, which come first.
        (INT, 1) => Register::AL + number + if number < 4 { 0u32 } else { 4 },
        (INT, 2) => Register::AX + number,
        (INT, 4) => Register::EAX + number,
        (INT, _) => Register::RAX + number,
        (VECTOR, 16) => Register::XMM0 + number,
        (VECTOR, 32) => Register::YMM0 + number,
        (VECTOR, _) => Register::ZMM0 + number,
    }
}

pub fn on_stack(offset: usize) -> Resolved {
    Resolved::Memory(MemoryOperand::with_base_displ(Register::RSP, offset as i64))
}

pub fn instruction(code: Code, places: &[Resolved]) -> Result<Instruction, IcedError> {
    let mut inst = Instruction::new();
    inst.set_code(code);
    for (index, &place) in (0..).zip(places) {
        match place {
            Resolved::Register(register) => inst.try_set_op_register(index, register)?,
            Resolved::Memory(memory) => {
                inst.try_set_op_kind(index, OpKind::Memory)?;
                inst.set_memory_base(memory.base);
                inst.set_memory_index(memory.index);
                inst.set_memory_index_scale(memory.scale);
                inst.set_memory_displacement64(memory.displacement as u64);
                inst.set_memory_displ_size(memory.displ_size);
                inst.set_is_broadcast(memory.is_broadcast);
            }
            Resolved::Immediate(number) => {
                inst.try_set_op_kind(index, immediate_kind(code))?;
                inst.try_set_immediate_i64(index, number)?;
            }
        }
    }
    Ok(inst)
}

fn immediate_kind(code: Code) -> OpKind {
    use Code::*;
    match code {
        Mov_r64_imm64 => OpKind::Immediate64,
        Add_rm64_imm32 | Sub_rm64_imm32 | And_rm64_imm32 | Or_rm64_imm32 | Xor_rm64_imm32 | Cmp_rm64_imm32
        | Imul_r64_rm64_imm32 => OpKind::Immediate32to64,
        Add_rm32_imm32 | Sub_rm32_imm32 | And_rm32_imm32 | Or_rm32_imm32 | Xor_rm32_imm32 | Cmp_rm32_imm32
        | Imul_r32_rm32_imm32 | Mov_r32_imm32 => OpKind::Immediate32,
        _ => OpKind::Immediate8,
    }
}

impl Assembler {
    pub fn new(evex: bool, vector_bytes: u8) -> Assembler {
        Assembler { encoder: Encoder::new(64), bytes: Vec::new(), evex, vector_bytes }
    }

    pub fn here(&self) -> usize {
        self.bytes.len()
    }

    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }

    pub fn encode(&mut self, inst: &Instruction) -> Result<(), String> {
        let here = self.here() as u64;
        self.encoder.set_buffer(std::mem::take(&mut self.bytes));
        let outcome = self.encoder.encode(inst, here);
        self.bytes = self.encoder.take_buffer();
        outcome.map(drop).map_err(|error| format!("{:?} cannot be encoded: {error}", inst.code()))
    }

    pub fn put(&mut self, code: Code, places: &[Resolved]) -> Result<(), String> {
        self.encode(&instruction(code, places).map_err(|error| error.to_string())?)
    }

    /// Adds bytes that are not code at a multiple of 64, and leaves the end at one too. Gives their offset.
    pub fn data(&mut self, data: &[u8]) -> usize {
        const BREAKPOINT: u8 = 0xcc;
        let start = self.here().next_multiple_of(64);
        self.bytes.resize(start, BREAKPOINT);
        self.bytes.extend(data);
        self.bytes.resize(self.here().next_multiple_of(64), BREAKPOINT);
        start
    }

    /// Pads with as few no-ops as it can.
    pub fn align(&mut self, boundary: usize) {
        const NO_OPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while let gap @ 1.. = self.here().next_multiple_of(boundary) - self.here() {
            self.bytes.extend(NO_OPS[gap.min(NO_OPS.len()) - 1]);
        }
    }

    /// Writes a jump whose target `aim` sets. Gives where it ends.
    pub fn jump(&mut self, condition: Option<Flags>) -> usize {
        match condition {
            Some(condition) => self.bytes.extend([0x0f, 0x80 + condition as u8]),
            None => self.bytes.push(0xe9),
        }
        self.bytes.extend([0; 4]);
        self.here()
    }

    pub fn aim(&mut self, jump: usize, target: usize) {
        self.bytes[jump - 4..jump].copy_from_slice(&(target.wrapping_sub(jump) as i32).to_le_bytes());
    }

    pub fn call(&mut self, target: usize) {
        self.bytes.extend([0xe8, 0, 0, 0, 0]);
        self.aim(self.here(), target);
    }

    /// The whole of a register, as far as the code uses it.
    pub fn whole(&self, preg: PReg) -> Resolved {
        Resolved::Register(register(preg, if preg.class() == VECTOR { self.vector_bytes } else { 8 }))
    }

    pub fn copy(&mut self, class: RegClass, to: Resolved, from: Resolved) -> Result<(), String> {
        let [load, store] = match class {
            INT => [Code::Mov_r64_rm64, Code::Mov_rm64_r64],
            VECTOR => [VMOVUPS, VMOVUPS_OUT].map(|opcode| opcode.code(self.evex, self.vector_bytes)),
            MASK => [Code::VEX_Kmovw_kr_km16, Code::VEX_Kmovw_m16_kr],
        };
        self.put(if matches!(to, Resolved::Memory(_)) { store } else { load }, &[to, from])
    }

    /// Makes room for `bytes` on the stack, aligned for any vector, and keeps `saved` above them. `spare` is lost.
    pub fn enter(&mut self, bytes: usize, saved: &[PReg], spare: Register) -> Result<(), String> {
        let (stack, spare) = (Resolved::Register(Register::RSP), Resolved::Register(spare));
        self.copy(INT, spare, stack)?;
        self.put(Code::Sub_rm64_imm32, &[stack, Resolved::Immediate(frame_size(bytes, saved) as i64)])?;
        self.put(Code::And_rm64_imm32, &[stack, Resolved::Immediate(-64)])?;
        self.copy(INT, on_stack(bytes), spare)?;
        saved_places(bytes, saved).try_for_each(|(preg, place)| self.copy(preg.class(), place, self.whole(preg)))
    }

    /// Undoes `enter`, and returns.
    pub fn leave(&mut self, bytes: usize, saved: &[PReg]) -> Result<(), String> {
        saved_places(bytes, saved).try_for_each(|(preg, place)| self.copy(preg.class(), self.whole(preg), place))?;
        self.copy(INT, Resolved::Register(Register::RSP), on_stack(bytes))?;
        self.put(Code::Retnq, &[])
    }
}

pub fn frame_size(bytes: usize, saved: &[PReg]) -> usize {
    bytes.next_multiple_of(64) + 64 * (1 + saved.len())
}

fn saved_places(bytes: usize, saved: &[PReg]) -> impl Iterator<Item = (PReg, Resolved)> {
    (1..).zip(saved).map(move |(index, &preg)| (preg, on_stack(bytes.next_multiple_of(64) + 64 * index)))
}

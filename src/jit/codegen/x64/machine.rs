//! Machine instructions on virtual registers, in the form that the register allocator reads.

use std::ops::Range;

use iced_x86::{Code, Register};
use regalloc2::{
    Block, Inst, InstRange, Operand, OperandConstraint, OperandKind, OperandPos, PReg, PRegSet, RegClass, VReg,
};
use smallvec::SmallVec;

use crate::ir::{FuncId, Span};
use crate::jit::codegen::image::Relocation;

/// General registers.
pub const INT: RegClass = RegClass::Int;
/// Vector registers, which hold scalar floats too.
pub const VECTOR: RegClass = RegClass::Float;
/// The mask registers of AVX-512.
pub const MASK: RegClass = RegClass::Vector;

pub const RAX: PReg = PReg::new(0, INT);
pub const RCX: PReg = PReg::new(1, INT);
pub const RDX: PReg = PReg::new(2, INT);
pub const RSI: PReg = PReg::new(6, INT);
pub const RDI: PReg = PReg::new(7, INT);

/// A virtual register, and how many of its bytes an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg {
    pub vreg: VReg,
    pub bytes: u8,
}

impl Reg {
    pub fn sized(self, bytes: u8) -> Reg {
        Reg { bytes, ..self }
    }
}

/// `R` is a register during selection, and afterwards its place among the operands of its instruction.
#[derive(Clone, Copy, Debug)]
pub struct Address<R = Reg> {
    pub base: Option<R>,
    pub index: Option<R>,
    pub scale: u8,
    pub displacement: i32,
    /// The displacement counts from the start of the function's constants.
    pub is_constant: bool,
    /// One lane is loaded, and stands for all.
    pub broadcasts: bool,
}

impl Address {
    pub fn new(base: Option<Reg>, displacement: i32) -> Address {
        Address { base, index: None, scale: 1, displacement, is_constant: false, broadcasts: false }
    }
}

/// An operand, as selection writes it.
#[derive(Clone, Copy, Debug)]
pub enum Arg {
    Use(Reg),
    /// A register that may as well be read from where it was spilled.
    Any(Reg),
    Def(Reg),
    /// A result that shares no register with any input.
    Early(Reg),
    /// The result, and the input whose register it takes over.
    Tied(Reg, Reg),
    Memory(Address),
    Immediate(i64),
    Fixed(Register),
}

/// An index into the operands of an instruction, and a size in bytes.
pub type Allocated = (u8, u8);

#[derive(Clone, Copy, Debug)]
pub enum Slot {
    Register(Allocated),
    Memory(Address<Allocated>),
    Immediate(i64),
    Fixed(Register),
}

#[derive(Clone, Debug)]
pub struct Encoded {
    pub code: Code,
    pub slots: SmallVec<[Slot; 4]>,
    /// The mask's operand, and whether idle lanes become zero.
    pub mask: Option<(u8, bool)>,
    pub is_locked: bool,
}

/// What a conditional instruction tests, numbered as the encoding has it.
#[derive(Clone, Copy, Debug)]
pub enum Flags {
    Below = 2,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Parity = 10,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

impl Flags {
    pub fn opposite(self) -> Flags {
        use Flags::*;
        let pairs = [
            [Below, AboveOrEqual],
            [Equal, NotEqual],
            [BelowOrEqual, Above],
            [Parity, NoParity],
            [Less, GreaterOrEqual],
            [LessOrEqual, Greater],
        ];
        pairs.into_iter().flatten().find(|&other| other as u8 == self as u8 ^ 1).expect("conditions come in pairs")
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Plain(Encoded),
    /// Goes back this many steps unless the zero flag is set.
    RetryUnlessEqual(usize),
    Call(FuncId),
    /// Calls the function in `rax`, and keeps every other register.
    CallHost,
    /// To the first successor if the condition holds, and otherwise to the second.
    Branch(Flags),
    Jump,
    Return,
}

/// What the allocator sees as one instruction. It puts nothing between the steps, so they may share the flags.
#[derive(Default)]
pub struct Instruction {
    pub steps: Range<usize>,
    pub operands: SmallVec<[Operand; 4]>,
    pub span: Span,
}

#[derive(Default)]
pub struct MachineBlock {
    pub insts: Range<usize>,
    pub params: Vec<VReg>,
    pub succs: SmallVec<[Block; 2]>,
    pub preds: SmallVec<[Block; 2]>,
    /// What its jump passes on. A branch passes nothing.
    pub args: Vec<VReg>,
    pub is_cold: bool,
    pub starts_inner_loop: bool,
}

#[derive(Default)]
pub struct Machine {
    pub blocks: Vec<MachineBlock>,
    pub insts: Vec<Instruction>,
    pub steps: Vec<Step>,
    pub constants: Vec<u8>,
    /// The addresses among the constants.
    pub relocations: Vec<Relocation>,
    /// For each virtual register: it is a vector register of which no instruction names more than 16 bytes.
    pub is_narrow: Vec<bool>,
    /// The size of the vector registers in use.
    pub vector_bytes: u8,
    /// Every register that the allocator may use.
    pub allocatable: PRegSet,
    /// The instruction that is being written.
    open: Instruction,
}

impl Machine {
    pub fn new(vector_bytes: u8, allocatable: PRegSet) -> Machine {
        Machine { vector_bytes, allocatable, ..Machine::default() }
    }

    pub fn register(&mut self, class: RegClass, bytes: u8) -> Reg {
        self.is_narrow.push(class == VECTOR && bytes <= 16);
        Reg { vreg: VReg::new(self.is_narrow.len() - 1, class), bytes }
    }

    /// Adds an operand that no step names, or that must be in a certain register.
    pub fn constrain(&mut self, operand: Operand) -> u8 {
        self.open.operands.push(operand);
        self.open.operands.len() as u8 - 1
    }

    /// A register that an earlier step has named is the same operand again.
    fn operand(&mut self, reg: Reg, new: Operand) -> Allocated {
        self.is_narrow[reg.vreg.vreg()] &= reg.bytes <= 16;
        let is_same = |known: &Operand| known.vreg() == reg.vreg && known.constraint() != OperandConstraint::Any;
        let known = self.open.operands.iter().position(is_same);
        (known.map_or_else(|| self.constrain(new), |at| at as u8), reg.bytes)
    }

    fn slot(&mut self, arg: Arg) -> Slot {
        Slot::Register(match arg {
            Arg::Use(reg) => self.operand(reg, Operand::reg_use(reg.vreg)),
            Arg::Any(reg) => self.operand(reg, Operand::any_use(reg.vreg)),
            Arg::Def(reg) => self.operand(reg, Operand::reg_def(reg.vreg)),
            Arg::Early(reg) => {
                self.operand(reg, Operand::new(reg.vreg, OperandConstraint::Reg, OperandKind::Def, OperandPos::Early))
            }
            Arg::Tied(result, input) => {
                self.is_narrow[input.vreg.vreg()] &= result.bytes <= 16;
                let input = self.constrain(Operand::reg_use(input.vreg));
                (self.constrain(Operand::reg_reuse_def(result.vreg, input.into())), result.bytes)
            }
            Arg::Memory(Address { base, index, scale, displacement, is_constant, broadcasts }) => {
                let [base, index] =
                    [base, index].map(|part| part.map(|reg| self.operand(reg, Operand::reg_use(reg.vreg))));
                return Slot::Memory(Address { base, index, scale, displacement, is_constant, broadcasts });
            }
            Arg::Immediate(number) => return Slot::Immediate(number),
            Arg::Fixed(register) => return Slot::Fixed(register),
        })
    }

    /// Adds a step to the open instruction.
    pub fn step(&mut self, code: Code, args: &[Arg]) -> &mut Encoded {
        self.masked_step(code, args, None)
    }

    pub fn masked_step(&mut self, code: Code, args: &[Arg], mask: Option<(Reg, bool)>) -> &mut Encoded {
        let slots = args.iter().map(|&arg| self.slot(arg)).collect();
        let mask = mask.map(|(reg, zeroes)| (self.operand(reg, Operand::reg_use(reg.vreg)).0, zeroes));
        self.steps.push(Step::Plain(Encoded { code, slots, mask, is_locked: false }));
        match self.steps.last_mut() {
            Some(Step::Plain(encoded)) => encoded,
            _ => unreachable!("it was just pushed"),
        }
    }

    pub fn close(&mut self, span: Span) {
        let start = self.insts.last().map_or(0, |last| last.steps.end);
        self.insts.push(Instruction { steps: start..self.steps.len(), span, ..std::mem::take(&mut self.open) });
    }

    fn last_step(&self, inst: Inst) -> Option<&Step> {
        self.steps[self.insts[inst.index()].steps.clone()].last()
    }
}

impl regalloc2::Function for Machine {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let range = &self.blocks[block.index()].insts;
        InstRange::new(Inst::new(range.start), Inst::new(range.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].succs
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].preds
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.last_step(inst), Some(Step::Return))
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.last_step(inst), Some(Step::Jump | Step::Branch(_)))
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.insts[inst.index()].operands
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        if matches!(self.last_step(inst), Some(Step::Call(_))) { self.allocatable } else { PRegSet::empty() }
    }

    fn num_vregs(&self) -> usize {
        self.is_narrow.len()
    }

    /// In units of 8 bytes.
    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == VECTOR { usize::from(self.vector_bytes / 8) } else { 1 }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].is_cold
    }
}

//! Decides where the vectors that a loop never changes wait for their uses: in a register, or in a stack slot.
//!
//! ```text
//! loop: k = vconst ..;  y = fma y, x, k      ->      k = vconst ..;  store [slot], x
//!                                                    loop: t = load [slot];  y = fma y, t, k
//! ```
//!
//! Left to itself, the allocator reloads a spilled invariant and stores it again on every trip. And AArch64 has no
//! operands in memory, so it takes up to five instructions to make a constant.

use std::cmp::Reverse;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    Block, Function, Inst, InstBuilder, InstructionData, MemFlagsData, StackSlot, StackSlotData, StackSlotKind, Type,
    Value, types,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::IS_AARCH64;

/// The rest serve inside single instructions, or are lost between ranges that do not fit together.
const REGISTERS: usize = if IS_AARCH64 { 28 } else { 14 };
/// Each is filled at every entry to the function.
const MOST_CONSTANT_SLOTS: usize = 256;

pub struct Loop {
    /// It leads only to the header, and every entry passes it.
    pub preheader: Block,
    /// In order, without the cold blocks and those of inner loops.
    pub blocks: Vec<Block>,
    /// The blocks are numbered in their order, and these are all that the loop has.
    pub span: std::ops::RangeInclusive<Block>,
    /// All loops inside it are cold.
    pub is_innermost: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Invariant {
    Constant(InstructionData, Type),
    Outer(Value),
}

#[derive(Clone, Copy)]
enum Home {
    Register(Value),
    Stack(StackSlot),
}

/// Inner loops come first.
pub fn place(function: &mut Function, loops: &[Loop]) {
    let mut constant_slots = FxHashMap::default();
    for each in loops {
        let insts: Vec<_> = each.blocks.iter().flat_map(|&block| function.layout.block_insts(block)).collect();
        let calls = insts.iter().any(|&inst| function.dfg.insts[inst].opcode().is_call());
        let room = if each.is_innermost && !calls { REGISTERS.saturating_sub(each.pressure(function)) } else { 0 };
        let end = function.layout.last_inst(each.preheader).expect("it jumps");
        let mut homes = FxHashMap::default();
        for (rank, invariant) in each.ranked_invariants(function, &insts).into_iter().enumerate() {
            let mut before = FuncCursor::new(function).at_inst(end);
            let home = match invariant {
                Invariant::Outer(_) if rank < room => continue,
                Invariant::Outer(value) => Home::Stack(save(&mut before, value)),
                Invariant::Constant(data, ty) if rank < room => Home::Register(make(&mut before, data, ty)),
                Invariant::Constant(data, _) if is_pooled(before.func, data) => continue,
                Invariant::Constant(data, ty) => {
                    if !constant_slots.contains_key(&invariant) && constant_slots.len() == MOST_CONSTANT_SLOTS {
                        continue;
                    }
                    Home::Stack(*constant_slots.entry(invariant).or_insert_with(|| {
                        before.goto_first_inst(before.func.layout.entry_block().expect("it has a body"));
                        let constant = make(&mut before, data, ty);
                        save(&mut before, constant)
                    }))
                }
            };
            homes.insert(invariant, home);
        }
        if !homes.is_empty() {
            insts.iter().for_each(|&inst| each.fetch_operands(function, inst, &homes));
        }
    }
}

fn make(at: &mut FuncCursor, data: InstructionData, ty: Type) -> Value {
    let inst = at.func.dfg.make_inst(data);
    at.func.dfg.make_inst_results(inst, ty);
    at.insert_inst(inst);
    at.func.dfg.first_result(inst)
}

fn save(at: &mut FuncCursor, value: Value) -> StackSlot {
    let slot = at.func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 4));
    let address = at.ins().stack_addr(types::I64, slot, 0);
    at.ins().store(MemFlagsData::trusted(), value, address, 0);
    slot
}

fn bits(function: &Function, data: InstructionData) -> Option<u128> {
    match data {
        InstructionData::UnaryIeee32 { imm, .. } => Some(imm.bits().into()),
        InstructionData::UnaryIeee64 { imm, .. } => Some(imm.bits().into()),
        InstructionData::UnaryConst { constant_handle, .. } => {
            function.dfg.constants.get(constant_handle).as_slice().try_into().ok().map(u128::from_le_bytes)
        }
        _ => None,
    }
}

/// Cranelift loads a vector from its own pool if the halves differ.
fn is_pooled(function: &Function, data: InstructionData) -> bool {
    bits(function, data).is_some_and(|bits| bits >> 64 != 0 && bits.rotate_left(64) != bits)
}

fn takes_vector_register(function: &Function, value: Value) -> bool {
    !function.dfg.value_type(value).is_int()
}

impl Loop {
    fn invariant(&self, function: &Function, value: Value) -> Option<Invariant> {
        if !takes_vector_register(function, value) {
            return None;
        }
        let definition = function.dfg.value_def(value);
        let data = definition.inst().map(|inst| function.dfg.insts[inst]);
        if let Some((data, bits)) = data.and_then(|data| Some((data, bits(function, data)?))) {
            // Zero costs nothing, and x86 reads any constant as an operand.
            return (IS_AARCH64 && bits != 0).then(|| Invariant::Constant(data, function.dfg.value_type(value)));
        }
        let block =
            definition.inst().map_or_else(|| Some(definition.unwrap_block()), |at| function.layout.inst_block(at));
        (self.is_innermost && !self.span.contains(&block?)).then_some(Invariant::Outer(value))
    }

    /// The most used first.
    fn ranked_invariants(&self, function: &Function, insts: &[Inst]) -> Vec<Invariant> {
        let (mut ranked, mut uses) = (Vec::new(), FxHashMap::default());
        let operands = insts.iter().flat_map(|&inst| function.dfg.inst_values(inst));
        for invariant in operands.filter_map(|value| self.invariant(function, value)) {
            *uses.entry(invariant).or_insert_with(|| {
                ranked.push(invariant);
                0
            }) += 1;
        }
        ranked.sort_by_key(|invariant| Reverse(uses[invariant]));
        ranked
    }

    /// About the most vectors that change in the loop and are live at once.
    fn pressure(&self, function: &Function) -> usize {
        let (dfg, mut live, mut most) = (&function.dfg, FxHashSet::default(), 0);
        let varies =
            |&value: &Value| takes_vector_register(function, value) && self.invariant(function, value).is_none();
        for &block in self.blocks.iter().rev() {
            for inst in function.layout.block_insts(block).rev() {
                dfg.inst_results(inst).iter().for_each(|result| _ = live.remove(result));
                live.extend(dfg.inst_values(inst).filter(varies));
                most = live.len().max(most);
            }
            dfg.block_params(block).iter().for_each(|param| _ = live.remove(param));
        }
        most
    }

    fn fetch_operands(&self, function: &mut Function, inst: Inst, homes: &FxHashMap<Invariant, Home>) {
        let mut operands: Vec<_> = function.dfg.inst_values(inst).collect();
        for operand in &mut operands {
            let ty = function.dfg.value_type(*operand);
            match self.invariant(function, *operand).and_then(|invariant| homes.get(&invariant)) {
                Some(&Home::Register(value)) => *operand = value,
                Some(&Home::Stack(slot)) => {
                    let mut before = FuncCursor::new(function).at_inst(inst);
                    before.use_srcloc(inst);
                    let address = before.ins().stack_addr(types::I64, slot, 0);
                    *operand = before.ins().load(ty, MemFlagsData::trusted(), address, 0);
                }
                None => {}
            }
        }
        function.dfg.overwrite_inst_values(inst, operands.into_iter());
    }
}

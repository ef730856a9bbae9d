//! Writes a function whose registers are allocated, with its cold blocks last and no jump to a jump.

use cranelift_entity::PrimaryMap;
use iced_x86::{Code, MemoryOperand, Register};
use regalloc2::{Allocation, Block, Edit, InstOrEdit, Output, PReg};
use rustc_hash::FxHashSet;

use super::assembler::{self, Assembler, Resolved, on_stack};
use super::machine::{Address, Encoded, Flags, INT, Machine, Slot, Step, VECTOR};
use super::opcodes::{VMOVUPS, VMOVUPS_OUT};
use crate::ir::{FuncId, Span};

/// What the platform's calling convention asks the entry to keep.
const CALLEE_SAVED: [usize; 6] = [3, 5, 12, 13, 14, 15];

pub struct Emitter<'a> {
    pub out: &'a mut Assembler,
    pub machine: &'a Machine,
    pub allocation: &'a Output,
    pub narrow_moves: FxHashSet<(usize, usize)>,
    /// Where the earlier functions start.
    pub callees: &'a PrimaryMap<FuncId, usize>,
    pub host_stub: usize,
    /// Where this function's constants start.
    pub constants: usize,
    pub is_entry: bool,
    pub lines: &'a mut Vec<(usize, Span)>,
}

impl Emitter<'_> {
    /// Gives the size of the function's frame.
    pub fn emit(mut self) -> Result<usize, String> {
        let blocks = &self.machine.blocks;
        let saved: Vec<_> =
            CALLEE_SAVED.iter().filter(|_| self.is_entry).map(|&number| PReg::new(number, INT)).collect();
        let spills = 8 * self.allocation.num_spillslots;
        self.out.enter(spills, &saved, Register::RAX)?;

        let destinations = self.destinations();
        let mut order: Vec<_> = (0..blocks.len()).filter(|&block| destinations[block] == block).collect();
        order.sort_by_key(|&block| blocks[block].is_cold);
        let (mut starts, mut jumps) = (vec![0; blocks.len()], Vec::new());
        for (at, &block) in order.iter().enumerate() {
            if blocks[block].starts_inner_loop && !blocks[block].is_cold {
                self.out.align(32);
            }
            starts[block] = self.out.here();
            let (successor, next) =
                (|index: usize| destinations[blocks[block].succs[index].index()], order.get(at + 1).copied());
            let last = match self.body(block)? {
                Step::Return => {
                    if self.is_entry {
                        self.out.put(Code::VEX_Vzeroupper, &[])?;
                    }
                    self.out.leave(spills, &saved)?;
                    continue;
                }
                Step::Branch(condition)
                    if Some(successor(0)) == next || (blocks[successor(1)].is_cold && Some(successor(1)) != next) =>
                {
                    jumps.push((self.out.jump(Some(condition.opposite())), successor(1)));
                    successor(0)
                }
                Step::Branch(condition) => {
                    jumps.push((self.out.jump(Some(condition)), successor(0)));
                    successor(1)
                }
                _ => successor(0),
            };
            if Some(last) != next {
                jumps.push((self.out.jump(None), last));
            }
        }
        jumps.into_iter().for_each(|(jump, block)| self.out.aim(jump, starts[block]));
        Ok(assembler::frame_size(spills, &saved) + 128)
    }

    /// Where control really goes on at each block: past those that only jump.
    fn destinations(&self) -> Vec<usize> {
        let blocks = &self.machine.blocks;
        let mut destinations: Vec<_> = (0..blocks.len()).collect();
        let is_empty = |block: usize| {
            block > 0
                && blocks[block].succs.len() == 1
                && self.allocation.block_insts_and_edits(self.machine, Block::new(block)).count() == 1
        };
        // An empty loop header stays, so that no chain goes round.
        let is_header = |block: usize| blocks[block].preds.iter().any(|pred| pred.index() >= block);
        for block in (0..blocks.len()).rev().filter(|&block| is_empty(block) && !is_header(block)) {
            destinations[block] = destinations[blocks[block].succs[0].index()];
        }
        destinations
    }

    /// Writes a block up to its last step, and gives that.
    fn body(&mut self, block: usize) -> Result<Step, String> {
        let mut last = Step::Return;
        for (index, item) in self.allocation.block_insts_and_edits(self.machine, Block::new(block)).enumerate() {
            let inst = match item {
                InstOrEdit::Inst(inst) => inst,
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    self.copy(to, from, self.narrow_moves.contains(&(block, index)))?;
                    continue;
                }
            };
            let (data, allocations) = (&self.machine.insts[inst.index()], self.allocation.inst_allocs(inst));
            if self.lines.last().is_none_or(|&(_, span)| span != data.span) {
                self.lines.push((self.out.here(), data.span));
            }
            let mut starts = smallvec::SmallVec::<[usize; 8]>::new();
            for step in &self.machine.steps[data.steps.clone()] {
                match step {
                    Step::Plain(encoded) => {
                        starts.push(self.out.here());
                        self.plain(encoded, allocations)?;
                    }
                    Step::RetryUnlessEqual(count) => {
                        let jump = self.out.jump(Some(Flags::NotEqual));
                        self.out.aim(jump, starts[starts.len() - count]);
                    }
                    Step::Call(callee) => self.out.call(self.callees[*callee]),
                    Step::CallHost => self.out.call(self.host_stub),
                    Step::Branch(_) | Step::Jump | Step::Return => last = step.clone(),
                }
            }
        }
        Ok(last)
    }

    fn copy(&mut self, to: Allocation, from: Allocation, is_narrow: bool) -> Result<(), String> {
        let class = from.as_reg().or(to.as_reg()).expect("a move has a register").class();
        if class == VECTOR && is_narrow {
            let low = |preg| Resolved::Register(assembler::register(preg, 16));
            let code = if to.is_stack() { VMOVUPS_OUT } else { VMOVUPS }.code(self.out.evex, 16);
            return self.out.put(code, &[to, from].map(|at| at.as_reg().map_or_else(|| spilled(at), low)));
        }
        let [to, from] = [to, from].map(|at| at.as_reg().map_or_else(|| spilled(at), |preg| self.out.whole(preg)));
        self.out.copy(class, to, from)
    }

    fn plain(&mut self, encoded: &Encoded, allocations: &[Allocation]) -> Result<(), String> {
        let named = |(operand, bytes): (u8, u8)| {
            allocations[usize::from(operand)].as_reg().map(|preg| assembler::register(preg, bytes))
        };
        let place = |&slot: &Slot| match slot {
            Slot::Register(operand) => {
                named(operand).map_or_else(|| spilled(allocations[usize::from(operand.0)]), Resolved::Register)
            }
            Slot::Immediate(number) => Resolved::Immediate(number),
            Slot::Fixed(register) => Resolved::Register(register),
            Slot::Memory(Address { base, index, scale, displacement, is_constant, broadcasts }) => {
                let [base, index] = [base, index].map(|part| part.and_then(named).unwrap_or_default());
                let (base, displacement) = if is_constant {
                    (Register::RIP, self.constants as i64 + i64::from(displacement))
                } else {
                    (base, displacement.into())
                };
                let size = if is_constant || base == Register::None { 8 } else { u32::from(displacement != 0) };
                Resolved::Memory(MemoryOperand::new(
                    base,
                    index,
                    scale.into(),
                    displacement,
                    size,
                    broadcasts,
                    Register::None,
                ))
            }
        };
        let places: smallvec::SmallVec<[_; 4]> = encoded.slots.iter().map(place).collect();
        let mut inst = assembler::instruction(encoded.code, &places).map_err(|error| error.to_string())?;
        if let Some((operand, zeroes)) = encoded.mask {
            inst.set_op_mask(named((operand, 8)).unwrap_or_default());
            inst.set_zeroing_masking(zeroes);
        }
        inst.set_has_lock_prefix(encoded.is_locked);
        self.out.encode(&inst)
    }
}

fn spilled(allocation: Allocation) -> Resolved {
    on_stack(8 * allocation.as_stack().expect("it is in no register").index())
}

//! Finds the spills and reloads of vector registers that need to move only 16 bytes, as those of scalar floats do.
//!
//! The allocator does not say which value a move is for, so this is a liveness analysis of the upper bytes of real
//! registers. A stack slot counts as wide throughout if it is anywhere, so no load is wider than the store before it.

use regalloc2::{Allocation, Block, Edit, InstOrEdit, OperandKind, Output, PRegSet};
use rustc_hash::FxHashSet;

use super::machine::{Machine, VECTOR};

/// Each as its block, and its index among the instructions and edits there.
pub fn narrow_moves(machine: &Machine, allocation: &Output) -> FxHashSet<(usize, usize)> {
    let mut narrow = FxHashSet::default();
    let mut wide = Wide { registers: PRegSet::empty(), slots: vec![false; allocation.num_spillslots], changed: true };
    let (mut at_start, mut items) = (vec![PRegSet::empty(); machine.blocks.len()], Vec::new());
    let has_candidates =
        machine.vector_bytes > 16 && allocation.num_spillslots > 0 && machine.is_narrow.contains(&true);
    while has_candidates && std::mem::take(&mut wide.changed) {
        narrow.clear();
        for (block, data) in machine.blocks.iter().enumerate().rev() {
            wide.registers = data.succs.iter().fold(PRegSet::empty(), |all, succ| all | at_start[succ.index()]);
            items.extend(allocation.block_insts_and_edits(machine, Block::new(block)));
            while let Some(item) = items.pop() {
                match item {
                    InstOrEdit::Edit(&Edit::Move { from, to }) if wide.overwrite(to) => wide.read(from),
                    InstOrEdit::Edit(_) => _ = narrow.insert((block, items.len())),
                    InstOrEdit::Inst(inst) => {
                        let operands = machine.insts[inst.index()].operands.iter().zip(allocation.inst_allocs(inst));
                        let vectors = operands.filter(|(operand, _)| operand.class() == VECTOR);
                        for (_, &place) in vectors.clone().filter(|(operand, _)| operand.kind() == OperandKind::Def) {
                            wide.overwrite(place);
                        }
                        for (operand, &place) in vectors {
                            if operand.kind() == OperandKind::Use && !machine.is_narrow[operand.vreg().vreg()] {
                                wide.read(place);
                            }
                        }
                    }
                }
            }
            wide.changed |= std::mem::replace(&mut at_start[block], wide.registers) != wide.registers;
        }
    }
    narrow
}

/// The places whose upper bytes may yet be read.
struct Wide {
    registers: PRegSet,
    slots: Vec<bool>,
    changed: bool,
}

impl Wide {
    fn read(&mut self, place: Allocation) {
        place.as_reg().into_iter().for_each(|preg| self.registers.add(preg));
        if let Some(slot) = place.as_stack() {
            self.changed |= !std::mem::replace(&mut self.slots[slot.index()], true);
        }
    }

    /// Returns whether the upper bytes that are written matter.
    fn overwrite(&mut self, place: Allocation) -> bool {
        let Some(preg) = place.as_reg() else { return place.as_stack().is_some_and(|slot| self.slots[slot.index()]) };
        let is_wide = self.registers.contains(preg);
        self.registers.remove(preg);
        is_wide
    }
}

//! Makes a traced launch mark the bytes of global memory that it touches. Other launches get no code from here.
//!
//! ```text
//! x = load.i32 p    =>    marks = load.ptr monitor.table[p.object].read
//!                         old = load.i32 marks + p.offset
//!                         if old lacks a mark: store marks + p.offset, four marks
//!                         x = load.i32 p
//! ```
//!
//! The test keeps threads that read the same bytes from fighting over the cache line of their marks.
//!
//! Bytes that the launch has written already get no mark for a read. So what counts as read is what it takes from
//! before its start, and the write conflicts with all that the read would.

use super::Instrumenter;
use super::access::CheckedAccess;
use super::taint::bits_type;
use crate::check::analysis::accesses::data;
use crate::check::analysis::points_to::Root;
use crate::check::monitor::footprint::{TABLE_OFFSET, TableEntry};
use crate::check::plan::MarkedUse;
use crate::check::shadow::marks::{MARKED, Mode, PLACES};
use crate::ir::{Access, Emit, Function, Space, Type, Value};

/// So far into a kernel, an access of an untraced launch can be found to be sure.
const BLOCKS_SEARCHED: usize = 64;
const INSTRUCTIONS_SEARCHED: usize = 4096;

/// An integer of this type with a byte in all its bytes.
fn repeated(byte: u8, ty: Type) -> u64 {
    u64::from_ne_bytes([byte; 8]) >> (64 - 8 * ty.bytes())
}

impl Instrumenter<'_> {
    pub(super) fn mark_access(&mut self, CheckedAccess { flat, run, class, bounds, .. }: CheckedAccess) {
        let mode = match (run.writes, run.atomic) {
            (true, Some(_)) => Mode::Atomic,
            (true, None) => Mode::Write,
            // These are how kernels read what atomic operations write.
            (false, atomic) if atomic.is_some() || run.access.volatile || class.is_swapped => return,
            (false, _) => Mode::Read,
        };
        let Some(leader) = class.leader.filter(|_| class.is_global()) else { return };
        let leading = &self.points_to.objects[leader];
        if matches!(leading.root, Root::Global(_)) && !class.is_written && leading.space == Space::Constant {
            return;
        }
        let is_only_class = self.points_to.classes(run.pointer, run.access.space).len() == 1;
        if (is_only_class || self.plan.is_traced())
            && let Some(mark) = self.note_use(run.members[0], leader, mode)
        {
            let types: Vec<_> = run.members.iter().map(|&member| bits_type(flat.ty(data(flat, member)))).collect();
            let entry = self.entry_of(bounds.object);
            self.mark(entry, mode, class.is_written, bounds.offset, mark, &types);
        }
    }

    /// A texel has its mark in its first byte.
    pub(super) fn mark_texel(&mut self, CheckedAccess { run, class, bounds, .. }: CheckedAccess) {
        let mode = if run.writes { Mode::Write } else { Mode::Read };
        if let Some(mark) = class.leader.and_then(|leader| self.note_use(run.members[0], leader, mode)) {
            let entry = self.entry_of(bounds.object);
            self.mark(entry, mode, class.is_written, bounds.offset, mark, &[Type::I8]);
        }
    }

    /// Whether every work-item that ends has executed an instruction. It may miss that, but never claims it falsely.
    fn is_unavoidable(&self, instruction: Value) -> bool {
        let (mut passed, mut ahead, mut budget) = (Vec::new(), vec![Function::ENTRY], INSTRUCTIONS_SEARCHED);
        for &block in self.code.blocks.iter().take(BLOCKS_SEARCHED) {
            let data = &self.code.function.blocks[block];
            ahead.retain(|&other| other != block);
            // No other edge leads out of the blocks so far, and none of them returns.
            if ahead.is_empty() {
                if data.insts.iter().take(budget).any(|&value| value == instruction) {
                    return true;
                }
                budget = budget.saturating_sub(data.insts.len());
            }
            if data.exit.edges().is_empty() {
                break;
            }
            passed.push(block);
            ahead.extend(data.exit.edges().iter().map(|edge| edge.to).filter(|to| !passed.contains(to)));
        }
        false
    }

    /// Puts a use into the plan and gives its mark. An untraced launch has no marks, and only uses that are sure.
    fn note_use(&mut self, instruction: Value, leader: usize, mode: Mode) -> Option<u8> {
        let is_known = || self.plan.marked.iter().any(|known| (known.leader, known.mode) == (leader, mode));
        if !self.plan.is_traced() && (is_known() || !self.is_unavoidable(instruction)) {
            return None;
        }
        let (span, marked) = (self.b.span, &mut self.plan.marked);
        let index = marked.iter().position(|known| (known.leader, known.mode) == (leader, mode)).unwrap_or_else(|| {
            marked.push(MarkedUse { leader, mode, places: vec![self.plan.span] });
            marked.len() - 1
        });
        let places = &mut marked[index].places;
        let number = places.iter().position(|&place| place == span).or_else(|| {
            (places.len() < PLACES).then(|| {
                places.push(span);
                places.len() - 1
            })
        });
        self.plan.is_traced().then_some(MARKED | number.unwrap_or(0) as u8)
    }

    /// The address of an object's entry in the monitor's table.
    fn entry_of(&mut self, object: Value) -> Value {
        let monitor = self.b.bitcast(self.monitor, Type::PTR);
        let table = self.b.load(Type::PTR, monitor, Access::new(Space::Constant).at(TABLE_OFFSET));
        let object = self.b.resize(object, Type::I64, false);
        self.b.offset(table, object, size_of::<TableEntry>() as u64)
    }

    /// Marks consecutive scalars.
    fn mark(&mut self, entry: Value, mode: Mode, is_written: bool, offset: Value, mark: u8, types: &[Type]) {
        let mut address_for = |mode: Mode| {
            let marks = self.b.load(Type::PTR, entry, Access::new(Space::Constant).at(8 * mode as i32));
            self.b.offset(marks, offset, 1)
        };
        let (address, written) =
            (address_for(mode), (mode == Mode::Read && is_written).then(|| address_for(Mode::Write)));
        let scalars = types.iter().scan(0, |at, &ty| {
            *at += ty.bytes() as i32;
            Some((ty, Access::new(Space::Global).at(*at - ty.bytes() as i32)))
        });
        let mut is_new = self.b.constant(Type::BOOL, 0);
        for (ty, access) in scalars.clone() {
            let (mut old, all) = (self.b.load(ty, address, access), self.b.constant(ty, repeated(MARKED, ty)));
            if let Some(written) = written {
                let written = self.b.load(ty, written, access);
                old = self.b.or(old, written);
            }
            let present = self.b.and(old, all);
            let lacks = self.b.unequal(present, all);
            is_new = self.b.or(is_new, lacks);
        }
        self.when(is_new, |this| {
            for (ty, access) in scalars {
                let marks = this.b.constant(ty, repeated(mark, ty));
                this.b.store(address, marks, access);
            }
        });
    }
}

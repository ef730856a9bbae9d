//! Structs, unions and arrays, which live in memory: their values, copies and initialisers.

use super::Lowering;
use super::place::{LocalStorage, MemoryPlace};
use crate::clc::limits::with_stack;
use crate::clc::tree::{Data, Initializer, Kind, LocalId, Node};
use crate::clc::types::Type;
use crate::ir::{self, Claim, Emit, Linkage, Space, Values};

/// An aggregate of more scalars than this is copied by a loop.
const UNROLLED_LEAVES: u64 = 256;

/// A private table of more constants than this is worth sharing between work-items.
const SMALL_TABLE: u64 = 4;

impl<'a> Lowering<'a, '_> {
    pub(super) fn temporary(&mut self, ty: Type) -> MemoryPlace {
        MemoryPlace::new(self.b.slot("temporary", ty.stride(), ty.align()), Space::Private, ty.align())
    }

    /// Memory that holds the value, at least until the next side effect.
    pub(super) fn aggregate(&mut self, node: Node<'a>) -> MemoryPlace {
        with_stack(|| match node.kind {
            Kind::Load(place) => self.memory(place),
            Kind::Comma(first, second) => {
                self.effect(first);
                self.aggregate(second)
            }
            Kind::Statements(statements, value) => {
                self.statements(statements);
                self.aggregate(value)
            }
            Kind::Assign(target, value, _) => {
                let (target, value) = (self.memory(target), self.aggregate(value));
                self.at(node.at);
                self.copy(target, Some(value), node.ty);
                target
            }
            Kind::Conditional(parts) => {
                let result = self.temporary(node.ty);
                self.choose(parts, |this, arm| this.store(result, arm));
                result
            }
            Kind::Call(callee, arguments) => {
                let result = self.temporary(node.ty);
                self.call(callee, Some(result.pointer), arguments, node.at);
                result
            }
            _ => unreachable!("no other operation gives an aggregate"),
        })
    }

    /// Evaluates a value of any type into memory.
    pub(super) fn store(&mut self, target: MemoryPlace, value: Node<'a>) {
        if value.ty.is_aggregate() {
            let source = self.aggregate(value);
            self.at(value.at);
            self.copy(target, Some(source), value.ty);
        } else {
            let (values, cells) = (self.values(value), self.memory_cells(target, value.ty));
            self.at(value.at);
            self.write(&cells, &values);
        }
    }

    /// Copies an object, or with no source clears it.
    pub(super) fn copy(&mut self, to: MemoryPlace, from: Option<MemoryPlace>, ty: Type) {
        let as_members = |place| MemoryPlace { is_member: ty.holds_records(), ..place };
        let (to, from) = (as_members(to), from.map(as_members));
        if ty.leaves() > UNROLLED_LEAVES {
            let piece = ty.align().min(8);
            let (to, from) = (self.access(to, piece), from.map(|from| self.access(from, piece)));
            return self.b.copy_bytes(to, from, ty.stride(), ty.align());
        }
        let (is_raw, mut copied) = (!ty.is_used_whole(), Values::new());
        ty.for_each_leaf(0, &mut |offset, leaf| {
            let value = match from.map(|from| self.access(from.at(offset), ty.align())) {
                Some((pointer, access)) => self.b.load(leaf, pointer, access),
                None => self.b.constant(leaf, 0),
            };
            let (pointer, access) = self.access(to.at(offset), ty.align());
            self.b.store(pointer, value, ir::Access { is_raw, ..access });
            copied.push(value);
        });
        if !is_raw && to.space == Space::Global {
            self.b.claim(Claim::Copied, &copied);
        }
    }

    pub(super) fn initialize(&mut self, id: LocalId, initializer: &Initializer<'a>) {
        let local = &self.program.locals[id];
        let ty = local.ty.ty;
        if let (false, &[(_, value)]) = (ty.is_aggregate(), initializer.parts) {
            let (values, cells) = (self.values(value), self.local_cells(id));
            self.at(local.at);
            return self.write(&cells, &values);
        }
        self.at(local.at);
        let never_changes = !local.is_addressed && !local.is_written && self.locals[id].is_none();
        let count: u64 = initializer.parts.iter().map(|(_, value)| value.value_count()).sum();
        let is_worth_a_table = count > if never_changes { SMALL_TABLE } else { UNROLLED_LEAVES };
        match is_worth_a_table.then(|| self.table(id, initializer)).flatten() {
            Some(table) if never_changes => self.locals[id] = Some(LocalStorage::Memory(table)),
            table => {
                let memory = MemoryPlace { is_member: ty.holds_records(), ..self.local_memory(id) };
                if table.is_some() || initializer.has_gaps {
                    self.copy(memory, table, ty);
                }
                for &(offset, value) in initializer.parts.iter().filter(|_| table.is_none()) {
                    self.store(memory.at(offset), value);
                }
            }
        }
    }

    /// Puts an initialiser into constant memory, if it is all numbers.
    fn table(&mut self, id: LocalId, initializer: &Initializer<'a>) -> Option<MemoryPlace> {
        let (local, mut data) = (&self.program.locals[id], Data::default());
        self.program.serialize(initializer, 0, &mut data).ok().filter(|()| data.addresses.is_empty())?;
        let global = self.module.globals.push(ir::Global {
            name: local.name.into(),
            linkage: Linkage::Internal,
            space: Space::Constant,
            size: local.ty.ty.stride(),
            align: local.ty.align(),
            bytes: data.bytes,
            relocations: Vec::new(),
            span: self.b.span,
        });
        Some(MemoryPlace::new(self.b.global(global), Space::Constant, local.ty.align()))
    }
}

//! Where objects are, and reading and writing scalars and vectors there.

use smallvec::SmallVec;

use super::Lowering;
use crate::clc::limits::with_stack;
use crate::clc::tree::{Kind, LocalId, Node};
use crate::clc::types::{Type, in_memory};
use crate::ir::{self, Access, Claim, Emit, Op, Space, Value, Values, Var};

#[derive(Clone, Copy)]
pub struct MemoryPlace {
    pub pointer: Value,
    /// Bytes beyond the pointer.
    pub offset: u64,
    pub space: Space,
    /// What the source promises about the address, with the offset.
    pub align: u32,
    pub is_volatile: bool,
    /// It is reached as a part of a struct.
    pub is_member: bool,
}

impl MemoryPlace {
    pub fn new(pointer: Value, space: Space, align: u32) -> MemoryPlace {
        MemoryPlace { pointer, offset: 0, space, align, is_volatile: false, is_member: false }
    }

    pub fn at(self, offset: u64) -> MemoryPlace {
        MemoryPlace {
            offset: self.offset + offset,
            align: 1 << (offset | u64::from(self.align)).trailing_zeros(),
            ..self
        }
    }
}

#[derive(Clone)]
pub enum LocalStorage {
    /// One for each component of a scalar or a vector whose address is never taken.
    Variables(SmallVec<[Var; 4]>),
    Memory(MemoryPlace),
}

/// Where one component is.
#[derive(Clone, Copy)]
enum ComponentPlace {
    Variable(Var),
    Memory(Value, Access),
    /// The fourth component of a vector of three.
    Padding,
}

/// Where a scalar or a vector is.
#[derive(Clone)]
pub struct ValuePlace {
    ty: ir::Type,
    cells: SmallVec<[ComponentPlace; 4]>,
    /// Narrows the place to one of the cells.
    index: Option<Value>,
}

/// What an index into a vector or a row must satisfy. Whole variables and members have bounds of their own, and a
/// pointer to an array of one element stands for as many as were allocated.
fn index_claim(whole: Node) -> Option<Claim> {
    let Type::Array(array) = whole.ty else { return Some(Claim::Component(whole.ty.components().1 as u32)) };
    let length = u32::try_from(array.length?).ok()?;
    (matches!(whole.kind, Kind::Element(..)) || (matches!(whole.kind, Kind::Deref(_)) && length > 1))
        .then_some(Claim::Subscript(length))
}

impl<'a> Lowering<'a, '_> {
    fn is_in_variables(&self, id: LocalId) -> bool {
        let local = &self.program.locals[id];
        !local.is_addressed && !local.ty.ty.is_aggregate()
    }

    /// A jump may pass over a declaration, so storage is made on first use.
    pub(super) fn local_memory(&mut self, id: LocalId) -> MemoryPlace {
        if let Some(LocalStorage::Memory(memory)) = self.locals[id] {
            return memory;
        }
        let (local, here) = (&self.program.locals[id], self.b.span);
        self.at(local.at);
        let slot = self.b.slot(local.name, local.ty.ty.stride(), local.ty.align());
        self.b.span = here;
        let memory = MemoryPlace::new(slot, Space::Private, local.ty.align());
        self.locals[id] = Some(LocalStorage::Memory(memory));
        memory
    }

    pub(super) fn local_cells(&mut self, id: LocalId) -> ValuePlace {
        let ty = self.program.locals[id].ty.ty;
        if !self.is_in_variables(id) {
            let memory = self.local_memory(id);
            return self.memory_cells(memory, ty);
        }
        let (lane, count) = ty.components();
        let declare = || LocalStorage::Variables((0..count).map(|_| self.b.declare(lane)).collect());
        let cells = match self.locals[id].get_or_insert_with(declare) {
            LocalStorage::Variables(variables) => variables.iter().copied().map(ComponentPlace::Variable).collect(),
            LocalStorage::Memory(_) => SmallVec::new(),
        };
        ValuePlace { ty: lane, cells, index: None }
    }

    /// Forgets what variables held on an earlier pass through their declaration, so that no loop carries it.
    pub(super) fn forget(&mut self, id: LocalId) {
        if self.is_in_variables(id) {
            let cells = self.local_cells(id);
            let nothing = Values::from_elem(self.b.undef(cells.ty), cells.cells.len());
            self.write(&cells, &nothing);
        } else {
            self.claim_life(id, Claim::Declared);
        }
    }

    /// A variable that keeps its first value and has no pointer to it needs no claim, and may need no memory.
    pub(super) fn claim_life(&mut self, id: LocalId, claim: Claim) {
        let local = &self.program.locals[id];
        if local.is_addressed || (local.is_written && claim == Claim::Declared) {
            let slot = self.local_memory(id).pointer;
            self.b.claim(claim, &[slot]);
        }
    }

    pub(super) fn address(&mut self, memory: MemoryPlace) -> Value {
        if memory.offset == 0 { memory.pointer } else { self.b.offset(memory.pointer, memory.offset, 1) }
    }

    /// The operands of a load or a store that promises no more than `align`.
    pub(super) fn access(&mut self, memory: MemoryPlace, align: u32) -> (Value, Access) {
        let access = Access {
            align: memory.align.min(align).min(128) as u8,
            volatile: memory.is_volatile,
            is_member: memory.is_member,
            ..Access::new(memory.space)
        };
        // Half the range is left for what later passes add to the offset.
        match i32::try_from(memory.offset) {
            Ok(offset) if offset < i32::MAX / 2 => (memory.pointer, access.at(offset)),
            _ => (self.address(memory), access),
        }
    }

    pub(super) fn memory_cells(&mut self, memory: MemoryPlace, ty: Type) -> ValuePlace {
        let (lane, count) = ty.components();
        let is_member = memory.is_member || (count == 3 && memory.space != Space::Global);
        let (pointer, first) = self.access(MemoryPlace { is_member, ..memory }, ty.align());
        let align = first.align.min(lane.bytes() as u8);
        let later = |index: i32| Access { align, ..first.at(first.offset + index * lane.bytes() as i32) };
        let cells = (0..count as i32)
            .map(|index| ComponentPlace::Memory(pointer, if index == 0 { first } else { later(index) }));
        ValuePlace { ty: lane, cells: cells.collect(), index: None }
    }

    /// Evaluates a place in memory that is about to be accessed, or a value that is an aggregate.
    pub(super) fn memory(&mut self, node: Node<'a>) -> MemoryPlace {
        self.locate(node, true)
    }

    /// An address that is only taken may lie past its row, and lead on through all rows.
    fn locate(&mut self, node: Node<'a>, is_accessed: bool) -> MemoryPlace {
        let Some(qualifiers) = node.place else { return self.aggregate(node) };
        let memory = with_stack(|| match node.kind {
            Kind::Local(id) => self.local_memory(id),
            Kind::Literal(id, initializer) => {
                self.initialize(id, initializer);
                self.local_memory(id)
            }
            Kind::Global(id) => {
                let (ty, global) = (self.program.globals[id].ty, self.global(id));
                MemoryPlace::new(self.b.global(global), ty.space(), ty.align())
            }
            Kind::Deref(pointer) if let Type::Pointer(pointee) = pointer.ty => {
                MemoryPlace::new(self.scalar(pointer), pointee.space(), pointee.align())
            }
            Kind::Field(record, offset, _) => {
                // A union is how programs get at the words of a struct.
                let is_member = matches!(record.ty, Type::Record(record) if !record.is_union);
                MemoryPlace { is_member, ..self.locate(record, is_accessed).at(offset) }
            }
            Kind::Element(whole, index) | Kind::Component(whole, index) => {
                let (claim, whole) = (index_claim(whole), self.array_start(whole, is_accessed));
                let (stride, index) = (node.ty.stride(), self.scalar(index));
                self.at(node.at);
                let pointer = self.b.offset(whole.pointer, index, stride);
                claim.filter(|_| is_accessed).into_iter().for_each(|claim| self.b.claim(claim, &[index, pointer]));
                MemoryPlace { pointer, offset: whole.offset, ..whole.at(stride) }
            }
            _ => unreachable!("the checker gives no other place an address"),
        });
        MemoryPlace { is_volatile: qualifiers.is_volatile, ..memory }
    }

    /// Like `memory`, but an array inside a struct becomes the bound of what is reached through the pointer.
    pub(super) fn array_start(&mut self, node: Node<'a>, is_accessed: bool) -> MemoryPlace {
        let memory = self.locate(node, is_accessed);
        match (node.kind, u32::try_from(node.ty.stride())) {
            (Kind::Field(_, _, true), Ok(size)) => {
                self.at(node.at);
                let start = self.address(memory);
                MemoryPlace { pointer: self.b.emit(Op::Member { size }, ir::Type::PTR, &[start]), offset: 0, ..memory }
            }
            _ => memory,
        }
    }

    /// Evaluates a place that holds a scalar or a vector.
    pub(super) fn cells(&mut self, node: Node<'a>) -> ValuePlace {
        match node.kind {
            Kind::Local(id) if self.is_in_variables(id) => self.local_cells(id),
            Kind::Literal(id, initializer) => {
                self.initialize(id, initializer);
                self.local_cells(id)
            }
            Kind::Swizzle(vector, lanes) => {
                let whole = with_stack(|| self.cells(vector));
                let cells = lanes
                    .iter()
                    .map(|&lane| whole.cells.get(usize::from(lane)).copied().unwrap_or(ComponentPlace::Padding));
                ValuePlace { cells: cells.collect(), ..whole }
            }
            Kind::Component(vector, index) if self.has_no_address(vector) => {
                let whole = with_stack(|| self.cells(vector));
                let index = self.scalar(index);
                self.at(node.at);
                self.b.claim(Claim::Component(whole.cells.len() as u32), &[index]);
                ValuePlace { index: Some(index), ..whole }
            }
            _ => {
                let memory = self.memory(node);
                self.memory_cells(memory, node.ty)
            }
        }
    }

    fn has_no_address(&self, vector: Node) -> bool {
        match vector.kind {
            Kind::Local(id) | Kind::Literal(id, _) => self.is_in_variables(id),
            kind => matches!(kind, Kind::Swizzle(..)),
        }
    }

    fn read_all(&mut self, place: &ValuePlace) -> Values {
        let read = |&cell: &ComponentPlace| match cell {
            ComponentPlace::Variable(variable) => self.b.get(variable),
            ComponentPlace::Padding => self.b.undef(place.ty),
            ComponentPlace::Memory(pointer, access) => {
                let value = self.b.load(in_memory(place.ty), pointer, access);
                if place.ty.is_bool() { self.b.unequal(value, 0) } else { value }
            }
        };
        place.cells.iter().map(read).collect()
    }

    pub(super) fn read(&mut self, place: &ValuePlace) -> Values {
        let values = self.read_all(place);
        match place.index {
            Some(index) => Values::from_slice(&[self.b.extract(&values, index)]),
            None => values,
        }
    }

    pub(super) fn write(&mut self, place: &ValuePlace, values: &[Value]) {
        let merged = place.index.map(|index| {
            let old = self.read_all(place);
            self.b.insert(&old, index, values[0])
        });
        for (&cell, &value) in place.cells.iter().zip(merged.as_deref().unwrap_or(values)) {
            match cell {
                ComponentPlace::Variable(variable) => self.b.set(variable, value),
                ComponentPlace::Padding => {}
                ComponentPlace::Memory(pointer, access) => {
                    let value = self.b.resize(value, in_memory(place.ty), false);
                    self.b.store(pointer, value, access);
                }
            }
        }
    }
}

//! A private object in which a work-item keeps what its checks cannot have as plain values: the state that subroutines
//! share with the kernel, and a table of objects.
//!
//! The table serves subroutines, which cannot name the kernel's objects nor it theirs, and kernels with so many wild
//! targets that a comparison with each at every wild access would swell the code. Other kernels have no environment.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Instrumenter;
use super::clocks::Clocks;
use super::pointers::PointerBounds;
use crate::check::analysis::alias_class::{AliasClass, Segment};
use crate::check::analysis::flat::FlatKernel;
use crate::check::analysis::points_to::{PointsTo, Root};
use crate::ir::{Access, Builder, Emit, Space, Type, Value, Var};

/// The most wild targets that get a comparison each.
const MOST_COMPARED: usize = 32;

/// The environment starts with the monitor, the work-item's id, and the constants and variables of its clocks.
pub const STATE_WORDS: usize = 2 + Clocks::CONSTANTS + Clocks::VARIABLES;

/// The words of an entry of the table.
#[derive(Clone, Copy)]
enum EntryField {
    Start,
    Size,
    Object,
    SetBits,
    Cells,
    Plane,
}

const ENTRY_WORDS: usize = EntryField::Plane as usize + 1;

pub struct Environment {
    /// As the function in hand has it.
    pub address: Value,
    /// By the object's address.
    entries: FxHashMap<Value, usize>,
    /// The entries of each segment's wild targets.
    wild_targets: [Range<usize>; Segment::ALL.len()],
    /// The entry that a search has found.
    found: Var,
}

pub fn word(index: usize) -> Access {
    Access::new(Space::Private).at(8 * index as i32)
}

impl EntryField {
    fn access(self) -> Access {
        word(STATE_WORDS + self as usize)
    }
}

impl Environment {
    pub fn new(b: &mut Builder, flat: &FlatKernel, points_to: &PointsTo) -> Option<Environment> {
        if flat.subroutines.is_empty() && points_to.wild_targets.iter().map(Vec::len).sum::<usize>() <= MOST_COMPARED {
            return None;
        }
        let mut addresses = Vec::new();
        let wild_targets = points_to.wild_targets.each_ref().map(|objects| {
            addresses.extend(objects.iter().map(|&object| points_to.objects[object].address));
            addresses.len() - objects.len()..addresses.len()
        });
        // The bounds of a constant without cells are constants themselves.
        let variables = points_to.objects.iter().filter(|object| {
            let needs_arguments = object.space == Space::Global || (object.class.is_global() && object.class.has_cells);
            matches!(object.root, Root::Global(_)) && needs_arguments && !object.is_wild_target
        });
        addresses.extend(variables.map(|object| object.address));
        let address = b.slot("environment", 8 * (STATE_WORDS + ENTRY_WORDS * addresses.len()) as u64, 8);
        Some(Environment {
            address,
            entries: addresses.into_iter().zip(0..).collect(),
            wild_targets,
            found: b.declare(Type::I64),
        })
    }

    fn entry(&self, b: &mut Builder, index: Value) -> Value {
        b.offset(self.address, index, 8 * ENTRY_WORDS as u64)
    }

    fn entry_of(&self, b: &mut Builder, object_address: Value) -> Option<Value> {
        let index = b.constant(Type::I64, *self.entries.get(&object_address)? as u64);
        Some(self.entry(b, index))
    }
}

impl Instrumenter<'_> {
    /// Puts the object at an address into the table, if it belongs there.
    pub(super) fn enter_object(&mut self, address: Value) {
        let Some(entry) = self.environment.as_ref().and_then(|table| table.entry_of(&mut self.b, address)) else {
            return;
        };
        let (bounds, class) = (self.bounds_of(address), self.points_to.classes(address, Space::Generic)[0]);
        let (number, back) = (self.b.bitcast(address, Type::I64), self.b.neg(bounds.offset));
        let fields = [
            (EntryField::Start, Some(self.b.add(number, back))),
            (EntryField::Size, Some(bounds.size)),
            (EntryField::Object, Some(self.b.resize(bounds.object, Type::I64, false))),
            (EntryField::SetBits, class.tracks_unset.then(|| self.b.offset(bounds.set_bits, back, 1))),
            (EntryField::Cells, class.has_cells.then_some(bounds.first_cell)),
            (EntryField::Plane, class.has_cells.then_some(bounds.plane)),
        ];
        for (field, value) in fields {
            value.into_iter().for_each(|value| self.b.store(entry, value, field.access()));
        }
    }

    /// Private objects are empty there until their lives begin.
    pub(super) fn fill_table(&mut self) {
        for object in &self.points_to.objects {
            if !matches!(object.root, Root::Slot(_)) {
                self.enter_object(object.address);
            } else if let Some(entry) =
                self.environment.as_ref().and_then(|table| table.entry_of(&mut self.b, object.address))
            {
                let zero = self.b.constant(Type::I64, 0);
                [EntryField::Start, EntryField::Size]
                    .into_iter()
                    .for_each(|field| self.b.store(entry, zero, field.access()));
            }
        }
    }

    /// The bounds of an object's start.
    fn read_entry(&mut self, entry: Value, class: AliasClass) -> PointerBounds {
        let mut bounds = self.nowhere();
        let [size, object] =
            [EntryField::Size, EntryField::Object].map(|field| self.b.load(Type::I64, entry, field.access()));
        if class.tracks_unset {
            bounds.set_bits = self.b.load(Type::PTR, entry, EntryField::SetBits.access());
        }
        if class.has_cells {
            bounds.cell = self.b.load(Type::PTR, entry, EntryField::Cells.access());
            bounds.plane = self.b.load(Type::I64, entry, EntryField::Plane.access());
        }
        let (object, segment) =
            (self.b.resize(object, Type::I32, false), self.b.number(Type::I32, class.segment as u32));
        PointerBounds { object, segment, size, high: size, first_cell: bounds.cell, ..bounds }
    }

    /// The bounds of a variable of the program, where a subroutine has to read them.
    pub(super) fn bounds_from_table(&mut self, address: Value) -> Option<PointerBounds> {
        let entry = self.environment.as_ref()?.entry_of(&mut self.b, address)?;
        Some(self.read_entry(entry, self.points_to.classes(address, Space::Generic)[0]))
    }

    /// The bounds of an address in the alias class's object that it lies in, or else in any. `None` without a table.
    pub(super) fn search_table(&mut self, address: Value, class: AliasClass) -> Option<PointerBounds> {
        let (table, b) = (self.environment.as_ref()?, &mut self.b);
        let Range { start, end } = table.wild_targets[class.segment as usize];
        let ([first, second, end, step], address) = (
            [start, start + 1, end, 1].map(|number| b.constant(Type::I64, number as u64)),
            b.bitcast(address, Type::I64),
        );
        let offset_in = |b: &mut Builder, entry| {
            let start = b.load(Type::I64, entry, EntryField::Start.access());
            b.sub(address, start)
        };
        b.set(table.found, first);
        b.count(second, end, step, |b, index| {
            let entry = table.entry(b, index);
            let (offset, size) = (offset_in(b, entry), b.load(Type::I64, entry, EntryField::Size.access()));
            let (is_inside, before) = (b.ult(offset, size), b.get(table.found));
            let found = b.select(is_inside, index, before);
            b.set(table.found, found);
        });
        let found = b.get(table.found);
        let entry = table.entry(b, found);
        let (offset, bounds) = (offset_in(b, entry), self.read_entry(entry, class));
        Some(self.moved(bounds, class, offset, 1))
    }
}

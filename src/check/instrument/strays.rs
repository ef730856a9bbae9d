//! Pointers whose object the compiler cannot tell. Each access looks for it among the objects whose addresses have got
//! out, and failing that asks the observer, which knows all allocations.

use super::Instrumenter;
use super::access::{Checked, Join};
use super::pointers::Bounds;
use crate::check::cell::chunk_plane_bytes;
use crate::check::family::Family;
use crate::check::observer::calls;
use crate::check::plan::{NO_OBJECT, REFUSED, WITHOUT_CELLS};
use crate::ir::{Emit, Op, Type, Value};

/// What is known of a stray pointer from the way in which it was computed.
#[derive(Clone, Copy)]
pub struct Lineage {
    /// The pointer before it was indexed, which says what memory was meant.
    anchor: Value,
    /// The start and the size of the array in a struct that it was made from.
    member: Option<(Value, u32)>,
}

impl Instrumenter<'_> {
    fn lineage(&self, pointer: Value) -> Lineage {
        self.lineages[pointer].unwrap_or(Lineage { anchor: pointer, member: None })
    }

    pub(super) fn derive_lineage(&mut self, value: Value) {
        let flat = &self.code.function;
        self.lineages[value] = match (flat.op(value), flat.args(value)) {
            (Op::Offset { .. }, &[from, _]) => Some(self.lineage(from)),
            (Op::Member { size }, &[from]) => Some(Lineage { member: Some((value, size)), ..self.lineage(from) }),
            _ => None,
        };
    }

    /// The bounds of an access in the object of a family that it starts in. They are empty if there is none.
    pub(super) fn look_up(&mut self, pointer: Value, offset: i32, family: Family) -> Bounds {
        let (address, mut found) = (self.b.offset(pointer, offset, 1), self.nowhere());
        let candidates = match self.search_table(address, family) {
            Some(bounds) => vec![bounds],
            None => {
                let objects = self.survey.sought[family.realm as usize].iter();
                objects.map(|&object| self.seen_from(self.survey.objects[object].address, address, family)).collect()
            }
        };
        for bounds in candidates {
            let is_inside = self.b.ult(bounds.offset, bounds.size);
            found = self.chosen(is_inside, bounds, found);
        }
        self.with_member(found, pointer, address)
    }

    fn with_member(&mut self, bounds: Bounds, pointer: Value, address: Value) -> Bounds {
        let Some((member, size)) = self.lineage(pointer).member else {
            return Bounds { low: self.b.constant(Type::I64, 0), high: bounds.size, ..bounds };
        };
        let [member, address] = [member, address].map(|pointer| self.b.bitcast(pointer, Type::I64));
        let within = self.b.sub(address, member);
        let low = self.b.sub(bounds.offset, within);
        Bounds { low, high: self.b.add(low, size), ..bounds }
    }

    /// Makes an access that lies in no object, if the observer allows it. Indirect memory has addresses for offsets.
    pub(super) fn access_indirectly(&mut self, nearest: Checked, join: &Join) {
        let (Checked { run, bounds, site, .. }, family) = (nearest, self.survey.indirect);
        let (address, anchor) = (self.b.offset(run.pointer, run.access.offset, 1), self.lineage(run.pointer).anchor);
        let answer = self.observe(&calls::INDIRECT, site, &[bounds.object, bounds.offset, address, anchor]);
        let is_allowed = self.b.unequal(answer, REFUSED);
        self.go_on_if(is_allowed, join);

        let (object, offset) = (self.b.number(Type::I32, NO_OBJECT), self.b.bitcast(address, Type::I64));
        let (cell, plane) =
            (self.b.bitcast(answer, Type::PTR), self.b.number(Type::I64, chunk_plane_bytes(family.granule())));
        let bounds = Bounds { object, offset, cell, plane, ..self.nowhere() };
        let checked = Checked { family, bounds: self.with_member(bounds, run.pointer, address), ..nearest };
        self.check_manner(checked, join);
        if family.has_cells {
            let (lacks_cells, [bare, recorded]) =
                (self.b.equal(answer, WITHOUT_CELLS), [(); 2].map(|()| self.b.new_block()));
            self.b.branch(lacks_cells, bare, recorded);
            self.b.switch_to(bare);
            let loaded = self.repeat(checked.flat, run);
            self.b.jump(join.edge(&loaded, None));
            self.b.switch_to(recorded);
        }
        self.complete(checked, join);
    }
}

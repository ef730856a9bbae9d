//! Pointers whose object the compiler cannot tell. Each access looks for it among the objects whose addresses have got
//! out, and failing that asks the monitor, which knows all allocations.
//!
//! ```text
//! p = load.ptr table    =>    p = load.ptr table
//! x = load.i32 p              offset = sub p, a
//!                             if offset < a.size: x = load.i32 p, checked as an access to a
//!                             else if host[check.indirect] p: x = load.i32 p
//!                             else: x = 0
//! ```

use super::Instrumenter;
use super::access::{CheckedAccess, Join};
use super::pointers::PointerBounds;
use crate::check::analysis::alias_class::AliasClass;
use crate::check::monitor::calls;
use crate::check::plan::{NO_OBJECT, REFUSED, WITHOUT_CELLS};
use crate::check::shadow::cell::chunk_plane_bytes;
use crate::ir::{Emit, Op, Type, Value};

/// What is known of a wild pointer from the way in which it was computed.
#[derive(Clone, Copy)]
pub struct WildBase {
    /// The pointer before it was indexed, which says what memory was meant.
    anchor: Value,
    /// The start and the size of the array in a struct that it was made from.
    member: Option<(Value, u32)>,
}

impl Instrumenter<'_> {
    fn wild_base(&self, pointer: Value) -> WildBase {
        self.wild_bases[pointer].unwrap_or(WildBase { anchor: pointer, member: None })
    }

    pub(super) fn derive_wild_base(&mut self, value: Value) {
        let flat = &self.code.function;
        self.wild_bases[value] = match (flat.op(value), flat.args(value)) {
            (Op::Offset { .. }, &[from, _]) => Some(self.wild_base(from)),
            (Op::Member { size }, &[from]) => Some(WildBase { member: Some((value, size)), ..self.wild_base(from) }),
            _ => None,
        };
    }

    /// The bounds of an access in the object of an alias class that it starts in. They are empty if there is none.
    pub(super) fn look_up(&mut self, pointer: Value, offset: i32, class: AliasClass) -> PointerBounds {
        let (address, mut found) = (self.b.offset(pointer, offset, 1), self.nowhere());
        let candidates = match self.search_table(address, class) {
            Some(bounds) => vec![bounds],
            None => {
                let objects = self.points_to.wild_targets[class.segment as usize].iter();
                objects.map(|&object| self.seen_from(self.points_to.objects[object].address, address, class)).collect()
            }
        };
        for bounds in candidates {
            let is_inside = self.b.ult(bounds.offset, bounds.size);
            found = self.chosen(is_inside, bounds, found);
        }
        self.with_member(found, pointer, address)
    }

    fn with_member(&mut self, bounds: PointerBounds, pointer: Value, address: Value) -> PointerBounds {
        let Some((member, size)) = self.wild_base(pointer).member else {
            return PointerBounds { low: self.b.constant(Type::I64, 0), high: bounds.size, ..bounds };
        };
        let [member, address] = [member, address].map(|pointer| self.b.bitcast(pointer, Type::I64));
        let within = self.b.sub(address, member);
        let low = self.b.sub(bounds.offset, within);
        PointerBounds { low, high: self.b.add(low, size), ..bounds }
    }

    /// Makes an access that lies in no object, if the monitor allows it. Indirect memory has addresses for offsets.
    pub(super) fn access_indirectly(&mut self, nearest: CheckedAccess, join: &Join) {
        let (CheckedAccess { run, bounds, site, .. }, class) = (nearest, self.points_to.indirect);
        let (address, anchor) = (self.b.offset(run.pointer, run.access.offset, 1), self.wild_base(run.pointer).anchor);
        let answer = self.call_monitor(&calls::INDIRECT, site, &[bounds.object, bounds.offset, address, anchor]);
        let is_allowed = self.b.unequal(answer, REFUSED);
        self.go_on_if(is_allowed, join);

        let (object, offset) = (self.b.number(Type::I32, NO_OBJECT), self.b.bitcast(address, Type::I64));
        let (cell, plane) =
            (self.b.bitcast(answer, Type::PTR), self.b.number(Type::I64, chunk_plane_bytes(class.granule())));
        let bounds = PointerBounds { object, offset, cell, plane, ..self.nowhere() };
        let checked = CheckedAccess { class, bounds: self.with_member(bounds, run.pointer, address), ..nearest };
        self.check_inside(checked, join);
        if class.has_cells {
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

//! The metadata of a pointer. They move with it, so a pointer may go anywhere as long as it is not followed, and an
//! address in a shadow is as plain to the widener as the address in the object.
//!
//! ```text
//! q = offset[4] p, i    =>    q = offset[4] p, i
//!                             bytes = mul i, 4
//!                             q.offset = add p.offset, bytes
//!                             q.set_bits = offset[4] p.set_bits, i
//!                             q.cell = offset[8] p.cell, i
//! ```

use super::{Instrumenter, NUMBERS};
use crate::check::analysis::alias_class::{AliasClass, Segment};
use crate::check::analysis::points_to::{Pointee, Root};
use crate::check::plan::{HiddenArgument, NO_OBJECT};
use crate::check::shadow::cell::{CELL_BYTES, plane_bytes};
use crate::ir::{ArgKind, Block, Emit, Function, Op, Space, Type, Value};

#[derive(Clone, Copy)]
pub struct PointerBounds {
    pub object: Value,
    /// That of the object, which only a pointer that can lead to several needs.
    pub segment: Value,
    pub size: Value,
    /// Bytes from the object's start, like the next two.
    pub offset: Value,
    /// The array inside a struct that the pointer was made from, or else the whole object.
    pub low: Value,
    pub high: Value,
    /// The same place in the shadow that says which bits are set.
    pub set_bits: Value,
    /// The same place in the first plane of cells, and the object's start there.
    pub cell: Value,
    pub first_cell: Value,
    pub plane: Value,
}

const TYPES: [Type; 10] =
    [Type::I32, Type::I32, Type::I64, Type::I64, Type::I64, Type::I64, Type::PTR, Type::PTR, Type::PTR, Type::I64];

impl PointerBounds {
    fn from_values(
        [object, segment, size, offset, low, high, set_bits, cell, first_cell, plane]: [Value; 10],
    ) -> PointerBounds {
        PointerBounds { object, segment, size, offset, low, high, set_bits, cell, first_cell, plane }
    }

    fn values(self) -> [Value; 10] {
        let PointerBounds { object, segment, size, offset, low, high, set_bits, cell, first_cell, plane } = self;
        [object, segment, size, offset, low, high, set_bits, cell, first_cell, plane]
    }

    pub fn map(self, map: impl FnMut(Value) -> Value) -> PointerBounds {
        PointerBounds::from_values(self.values().map(map))
    }
}

impl Instrumenter<'_> {
    /// Gives the address of each object its bounds, and returns the shadows in local memory with their sizes.
    pub(super) fn bind_objects(&mut self) -> Vec<[Value; 2]> {
        let mut local_shadows = Vec::new();
        for (index, object) in self.points_to.objects.iter().enumerate() {
            let (class, is_local) = (object.class, object.space == Space::Local);
            let [number, segment] = [index as u32, class.segment as u32].map(|number| self.b.number(Type::I32, number));
            let mut bounds = PointerBounds { object: number, segment, ..self.nowhere() };
            match (object.root, object.size.map(|size| object.red_zone(size))) {
                (Root::Slot(slot), Some(more)) => self.b.function.slots_mut()[slot].size += more,
                (Root::Global(id), Some(more)) if is_local => self.module.globals[id].size += more,
                _ => {}
            }
            let mut displacement = None;
            match object.size {
                Some(size) if object.space != Space::Global => {
                    bounds.size = self.b.number(Type::I64, size);
                    bounds.plane = self.b.number(Type::I64, plane_bytes(size, class.granule()));
                }
                _ => {
                    let extent = self.hidden(HiddenArgument::Extent(index), NUMBERS);
                    (bounds.size, bounds.plane) = (extent[0], extent[2]);
                    let is_displaced = matches!(object.root, Root::Argument(arg) if self.facts[arg].is_displaced);
                    displacement = is_displaced.then_some(extent[1]);
                }
            }
            let kind = ArgKind::Pointer(if is_local { Space::Local } else { Space::Global });
            if class.tracks_unset {
                bounds.set_bits = match (object.root, object.size) {
                    (Root::Slot(_), Some(size)) => self.b.slot("shadow", size, 8),
                    (_, Some(size)) => self.local_memory(size),
                    (_, None) => self.hidden(HiddenArgument::SetBits(index), kind)[0],
                };
                local_shadows.extend(is_local.then_some([bounds.set_bits, bounds.size]));
            }
            if class.has_cells {
                bounds.cell = match object.size.filter(|_| is_local) {
                    Some(size) => self.local_memory(3 * plane_bytes(size, class.granule())),
                    None => self.hidden(HiddenArgument::Cells(index), kind)[0],
                };
                local_shadows.extend(is_local.then(|| [bounds.cell, self.b.mul(bounds.plane, 3)]));
            }
            let bounds = PointerBounds { high: bounds.size, first_cell: bounds.cell, ..bounds };
            self.bounds[object.address] =
                Some(displacement.map_or(bounds, |bytes| self.moved(bounds, class, bytes, 1)));
        }
        local_shadows
    }

    /// The bounds within which nothing lies.
    pub(super) fn nowhere(&mut self) -> PointerBounds {
        let nothing = TYPES.map(|ty| if ty.is_ptr() { self.b.undef(ty) } else { self.b.constant(ty, 0) });
        PointerBounds { object: self.b.number(Type::I32, NO_OBJECT), ..PointerBounds::from_values(nothing) }
    }

    pub(super) fn bounds_of(&mut self, pointer: Value) -> PointerBounds {
        let is_out_of_sight = self.linear_id.is_some() && matches!(self.b.function.op(pointer), Op::GlobalAddr(_));
        let read = if is_out_of_sight { self.bounds_from_table(pointer) } else { None };
        read.or(self.bounds[pointer]).unwrap_or_else(|| self.nowhere())
    }

    /// Which shadows a pointer's metadata follow. Alias classes differ in their granules, so one that can lead to
    /// several finds its cell only when it is followed.
    fn followed(&self, pointer: Value) -> AliasClass {
        match self.points_to.classes(pointer, Space::Generic)[..] {
            [only] => only,
            ref several => {
                let mut common = AliasClass::default();
                common.tracks_unset = several.iter().any(|class| class.tracks_unset);
                common
            }
        }
    }

    fn cell_at(&mut self, bounds: PointerBounds, class: AliasClass) -> Value {
        let granules = self.b.ashr(bounds.offset, class.granule().ilog2());
        self.b.offset(bounds.first_cell, granules, CELL_BYTES)
    }

    pub(super) fn moved(
        &mut self,
        bounds: PointerBounds,
        class: AliasClass,
        index: Value,
        scale: u64,
    ) -> PointerBounds {
        let (index, scale) = match self.b.function.as_signed(index).map(|count| count.wrapping_mul(scale as i64)) {
            Some(0) => return bounds,
            Some(bytes) => {
                let unit = 1 << (bytes | i64::from(class.granule())).trailing_zeros();
                (self.b.number(Type::I64, bytes / unit), unit as u64)
            }
            None => (index, scale),
        };
        let distance = self.b.mul(index, scale);
        let mut moved = PointerBounds { offset: self.b.add(bounds.offset, distance), ..bounds };
        if class.tracks_unset {
            moved.set_bits = self.b.offset(bounds.set_bits, index, scale);
        }
        let granule = u64::from(class.granule());
        if class.has_cells && scale.is_multiple_of(granule) {
            moved.cell = self.b.offset(bounds.cell, index, scale / granule * CELL_BYTES);
        } else if class.has_cells {
            moved.cell = self.cell_at(moved, class);
        }
        moved
    }

    pub(super) fn chosen(
        &mut self,
        condition: Value,
        if_true: PointerBounds,
        if_false: PointerBounds,
    ) -> PointerBounds {
        let (a, b) = (if_true.values(), if_false.values());
        // A shadow of nothing is never reached, and leaving it out keeps the other's object known.
        PointerBounds::from_values(std::array::from_fn(|at| {
            match [a[at], b[at]].map(|value| self.b.function.op(value)) {
                [Op::Undef, _] => b[at],
                [_, Op::Undef] => a[at],
                _ => self.b.select(condition, a[at], b[at]),
            }
        }))
    }

    /// The bounds of `pointer` as seen from another, and its distance from that.
    pub(super) fn seen_from(&mut self, other: Value, pointer: Value, class: AliasClass) -> PointerBounds {
        let [from, to] = [other, pointer].map(|pointer| self.b.bitcast(pointer, Type::I64));
        let (bounds, distance) = (self.bounds_of(other), self.b.sub(to, from));
        self.moved(bounds, class, distance, 1)
    }

    /// The bounds of an array in a struct. If the struct has left an outer array, those of that one go on holding.
    fn narrowed(&mut self, outer: PointerBounds, size: u32) -> PointerBounds {
        let (low, high) = (outer.offset, self.b.add(outer.offset, size));
        if outer.high == outer.size {
            return PointerBounds { low, high, ..outer };
        }
        let fits = self.fits_member(outer, size).0;
        PointerBounds { low: self.b.select(fits, low, outer.low), high: self.b.select(fits, high, outer.high), ..outer }
    }

    /// Whether so many bytes lie in the array that the pointer was made from, their offset in it, and its size.
    pub(super) fn fits_member(&mut self, bounds: PointerBounds, bytes: u32) -> (Value, Value, Value) {
        let (within, length) = (self.b.sub(bounds.offset, bounds.low), self.b.sub(bounds.high, bounds.low));
        (self.fits(within, bytes, length), within, length)
    }

    pub(super) fn derive_bounds(&mut self, flat: &Function, value: Value) {
        match self.points_to.pointees[value] {
            Pointee::Objects(_) => {}
            Pointee::Wild => return self.derive_wild_base(value),
            Pointee::Nowhere | Pointee::Descriptor => return,
        }
        let class = self.followed(value);
        self.bounds[value] = Some(match (flat.op(value), flat.args(value)) {
            (Op::Offset { scale }, &[pointer, index]) => {
                let bounds = self.bounds_of(pointer);
                self.moved(bounds, class, index, scale.into())
            }
            (Op::Member { size }, &[pointer]) => {
                let bounds = self.bounds_of(pointer);
                self.narrowed(bounds, size)
            }
            (Op::Select, &[condition, a, b]) => {
                let (a, b) = (self.bounds_of(a), self.bounds_of(b));
                self.chosen(condition, a, b)
            }
            // Arithmetic on integers is how programs get from a member to its struct.
            _ => {
                let bounds = self.seen_from(self.points_to.ancestors[&value], value, class);
                PointerBounds { low: self.b.constant(Type::I64, 0), high: bounds.size, ..bounds }
            }
        });
    }

    /// The bounds of a pointer that is about to be followed. Their size is zero unless it leads to this alias class.
    pub(super) fn bounds_in(&mut self, class: AliasClass, pointer: Value, offset: i32) -> PointerBounds {
        if self.points_to.pointees[pointer] == Pointee::Wild {
            let found = self.look_up(pointer, offset, class);
            return if class.segment == Segment::Private { self.expired(pointer, found) } else { found };
        }
        let (bounds, followed, offset) =
            (self.bounds_of(pointer), self.followed(pointer), self.b.number(Type::I64, offset));
        let mut bounds = self.moved(bounds, followed, offset, 1);
        if followed.leader != class.leader {
            let is_there = self.b.equal(bounds.segment, class.segment as u32);
            bounds.size = self.b.select(is_there, bounds.size, 0);
            bounds.cell = if class.has_cells { self.cell_at(bounds, class) } else { bounds.cell };
        }
        self.expired(pointer, bounds)
    }

    /// Of the bounds of one access in two alias classes, those that name an object.
    pub(super) fn nearer(&mut self, a: PointerBounds, b: PointerBounds) -> PointerBounds {
        let is_found = self.b.unequal(b.object, NO_OBJECT);
        PointerBounds {
            object: self.b.select(is_found, b.object, a.object),
            offset: self.b.select(is_found, b.offset, a.offset),
            ..a
        }
    }

    /// Whether so many bytes from `offset` on lie in `0..size`.
    pub(super) fn fits(&mut self, offset: Value, bytes: u32, size: Value) -> Value {
        let starts = self.b.sub(size, bytes - 1);
        let starts = self.b.smax(starts, 0);
        self.b.ult(offset, starts)
    }

    pub(super) fn add_bounds_params(&mut self, block: Block, param: Value) {
        if let Pointee::Objects(_) = self.points_to.pointees[param] {
            self.bounds[param] = Some(PointerBounds::from_values(TYPES.map(|ty| self.b.function.add_param(block, ty))));
        }
    }

    pub(super) fn passed_bounds(&mut self, arg: Value, param: Value) -> Vec<Value> {
        self.bounds[param].map_or(Vec::new(), |_| {
            let bounds = self.bounds_of(arg);
            self.expired(arg, bounds).values().to_vec()
        })
    }
}

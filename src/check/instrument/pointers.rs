//! The companions of a pointer. They move with it, so a pointer may stray anywhere as long as it is not followed,
//! and an address in a shadow is as plain to the widener as the address in the object.

use super::{Instrumenter, NUMBERS};
use crate::check::cell::{CELL_BYTES, plane_bytes};
use crate::check::family::Family;
use crate::check::plan::{Hidden, NO_OBJECT};
use crate::check::survey::{Root, Source};
use crate::ir::{ArgKind, Block, Emit, Function, Op, Space, Type, Value};

#[derive(Clone, Copy)]
pub struct Bounds {
    pub object: Value,
    /// That of the object, which only a pointer that can lead to several needs.
    pub realm: Value,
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

impl Bounds {
    fn from_values([object, realm, size, offset, low, high, set_bits, cell, first_cell, plane]: [Value; 10]) -> Bounds {
        Bounds { object, realm, size, offset, low, high, set_bits, cell, first_cell, plane }
    }

    fn values(self) -> [Value; 10] {
        let Bounds { object, realm, size, offset, low, high, set_bits, cell, first_cell, plane } = self;
        [object, realm, size, offset, low, high, set_bits, cell, first_cell, plane]
    }

    pub fn map(self, map: impl FnMut(Value) -> Value) -> Bounds {
        Bounds::from_values(self.values().map(map))
    }
}

impl Instrumenter<'_> {
    /// Gives the address of each object its bounds, and returns the shadows in local memory with their sizes.
    pub(super) fn bind_objects(&mut self) -> Vec<[Value; 2]> {
        let mut local_shadows = Vec::new();
        for (index, object) in self.survey.objects.iter().enumerate() {
            let (family, is_local) = (object.family, object.space == Space::Local);
            let [number, realm] = [index as u32, family.realm as u32].map(|number| self.b.number(Type::I32, number));
            let mut bounds = Bounds { object: number, realm, ..self.nowhere() };
            match (object.root, object.size.map(|size| object.red_zone(size))) {
                (Root::Slot(slot), Some(more)) => self.b.function.slots_mut()[slot].size += more,
                (Root::Global(id), Some(more)) if is_local => self.module.globals[id].size += more,
                _ => {}
            }
            let mut displacement = None;
            match object.size {
                Some(size) if object.space != Space::Global => {
                    bounds.size = self.b.number(Type::I64, size);
                    bounds.plane = self.b.number(Type::I64, plane_bytes(size, family.granule()));
                }
                _ => {
                    let extent = self.hidden(Hidden::Extent(index), NUMBERS);
                    (bounds.size, bounds.plane) = (extent[0], extent[2]);
                    let is_displaced = matches!(object.root, Root::Argument(arg) if self.given[arg].is_displaced);
                    displacement = is_displaced.then_some(extent[1]);
                }
            }
            let kind = ArgKind::Pointer(if is_local { Space::Local } else { Space::Global });
            if family.tracks_unset {
                bounds.set_bits = match (object.root, object.size) {
                    (Root::Slot(_), Some(size)) => self.b.slot("shadow", size, 8),
                    (_, Some(size)) => self.local_memory(size),
                    (_, None) => self.hidden(Hidden::SetBits(index), kind)[0],
                };
                local_shadows.extend(is_local.then_some([bounds.set_bits, bounds.size]));
            }
            if family.has_cells {
                bounds.cell = match object.size.filter(|_| is_local) {
                    Some(size) => self.local_memory(3 * plane_bytes(size, family.granule())),
                    None => self.hidden(Hidden::Cells(index), kind)[0],
                };
                local_shadows.extend(is_local.then(|| [bounds.cell, self.b.mul(bounds.plane, 3)]));
            }
            let bounds = Bounds { high: bounds.size, first_cell: bounds.cell, ..bounds };
            self.bounds[object.address] =
                Some(displacement.map_or(bounds, |bytes| self.moved(bounds, family, bytes, 1)));
        }
        local_shadows
    }

    /// The bounds within which nothing lies.
    pub(super) fn nowhere(&mut self) -> Bounds {
        let nothing = TYPES.map(|ty| if ty.is_ptr() { self.b.undef(ty) } else { self.b.constant(ty, 0) });
        Bounds { object: self.b.number(Type::I32, NO_OBJECT), ..Bounds::from_values(nothing) }
    }

    pub(super) fn bounds_of(&mut self, pointer: Value) -> Bounds {
        let is_out_of_sight = self.linear_id.is_some() && matches!(self.b.function.op(pointer), Op::GlobalAddr(_));
        let read = if is_out_of_sight { self.bounds_from_table(pointer) } else { None };
        read.or(self.bounds[pointer]).unwrap_or_else(|| self.nowhere())
    }

    /// Which shadows a pointer's companions follow. Families differ in their granules, so one that can lead to several
    /// finds its cell only when it is followed.
    fn followed(&self, pointer: Value) -> Family {
        match self.survey.families(pointer, Space::Generic)[..] {
            [only] => only,
            ref several => {
                let mut common = Family::default();
                common.tracks_unset = several.iter().any(|family| family.tracks_unset);
                common
            }
        }
    }

    fn cell_at(&mut self, bounds: Bounds, family: Family) -> Value {
        let granules = self.b.ashr(bounds.offset, family.granule().ilog2());
        self.b.offset(bounds.first_cell, granules, CELL_BYTES)
    }

    pub(super) fn moved(&mut self, bounds: Bounds, family: Family, index: Value, scale: u64) -> Bounds {
        let (index, scale) = match self.b.function.as_signed(index).map(|count| count.wrapping_mul(scale as i64)) {
            Some(0) => return bounds,
            Some(bytes) => {
                let unit = 1 << (bytes | i64::from(family.granule())).trailing_zeros();
                (self.b.number(Type::I64, bytes / unit), unit as u64)
            }
            None => (index, scale),
        };
        let distance = self.b.mul(index, scale);
        let mut moved = Bounds { offset: self.b.add(bounds.offset, distance), ..bounds };
        if family.tracks_unset {
            moved.set_bits = self.b.offset(bounds.set_bits, index, scale);
        }
        let granule = u64::from(family.granule());
        if family.has_cells && scale.is_multiple_of(granule) {
            moved.cell = self.b.offset(bounds.cell, index, scale / granule * CELL_BYTES);
        } else if family.has_cells {
            moved.cell = self.cell_at(moved, family);
        }
        moved
    }

    pub(super) fn chosen(&mut self, condition: Value, if_true: Bounds, if_false: Bounds) -> Bounds {
        let (a, b) = (if_true.values(), if_false.values());
        // A shadow of nothing is never reached, and leaving it out keeps the other's object known.
        Bounds::from_values(std::array::from_fn(|at| match [a[at], b[at]].map(|value| self.b.function.op(value)) {
            [Op::Undef, _] => b[at],
            [_, Op::Undef] => a[at],
            _ => self.b.select(condition, a[at], b[at]),
        }))
    }

    /// The bounds of `pointer` as seen from another, and its distance from that.
    pub(super) fn seen_from(&mut self, other: Value, pointer: Value, family: Family) -> Bounds {
        let [from, to] = [other, pointer].map(|pointer| self.b.bitcast(pointer, Type::I64));
        let (bounds, distance) = (self.bounds_of(other), self.b.sub(to, from));
        self.moved(bounds, family, distance, 1)
    }

    /// The bounds of an array in a struct. If the struct has left an outer array, those of that one go on holding.
    fn narrowed(&mut self, outer: Bounds, size: u32) -> Bounds {
        let (low, high) = (outer.offset, self.b.add(outer.offset, size));
        if outer.high == outer.size {
            return Bounds { low, high, ..outer };
        }
        let fits = self.fits_member(outer, size).0;
        Bounds { low: self.b.select(fits, low, outer.low), high: self.b.select(fits, high, outer.high), ..outer }
    }

    /// Whether so many bytes lie in the array that the pointer was made from, their offset in it, and its size.
    pub(super) fn fits_member(&mut self, bounds: Bounds, bytes: u32) -> (Value, Value, Value) {
        let (within, length) = (self.b.sub(bounds.offset, bounds.low), self.b.sub(bounds.high, bounds.low));
        (self.fits(within, bytes, length), within, length)
    }

    pub(super) fn derive_bounds(&mut self, flat: &Function, value: Value) {
        match self.survey.sources[value] {
            Source::Objects(_) => {}
            Source::Stray => return self.derive_lineage(value),
            Source::Nowhere | Source::Descriptor => return,
        }
        let family = self.followed(value);
        self.bounds[value] = Some(match (flat.op(value), flat.args(value)) {
            (Op::Offset { scale }, &[pointer, index]) => {
                let bounds = self.bounds_of(pointer);
                self.moved(bounds, family, index, scale.into())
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
                let bounds = self.seen_from(self.survey.ancestors[&value], value, family);
                Bounds { low: self.b.constant(Type::I64, 0), high: bounds.size, ..bounds }
            }
        });
    }

    /// The bounds of a pointer that is about to be followed. Their size is zero unless it leads to this family.
    pub(super) fn bounds_in(&mut self, family: Family, pointer: Value, offset: i32) -> Bounds {
        if self.survey.sources[pointer] == Source::Stray {
            return self.look_up(pointer, offset, family);
        }
        let (bounds, followed, offset) =
            (self.bounds_of(pointer), self.followed(pointer), self.b.number(Type::I64, offset));
        let mut bounds = self.moved(bounds, followed, offset, 1);
        if followed.head != family.head {
            let is_there = self.b.equal(bounds.realm, family.realm as u32);
            bounds.size = self.b.select(is_there, bounds.size, 0);
            bounds.cell = if family.has_cells { self.cell_at(bounds, family) } else { bounds.cell };
        }
        bounds
    }

    /// Of the bounds of one access in two families, those that name an object.
    pub(super) fn nearer(&mut self, a: Bounds, b: Bounds) -> Bounds {
        let is_found = self.b.unequal(b.object, NO_OBJECT);
        Bounds {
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
        if let Source::Objects(_) = self.survey.sources[param] {
            self.bounds[param] = Some(Bounds::from_values(TYPES.map(|ty| self.b.function.add_param(block, ty))));
        }
    }

    pub(super) fn passed_bounds(&mut self, arg: Value, param: Value) -> Vec<Value> {
        self.bounds[param].map_or(Vec::new(), |_| self.bounds_of(arg).values().to_vec())
    }
}

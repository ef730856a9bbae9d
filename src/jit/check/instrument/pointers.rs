//! The companions of a pointer. They move with it, so a pointer may stray anywhere as long as it is not followed,
//! and an address in a shadow is as plain to the widener as the address in the object.

use super::{Instrumenter, NUMBERS};
use crate::ir::{ArgKind, Block, Emit, Function, Op, Space, Type, Value};
use crate::jit::check::cell::{CELL_BYTES, plane_bytes};
use crate::jit::check::plan::{Hidden, NO_OBJECT};
use crate::jit::check::survey::{Family, Root, Source, may_reach};

#[derive(Clone, Copy)]
pub struct Bounds {
    pub object: Value,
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

const TYPES: [Type; 9] =
    [Type::I32, Type::I64, Type::I64, Type::I64, Type::I64, Type::PTR, Type::PTR, Type::PTR, Type::I64];

impl Bounds {
    fn from_values([object, size, offset, low, high, set_bits, cell, first_cell, plane]: [Value; 9]) -> Bounds {
        Bounds { object, size, offset, low, high, set_bits, cell, first_cell, plane }
    }

    fn values(self) -> [Value; 9] {
        [
            self.object,
            self.size,
            self.offset,
            self.low,
            self.high,
            self.set_bits,
            self.cell,
            self.first_cell,
            self.plane,
        ]
    }
}

impl Instrumenter<'_> {
    /// Gives the address of each object its bounds, and returns the shadows in local memory with their sizes.
    pub(super) fn bind_objects(&mut self) -> Vec<[Value; 2]> {
        let mut local_shadows = Vec::new();
        for (index, object) in self.survey.objects.iter().enumerate() {
            let (family, is_local) = (object.family, object.space == Space::Local);
            let mut bounds = Bounds { object: self.b.number(Type::I32, index as u32), ..self.nowhere() };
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
    fn nowhere(&mut self) -> Bounds {
        let nothing = TYPES.map(|ty| if ty.is_ptr() { self.b.undef(ty) } else { self.b.constant(ty, 0) });
        Bounds { object: self.b.number(Type::I32, NO_OBJECT), ..Bounds::from_values(nothing) }
    }

    fn bounds_of(&mut self, pointer: Value) -> Bounds {
        self.bounds[pointer].unwrap_or_else(|| self.nowhere())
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
            let granules = self.b.ashr(moved.offset, granule.ilog2());
            moved.cell = self.b.offset(bounds.first_cell, granules, CELL_BYTES);
        }
        moved
    }

    fn chosen(&mut self, condition: Value, if_true: Bounds, if_false: Bounds) -> Bounds {
        let (a, b) = (if_true.values(), if_false.values());
        // A shadow of nothing is never reached, and leaving it out keeps the other's object known.
        Bounds::from_values(std::array::from_fn(|at| match [a[at], b[at]].map(|value| self.b.function.op(value)) {
            [Op::Undef, _] => b[at],
            [_, Op::Undef] => a[at],
            _ => self.b.select(condition, a[at], b[at]),
        }))
    }

    /// The bounds of `pointer` as seen from another, and its distance from that.
    fn seen_from(&mut self, other: Value, pointer: Value, family: Family) -> Bounds {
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
        let Source::Object(object) = self.survey.sources[value] else { return };
        let family = self.survey.objects[object].family;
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

    /// The bounds of a pointer that is about to be followed. A stray one belongs to whichever object it lies in.
    pub(super) fn bounds_for_access(&mut self, pointer: Value, space: Space, offset: i32) -> Bounds {
        let (family, offset) = (self.survey.family(pointer, space), self.b.number(Type::I64, offset));
        if self.survey.sources[pointer] != Source::Stray {
            let bounds = self.bounds_of(pointer);
            return self.moved(bounds, family, offset, 1);
        }
        let (address, mut found) = (self.b.offset(pointer, offset, 1), self.nowhere());
        for object in self.survey.objects.iter().filter(|object| may_reach(space, object)) {
            let bounds = self.seen_from(object.address, address, family);
            let is_inside = self.b.ult(bounds.offset, bounds.size);
            found = self.chosen(is_inside, bounds, found);
        }
        found
    }

    /// Whether so many bytes from `offset` on lie in `0..size`.
    pub(super) fn fits(&mut self, offset: Value, bytes: u32, size: Value) -> Value {
        let starts = self.b.sub(size, bytes - 1);
        let starts = self.b.smax(starts, 0);
        self.b.ult(offset, starts)
    }

    pub(super) fn add_bounds_params(&mut self, block: Block, param: Value) {
        if let Source::Object(_) = self.survey.sources[param] {
            self.bounds[param] = Some(Bounds::from_values(TYPES.map(|ty| self.b.function.add_param(block, ty))));
        }
    }

    pub(super) fn passed_bounds(&mut self, arg: Value, param: Value) -> Vec<Value> {
        self.bounds[param].map_or(Vec::new(), |_| self.bounds_of(arg).values().to_vec())
    }
}

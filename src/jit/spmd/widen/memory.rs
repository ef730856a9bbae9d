//! Widens single loads and stores. An idle lane never touches global memory.
//!
//! Private and local memory belong to this thread and have a margin, so there an idle lane may be read and written
//! back. The address of an idle lane may be wild, so one that stands for all lanes is used only if some lane is live.

use super::Widener;
use super::forms::{Form, Indexed};
use crate::ir::{Access, Builder, Emit, Op, Space, Type, Value, WideAccess, WideOp};
use crate::jit::spmd::analysis::nearness::{Nearness, nearness};
use crate::jit::spmd::cost::lookup::Table;
use crate::jit::spmd::unit::Note;

/// The CPU's own prefetchers stay within a page.
const FAR_ADVANCES: std::ops::Range<u64> = 4096..1 << 27;
/// Such lines often share a set of the cache, so only a few may be on their way.
const TRIPS_AHEAD: i32 = 4;
const PASSES_AHEAD: i32 = 1;

pub fn place(ty: Type, offset: i32) -> WideAccess {
    WideAccess { offset, bytes: ty.bytes() as u8 }
}

/// Loads a scalar, or consecutive lanes.
pub fn read(b: &mut Builder, ty: Type, pointer: Value, offset: i32) -> Value {
    b.wide(WideOp::Load(place(ty, offset)), ty, &[pointer])
}

pub fn write(b: &mut Builder, pointer: Value, offset: i32, value: Value) -> Value {
    b.wide(WideOp::Store(place(b.ty(value), offset)), Type::VOID, &[pointer, value])
}

impl Widener<'_, '_> {
    /// Whether the memory belongs to this thread, and has room around it, so that idle lanes may be touched.
    pub(super) fn is_in_scratch(&self, pointer: Value, declared: Space) -> bool {
        matches!(self.objects.space(&self.unit.context, pointer, declared), Space::Private | Space::Local)
    }

    pub(super) fn load(&mut self, value: Value, access: Access, copy: usize) -> Form {
        let (pointer, ty) = (self.source.args(value)[0], self.source.ty(value));
        let (mask, bytes) = (self.mask_for(value, copy), i64::from(ty.bytes()));
        Form::Vector(match self.lane_step(pointer) {
            Some(0) => {
                let mut address = self.scalar(pointer, copy);
                let is_for_all = self.form_count(value) == 1 && !self.may_be_idle;
                address = if is_for_all {
                    self.b.offset(address, access.offset, 1)
                } else {
                    self.if_wanted(address, access.offset, mask)
                };
                let loaded = read(self.b, ty, address, 0);
                return if self.lane_step(value).is_some() {
                    Form::Scalar(loaded)
                } else {
                    Form::Vector(self.spread(loaded, 0))
                };
            }
            Some(step) if step == bytes => {
                let first = self.scalar(pointer, copy);
                self.prefetch(pointer, first, access);
                self.prefetch_stream(value, first, access);
                self.load_consecutive(value, access, first, mask, copy)
            }
            Some(step) if step == -bytes && self.is_full(mask) => {
                let (first, last) = (self.scalar(pointer, copy), u64::from(self.lanes() - 1));
                let (lowest, ty) = (self.b.offset(first, step * last as i64, 1), self.vector_type(ty));
                let backwards = read(self.b, ty, lowest, access.offset);
                self.b.permute(backwards, backwards, |lane| last - lane)
            }
            None if self.uniformity.likely_step(pointer) == Some(bytes) => {
                let (first, is_regular) = self.first_lane(pointer, copy);
                self.prefetch(pointer, first, access);
                let together = |this: &mut Self| vec![this.load_consecutive(value, access, first, mask, copy)];
                self.either(is_regular, together, |this| vec![this.gather(value, access, mask, copy)])[0]
            }
            _ => self.load_scattered(value, access, mask, copy),
        })
    }

    /// Asks early for what a later trip will load, where the CPU cannot foresee that: down a column, or across a grid.
    fn prefetch(&mut self, pointer: Value, first: Value, access: Access) {
        let far = self.advances[pointer].filter(|advance| FAR_ADVANCES.contains(&advance.unsigned_abs()));
        if let Some(advance) = far.filter(|_| !self.is_in_scratch(pointer, access.space)) {
            self.b.wide(WideOp::Prefetch(access.offset + TRIPS_AHEAD * advance as i32), Type::VOID, &[first]);
        }
    }

    /// The CPU also follows only so many streams. With more, each access asks for what it will want in a later pass.
    fn prefetch_stream(&mut self, value: Value, first: Value, access: Access) {
        if self.has_many_streams && !self.is_in_scratch(self.source.args(value)[0], access.space) {
            let bytes = self.source.accessed_type(value).bytes() as i32 * i32::from(self.lanes());
            for line in (0..bytes).step_by(64) {
                self.b.wide(WideOp::Prefetch(access.offset + PASSES_AHEAD * bytes + line), Type::VOID, &[first]);
            }
        }
    }

    fn load_consecutive(&mut self, value: Value, access: Access, first: Value, mask: Value, copy: usize) -> Value {
        let (pointer, ty) = (self.source.args(value)[0], self.vector_type(self.source.ty(value)));
        // A lane that is idle may read its own private object, but code that no lane runs may name a place far outside.
        let is_inside = matches!(self.source.op(pointer), Op::SlotAddr(slot)
            if u64::try_from(access.offset).is_ok_and(|at| at < self.source.slots[slot].size * u64::from(ty.lanes)));
        if self.is_full(mask) || is_inside {
            read(self.b, ty, first, access.offset)
        } else if self.unit.target.has_masked_load(ty.bytes()) {
            self.b.wide(WideOp::Load(place(ty, access.offset)), ty, &[first, mask])
        } else if self.is_in_scratch(pointer, access.space) {
            let first = self.if_wanted(first, access.offset, mask);
            read(self.b, ty, first, 0)
        } else {
            let all = self.b.all(mask);
            self.either(
                all,
                |this| vec![read(this.b, ty, first, access.offset)],
                |this| vec![this.gather(value, access, mask, copy)],
            )[0]
        }
    }

    /// Lanes that are likely to lie within one vector's reach of the first are loaded together and shuffled.
    fn load_scattered(&mut self, value: Value, access: Access, mask: Value, copy: usize) -> Value {
        let (pointer, ty) = (self.source.args(value)[0], self.vector_type(self.source.ty(value)));
        if let Some(rows) = self.rows_of_small_array(value, access, copy) {
            return self.select_row(&rows, ty);
        }
        let is_near = nearness(self.source, &self.uniformity, pointer, ty.bytes()).is_some();
        if let Some(table) = Table::behind(self.source, self.unit, value, ty.lanes)
            && (!is_near || table.vectors <= 4)
            && let Some(at) = self.indexed(pointer, copy)
        {
            return self.look_up(table, at, access, ty);
        }
        let Some((at, window)) = self.window(pointer, ty, mask, copy) else {
            self.note(Note::Gathers);
            return self.gather(value, access, mask, copy);
        };
        self.note(Note::TestsNeighbours);
        let start = self.if_wanted(window.start, access.offset, mask);
        let mut is_near = window.holds_all;
        if !self.is_in_scratch(pointer, access.space) {
            // The lanes beyond the object that this reads and drops lie in the page of one that is inside.
            let address = self.b.bitcast(start, Type::I64);
            let in_page = self.b.and(address, 4095);
            let fits = self.b.ule(in_page, 4096 - ty.bytes() * u32::from(ty.lanes));
            is_near = self.b.and(is_near, fits);
        }
        let together = |this: &mut Self| {
            let near = read(this.b, ty, start, 0);
            vec![this.b.wide(WideOp::Lookup, ty, &[near, at])]
        };
        self.either(is_near, together, |this| vec![this.gather(value, access, mask, copy)])[0]
    }

    /// Where each lane lies in the vector that starts with, or is aligned around, the first live lane.
    fn window(&mut self, pointer: Value, ty: Type, mask: Value, copy: usize) -> Option<(Value, Window)> {
        let Form::Indexed(indexed @ Indexed { base, index, scale, .. }) = self.form(pointer, copy) else { return None };
        let nearness = nearness(self.source, &self.uniformity, pointer, ty.bytes())?;
        let stride = ty.bytes().is_multiple_of(scale).then(|| ty.bytes() / scale)?;
        let is_aligned = nearness == Nearness::Aligned && self.is_in_scratch(pointer, Space::Generic);
        let span = stride as i32 * i32::from(ty.lanes);
        let mut first = self.first_live_lane(index, mask, if is_aligned { 0 } else { stride });
        if is_aligned {
            first = self.b.and(first, -span);
        }
        let firsts = self.b.splat(first, ty.lanes);
        let distances = self.b.sub(index, firsts);
        // A lane that lies between two elements comes out far away.
        let at = self.b.rotl(distances, 32 - stride.ilog2());
        let (is_inside, idle) = (self.b.ult(at, u32::from(ty.lanes)), self.b.not(mask));
        let inside = self.b.or(is_inside, idle);
        let mut holds_all = self.b.all(inside);
        if !indexed.is_near() {
            let stays_unwrapped = self.b.sle(first, i32::MAX - span);
            holds_all = self.b.and(holds_all, stays_unwrapped);
        }
        Some((at, Window { start: self.b.emit(Op::Offset { scale }, Type::PTR, &[base, first]), holds_all }))
    }

    /// The index of the first live lane, less `stride` for each lane before it. An idle lane's means nothing.
    fn first_live_lane(&mut self, mut index: Value, mask: Value, stride: u32) -> Value {
        if !self.is_full(mask) {
            let (ty, live) = (self.b.ty(index), self.b.mask_bits(mask));
            let (lane, steps) = (self.b.ctz(live), self.b.lanes(ty, |lane| lane * u64::from(stride)));
            let (lane, starts) = (self.b.splat(lane, ty.lanes), self.b.sub(index, steps));
            index = self.b.wide(WideOp::Lookup, ty, &[starts, lane]);
        }
        self.b.wide(WideOp::First, Type::I32, &[index])
    }

    /// The operands that give a gather or a scatter its addresses, and its scale.
    pub(super) fn scattered_operands(&mut self, pointer: Value, copy: usize) -> (Value, Value, u8) {
        match self.indexed(pointer, copy) {
            Some(Indexed { base, index, scale, .. }) => {
                let unit = 1 << (scale | 8).trailing_zeros();
                (base, self.b.mul(index, scale / unit), unit as u8)
            }
            None => (self.b.constant(Type::PTR, 0), self.vector(pointer, copy), 1),
        }
    }

    pub(super) fn gather(&mut self, value: Value, access: Access, mask: Value, copy: usize) -> Value {
        let (pointer, lane) = (self.source.args(value)[0], self.source.ty(value));
        let ty = self.vector_type(lane);
        if self.unit.target.has_gather(ty.bytes()) {
            let (base, index, scale) = self.scattered_operands(pointer, copy);
            return self.b.wide(WideOp::Gather { place: place(ty, access.offset), scale }, ty, &[base, index, mask]);
        }
        if let Some(indexed) = self.indexed(pointer, copy).filter(|indexed| indexed.is_near()) {
            return self.gather_from_words(indexed, access.offset, ty, mask);
        }
        let Form::Vector(loaded) =
            self.lane_by_lane(&[pointer], copy, mask, lane, |b, args| read(b, lane, args[0], access.offset))
        else {
            unreachable!("there are lanes")
        };
        loaded
    }

    /// Gathers the words that hold narrow lanes, whose indices are near. It reads only from the aligned words that a
    /// lane touches, and so from no other page.
    fn gather_from_words(&mut self, indexed: Indexed, offset: i32, ty: Type, mask: Value) -> Value {
        let start = self.b.offset(indexed.base, offset, 1);
        let address = self.b.bitcast(start, Type::I64);
        let (aligned, rest) = (self.b.and(address, -4), self.b.and(address, 3));
        let (aligned, rest) = (self.b.bitcast(aligned, Type::PTR), self.b.resize(rest, Type::I32, false));
        let (scaled, rest) = (self.b.mul(indexed.index, indexed.scale), self.b.splat(rest, ty.lanes));
        let distance = self.b.add(scaled, rest);
        let (mut index, word) = (self.b.and(distance, -4), self.b.ty(distance));
        if ty.bytes() == 2 {
            // At an odd address it may lie in two.
            let least = self.b.sub(distance, 2);
            index = self.b.smax(index, least);
        }
        let words = self.b.wide(WideOp::Gather { place: place(word, 0), scale: 1 }, word, &[aligned, index, mask]);
        let within = if ty.bytes() == 2 { self.b.sub(distance, index) } else { distance };
        self.narrow_lanes(words, within, ty)
    }

    /// From each word, the element whose distance in bytes from its start is given, modulo four.
    pub(super) fn narrow_lanes(&mut self, words: Value, distance: Value, ty: Type) -> Value {
        let shift = self.b.shl(distance, 3);
        let lowered = self.b.lshr(words, shift);
        let bits = self.b.resize(lowered, ty.as_int(), false);
        self.b.bitcast(bits, ty)
    }

    pub(super) fn store(&mut self, store: Value, access: Access) {
        let &[pointer, value] = self.source.args(store) else { unreachable!("a store has two operands") };
        let bytes = i64::from(self.source.ty(value).bytes());
        if self.uniformity.is_uniform(pointer) && self.uniformity.is_uniform(value) {
            let (pointer, value) = (self.scalar(pointer, 0), self.scalar(value, 0));
            write(self.b, pointer, access.offset, value);
            return;
        }
        for copy in 0..self.copies() {
            let mask = self.masks[copy];
            match self.lane_step(pointer) {
                Some(0) => {
                    let (pointer, value) = (self.scalar(pointer, copy), self.last_live_lane(value, copy));
                    let pointer = self.if_wanted(pointer, access.offset, mask);
                    write(self.b, pointer, 0, value);
                }
                Some(step) if step == bytes => {
                    let first = self.scalar(pointer, copy);
                    self.prefetch_stream(store, first, access);
                    self.store_consecutive(store, access, first, copy);
                }
                None if self.uniformity.likely_step(pointer) == Some(bytes) => {
                    let (first, is_regular) = self.first_lane(pointer, copy);
                    self.one_of(
                        is_regular,
                        |this| this.store_consecutive(store, access, first, copy),
                        |this| this.scatter(store, access, copy),
                    );
                }
                _ => self.store_scattered(store, access, copy),
            }
        }
    }

    fn store_consecutive(&mut self, store: Value, access: Access, first: Value, copy: usize) {
        let (args, mask) = (self.source.args(store), self.masks[copy]);
        let value = self.vector(args[1], copy);
        if self.is_full(mask) || self.unit.target.has_cheap_masked_store() || self.is_in_scratch(args[0], access.space)
        {
            return self.write_masked(first, access.offset, value, mask);
        }
        let all = self.b.all(mask);
        let whole = |this: &mut Self| _ = write(this.b, first, access.offset, value);
        self.one_of(all, whole, |this| {
            let ty = this.b.ty(value);
            if this.unit.target.has_masked_load(ty.bytes()) {
                this.b.wide(WideOp::Store(place(ty, access.offset)), Type::VOID, &[first, value, mask]);
            } else {
                this.scatter(store, access, copy);
            }
        });
    }

    /// Stores consecutive lanes, where the target has masked stores or the memory may be blended.
    fn write_masked(&mut self, first: Value, offset: i32, value: Value, mask: Value) {
        let ty = self.b.ty(value);
        if self.is_full(mask) || self.unit.target.has_cheap_masked_store() {
            self.b.wide(WideOp::Store(place(ty, offset)), Type::VOID, &[first, value, mask]);
        } else {
            let first = self.if_wanted(first, offset, mask);
            let old = read(self.b, ty, first, 0);
            let blended = self.b.select(mask, value, old);
            write(self.b, first, 0, blended);
        }
    }

    /// A store to `base + (item ^ uniform)` swaps lanes within one vector, and a swap undoes itself.
    fn store_scattered(&mut self, store: Value, access: Access, copy: usize) {
        let (args, mask) = (self.source.args(store), self.masks[copy]);
        let ty = self.vector_type(self.source.ty(args[1]));
        if let Some(rows) = self.rows_of_small_array(store, access, copy) {
            let value = self.vector(args[1], copy);
            return self.update_rows(&rows, value, mask);
        }
        let is_swap = nearness(self.source, &self.uniformity, args[0], ty.bytes()) == Some(Nearness::Aligned)
            && self.is_in_scratch(args[0], Space::Generic);
        let Some((at, window)) = is_swap.then(|| self.window(args[0], ty, mask, copy)).flatten() else {
            self.note(Note::Scatters);
            return self.scatter(store, access, copy);
        };
        self.note(Note::TestsNeighbours);
        let (back, own) =
            (self.b.wide(WideOp::Lookup, self.b.ty(at), &[at, at]), self.b.lanes(self.b.ty(at), |lane| lane));
        let returns = self.b.equal(back, own);
        let all_return = self.b.all(returns);
        let is_swap = self.b.and(window.holds_all, all_return);
        let swapped = |this: &mut Self| {
            let (value, live) = (this.vector(args[1], copy), this.b.resize(mask, Type::I32, true));
            let [value, live] = [value, live].map(|lanes| this.b.wide(WideOp::Lookup, this.b.ty(lanes), &[lanes, at]));
            let mask = this.b.unequal(live, 0);
            this.write_masked(window.start, access.offset, value, mask);
        };
        self.one_of(is_swap, swapped, |this| this.scatter(store, access, copy));
    }

    pub(super) fn scatter(&mut self, store: Value, access: Access, copy: usize) {
        let (args, mask) = (self.source.args(store), self.masks[copy]);
        let ty = self.source.ty(args[1]);
        if self.unit.target.has_scatter(ty.bytes()) {
            let ((base, index, scale), value) = (self.scattered_operands(args[0], copy), self.vector(args[1], copy));
            self.b.wide(
                WideOp::Scatter { place: place(ty, access.offset), scale },
                Type::VOID,
                &[base, index, value, mask],
            );
        } else {
            self.lane_by_lane(args, copy, mask, Type::VOID, |b, args| write(b, args[0], access.offset, args[1]));
        }
    }
}

struct Window {
    start: Value,
    /// Whether every live lane lies inside.
    holds_all: Value,
}

//! Finds the loads that can only reach a few vectors' worth of memory. Shuffling those beats a gather.
//!
//! A load that happens lies within the bounds of its indices, and within its object. The vectors that cover this part
//! must exist whether or not an item reads them, so they end inside the object or its margin, or are loaded under a
//! mask.

use crate::ir::{Function, Input, Op, Slot, Value};
use crate::jit::spmd::unit::Unit;
use crate::opt::analysis::bounds::Bounds;

/// The part of an object that a load may read.
#[derive(Clone, Copy)]
pub struct Table {
    /// The address of the object, which belongs to no block.
    pub object: Value,
    /// A multiple of four bytes from the object's start.
    pub start: u32,
    pub vectors: u32,
    /// How many words of the last vector exist, if not all of them do.
    pub last_words: Option<u32>,
}

impl Table {
    pub fn behind(function: &Function, unit: &Unit, load: Value, lanes: u8) -> Option<Table> {
        let Op::Load(access) = function.op(load) else { return None };
        let bytes = i128::from(function.ty(load).bytes());
        let (mut object, mut low, mut high) =
            (function.args(load)[0], i128::from(access.offset), i128::from(access.offset));
        // No element may straddle two words.
        let mut distances = low;
        while let (Op::Offset { scale }, &[base, index]) = (function.op(object), function.args(object)) {
            let (bounds, scale) = (Bounds::of_value(function, index, 6), i128::from(scale));
            distances |= scale * function.as_signed(index).map_or(1, i128::from);
            (object, low, high) = (base, low + scale * i128::from(bounds.min), high + scale * i128::from(bounds.max));
        }
        // The program's own objects have a margin after them.
        let (size, has_margin) = match function.op(object) {
            Op::GlobalAddr(global) => (unit.context.globals[global].size, true),
            Op::Input(Input::Argument(index)) => (unit.table_sizes.get(usize::from(index)).copied()??, false),
            _ => return None,
        };
        let (start, end) = (low.max(0) & !3, (high + bytes).min(size.into()));
        if bytes > 4 || distances % bytes != 0 || access.volatile || start >= end || end > 1 << 30 {
            return None;
        }
        let (start, end, vector) = (start as u32, end as u32, 4 * u32::from(lanes));
        let vectors = (end - start).div_ceil(vector);
        let is_whole = has_margin || u64::from(start + vectors * vector) <= size;
        let last_words = (!is_whole).then(|| (end - start - (vectors - 1) * vector).div_ceil(4));
        let is_readable = is_whole || (u64::from(end.next_multiple_of(4)) <= size && unit.target.has_masked_load(4));
        let most_vectors = u32::from(if unit.target.has_paired_lookup() { lanes } else { lanes / 2 });
        (is_readable && vectors <= most_vectors).then_some(Table { object, start, vectors, last_words })
    }
}

/// How many elements of this size a private array has, if selecting among all of them beats a gather for this access.
pub fn small_array(function: &Function, access: Value, slot: Slot, element: u32) -> Option<u32> {
    const MOST_ELEMENTS: u64 = 12;
    let count = function.slots[slot].size.div_ceil(element.into());
    ((1..=MOST_ELEMENTS).contains(&count) && function.accessed_type(access).bytes() == element).then_some(count as u32)
}

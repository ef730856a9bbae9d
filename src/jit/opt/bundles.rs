//! Accesses at constant offsets from one pointer that can be made together: the fields of a struct or a vector.
//!
//! ```text
//! a = load.i8[+0] p              w = load.i16 p
//! b = load.i8[+1] p      ->      a = trunc.i8 w;  b = trunc.i8 (lshr.i16 w, 8)
//! ```
//!
//! An access moves only within its block, and never past one that synchronises or that may touch its bytes while either
//! writes. A store writes no byte that its members do not. A load may read more: the gaps between its members, which
//! lie in their object, and the rest of an aligned word.

use rustc_hash::FxHashMap;

use super::Context;
use super::objects::{Effect, Location, Objects};
use super::rewrite::rewrite;
use crate::ir::{Access, Block, Emit, Function, Op, Type, Value};

/// How many bundles may be growing at once, which keeps the search linear.
const MOST_OPEN: usize = 24;

/// Loads that may all move up to the first one, or stores that may all move down to the last one.
pub struct Bundle {
    pub is_store: bool,
    /// From the lowest offset to the end of the highest.
    pub extent: Location,
    /// The size of each member.
    pub bytes: u32,
    /// With their offsets, in the order of the block.
    pub members: Vec<(Value, i32)>,
}

impl Bundle {
    /// The members by their offsets, in runs that lie on a grid of elements and within `span` bytes.
    pub fn windows(&self, span: u32) -> Vec<Bundle> {
        let mut members: Vec<_> =
            self.members.iter().enumerate().map(|(rank, &(value, offset))| (offset, rank, value)).collect();
        members.sort_unstable();
        let mut windows = Vec::new();
        while let Some(&(start, ..)) = members.first() {
            let distance = |offset: i32| offset.abs_diff(start);
            let count = members
                .iter()
                .take_while(|member| distance(member.0) < span && distance(member.0) % self.bytes == 0)
                .count();
            let mut run: Vec<_> = members.drain(..count).collect();
            let extent = Location { offset: start, bytes: distance(run[count - 1].0) + self.bytes, ..self.extent };
            run.sort_unstable_by_key(|member| member.1);
            windows.push(Bundle {
                extent,
                members: run.into_iter().map(|(offset, _, value)| (value, offset)).collect(),
                ..*self
            });
        }
        windows
    }

    /// The member at whose place in the block the whole bundle is accessed.
    pub fn leader(&self) -> Value {
        self.members[if self.is_store { self.members.len() - 1 } else { 0 }].0
    }

    /// Whether the members leave no gap in `bytes` bytes.
    pub fn fills(&self, bytes: u32) -> bool {
        self.members.len() as u32 * self.bytes == bytes
    }
}

/// Every plain access of the block that passes `wanted` is in one of the bundles.
pub fn find(
    function: &Function,
    context: &Context,
    objects: &Objects,
    block: Block,
    wanted: impl Fn(Location) -> bool,
) -> Vec<Bundle> {
    let (mut open, mut closed) = (Vec::<Bundle>::new(), Vec::new());
    for &value in &function.blocks[block].insts {
        let (at, is_store) = match Effect::of(function, context, value) {
            Effect::None => continue,
            Effect::Reads(at) => (at, false),
            Effect::Writes(at) => (at, true),
            Effect::Synchronises => {
                closed.append(&mut open);
                continue;
            }
        };
        // Offsets stay well inside an `i32`, since widening adds to them.
        let is_near = at.offset.unsigned_abs() < 1 << 30;
        let joins = |bundle: &Bundle| {
            let is_apart = |&(_, offset): &(Value, i32)| offset.abs_diff(at.offset) >= at.bytes;
            (bundle.is_store, bundle.extent.pointer, bundle.bytes) == (is_store, at.pointer, at.bytes)
                && is_near
                && bundle.members.len() < 256
                && bundle.members.iter().all(is_apart)
        };
        closed.extend(open.extract_if(.., |bundle| {
            // A bundle of loads may yet grow to any offset.
            let reach = if bundle.is_store {
                bundle.extent
            } else {
                Location::around(bundle.extent.pointer, bundle.extent.space)
            };
            (is_store || bundle.is_store) && !joins(bundle) && objects.may_overlap(context, reach, at)
        }));
        if let Some(bundle) = open.iter_mut().find(|bundle| joins(bundle)) {
            let end = (bundle.extent.offset + bundle.extent.bytes as i32).max(at.offset + at.bytes as i32);
            bundle.extent.offset = bundle.extent.offset.min(at.offset);
            bundle.extent.bytes = end.abs_diff(bundle.extent.offset);
            bundle.members.push((value, at.offset));
        } else if is_near && wanted(at) {
            open.push(Bundle { is_store, extent: at, bytes: at.bytes, members: vec![(value, at.offset)] });
            if open.len() > MOST_OPEN {
                closed.push(open.remove(0));
            }
        }
    }
    closed.append(&mut open);
    closed
}

/// Makes one access of a word out of those of its bytes or halves, as of a `uchar4`.
pub fn merge_narrow(function: &mut Function, context: &Context) {
    let objects = Objects::new(function);
    let is_narrow =
        |at: Location| at.bytes < 4 && !matches!(objects.of(at.pointer), super::objects::Object::Private(_));
    let bundles = function.blocks.keys().flat_map(|block| find(function, context, &objects, block, is_narrow));
    let mut words: Vec<_> = bundles.flat_map(|bundle| bundle.windows(4)).collect();
    for word in &mut words {
        // The source says that this is the start of a vector, so the rest of its word is there too.
        let first =
            word.members.iter().find(|member| member.1 == word.extent.offset).map(|member| function.op(member.0));
        if matches!(first, Some(Op::Load(Access { align: 4.., .. })))
            && objects.may_read_aligned(context, word.extent.pointer)
        {
            word.extent.bytes = 4;
        }
    }
    words.retain(|word| {
        word.extent.bytes.is_power_of_two()
            && word.extent.bytes > word.bytes
            && (!word.is_store || word.fills(word.extent.bytes))
    });
    if words.is_empty() {
        return;
    }

    let word_of: FxHashMap<_, _> = words
        .iter()
        .enumerate()
        .flat_map(|(index, word)| word.members.iter().map(move |&(value, at)| (value, (index, at))))
        .collect();
    let mut contents = vec![None; words.len()];
    rewrite(function, |b, value| {
        let &(index, offset) = word_of.get(&value)?;
        let (extent, pointer) = (words[index].extent, b.function.args(value)[0]);
        let (ty, access, shift) =
            (Type::int(8 * extent.bytes), Access::new(extent.space).at(extent.offset), 8 * (offset - extent.offset));
        if let Some(&part) = b.function.args(value).get(1) {
            let bits = b.bitcast(part, b.ty(part).as_int());
            let extended = b.resize(bits, ty, false);
            let placed = b.shl(extended, shift);
            let whole = contents[index].map_or(placed, |others| b.or(others, placed));
            contents[index] = Some(whole);
            if value == words[index].leader() {
                b.store(pointer, whole, access);
            }
            return Some(whole);
        }
        let whole = *contents[index].get_or_insert_with(|| b.load(ty, pointer, access));
        let lowered = b.lshr(whole, shift);
        let bits = b.resize(lowered, b.ty(value).as_int(), false);
        Some(b.bitcast(bits, b.ty(value)))
    });
}

//! Accesses at constant offsets from one pointer that can be made together: the fields of a struct or a vector.
//!
//! An access moves only within its block, and never past one that synchronises or that may touch its bytes while either
//! writes. A store writes no byte that its members do not. A load may read more: the gaps between its members, which
//! lie in their object, and the rest of an aligned word.

use super::alias::{AliasAnalysis, Effect, Location};
use crate::ir::{Block, Function, Value};
use crate::opt::context::Context;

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
    objects: &AliasAnalysis,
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

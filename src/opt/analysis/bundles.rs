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
const MOST_MEMBERS: usize = 256;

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
    let (mut open, mut closed) = (Vec::<Growing>::new(), Vec::new());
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
        let meets = |other: Location| objects.may_overlap(context, other, at);
        let joins = |Growing { bundle, overwritten }: &Growing| {
            let is_apart = |&(_, offset): &(Value, i32)| offset.abs_diff(at.offset) >= at.bytes;
            (bundle.is_store, bundle.extent.pointer, bundle.bytes) == (is_store, at.pointer, at.bytes)
                && is_near
                && bundle.members.len() < MOST_MEMBERS
                && bundle.members.iter().all(is_apart)
                && !overwritten.is_some_and(meets)
        };
        // The stores that this one joins move down to it, past loads that have moved up.
        let written =
            open.iter().filter(|growing| joins(growing)).fold(at, |all, joined| all.hull(joined.bundle.extent));
        closed.extend(open.extract_if(.., |growing| match growing.bundle {
            Bundle { is_store: true, extent, .. } => !joins(growing) && meets(extent),
            Bundle { extent, .. } if is_store && extent.pointer == at.pointer => {
                growing.overwritten = Some(growing.overwritten.map_or(written, |earlier| earlier.hull(written)));
                false
            }
            // It may yet grow to any offset.
            Bundle { extent, .. } => is_store && meets(Location::around(extent.pointer, extent.space)),
        }));
        if let Some(Growing { bundle, .. }) = open.iter_mut().find(|growing| joins(growing)) {
            bundle.extent = bundle.extent.hull(at);
            bundle.members.push((value, at.offset));
        } else if is_near && wanted(at) {
            let bundle = Bundle { is_store, extent: at, bytes: at.bytes, members: vec![(value, at.offset)] };
            open.push(Growing { bundle, overwritten: None });
            if open.len() > MOST_OPEN {
                closed.push(open.remove(0));
            }
        }
    }
    closed.into_iter().chain(open).map(|growing| growing.bundle).collect()
}

struct Growing {
    bundle: Bundle,
    /// For loads: what has been stored through their pointer since the first one.
    overwritten: Option<Location>,
}

//! Keeps in their places the accesses through which work-items in lock step may communicate, by making them volatile.
//!
//! ```text
//! store p, x                       store[volatile] p, x
//! y = load[+4] p          ->       y = load[+4, volatile] p
//! z = load p                       z = x
//! ```
//!
//! No later pass forwards, drops, hoists, merges or bundles such an access, and widening makes it for all lanes and
//! copies before the next one. Accesses to objects that the function never writes stay free.
//!
//! Whether a card's compiler moves a plain access depends on as little as the type of its index, so all are kept. But
//! every compiler hands an item the value that it has just stored, whoever else has stored there at the same time.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Function, Op, Value};
use crate::jit::spmd::analysis::sharing::Sharing;
use crate::opt::analysis::alias::{AliasAnalysis, Effect, Location};
use crate::opt::context::Context;
use crate::opt::edit::replacements::Replacements;

pub fn pin_shared_accesses(function: &mut Function, sharing: &Sharing, context: &Context) {
    let objects = AliasAnalysis::new(function);
    let touches = |value| sharing.touches(function, context, &objects, value);
    let written: FxHashSet<_> =
        function.placed().flat_map(touches).filter(|it| it.writes).map(|it| it.object).collect();
    let may_change = |&value: &Value| touches(value).any(|it| written.iter().any(|other| other.may_overlap(it.object)));
    let pinned: FxHashSet<_> = function.placed().filter(may_change).collect();

    let mut replaced = Replacements::default();
    for block in function.blocks.keys() {
        let mut latest = FxHashMap::<Location, Value>::default();
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain(|&value| {
            match Effect::of(function, context, value) {
                Effect::Writes(at) if pinned.contains(&value) => {
                    // Only the components of one vector count as stored together.
                    let span = function.insts[value].span;
                    latest.retain(|&other, &mut store| {
                        function.insts[store].span == span && !objects.may_overlap(context, other, at)
                    });
                    latest.insert(at, value);
                }
                Effect::Writes(at) => latest.retain(|&other, _| !objects.may_overlap(context, other, at)),
                Effect::Reads(_) if matches!(function.op(value), Op::Load(access) if access.rereads) => {}
                Effect::Reads(at) if let Some(&store) = latest.get(&at) => {
                    let stored = function.args(store)[1];
                    if function.ty(stored) == function.ty(value) {
                        replaced.insert(value, stored);
                        return false;
                    }
                }
                Effect::Synchronises => latest.clear(),
                _ => {}
            }
            if let (Op::Load(access) | Op::Store(access), true) =
                (&mut function.insts[value].op, pinned.contains(&value))
            {
                access.volatile = true;
            }
            true
        });
        function.blocks[block].insts = insts;
    }
    replaced.apply(function);
}

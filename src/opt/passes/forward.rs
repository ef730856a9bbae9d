//! Replaces a load by the value that is known to be there, and drops a store that the next one overwrites.
//!
//! ```text
//! store p, x
//! store p, y        ->     store p, y
//! z = load p               z = y
//! ```
//!
//! What is known of a location is forgotten at each store that may overlap it, and at whatever synchronises. Other
//! work-items change it in between only in a race. Nothing is known at the header of a loop, where a pointer may have
//! taken a new value, except of memory that the whole function leaves alone.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Cfg, Convert, Function, Op, Value};
use crate::opt::analysis::alias::{AliasAnalysis, Effect, Location, distinct_changes};
use crate::opt::context::Context;
use crate::opt::edit::replacements::Replacements;

/// How many locations that may change are remembered, which keeps the pass linear.
const WINDOW: usize = 96;

#[derive(Clone, Copy)]
struct Known {
    at: Location,
    value: Value,
    /// The store that put it there, while nothing may have read it.
    unread: Option<Value>,
}

pub fn forward(function: &mut Function, context: &Context) {
    let (cfg, objects) = (Cfg::new(function), AliasAnalysis::new(function));
    let changes = distinct_changes(function, context, &objects, function.placed());
    let mut lasting = FxHashMap::<Location, (Value, Block)>::default();
    let mut at_end = SecondaryMap::<Block, Vec<Known>>::new();
    let (mut replaced, mut overwritten) = (Replacements::default(), FxHashSet::default());
    for &block in &cfg.order {
        let mut known = match cfg.preds(block) {
            [first, others @ ..] => {
                let in_all = |one: &&Known| {
                    others
                        .iter()
                        .all(|&pred| at_end[pred].iter().any(|other| (other.at, other.value) == (one.at, one.value)))
                };
                at_end[*first].iter().filter(in_all).map(|&one| Known { unread: None, ..one }).collect()
            }
            [] => Vec::new(),
        };
        for value in function.blocks[block].insts.clone() {
            function.insts[value].args.iter_mut().for_each(|arg| *arg = replaced.resolve(*arg));
            match Effect::of(function, context, value) {
                Effect::None => {}
                Effect::Reads(_) if matches!(function.op(value), Op::Load(access) if access.rereads) => {
                    known.iter_mut().for_each(|one| one.unread = None);
                }
                Effect::Reads(at) => {
                    let lasts = !changes.iter().any(|&change| objects.may_change(context, change, at));
                    let earlier = match lasts {
                        true => {
                            lasting.get(&at).filter(|(_, home)| cfg.dominates(*home, block)).map(|&(value, _)| value)
                        }
                        false => known.iter().find(|one| one.at == at).map(|one| one.value),
                    };
                    if let Some(earlier) = earlier {
                        if function.ty(earlier) == function.ty(value) {
                            replaced.insert(value, earlier);
                        } else {
                            (function.insts[value].op, function.insts[value].args[0]) =
                                (Op::Convert(Convert::Bitcast), earlier);
                        }
                    } else if lasts {
                        lasting.insert(at, (value, block));
                    } else {
                        known
                            .iter_mut()
                            .filter(|one| objects.may_overlap(context, one.at, at))
                            .for_each(|one| one.unread = None);
                        known.push(Known { at, value, unread: None });
                    }
                }
                Effect::Writes(at) => {
                    overwritten.extend(known.iter().filter(|one| one.at == at).filter_map(|one| one.unread));
                    known.retain(|one| !objects.may_overlap(context, one.at, at));
                    known.push(Known { at, value: function.args(value)[1], unread: Some(value) });
                }
                // A volatile access may be to a private object too.
                Effect::Synchronises => known.clear(),
            }
            if known.len() > WINDOW {
                known.remove(0);
            }
        }
        at_end[block] = known;
    }
    function.blocks.values_mut().for_each(|block| block.insts.retain(|value| !overwritten.contains(value)));
    replaced.apply(function);
}

//! Promotes private objects to values, where that erases no fault.
//!
//! ```text
//! host[mark.fresh] slot0                v0 = host.i32[mark.unset]
//! v0 = load.i32[private] slot0    =>    ret v0
//! ret v0
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::analysis::lifetimes::{Lifetimes, Position, life_event};
use crate::check::analysis::marks::Mark;
use crate::ir::{Access, Emit, Function, Op, Space, Type, Value};
use crate::opt::edit::rewrite::rewrite;
use crate::opt::passes::{dead, promote};

/// Turns the private objects that no access can misuse into values, so that pointers in them keep their objects.
/// Returns whether there was one.
pub fn promote_soundly(function: &mut Function) -> bool {
    fold_constant_offsets(function);
    let sound = sound_objects(function);
    if sound.is_empty() {
        return false;
    }
    // The marks of its life are the uses that keep an object in memory.
    rewrite(function, |b, value| {
        let (address, _) = life_event(&b.function, value)?;
        let pieces = sound.get(&address)?;
        if Mark::of(&b.function, value) == Some(Mark::Fresh) {
            for &(offset, ty) in pieces {
                let unset = b.emit(Mark::Unset.op(), ty, &[]);
                b.store(address, unset, Access::new(Space::Private).at(offset));
            }
        }
        Some(value)
    });
    promote::promote(function)
}

/// What is done with an object's own address.
#[derive(Default)]
struct DirectUses {
    /// The offset and the type of each access that lies inside it and is aligned, and where that stands.
    pieces: Vec<(i32, Type)>,
    positions: Vec<Position>,
    life_events: usize,
}

/// By their addresses, with the pieces that they are accessed in.
fn sound_objects(function: &Function) -> FxHashMap<Value, Vec<(i32, Type)>> {
    let mut objects = FxHashMap::<Value, DirectUses>::default();
    for (block, data) in &function.blocks {
        for (index, &value) in data.insts.iter().enumerate() {
            if let Some((address, _)) = life_event(function, value) {
                objects.entry(address).or_default().life_events += 1;
            } else if let (&[address, ..], Op::Load(access) | Op::Store(access)) =
                (function.args(value), function.op(value))
                && let (Op::SlotAddr(slot), ty) = (function.op(address), function.accessed_type(value))
                && let Ok(offset) = u64::try_from(access.offset)
                && offset + u64::from(ty.bytes()) <= function.slots[slot].size
                && offset.is_multiple_of(access.align.into())
            {
                let direct = objects.entry(address).or_default();
                direct.pieces.push((access.offset, ty));
                direct.positions.push((block, index));
            }
        }
    }
    let uses = dead::count_uses(function);
    objects.retain(|&address, direct| {
        direct.life_events > 0 && direct.pieces.len() + direct.life_events == uses[address] as usize
    });
    if objects.is_empty() {
        return FxHashMap::default();
    }
    let lifetimes = Lifetimes::new(function);
    let sound = |(address, DirectUses { mut pieces, positions, .. }): (Value, DirectUses)| {
        let mut seen = FxHashSet::default();
        pieces.retain(|&piece| seen.insert(piece));
        (!lifetimes.may_be_dead(address, positions)).then_some((address, pieces))
    };
    objects.into_iter().filter_map(sound).collect()
}

/// Makes a constant distance from a private object part of the access.
fn fold_constant_offsets(function: &mut Function) {
    let mut displaced = FxHashMap::<Value, (Value, i32)>::default();
    rewrite(function, |b, value| {
        let function = &mut b.function;
        let pointer = *function.args(value).first()?;
        let is_slot = matches!(function.op(pointer), Op::SlotAddr(_));
        let (slot, distance) = if is_slot { (pointer, 0) } else { *displaced.get(&pointer)? };
        let index = function.args(value).get(1).and_then(|&index| function.as_signed(index));
        let inst = &mut function.insts[value];
        match &mut inst.op {
            Op::Offset { scale } => {
                let total = index?.checked_mul((*scale).into())?.checked_add(distance.into())?;
                displaced
                    .insert(value, (slot, i32::try_from(total).ok().filter(|total| total.unsigned_abs() < 1 << 24)?));
            }
            Op::Load(access) | Op::Store(access) => {
                (access.offset, inst.args[0]) = (access.offset.checked_add(distance)?, slot);
            }
            _ => {}
        }
        None
    });
    let mut uses = dead::count_uses(function);
    let mut offsets: Vec<_> = displaced.into_keys().collect();
    offsets.sort_unstable_by(|a, b| b.cmp(a));
    let mut unused = FxHashSet::default();
    for value in offsets {
        if uses[value] == 0 {
            uses[function.args(value)[0]] -= 1;
            unused.insert(value);
        }
    }
    function.blocks.values_mut().for_each(|block| block.insts.retain(|value| !unused.contains(value)));
}

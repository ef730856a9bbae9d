//! Promotes private objects to values, where that erases no fault.
//!
//! ```text
//! host[mark.fresh] slot0                v0 = host.i32[mark.unset]
//! v0 = load.i32[private] slot0    =>    ret v0
//! ret v0
//! ```

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::analysis::marks::Mark;
use crate::ir::{Access, Emit, Function, Op, Slot, Space, Type, Value};
use crate::opt::edit::rewrite::rewrite;
use crate::opt::passes::{dead, promote};

/// Turns the private objects that no access can misuse into values, so that pointers in them keep their objects.
/// Returns whether there was one.
pub fn promote_soundly(function: &mut Function) -> bool {
    fold_constant_offsets(function);
    let uses = dead::count_uses(function);
    let mut sound = SecondaryMap::<Slot, Vec<(i32, Type)>>::new();
    for value in function.placed() {
        let (args, Op::Load(access) | Op::Store(access)) = (function.args(value), function.op(value)) else { continue };
        let ty = function.accessed_type(value);
        if let Op::SlotAddr(slot) = function.op(args[0])
            && let Ok(offset) = u64::try_from(access.offset)
            && offset + u64::from(ty.bytes()) <= function.slots[slot].size
            && offset.is_multiple_of(access.align.into())
        {
            sound[slot].push((access.offset, ty));
        }
    }
    // The mark is a use that keeps an object in memory.
    let mut has_changed = false;
    rewrite(function, |b, value| {
        let address = *b.function.args(value).first().filter(|_| Mark::of(&b.function, value) == Some(Mark::Fresh))?;
        let Op::SlotAddr(slot) = b.function.op(address) else { return None };
        if sound[slot].len() + 1 != uses[address] as usize {
            return None;
        }
        let mut seen = FxHashSet::default();
        for &(offset, ty) in sound[slot].iter().filter(|&&piece| seen.insert(piece)) {
            let unset = b.emit(Mark::Unset.op(), ty, &[]);
            b.store(address, unset, Access::new(Space::Private).at(offset));
        }
        has_changed = true;
        Some(value)
    });
    has_changed && promote::promote(function)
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

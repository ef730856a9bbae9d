//! Promotes private objects to values, where that erases no fault.
//!
//! ```text
//! host[mark.fresh] slot0                v0 = host.i32[mark.unset]
//! v0 = load.i32[private] slot0    =>    ret v0
//! ret v0
//! ```
//!
//! An object with pointers in it is promoted under a debugger too, or they would lose their objects. The debugger is
//! shown a copy, which gets each store.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::analysis::lifetimes::{Lifetimes, Position, life_event};
use crate::check::analysis::marks::Mark;
use crate::debug;
use crate::ir::{Access, Convert, Emit, Function, Op, Space, Type, Value};
use crate::opt::edit::rewrite::rewrite;
use crate::opt::passes::{dead, promote};

/// Turns the private objects that no access can misuse into values, so that pointers in them keep their objects.
/// Returns whether there was one.
pub fn promote_soundly(function: &mut Function) -> bool {
    fold_constant_offsets(function);
    let leaving = leaving_values(function);
    let sound = sound_objects(function, &leaving);
    if sound.is_empty() {
        return false;
    }
    show_copies(function, &sound);
    // The marks of its life are the uses that keep an object in memory.
    rewrite(function, |b, value| {
        if let Op::Load(access @ Access { is_member: true, .. }) = b.function.op(value)
            && let (address, ty) = (b.function.args(value)[0], b.ty(value))
            && leaving[value] != Leaving::No
            && !ty.is_ptr()
            && sound.contains_key(&address)
        {
            let member = b.load(ty, address, access);
            b.emit(Mark::Member.op(), Type::VOID, &[member]);
            return Some(member);
        }
        let (address, _) = life_event(&b.function, value)?;
        let DirectUses { pieces, has_members, .. } = sound.get(&address)?;
        if Mark::of(&b.function, value) == Some(Mark::Fresh) {
            for &(offset, ty) in pieces {
                let unset = b.emit(if *has_members { Mark::UnsetMember } else { Mark::Unset }.op(), ty, &[]);
                b.store(address, unset, Access::new(Space::Private).at(offset));
            }
        }
        Some(value)
    });
    promote::promote(function)
}

fn is_debug_hook(op: Op) -> bool {
    matches!(op, Op::Host(host) if debug::is_hook(host))
}

/// Gives the debugger a copy in place of each of these objects that it knows.
fn show_copies(function: &mut Function, objects: &FxHashMap<Value, DirectUses>) {
    let mut copies = FxHashMap::default();
    for (&address, _) in objects.iter().filter(|(_, direct)| direct.debug_uses > 0) {
        let Op::SlotAddr(slot) = function.op(address) else { continue };
        let data = function.slots[slot].clone();
        let copy = function.slots_mut().push(data);
        copies.insert(address, function.floating(Op::SlotAddr(copy), Type::PTR));
    }
    if copies.is_empty() {
        return;
    }
    rewrite(function, |b, value| {
        match (b.function.op(value), b.function.args(value)) {
            (Op::Store(access), &[address, data]) => b.store(*copies.get(&address)?, data, access),
            (op, _) if is_debug_hook(op) => {
                b.function.insts[value].args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
            }
            _ => {}
        }
        None
    });
}

/// Whether a value may go to global memory as it is, and not as a member of a struct.
#[derive(Clone, Copy, Default, PartialEq)]
enum Leaving {
    #[default]
    No,
    /// It is passed on, or kept in a variable.
    Maybe,
    Stored,
}

fn leaving_values(function: &Function) -> SecondaryMap<Value, Leaving> {
    let (mut leaving, mut stored) = (SecondaryMap::new(), Vec::new());
    function.blocks.values().flat_map(|block| block.exit.uses()).for_each(|used| leaving[used] = Leaving::Maybe);
    for value in function.placed() {
        match (function.op(value), function.args(value)) {
            (Op::Store(Access { is_member: false, is_raw: false, space, .. }), &[_, data]) => {
                leaving[data] = Leaving::Maybe;
                stored.extend((space != Space::Private).then_some(data));
            }
            (Op::Call(_) | Op::Select | Op::Convert(Convert::Bitcast), args) => {
                args.iter().for_each(|&arg| leaving[arg] = Leaving::Maybe)
            }
            _ => {}
        }
    }
    stored.into_iter().for_each(|data| leaving[data] = Leaving::Stored);
    leaving
}

/// What is done with an object's own address.
#[derive(Default)]
struct DirectUses {
    /// The offset and the type of each access that lies inside it and is aligned, and where that stands.
    pieces: Vec<(i32, Type)>,
    positions: Vec<Position>,
    life_events: usize,
    debug_uses: usize,
    has_members: bool,
    /// Words are copied out of it. Those of a struct would look computed once they were put together from its members.
    is_copied_out: bool,
}

/// By their addresses, and with each piece once.
fn sound_objects(function: &Function, leaving: &SecondaryMap<Value, Leaving>) -> FxHashMap<Value, DirectUses> {
    let mut objects = FxHashMap::<Value, DirectUses>::default();
    for (block, data) in &function.blocks {
        for (index, &value) in data.insts.iter().enumerate() {
            if let Some((address, _)) = life_event(function, value) {
                objects.entry(address).or_default().life_events += 1;
            } else if is_debug_hook(function.op(value)) {
                let shown = function.args(value).iter().filter(|&&arg| matches!(function.op(arg), Op::SlotAddr(_)));
                shown.for_each(|&address| objects.entry(address).or_default().debug_uses += 1);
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
                direct.has_members |= access.is_member;
                direct.is_copied_out |= !access.is_member && leaving[value] == Leaving::Stored;
            }
        }
    }
    let uses = dead::count_uses(function);
    objects.retain(|&address, direct| {
        direct.life_events > 0 && direct.pieces.len() + direct.life_events + direct.debug_uses == uses[address] as usize
    });
    objects.retain(|_, direct| direct.debug_uses == 0 || direct.pieces.iter().any(|(_, ty)| ty.is_ptr()));
    objects.retain(|_, direct| !(direct.has_members && direct.is_copied_out));
    if !objects.is_empty() {
        let lifetimes = Lifetimes::new(function);
        objects.retain(|&address, direct| !lifetimes.may_be_dead(address, direct.positions.drain(..)));
    }
    for direct in objects.values_mut() {
        let mut seen = FxHashSet::default();
        direct.pieces.retain(|&piece| seen.insert(piece));
    }
    objects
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

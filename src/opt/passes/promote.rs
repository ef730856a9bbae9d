//! Turns private objects into variables, where every access has a constant offset.
//!
//! An object is cut wherever an access starts or ends, so unions and punned arrays are promoted too.
//!
//! ```text
//! s = slot 8
//! store[+4] s, x      ->      y = x
//! y = load[+4] s
//! ```
//!
//! That is right where the object's address is used for nothing but these accesses, so that no other can reach it.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use crate::ir::{Builder, Emit, Function, Op, Slot, Type, Value, Var};
use crate::opt::edit::rewrite::rewrite;

/// The variables of one object, by their offsets.
type Pieces = BTreeMap<i32, Var>;

/// Returns whether it promoted anything. Objects that are never read lose their stores.
pub fn promote(function: &mut Function) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let mut accesses = SecondaryMap::<Slot, Vec<(i32, Type)>>::new();
    let mut direct_uses = SecondaryMap::<Value, usize>::new();
    for value in function.placed() {
        if let Some((slot, offset, ty)) = direct_access(function, value) {
            accesses[slot].push((offset, ty));
            direct_uses[function.args(value)[0]] += 1;
        }
    }
    for value in function.uses() {
        if let Op::SlotAddr(slot) = function.op(value) {
            match direct_uses[value].checked_sub(1) {
                Some(left) => direct_uses[value] = left,
                None => accesses[slot] = Vec::new(),
            }
        }
    }
    let mut pieces = SecondaryMap::<Slot, Pieces>::new();
    accesses.iter().filter(|(_, list)| !list.is_empty()).for_each(|(slot, list)| pieces[slot] = cut(function, list));
    if pieces.is_empty() {
        return false;
    }

    rewrite(function, |b, value| {
        let (slot, offset, ty) = direct_access(&b.function, value).filter(|&(slot, ..)| !pieces[slot].is_empty())?;
        let parts = pieces[slot].range(offset..offset + ty.bytes() as i32).map(|(&at, &var)| (8 * (at - offset), var));
        let stored = b.function.args(value).get(1).copied();
        Some(match stored {
            Some(stored) => write(b, parts, stored),
            None => read(b, parts, ty),
        })
    });
    crate::opt::edit::ssa::construct(function);
    true
}

fn direct_access(function: &Function, value: Value) -> Option<(Slot, i32, Type)> {
    let (Op::Load(access) | Op::Store(access)) = function.op(value) else { return None };
    // No one else can see a private object, so even a volatile access needs no memory.
    match function.op(function.args(value)[0]) {
        Op::SlotAddr(slot) if access.offset < i32::MAX - 8 => {
            Some((slot, access.offset, function.accessed_type(value)))
        }
        _ => None,
    }
}

fn cut(function: &mut Function, accesses: &[(i32, Type)]) -> Pieces {
    let ends = |&(offset, ty): &(i32, Type)| [offset, offset + ty.bytes() as i32];
    let mut cuts: Vec<_> = accesses.iter().flat_map(ends).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut pieces = Pieces::new();
    for access in accesses {
        let [mut at, end] = ends(access);
        while at < end {
            let next = cuts[cuts.partition_point(|&cut| cut <= at)];
            let bytes = 1 << (next - at).ilog2();
            let ty = if bytes == access.1.bytes() { access.1 } else { Type::int(8 * bytes) };
            pieces.entry(at).or_insert_with(|| function.vars.push(ty));
            at += bytes as i32;
        }
    }
    pieces
}

fn read(b: &mut Builder, parts: impl Iterator<Item = (i32, Var)>, ty: Type) -> Value {
    let mut whole = None;
    for (shift, var) in parts {
        let part = b.get(var);
        if b.ty(part).bits() == ty.bits() {
            return b.bitcast(part, ty);
        }
        let bits = b.bitcast(part, b.ty(part).as_int());
        let extended = b.resize(bits, ty.as_int(), false);
        let placed = b.shl(extended, shift);
        whole = Some(whole.map_or(placed, |below| b.or(below, placed)));
    }
    b.bitcast(whole.expect("an access covers a piece"), ty)
}

fn write(b: &mut Builder, parts: impl Iterator<Item = (i32, Var)>, value: Value) -> Value {
    for (shift, var) in parts {
        let (ty, mut part) = (b.function.vars[var], value);
        if ty.bits() < b.ty(value).bits() {
            let bits = b.bitcast(value, b.ty(value).as_int());
            let lowered = b.lshr(bits, shift);
            part = b.resize(lowered, ty.as_int(), false);
        }
        let part = b.bitcast(part, ty);
        b.set(var, part);
    }
    value
}

//! Makes one function of a kernel and all that it calls, without any optimisation that could erase a fault.
//!
//! In one function, the object behind nearly every pointer is known at compile time, and a barrier in a helper is
//! another barrier for each call. Only builtins that merely compute, and those with a role, stay calls. Where the
//! whole would be too large to compile soon, functions with many callers stay too, as subroutines.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::coverage::{self, Coverage};
use super::flat::Flat;
use super::marks::Mark;
use super::runs::{self, Run};
use crate::ir::{Access, Emit, Error, Exit, FuncId, Function, Module, Op, Slot, Space, Type, Value};
use crate::opt::analysis::calls::{MOST_INSTRUCTIONS, callees, count_sites, needs_kernel, reachable};
use crate::opt::edit::rewrite::rewrite;
use crate::opt::edit::{clone, ssa};
use crate::opt::passes::inline::inline;
use crate::opt::passes::{dead, flow, promote};

/// A kernel up to this size is inlined whole.
const MOST_WHOLE: usize = 100_000;
/// In a larger one, how many instructions the further copies of one function may add.
const GROWTH: usize = 1000;
/// A function this small is no larger than a call with the companions of its arguments.
const TINY: usize = 16;
/// How deeply pointers to private objects are followed through other private objects.
const MOST_ROUNDS: usize = 6;

pub fn flatten(module: &Module, root: FuncId, coverage: Option<&Coverage>) -> Result<Flat, Error> {
    let (mut functions, mut whole_sizes) = (Vec::new(), SecondaryMap::<FuncId, usize>::new());
    for id in reachable(module, root)? {
        let source = &module.functions[id];
        if id != root && (source.pure || source.role.is_some()) {
            continue;
        }
        let mut function = source.clone();
        if let Some(coverage) = coverage {
            coverage.mark(id, &mut function);
        }
        mark(&mut function);
        ssa::construct(&mut function);
        drop_unused_components(&mut function);
        whole_sizes[id] =
            callees(&function).map(|callee| whole_sizes[callee]).fold(function.size(), usize::saturating_add);
        functions.push((id, function));
    }

    let sites = count_sites(functions.iter().map(|(_, function)| function));
    // Builtins take their place in the source from each call.
    let library: FxHashSet<_> = module.library.values().copied().collect();
    let (mut bodies, mut subroutines) = (FxHashMap::<FuncId, Rc<Function>>::default(), FxHashMap::default());
    for (id, mut function) in functions {
        inline_all(&mut function, &bodies)?;
        if id == root && coverage.is_some() {
            coverage::count_loops_privately(&mut function);
        }
        let (size, function) = (function.size(), clone::compacted(&function));
        let multiplies = whole_sizes[root] > MOST_WHOLE && size > TINY && size * sites[id].saturating_sub(1) > GROWTH;
        if multiplies && !library.contains(&id) && can_stay_a_call(module, &function) {
            subroutines.insert(id, function);
        } else {
            bodies.insert(id, Rc::new(function));
        }
    }
    Ok(Flat::new(bodies.remove(&root).map(Rc::unwrap_or_clone).expect("a function reaches itself"), &subroutines))
}

fn inline_all(function: &mut Function, bodies: &FxHashMap<FuncId, Rc<Function>>) -> Result<(), Error> {
    let inlined: usize = callees(function).filter_map(|callee| bodies.get(&callee)).map(|body| body.size()).sum();
    if function.size() + inlined > MOST_INSTRUCTIONS {
        return Err(format!("it has more than {MOST_INSTRUCTIONS} instructions once its calls are inlined"));
    }
    inline(function, |_, callee, _| bodies.get(&callee).cloned());
    for _ in 0..MOST_ROUNDS {
        flow::tidy(function, false);
        if !promote_soundly(function) {
            break;
        }
    }
    Ok(())
}

/// What works with the group or with an image ends up in the kernel's own code, with checks or without.
fn can_stay_a_call(module: &Module, function: &Function) -> bool {
    !needs_kernel(module, function) && callees(function).all(|callee| module.functions[callee].role.is_none())
}

fn mark(function: &mut Function) {
    for block in function.blocks.keys() {
        let data = &function.blocks[block];
        if let (&Exit::Branch(condition, _), false) = (&data.exit, data.is_implicit) {
            function.append(block, Mark::Decision.op(), Type::VOID, &[condition]);
        }
    }
    rewrite(function, |b, value| match (b.function.op(value), b.function.args(value)) {
        (Op::Set(var), &[nothing]) if b.function.op(nothing) == Op::Undef => {
            let unset = b.emit(Mark::Unset.op(), b.ty(nothing), &[]);
            b.set(var, unset);
            Some(value)
        }
        _ => None,
    });
    let slots: Vec<_> = function.slots.keys().collect();
    let fresh = |slot| {
        let address = function.floating(Op::SlotAddr(slot), Type::PTR);
        function.create(Mark::Fresh.op(), Type::VOID, &[address], function.slots[slot].span)
    };
    let marks: Vec<_> = slots.into_iter().map(fresh).collect();
    function.blocks[Function::ENTRY].insts.splice(0..0, marks);
}

/// `v[i].x` loads all components and uses one. The others are no access, and may be another work-item's to write.
fn drop_unused_components(function: &mut Function) {
    let uses = dead::count_uses(function);
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let vector = |value: Value| {
            let inst = &function.insts[value];
            matches!(inst.op, Op::Load(access) if !access.volatile).then(|| (inst.args[0], inst.span))
        };
        let vectors: Vec<_> = insts.chunk_by(|&a, &b| vector(a).is_some() && vector(a) == vector(b)).collect();
        let mut wanted = Vec::new();
        for components in vectors {
            let used = || components.iter().copied().filter(|&value| uses[value] > 0);
            if (1..components.len()).contains(&used().count()) {
                wanted.extend(mark_whole(function, components, uses[components[0]] > 0).into_iter().chain(used()));
            } else {
                wanted.extend(components);
            }
        }
        function.blocks[block].insts = wanted;
    }
}

/// The whole vector must still lie in its object, and be aligned. Its first component would check the latter.
fn mark_whole(function: &mut Function, components: &[Value], has_first: bool) -> Option<Value> {
    let Run { pointer, access, bytes, .. } = Run::of(function, components)?;
    // The mark would keep a private object in memory.
    if matches!(access.space, Space::Private | Space::Generic) || runs::pieces(function, components).len() > 1 {
        return None;
    }
    let numbers = [i64::from(access.offset), bytes.into(), if has_first { 1 } else { access.align.into() }];
    let [offset, bytes, align] = numbers.map(|number| function.constant(Type::I64, number as u64));
    let span = function.insts[components[0]].span;
    Some(function.create(Mark::Whole.op(), Type::VOID, &[pointer, offset, bytes, align], span))
}

/// Turns the private objects that no access can misuse into values, so that pointers in them keep their objects.
/// Returns whether there was one.
fn promote_soundly(function: &mut Function) -> bool {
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

//! Barriers, fences, and the functions that ask where a generic pointer leads.

use smallvec::smallvec;

use super::Element;
use super::code::Code;
use super::expr::{Expr, Exprs};
use super::table::Slot::{Anything, Const, Void, Within};
use super::table::{Body, Builtin, Call, INT, UINT, WRITABLE};
use crate::ir::{Builder, Claim, Emit, MemoryOrder, Op, Ordering, Scope, Space, SubGroupOp, Type, UniformOperand};

const LOCAL_FENCE: u32 = 1;
const GLOBAL_FENCE: u32 = 2;
const IMAGE_FENCE: u32 = 4;

const GENERIC: &str = "__opencl_c_generic_address_space";

const BARRIER: Builtin = Builtin::new("barrier", Void, &[UINT], Body::Effect(|call| wait_for(Scope::WorkGroup, call)));

const fn fence(name: &'static str, body: fn(&Call)) -> Builtin {
    Builtin::new(name, Void, &[UINT], Body::Effect(body))
}

const fn cast(name: &'static str, space: Space) -> Builtin {
    Builtin::new(name, Within(space), &[Const(&Anything, WRITABLE)], Body::Whole(to_space)).since(200).of(GENERIC)
}

pub const TABLE: &[Builtin] = &[
    BARRIER,
    BARRIER.named("work_group_barrier").taking(&[UINT, INT]).optional(1).since(200),
    Builtin::new("sub_group_barrier", Void, &[UINT, INT], Body::Effect(|call| wait_for(Scope::SubGroup, call)))
        .optional(1),
    fence("mem_fence", |call| legacy_fence(call, MemoryOrder::AcqRel)),
    fence("read_mem_fence", |call| legacy_fence(call, MemoryOrder::Acquire)),
    fence("write_mem_fence", |call| legacy_fence(call, MemoryOrder::Release)),
    fence("atomic_work_item_fence", |call| {
        let (order, scope) = (order(call, 1), scope(call, 2, Scope::Device));
        call.code.effect(Op::Fence(ordering(call.literal(0), order, scope)));
    })
    .taking(&[UINT, INT, INT])
    .since(200),
    cast("to_global", Space::Global),
    cast("to_local", Space::Local),
    cast("to_private", Space::Private),
    Builtin::new("get_fence", UINT, &[Const(&Anything, WRITABLE)], Body::Whole(get_fence)).since(200).of(GENERIC),
];

/// A `memory_order` argument. One that is absent, or known only at run time, is taken as the strongest.
pub fn order(call: &Call, index: usize) -> MemoryOrder {
    match call.literal(index) {
        Some(0) => MemoryOrder::Relaxed,
        Some(2) => MemoryOrder::Acquire,
        Some(3) => MemoryOrder::Release,
        Some(4) => MemoryOrder::AcqRel,
        _ => MemoryOrder::SeqCst,
    }
}

/// A `memory_scope` argument. One that is known only at run time is taken as the widest.
pub fn scope(call: &Call, index: usize, if_absent: Scope) -> Scope {
    match call.literal(index) {
        Some(0) => Scope::WorkItem,
        Some(1) => Scope::WorkGroup,
        Some(2) => Scope::Device,
        Some(4) => Scope::SubGroup,
        None if index >= call.args.len() => if_absent,
        _ => Scope::AllDevices,
    }
}

/// Flags that are known only at run time are taken as all set.
fn ordering(flags: Option<u32>, order: MemoryOrder, scope: Scope) -> Ordering {
    let [local, global, image] =
        [LOCAL_FENCE, GLOBAL_FENCE, IMAGE_FENCE].map(|flag| flags.is_none_or(|flags| flags & flag != 0));
    Ordering { local, global, image, order, scope }
}

/// Waits for a sub-group or a work-group. A barrier acquires and releases, whichever order `ordering` has: the LLVM
/// translator writes it as sequentially consistent, but OpenCL gives it no such meaning.
pub fn barrier(b: &mut Builder, group: Scope, ordering: Ordering) {
    let ordering = Ordering { order: MemoryOrder::AcqRel, ..ordering };
    if group == Scope::SubGroup {
        b.emit(Op::Fence(ordering), Type::VOID, &[]);
        b.emit(Op::SubGroup(SubGroupOp::Barrier), Type::VOID, &[]);
    } else {
        b.emit(Op::Barrier(ordering), Type::VOID, &[]);
    }
}

fn wait_for(group: Scope, call: &Call) {
    let ordering = ordering(call.literal(0), MemoryOrder::AcqRel, scope(call, 1, group));
    call.args.iter().for_each(|operand| call.code.claim(Claim::Uniform(group, UniformOperand::Flags), operand));
    barrier(&mut call.code.builder(), group, ordering);
}

/// A barrier of the library's own, which orders local memory, and global memory too if asked.
pub fn group_barrier(code: &Code, orders_global: bool) {
    let flags = if orders_global { LOCAL_FENCE | GLOBAL_FENCE } else { LOCAL_FENCE };
    barrier(&mut code.builder(), Scope::WorkGroup, ordering(Some(flags), MemoryOrder::AcqRel, Scope::WorkGroup));
}

fn legacy_fence(call: &Call, order: MemoryOrder) {
    call.code.effect(Op::Fence(ordering(call.literal(0), order, Scope::WorkGroup)));
}

fn is_in<'c>(call: &Call<'c>, space: Space) -> Expr<'c> {
    match call.pointer(0).space {
        Space::Generic => call.code.emit(Op::InSpace(space), Element::Bool, &call.args[0]),
        known => call.code.number(Element::Bool, u32::from(known == space)),
    }
}

fn to_space<'c>(call: &Call<'c>) -> Exprs<'c> {
    let space = if let super::Ty::Pointer { space, .. } = call.result { space } else { Space::Global };
    smallvec![is_in(call, space).select(call.scalar(0), 0)]
}

fn get_fence<'c>(call: &Call<'c>) -> Exprs<'c> {
    smallvec![call.code.number(Element::UInt, GLOBAL_FENCE).unless(is_in(call, Space::Local), LOCAL_FENCE)]
}

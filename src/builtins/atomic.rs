//! Atomics: those of OpenCL C 1.x, with the prefix `atomic_` or `atom_`, and those of C11.

use smallvec::smallvec;

use super::Element::{self, Double, Float, Half, Int, Long, UInt, ULong};
use super::expr::{Expr, Exprs};
use super::float_atomic_feature;
use super::synchronization::{order, scope};
use super::table::Slot::{self, Gen, Mut, Void};
use super::table::{BOOL, Body, Builtin, Call, INT, WRITABLE};
use crate::ir::{Atomic, AtomicOp, MemoryOrder, Op, Scope, Space};

const INTEGERS: &[Element] = &[Int, UInt, Long, ULong];
const NUMBERS: &[Element] = &[Int, UInt, Long, ULong, Float, Double];
const WITH_HALF: &[Element] = &[Int, UInt, Long, ULong, Half, Float, Double];
const SHARED: &[Space] = &[Space::Global, Space::Local, Space::Generic];
const PLAIN: Slot = Mut(&Gen, SHARED);
const OBJECT: Slot = Mut(&Slot::Atomic, WRITABLE);

enum Update {
    Plain(AtomicOp),
    Add,
    Sub,
    Min,
    Max,
}

/// One atomic access to the object that is a call's first argument.
#[derive(Clone, Copy)]
struct AtomicObject<'a, 'c> {
    call: &'a Call<'c>,
    order: MemoryOrder,
    scope: Scope,
}

impl<'a, 'c> AtomicObject<'a, 'c> {
    fn relaxed(call: &'a Call<'c>) -> Self {
        AtomicObject { call, order: MemoryOrder::Relaxed, scope: Scope::Device }
    }

    /// With the order that the call gives at `index`, and the scope that follows it.
    fn ordered(call: &'a Call<'c>, index: usize) -> Self {
        AtomicObject { call, order: order(call, index), scope: scope(call, index + 1, Scope::Device) }
    }

    /// Gives what the object held before.
    fn apply(self, op: AtomicOp, operands: &[Expr<'c>]) -> Expr<'c> {
        let (pointer, element) = (self.call.pointer(0), self.call.generic.element);
        let args: Exprs = [pointer.address].into_iter().chain(operands.iter().map(|x| x.unsigned())).collect();
        let op = Op::Atomic(Atomic { op, space: pointer.space, order: self.order, scope: self.scope });
        self.call.code.emit(op, Element::integer(element.ir().bits(), false), &args).reinterpret(element)
    }

    /// Combines the object with the second argument.
    fn update(self, update: Update) -> Exprs<'c> {
        let operand = self.call.scalar(1);
        let (op, operand) = match update {
            Update::Add => (operand.by_kind(AtomicOp::FAdd, AtomicOp::Add, AtomicOp::Add), operand),
            Update::Plain(op) => (op, operand),
            Update::Sub => (operand.by_kind(AtomicOp::FAdd, AtomicOp::Add, AtomicOp::Add), -operand),
            Update::Min => (operand.by_kind(AtomicOp::FMin, AtomicOp::SMin, AtomicOp::UMin), operand),
            Update::Max => (operand.by_kind(AtomicOp::FMax, AtomicOp::SMax, AtomicOp::UMax), operand),
        };
        smallvec![self.apply(op, &[operand])]
    }

    fn apply_number(self, op: AtomicOp, number: i32) -> Expr<'c> {
        self.apply(op, &[self.call.code.number(self.call.generic.element, number)])
    }
}

const fn scalar(
    name: &'static str,
    result: Slot,
    params: &[Slot],
    elements: &'static [Element],
    body: Body,
) -> Builtin {
    Builtin::new(name, result, params, body).over(elements).widths(&[1])
}

const fn legacy(name: &'static str, params: &[Slot], body: for<'c> fn(&Call<'c>) -> Exprs<'c>) -> Builtin {
    scalar(name, Gen, params, INTEGERS, Body::Whole(body))
}

macro_rules! update {
    ($update:expr) => {
        legacy("", &[PLAIN, Gen], |call| AtomicObject::relaxed(call).update($update))
    };
}

const SWAP: Update = Update::Plain(AtomicOp::Exchange);
const XCHG: Builtin = update!(SWAP).over(&[Int, UInt, Long, ULong, Float]).widths(&[1]);
const INC: Builtin = legacy("", &[PLAIN], |call| smallvec![AtomicObject::relaxed(call).apply_number(AtomicOp::Add, 1)]);
const DEC: Builtin =
    legacy("", &[PLAIN], |call| smallvec![AtomicObject::relaxed(call).apply_number(AtomicOp::Add, -1)]);
const CMPXCHG: Builtin = legacy("", &[PLAIN, Gen, Gen], |call| {
    smallvec![AtomicObject::relaxed(call).apply(AtomicOp::CompareExchange, &[call.scalar(1), call.scalar(2)])]
});

const fn c11(result: Slot, params: &[Slot], elements: &'static [Element], body: Body) -> Builtin {
    scalar("", result, params, elements, body).since(200)
}

macro_rules! fetch {
    ($update:expr, $elements:expr) => {
        c11(Gen, &[OBJECT, Gen], $elements, Body::Whole(|call| AtomicObject::ordered(call, 2).update($update)))
    };
}

const EXCHANGE: Builtin = fetch!(SWAP, WITH_HALF);
const STORE: Builtin =
    c11(Void, &[OBJECT, Gen], WITH_HALF, Body::Effect(|call| _ = AtomicObject::ordered(call, 2).update(SWAP)));
const LOAD: Builtin = c11(
    Gen,
    &[OBJECT],
    WITH_HALF,
    Body::Whole(|call| smallvec![AtomicObject::ordered(call, 1).apply(AtomicOp::Load, &[])]),
);
const COMPARE_EXCHANGE: Builtin =
    c11(BOOL, &[OBJECT, Mut(&Gen, WRITABLE), Gen], NUMBERS, Body::Whole(compare_exchange));
const TEST_AND_SET: Builtin = c11(
    BOOL,
    &[OBJECT],
    &[Int],
    Body::Whole(|call| smallvec![AtomicObject::ordered(call, 1).apply_number(AtomicOp::Exchange, 1)]),
);
const CLEAR: Builtin = c11(
    Void,
    &[OBJECT],
    &[Int],
    Body::Effect(|call| _ = AtomicObject::ordered(call, 1).apply_number(AtomicOp::Exchange, 0)),
);

/// Each legacy function under both prefixes, and each C11 one also with orders and an optional scope.
macro_rules! table {
    (legacy: $($old:literal => $old_row:expr),*; c11: $($new:literal => $new_row:expr, $explicit:expr),*; $($row:expr),*) => {
        &[
            $($old_row.named(concat!("atomic_", $old)), $old_row.named(concat!("atom_", $old)),)*
            $(
                $new_row.named(concat!("atomic_", $new)).defaulting_to(&["memory_order_seq_cst", "memory_scope_device"]),
                $new_row.named(concat!("atomic_", $new, "_explicit"))
                    .taking($explicit)
                    .optional(1)
                    .defaulting_to(&["memory_scope_device"]),
            )*
            $($row),*
        ]
    };
}

const WITH_NOTHING: &[Slot] = &[OBJECT, INT, INT];
const WITH_OPERAND: &[Slot] = &[OBJECT, Gen, INT, INT];
const WITH_EXPECTED: &[Slot] = &[OBJECT, Mut(&Gen, WRITABLE), Gen, INT, INT, INT];

pub const TABLE: &[Builtin] = table! {
    legacy:
    "add" => update!(Update::Add),
    "sub" => update!(Update::Sub),
    "and" => update!(Update::Plain(AtomicOp::And)),
    "or" => update!(Update::Plain(AtomicOp::Or)),
    "xor" => update!(Update::Plain(AtomicOp::Xor)),
    "min" => update!(Update::Min),
    "max" => update!(Update::Max),
    "xchg" => XCHG,
    "inc" => INC,
    "dec" => DEC,
    "cmpxchg" => CMPXCHG;
    c11:
    "fetch_add" => fetch!(Update::Add, WITH_HALF), WITH_OPERAND,
    "fetch_sub" => fetch!(Update::Sub, WITH_HALF), WITH_OPERAND,
    "fetch_and" => fetch!(Update::Plain(AtomicOp::And), INTEGERS), WITH_OPERAND,
    "fetch_or" => fetch!(Update::Plain(AtomicOp::Or), INTEGERS), WITH_OPERAND,
    "fetch_xor" => fetch!(Update::Plain(AtomicOp::Xor), INTEGERS), WITH_OPERAND,
    "fetch_min" => fetch!(Update::Min, WITH_HALF), WITH_OPERAND,
    "fetch_max" => fetch!(Update::Max, WITH_HALF), WITH_OPERAND,
    "exchange" => EXCHANGE, WITH_OPERAND,
    "store" => STORE, WITH_OPERAND,
    "load" => LOAD, WITH_NOTHING,
    "compare_exchange_strong" => COMPARE_EXCHANGE, WITH_EXPECTED,
    "compare_exchange_weak" => COMPARE_EXCHANGE, WITH_EXPECTED,
    "flag_test_and_set" => TEST_AND_SET, WITH_NOTHING,
    "flag_clear" => CLEAR, WITH_NOTHING;
    c11(Void, &[OBJECT, Gen], WITH_HALF, Body::Effect(|call| call.pointer(0).store(0, call.scalar(1)))).named("atomic_init")
};

/// What a function needs for an object with a floating-point element. A generic pointer may lead to either space.
pub fn float_features(name: &str, element: Element, space: Space) -> impl Iterator<Item = &'static str> {
    let kind = match name.trim_end_matches("_explicit") {
        "atomic_fetch_add" | "atomic_fetch_sub" => "add",
        "atomic_fetch_min" | "atomic_fetch_max" => "min_max",
        _ => "load_store",
    };
    let spaces = [("global", Space::Local), ("local", Space::Global)].into_iter();
    let reached = spaces.filter(move |&(_, other)| space != other);
    reached.filter_map(move |(space, _)| float_atomic_feature(element.ir().bits(), space, kind))
}

/// The order on failure is never stronger than that on success, which therefore serves for both.
fn compare_exchange<'c>(call: &Call<'c>) -> Exprs<'c> {
    let object = AtomicObject { call, order: order(call, 3), scope: scope(call, 5, Scope::Device) };
    let expected = call.pointer(1).load(call.generic.element, 0);
    let found = object.apply(AtomicOp::CompareExchange, &[expected, call.scalar(2)]);
    let succeeded = found.unsigned().eq(expected.unsigned());
    if call.pointer(1).space == Space::Private {
        call.pointer(1).store(0, found);
    } else {
        // After a success another work-item may already own the memory.
        call.code.when(!succeeded, || call.pointer(1).store(0, found));
    }
    smallvec![succeeded]
}

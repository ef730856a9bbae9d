//! Copies between global and local memory. The work-items share a copy out at once, and waiting is a barrier.

use super::Element;
use super::code::Effects;
use super::expr::{Expr, Exprs, Pointer};
use super::synchronization::group_barrier;
use super::table::Slot::{self, Const, Event, Gen, Mut, Void};
use super::table::elements::ALL;
use super::table::{Body, Builtin, Call, INT, SIZE, WRITABLE};
use super::work_item::{local_linear_id, volume};
use crate::ir::{Query, Role, Space};

const GLOBAL: &[Space] = &[Space::Global];
const LOCAL: &[Space] = &[Space::Local];

const fn copy(to: Slot, from: Slot) -> Builtin {
    Builtin::new("async_work_group_copy", Event, &[to, from, SIZE, Event], Body::Whole(contiguous)).over(ALL)
}

const fn strided_copy(to: Slot, from: Slot) -> Builtin {
    Builtin::new("async_work_group_strided_copy", Event, &[to, from, SIZE, SIZE, Event], Body::Whole(strided)).over(ALL)
}

pub const TABLE: &[Builtin] = &[
    copy(Mut(&Gen, LOCAL), Const(&Gen, GLOBAL)),
    copy(Mut(&Gen, GLOBAL), Const(&Gen, LOCAL)),
    strided_copy(Mut(&Gen, LOCAL), Const(&Gen, GLOBAL)),
    strided_copy(Mut(&Gen, GLOBAL), Const(&Gen, LOCAL)),
    Builtin::new("wait_group_events", Void, &[INT, Mut(&Event, WRITABLE)], Body::Effect(wait)),
    // A hint, and the CPU's own prefetcher does better.
    Builtin::new("prefetch", Void, &[Const(&Gen, GLOBAL), SIZE], Body::Effect(|_| {})).over(ALL),
];

/// Copies `count` elements. In global memory one starts every `stride` elements.
fn start<'c>(call: &Call<'c>, stride: Option<Expr<'c>>, event: Expr<'c>) -> Exprs<'c> {
    let (code, element, width) = (call.code, call.generic.element, call.generic.width.next_power_of_two());
    let (spaces, count) = ([0, 1].map(|argument| call.pointer(argument).space), call.scalar(2));
    let name = format!("{}.{}.{width}.{:?}", call.name, element.name(), spaces[0]);
    let args = [call.scalar(0), call.scalar(1), count, stride.unwrap_or(count.like(1)), event];
    code.library(&name, Effects::Any, &args, &[Element::ULong], |params| {
        let (element_bytes, is_to_local) = (element.ir().bytes() as u8 * width, spaces[0] == Space::Local);
        code.builder().function.role = Some(Role::AsyncCopy { element_bytes, is_to_local });
        let arrays = [0, 1].map(|index| Pointer { address: params[index], space: spaces[index] });
        match stride {
            Some(_) => share_out(arrays, element, params[2], width, Some(params[3])),
            // Scalar by scalar, so that neighbouring work-items touch neighbouring addresses.
            None => share_out(arrays, element, params[2] * u32::from(width), 1, None),
        }
        [params[4]]
    })
}

/// Copies `count` pieces of `width` scalars from the second array to the first.
fn share_out<'c>(arrays: [Pointer<'c>; 2], element: Element, count: Expr<'c>, width: u8, stride: Option<Expr<'c>>) {
    let (code, piece_bytes) = (count.code, u64::from(element.ir().bytes()) * u64::from(width));
    code.fold([local_linear_id(code), count, volume(code, Query::LocalSize)], [], |index, []| {
        let [to, from] = arrays.map(|array| match stride {
            Some(stride) if array.space == Space::Global => array.offset(index * stride, piece_bytes),
            _ => array.offset(index, piece_bytes),
        });
        let piece: Exprs = (0..width.into()).map(|component| from.load(element, component)).collect();
        piece.into_iter().enumerate().for_each(|(component, value)| to.store(component, value));
        []
    });
}

fn contiguous<'c>(call: &Call<'c>) -> Exprs<'c> {
    start(call, None, call.scalar(3))
}

fn strided<'c>(call: &Call<'c>) -> Exprs<'c> {
    start(call, Some(call.scalar(3)), call.scalar(4))
}

fn wait(call: &Call) {
    let (code, events) = (call.code, call.pointer(1).space);
    code.library(&format!("{}.{events:?}", call.name), Effects::Any, &[call.scalar(0), call.scalar(1)], &[], |_| {
        code.builder().function.role = Some(Role::WaitForCopies { events });
        group_barrier(code, true);
        []
    });
}

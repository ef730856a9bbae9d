//! Copies between global and local memory. The work-items share a copy out at once, and waiting is a barrier.

use smallvec::smallvec;

use super::expr::{Expr, Exprs};
use super::synchronization::group_barrier;
use super::table::Slot::{self, Const, Event, Gen, Mut, Void};
use super::table::elements::ALL;
use super::table::{Body, Builtin, Call, INT, SIZE, WRITABLE};
use super::work_item::{local_linear_id, volume};
use crate::ir::{Query, Space};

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
    Builtin::new(
        "wait_group_events",
        Void,
        &[INT, Mut(&Event, WRITABLE)],
        Body::Effect(|call| group_barrier(call.code, true)),
    ),
    // A hint, and the CPU's own prefetcher does better.
    Builtin::new("prefetch", Void, &[Const(&Gen, GLOBAL), SIZE], Body::Effect(|_| {})).over(ALL),
];

/// Copies `count` pieces of `width` scalars. In global memory one piece starts every `stride` pieces.
fn share_out<'c>(call: &Call<'c>, count: Expr<'c>, width: u8, stride: Option<Expr<'c>>) {
    let (code, element) = (call.code, call.generic.element);
    let piece_bytes = u64::from(element.ir().bytes()) * u64::from(width);
    code.fold([local_linear_id(code), count, volume(code, Query::LocalSize)], [], |index, []| {
        let [to, from] = [0, 1].map(|argument| match (call.pointer(argument), stride) {
            (array, Some(stride)) if array.space == Space::Global => array.offset(index * stride, piece_bytes),
            (array, _) => array.offset(index, piece_bytes),
        });
        let piece: Exprs = (0..width.into()).map(|component| from.load(element, component)).collect();
        piece.into_iter().enumerate().for_each(|(component, value)| to.store(component, value));
        []
    });
}

fn contiguous<'c>(call: &Call<'c>) -> Exprs<'c> {
    // Scalar by scalar, so that neighbouring work-items touch neighbouring addresses.
    share_out(call, call.scalar(2) * u32::from(call.generic.width.next_power_of_two()), 1, None);
    smallvec![call.scalar(3)]
}

fn strided<'c>(call: &Call<'c>) -> Exprs<'c> {
    share_out(call, call.scalar(2), call.generic.width.next_power_of_two(), Some(call.scalar(3)));
    smallvec![call.scalar(4)]
}

//! The clocks that a kernel can read. One monotonic count of nanoseconds serves every scope.

use std::sync::LazyLock;
use std::time::Instant;

use smallvec::smallvec;

use super::Element::{UInt, ULong};
use super::expr::Exprs;
use super::table::Slot::Fixed;
use super::table::{Body, Builtin, Call};
use crate::ir::HostFn;

/// The work-items that run together may share one reading.
pub static CLOCK: HostFn = HostFn { name: "clock", call: nanoseconds, pure: false };

extern "C" fn nanoseconds(_: *const u64) -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

const WHOLE: Builtin = Builtin::new("", Fixed(ULong, 1), &[], Body::Whole(read));
const HALVES: Builtin = Builtin::new("", Fixed(UInt, 2), &[], Body::Whole(read_halves));

const DEVICE: &str = "__opencl_c_kernel_clock_scope_device";
const WORK_GROUP: &str = "__opencl_c_kernel_clock_scope_work_group";
const SUB_GROUP: &str = "__opencl_c_kernel_clock_scope_sub_group";

pub const TABLE: &[Builtin] = &[
    WHOLE.named("clock_read_device").of(DEVICE),
    WHOLE.named("clock_read_work_group").of(WORK_GROUP),
    WHOLE.named("clock_read_sub_group").of(SUB_GROUP),
    HALVES.named("clock_read_hilo_device").of(DEVICE),
    HALVES.named("clock_read_hilo_work_group").of(WORK_GROUP),
    HALVES.named("clock_read_hilo_sub_group").of(SUB_GROUP),
];

fn read<'c>(call: &Call<'c>) -> Exprs<'c> {
    smallvec![call.code.host(&CLOCK, ULong, &[])]
}

fn read_halves<'c>(call: &Call<'c>) -> Exprs<'c> {
    let ticks = read(call)[0];
    smallvec![ticks, ticks >> 32]
}

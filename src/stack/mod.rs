//! Runs code on another stack: kernels, the compiler, and recursions that outgrow the stack they are on.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
mod collector;
mod large;
mod valgrind;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub use arch::{abandon, call_on, position};
pub use collector::{hold_collector, host_may_scan_stacks, set_stop_signals};
pub use large::on_large;
pub use valgrind::{KnownStack, Quiet};

use crate::pages::Pages;

const SEGMENT_BYTES: usize = 8 << 20;
const GUARD_BYTES: usize = 1 << 20;

thread_local! {
    /// The lowest address of the current stack. The host's counts as full: it may be small, or a coroutine's.
    static LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Runs `work` on `stack`, which should lie between guards. A panic goes on in the caller.
pub fn run_on<T>(stack: &mut Pages, work: impl FnOnce() -> T) -> T {
    extern "C" fn enter(call: &mut &mut dyn FnMut()) {
        call();
    }

    let (mut work, mut outcome) = (Some(work), None);
    let mut call: &mut dyn FnMut() = &mut || outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    let (outer, mut top) = (LIMIT.replace(stack.addresses().start), stack.addresses().end);
    let _collector = hold_collector();
    let _known = KnownStack::new(&stack.addresses(), 0);
    // SAFETY: `enter` takes this one argument, the closure catches panics, and the stack is borrowed.
    unsafe { call_on(&raw mut call as usize, 0, 0, 0, enter as *const () as usize, &mut top) };
    LIMIT.set(outer);
    outcome.expect("the call has been made").unwrap_or_else(|panic| resume_unwind(panic))
}

/// Runs `work` with at least `bytes` of stack left, on a new segment if need be.
#[inline]
pub fn with_room<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if room_left() >= bytes { work() } else { on_new_segment(bytes, work) }
}

#[inline]
fn room_left() -> usize {
    let marker = 0_u8;
    (&raw const marker as usize).saturating_sub(LIMIT.get())
}

#[cold]
fn on_new_segment<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let segment = Pages::new(SEGMENT_BYTES.max(bytes), 1, GUARD_BYTES);
    run_on(&mut segment.expect("the system refused memory for a stack"), work)
}

//! Starts the driver's own threads.

use std::cell::Cell;

use super::sanitizer;
use crate::signal_mask::block_host_signals;

/// The host's callbacks and native kernels run on these threads, and expect the stack of a main thread.
const STACK_BYTES: usize = 8 << 20;

thread_local!(static IS_OURS: Cell<bool> = const { Cell::new(false) });

/// Says whether the system has granted it.
pub fn start_thread(name: String, work: impl FnOnce() + Send + 'static) -> bool {
    let builder = std::thread::Builder::new().name(name).stack_size(STACK_BYTES);
    sanitizer::unordered(|| builder.spawn(|| as_driver_thread(work))).is_ok()
}

/// The whole life of a thread that the driver has started.
pub(super) fn as_driver_thread(work: impl FnOnce()) {
    block_host_signals();
    IS_OURS.set(true);
    sanitizer::hidden(work);
}

pub fn is_driver_thread() -> bool {
    IS_OURS.get()
}

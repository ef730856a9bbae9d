//! Keeps a host's garbage collector from stopping a thread that is on one of our stacks.
//!
//! A collector stops a thread with a signal, and scans from its stack pointer to the end of the stack that it knows.

use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::signal_mask::SavedMask;

/// A bit for each.
static STOP_SIGNALS: AtomicU64 = AtomicU64::new(0);

/// Takes note of the signals with which the host may stop a thread. They must be below 64.
pub fn set_stop_signals(signals: impl Iterator<Item = c_int>) {
    STOP_SIGNALS.store(signals.fold(0, |bits, signal| bits | 1 << signal), Relaxed);
}

pub fn host_may_scan_stacks() -> bool {
    STOP_SIGNALS.load(Relaxed) != 0
}

/// A collector waits for this thread until the result is dropped.
pub fn hold_collector() -> Option<SavedMask> {
    let bits = STOP_SIGNALS.load(Relaxed);
    (bits != 0).then(|| SavedMask::blocking((1..u64::BITS as c_int).filter(|signal| bits >> signal & 1 != 0)))
}

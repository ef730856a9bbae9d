//! Follows what the host does with its signals.
//!
//! Asking the system costs as much as a small launch. So what it has said of the host's handlers and of a thread's
//! mask is kept until the next review, and a launch makes a system call only in a host that needs one.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::handlers::{action_of, claim_fault_signals};
use crate::signal_mask::SavedMask;
use crate::stack;

/// Collectors that use real-time signals take them from the first few.
const REAL_TIME_SIGNALS: c_int = 8;

static REVIEWS: AtomicU64 = AtomicU64::new(1);

/// For moments that are rare or slow anyway, and before which the host may have changed its signals.
pub fn review_host_signals() {
    let real_time = libc::SIGRTMIN()..libc::SIGRTMIN() + REAL_TIME_SIGNALS;
    // Those with which Boehm's collector, Mono, D and SBCL stop threads are among them.
    let usual = [libc::SIGPWR, libc::SIGXCPU, libc::SIGUSR1, libc::SIGUSR2].into_iter().chain(real_time);
    let handled = usual.filter(|&signal| ![libc::SIG_DFL, libc::SIG_IGN].contains(&action_of(signal).sa_sigaction));
    stack::set_stop_signals(handled);
    REVIEWS.fetch_add(1, Relaxed);
}

/// Makes faults and alarms on this thread reach our handler. For an alarm, nothing that is known is trusted.
pub(super) fn admit_faults(has_alarm: bool) -> Option<SavedMask> {
    thread_local! {
        /// The latest review after which this thread has been found to let faults through.
        static OPEN_AFTER: Cell<u64> = const { Cell::new(0) };
        static CLAIMED_AFTER: Cell<u64> = const { Cell::new(0) };
    }
    let review = REVIEWS.load(Relaxed);
    if OPEN_AFTER.get() == review && !has_alarm {
        return None;
    }
    if CLAIMED_AFTER.replace(review) != review || has_alarm {
        claim_fault_signals();
    }
    let before = SavedMask::unblocking_faults();
    OPEN_AFTER.set(if before.blocks_faults() { 0 } else { review });
    Some(before)
}

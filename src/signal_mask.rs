//! The signals that a thread blocks.

use std::ffi::c_int;

/// Those with which the CPU reports a fault. The system ends a process whose thread faults while it blocks them.
pub const FAULT_SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

/// A mask that this thread gets back when this is dropped.
pub struct SavedMask(libc::sigset_t);

impl SavedMask {
    pub fn blocking(signals: impl IntoIterator<Item = c_int>) -> SavedMask {
        SavedMask(change(libc::SIG_BLOCK, &set_of(signals)))
    }

    pub fn unblocking_faults() -> SavedMask {
        SavedMask(change(libc::SIG_UNBLOCK, &set_of(FAULT_SIGNALS)))
    }

    pub fn blocks_faults(&self) -> bool {
        // SAFETY: it only reads the set.
        FAULT_SIGNALS.iter().any(|&signal| unsafe { libc::sigismember(&self.0, signal) } == 1)
    }
}

impl Drop for SavedMask {
    fn drop(&mut self) {
        change(libc::SIG_SETMASK, &self.0);
    }
}

/// Keeps signals that are meant for the host's threads away from this one. Faults and profilers still reach it.
pub fn block_host_signals() {
    let is_kept = |signal: &c_int| {
        FAULT_SIGNALS.contains(signal) || [libc::SIGPROF, libc::SIGTRAP, libc::SIGSYS].contains(signal)
    };
    change(libc::SIG_SETMASK, &set_of((1..=libc::SIGRTMAX()).filter(|signal| !is_kept(signal))));
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: zeros are the empty set, and libc refuses the signals that it keeps for itself.
    unsafe {
        let mut set = std::mem::zeroed();
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

/// Gives the mask as it was.
fn change(how: c_int, set: &libc::sigset_t) -> libc::sigset_t {
    let mut before = set_of([]);
    // SAFETY: it changes only this thread's mask.
    unsafe { libc::pthread_sigmask(how, set, &mut before) };
    before
}

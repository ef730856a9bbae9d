//! The start of the driver, and the end of a process that is under test.

use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use super::{Settings, Testing, observe, os, schedule};

/// How long commands that the host has not waited for may go on, beyond the time limit of a kernel. One of them may
/// be waiting for the host.
const GRACE_PERIOD: Duration = Duration::from_secs(5);
const CALLBACK_GRACE_PERIOD: Duration = Duration::from_secs(1);

/// The process that has started the driver, if it is under test.
static TESTED_PROCESS: AtomicU32 = AtomicU32::new(0);

pub fn start() {
    let Settings { complaints, testing, .. } = Settings::get();
    let outcome = if testing.is_refused { "No device is offered" } else { "The default is used instead" };
    for complaint in complaints {
        _ = writeln!(std::io::stderr(), "CraneCL: {complaint}. {outcome}.");
    }
    // A supervisor says it once for all processes.
    for warning in testing.warnings().filter(|_| testing.journal.is_none()) {
        _ = writeln!(std::io::stderr(), "CraneCL: warning: {warning}");
    }
    if testing.names_places() {
        os::Caller::prepare();
    }
    observe::notify(|observer| observer.driver_started());
    if testing.judges() {
        TESTED_PROCESS.store(std::process::id(), Ordering::Relaxed);
    }
}

/// `held` counts the objects of each kind that the host has not released.
pub fn end(held: impl FnOnce() -> Vec<(&'static str, usize)>) {
    let tested = TESTED_PROCESS.load(Ordering::Relaxed);
    // A forked child holds objects that are not its own.
    if tested == std::process::id() {
        // Callbacks often release what their commands have used.
        schedule::settle_callbacks(CALLBACK_GRACE_PERIOD);
        let counts = held();
        observe::notify(|observer| observer.objects_leaked(&counts));
    }
    if tested != 0 {
        observe::notify(|observer| observer.host_paused());
        conclude_last();
    }
}

/// Lets the commands end that can. A test runner asks for it between tests, where it also sets up its own handlers.
pub fn settle() {
    os::review_host_signals();
    schedule::settle(GRACE_PERIOD + Testing::get().timeout.unwrap_or_default());
    observe::notify(|observer| observer.host_paused());
}

/// Has the last word on the process, when the host's own handlers and destructors have run.
fn conclude_last() {
    #[cfg(target_env = "gnu")]
    {
        use std::ffi::{c_int, c_void};
        unsafe extern "C" {
            fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        }
        extern "C" fn last(status: c_int, _: *mut c_void) {
            if !conclude(status == 0) && status == 0 {
                // SAFETY: glibc lets a handler call it again, and goes on with the handlers that are left.
                unsafe { libc::exit(1) };
            }
        }
        // SAFETY: the library is never unloaded, and glibc runs a handler that is added while it exits.
        unsafe { on_exit(last, std::ptr::null_mut()) };
    }
    #[cfg(not(target_env = "gnu"))]
    if !conclude(true) {
        // SAFETY: it flushes the host's streams, as the rest of `exit` would have.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(1);
        }
    }
}

/// Says whether the process passes, as far as no supervisor decides that.
fn conclude(has_succeeded: bool) -> bool {
    if has_succeeded {
        schedule::note_end_of_host();
        settle();
    }
    observe::process_passes()
}

//! The end of a process that is under test.

use std::io::Write;
use std::time::Duration;

use super::Testing;
use super::observe::Spelling;
use super::observe::{Count, journal};
use crate::runtime::schedule;

/// How long commands that the host has not waited for may go on, beyond the time limit of a kernel. One of them may
/// be waiting for the host.
const PATIENCE: Duration = Duration::from_secs(5);

const VARIABLES: Spelling = Spelling { as_gpu: "CRANECL_DEVICE=gpu", allow_empty: "CRANECL_ALLOW_EMPTY=1" };

/// Lets the commands end that can.
pub fn settle() {
    schedule::settle(PATIENCE + Testing::get().timeout.unwrap_or_default());
}

/// Has the last word on the process, when the host's own handlers and destructors have run.
pub fn conclude_last() {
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
    let (testing, own) = (Testing::get(), journal::own());
    let mut passes = own.printed.errors().next().is_none();
    let has_own_census = own.census[Count::Processes] + own.census[Count::Checked] + own.census[Count::Pending] > 0;
    if testing.journal.is_none() && testing.checks.concern_kernels() && !testing.is_refused && has_own_census {
        // Other processes of the run may do the launching, so only one that has been turned away is sure to be wrong.
        let is_turned_away = own.census[Count::MissingGpu] + own.census[Count::MissingCpu] > 0;
        let verdict = own.census.verdict(testing.may_be_empty || !is_turned_away, &VARIABLES);
        verdict.lines.iter().for_each(|line| _ = writeln!(std::io::stderr(), "CraneCL: {line}"));
        passes &= verdict.passes;
    }
    passes
}

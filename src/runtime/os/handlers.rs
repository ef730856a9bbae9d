//! Puts our handler in front of the host's, and passes on the signals that are not ours.
//!
//! A host may later put another handler in front of ours, as Python's `faulthandler` does, which forwards to the one
//! that it found. Going in front again with the same function would close a circle. So there are several copies of
//! the handler, and each forwards to the action that it has displaced.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use super::alarm::Alarm;
use super::fault::{is_from_cpu, is_raised_again, recover};
use super::fence;
use crate::signal_mask::FAULT_SIGNALS;

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

const COPIES: usize = 8;

static HANDLERS: [Handler; COPIES] =
    [handle::<0>, handle::<1>, handle::<2>, handle::<3>, handle::<4>, handle::<5>, handle::<6>, handle::<7>];
/// For each of [`FAULT_SIGNALS`] and each copy.
static DISPLACED: [[OnceLock<libc::sigaction>; COPIES]; 4] = [const { [const { OnceLock::new() }; COPIES] }; 4];

pub fn action_of(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and the call only fills it.
    unsafe {
        let mut action = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action
    }
}

/// Makes sure that our handler is the first to get a fault.
pub fn claim_fault_signals() {
    for (signal, displaced) in FAULT_SIGNALS.into_iter().zip(&DISPLACED) {
        let current = action_of(signal);
        if HANDLERS.iter().any(|&handler| handler as usize == current.sa_sigaction) {
            continue;
        }
        let mut known = displaced.iter().map(|action| action.get_or_init(|| current));
        let is_current = |action: &libc::sigaction| {
            (action.sa_sigaction, action.sa_flags) == (current.sa_sigaction, current.sa_flags)
        };
        if let Some(copy) = known.position(is_current) {
            install(signal, HANDLERS[copy]);
        }
    }
}

fn install(signal: c_int, handler: Handler) {
    // SAFETY: zeros are a valid `sigaction`, and the library is never unloaded.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as usize;
        // The host's handler may need its alternate stack. A kernel's stack has room to spare for ours.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

unsafe extern "C" fn handle<const COPY: usize>(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let index = FAULT_SIGNALS.iter().position(|&known| known == signal);
    // SAFETY: the operating system passes both to a handler that has `SA_SIGINFO`.
    unsafe {
        let is_ours = fence::lift(signal, &*info)
            || recover(signal, &*info, &mut *context.cast())
            || Alarm::has_sent(&*info)
            || is_raised_again(&*info, &*context.cast());
        if let Some(action) = index.and_then(|index| DISPLACED[index][COPY].get()).filter(|_| !is_ours) {
            pass_on(action, signal, info, context);
        }
    }
}

/// Does what the operating system would have done without us.
///
/// # Safety
/// The arguments must be those of a signal handler.
unsafe fn pass_on(action: &libc::sigaction, signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: all these calls are allowed in a handler, and the host's flags tell the type of its function.
    unsafe {
        match action.sa_sigaction {
            libc::SIG_IGN if !is_from_cpu(&*info) => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                // A fault comes again by itself, and then leaves a core dump that shows it.
                if !is_from_cpu(&*info) {
                    libc::raise(signal);
                }
            }
            function => {
                let mut blocked = action.sa_mask;
                if action.sa_flags & libc::SA_NODEFER == 0 {
                    libc::sigaddset(&mut blocked, signal);
                }
                libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
                if action.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if action.sa_flags & libc::SA_SIGINFO == 0 {
                    std::mem::transmute::<usize, extern "C" fn(c_int)>(function)(signal);
                } else {
                    std::mem::transmute::<usize, Handler>(function)(signal, info, context);
                }
            }
        }
    }
}

//! Keeps a parent alive through the signals that are meant for its child.

use std::process::Child;

/// Those that would end this process before it has reported, and the one that says that the child has ended.
pub struct Signals(libc::sigset_t);

impl Signals {
    pub fn block() -> Signals {
        // SAFETY: the set is initialised before it is used.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP, libc::SIGCHLD] {
                libc::sigaddset(&mut set, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            Signals(set)
        }
    }

    /// Waits briefly for one. The terminal's have reached the child too, and only another process's are passed on.
    pub fn pass_on(&self, child: &Child) {
        // SAFETY: the child has not been waited for, so its id is still its own.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let signal = libc::sigtimedwait(&self.0, &mut info, &libc::timespec { tv_sec: 0, tv_nsec: 50_000_000 });
            if signal > 0 && signal != libc::SIGCHLD && info.si_code <= 0 {
                libc::kill(child.id() as i32, signal);
            }
        }
    }
}

//! The clock of a thread.

use std::time::Duration;

/// The time for which one thread has really run. Other threads may read it.
pub struct ThreadClock(Option<libc::clockid_t>);

impl ThreadClock {
    pub fn own() -> ThreadClock {
        let mut clock = 0;
        // SAFETY: this thread is alive, and the call writes to `clock`.
        let is_known = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) } == 0;
        ThreadClock(is_known.then_some(clock))
    }

    /// `None` once the thread has ended, or if the system does not tell.
    pub fn spent(&self) -> Option<Duration> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: it writes to `time`.
        let is_read = unsafe { libc::clock_gettime(self.0?, &mut time) } == 0;
        is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}

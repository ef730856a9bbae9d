//! Notices that the process is about to run out of memory, while something can still be done about it.

use std::fs::read_to_string;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::Hardware;
use super::thread::as_driver_thread;
use crate::pages::page_bytes;

/// Too short for all cores together to touch much of a machine's memory.
const INTERVAL: Duration = Duration::from_millis(20);
/// Growth up to this is never the one to blame.
const LEAST_ROOM: usize = 64 << 20;

/// The resident memory that the process should stay below.
#[derive(Clone, Copy)]
pub struct ResidentLimit(usize);

/// What the machine, the control group and `ulimit -m` allow. Linux does not enforce the last.
pub fn memory_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it only writes the struct.
    unsafe { libc::getrlimit(libc::RLIMIT_RSS, &mut limit) };
    Hardware::memory_bytes().min(limit.rlim_cur as usize)
}

fn resident_bytes() -> Option<usize> {
    let pages: usize = read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * page_bytes())
}

fn available_bytes() -> Option<usize> {
    let all = read_to_string("/proc/meminfo").ok()?;
    let kibibytes: usize = all.split_once("MemAvailable:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}

impl ResidentLimit {
    /// Allows most of the memory that is free now.
    pub fn above_present() -> ResidentLimit {
        let resident = resident_bytes().unwrap_or(0);
        let free = memory_limit().saturating_sub(resident).min(available_bytes().unwrap_or(usize::MAX));
        ResidentLimit(resident + (free / 4 * 3).max(LEAST_ROOM))
    }

    /// Does `work`, and meanwhile has another thread call `relieve` whenever the process has grown through the ceiling.
    pub fn guard<T>(self, relieve: impl Fn() + Sync, work: impl FnOnce() -> T) -> T {
        let look = || {
            if resident_bytes().is_some_and(|resident| resident > self.0) {
                relieve();
            }
        };
        look();
        thread::scope(|scope| {
            let (_working, done) = mpsc::channel::<()>();
            // Without the thread, there is still a look before each piece of work.
            _ = thread::Builder::new().name("cranecl-memory".into()).spawn_scoped(scope, move || {
                as_driver_thread(|| {
                    while done.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                        look();
                    }
                });
            });
            work()
        })
    }
}

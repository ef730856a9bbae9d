//! Lets the first task of a launch get going before the others start, as the first group does on a card.
//!
//! The first thread to arrive runs that task. The others wait until it has ended or has had its head start. That counts
//! the time for which its thread really ran, so it holds on a busy machine, and it ends, so the task may wait for others.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use super::spin::spin_for;
use crate::runtime::os::ThreadClock;

/// The head start for each task that a thread has to run. With many, even the whole first task is a small loss.
const LEAD_PER_TASK: Duration = Duration::from_micros(8);
const SHORTEST_LEAD: Duration = Duration::from_micros(40);
const LONGEST_LEAD: Duration = Duration::from_millis(2);
/// The first thread may be blocked, as in a `printf` to a full pipe.
const LONGEST_WAIT: Duration = Duration::from_millis(500);
/// Reading the clock of another thread is a system call, which delays that thread too.
const BETWEEN_LOOKS: Duration = Duration::from_micros(10);
/// How long a thread sleeps while the first one gets no time, perhaps for want of this CPU.
const NAP: Duration = Duration::from_micros(50);

pub struct HeadStart {
    lead: Duration,
    leader: OnceLock<ThreadClock>,
    is_over: AtomicBool,
}

impl HeadStart {
    pub fn new(tasks_per_thread: u64) -> HeadStart {
        let lead = LEAD_PER_TASK.saturating_mul(tasks_per_thread.try_into().unwrap_or(u32::MAX));
        HeadStart { lead: lead.clamp(SHORTEST_LEAD, LONGEST_LEAD), leader: OnceLock::new(), is_over: false.into() }
    }

    /// Each thread calls this before it claims a task.
    pub fn pass(&self, first_task: impl FnOnce()) {
        if self.leader.set(ThreadClock::own()).is_ok() {
            first_task();
        } else {
            self.wait();
        }
        if !self.is_over.load(Relaxed) {
            self.is_over.store(true, Release);
        }
    }

    fn wait(&self) {
        let (start, mut first, mut latest) = (Instant::now(), None, None);
        while !spin_for(BETWEEN_LOOKS, || self.is_over.load(Acquire)) && start.elapsed() < LONGEST_WAIT {
            let Some(spent) = self.leader.get().and_then(ThreadClock::spent) else { return };
            if spent.saturating_sub(*first.get_or_insert(spent)) >= self.lead {
                return;
            } else if latest.replace(spent) == Some(spent) {
                std::thread::sleep(NAP);
            }
        }
    }
}

//! Lets the first task of a launch get going before the others start, as the first group does on a card.
//!
//! The first thread to arrive runs that task. The others wait until it has ended or has had its head start. That counts
//! the time for which its thread really ran, so it holds on a busy machine, and it ends, so the task may wait for others.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use super::spin::spin_for;
use crate::jit::Launch;
use crate::runtime::Pace;
use crate::runtime::os::ThreadClock;

/// The head start for each task that a thread has to run. With many, even the whole first task is a small loss.
const LEAD_PER_TASK: Duration = Duration::from_micros(8);
const SHORTEST_LEAD: Duration = Duration::from_micros(40);
const LONGEST_LEAD: Duration = Duration::from_millis(2);
/// The lead grows with the launch's likely time, so that it holds where all code is slow, as under an emulator.
const LEADS_IN_RUN: u32 = 16;
/// An emulator translates code when it first runs, which no earlier launch predicts.
const FIRST_LEAD: Duration = Duration::from_millis(25);
/// The first thread may be blocked, as in a `printf` to a full pipe.
const LONGEST_WAIT: Duration = Duration::from_millis(500);
/// Reading the clock of another thread is a system call, which delays that thread too.
const BETWEEN_LOOKS: Duration = Duration::from_micros(10);
/// How long a thread sleeps while the first one gets no time, perhaps for want of this CPU.
const NAP: Duration = Duration::from_micros(50);

pub struct HeadStart {
    lead: Duration,
    has_leader: AtomicBool,
    /// The leader's, once it is ready to run.
    clock: OnceLock<ThreadClock>,
    is_over: AtomicBool,
}

impl HeadStart {
    pub fn new(launch: &Launch, pace: Pace, threads: u64) -> HeadStart {
        let by_tasks = LEAD_PER_TASK.saturating_mul((launch.tasks / threads).try_into().unwrap_or(u32::MAX));
        let by_time = if let Pace::About(time) = pace { time / threads as u32 / LEADS_IN_RUN } else { Duration::ZERO };
        let least = if launch.has_run_before() { by_tasks.clamp(SHORTEST_LEAD, LONGEST_LEAD) } else { FIRST_LEAD };
        HeadStart { lead: least.max(by_time), has_leader: false.into(), clock: OnceLock::new(), is_over: false.into() }
    }

    /// Each thread calls this before it claims a task. The time that `get_ready` takes is no part of the lead.
    pub fn pass(&self, get_ready: impl FnOnce(), first_task: impl FnOnce()) {
        if self.has_leader.swap(true, Relaxed) {
            self.wait();
        } else {
            get_ready();
            _ = self.clock.set(ThreadClock::own());
            first_task();
        }
        if !self.is_over.load(Relaxed) {
            self.is_over.store(true, Release);
        }
    }

    fn wait(&self) {
        let (start, mut first, mut latest) = (Instant::now(), None, None);
        while !spin_for(BETWEEN_LOOKS, || self.is_over.load(Acquire)) && start.elapsed() < LONGEST_WAIT {
            let spent = match self.clock.get().map(ThreadClock::spent) {
                Some(None) => return,
                spent => spent.flatten(),
            };
            if spent.is_some_and(|spent| spent.saturating_sub(*first.get_or_insert(spent)) >= self.lead) {
                return;
            } else if latest.replace(spent) == Some(spent) {
                std::thread::sleep(NAP);
            }
        }
    }
}

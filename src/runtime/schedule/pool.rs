//! Decides which threads run which jobs.
//!
//! There are as many slots as CPUs. One is kept for the host, which usually waits right after it has enqueued, and
//! then works too: it is awake already, and nobody has to wake it at the end. The workers, which are tasks of a
//! private rayon pool, get that slot while a host sleeps, or when a watcher finds that no host has come.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Event;
use super::callback::deliver;
use super::event::Continuation;
use super::job::Job;
use crate::runtime::os::block_host_signals;
use crate::runtime::{Device, PerProcess, lock};

/// How long a thread looks for work before it sleeps. Waking it again would take a good part of that.
const SPIN: Duration = Duration::from_micros(200);
/// After this long, a spinning thread lets others have its CPU between looks.
const SELFISH_SPIN: Duration = Duration::from_micros(20);
/// How long the host's slot is kept. The watcher looks less often at a host that has kept coming.
const FIRST_GRACE: Duration = Duration::from_micros(500);
const LONGEST_GRACE: Duration = Duration::from_millis(4);
/// How many jobs a host looks through for one that it needs, before it leaves them all to the workers.
const LONGEST_SEARCH: usize = 64;
/// The host's callbacks run on workers too, and expect the stack of a main thread.
const WORKER_STACK_BYTES: usize = 8 << 20;

pub struct Pool {
    slots: usize,
    /// `None` if the system refuses to start threads.
    workers: OnceLock<Option<ThreadPool>>,
    state: Mutex<PoolState>,
    /// Counts the times that jobs were added, for spinning threads to look at without the lock.
    arrivals: AtomicU64,
    watcher_alarm: Condvar,
}

#[derive(Default)]
struct PoolState {
    /// The jobs that some thread is in or should join, oldest first.
    jobs: VecDeque<QueuedJob>,
    /// Workers in a job, and workers that are looking for one or on their way.
    working: usize,
    searching: usize,
    /// Hosts in a job, and hosts that sleep until an event ends.
    helping: usize,
    sleeping: usize,
    /// The watcher has given the host's slot to the workers, until they run out of work.
    is_slot_lent: bool,
    is_watched: bool,
}

struct QueuedJob {
    job: Arc<Job>,
    threads: usize,
    /// How many more threads could find tasks in it.
    openings: usize,
}

impl PoolState {
    fn keeps_host_slot(&self) -> bool {
        self.helping == 0 && self.sleeping == 0 && !self.is_slot_lent
    }

    /// The openings of all jobs, counted up to `most`.
    fn openings(&self, most: usize) -> usize {
        let open = self.jobs.iter().map(|queued| queued.openings).filter(|&openings| openings > 0);
        open.take(most).sum::<usize>().min(most)
    }

    fn join(&mut self, suits: impl Fn(&QueuedJob) -> bool) -> Option<Arc<Job>> {
        let open = self.jobs.iter_mut().filter(|queued| queued.openings > 0);
        let queued = open.take(LONGEST_SEARCH).find(|queued| suits(queued))?;
        queued.openings -= 1;
        queued.threads += 1;
        Some(queued.job.clone())
    }

    /// Takes a thread out of a job that has no task left to claim, and says whether it was the last.
    fn leave(&mut self, job: &Arc<Job>) -> bool {
        let Some(index) = self.jobs.iter().position(|queued| Arc::ptr_eq(&queued.job, job)) else { return false };
        let queued = &mut self.jobs[index];
        queued.openings = 0;
        queued.threads -= 1;
        queued.threads == 0 && self.jobs.remove(index).is_some()
    }
}

type Locked<'a> = MutexGuard<'a, PoolState>;

impl Pool {
    pub fn get() -> &'static Pool {
        static POOL: PerProcess<Pool> = PerProcess::new(|| Pool {
            slots: Device::thread_count(),
            workers: OnceLock::new(),
            state: Mutex::default(),
            arrivals: AtomicU64::new(0),
            watcher_alarm: Condvar::new(),
        });
        POOL.get()
    }

    pub fn submit(&'static self, jobs: impl IntoIterator<Item = Arc<Job>>) {
        let mut state = lock(&self.state);
        self.post(&mut state, jobs);
        self.recruit(&mut state);
    }

    /// Works on what `event` needs until it has ended. Any other job might be long, or even wait for this thread.
    pub fn help_until(&'static self, event: &Event) {
        let mut state = lock(&self.state);
        while !event.has_ended() {
            let has_slot = state.working + state.helping < self.slots;
            let is_alone = matches!(self.workers.get(), Some(None));
            let suits = |queued: &QueuedJob| (has_slot || queued.threads == 0) && event.needs(&queued.job.event);
            if let Some(job) = state.join(|queued| is_alone || suits(queued)) {
                state.helping += 1;
                state = self.perform(state, job, 0);
                state.helping -= 1;
                continue;
            }
            let mut has_news = false;
            if has_slot && state.openings(self.slots) <= state.searching {
                self.recruit(&mut state);
                (state, has_news) = self.spin(state, || event.has_ended());
            }
            if !has_news {
                state.sleeping += 1;
                if state.is_watched {
                    self.watcher_alarm.notify_one();
                }
                self.recruit(&mut state);
                drop(state);
                event.sleep_until_ended();
                state = lock(&self.state);
                state.sleeping -= 1;
            }
        }
        self.recruit(&mut state);
    }

    /// Whether no command runs or is due. It takes no lock that a signal handler may have interrupted.
    pub fn is_idle(&self) -> bool {
        self.state.try_lock().is_ok_and(|state| state.jobs.is_empty() && state.working + state.helping == 0)
    }

    fn post(&self, state: &mut PoolState, jobs: impl IntoIterator<Item = Arc<Job>>) {
        state.jobs.extend(jobs.into_iter().map(|job| QueuedJob { threads: 0, openings: job.width(), job }));
        self.arrivals.fetch_add(1, Ordering::Relaxed);
    }

    fn worker_slots(&self, state: &PoolState) -> usize {
        self.slots.saturating_sub(state.helping + usize::from(state.keeps_host_slot()))
    }

    /// Calls as many workers as there are openings and slots for, and the watcher if openings remain.
    fn recruit(&'static self, state: &mut PoolState) {
        let openings = state.openings(self.slots);
        while state.searching < openings.min(self.worker_slots(state).saturating_sub(state.working)) {
            state.searching += 1;
            self.spawn(Pool::serve);
        }
        if state.searching < openings && state.keeps_host_slot() && !state.is_watched {
            state.is_watched = true;
            self.spawn(Pool::watch);
        }
    }

    fn spawn(&'static self, task: fn(&'static Pool)) {
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.slots).stack_size(WORKER_STACK_BYTES);
            builder.thread_name(|index| format!("cranecl-{index}")).start_handler(|_| block_host_signals()).build().ok()
        };
        if let Some(workers) = self.workers.get_or_init(start) {
            workers.spawn(move || task(self));
        }
    }

    /// The life of a worker, from being called until it finds no more work or no slot.
    fn serve(&'static self) {
        let slot = 1 + rayon::current_thread_index().unwrap_or(0) % (self.slots - 1).max(1);
        let mut state = lock(&self.state);
        let mut has_news = true;
        while state.working + state.searching <= self.worker_slots(&state) {
            if let Some(job) = state.join(|_| true) {
                state.searching -= 1;
                state.working += 1;
                state = self.perform(state, job, slot);
                state.working -= 1;
                state.searching += 1;
                state.is_slot_lent &= state.working > 0 || !state.jobs.is_empty();
                has_news = true;
            } else if has_news {
                (state, has_news) = self.spin(state, || false);
            } else {
                break;
            }
        }
        state.searching -= 1;
        self.recruit(&mut state);
    }

    /// Lends the host's slot if work is left waiting for it. It ends then, or when the pool has gone quiet.
    fn watch(&'static self) {
        let mut state = lock(&self.state);
        let mut grace = FIRST_GRACE;
        loop {
            let seen = self.arrivals.load(Ordering::Relaxed);
            let waited = self.watcher_alarm.wait_timeout_while(state, grace, |state| state.sleeping == 0);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.is_slot_lent |= state.keeps_host_slot() && state.openings(1) > 0;
            let is_quiet = state.helping == 0 && seen == self.arrivals.load(Ordering::Relaxed);
            if state.is_slot_lent || state.sleeping > 0 || is_quiet {
                break;
            }
            grace = LONGEST_GRACE.min(grace * 2);
        }
        state.is_watched = false;
        self.recruit(&mut state);
    }

    /// Works on a job that this thread has joined. Whoever leaves last ends it and posts what follows, but calls
    /// nobody for that yet: the same thread will most likely go on with it.
    fn perform(&'static self, mut state: Locked<'static>, job: Arc<Job>, slot: usize) -> Locked<'static> {
        self.recruit(&mut state);
        drop(state);
        job.work(slot);
        let is_last = lock(&self.state).leave(&job);
        let mut continuation = Continuation::default();
        if is_last {
            job.finish(&mut continuation);
        }
        // This may be the last reference to a context, whose destructors must not run under the lock.
        drop(job);
        if !continuation.notices.is_empty() {
            self.submit(continuation.jobs.drain(..));
            deliver(continuation.notices);
        }
        let mut state = lock(&self.state);
        if !continuation.jobs.is_empty() {
            self.post(&mut state, continuation.jobs);
        }
        state
    }

    /// Unlocks for a short while, and says whether a job arrived or `is_done` came true meanwhile.
    fn spin(&'static self, state: Locked<'static>, is_done: impl Fn() -> bool) -> (Locked<'static>, bool) {
        let seen = self.arrivals.load(Ordering::Relaxed);
        let has_news = || self.arrivals.load(Ordering::Relaxed) != seen || is_done();
        drop(state);
        let start = Instant::now();
        while !has_news() {
            match start.elapsed() {
                spent if spent < SELFISH_SPIN => std::hint::spin_loop(),
                spent if spent < SPIN => std::thread::yield_now(),
                _ => break,
            }
        }
        (lock(&self.state), has_news())
    }
}

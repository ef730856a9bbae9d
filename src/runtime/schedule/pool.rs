//! Decides which threads run which jobs.
//!
//! There are as many slots as CPUs. One is kept for the host, which usually waits right after it has enqueued, and
//! then works too: it is awake already, and nobody has to wake it at the end. The workers, which are tasks of a
//! private rayon pool, get that slot while a host sleeps, or when a watcher finds that no host has come.
//!
//! A lone job that is likely to be brief is reserved for the host: no worker is called to it unless the host flushes,
//! polls or stays away. An enqueue must not run it, since it may be long after all, and a worker would cost more than
//! the job. If the system refuses all workers, whoever waits, flushes or polls does their work.
//!
//! One thread takes the pool's lock and calls workers to a job, each in its own mailbox. They enter and leave the job
//! without that lock. Only the last to leave takes it, and any that sees another job in want of threads.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use smallvec::SmallVec;

use super::event::Continuation;
use super::job::Job;
use super::mailbox::{Call, Mailbox};
use super::spin::spin_until;
use super::threads::Threads;
use super::{Event, callback};
use crate::runtime::{Device, PerProcess, lock};

/// How long the host's slot is kept. The watcher looks less often at a host that has kept coming.
const FIRST_GRACE: Duration = Duration::from_micros(500);
const LONGEST_GRACE: Duration = Duration::from_millis(4);
/// How many jobs a host looks through for one that it needs, before it leaves them all to the workers.
const LONGEST_SEARCH: usize = 64;
/// The values of [`Pool::wanting`] that are not tickets.
const NO_JOB: u64 = 0;
const SEVERAL_JOBS: u64 = u64::MAX;

static POOL: PerProcess<Pool> = PerProcess::new(|| Pool::new(Device::thread_count()));

pub struct Pool {
    /// One for each slot.
    mailboxes: Box<[Mailbox]>,
    state: Mutex<PoolState>,
    /// The workers that have been called, and are not idle again.
    busy: AtomicUsize,
    /// The ticket of the job that has openings. A recruiter writes this and then reads `busy`, and a worker that
    /// becomes idle does the reverse, so one of them sees the other.
    wanting: AtomicU64,
    /// Some job will not start soon unless the host sees to it.
    wants_hurry: AtomicBool,
    signals: Signals,
    watcher_alarm: Condvar,
    #[cfg(test)]
    times_locked: AtomicUsize,
}

/// What spinning threads look at, in a cache line that is seldom written.
#[derive(Default)]
#[repr(align(128))]
struct Signals {
    /// Counts the times that jobs were added or widened.
    arrivals: AtomicU64,
    /// Workers from this index on would spin on a CPU that a host needs.
    worker_slots: AtomicUsize,
}

struct PoolState {
    /// The jobs that some thread is in or should enter, oldest first.
    jobs: VecDeque<QueuedJob>,
    last_ticket: u64,
    threads: Threads,
    /// How many workers have a thread, and whether the watcher has one.
    hired: usize,
    has_watcher: bool,
    /// Hosts in a job, and hosts that sleep until an event ends.
    helping: usize,
    sleeping: usize,
    /// The watcher has given the host's slot to the workers, until they run out of work.
    is_slot_lent: bool,
    is_watched: bool,
}

struct QueuedJob {
    job: Arc<Job>,
    ticket: u64,
    /// The workers that have been called to it, and how many threads have come by themselves.
    called: SmallVec<[usize; 4]>,
    volunteers: usize,
    /// Only the sole job can be.
    is_reserved: bool,
}

impl QueuedJob {
    /// How many more threads could find tasks in it.
    fn openings(&self) -> usize {
        if self.is_reserved { 0 } else { self.job.width().saturating_sub(self.called.len() + self.volunteers) }
    }

    fn call(&self) -> Call {
        Call { job: self.job.clone(), ticket: self.ticket }
    }
}

impl PoolState {
    fn keeps_host_slot(&self) -> bool {
        self.helping == 0 && self.sleeping == 0 && !self.is_slot_lent
    }

    /// The system has refused to start any worker.
    fn is_alone(&self) -> bool {
        self.hired == 0 && self.threads.is_exhausted()
    }

    /// Whether a job is reserved for a host that has not come yet.
    fn awaits_host(&self) -> bool {
        self.jobs.front().is_some_and(|queued| queued.is_reserved && queued.job.is_unattended())
    }

    fn end_reservation(&mut self) {
        self.jobs.front_mut().into_iter().for_each(|queued| queued.is_reserved = false);
    }

    fn wanting(&self) -> u64 {
        let mut open = self.jobs.iter().filter(|queued| queued.openings() > 0);
        match (open.next(), open.next()) {
            (None, _) => NO_JOB,
            (Some(only), None) => only.ticket,
            _ => SEVERAL_JOBS,
        }
    }

    /// Enters the oldest job that suits, even in the place of a worker that has been called and is still waking.
    fn volunteer(&mut self, suits: impl Fn(&QueuedJob) -> bool) -> Option<Call> {
        let roomy = self.jobs.iter_mut().filter(|queued| queued.job.has_room());
        let queued = roomy.take(LONGEST_SEARCH).find(|queued| suits(queued) && queued.job.enter())?;
        queued.volunteers += 1;
        Some(queued.call())
    }
}

type Locked<'a> = MutexGuard<'a, PoolState>;

impl Pool {
    pub fn get() -> &'static Pool {
        POOL.get()
    }

    fn new(slots: usize) -> Pool {
        let state = PoolState {
            jobs: VecDeque::new(),
            last_ticket: NO_JOB,
            threads: Threads::new(slots + 1),
            hired: 0,
            has_watcher: false,
            helping: 0,
            sleeping: 0,
            is_slot_lent: false,
            is_watched: false,
        };
        Pool {
            mailboxes: (0..slots).map(|_| Mailbox::default()).collect(),
            state: Mutex::new(state),
            busy: AtomicUsize::new(0),
            wanting: AtomicU64::new(NO_JOB),
            wants_hurry: AtomicBool::new(false),
            signals: Signals::default(),
            watcher_alarm: Condvar::new(),
            #[cfg(test)]
            times_locked: AtomicUsize::new(0),
        }
    }

    fn slots(&self) -> usize {
        self.mailboxes.len()
    }

    fn lock(&self) -> Locked<'_> {
        #[cfg(test)]
        self.times_locked.fetch_add(1, Relaxed);
        lock(&self.state)
    }

    pub fn submit(&'static self, jobs: impl IntoIterator<Item = Arc<Job>>) {
        let mut state = self.lock();
        self.post(&mut state, jobs, true);
        self.recruit(&mut state);
    }

    pub fn wants_hurry() -> bool {
        POOL.existing().is_some_and(|pool| pool.wants_hurry.load(Relaxed))
    }

    /// Leaves a reserved job to the workers.
    pub fn end_reservation() {
        let mut state = Pool::get().lock();
        state.end_reservation();
        Pool::get().recruit(&mut state);
    }

    /// Sees to it that all jobs go on without a host that waits for them.
    pub fn hurry() {
        if Pool::wants_hurry() {
            Pool::end_reservation();
            Pool::get().stand_in(Pool::get().lock());
        }
    }

    /// Does the workers' work, if there are none.
    fn stand_in(&'static self, mut state: Locked<'static>) {
        while state.is_alone()
            && let Some(call) = state.volunteer(|_| true)
        {
            state = self.help(state, call);
        }
        self.recruit(&mut state);
    }

    /// Works on a job in the host's slot.
    fn help(&'static self, mut state: Locked<'static>, call: Call) -> Locked<'static> {
        state.helping += 1;
        self.recruit(&mut state);
        drop(state);
        state = self.perform(call, 0).unwrap_or_else(|| self.lock());
        state.helping -= 1;
        state
    }

    /// Works on what `event` needs until it has ended. Any other job might be long, or even wait for this thread.
    pub fn help_until(&'static self, event: &Event) {
        let mut state = self.lock();
        while !event.has_ended() {
            let has_slot = self.busy.load(Relaxed) + state.helping < self.slots();
            let is_alone = state.is_alone();
            let suits = |QueuedJob { job, .. }: &QueuedJob| {
                (has_slot || job.is_unattended()) && event.needs(&job.event) && job.suits_host()
            };
            if let Some(call) = state.volunteer(|queued| is_alone || suits(queued)) {
                state = self.help(state, call);
                continue;
            }
            state.end_reservation();
            self.recruit(&mut state);
            let mut has_news = false;
            if has_slot && state.wanting() == NO_JOB {
                (state, has_news) = self.spin(state, event);
            }
            if !has_news {
                state = self.sleep(state, event);
            }
        }
        // Without workers, nobody else would run what a sleeping host waits for.
        if state.sleeping > 0 { self.stand_in(state) } else { self.recruit(&mut state) }
    }

    /// Unlocks for a short while, and says whether a job arrived or the event ended meanwhile.
    fn spin(&'static self, state: Locked<'static>, event: &Event) -> (Locked<'static>, bool) {
        let seen = self.signals.arrivals.load(Relaxed);
        let has_news = || self.signals.arrivals.load(Relaxed) != seen || event.has_ended();
        drop(state);
        spin_until(has_news);
        (self.lock(), has_news())
    }

    /// Leaves this host's slot to the workers until the event has ended.
    fn sleep(&'static self, mut state: Locked<'static>, event: &Event) -> Locked<'static> {
        let was_alone = state.is_alone();
        state.sleeping += 1;
        if state.is_watched {
            self.watcher_alarm.notify_one();
        }
        self.recruit(&mut state);
        // If it has just turned out that no worker will come, the host has to look at the jobs again.
        if state.is_alone() == was_alone {
            drop(state);
            event.sleep_until_ended();
            state = self.lock();
        }
        state.sleeping -= 1;
        state
    }

    /// Whether no command runs or is due. It takes no lock that a signal handler may have interrupted.
    pub fn is_idle(&self) -> bool {
        self.state.try_lock().is_ok_and(|state| state.jobs.is_empty() && self.busy.load(SeqCst) + state.helping == 0)
    }

    fn post(&self, state: &mut PoolState, jobs: impl IntoIterator<Item = Arc<Job>>, is_host: bool) {
        for job in jobs {
            let is_only = state.jobs.is_empty() && state.sleeping == 0;
            let is_reserved = is_host && is_only && job.pace.is_small() && job.suits_host();
            state.end_reservation();
            state.last_ticket += 1;
            let ticket = state.last_ticket;
            state.jobs.push_back(QueuedJob { job, ticket, called: SmallVec::new(), volunteers: 0, is_reserved });
            self.signals.arrivals.fetch_add(1, Relaxed);
        }
    }

    fn worker_slots(&self, state: &PoolState) -> usize {
        self.slots().saturating_sub(state.helping + usize::from(state.keeps_host_slot()))
    }

    /// Calls as many workers as there are openings and slots for, and the watcher if openings remain.
    fn recruit(&'static self, state: &mut PoolState) {
        let slots = self.worker_slots(state);
        if self.signals.worker_slots.load(Relaxed) != slots {
            self.signals.worker_slots.store(slots, Relaxed);
        }
        self.wanting.store(state.wanting(), SeqCst);
        self.call_workers(state, slots);
        let wanting = state.wanting();
        self.wanting.store(wanting, SeqCst);
        self.wants_hurry.store(state.awaits_host() || (wanting != NO_JOB && state.is_alone()), Relaxed);
        let needs_watcher = state.awaits_host() || (wanting != NO_JOB && state.keeps_host_slot());
        if needs_watcher && !state.is_watched {
            state.has_watcher = state.has_watcher || state.threads.start_one();
            if state.has_watcher {
                state.is_watched = true;
                state.threads.spawn(|| self.watch());
            } else {
                state.is_slot_lent = true;
                state.end_reservation();
                self.recruit(state);
            }
        }
    }

    /// The first idle workers are called, so the same ones serve from launch to launch and the others stay asleep.
    fn call_workers(&'static self, PoolState { jobs, threads, hired, .. }: &mut PoolState, slots: usize) {
        let mut idle = (0..self.slots()).filter(|&worker| !self.mailboxes[worker].is_busy());
        for queued in jobs {
            while queued.openings() > 0 {
                let has_slot = self.busy.load(SeqCst) < slots;
                let Some(worker) = has_slot.then(|| idle.next()).flatten() else { return };
                if worker >= *hired && !threads.start_one() {
                    return;
                }
                *hired = (worker + 1).max(*hired);
                self.busy.fetch_add(1, SeqCst);
                queued.called.push(worker);
                if self.mailboxes[worker].call(queued.call()) {
                    threads.spawn(move || self.serve(worker));
                }
            }
        }
    }

    /// The life of a worker, from being woken until no more calls come.
    fn serve(&'static self, worker: usize) {
        let mailbox = &self.mailboxes[worker];
        while let Some(call) = mailbox.receive(|| worker < self.signals.worker_slots.load(Relaxed)) {
            let mut ticket = call.ticket;
            let mut entered = Some(call).filter(|call| call.job.enter());
            while let Some(mut state) = entered.take().and_then(|call| self.perform(call, worker + 1)) {
                if self.busy.load(Relaxed) <= self.worker_slots(&state) {
                    entered = state.volunteer(|queued| queued.openings() > 0);
                }
                ticket = entered.as_ref().map_or(NO_JOB, |call| call.ticket);
                self.recruit(&mut state);
            }
            mailbox.set_idle();
            self.busy.fetch_sub(1, SeqCst);
            if ![NO_JOB, ticket].contains(&self.wanting.load(SeqCst)) {
                self.recruit(&mut self.lock());
            }
        }
    }

    /// Lends the host's slot and its job if work is left waiting for it. It ends then, or when the pool has gone quiet.
    fn watch(&'static self) {
        let mut state = self.lock();
        let mut grace = FIRST_GRACE;
        loop {
            let seen = self.signals.arrivals.load(Relaxed);
            let waited = self.watcher_alarm.wait_timeout_while(state, grace, |state| state.sleeping == 0);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            let has_arrivals = seen != self.signals.arrivals.load(Relaxed);
            if !has_arrivals {
                state.end_reservation();
            }
            state.is_slot_lent |= state.keeps_host_slot() && state.wanting() != NO_JOB;
            let is_quiet = state.helping == 0 && !has_arrivals;
            if state.is_slot_lent || state.sleeping > 0 || is_quiet {
                break;
            }
            grace = LONGEST_GRACE.min(grace * 2);
        }
        state.is_watched = false;
        self.recruit(&mut state);
        // This may be the only thread that the system has granted.
        self.stand_in(state);
    }

    /// Works on a job that this thread has entered. Whoever leaves last ends it, posts what follows and gets the
    /// lock. It calls nobody for that yet: the same thread will most likely go on with it.
    fn perform(&'static self, Call { job, ticket }: Call, slot: usize) -> Option<Locked<'static>> {
        job.work(slot, || {
            let mut state = self.lock();
            self.signals.arrivals.fetch_add(1, Relaxed);
            state.end_reservation();
            self.recruit(&mut state);
        });
        if !job.leave() {
            return None;
        }
        self.retire(ticket);
        let mut continuation = Continuation::default();
        job.finish(&mut continuation);
        // This may be the last reference to a context, whose destructors must not run under the lock.
        drop(job);
        if callback::lacks_thread() {
            self.submit(continuation.jobs.drain(..));
            callback::stand_in();
        }
        let mut state = self.lock();
        self.post(&mut state, continuation.jobs, slot == 0);
        state.is_slot_lent &= !state.jobs.is_empty();
        Some(state)
    }

    /// Forgets a job that all threads have left, and frees the workers that have not got there in time.
    fn retire(&'static self, ticket: u64) {
        let mut state = self.lock();
        let index = state.jobs.partition_point(|queued| queued.ticket < ticket);
        let called = state.jobs.remove(index).into_iter().flat_map(|queued| queued.called);
        let late = called.filter(|&worker| self.mailboxes[worker].revoke(ticket)).count();
        self.busy.fetch_sub(late, SeqCst);
        self.recruit(&mut state);
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::sync::Barrier;

    use super::*;
    use crate::runtime::{Context, Pace, Result, Work};

    const THREADS: usize = 64;

    /// It ends only when each task has a thread of its own.
    struct Meeting(Barrier);

    impl Work for Meeting {
        fn tasks(&self) -> u64 {
            THREADS as u64
        }

        fn pace(&self) -> Pace {
            Pace::Unknown
        }

        fn run(&self, _: Range<u64>) -> Result {
            self.0.wait();
            Ok(())
        }
    }

    #[test]
    fn workers_enter_and_leave_a_job_without_the_lock() {
        let pool: &Pool = Box::leak(Box::new(Pool::new(THREADS)));
        let context = Context::new(vec![Device::root().clone()], Vec::new(), None);
        let times_locked = |_| {
            while !pool.is_idle() {
                std::thread::yield_now();
            }
            let (before, event) = (pool.times_locked.load(Relaxed), Event::user(context.clone()));
            pool.submit([Job::for_units(THREADS, event.clone(), Box::new(Meeting(Barrier::new(THREADS))))]);
            pool.help_until(&event);
            pool.times_locked.load(Relaxed) - before
        };
        let most = (0..20).map(times_locked).max().unwrap();
        assert!(most <= 12, "{THREADS} threads took the lock {most} times for one job");
    }
}

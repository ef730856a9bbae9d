//! Shares the tasks of one command among threads.
//!
//! Each thread has a share of its own, a run of consecutive tasks that is the same from launch to launch, so that
//! its data stays in that core's cache. It claims the share in chunks that shrink towards the end, and then helps
//! with the shares of the others, so that uneven tasks spread evenly.
//!
//! A job starts with as many threads as its likely time repays, and opens to all if it turns out to be long.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, RwLock};
use std::time::{Duration, Instant};

use opencl_sys as cl;

use super::event::Continuation;
use super::head_start::HeadStart;
use super::{Event, Shuffler};
use crate::jit::Launch;
use crate::runtime::os::prepare_workspace;
use crate::runtime::sanitizer::{self, ENDED_COMMANDS};
use crate::runtime::{Error, Pace, Result, Work, observe};
use crate::stack::host_may_scan_stacks;

/// The largest chunk is this fraction of a share.
const CHUNKS_IN_SHARE: u64 = 32;
/// A chunk is at most this fraction of what is left of its share.
const CHUNKS_IN_REMAINDER: u64 = 4;
/// For this long, the host takes a job that is probably brief in a few large chunks, which cost less.
const COARSE_TIME: Duration = Duration::from_micros(50);
const COARSE_CHUNKS_IN_SHARE: u64 = 4;
/// The least work that repays calling one more thread.
const TIME_PER_THREAD: Duration = Duration::from_micros(10);
/// A thread that has worked this long on a narrow job knows that its time was misjudged.
const MISJUDGED: Duration = Duration::from_micros(250);
/// The bit of [`Job::crew`] which says that no task is left to claim.
const CLOSED: usize = 1 << (usize::BITS - 1);

pub struct Job {
    pub event: Arc<Event>,
    /// Dropped before the event ends, so that the host finds its objects free by then.
    work: RwLock<Option<Box<dyn Work>>>,
    pub pace: Pace,
    shares: Box<[Share]>,
    /// If it is there, the first task is in no share.
    head_start: Option<HeadStart>,
    /// How many threads may enter now, and how many could ever find tasks.
    width: AtomicUsize,
    full_width: usize,
    /// How many threads are in it.
    crew: AtomicUsize,
    has_started: AtomicBool,
    busy_nanoseconds: AtomicU64,
    failure: OnceLock<Error>,
}

#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
    largest_chunk: u64,
    coarse_chunk: u64,
    has_owner: AtomicBool,
}

impl Share {
    fn claim(&self, is_coarse: bool) -> Option<Range<u64>> {
        let end_of_chunk = |first: u64| match self.end - first {
            left if is_coarse => first + left.min(self.coarse_chunk),
            left => first + (left / CHUNKS_IN_REMAINDER).clamp(1, self.largest_chunk),
        };
        let first = self.next.fetch_update(Relaxed, Relaxed, |first| (first < self.end).then(|| end_of_chunk(first)));
        first.ok().map(|first| first..end_of_chunk(first))
    }
}

impl Job {
    pub fn new(event: Arc<Event>, work: Box<dyn Work>) -> Arc<Job> {
        Job::for_units(event.units(), event, work)
    }

    pub fn for_units(units: usize, event: Arc<Event>, work: Box<dyn Work>) -> Arc<Job> {
        let (tasks, pace) = (work.tasks(), work.pace());
        let full_width = if pace == Pace::Brief { 1 } else { tasks.clamp(1, units as u64) };
        let width = full_width.min(match pace {
            Pace::Brief | Pace::ProbablyBrief => 2,
            Pace::About(time) => (time.div_duration_f32(TIME_PER_THREAD) as u64).max(2),
            Pace::Unknown => u64::MAX,
        });
        let led = launch_of(&*work).filter(|launch| width > 1 && launch.has_head_start());
        let (is_led, head_start) = (led.is_some(), led.map(|launch| HeadStart::new(launch, pace, width)));
        let border =
            |index: u64| ((u128::from(tasks) * u128::from(index) / u128::from(width)) as u64).max(is_led.into());
        let shares = (0..width).map(|index| Share {
            next: AtomicU64::new(border(index)),
            end: border(index + 1),
            largest_chunk: tasks.div_ceil(width * CHUNKS_IN_SHARE).max(1),
            coarse_chunk: tasks.div_ceil(width * COARSE_CHUNKS_IN_SHARE),
            has_owner: AtomicBool::new(false),
        });
        Arc::new(Job {
            event,
            work: RwLock::new(Some(work)),
            pace,
            shares: shares.collect(),
            head_start,
            width: AtomicUsize::new(width as usize),
            full_width: full_width as usize,
            crew: AtomicUsize::new(0),
            has_started: AtomicBool::new(false),
            busy_nanoseconds: AtomicU64::new(0),
            failure: OnceLock::new(),
        })
    }

    /// Starts work that is due as it is enqueued. What is not done here and now becomes a job of the continuation.
    pub fn start(event: &Arc<Event>, work: Box<dyn Work>, host_waits: bool, continuation: &mut Continuation) {
        let (tasks, pace) = (work.tasks(), work.pace());
        let is_whole = pace == Pace::Brief || (host_waits && tasks == 1);
        if !is_whole || Shuffler::get().is_some() || sanitizer::is_present() {
            return continuation.jobs.push(Job::new(event.clone(), work));
        }
        event.advance(cl::CL_RUNNING);
        let failure = attempt(&*work, 0..tasks).err();
        conclude(event, work, None, failure.as_ref(), continuation);
    }

    /// Whether a thread of the host may work on it while it waits.
    pub fn suits_host(&self) -> bool {
        let suits = match self.event.command_type {
            // They call the host's code, which may need a lock that the waiting thread holds.
            cl::CL_COMMAND_NATIVE_KERNEL | cl::CL_COMMAND_SVM_FREE => false,
            // A collector would have to wait for the kernel.
            cl::CL_COMMAND_NDRANGE_KERNEL | cl::CL_COMMAND_TASK => self.pace == Pace::Brief || !host_may_scan_stacks(),
            _ => true,
        };
        // A sanitizer sees no race between a thread and a transfer that the same thread makes.
        suits && !sanitizer::is_present()
    }

    /// The most threads that should work on it, which is none once its tasks are all claimed.
    pub fn width(&self) -> usize {
        if self.crew.load(Relaxed) & CLOSED == 0 { self.width.load(Relaxed) } else { 0 }
    }

    pub fn has_room(&self) -> bool {
        self.crew.load(Relaxed) < self.width.load(Relaxed)
    }

    /// Whether no thread has come yet.
    pub fn is_unattended(&self) -> bool {
        self.crew.load(Relaxed) == 0
    }

    /// Says whether there was room. Then this thread must work on it and leave.
    pub fn enter(&self) -> bool {
        let one_more = |crew: usize| (crew < self.width.load(Relaxed)).then(|| crew + 1);
        self.crew.fetch_update(AcqRel, Relaxed, one_more).is_ok()
    }

    /// Says whether this thread was the last, which must finish the job.
    pub fn leave(&self) -> bool {
        self.crew.fetch_or(CLOSED, Relaxed);
        self.crew.fetch_sub(1, AcqRel) == CLOSED | 1
    }

    /// Runs tasks until none is left to claim. `slot` says which share this thread would like, and is 0 for a host.
    /// `recruit` is told if the job turns out to be long.
    pub fn work(&self, slot: usize, recruit: impl Fn()) {
        if !self.has_started.swap(true, Relaxed) {
            self.event.advance(cl::CL_RUNNING);
        }
        self.event.order.acquire();
        ENDED_COMMANDS.acquire();
        let Ok(work) = self.work.read() else { return };
        let Some(work) = work.as_deref() else { return };
        let (start, count) = (Instant::now(), self.shares.len());
        if count == 1 {
            self.run(work, self.shares[0].next.swap(self.shares[0].end, Relaxed)..self.shares[0].end);
        }
        if let Some(head_start) = &self.head_start {
            head_start.pass(|| launch_of(work).into_iter().for_each(prepare_workspace), || self.run(work, 0..1));
        }
        let around = |first| (0..count).map(move |step| (first + step) % count);
        let own = around(slot).find(|&index| !self.shares[index].has_owner.swap(true, Relaxed)).unwrap_or(slot);
        let mut is_coarse = slot == 0 && self.pace == Pace::ProbablyBrief;
        let mut is_kept_narrow = is_coarse;
        for index in around(own) {
            while let Some(tasks) = self.shares[index].claim(is_coarse).filter(|_| self.failure.get().is_none()) {
                if is_kept_narrow || self.width.load(Relaxed) < self.full_width {
                    let spent = start.elapsed();
                    is_coarse &= spent < COARSE_TIME;
                    if spent > MISJUDGED {
                        is_kept_narrow = false;
                        self.width.store(self.full_width, Relaxed);
                        recruit();
                    }
                }
                self.run(work, tasks);
            }
        }
        self.busy_nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        self.event.order.release();
    }

    fn run(&self, work: &dyn Work, tasks: Range<u64>) {
        if let Err(failure) = attempt(work, tasks) {
            _ = self.failure.set(failure);
        }
    }

    /// Ends the command, when the last thread has left it.
    pub fn finish(&self, continuation: &mut Continuation) {
        if let Some(work) = self.work.write().ok().and_then(|mut work| work.take()) {
            let busy = Duration::from_nanos(self.busy_nanoseconds.load(Relaxed));
            self.event.order.acquire();
            conclude(&self.event, work, Some(busy), self.failure.get(), continuation);
        }
    }
}

fn launch_of(work: &dyn Work) -> Option<&Launch> {
    work.kernel()?.launch
}

fn attempt(work: &dyn Work, tasks: Range<u64>) -> Result {
    Error::catch(|| work.run(tasks))
}

fn conclude(
    event: &Arc<Event>,
    work: Box<dyn Work>,
    busy: Option<Duration>,
    failure: Option<&Error>,
    continuation: &mut Continuation,
) {
    let late_failure = match failure.map_or_else(|| Error::catch(|| work.next_round(busy)), |_| Ok(false)) {
        Ok(true) => {
            event.note_end_of_parent();
            return continuation.jobs.push(Job::new(event.clone(), work));
        }
        outcome => outcome.err(),
    };
    let failure = failure.or(late_failure.as_ref());
    work.conclude(busy.filter(|_| failure.is_none()));
    if let Some(failure) = failure {
        let (kernel, crash) = work.kernel().map(|kernel| (kernel.name, kernel.crash)).unzip();
        observe::notify(|observer| observer.command_failed(kernel, failure, crash.flatten()));
    }
    drop(work);
    if let Some(failure) = failure {
        event.lose();
        event.context.alert(&failure.reason);
    }
    event.show_end();
    event.end(failure.map_or(cl::CL_COMPLETE, |failure| failure.code), continuation);
}

//! The graph of commands. Nothing here recurses over it, because a chain may be millions long.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, OnceLock};

use opencl_sys as cl;
use smallvec::SmallVec;

use super::callback::{self, Callback, DueCallback};
use super::drain::is_too_late_for;
use super::job::Job;
use super::pool::Pool;
use super::{Queue, Shuffler};
use crate::runtime::observe::order::{Gate, Moment};
use crate::runtime::sanitizer::{self, ENDED_COMMANDS, SyncPoint};
use crate::runtime::{Awaitable, Context, Error, HostCall, Identity, Result, Work, ensure, lock, now, observe};

pub struct Event {
    pub identity: Identity,
    pub context: Arc<Context>,
    /// `None` for a user event, and for the driver's own work.
    pub queue: Option<Arc<Queue>>,
    pub command_type: cl::cl_command_type,
    /// How many commands its queue had taken before.
    pub(super) position: u64,
    /// Counts down from `CL_QUEUED` to `CL_COMPLETE` or an error, and changes only while `edges` is locked.
    status: AtomicI32,
    /// The events that it still waits for, and one more until it has been linked to them all.
    blockers: AtomicUsize,
    /// An event of its wait list has failed.
    has_failed_dependency: AtomicBool,
    /// It fails because it or an earlier command has failed on the device, and not because the host has cancelled it.
    is_lost: AtomicBool,
    /// Its queue profiled when it was enqueued.
    is_profiled: bool,
    /// When it reached each status, if so.
    times: [AtomicU64; 4],
    /// When its own work-items ended, if it profiles and has had children.
    end_of_parent: AtomicU64,
    edges: Mutex<Edges>,
    ended: Condvar,
    /// Its enqueue, and the work on it so far.
    pub(super) order: SyncPoint,
    /// The calls that have set its callbacks.
    pub(super) callback_order: SyncPoint,
    promised: Promised,
    /// If it is the one that the host gets for a command buffer: the event that starts that, where there is one.
    pub(super) replay: OnceLock<Option<Arc<Event>>>,
}

/// An event's part in the order that OpenCL promises, if observers want to know.
enum Promised {
    Unobserved,
    Command(Arc<Moment>),
    User(Box<Gate>),
}

#[derive(Default)]
struct Edges {
    /// Kept here while the command is blocked.
    work: Option<Box<dyn Work>>,
    dependants: SmallVec<[(Arc<Event>, Dependence); 1]>,
    callbacks: Vec<(i32, Callback)>,
    has_sleepers: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dependence {
    /// From the order of a queue, which goes on after a command that the host has cancelled.
    Order,
    /// From a wait list, which passes a failure on.
    Success,
}

/// What becomes of a command that waits for nothing any more.
enum Due {
    Work(Box<dyn Work>),
    /// It ends at once with this status.
    End(i32),
    /// The process ends first.
    Never,
}

/// What a change of status leaves to be done once no lock is held.
#[derive(Default)]
pub(super) struct Continuation {
    pub jobs: SmallVec<[Arc<Job>; 1]>,
}

impl Continuation {
    pub fn follow(self) {
        if !self.jobs.is_empty() {
            match Shuffler::get() {
                Some(shuffler) => shuffler.hold(self.jobs),
                None => Pool::get().submit(self.jobs),
            }
        }
        callback::stand_in();
    }
}

impl Event {
    fn new(
        context: Arc<Context>,
        queue: Option<Arc<Queue>>,
        command_type: u32,
        position: u64,
        promised: Promised,
    ) -> Arc<Event> {
        let status = if queue.is_some() { cl::CL_QUEUED } else { cl::CL_SUBMITTED };
        let event = Arc::new(Event {
            identity: Identity::default(),
            context,
            is_profiled: queue.as_ref().is_some_and(|queue| queue.flags() & cl::CL_QUEUE_PROFILING_ENABLE != 0),
            queue,
            command_type,
            position,
            status: AtomicI32::new(status),
            blockers: AtomicUsize::new(1),
            has_failed_dependency: AtomicBool::new(false),
            is_lost: AtomicBool::new(false),
            times: Default::default(),
            end_of_parent: AtomicU64::new(u64::MAX),
            edges: Mutex::default(),
            ended: Condvar::new(),
            order: SyncPoint::default(),
            callback_order: SyncPoint::default(),
            promised,
            replay: OnceLock::new(),
        });
        event.note_time(status);
        event
    }

    pub fn user(context: Arc<Context>) -> Arc<Event> {
        let promised =
            if observe::follows_commands() { Promised::User(Box::new(Gate::shut())) } else { Promised::Unobserved };
        Event::new(context, None, cl::CL_COMMAND_USER, 0, promised)
    }

    pub(super) fn internal(context: Arc<Context>, command_type: u32) -> Arc<Event> {
        Event::new(context, None, command_type, 0, Promised::Unobserved)
    }

    pub(super) fn of_command(
        queue: &Arc<Queue>,
        command_type: u32,
        position: u64,
        moment: Option<Arc<Moment>>,
    ) -> Arc<Event> {
        let promised = moment.map_or(Promised::Unobserved, Promised::Command);
        Event::new(queue.context.clone(), Some(queue.clone()), command_type, position, promised)
    }

    pub(super) fn moment(&self) -> Option<&Arc<Moment>> {
        if let Promised::Command(moment) = &self.promised { Some(moment) } else { None }
    }

    pub(super) fn gate(&self) -> Option<&Gate> {
        if let Promised::User(gate) = &self.promised { Some(gate) } else { None }
    }

    /// Tells the observers that the host is about to hear of a status.
    pub(super) fn reveal(&self, status: i32) {
        self.moment().into_iter().for_each(|moment| moment.show(status));
    }

    /// The most threads that may work on it.
    pub(super) fn units(&self) -> usize {
        let of_context = || self.context.devices.iter().map(|device| device.units()).max().unwrap_or(1);
        self.queue.as_ref().map_or_else(of_context, |queue| queue.device.units())
    }

    pub fn status(&self) -> i32 {
        self.status.load(Acquire)
    }

    /// The status, for a host to which asking again and again is a way to wait.
    pub fn poll(&self) -> i32 {
        if !self.has_ended() {
            Shuffler::get().map_or_else(Pool::hurry, |shuffler| _ = shuffler.step());
        }
        let status = self.status();
        if status <= cl::CL_COMPLETE {
            self.show_status();
        }
        self.reveal(status);
        status
    }

    /// Tells a sanitizer that this thread has learnt the status.
    pub(super) fn show_status(&self) {
        self.order.acquire();
        // A command that has not run has not heard of those before it.
        if self.status() < 0 {
            ENDED_COMMANDS.acquire();
        }
    }

    /// Tells a sanitizer that all which this thread knows of is over when the event ends.
    pub(super) fn show_end(&self) {
        self.order.release();
        self.queue.iter().for_each(|queue| queue.ended.release());
        ENDED_COMMANDS.release();
    }

    pub fn has_ended(&self) -> bool {
        self.status() <= cl::CL_COMPLETE
    }

    /// When the command reached a status.
    pub fn time_of(&self, status: i32) -> Result<u64> {
        ensure!(self.is_profiled, CL_PROFILING_INFO_NOT_AVAILABLE, "event is not from a queue that profiles");
        ensure!(self.status() == cl::CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE, "event is not complete");
        self.show_status();
        self.reveal(cl::CL_COMPLETE);
        let opening = self.replay.get().and_then(Option::as_deref).filter(|_| status != cl::CL_COMPLETE);
        Ok(opening.unwrap_or(self).times[status as usize].load(Relaxed))
    }

    /// The type of its command, as the host knows it.
    pub fn reported_type(&self) -> cl::cl_command_type {
        self.replay.get().map_or(self.command_type, |_| cl::CL_COMMAND_COMMAND_BUFFER_KHR)
    }

    /// When it ended, leaving out the kernels that it has enqueued.
    pub fn own_end(&self) -> Result<u64> {
        Ok(self.time_of(cl::CL_COMPLETE)?.min(self.end_of_parent.load(Relaxed)))
    }

    pub(super) fn note_end_of_parent(&self) {
        if self.is_profiled {
            self.end_of_parent.fetch_min(now(), Relaxed);
        }
    }

    pub fn set_user_status(self: &Arc<Self>, status: i32) -> Result {
        ensure!(self.queue.is_none(), CL_INVALID_EVENT, "event is not a user event");
        ensure!(status <= cl::CL_COMPLETE, CL_INVALID_VALUE, "execution_status must be CL_COMPLETE or negative");
        ensure!(self.blockers.swap(0, AcqRel) == 1, CL_INVALID_OPERATION, "the status of event has been set before");
        if let Promised::User(gate) = &self.promised {
            gate.open();
        }
        let mut continuation = Continuation::default();
        self.show_end();
        self.end(status, &mut continuation);
        continuation.follow();
        Ok(())
    }

    /// Calls back once the event has reached `status`, with that status or with the event's error.
    pub fn when(self: &Arc<Self>, status: i32, callback: Callback) {
        self.callback_order.release();
        let mut edges = lock(&self.edges);
        if self.status() > status {
            return edges.callbacks.push((status, callback));
        }
        self.post_callback(status, callback);
        drop(edges);
        callback::stand_in();
    }

    /// Waits for the end, and meanwhile helps to bring it about.
    pub(super) fn await_end(&self) {
        if !self.has_ended() {
            Shuffler::get().map_or_else(|| Pool::get().help_until(self), |shuffler| shuffler.run_until(self));
        }
        self.show_status();
    }

    /// The host's wait. The code of an error is the event's status.
    pub fn wait(&self) -> Result {
        self.moment().into_iter().for_each(|moment| moment.await_end());
        self.await_end();
        self.reveal(cl::CL_COMPLETE);
        match (self.status(), self.queue.as_ref().filter(|_| self.is_lost.load(Relaxed))) {
            (cl::CL_COMPLETE, _) => Ok(()),
            (code, Some(queue)) => Err(Error { code, ..queue.report_loss() }),
            (code, None) => Err(Error::new(code, format!("an event has failed with {code}"))),
        }
    }

    pub(super) fn sleep_until_ended(&self) {
        let mut edges = lock(&self.edges);
        edges.has_sleepers = true;
        drop(self.ended.wait_while(edges, |_| !self.has_ended()));
    }

    /// Whether this cannot end before `other` has. It may miss that, but never claims it falsely.
    pub(super) fn needs(&self, other: &Event) -> bool {
        match (&self.queue, &other.queue) {
            (Some(own), Some(its)) if Arc::ptr_eq(own, its) => {
                other.position == self.position || (own.is_in_order() && other.position < self.position)
            }
            _ => std::ptr::eq(self, other),
        }
    }

    pub(super) fn depend_on(self: &Arc<Self>, other: &Event, dependence: Dependence) {
        if !other.has_ended() {
            let mut edges = lock(&other.edges);
            if !other.has_ended() {
                self.blockers.fetch_add(1, Relaxed);
                return edges.dependants.push((self.clone(), dependence));
            }
        }
        self.inherit(other, dependence);
    }

    fn inherit(&self, other: &Event, dependence: Dependence) {
        match (self.moment(), &other.promised) {
            (Some(own), Promised::Command(its)) => own.inherit(its),
            (Some(own), Promised::User(gate)) => own.pass(gate),
            _ => {}
        }
        if dependence == Dependence::Success && other.status() < 0 {
            self.has_failed_dependency.store(true, Relaxed);
            self.is_lost.fetch_or(other.is_lost.load(Relaxed), Relaxed);
        }
    }

    /// Makes this command, which is about to end with an error, take the rest of its queue with it.
    pub(super) fn lose(&self) {
        self.is_lost.store(true, Relaxed);
        self.queue.iter().for_each(|queue| queue.halt());
    }

    /// Whether a command that has become due ends without running.
    fn terminates(&self) -> bool {
        if self.queue.as_ref().is_some_and(|queue| queue.terminates(self.position)) {
            self.is_lost.store(true, Relaxed);
        } else if self.is_lost.load(Relaxed) {
            self.lose();
        }
        self.has_failed_dependency.load(Relaxed) || self.is_lost.load(Relaxed)
    }

    /// Gives a command its work, once it has been linked to all that it waits for. `None` is no work at all.
    pub(super) fn arm(self: &Arc<Self>, mut work: Option<Box<dyn Work>>, host_waits: bool) {
        self.order.release();
        if sanitizer::is_present() {
            // It learns that a command comes after others from the worker that runs it.
            work.get_or_insert_with(|| Box::new(HostCall::new(|| {})));
        }
        if self.blockers.load(Acquire) > 1 {
            // Long work should not be held up by a job that is kept for the host.
            if Pool::wants_hurry() && work.as_ref().is_some_and(|work| !work.pace().is_small()) {
                Pool::end_reservation();
            }
            lock(&self.edges).work = work;
            if self.blockers.fetch_sub(1, AcqRel) > 1 {
                return;
            }
            work = lock(&self.edges).work.take();
        }
        let mut continuation = Continuation::default();
        match self.unblock(work) {
            Due::Work(work) => Job::start(self, work, host_waits, &mut continuation),
            Due::End(status) => self.end(status, &mut continuation),
            Due::Never => {}
        }
        continuation.follow();
    }

    fn unblock(self: &Arc<Self>, work: Option<Box<dyn Work>>) -> Due {
        if self.terminates() {
            // After `CL_OUT_OF_RESOURCES` PyOpenCL repeats a blocking call in silence, and would read stale data.
            return Due::End(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
        self.advance(cl::CL_SUBMITTED);
        let Some(work) = work else {
            self.note_time(cl::CL_RUNNING);
            return Due::End(cl::CL_COMPLETE);
        };
        if is_too_late_for(self.command_type) {
            // An event that is gone counts as ended.
            std::mem::forget((self.clone(), work));
            return Due::Never;
        }
        Due::Work(work)
    }

    /// Moves on to `CL_SUBMITTED` or `CL_RUNNING`.
    pub(super) fn advance(self: &Arc<Self>, status: i32) {
        self.set_status(&mut lock(&self.edges), status);
    }

    fn set_status(self: &Arc<Self>, edges: &mut Edges, status: i32) {
        if self.status() > status {
            self.note_time(status.max(cl::CL_COMPLETE));
            self.status.store(status, Release);
            let due = edges.callbacks.extract_if(.., |(awaited, _)| *awaited >= status);
            due.for_each(|(awaited, callback)| self.post_callback(awaited, callback));
        }
    }

    /// Ends this event, and all those that waited for nothing else and have nothing to do.
    pub(super) fn end(self: &Arc<Self>, status: i32, continuation: &mut Continuation) {
        let mut ending = Vec::new();
        self.end_alone(status, &mut ending, continuation);
        while let Some((event, status)) = ending.pop() {
            event.end_alone(status, &mut ending, continuation);
        }
    }

    fn end_alone(self: &Arc<Self>, status: i32, ending: &mut Vec<(Arc<Event>, i32)>, continuation: &mut Continuation) {
        let mut edges = lock(&self.edges);
        self.set_status(&mut edges, status);
        let (dependants, has_sleepers) = (std::mem::take(&mut edges.dependants), edges.has_sleepers);
        drop(edges);
        if has_sleepers {
            self.ended.notify_all();
        }
        for (dependant, dependence) in dependants {
            dependant.inherit(self, dependence);
            if dependant.blockers.fetch_sub(1, AcqRel) == 1 {
                let work = lock(&dependant.edges).work.take();
                match dependant.unblock(work) {
                    Due::Work(work) => continuation.jobs.push(Job::new(dependant, work)),
                    Due::End(status) => ending.push((dependant, status)),
                    Due::Never => {}
                }
            }
        }
    }

    fn post_callback(self: &Arc<Self>, awaited: i32, callback: Callback) {
        let status = Some(self.status()).filter(|&status| status < 0).unwrap_or(awaited);
        callback::post(DueCallback { event: self.clone(), status, callback });
    }

    fn note_time(&self, status: i32) {
        if self.is_profiled {
            self.times[status as usize].store(now(), Relaxed);
        }
    }
}

impl Awaitable for Event {
    fn has_ended(&self) -> bool {
        Event::has_ended(self)
    }

    fn await_end(&self) {
        Event::await_end(self);
    }
}

impl Drop for Event {
    /// A user event that is released without being set takes with it the whole chain that waited for it.
    fn drop(&mut self) {
        let take_dependants = |event: &mut Event| {
            event.edges.get_mut().map(|edges| std::mem::take(&mut edges.dependants)).unwrap_or_default()
        };
        let mut orphans = take_dependants(self);
        while let Some((orphan, _)) = orphans.pop() {
            if let Some(mut orphan) = Arc::into_inner(orphan) {
                orphans.extend(take_dependants(&mut orphan));
            }
        }
    }
}

//! Queues, which only order commands: a command is on its way as soon as it is enqueued.
//!
//! A command that fails on the device halts its queue, as on a GPU. The commands after it end with an error and do not
//! run, until a blocking call has returned that error to the host. Those that are enqueued from then on run again.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};
use std::sync::{Arc, Mutex, Weak};

use opencl_sys as cl;
use smallvec::SmallVec;

use super::Event;
use super::event::Dependence;
use crate::runtime::observe::order::{Label, QueueOrder};
use crate::runtime::observe::{self, Enqueued, observed};
use crate::runtime::os::review_host_signals;
use crate::runtime::sanitizer::SyncPoint;
use crate::runtime::{
    Caller, Context, Device, Error, Fill, HostCall, Identity, Intent, Result, Transfer, Users, Work, ensure, error,
    limits, lock,
};

const HALTED: u64 = u64::MAX;

pub struct Queue {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    flags: AtomicU64,
    /// As the host gave them.
    pub properties: Vec<u64>,
    pub(super) order: Mutex<Sequence>,
    /// The position of the first command that may still start: [`HALTED`] until the host has been told of a failure.
    first_live: AtomicU64,
    /// Its commands that have ended.
    pub(super) ended: SyncPoint,
    /// The order that OpenCL promises for its commands, if observers want to know.
    pub(super) promised: Option<Arc<QueueOrder>>,
}

/// An event that has not ended is kept alive by what it waits for or by its job, so one that is gone has ended.
#[derive(Default)]
pub(super) struct Sequence {
    pub commands: u64,
    /// What every later command waits for: the last barrier, which in order is every command.
    barrier: Weak<Event>,
    /// The commands since then.
    loose: Vec<Weak<Event>>,
}

pub struct Command {
    pub kind: cl::cl_command_type,
    /// `None` for a command that only takes its place in the order.
    pub work: Option<Box<dyn Work>>,
    /// The host will wait for it straight away.
    pub is_blocking: bool,
    pub preparation: Option<Box<Preparation>>,
    /// In place of its work's.
    pub intent: Option<Box<Intent>>,
    /// The lists that it joins, of the USM that it may use.
    pub users: SmallVec<[Arc<Users>; 2]>,
}

/// Work that has to end before its command starts. It need not wait for what the command waits for.
pub struct Preparation {
    pub work: Box<dyn Work>,
    pub strand: Arc<Strand>,
}

/// The preparations of one strand run one after another, where they would otherwise hold threads up at a lock.
#[derive(Default)]
pub struct Strand {
    last: Mutex<Weak<Event>>,
}

impl Command {
    pub fn new(kind: cl::cl_command_type, work: impl Work + 'static) -> Command {
        Command { work: Some(Box::new(work)), ..Command::empty(kind) }
    }

    pub fn empty(kind: cl::cl_command_type) -> Command {
        Command { kind, work: None, is_blocking: false, preparation: None, intent: None, users: SmallVec::new() }
    }

    pub fn transfer(kind: cl::cl_command_type, transfer: Transfer) -> Command {
        Command { users: transfer.users().collect(), ..Command::new(kind, transfer) }
    }

    pub fn fill(kind: cl::cl_command_type, fill: Fill) -> Command {
        Command { users: fill.users().into_iter().collect(), ..Command::new(kind, fill) }
    }

    /// Says what it does with memory, if observers want to know. They hear only of commands that have work.
    pub fn intending(self, intent: impl FnOnce() -> Intent) -> Command {
        if !observe::follows_commands() {
            return self;
        }
        let work = self.work.or_else(|| Some(Box::new(HostCall::new(|| {}))));
        Command { work, intent: Some(Box::new(intent())), ..self }
    }

    pub(super) fn label(&self, caller: &Caller) -> Label {
        let kernel = self.work.as_ref().and_then(|work| work.kernel()).map(|kernel| kernel.name.to_owned());
        Label { kind: self.kind, kernel, caller: caller.clone(), replay: None }
    }

    pub fn blocking(self, is_blocking: cl::cl_bool) -> Command {
        Command { is_blocking: is_blocking != cl::CL_FALSE, ..self }
    }
}

impl Queue {
    const KNOWN_FLAGS: u64 = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::CL_QUEUE_PROFILING_ENABLE;

    pub fn new(context: Arc<Context>, device: Arc<Device>, flags: u64, properties: Vec<u64>) -> Result<Arc<Queue>> {
        ensure!(context.has(&device), CL_INVALID_DEVICE, "device does not belong to context");
        Queue::check_flags(flags)?;
        review_host_signals();
        let is_in_order = flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let promised = observe::follows_commands().then(|| context.queues.add(&device, &context.devices, is_in_order));
        Ok(Arc::new(Queue {
            identity: Identity::default(),
            context,
            device,
            flags: flags.into(),
            properties,
            order: Mutex::default(),
            first_live: AtomicU64::new(0),
            ended: SyncPoint::default(),
            promised,
        }))
    }

    fn check_flags(flags: u64) -> Result {
        ensure!(flags & !Queue::KNOWN_FLAGS == 0, CL_INVALID_VALUE, "properties has unknown bits: {flags:#x}");
        let lacked = flags & !limits::queue_properties();
        ensure!(lacked == 0, CL_INVALID_QUEUE_PROPERTIES, "the device has no out-of-order queues");
        Ok(())
    }

    pub fn flags(&self) -> cl::cl_command_queue_properties {
        self.flags.load(Relaxed)
    }

    /// Gives the old flags. A change of the order first waits for all commands, as OpenCL 1.0 says.
    pub fn switch(&self, flags: u64, is_on: bool) -> Result<u64> {
        Queue::check_flags(flags)?;
        let old = self.flags();
        let new = if is_on { old | flags } else { old & !flags };
        if (old ^ new) & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            self.finish()?;
        }
        self.flags.store(new, Relaxed);
        self.promised.iter().for_each(|promised| promised.set_in_order(self.is_in_order()));
        Ok(old)
    }

    pub fn is_in_order(&self) -> bool {
        self.flags() & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Whether a command that is enqueued now could race with one of the queues that exist.
    pub fn has_rivals(&self) -> bool {
        self.promised.as_ref().is_some_and(|own| self.context.queues.has_rivals(own))
    }

    /// The host has flushed it. That starts nothing here, but another driver may wait for it.
    pub fn note_flush(&self) {
        self.promised.iter().for_each(|promised| promised.flush());
    }

    /// It never waits, not even for a blocking command.
    pub fn enqueue(self: &Arc<Self>, command: Command, wait_list: &[Arc<Event>]) -> Arc<Event> {
        let caller = observe::caller();
        let is_barrier = command.kind == cl::CL_COMMAND_BARRIER;
        let awaits_all = (is_barrier || command.kind == cl::CL_COMMAND_MARKER) && wait_list.is_empty();

        let mut order = lock(&self.order);
        // These come first, so that what they learn until they end is either inherited or part of the moment.
        let earlier = order.predecessors(awaits_all);
        let moment = self.promised.as_ref().map(|promised| {
            let commands = wait_list.iter().filter_map(|awaited| awaited.moment());
            let user_events = wait_list.iter().filter_map(|awaited| awaited.gate());
            promised.enqueue(command.label(&caller), awaits_all, commands, user_events)
        });
        let event = Event::of_command(self, command.kind, order.commands, moment);
        order.push(&event, is_barrier || self.is_in_order());
        drop(order);

        earlier.iter().for_each(|earlier| event.depend_on(earlier, Dependence::Order));
        wait_list.iter().for_each(|awaited| event.depend_on(awaited, Dependence::Success));
        self.release(&event, command, caller);
        event
    }

    /// Lets a command go whose event has been linked to all that it waits for.
    #[inline(always)]
    pub(super) fn release(self: &Arc<Self>, event: &Arc<Event>, command: Command, caller: Caller) {
        let (Command { kind, work, is_blocking, preparation, intent, users }, moment) =
            (command, event.moment().cloned());
        users.iter().for_each(|users| users.add(Arc::downgrade(event) as _, moment.clone()));
        if let Some(preparation) = preparation {
            // In the command's position, it is work that a host which waits for the command may do.
            let prepared = Event::of_command(self, kind, event.position, None);
            event.depend_on(&prepared, Dependence::Order);
            let last = std::mem::replace(&mut *lock(&preparation.strand.last), Arc::downgrade(&prepared));
            unless_gone(&last).iter().for_each(|last| prepared.depend_on(last, Dependence::Order));
            prepared.arm(Some(preparation.work), false);
        }
        event.arm(work.map(|work| observed(work, Enqueued { kind, caller, is_blocking, moment, intent })), is_blocking);
    }

    /// Waits until all commands have ended. Those that the host has cancelled are no error.
    pub fn finish(&self) -> Result {
        let before = self.first_live.load(Acquire);
        let order = lock(&self.order);
        let pending: SmallVec<[_; 1]> =
            [&order.barrier].into_iter().chain(&order.loose).filter_map(unless_gone).collect();
        let promised = self.promised.as_ref().map(|promised| promised.all());
        drop(order);
        let wait = || pending.iter().for_each(|event| event.await_end());
        promised.map_or_else(wait, |all| all.await_with(wait, pending.iter().filter_map(|event| event.moment())));
        self.ended.acquire();
        // Another thread may have been told meanwhile, and this one must be too.
        if before == HALTED || before != self.first_live.load(Acquire) { Err(self.report_loss()) } else { Ok(()) }
    }

    pub(super) fn halt(&self) {
        self.first_live.store(HALTED, Release);
    }

    pub(super) fn terminates(&self, position: u64) -> bool {
        position < self.first_live.load(Acquire)
    }

    /// The error for a blocking call that has met a failure. The queue takes new commands after it.
    pub(super) fn report_loss(&self) -> Error {
        let order = lock(&self.order);
        _ = self.first_live.compare_exchange(HALTED, order.commands, Release, Acquire);
        error!(CL_OUT_OF_RESOURCES, "a command has failed on the device, and those after it in the queue have not run")
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.promised.iter().for_each(|promised| promised.close());
    }
}

/// Whoever finds an event gone must see what its command has written. The last drop releases that, but an upgrade that
/// fails acquires nothing.
fn unless_gone(event: &Weak<Event>) -> Option<Arc<Event>> {
    let event = event.upgrade();
    fence(Acquire);
    event
}

impl Sequence {
    /// What a new command has to wait for, beside its wait list.
    #[inline]
    pub fn predecessors(&mut self, awaits_all: bool) -> SmallVec<[Arc<Event>; 1]> {
        let mut earlier: SmallVec<_> = unless_gone(&self.barrier).into_iter().collect();
        if awaits_all {
            earlier.extend(self.loose.drain(..).filter_map(|loose| unless_gone(&loose)));
        }
        earlier
    }

    pub fn push(&mut self, event: &Arc<Event>, is_barrier: bool) {
        self.commands += 1;
        if is_barrier { self.barrier = Arc::downgrade(event) } else { self.add_loose(event) }
    }

    fn add_loose(&mut self, event: &Arc<Event>) {
        if self.loose.len() == self.loose.capacity() {
            self.loose.retain(|loose| loose.strong_count() > 0);
            fence(Acquire);
            // Room for as many again keeps the sweeps' cost constant for each command.
            self.loose.reserve(self.loose.len());
        }
        self.loose.push(Arc::downgrade(event));
    }
}

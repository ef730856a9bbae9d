//! The order that OpenCL promises between commands, whatever order they happen to run in here.
//!
//! One command comes before another if a path of queue orders and events leads from it to the other. It also does if
//! the host has learnt of its end before enqueueing the other, or before setting a user event that the other waits for.
//! A signal of a semaphore comes before its wait, which may have been enqueued first, so that order is added late.
//! The host's threads count as one, because the driver cannot see how they tell each other.

mod clock;
mod flushes;
mod gate;
mod knowledge;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use opencl_sys as cl;

use self::flushes::Flushes;
pub use self::gate::Gate;
use self::gate::Gates;
use self::knowledge::Archive;
pub use self::knowledge::Knowledge;
use crate::check::{Finding, Kind, Note, Relation, Touch};
use crate::runtime::{Caller, Device, lock};

type Clock = clock::Clock<QueueOrder>;

/// The commands of one queue.
pub struct QueueOrder {
    /// Queues count from 1, as the process makes them.
    number: u64,
    /// Devices count from 0, as the platform lists them. A sub-device shares the memory and the number of its root.
    pub device: usize,
    /// Its context has several devices.
    pub has_other_devices: bool,
    is_in_order: AtomicBool,
    is_open: AtomicBool,
    sequence: Mutex<Sequence>,
    flushes: Mutex<Flushes>,
    archive: Archive,
}

#[derive(Default)]
struct Sequence {
    commands: u64,
    /// What comes before every later command.
    barrier: Clock,
    /// All its commands, and what comes before any of them.
    all: Clock,
    /// The user events that hold either back.
    barrier_gates: Gates,
    all_gates: Gates,
}

/// The queues of a context that have commands to come, or commands whose end the host does not know of.
#[derive(Default)]
pub struct Queues(Mutex<Vec<Weak<QueueOrder>>>);

/// What a finding says of a command.
pub struct Label {
    pub kind: cl::cl_command_type,
    pub kernel: Option<String>,
    pub caller: Caller,
    /// For a step of a command buffer, a number that its queue has for that replay alone.
    pub replay: Option<u64>,
}

/// A command's place in the order.
pub struct Moment {
    pub label: Label,
    pub queue: Arc<QueueOrder>,
    position: u64,
    thread: usize,
    /// The command itself and those before it, but for some that `known` has.
    clock: Clock,
    /// The user events that held it back at its enqueue.
    gates: Gates,
    /// What the host knew when it let the command go. That is final once the command has started.
    known: Mutex<Arc<Knowledge>>,
    /// What comes before it by way of semaphores. That is final then too.
    late: Mutex<Clock>,
}

pub struct Commands(Clock);

impl Commands {
    /// `pending` are those of them that have not ended and that no other waits for.
    pub fn await_with<'a>(mut self, wait: impl FnOnce(), pending: impl Iterator<Item = &'a Arc<Moment>>) {
        flushes::check_wait(&self.0);
        wait();
        pending.for_each(|moment| self.0.join(&lock(&moment.late)));
        Knowledge::learn(&self.0);
    }
}

impl Queues {
    pub fn add(&self, device: &Device, devices: &[Arc<Device>], is_in_order: bool) -> Arc<QueueOrder> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let root = |device: &Device| Device::roots().iter().position(|root| device.is_part_of(root)).unwrap_or(0);
        let queue = Arc::new(QueueOrder {
            number: COUNT.fetch_add(1, Ordering::Relaxed) + 1,
            device: root(device),
            has_other_devices: devices.iter().any(|other| root(other) != root(device)),
            is_in_order: is_in_order.into(),
            is_open: AtomicBool::new(true),
            sequence: Mutex::default(),
            flushes: Mutex::default(),
            archive: Archive::default(),
        });
        let mut all = lock(&self.0);
        if all.len() == all.capacity() {
            all.retain(|queue| queue.strong_count() > 0);
        }
        all.push(Arc::downgrade(&queue));
        queue
    }

    /// Whether a new command of this queue could be unordered with one of any queue that exists.
    pub fn has_rivals(&self, queue: &Arc<QueueOrder>) -> bool {
        let mut all = lock(&self.0);
        // Of two that are in use, one is another.
        while all.len() > 1
            && let Some(idle) = all[..2].iter().position(|other| other.upgrade().is_none_or(|other| other.is_done()))
        {
            all.swap_remove(idle);
        }
        !queue.is_in_order.load(Ordering::Relaxed) || all.len() > 1
    }
}

impl QueueOrder {
    /// The caller keeps the queue's commands in their order. `awaits_all` is for a marker or a barrier without a list.
    pub fn enqueue<'a>(
        self: &Arc<Self>,
        label: Label,
        awaits_all: bool,
        awaited: impl Iterator<Item = &'a Arc<Moment>> + Clone,
        user_events: impl Iterator<Item = &'a Gate>,
    ) -> Arc<Moment> {
        let (known, mut sequence) = (Knowledge::current(), lock(&self.sequence));
        // The steps of a command buffer keep the order that they were recorded in, whatever the queue is.
        let is_in_order = self.is_in_order.load(Ordering::Relaxed) && label.replay.is_none();
        let (position, follows_all) = (sequence.commands, awaits_all || is_in_order);
        let mut clock = if follows_all { sequence.all.clone() } else { sequence.barrier.clone() };
        awaited.clone().for_each(|awaited| clock.join(&awaited.clock));
        known.prune(&mut clock);
        let of_queue = if follows_all { sequence.all_gates } else { sequence.barrier_gates };
        let of_list = awaited.clone().map(|awaited| awaited.gates).chain(user_events.map(Gates::of));
        let gates = of_list.chain([of_queue]).fold(Gates::default(), Gates::join);
        sequence.all_gates = sequence.all_gates.join(gates);
        clock.add(self, if follows_all { 0 } else { position }..position + 1);
        sequence.commands += 1;
        if follows_all {
            sequence.all = clock.clone();
        } else {
            sequence.all.join(&clock);
            known.prune(&mut sequence.all);
        }
        if label.kind == cl::CL_COMMAND_BARRIER {
            (sequence.barrier, sequence.barrier_gates) = (clock.clone(), gates);
        }
        drop(sequence);
        let (queue, thread) = (self.clone(), flushes::this_thread());
        let (known, late) = (Mutex::new(known), Mutex::default());
        let moment = Arc::new(Moment { label, queue, position, thread, clock, gates, known, late });
        awaited.for_each(|awaited| flushes::note_dependence(&moment, awaited));
        moment
    }

    /// All its commands so far, for a host that is going to wait for them.
    pub fn all(&self) -> Commands {
        self.flush();
        Commands(lock(&self.sequence).all.clone())
    }

    /// For a queue whose commands the host has all waited for.
    pub fn set_in_order(&self, is_in_order: bool) {
        self.is_in_order.store(is_in_order, Ordering::Relaxed);
    }

    /// No more commands will come.
    pub fn close(&self) {
        self.is_open.store(false, Ordering::Relaxed);
    }

    fn is_done(&self) -> bool {
        !self.is_open.load(Ordering::Relaxed) && Knowledge::current().covers(&lock(&self.sequence).all)
    }
}

impl Moment {
    /// For a command that has started.
    pub fn follows(&self, other: &Moment) -> bool {
        let has = |clock: &Clock| clock.has(&other.queue, other.position);
        has(&self.clock) || lock(&self.known).has(other) || has(&lock(&self.late))
    }

    pub fn is_in_replay_with(&self, other: &Moment) -> bool {
        self.label.replay.is_some() && self.label.replay == other.label.replay && Arc::ptr_eq(&self.queue, &other.queue)
    }

    /// Whether the host holds the command back with a user event, and so is free to go on using its memory.
    pub fn is_held_back(&self) -> bool {
        !self.gates.is_empty()
    }

    pub fn known(&self) -> Arc<Knowledge> {
        lock(&self.known).clone()
    }

    /// Takes over what has turned out to come before a command that this one waits for, and that has ended.
    pub fn inherit(&self, awaited: &Moment) {
        self.inherit_knowledge(awaited.known());
        let late = lock(&awaited.late).clone();
        self.add_late(late);
    }

    /// The same for a user event, or for the event that stands for a signal.
    pub fn pass(&self, gate: &Gate) {
        gate.known().into_iter().for_each(|known| self.inherit_knowledge(known));
        if let Some(signal) = gate.signal() {
            self.inherit(signal);
            self.add_late(signal.clock.clone());
        }
    }

    fn add_late(&self, mut earlier: Clock) {
        self.known().prune(&mut earlier);
        earlier.prune(&self.clock, |_| 0);
        if earlier.queue_count() > 0 {
            lock(&self.late).join(&earlier);
            // For the commands that are enqueued when this one is gone.
            let mut sequence = lock(&self.queue.sequence);
            sequence.all.join(&earlier);
            if self.label.kind == cl::CL_COMMAND_BARRIER {
                sequence.barrier.join(&earlier);
            }
        }
    }

    fn inherit_knowledge(&self, known: Arc<Knowledge>) {
        let mut own = lock(&self.known);
        if known.version > own.version {
            *own = known;
        }
    }

    /// The host starts to wait for the command.
    pub fn await_end(&self) {
        self.queue.flush();
        flushes::check_wait(&self.clock);
    }

    /// The host is about to be told that the command has this status.
    pub fn show(&self, status: i32) {
        let mut ended = match status {
            ..=cl::CL_COMPLETE => self.clock.clone(),
            cl::CL_RUNNING => self.clock.before(&self.queue, self.position),
            _ => return,
        };
        ended.join(&lock(&self.late));
        Knowledge::learn(&ended);
    }

    /// The command and its queue, in words.
    pub fn name(&self) -> String {
        let device = Some(self.queue.device).filter(|_| self.queue.has_other_devices);
        let device = device.map_or(String::new(), |device| format!(" on device {device}"));
        let origin = if self.label.replay.is_some() { " of a command buffer" } else { "" };
        format!("{}{origin} in queue {}{device}", self.label.name(), self.queue.number)
    }
}

impl Label {
    /// A finding at the host's call that has enqueued the command.
    pub fn finding(&self, kind: Kind, sentence: String) -> Finding {
        let (kernel, notes) = (self.kernel.clone(), self.caller.outer_notes());
        Finding { kernel, notes, ..Finding::new(kind, self.caller.place(), sentence) }
    }

    /// For a launch, it stands where the kernel touches an address.
    pub fn finding_at(&self, kind: Kind, touch: &Touch, address: usize, sentence: String) -> Finding {
        let Some(mut finding) = touch.finding(kind, address, &sentence) else { return self.finding(kind, sentence) };
        finding.notes.extend(self.caller.notes(Relation::Host, "the kernel was launched"));
        finding
    }

    /// For a finding that stands elsewhere.
    pub fn notes(&self, relation: Relation) -> Vec<Note> {
        let deed = if self.replay.is_some() { "recorded" } else { "enqueued" };
        self.caller.notes(relation, &format!("{} was {deed}", self.name()))
    }

    pub fn name(&self) -> String {
        match &self.kernel {
            Some(kernel) => format!("the kernel '{kernel}'"),
            None => format!("the {}", noun(self.kind)),
        }
    }
}

fn noun(kind: cl::cl_command_type) -> &'static str {
    match kind {
        cl::CL_COMMAND_NDRANGE_KERNEL | cl::CL_COMMAND_TASK => "launch",
        cl::CL_COMMAND_MARKER => "marker",
        cl::CL_COMMAND_BARRIER => "barrier",
        cl::CL_COMMAND_COMMAND_BUFFER_KHR => "command buffer",
        cl::CL_COMMAND_SEMAPHORE_SIGNAL_KHR => "signal",
        cl::CL_COMMAND_SEMAPHORE_WAIT_KHR => "wait for a semaphore",
        cl::CL_COMMAND_MIGRATE_MEM_OBJECTS | cl::CL_COMMAND_SVM_MIGRATE_MEM | cl::CL_COMMAND_MIGRATEMEM_INTEL => {
            "migration"
        }
        cl::CL_COMMAND_MEMADVISE_INTEL => "advice",
        cl::CL_COMMAND_SVM_FREE => "release of SVM",
        cl::CL_COMMAND_NATIVE_KERNEL => "native kernel",
        other => super::timeline::name_of(other),
    }
}

//! Binary semaphores. The nth wait that is enqueued belongs to the nth signal, and either may be enqueued first.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use opencl_sys as cl;
use smallvec::SmallVec;

use super::event::Dependence;
use super::{Command, Event, Queue};
use crate::runtime::{Context, Device, Identity, lock};

pub struct Semaphore {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// As the host gave them.
    pub properties: Vec<u64>,
    rounds: Mutex<Rounds>,
}

#[derive(Default)]
struct Rounds {
    /// From the oldest that is not over.
    open: VecDeque<Arc<Round>>,
    /// How many of them have been given to a signal, and to a wait.
    taken: [usize; 2],
}

/// One signal and its wait.
struct Round {
    /// A user event that the wait depends on, and that ends with the signal.
    relay: Arc<Event>,
    signal: Mutex<Option<Arc<Event>>>,
    wait: Mutex<Option<Weak<Event>>>,
}

#[derive(Clone, Copy)]
enum Side {
    Signal,
    Wait,
}

impl Round {
    fn is_over(&self) -> bool {
        let wait = lock(&self.wait).clone();
        wait.is_some_and(|wait| wait.upgrade().is_none_or(|wait| wait.has_ended()))
    }
}

impl Semaphore {
    pub fn new(context: Arc<Context>, device: Arc<Device>, properties: Vec<u64>) -> Arc<Semaphore> {
        Arc::new(Semaphore { identity: Identity::default(), context, device, properties, rounds: Mutex::default() })
    }

    fn take_round(&self, side: Side) -> Arc<Round> {
        // They may hold the last reference to a queue, and so go after the lock.
        let mut over = SmallVec::<[_; 1]>::new();
        let Rounds { open, taken } = &mut *lock(&self.rounds);
        while !taken.contains(&0) && open[0].is_over() {
            over.extend(open.pop_front());
            *taken = taken.map(|count| count - 1);
        }
        if taken[side as usize] == open.len() {
            let (signal, wait) = Default::default();
            open.push_back(Arc::new(Round { relay: Event::user(self.context.clone()), signal, wait }));
        }
        taken[side as usize] += 1;
        open[taken[side as usize] - 1].clone()
    }

    /// A host that asks learns what it would from the event of the signal.
    pub fn is_signalled(&self) -> bool {
        let current = lock(&self.rounds).open.iter().find(|round| !round.is_over()).cloned();
        let signal = current.and_then(|round| lock(&round.signal).clone());
        signal.is_some_and(|signal| signal.poll() == cl::CL_COMPLETE)
    }
}

impl Queue {
    pub fn signal(self: &Arc<Self>, semaphores: &[Arc<Semaphore>], wait_list: &[Arc<Event>]) -> Arc<Event> {
        let signal = self.enqueue(Command::empty(cl::CL_COMMAND_SEMAPHORE_SIGNAL_KHR), wait_list);
        for round in semaphores.iter().map(|semaphore| semaphore.take_round(Side::Signal)) {
            *lock(&round.signal) = Some(signal.clone());
            if let (Some(gate), Some(moment)) = (round.relay.gate(), signal.moment()) {
                gate.open_after(moment.clone());
            }
            round.relay.depend_on(&signal, Dependence::Success);
            round.relay.arm(None, false);
        }
        signal
    }

    pub fn wait_for(self: &Arc<Self>, semaphores: &[Arc<Semaphore>], wait_list: &[Arc<Event>]) -> Arc<Event> {
        let rounds: Vec<_> = semaphores.iter().map(|semaphore| semaphore.take_round(Side::Wait)).collect();
        let awaited: Vec<_> = rounds.iter().map(|round| &round.relay).chain(wait_list).cloned().collect();
        let wait = self.enqueue(Command::empty(cl::CL_COMMAND_SEMAPHORE_WAIT_KHR), &awaited);
        rounds.iter().for_each(|round| *lock(&round.wait) = Some(Arc::downgrade(&wait)));
        wait
    }
}

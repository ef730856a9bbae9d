//! Puts the steps of a command buffer into a queue, as one command.
//!
//! Each step gets an event, so that steps run and are checked as other commands are. All have one position in the
//! queue, whose order knows only the last.

use std::sync::Arc;

use opencl_sys as cl;
use smallvec::SmallVec;

use super::event::Dependence;
use super::{Command, Event, Queue};
use crate::runtime::observe::order::{Label, Moment, QueueOrder};
use crate::runtime::{Caller, lock, observe};

pub struct Step<'a> {
    pub command: Command,
    /// The indices of earlier steps.
    pub after: &'a [usize],
    /// Where the host has recorded it.
    pub caller: &'a Caller,
}

pub type Steps<'a> = SmallVec<[Step<'a>; 1]>;

const KIND: cl::cl_command_type = cl::CL_COMMAND_COMMAND_BUFFER_KHR;

impl Queue {
    /// In a chain, each step comes after the one before.
    pub fn replay(self: &Arc<Self>, steps: Steps, is_chain: bool, wait_list: &[Arc<Event>]) -> Arc<Event> {
        let is_watched = self.promised.is_some() || self.flags() & cl::CL_QUEUE_PROFILING_ENABLE != 0;
        match steps.last().filter(|_| is_chain && !is_watched).map(|last| last.command.kind) {
            Some(last_kind) => self.replay_chain(steps, last_kind, wait_list),
            None => self.replay_graph(steps, wait_list),
        }
    }

    /// The first step waits for what the command buffer waits for, and the last one's event stands for all.
    fn replay_chain(self: &Arc<Self>, steps: Steps, last_kind: u32, wait_list: &[Arc<Event>]) -> Arc<Event> {
        let mut order = lock(&self.order);
        let (earlier, last) = (order.predecessors(false), Event::of_command(self, last_kind, order.commands, None));
        order.push(&last, self.is_in_order());
        drop(order);
        _ = last.replay.set(None);

        let (count, mut previous) = (steps.len(), None::<Arc<Event>>);
        for (number, Step { command, caller, .. }) in (1..).zip(steps) {
            let event =
                if number == count { last.clone() } else { Event::of_command(self, command.kind, last.position, None) };
            match &previous {
                Some(previous) => event.depend_on(previous, Dependence::Success),
                None => link(&event, &earlier, wait_list),
            }
            self.release(&event, command, caller.clone());
            previous = Some(event);
        }
        last
    }

    /// The steps lie between two markers.
    fn replay_graph(self: &Arc<Self>, steps: Steps, wait_list: &[Arc<Event>]) -> Arc<Event> {
        let caller = observe::caller();
        let mut order = lock(&self.order);
        let (earlier, position) = (order.predecessors(false), order.commands);
        let moments = self.promised.as_ref().map(|promised| moments(promised, position, &caller, &steps, wait_list));
        let mut moments = moments.into_iter().flatten();
        let closing = Event::of_command(self, KIND, position, moments.next_back());
        order.push(&closing, self.is_in_order());
        drop(order);

        let opening = Event::of_command(self, KIND, position, moments.next());
        link(&opening, &earlier, wait_list);
        opening.arm(None, false);
        closing.depend_on(&opening, Dependence::Success);
        let mut events: Vec<Arc<Event>> = Vec::with_capacity(steps.len());
        for Step { command, after, caller } in steps {
            let event = Event::of_command(self, command.kind, position, moments.next());
            let awaited = after.iter().map(|&index| &events[index]).chain(after.is_empty().then_some(&opening));
            awaited.for_each(|awaited| event.depend_on(awaited, Dependence::Success));
            self.release(&event, command, caller.clone());
            closing.depend_on(&event, Dependence::Success);
            events.push(event);
        }
        _ = closing.replay.set(Some(opening));
        closing.arm(None, false);
        closing
    }
}

fn link(first: &Arc<Event>, earlier: &[Arc<Event>], wait_list: &[Arc<Event>]) {
    earlier.iter().for_each(|earlier| first.depend_on(earlier, Dependence::Order));
    wait_list.iter().for_each(|awaited| first.depend_on(awaited, Dependence::Success));
}

/// Those of the opening marker, of the steps, and of the closing marker.
fn moments(
    promised: &Arc<QueueOrder>,
    position: u64,
    caller: &Caller,
    steps: &[Step],
    wait_list: &[Arc<Event>],
) -> Vec<Arc<Moment>> {
    let marker = || Command::empty(KIND).label(caller);
    let (commands, user_events) = (
        wait_list.iter().filter_map(|awaited| awaited.moment()),
        wait_list.iter().filter_map(|awaited| awaited.gate()),
    );
    let mut moments = vec![promised.enqueue(marker(), false, commands, user_events)];
    for Step { command, after, caller } in steps {
        let label = Label { replay: Some(position), ..command.label(caller) };
        let awaited = after.iter().map(|index| &moments[index + 1]).chain([&moments[0]]);
        moments.push(promised.enqueue(label, false, awaited, std::iter::empty()));
    }
    moments.push(promised.enqueue(marker(), false, moments.iter(), std::iter::empty()));
    moments
}

//! Finds waits that may never end on another driver, because they depend on a queue that nobody has flushed.
//!
//! Enqueueing a command that waits for such a queue is no fault: programs often flush all their queues afterwards.

use std::sync::Arc;

use super::{Clock, Knowledge, Moment, QueueOrder};
use crate::check::{Finding, Kind, Relation};
use crate::runtime::observe::reporter::report;
use crate::runtime::{Testing, lock};

const MOST_DEPENDENCES: usize = 16;

#[derive(Default)]
pub struct Flushes {
    /// So many of the queue's commands have been flushed.
    commands: u64,
    /// The first commands of other queues that wait for one of the rest, each with that one.
    dependences: Vec<[Arc<Moment>; 2]>,
}

pub fn this_thread() -> usize {
    // SAFETY: it only reads a register.
    unsafe { libc::pthread_self() as usize }
}

impl QueueOrder {
    pub fn flush(&self) {
        let commands = lock(&self.sequence).commands;
        let mut flushes = lock(&self.flushes);
        flushes.commands = flushes.commands.max(commands);
        flushes.dependences.clear();
    }
}

pub fn note_dependence(waiter: &Arc<Moment>, awaited: &Arc<Moment>) {
    if !Arc::ptr_eq(&waiter.queue, &awaited.queue) && Testing::get().checks.has(Kind::CommandRace) {
        let mut flushes = lock(&awaited.queue.flushes);
        if awaited.position >= flushes.commands && flushes.dependences.len() < MOST_DEPENDENCES {
            flushes.dependences.push([waiter.clone(), awaited.clone()]);
        }
    }
}

/// This thread starts to wait for the commands of a clock.
pub fn check_wait(needed: &Clock) {
    for queue in needed.queues() {
        // The thread that has enqueued a command may be about to flush it.
        let blocks = |[waiter, awaited]: &mut [Arc<Moment>; 2]| {
            needed.has(&waiter.queue, waiter.position)
                && awaited.thread == this_thread()
                && !Knowledge::current().has(awaited)
        };
        let first = lock(&queue.flushes).dependences.extract_if(.., blocks).next();
        first.into_iter().for_each(|[waiter, awaited]| report(finding(&waiter, &awaited)));
    }
}

fn finding(waiter: &Moment, awaited: &Moment) -> Finding {
    let number = awaited.queue.number;
    let sentence = format!(
        "{} waits for {}, which has not been flushed, so the host may wait for ever. Call clFlush on queue {number} first",
        waiter.name(),
        awaited.name()
    );
    let mut finding = waiter.label.finding(Kind::CommandRace, sentence);
    finding.notes.extend(awaited.label.notes(Relation::Other));
    finding
}

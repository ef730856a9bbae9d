//! The commands whose end the host has learnt of.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::{Clock, Moment, QueueOrder};
use crate::runtime::observe::notify;
use crate::runtime::{PerProcess, lock};

/// Each command keeps a version, so with more queues than this, what is known of them moves into their archives.
const MOST_QUEUES: usize = 32;
/// Beyond this, the earliest steps of an archive become one. That can only make commands seem ordered that are not.
const MOST_STEPS: usize = 64;

/// It only grows, so of two versions the later has all.
#[derive(Clone, Default)]
pub struct Knowledge {
    pub version: u64,
    /// What the archives lack.
    clock: Clock,
}

/// From each version on, so many of a queue's first commands are known. Both ascend.
#[derive(Default)]
pub(super) struct Archive(Mutex<VecDeque<(u64, u64)>>);

impl Archive {
    fn commands_at(&self, version: u64) -> u64 {
        lock(&self.0).iter().rfind(|&&(since, _)| since <= version).map_or(0, |&(_, commands)| commands)
    }

    fn add(&self, version: u64, commands: u64) {
        let mut steps = lock(&self.0);
        steps.push_back((version, commands));
        if steps.len() > MOST_STEPS {
            steps[1].0 = steps[0].0;
            steps.pop_front();
        }
    }
}

static CURRENT: PerProcess<Mutex<Arc<Knowledge>>> = PerProcess::new(Mutex::default);

impl Knowledge {
    pub fn current() -> Arc<Knowledge> {
        lock(CURRENT.get()).clone()
    }

    pub fn has(&self, moment: &Moment) -> bool {
        self.clock.has(&moment.queue, moment.position) || moment.position < self.archived(&moment.queue)
    }

    fn archived(&self, queue: &QueueOrder) -> u64 {
        queue.archive.commands_at(self.version)
    }

    pub(super) fn covers(&self, clock: &Clock) -> bool {
        self.clock.covers(clock, |queue| self.archived(queue))
    }

    /// Takes those queues out of a clock of which nothing there is news.
    pub(super) fn prune(&self, clock: &mut Clock) {
        clock.prune(&self.clock, |queue| self.archived(queue));
    }

    fn add(&mut self, ended: &Clock) {
        self.version += 1;
        self.clock.join(ended);
        self.clock.prune(&Clock::default(), |_| 0);
        if self.clock.queue_count() > MOST_QUEUES {
            self.clock.remove_gapless(|queue, positions| {
                let archived = queue.archive.commands_at(self.version);
                let fits = positions.start <= archived;
                if fits && archived < positions.end {
                    queue.archive.add(self.version, positions.end);
                }
                fits
            });
        }
    }

    pub(super) fn learn(ended: &Clock) {
        let mut current = lock(CURRENT.get());
        if !current.covers(ended) {
            Arc::make_mut(&mut current).add(ended);
        }
        let known = current.clone();
        drop(current);
        // Even if nothing is new, because observers may not have heard yet from the thread that came first.
        notify(|observer| observer.host_learnt(&known));
    }
}

//! The commands whose end the host has learnt of.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::{Clock, Moment};
use crate::runtime::observe::notify;
use crate::runtime::{PerProcess, lock};

/// It only grows, so of two versions the later has all.
#[derive(Clone, Default)]
pub struct Knowledge {
    pub version: u64,
    pub(super) clock: Clock,
}

static CURRENT: PerProcess<Mutex<Arc<Knowledge>>> = PerProcess::new(Mutex::default);

impl Knowledge {
    pub fn current() -> Arc<Knowledge> {
        lock(CURRENT.get()).clone()
    }

    pub fn has(&self, moment: &Moment) -> bool {
        self.clock.has(&moment.queue, moment.position)
    }

    pub(super) fn learn(ended: &Clock) {
        let mut current = lock(CURRENT.get());
        if !current.clock.covers(ended) {
            let next = Arc::make_mut(&mut current);
            next.version += 1;
            next.clock.join(ended);
            next.clock.prune(&Clock::default());
        }
        let known = current.clone();
        drop(current);
        // Even if nothing is new, because observers may not have heard yet from the thread that came first.
        notify(|observer| observer.host_learnt(&known));
    }
}

/// The part of a user event in the order.
pub struct Gate(OnceLock<Arc<Knowledge>>);

static SHUT_GATES: AtomicUsize = AtomicUsize::new(0);

impl Gate {
    pub fn shut() -> Gate {
        SHUT_GATES.fetch_add(1, Ordering::SeqCst);
        Gate(OnceLock::new())
    }

    /// Whether the host could be holding a command back, and so be free to go on using its memory.
    pub fn is_any_shut() -> bool {
        SHUT_GATES.load(Ordering::SeqCst) > 0
    }

    pub fn open(&self) {
        if self.0.set(Knowledge::current()).is_ok() {
            SHUT_GATES.fetch_sub(1, Ordering::SeqCst);
        }
    }

    /// What the host knew when it set the event.
    pub fn known(&self) -> Option<Arc<Knowledge>> {
        self.0.get().cloned()
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open();
    }
}

//! The part of user events in the order, and of those that stand for the signals of semaphores.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::{Knowledge, Moment};
use crate::runtime::{PerProcess, lock};

pub struct Gate {
    number: u64,
    known: OnceLock<Arc<Knowledge>>,
    signal: OnceLock<Arc<Moment>>,
}

/// The numbers of those that the host has not set.
static SHUT: PerProcess<Mutex<BTreeSet<u64>>> = PerProcess::new(Mutex::default);

/// The gates that something waits for, as the lowest and the highest of their numbers. That keeps each step's cost
/// bounded, and can only make a command seem held back that is not.
#[derive(Clone, Copy, Default)]
pub(super) struct Gates(Option<(u64, u64)>);

impl Gate {
    pub fn shut() -> Gate {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        lock(SHUT.get()).insert(number);
        Gate { number, known: OnceLock::new(), signal: OnceLock::new() }
    }

    pub fn open(&self) {
        if self.known.set(Knowledge::current()).is_ok() {
            lock(SHUT.get()).remove(&self.number);
        }
    }

    /// What waits for the gate comes after this command too.
    pub fn open_after(&self, signal: Arc<Moment>) {
        _ = self.signal.set(signal);
        self.open();
    }

    pub(super) fn signal(&self) -> Option<&Arc<Moment>> {
        self.signal.get()
    }

    /// What the host knew when it set the event.
    pub fn known(&self) -> Option<Arc<Knowledge>> {
        self.known.get().cloned()
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open();
    }
}

impl Gates {
    pub fn of(gate: &Gate) -> Gates {
        Gates(Some((gate.number, gate.number)))
    }

    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }

    /// Those of both that are still shut.
    pub fn join(self, other: Gates) -> Gates {
        let both = [self, other].into_iter().filter_map(Gates::still_shut);
        Gates(both.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))))
    }

    fn still_shut(self) -> Option<(u64, u64)> {
        let ((lowest, highest), shut) = (self.0?, lock(SHUT.get()));
        let within = shut.range(lowest..=highest).copied();
        within.clone().next().zip(within.clone().next_back())
    }
}

//! Calls the host back about events, one call after another, on a thread that does nothing else.
//!
//! Hosts that are written for GPUs hold locks around their calls which their callbacks take too. Only if the system
//! refuses that thread do others stand in for it, and even then no callback runs inside another.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::Event;
use super::drain::host_has_ended;
use crate::runtime::os::start_thread;
use crate::runtime::{PerProcess, lock, sanitizer};

pub type Callback = Box<dyn FnOnce(&Arc<Event>, i32) + Send>;

/// A callback that is due.
pub struct DueCallback {
    pub event: Arc<Event>,
    pub status: i32,
    pub callback: Callback,
}

static DISPATCHER: PerProcess<Dispatcher> = PerProcess::new(Dispatcher::default);

#[derive(Default)]
struct Dispatcher {
    backlog: Mutex<Backlog>,
    arrival: Condvar,
    lacks_thread: AtomicBool,
}

#[derive(Default)]
struct Backlog {
    due: VecDeque<DueCallback>,
    has_thread: bool,
    is_calling: bool,
}

impl Dispatcher {
    fn serve(&self) {
        let mut backlog = lock(&self.backlog);
        loop {
            let waited = self.arrival.wait_while(backlog, |backlog| backlog.due.is_empty() || backlog.is_calling);
            backlog = self.call_all(waited.unwrap_or_else(PoisonError::into_inner));
        }
    }

    fn call_all<'a>(&'a self, mut backlog: MutexGuard<'a, Backlog>) -> MutexGuard<'a, Backlog> {
        backlog.is_calling = true;
        while let Some(due) = backlog.due.pop_front() {
            drop(backlog);
            due.call();
            backlog = lock(&self.backlog);
        }
        backlog.is_calling = false;
        backlog
    }
}

impl DueCallback {
    fn call(self) {
        if host_has_ended() {
            return std::mem::forget(self);
        }
        self.event.callback_order.acquire();
        self.event.show_status();
        self.event.reveal(self.status);
        sanitizer::shown(|| (self.callback)(&self.event, self.status));
    }
}

/// It calls nobody, so the caller may hold locks. Once it holds none, it must [`stand_in`].
pub fn post(due: DueCallback) {
    let dispatcher = DISPATCHER.get();
    let mut backlog = lock(&dispatcher.backlog);
    backlog.due.push_back(due);
    backlog.has_thread = backlog.has_thread || start_thread("cranecl-events".into(), || dispatcher.serve());
    dispatcher.lacks_thread.store(!backlog.has_thread, Relaxed);
    if !backlog.is_calling {
        drop(backlog);
        dispatcher.arrival.notify_one();
    }
}

pub fn lacks_thread() -> bool {
    DISPATCHER.existing().is_some_and(|dispatcher| dispatcher.lacks_thread.load(Relaxed))
}

/// Makes the calls that are due, if there is no thread for them.
pub fn stand_in() {
    if lacks_thread() {
        let backlog = lock(&DISPATCHER.get().backlog);
        if !backlog.is_calling {
            drop(DISPATCHER.get().call_all(backlog));
        }
    }
}

/// Whether no callback runs or is due. It takes no lock that a signal handler may have interrupted.
pub fn is_idle() -> bool {
    let is_empty = |backlog: MutexGuard<Backlog>| backlog.due.is_empty() && !backlog.is_calling;
    DISPATCHER.existing().is_none_or(|dispatcher| dispatcher.backlog.try_lock().is_ok_and(is_empty))
}

//! Follows a command from its enqueue to its end, so that the scheduler need not.

use std::ops::Range;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::{OBSERVERS, ObservedCommand, notify};
use crate::runtime::{Caller, KernelSummary, Pace, Result, Work};

/// The work of a command that is being enqueued, made to report its progress if anything observes it.
pub fn observed(work: Box<dyn Work>, kind: opencl_sys::cl_command_type, caller: Caller) -> Box<dyn Work> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    if OBSERVERS.is_empty() {
        return work;
    }
    work.note_caller(&caller);
    let command = ObservedCommand { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), kind, caller, work };
    notify(|observer| observer.command_enqueued(&command));
    Box::new(ObservedWork { command, started: Once::new() })
}

struct ObservedWork {
    command: ObservedCommand,
    started: Once,
}

impl ObservedWork {
    fn start(&self) {
        self.started.call_once(|| notify(|observer| observer.command_started(&self.command)));
    }
}

impl Work for ObservedWork {
    fn tasks(&self) -> u64 {
        self.command.work.tasks()
    }

    fn pace(&self) -> Pace {
        self.command.work.pace()
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        self.start();
        self.command.work.run(tasks)
    }

    fn conclude(&self, busy: Option<Duration>) {
        // It may have had no tasks.
        self.start();
        notify(|observer| observer.command_ended(&self.command));
        self.command.work.conclude(busy);
    }

    fn kernel(&self) -> Option<KernelSummary<'_>> {
        self.command.work.kernel()
    }

    fn describe(&self) -> String {
        self.command.work.describe()
    }
}

impl Drop for ObservedWork {
    fn drop(&mut self) {
        notify(|observer| observer.command_retired(&self.command, self.started.is_completed()));
    }
}

//! Follows a command from its enqueue to its end, so that the scheduler need not.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;

use super::order::Moment;
use super::{OBSERVERS, ObservedCommand, notify};
use crate::runtime::{Caller, Intent, KernelSummary, Pace, Result, Testing, Work};

/// What is known of a command beside its work.
pub struct Enqueued {
    pub kind: opencl_sys::cl_command_type,
    pub caller: Caller,
    pub is_blocking: bool,
    pub moment: Option<Arc<Moment>>,
    pub intent: Option<Box<Intent>>,
}

/// The work of a command that is being enqueued, made to report its progress if anything observes it.
pub fn observed(
    work: Box<dyn Work>,
    Enqueued { kind, caller, is_blocking, moment, intent }: Enqueued,
) -> Box<dyn Work> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    if OBSERVERS.is_empty() {
        return work;
    }
    work.note_caller(&caller);
    let intent = intent.map(|intent| *intent).or_else(|| moment.as_ref().map(|_| work.intent())).unwrap_or_default();
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let command = ObservedCommand { id, kind, caller, is_blocking, moment, intent, is_abandoned: false.into(), work };
    notify(|observer| observer.command_enqueued(&command));
    Box::new(ObservedWork { command, started: Once::new() })
}

struct ObservedWork {
    command: ObservedCommand,
    started: Once,
}

impl ObservedWork {
    fn start(&self) {
        self.started.call_once(|| {
            let calling = self.command.moment.iter().filter(|_| self.command.intent.calls_host);
            calling.for_each(|moment| moment.show(opencl_sys::CL_RUNNING));
            notify(|observer| observer.command_started(&self.command));
        });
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
        if self.command.is_abandoned.load(Ordering::Relaxed) { Ok(()) } else { self.command.work.run(tasks) }
    }

    fn next_round(&self, busy: Option<Duration>) -> Result<bool> {
        if self.command.is_abandoned.load(Ordering::Relaxed) { Ok(false) } else { self.command.work.next_round(busy) }
    }

    fn conclude(&self, busy: Option<Duration>) {
        // It may have had no tasks.
        self.start();
        notify(|observer| observer.command_ended(&self.command));
        self.command.work.conclude(busy);
        if self.command.moment.is_some() && !Testing::get().checks.is_empty() {
            let footprint = [self.command.intent.touches.clone(), self.command.work.footprint()].concat();
            notify(|observer| observer.command_touched(&self.command, &footprint));
        }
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

//! The events of the runtime.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::order::{Knowledge, Moment};
use crate::check::efficiency::{FileEfficiency, Uncounted};
use crate::check::{FileCoverage, Finding, Holder, Mapped, Permissions, Shadow, Touch};
use crate::runtime::{Caller, Error, Intent, Request, Work};

/// Any thread may call any of these. Each does nothing unless an observer has a use for it.
#[allow(unused_variables, reason = "the names of the parameters are documentation")]
pub trait Observer: Sync {
    /// The host has asked for the platform for the first time.
    fn driver_started(&self) {}

    fn devices_requested(&self, has_found: bool) {}

    /// The host asks for something that a device could lack the resources for. An error fails its call.
    fn requested(&self, request: Request) -> Result<(), String> {
        Ok(())
    }

    fn call_failed(&self, call: &str, error: &Error) {}

    /// The process ends, and the host still holds so many objects of each kind.
    fn objects_leaked(&self, counts: &[(&str, usize)]) {}

    /// The same thread starts and ends a compilation.
    fn compilation_started(&self) {}

    fn compilation_ended(&self, compilation: Compilation) {}

    fn executable_created(&self) {}

    /// An error fails the allocation.
    fn memory_created(&self, memory: &mut NewMemory) -> Result<(), String> {
        Ok(())
    }

    /// A map command has run. `shadow` is that of a buffer or an image: the host writes to SVM unseen at any time.
    fn memory_mapped(&self, mapping: &Mapped, shadow: Option<&Shadow>) {}

    fn memory_unmapped(&self, mapping: &Mapped) {}

    /// The host has freed shared virtual memory, to which pointers may remain.
    fn memory_freed(&self, shadow: &Shadow) {}

    /// The device has made a copy of the host's memory, which an object is said to use in place.
    fn memory_replicated(&self, device: &Range<usize>, host: usize) {}

    /// No object has these addresses any more, and another may get them.
    fn memory_released(&self, addresses: &Range<usize>) {}

    /// The host frees SVM or USM in this call, or else by a command.
    fn host_frees_svm(&self, allocation: &Holder, caller: Option<&Caller>) {}

    /// The host is about to hear that commands have ended. It may have known already.
    fn host_learnt(&self, known: &Knowledge) {}

    /// The host is about to hear of the end of a memory object, and so of the commands that have used it.
    fn host_told_of_destruction(&self) {}

    /// The process or one of its tests is over.
    fn host_paused(&self) {}

    /// Whether a launch that has these addresses as an argument is to record which of them it touches.
    fn wants_trace(&self, addresses: &Range<usize>) -> bool {
        false
    }

    fn command_enqueued(&self, command: &ObservedCommand) {}

    fn command_started(&self, command: &ObservedCommand) {}

    /// No task of it runs any more. Its findings are still to come.
    fn command_ended(&self, command: &ObservedCommand) {}

    /// It has ended, and has touched at least these bytes.
    fn command_touched(&self, command: &ObservedCommand, footprint: &[Touch]) {}

    /// Nothing more will be heard of it. One that has not run has been cancelled.
    fn command_retired(&self, command: &ObservedCommand, has_run: bool) {}

    /// The device has not done a command's work, through no wish of the host's. `crash` is a kernel's fault.
    fn command_failed(&self, kernel: Option<&str>, error: &Error, crash: Option<&Finding>) {}

    /// From a kernel's checks or its time limit.
    fn finding_made(&self, finding: &Finding) {}

    fn coverage_counted(&self, file: &FileCoverage) {}

    /// The lines are those of one launch.
    fn efficiency_counted(&self, file: &FileEfficiency) {}

    fn kernel_uncounted(&self, uncounted: &Uncounted) {}
}

#[derive(Clone, Copy)]
pub enum Compilation<'a> {
    /// A build, a compile or a link.
    Program { options: &'a str },
    /// The code for a launch has been made, or found.
    Launch { kernel: &'a str },
}

pub struct NewMemory {
    pub addresses: Range<usize>,
    pub kind: MemoryKind,
    /// For an observer to fill. It then lives as long as the memory.
    pub shadow: Option<Arc<Shadow>>,
}

pub enum MemoryKind {
    /// Of a buffer or an image.
    Device {
        is_initialised: bool,
    },
    /// The host's own, which a buffer or an image uses in place.
    Host,
    Svm(Permissions),
}

/// A command that has work to do.
pub struct ObservedCommand {
    /// Unique in the process.
    pub id: u64,
    pub kind: opencl_sys::cl_command_type,
    /// Where the host has enqueued it.
    pub caller: Caller,
    pub is_blocking: bool,
    /// `None`, and empty, unless commands are [followed](super::follows_commands).
    pub moment: Option<Arc<Moment>>,
    pub intent: Intent,
    /// An observer has reported at its start that its memory is gone, so its tasks are left out.
    pub is_abandoned: AtomicBool,
    pub work: Box<dyn Work>,
}

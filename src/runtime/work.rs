//! What a command does.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::check::{Finding, Touch};
use crate::jit;
use crate::runtime::{Caller, Intent, Result, Staging, lock};

/// What is known of how long some work takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It is over before another thread could wake.
    Brief,
    /// It was brief the last time, and it cannot wait for the host. But its loops may depend on what it reads.
    ProbablyBrief,
    /// It is likely to keep one thread busy for this long, and it cannot wait for the host.
    About(Duration),
    /// It may be long, or even wait for the host.
    Unknown,
}

impl Pace {
    /// Whether it is likely to be over before another thread could wake.
    pub fn is_small(self) -> bool {
        matches!(self, Pace::Brief | Pace::ProbablyBrief)
    }
}

/// Independent tasks, which may run in any order on any threads.
pub trait Work: Send + Sync {
    fn tasks(&self) -> u64;

    fn pace(&self) -> Pace;

    fn run(&self, tasks: Range<u64>) -> Result;

    /// Called whenever all tasks have succeeded, with their time as for `conclude`. Says whether it has new ones.
    fn next_round(&self, _busy: Option<Duration>) -> Result<bool> {
        Ok(false)
    }

    /// Called once no task runs any more, with the time that all threads have spent, if it was measured.
    fn conclude(&self, _busy: Option<Duration>) {}

    /// Tells it where the host has enqueued it, which its findings name.
    fn note_caller(&self, _: &Caller) {}

    /// For a command that has none of its own.
    fn intent(&self) -> Intent {
        Intent::default()
    }

    /// What it has touched that its intent could not say, once no task runs any more.
    fn footprint(&self) -> Vec<Touch> {
        Vec::new()
    }

    /// Makes a transfer that has not started write elsewhere than to its target, if it can.
    fn divert(&self) -> Option<Arc<Staging>> {
        None
    }

    /// The kernel that it runs, if it is a launch.
    fn kernel(&self) -> Option<KernelSummary<'_>> {
        None
    }

    /// How much there is to do, in words.
    fn describe(&self) -> String {
        String::new()
    }
}

pub struct KernelSummary<'a> {
    pub name: &'a str,
    /// `None` until it has been compiled.
    pub launch: Option<&'a jit::Launch>,
    /// It has been compiled with checks.
    pub is_checked: bool,
    /// Where and how it has crashed, if that is why a task has failed.
    pub crash: Option<&'a Finding>,
}

/// One call that may take any time, such as one into the host's code.
pub struct HostCall(Mutex<Option<Box<dyn FnOnce() + Send>>>);

impl HostCall {
    pub fn new(call: impl FnOnce() + Send + 'static) -> HostCall {
        HostCall(Mutex::new(Some(Box::new(call))))
    }
}

impl Work for HostCall {
    fn tasks(&self) -> u64 {
        1
    }

    fn pace(&self) -> Pace {
        Pace::Unknown
    }

    fn run(&self, _: Range<u64>) -> Result {
        if let Some(call) = lock(&self.0).take() {
            call();
        }
        Ok(())
    }
}

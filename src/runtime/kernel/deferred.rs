//! A launch whose code the pool builds while the host goes on.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::runtime::{Error, HostCall, KernelSummary, Pace, Result, Work};

/// It stands for the work that its build will give. If that fails, so does its only task.
pub struct DeferredRun {
    name: String,
    built: Arc<OnceLock<Result<Box<dyn Work>>>>,
}

impl DeferredRun {
    /// Gives the work that builds it too, which has to end before this starts.
    pub fn new(
        name: String,
        build: impl FnOnce() -> Result<Box<dyn Work>> + Send + 'static,
    ) -> (DeferredRun, HostCall) {
        let built = Arc::new(OnceLock::new());
        (DeferredRun { name, built: built.clone() }, HostCall::new(move || _ = built.set(Error::catch(build))))
    }

    fn work(&self) -> Option<&dyn Work> {
        self.built.get()?.as_deref().ok()
    }
}

impl Work for DeferredRun {
    fn tasks(&self) -> u64 {
        self.work().map_or(1, Work::tasks)
    }

    fn pace(&self) -> Pace {
        self.work().map_or(Pace::Brief, Work::pace)
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        self.built.get().expect("its build has ended").as_ref().map_err(Error::clone)?.run(tasks)
    }

    fn next_round(&self, busy: Option<Duration>) -> Result<bool> {
        self.work().map_or(Ok(false), |work| work.next_round(busy))
    }

    fn conclude(&self, busy: Option<Duration>) {
        self.work().into_iter().for_each(|work| work.conclude(busy));
    }

    fn kernel(&self) -> Option<KernelSummary<'_>> {
        let unbuilt = KernelSummary { name: &self.name, launch: None, is_checked: false, crash: None };
        self.work().map_or(Some(unbuilt), Work::kernel)
    }

    fn describe(&self) -> String {
        self.work().map(Work::describe).unwrap_or_default()
    }
}

//! A launch on the test device: with checks, in a shuffled order, against the clock, or for a debugger.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::debugged;
use super::run::{KernelRun, trap_of};
use crate::check::efficiency::{LaunchCounters, Uncounted};
use crate::check::{Kind, Monitor, Touch};
use crate::ir::FAILED_ASSERTION_ADDRESS;
use crate::runtime::os::{Fault, ResidentLimit, memory_limit, run_tasks};
use crate::runtime::schedule::Permutation;
use crate::runtime::{Caller, KernelSummary, Pace, Result, Testing, Work, error, observe};

/// Shadows up to this size are not worth asking the system about.
const SMALL_SHADOWS: usize = 64 << 20;

pub struct TestRun {
    /// It refers to the memory that the run holds, and so goes first.
    monitor: Option<Box<Monitor>>,
    run: KernelRun,
    start: OnceLock<Instant>,
    has_failed: AtomicBool,
    /// For a launch whose shadows could fill the memory of the machine.
    resident_limit: OnceLock<Option<ResidentLimit>>,
}

impl TestRun {
    pub fn new(run: KernelRun, monitor: Option<Box<Monitor>>) -> TestRun {
        TestRun {
            monitor,
            run,
            start: OnceLock::new(),
            has_failed: AtomicBool::new(false),
            resident_limit: OnceLock::new(),
        }
    }

    /// Only one thread can run groups in the same order every time.
    fn is_sequential(&self) -> bool {
        Testing::get().shuffle.is_some() || self.run.executable.debuggee.is_some()
    }

    fn run_as_asked(&self, tasks: Range<u64>) -> Result {
        let tasks = if self.is_sequential() { 0..self.run.tasks() } else { tasks };
        let Some(seed) = Testing::get().shuffle else { return self.run_in_order(tasks) };
        Permutation::new(self.run.tasks(), seed).try_for_each(|group| self.run_in_order(group..group + 1))
    }

    fn run_in_order(&self, tasks: Range<u64>) -> Result {
        let limit = Testing::get().timeout;
        let left = limit.map(|limit| limit.saturating_sub(self.start.get_or_init(Instant::now).elapsed()));
        let Some(fault) = self.run_tasks(tasks, left)? else { return Ok(()) };
        let is_first = !self.has_failed.swap(true, Ordering::Relaxed);
        match limit.filter(|_| fault.is_overdue) {
            Some(limit) if is_first => self.report(
                Kind::Timeout,
                fault,
                format!("the kernel is still running after {} s, and is stopped", limit.as_secs_f64()),
            ),
            None if trap_of(fault).is_some() || fault.address == Some(FAILED_ASSERTION_ADDRESS) => {}
            None if is_first && fault.is_memory_fault && Testing::get().checks.has(Kind::OutOfBounds) => {
                self.report(Kind::OutOfBounds, fault, format!("the kernel has {}", fault.action()));
            }
            _ => {}
        }
        Err(self.run.fail(fault))
    }

    fn run_tasks(&self, tasks: Range<u64>, limit: Option<Duration>) -> Result<Option<Fault>> {
        match (&self.run.executable.debuggee, self.counters()) {
            (Some(debuggee), _) => debugged::run_tasks(&self.run, debuggee, tasks, limit),
            (None, Some(Ok(counters))) => counters.count(|| run_tasks(&self.run.launch, tasks, limit)),
            (None, _) => run_tasks(&self.run.launch, tasks, limit),
        }
    }

    fn counters(&self) -> Option<&std::result::Result<LaunchCounters, Uncounted>> {
        self.monitor.as_ref()?.counters.as_ref()
    }

    fn report_efficiency(&self) {
        let (files, uncounted) = match self.counters() {
            Some(Ok(counters)) => counters.take(),
            Some(Err(uncounted)) => (Vec::new(), Some(uncounted.clone())),
            None => return,
        };
        files.iter().for_each(|file| observe::notify(|observer| observer.efficiency_counted(file)));
        uncounted.iter().for_each(|kernel| observe::notify(|observer| observer.kernel_uncounted(kernel)));
    }

    fn report(&self, kind: Kind, fault: Fault, sentence: String) {
        let finding = self.run.finding(kind, fault, sentence);
        observe::notify(|observer| observer.finding_made(&finding));
    }
}

impl Work for TestRun {
    fn tasks(&self) -> u64 {
        if self.is_sequential() { 1 } else { self.run.tasks() }
    }

    fn pace(&self) -> Pace {
        self.run.pace()
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        let Some(monitor) = &self.monitor else { return self.run_as_asked(tasks) };
        monitor
            .start()
            .map_err(|reason| error!(CL_OUT_OF_RESOURCES, "the kernel '{}' cannot run: {reason}", self.run.name()))?;
        let is_large = || monitor.cell_bytes() > SMALL_SHADOWS && monitor.cell_bytes() > memory_limit() / 4;
        match self.resident_limit.get_or_init(|| is_large().then(ResidentLimit::above_present)) {
            Some(resident_limit) => resident_limit.guard(|| monitor.discard_cells(), || self.run_as_asked(tasks)),
            None => self.run_as_asked(tasks),
        }
    }

    fn conclude(&self, busy: Option<Duration>) {
        self.run.conclude(busy);
        let has_finished = !self.has_failed.load(Ordering::Relaxed);
        let findings = self.monitor.iter().flat_map(|monitor| monitor.findings(has_finished, observe::is_suppressed));
        findings
            .map(|finding| self.run.with_caller(finding))
            .for_each(|finding| observe::notify(|observer| observer.finding_made(&finding)));
        let coverage = self.run.executable.checker.iter().filter_map(|checker| checker.coverage.as_ref());
        coverage
            .flat_map(|coverage| coverage.take())
            .for_each(|file| observe::notify(|observer| observer.coverage_counted(&file)));
        self.report_efficiency();
    }

    fn footprint(&self) -> Vec<Touch> {
        self.monitor.as_ref().map_or_else(Vec::new, |monitor| monitor.footprint())
    }

    fn note_caller(&self, caller: &Caller) {
        self.run.note_caller(caller);
    }

    fn kernel(&self) -> Option<KernelSummary<'_>> {
        self.run.kernel().map(|kernel| KernelSummary { is_checked: self.monitor.is_some(), ..kernel })
    }

    fn describe(&self) -> String {
        self.run.describe()
    }
}

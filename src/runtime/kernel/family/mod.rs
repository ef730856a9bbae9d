//! A launch that uses pipes or enqueues, with all the launches that descend from it.
//!
//! To the host they are one command, which runs in rounds. The first round is the host's launch. Each later one takes
//! children that wait for nothing any more, and their tasks together are shared among the threads. So a child starts
//! only after its parent's work-items have ended, which every flag of `enqueue_kernel` allows.

mod child;
mod graph;
mod races;
mod server;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use self::child::Child;
pub use self::child::Estate;
use self::graph::{Graph, Id, ROOT};
use self::server::Member;
use super::run::Retained;
use crate::builtins::services::serving;
use crate::check::{Finding, Kind, Touch};
use crate::runtime::schedule::Permutation;
use crate::runtime::{Caller, KernelSummary, Pace, Result, Testing, Work, ensure, error, lock, now, observe};

/// The most children in a round. Checked ones each have shadows of their own.
const ROUND: usize = 1024;
const CHECKED_ROUND: usize = 32;
/// Observers hear of no more of what the children touch.
const MOST_TOUCHES: usize = 4096;

pub struct Family {
    root: Box<dyn Work>,
    kernel: usize,
    has_root_ended: AtomicBool,
    round: RwLock<Vec<Running>>,
    graph: Mutex<Graph<Child>>,
    start: OnceLock<Instant>,
    caller: OnceLock<Caller>,
    /// That of a child.
    crash: OnceLock<Finding>,
    footprint: Mutex<Vec<Touch>>,
    history: Mutex<races::History>,
    /// Only the checks count them.
    open_reservations: Option<AtomicI64>,
    /// The launches refer to its memory, and so it goes last.
    estate: Estate,
}

struct Running {
    id: Id,
    work: Box<dyn Work>,
    /// Among those of the round. If that is one, it stands for all of its own.
    tasks: Range<u64>,
    since: u64,
    start: AtomicU64,
    end: AtomicU64,
}

impl Family {
    pub fn new(root: Box<dyn Work>, kernel: usize, estate: Estate) -> Family {
        Family {
            root,
            kernel,
            has_root_ended: AtomicBool::new(false),
            round: RwLock::default(),
            graph: Mutex::new(Graph::new()),
            start: OnceLock::new(),
            caller: OnceLock::new(),
            crash: OnceLock::new(),
            footprint: Mutex::default(),
            history: Mutex::default(),
            open_reservations: Testing::get().checks.has(Kind::InvalidCall).then(AtomicI64::default),
            estate,
        }
    }

    fn name(&self) -> &str {
        &self.estate.executable.kernels()[self.kernel].name
    }

    fn children(&self) -> RwLockReadGuard<'_, Vec<Running>> {
        self.round.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn report(&self, kind: Kind, sentence: String) {
        let module = self.estate.executable.code.module();
        let span = module.functions[module.kernels[self.kernel].function].span;
        let finding =
            Finding { kernel: Some(self.name().to_owned()), ..Finding::at(kind, &module.files, span, sentence) };
        if !crate::check::is_ignored(&module.files, kind, span) {
            observe::notify(|observer| observer.finding_made(&finding));
        }
    }

    fn run_child(&self, child: &Running, tasks: Range<u64>) -> Result {
        child.start.fetch_min(now(), Relaxed);
        let result = serving(&Member { family: self, id: child.id }, || child.work.run(tasks));
        child.end.fetch_max(now(), Relaxed);
        if let Some(crash) = result.as_ref().err().and_then(|_| child.work.kernel()?.crash) {
            _ = self.crash.set(crash.clone());
        }
        result
    }

    /// Concludes the launches of the round that has run.
    fn end_round(&self, busy: Option<Duration>) {
        if !self.has_root_ended.swap(true, Relaxed) {
            self.root.conclude(busy);
            return lock(&self.graph).note_run(ROOT, [0; 2]);
        }
        let children = std::mem::take(&mut *self.round.write().unwrap_or_else(PoisonError::into_inner));
        let (mut graph, is_alone) = (lock(&self.graph), children.len() == 1);
        for Running { id, work, since, start, end, .. } in children {
            work.conclude(busy.filter(|_| is_alone));
            if !Testing::get().checks.is_empty() {
                let touches = work.footprint();
                let race = Testing::get()
                    .checks
                    .has(Kind::CommandRace)
                    .then(|| lock(&self.history).add(&touches, since, graph.round));
                race.flatten().iter().for_each(|finding| observe::notify(|observer| observer.finding_made(finding)));
                let mut footprint = lock(&self.footprint);
                let room = MOST_TOUCHES - footprint.len();
                footprint.extend(touches.into_iter().take(room));
            }
            graph.note_run(id, [start.into_inner(), end.into_inner()]);
        }
    }

    fn start_round(&self) -> Result<Vec<Running>> {
        let (mut graph, mut ready) = (lock(&self.graph), Vec::new());
        let most = if Testing::get().instruments() { CHECKED_ROUND } else { ROUND };
        while let Some(next) = (ready.len() < most).then(|| graph.take_ready()).flatten() {
            match next.launch {
                Some(child) => ready.push((next.id, child, next.since)),
                None => graph.note_run(next.id, [now(); 2]),
            }
        }
        graph.round += 1;
        let has_rivals = ready.len() > 1 || ready.iter().any(|&(.., since)| since < graph.round);
        drop(graph);
        let (mut running, mut first) = (Vec::with_capacity(ready.len()), 0);
        for (id, child, since) in ready {
            let work = child.build(&self.estate, has_rivals)?;
            self.caller.get().into_iter().for_each(|caller| work.note_caller(caller));
            // One thread runs the groups in order for a kernel that may count on its first one to start first.
            let is_led = work.kernel().and_then(|kernel| kernel.launch).is_some_and(|launch| launch.has_head_start());
            let tasks = first..first + if is_led { 1 } else { work.tasks() };
            first = tasks.end;
            running.push(Running { id, work, tasks, since, start: u64::MAX.into(), end: 0.into() });
        }
        Ok(running)
    }

    /// No launch is left that could run.
    fn outcome(&self) -> Result {
        let name = self.name();
        let status = lock(&self.graph).status().ok_or_else(|| {
            error!(CL_OUT_OF_RESOURCES, "a child of the kernel '{name}' waits for an event that can never end")
        })?;
        ensure!(
            status == opencl_sys::CL_COMPLETE,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "a child of the kernel '{name}' has not run, because a user event was set to {status}"
        );
        if self.open_reservations.as_ref().is_some_and(|open| open.load(Relaxed) > 0) {
            self.report(
                Kind::InvalidCall,
                "the kernel ends with a reservation in a pipe that it has not committed".into(),
            );
        }
        Ok(())
    }
}

impl Work for Family {
    /// Only one thread can run children in the same order every time.
    fn tasks(&self) -> u64 {
        match self.children().last() {
            None => self.root.tasks(),
            Some(_) if Testing::get().shuffle.is_some() || self.estate.executable.debuggee.is_some() => 1,
            Some(last) => last.tasks.end,
        }
    }

    fn pace(&self) -> Pace {
        match &self.children()[..] {
            [] => self.root.pace(),
            [only] => only.work.pace(),
            _ => Pace::Unknown,
        }
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        self.start.get_or_init(Instant::now);
        let children = self.children();
        let run_whole = |child: &Running| self.run_child(child, 0..child.work.tasks());
        if children.is_empty() {
            return serving(&Member { family: self, id: ROOT }, || self.root.run(tasks));
        } else if let Some(seed) = Testing::get().shuffle {
            return Permutation::new(children.len() as u64, seed)
                .try_for_each(|index| run_whole(&children[index as usize]));
        } else if self.estate.executable.debuggee.is_some() {
            return children.iter().try_for_each(run_whole);
        }
        let first = children.partition_point(|child| child.tasks.end <= tasks.start);
        children[first..].iter().take_while(|child| child.tasks.start < tasks.end).try_for_each(|child| {
            let Range { start, end } = child.tasks;
            match end - start {
                1 => run_whole(child),
                _ => self.run_child(child, tasks.start.max(start) - start..tasks.end.min(end) - start),
            }
        })
    }

    fn next_round(&self, busy: Option<Duration>) -> Result<bool> {
        self.end_round(busy);
        let next = self.start_round()?;
        if next.is_empty() {
            return self.outcome().map(|()| false);
        }
        let is_past = |limit: &Duration| self.start.get().is_some_and(|start| start.elapsed() > *limit);
        if let Some(limit) = Testing::get().timeout.filter(is_past) {
            let sentence = format!("is still enqueuing children after {} s, and is stopped", limit.as_secs_f64());
            self.report(Kind::Timeout, format!("the kernel {sentence}"));
            return Err(error!(CL_OUT_OF_RESOURCES, "the kernel '{}' {sentence}", self.name()));
        }
        *self.round.write().unwrap_or_else(PoisonError::into_inner) = next;
        Ok(true)
    }

    /// Only a round that has failed is left.
    fn conclude(&self, _: Option<Duration>) {
        self.end_round(None);
    }

    fn note_caller(&self, caller: &Caller) {
        self.root.note_caller(caller);
        _ = self.caller.set(caller.clone());
    }

    fn footprint(&self) -> Vec<Touch> {
        [self.root.footprint(), lock(&self.footprint).clone()].concat()
    }

    fn kernel(&self) -> Option<KernelSummary<'_>> {
        self.root.kernel().map(|root| KernelSummary { crash: self.crash.get().or(root.crash), ..root })
    }

    fn describe(&self) -> String {
        self.root.describe()
    }
}

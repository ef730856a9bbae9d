//! Captures the launches that the user has asked for.
//!
//! The arguments are noted at the enqueue, and the memory is copied when the launch starts, since commands before it
//! may still change that. A launch that is wanted by name is written at once, so that a hang leaves a file, and again
//! with its outputs. For the first launch with a finding, each launch keeps its copy until it has ended without one.

mod saving;
mod snapshot;
mod subject;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once, OnceLock};
use std::time::Duration;

use self::saving::Recording;
pub use self::subject::Subject;
use crate::check::{Finding, Kind, Touch};
use crate::runtime::capture::{Event, Notice, Outcome, Remark};
use crate::runtime::observe::{self, captures};
use crate::runtime::{Caller, Error, KernelSummary, Pace, PerProcess, Result, Testing, Work, lock};

/// A capture lists no more of its launch's findings.
const MOST_REMARKS: usize = 32;

/// The error says why the launch cannot be captured.
type Attempt<T> = std::result::Result<T, String>;

#[derive(Default)]
struct Progress {
    launches: Mutex<HashMap<String, u64>>,
    has_faulty: AtomicBool,
}

static PROGRESS: PerProcess<Progress> = PerProcess::new(Progress::default);

/// A launch that may be captured.
pub struct Candidate {
    kernel: String,
    number: u64,
    is_named: bool,
}

fn seeks_finding() -> bool {
    Testing::get().captures.wants_finding && !PROGRESS.get().has_faulty.load(Ordering::Relaxed)
}

impl Candidate {
    /// Counts a launch that is being enqueued.
    #[cold]
    pub fn count(kernel: &str) -> Option<Candidate> {
        let number = *lock(&PROGRESS.get().launches).entry(kernel.into()).and_modify(|count| *count += 1).or_insert(1);
        let wanted = || Testing::get().captures.launches.iter().filter(|(name, _)| name == kernel);
        let is_named = wanted().any(|&(_, wanted)| wanted == number);
        let candidate = Candidate { kernel: kernel.into(), number, is_named };
        if number == 1 || wanted().any(|&(_, wanted)| wanted >= number) {
            candidate.announce(Event::Enqueued);
        }
        (is_named || seeks_finding()).then_some(candidate)
    }

    pub fn watch(self, subject: Attempt<Subject>, work: Box<dyn Work>) -> Box<dyn Work> {
        let (recording, findings, failure) = Default::default();
        Box::new(CapturedRun { candidate: self, subject, started: Once::new(), recording, findings, failure, work })
    }

    fn announce(&self, event: Event) {
        captures::announce(Notice { kernel: self.kernel.clone(), number: self.number, event });
    }
}

struct CapturedRun {
    candidate: Candidate,
    subject: Attempt<Subject>,
    started: Once,
    recording: Mutex<Option<Attempt<Recording>>>,
    findings: Mutex<Vec<Finding>>,
    failure: OnceLock<String>,
    work: Box<dyn Work>,
}

impl CapturedRun {
    /// All threads wait here until the memory has been copied.
    fn start(&self) {
        self.started.call_once(|| {
            if self.candidate.is_named || seeks_finding() {
                let subject = self.subject.as_ref().map_err(String::clone);
                let recording = subject.and_then(|subject| Recording::start(subject, &self.candidate));
                *lock(&self.recording) =
                    if self.candidate.is_named { self.save(recording).map(Ok) } else { Some(recording) };
            }
        });
    }

    /// Gives the recording back if that has worked.
    fn save(&self, recording: Attempt<Recording>) -> Option<Recording> {
        let saved = recording.and_then(|mut recording| {
            let news = recording.save(self.subject.as_ref()?)?;
            news.into_iter().for_each(|event| self.candidate.announce(event));
            Ok(recording)
        });
        saved.map_err(|reason| self.candidate.announce(Event::Refused(reason))).ok()
    }

    fn overhear<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let (result, findings) = captures::overhear(|| Error::catch(call));
        if !findings.is_empty() {
            lock(&self.findings).extend(findings);
        }
        result.inspect_err(|error| _ = self.failure.set(error.reason.clone()))
    }

    fn finish(&self) {
        let mut findings = std::mem::take(&mut *lock(&self.findings));
        findings.retain(|finding| finding.kind.is_error() && !observe::is_suppressed(finding));
        let is_faulty = self.failure.get().is_some() || findings.iter().any(|finding| finding.kind != Kind::Unchecked);
        let is_first_faulty = is_faulty && seeks_finding() && !PROGRESS.get().has_faulty.swap(true, Ordering::Relaxed);
        if is_first_faulty {
            self.candidate.announce(Event::Faulty);
        }
        let Some(recording) = lock(&self.recording).take().filter(|_| self.candidate.is_named || is_first_faulty)
        else {
            return;
        };
        let remarks = findings.into_iter().take(MOST_REMARKS).map(Finding::on_disk).map(|finding| Remark {
            kind: finding.kind.name().into(),
            place: finding.place.to_string(),
            sentence: finding.sentence,
        });
        let outcome = self.failure.get().cloned().map_or(Outcome::Complete, Outcome::Failed);
        self.save(recording.and_then(|recording| recording.end(outcome, remarks.collect())));
    }
}

impl Work for CapturedRun {
    fn tasks(&self) -> u64 {
        self.work.tasks()
    }

    fn pace(&self) -> Pace {
        self.work.pace()
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        self.start();
        self.overhear(|| self.work.run(tasks))
    }

    fn next_round(&self, _: Option<Duration>) -> Result<bool> {
        self.overhear(|| self.work.next_round(None))
    }

    /// The time includes that of the copies, and so says nothing of the kernel.
    fn conclude(&self, _: Option<Duration>) {
        _ = self.overhear(|| {
            self.work.conclude(None);
            Ok(())
        });
        self.finish();
    }

    fn note_caller(&self, caller: &Caller) {
        self.work.note_caller(caller);
    }

    fn footprint(&self) -> Vec<Touch> {
        self.work.footprint()
    }

    fn kernel(&self) -> Option<KernelSummary<'_>> {
        self.work.kernel()
    }

    fn describe(&self) -> String {
        self.work.describe()
    }
}

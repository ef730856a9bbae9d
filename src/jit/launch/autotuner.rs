//! Settles by measurement what the cost model cannot know: how long loops run, which way branches go, and what a
//! gather costs on this CPU.
//!
//! Once a run of equal launches has taken many times as long as a build, a shape that the model rated a close second
//! gets a few of them, in turn with the best one, and stays if it is faster. Results are the same in every shape.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::facts::Facts;
use super::variant::Variant;
use crate::jit::abi::shape::Shape;
use crate::lock;

/// The launches before each trial take this many times as long as a build and a launch.
const PATIENCE: u32 = 6;
/// How many launches a candidate gets at most.
const TRIALS: u32 = 3;
/// Its fastest launch, as a share of the best one's, that wins, and that ends its trials at once.
const WIN: f64 = 0.95;
const ROUT: f64 = 1.4;

/// Collects the times of launches as they end.
#[derive(Default)]
pub struct Stopwatch(Mutex<Times>);

#[derive(Clone, Copy, Default)]
struct Times {
    count: u32,
    total: Duration,
    fastest: Duration,
}

impl Stopwatch {
    pub fn record(&self, busy: Duration) {
        let mut times = lock(&self.0);
        times.fastest = if times.count == 0 { busy } else { times.fastest.min(busy) };
        times.count = times.count.saturating_add(1);
        times.total += busy;
    }

    fn times(&self) -> Times {
        *lock(&self.0)
    }
}

/// A variant, and the shapes that may yet replace it.
pub struct Autotuner {
    pub best: Arc<Variant>,
    /// The most promising one comes last.
    rivals: Vec<Shape>,
    /// What the launches that are being timed have in common.
    timed_facts: Option<Facts>,
    stopwatch: Arc<Stopwatch>,
    candidate: Option<Candidate>,
}

struct Candidate {
    variant: Arc<Variant>,
    stopwatch: Arc<Stopwatch>,
    trials: u32,
    /// How many of the best one's launches had ended when the last trial was handed out.
    best_count: u32,
}

/// The code for a launch, and where its time is wanted.
pub type Runner = (Arc<Variant>, Option<Arc<Stopwatch>>);

impl Autotuner {
    pub fn new(best: Variant) -> Autotuner {
        let rivals = best.plan.rivals.iter().rev().copied().collect();
        Autotuner { best: Arc::new(best), rivals, timed_facts: None, stopwatch: Arc::default(), candidate: None }
    }

    /// Chooses who runs a launch with these facts. `build` gives the best's code in another shape.
    pub fn runner(&mut self, launch: Facts, build: impl FnOnce(&Variant, Shape) -> Option<Variant>) -> Runner {
        if self.rivals.is_empty() && self.candidate.is_none() {
            return (self.best.clone(), None);
        }
        if self.timed_facts.as_ref() != Some(&launch) {
            (self.timed_facts, self.stopwatch, self.candidate) = (Some(launch), Arc::default(), None);
        }
        let held = self.stopwatch.times();
        if self.candidate.is_none()
            && held.total >= (self.best.build_time + held.fastest) * PATIENCE
            && let Some(variant) = self.rivals.pop().and_then(|shape| build(&self.best, shape))
        {
            let variant = Arc::new(variant);
            self.candidate = Some(Candidate { variant, stopwatch: Arc::default(), trials: 0, best_count: 0 });
        }
        self.trial(held).unwrap_or_else(|| (self.best.clone(), Some(self.stopwatch.clone())))
    }

    /// Gives the candidate its next launch, or judges it. Both wait until each side has a new time.
    fn trial(&mut self, held: Times) -> Option<Runner> {
        let candidate = self.candidate.as_mut()?;
        let times = candidate.stopwatch.times();
        if times.count < candidate.trials || held.count == candidate.best_count {
            return None;
        }
        if candidate.trials < TRIALS && times.fastest <= held.fastest.mul_f64(ROUT) {
            (candidate.trials, candidate.best_count) = (candidate.trials + 1, held.count);
            return Some((candidate.variant.clone(), Some(candidate.stopwatch.clone())));
        }
        if times.fastest < held.fastest.mul_f64(WIN) {
            self.best = candidate.variant.clone();
        }
        (self.stopwatch, self.candidate) = (Arc::default(), None);
        None
    }
}

//! Settles by measurement what the cost model cannot know: how long loops run, which way branches go, and what a
//! gather costs on this CPU.
//!
//! Once a run of equal launches has taken many times as long as a build, a shape that the model rated a close second
//! gets a few of them, in turn with the holder, and stays if it is faster. Results are the same in every shape.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::facts::Facts;
use super::spmd::Shape;
use super::variant::Variant;
use crate::lock;

/// The launches before each challenge take this many times as long as a build and a launch.
const PATIENCE: u32 = 6;
/// How many launches a challenger gets at most.
const TRIALS: u32 = 3;
/// Its fastest launch, as a share of the holder's, that wins, and that ends its trials at once.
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
pub struct Contest {
    pub holder: Arc<Variant>,
    /// The most promising one comes last.
    rivals: Vec<Shape>,
    /// What the launches that are being timed have in common.
    course: Option<Facts>,
    stopwatch: Arc<Stopwatch>,
    challenger: Option<Challenger>,
}

struct Challenger {
    variant: Arc<Variant>,
    stopwatch: Arc<Stopwatch>,
    trials: u32,
    /// How many of the holder's launches had ended when the last trial was handed out.
    holder_count: u32,
}

/// The code for a launch, and where its time is wanted.
pub type Runner = (Arc<Variant>, Option<Arc<Stopwatch>>);

impl Contest {
    pub fn new(holder: Variant) -> Contest {
        let rivals = holder.plan.rivals.iter().rev().copied().collect();
        Contest { holder: Arc::new(holder), rivals, course: None, stopwatch: Arc::default(), challenger: None }
    }

    /// Chooses who runs a launch with these facts. `build` gives the holder's code in another shape.
    pub fn runner(&mut self, launch: Facts, build: impl FnOnce(&Variant, Shape) -> Option<Variant>) -> Runner {
        if self.rivals.is_empty() && self.challenger.is_none() {
            return (self.holder.clone(), None);
        }
        if self.course.as_ref() != Some(&launch) {
            (self.course, self.stopwatch, self.challenger) = (Some(launch), Arc::default(), None);
        }
        let held = self.stopwatch.times();
        if self.challenger.is_none()
            && held.total >= (self.holder.build_time + held.fastest) * PATIENCE
            && let Some(variant) = self.rivals.pop().and_then(|shape| build(&self.holder, shape))
        {
            let variant = Arc::new(variant);
            self.challenger = Some(Challenger { variant, stopwatch: Arc::default(), trials: 0, holder_count: 0 });
        }
        self.trial(held).unwrap_or_else(|| (self.holder.clone(), Some(self.stopwatch.clone())))
    }

    /// Gives the challenger its next launch, or judges it. Both wait until each side has a new time.
    fn trial(&mut self, held: Times) -> Option<Runner> {
        let challenger = self.challenger.as_mut()?;
        let times = challenger.stopwatch.times();
        if times.count < challenger.trials || held.count == challenger.holder_count {
            return None;
        }
        if challenger.trials < TRIALS && times.fastest <= held.fastest.mul_f64(ROUT) {
            (challenger.trials, challenger.holder_count) = (challenger.trials + 1, held.count);
            return Some((challenger.variant.clone(), Some(challenger.stopwatch.clone())));
        }
        if times.fastest < held.fastest.mul_f64(WIN) {
            self.holder = challenger.variant.clone();
        }
        (self.stopwatch, self.challenger) = (Arc::default(), None);
        None
    }
}

//! Which of a kernel's variants serves a launch, and when another is worth its build.

use super::autotuner::{Autotuner, Runner};
use super::facts::{Facts, Stability};
use super::variant::Variant;
use crate::ir::{Error, Kernel};
use crate::jit::abi::shape::Shape;

/// The most variants that are kept of one kernel. The one that has gone unused for longest gives way.
const MOST_VARIANTS: usize = 24;
/// Cold code is replaced once it has run this many instructions for each one that has to be compiled again.
const WORK_PER_INSTRUCTION: f64 = 1e6;
/// A kernel larger than this takes too long to build again for other sizes and arguments.
const MOST_FOR_NUMBERS: usize = 8000;

#[derive(Default)]
pub struct Variants {
    /// The latest used comes first.
    built: Vec<Autotuner>,
    stability: Stability,
    /// The instructions that cold code has run since the last hot build.
    cold_work: f64,
}

/// A launch that wants code.
pub struct Wanted<'a> {
    pub kernel: &'a Kernel,
    /// The instructions of the kernel, and a guess at those that the launch runs.
    pub size: usize,
    pub work: f64,
    pub facts: Facts,
    /// It gets hot code at once.
    pub is_large: bool,
}

pub enum Fit {
    Hot(usize),
    Cold(usize),
    None { is_hot: bool },
}

impl Variants {
    pub fn fit(&self, &Wanted { size, work, ref facts, is_large, .. }: &Wanted) -> Fit {
        let fitting = |is_hot| {
            let mut assumed = self.built.iter().map(|autotuner| &autotuner.best.facts);
            assumed.position(|assumed| assumed.is_hot == is_hot && assumed.hold_for(facts))
        };
        let has_paid = self.cold_work + work >= WORK_PER_INSTRUCTION * (size + 30) as f64;
        let cold = || fitting(false).filter(|_| !has_paid).map(Fit::Cold);
        fitting(true).map(Fit::Hot).or_else(cold).unwrap_or(Fit::None { is_hot: has_paid || is_large })
    }

    pub fn choose(
        &mut self,
        wanted: Wanted,
        build: impl Fn(Facts, Option<Shape>) -> Result<Variant, Error>,
    ) -> Result<Runner, Error> {
        let (fit, Wanted { kernel, size, work, facts, .. }) = (self.fit(&wanted), wanted);
        self.cold_work += if let Fit::Hot(_) = fit { 0.0 } else { work };
        match fit {
            Fit::Hot(found) | Fit::Cold(found) => self.built[..=found].rotate_right(1),
            Fit::None { is_hot } => {
                let assumed = self.stability.assume(kernel, facts.clone(), is_hot, size <= MOST_FOR_NUMBERS);
                self.built.insert(0, Autotuner::new(build(assumed, None)?));
                self.built.truncate(MOST_VARIANTS);
                self.cold_work = if is_hot { 0.0 } else { self.cold_work };
            }
        }
        Ok(self.built[0].runner(facts, |best, shape| build(best.facts.clone(), Some(shape)).ok()))
    }
}

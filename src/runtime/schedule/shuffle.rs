//! Runs commands in a seeded order, in place of the pool.
//!
//! Commands that are due are held back until the host waits, and then run one at a time on its thread, each drawn
//! from all that are due. So the order follows from the seed and the host's calls alone. Only a host that has
//! flushed and then falls silent gets them run by another thread.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Event;
use super::event::Continuation;
use super::job::Job;
use crate::runtime::os::{is_driver_thread, start_thread};
use crate::runtime::{PerProcess, Testing, lock};

const SILENCE: Duration = Duration::from_millis(100);
const NAP: Duration = Duration::from_millis(1);

pub struct Shuffler(Mutex<ShuffleState>);

struct ShuffleState {
    due: Vec<Arc<Job>>,
    random: fastrand::Rng,
    last_call: Instant,
    /// A thread is looking out for the host's silence.
    is_attended: bool,
    running: usize,
}

impl ShuffleState {
    /// The calls that a callback makes do not break the host's silence.
    fn note_call(&mut self) {
        if !is_driver_thread() {
            self.last_call = Instant::now();
        }
    }
}

impl Shuffler {
    pub fn get() -> Option<&'static Shuffler> {
        static SHUFFLER: PerProcess<Shuffler> = PerProcess::new(|| {
            let random = fastrand::Rng::with_seed(Testing::get().shuffle.unwrap_or(0));
            Shuffler(Mutex::new(ShuffleState {
                due: Vec::new(),
                random,
                last_call: Instant::now(),
                is_attended: false,
                running: 0,
            }))
        });
        Testing::get().shuffle.map(|_| SHUFFLER.get())
    }

    pub(super) fn hold(&self, jobs: impl IntoIterator<Item = Arc<Job>>) {
        let mut state = lock(&self.0);
        state.due.extend(jobs);
        state.note_call();
    }

    /// Runs one command, and says whether any was due.
    pub fn step(&self) -> bool {
        let mut state = lock(&self.0);
        let count = state.due.len();
        if count == 0 {
            return false;
        }
        let drawn = state.random.usize(..count);
        let job = state.due.swap_remove(drawn);
        state.running += 1;
        drop(state);
        let mut continuation = Continuation::default();
        job.work(0, || {});
        job.finish(&mut continuation);
        continuation.follow();
        lock(&self.0).running -= 1;
        true
    }

    pub(super) fn is_idle(&self) -> bool {
        let state = lock(&self.0);
        state.due.is_empty() && state.running == 0
    }

    pub(super) fn run_until(&self, event: &Event) {
        while !event.has_ended() {
            if !self.step() {
                std::thread::sleep(NAP);
            }
        }
    }

    pub fn flush(&'static self) {
        let mut state = lock(&self.0);
        state.note_call();
        if !state.is_attended && (!state.due.is_empty() || state.running > 0) {
            state.is_attended = start_thread("cranecl-shuffle".into(), || self.attend());
            if !state.is_attended {
                drop(state);
                while self.step() {}
            }
        }
    }

    fn attend(&self) {
        loop {
            std::thread::sleep(NAP);
            let mut state = lock(&self.0);
            if state.due.is_empty() && state.running == 0 {
                state.is_attended = false;
                return;
            }
            if state.running == 0 && state.last_call.elapsed() >= SILENCE {
                drop(state);
                while self.step() {}
            }
        }
    }
}

/// The numbers below a count in a seeded order, with no table: a bijection on the next power of two skips the rest.
pub struct Permutation {
    count: u64,
    next: u64,
    keys: [u64; 4],
}

impl Permutation {
    pub fn new(count: u64, seed: u64) -> Permutation {
        let mut random = fastrand::Rng::with_seed(seed);
        Permutation { count, next: 0, keys: std::array::from_fn(|_| random.u64(..)) }
    }
}

impl Iterator for Permutation {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let mask = u64::MAX.checked_shr(self.count.saturating_sub(1).leading_zeros()).unwrap_or(0);
        let round = |number: u64, key: u64| {
            let mixed = number.wrapping_mul(key | 1).wrapping_add(key >> 32) & mask;
            mixed ^ (mixed >> (mask.count_ones() / 2).max(1))
        };
        let (used, number) = (self.next..=mask)
            .map(|index| (index, self.keys.into_iter().fold(index, round)))
            .find(|&(_, number)| number < self.count)?;
        self.next = used + 1;
        Some(number)
    }
}

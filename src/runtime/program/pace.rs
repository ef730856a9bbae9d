//! Predicts how long a launch takes, which decides which threads run it, and how many.
//!
//! The compiler's estimate is good only for a kernel without loops. For the others, the best guide is how long the
//! same launch took the last time, and the next best how far off the estimate was for the latest one.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cranelift_entity::EntitySet;

use crate::builtins::services::is_request;
use crate::ir::{Cfg, FuncId, Module, Op};
use crate::runtime::Pace;

/// Handing a launch to another thread would cost about as much as this.
const BRIEF_INSTRUCTIONS: u64 = 40_000;
const BRIEF_TIME: Duration = Duration::from_micros(25);
/// A record holds the upper bits of a fingerprint, and a time in microseconds in these.
const TIME_BITS: u64 = (1 << 24) - 1;

#[derive(Default)]
pub struct PaceModel {
    has_loops: bool,
    /// It has atomic or volatile reads, through which it could see what the host does while it runs.
    can_poll: bool,
    /// It calls compiled Rust that does more than compute, as `printf` does.
    has_side_calls: bool,
    /// It uses pipes or enqueues.
    makes_requests: bool,
    /// How long some launches took when they last ran.
    records: [AtomicU64; 16],
    /// The nanoseconds that the latest launch took for each estimated instruction, as the bits of an `f64`.
    rate: AtomicU64,
}

impl PaceModel {
    pub fn of(module: &Module, kernel: FuncId) -> PaceModel {
        let mut model = PaceModel::default();
        let (mut reached, mut unvisited) = (EntitySet::new(), vec![kernel]);
        while let Some(id) = unvisited.pop() {
            let function = &module.functions[id];
            model.has_loops = model.has_loops || Cfg::new(function).has_cycle();
            for inst in function.insts.values() {
                match inst.op {
                    Op::Call(callee) if reached.insert(callee) => unvisited.push(callee),
                    Op::Atomic(_) => model.can_poll = true,
                    Op::Load(access) => model.can_poll |= access.volatile,
                    Op::Host(host) if is_request(host) => {
                        (model.makes_requests, model.has_side_calls, model.can_poll) = (true, true, true);
                    }
                    Op::Host(host) => model.has_side_calls |= !host.pure,
                    _ => {}
                }
            }
        }
        model
    }

    /// Whether the values of its arguments can change how long it takes.
    pub fn depends_on_arguments(&self) -> bool {
        self.has_loops
    }

    pub fn makes_requests(&self) -> bool {
        self.makes_requests
    }

    pub fn may_print(&self) -> bool {
        self.has_side_calls
    }

    pub fn pace(&self, instructions: u64, fingerprint: u64) -> Pace {
        let is_countable = !self.has_loops && !self.has_side_calls;
        if self.has_loops && self.can_poll {
            return Pace::Unknown;
        } else if is_countable && instructions <= BRIEF_INSTRUCTIONS {
            return Pace::Brief;
        }
        let record = self.slot(fingerprint).load(Ordering::Relaxed);
        if record != 0 && (record ^ fingerprint) & !TIME_BITS == 0 {
            let time = Duration::from_micros(record & TIME_BITS);
            return if time <= BRIEF_TIME { Pace::ProbablyBrief } else { Pace::About(time) };
        }
        let measured = Some(f64::from_bits(self.rate.load(Ordering::Relaxed))).filter(|&rate| rate > 0.0);
        let rate = measured.or(is_countable.then(|| BRIEF_TIME.as_nanos() as f64 / BRIEF_INSTRUCTIONS as f64));
        rate.map_or(Pace::Unknown, |rate| Pace::About(Duration::from_nanos((rate * instructions as f64) as u64)))
    }

    pub fn record(&self, instructions: u64, fingerprint: u64, busy: Duration) {
        let microseconds = busy.as_nanos().div_ceil(1000).min(TIME_BITS.into()) as u64;
        self.slot(fingerprint).store(fingerprint & !TIME_BITS | microseconds, Ordering::Relaxed);
        self.rate.store((busy.as_nanos() as f64 / instructions.max(1) as f64).to_bits(), Ordering::Relaxed);
    }

    fn slot(&self, fingerprint: u64) -> &AtomicU64 {
        &self.records[fingerprint as usize % self.records.len()]
    }
}

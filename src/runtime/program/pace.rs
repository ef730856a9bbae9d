//! Predicts whether a launch is brief enough to run on the thread that enqueues it.
//!
//! The compiler's estimate is good only for a kernel without loops. For the others, the best guide is how long the
//! same launch took the last time.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cranelift_entity::EntitySet;

use crate::ir::{Cfg, FuncId, Module, Op};
use crate::runtime::Pace;

/// Handing a launch to another thread would cost about as much as this.
const BRIEF_INSTRUCTIONS: u64 = 40_000;
const BRIEF_TIME: Duration = Duration::from_micros(25);

#[derive(Default)]
pub struct PaceModel {
    has_loops: bool,
    /// It has atomic or volatile reads, through which it could see what the host does while it runs.
    can_poll: bool,
    /// It calls compiled Rust that does more than compute, as `printf` does.
    has_side_calls: bool,
    /// The fingerprints of launches that were brief when they last ran.
    brief: [AtomicU64; 16],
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

    pub fn may_print(&self) -> bool {
        self.has_side_calls
    }

    pub fn pace(&self, instructions: u64, fingerprint: u64) -> Pace {
        if self.has_loops && self.can_poll {
            Pace::Unknown
        } else if !self.has_loops && !self.has_side_calls && instructions <= BRIEF_INSTRUCTIONS {
            Pace::Brief
        } else if self.slot(fingerprint).load(Ordering::Relaxed) == fingerprint {
            Pace::ProbablyBrief
        } else {
            Pace::Unknown
        }
    }

    pub fn record(&self, fingerprint: u64, busy: Duration) {
        self.slot(fingerprint).store(if busy <= BRIEF_TIME { fingerprint } else { !fingerprint }, Ordering::Relaxed);
    }

    fn slot(&self, fingerprint: u64) -> &AtomicU64 {
        &self.brief[fingerprint as usize % self.brief.len()]
    }
}

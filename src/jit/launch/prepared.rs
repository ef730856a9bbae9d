//! What the runtime gets to run.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::autotuner::Stopwatch;
use super::report::describe_shape;
use super::variant::Variant;
use crate::debug::CodeOwner;
use crate::ir::{Range, Span};
use crate::jit::abi::Entry;
use crate::jit::abi::cursor::Cursor;

/// A launch that is ready to run. Its tasks are independent, and may run on any threads in any order.
pub struct Launch {
    pub entry: Entry,
    pub tasks: u64,
    /// A rough count of the instructions in one task. Loops of unknown length make it a guess.
    pub task_cost: u64,
    pub scratch_bytes: usize,
    pub stack_bytes: usize,
    pub(super) parameters: Vec<u8>,
    pub(super) variant: Arc<Variant>,
    pub(super) stopwatch: Option<Arc<Stopwatch>>,
}

impl Launch {
    /// The first argument of `entry`. It holds copies of the arguments, and lives as long as the launch.
    pub fn parameters(&self) -> *const u8 {
        self.parameters.as_ptr()
    }

    /// A rough count for all tasks together.
    pub fn instructions(&self) -> u64 {
        self.tasks.saturating_mul(self.task_cost)
    }

    /// Whether it may count on its first task to start before the others.
    pub fn has_head_start(&self) -> bool {
        self.variant.plan.has_head_start
    }

    /// Whether its machine code has run in an earlier launch.
    pub fn has_run_before(&self) -> bool {
        self.variant.has_run.load(Relaxed)
    }

    /// In words, with the reason if it has no lanes.
    pub fn describe_shape(&self) -> String {
        describe_shape(&self.variant.plan)
    }

    /// Tells the compiler how long all threads together have worked on it.
    pub fn record(&self, busy: Duration) {
        self.variant.has_run.store(true, Relaxed);
        if let Some(stopwatch) = &self.stopwatch {
            stopwatch.record(busy);
        }
    }

    /// The global ids, along each axis, of the items that a thread was running when it left this cursor.
    pub fn items_at(&self, range: &Range, cursor: Cursor) -> Vec<RangeInclusive<u64>> {
        self.variant.geometry.items_at(range, self.variant.plan.shape, cursor)
    }

    /// The addresses of its machine code, and what keeps that there.
    pub fn code(&self) -> (std::ops::Range<usize>, CodeOwner) {
        (self.variant.code.extent.clone(), self.variant.code.memory.clone())
    }

    /// The source position of the machine instruction at `address`, if that is part of this launch's code.
    pub fn locate(&self, address: usize) -> Option<Span> {
        self.variant.code.locate(address)
    }
}

//! What the runtime says about a launch, and what it gets to run.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use super::Trail;
use super::contest::Stopwatch;
use super::variant::Variant;
use crate::ir::Span;

/// The work-items of a launch. Unused dimensions have size 1 and offset 0, and no size is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// It need not divide `global`: the last group of a dimension is then smaller.
    pub local: [u64; 3],
}

/// The value of one kernel argument.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// Numbers, an aggregate, or the four bytes of a sampler.
    Bytes(&'a [u8]),
    /// A pointer to global or constant memory, with the addresses that a kernel may reach through it: the buffer, or
    /// the whole SVM allocation. They are `None` for memory that the runtime did not allocate, and empty for null.
    Memory { address: usize, extent: Option<(usize, usize)> },
    /// This many bytes of local memory.
    Local(u64),
    /// The bytes of an image descriptor.
    Image(&'a [u8]),
}

/// The machine code of a launch. It runs the tasks `first..end`.
///
/// `scratch` is memory of this thread, aligned to a page, whose contents do not matter. It starts with a [`Trail`].
pub type Entry = unsafe extern "C" fn(parameters: *const u8, scratch: *mut u8, first: u64, end: u64);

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

    /// Tells the compiler how long all threads together have worked on it.
    pub fn record(&self, busy: Duration) {
        if let Some(stopwatch) = &self.stopwatch {
            stopwatch.record(busy);
        }
    }

    /// The global ids, along each axis, of the items that a thread was running when it left this trail.
    pub fn items_at(&self, range: &Range, trail: Trail) -> Vec<RangeInclusive<u64>> {
        self.variant.geometry.items_at(range, self.variant.plan.shape, trail)
    }

    /// The source position of the machine instruction at `address`, if that is part of this launch's code.
    pub fn locate(&self, address: usize) -> Option<Span> {
        self.variant.code.locate(address)
    }
}

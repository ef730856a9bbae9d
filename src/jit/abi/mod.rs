//! What a launch and its code agree on: the parameters, and how work-items are shared out among tasks and lanes.

pub mod cursor;
pub mod geometry;
pub mod parameters;
pub mod shape;

/// The machine code of a launch. It runs the tasks `first..end`.
///
/// `scratch` is memory of this thread, aligned to a page, whose contents do not matter. It starts with a [`cursor::Cursor`].
pub type Entry = unsafe extern "C" fn(parameters: *const u8, scratch: *mut u8, first: u64, end: u64);

//! Work that the pool does for the driver itself, outside any queue.

use std::sync::Arc;

use opencl_sys as cl;

use super::{Event, Shuffler};
use crate::runtime::{Context, Transfer, Work};

/// A smaller copy is not worth a second thread, which may not even have started.
const SMALLEST_SHARED_BYTES: usize = 2 << 20;

/// Fills a new object from the host's memory.
pub fn copy_now(context: &Arc<Context>, copy: Transfer) {
    if copy.bytes() < SMALLEST_SHARED_BYTES || Shuffler::get().is_some() {
        return copy.run_here();
    }
    start(context, cl::CL_COMMAND_COPY_BUFFER, Box::new(copy)).await_end();
}

fn start(context: &Arc<Context>, kind: cl::cl_command_type, work: Box<dyn Work>) -> Arc<Event> {
    let event = Event::internal(context.clone(), kind);
    event.arm(Some(work), false);
    event
}

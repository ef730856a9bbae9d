//! Work that the pool does for the driver itself, outside any queue.

use std::sync::Arc;

use opencl_sys as cl;

use super::{Event, Shuffler};
use crate::runtime::{Context, Transfer};

/// A smaller copy is not worth a second thread, which may not even have started.
const SMALLEST_SHARED_BYTES: usize = 2 << 20;

/// Fills a new object from the host's memory.
pub fn copy_now(context: &Arc<Context>, copy: Transfer) {
    if copy.bytes() < SMALLEST_SHARED_BYTES || Shuffler::get().is_some() {
        return copy.run_here();
    }
    let event = Event::internal(context.clone(), cl::CL_COMMAND_COPY_BUFFER);
    event.arm(Some(Box::new(copy)), true);
    event.await_end();
}

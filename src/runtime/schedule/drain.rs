//! Brings to an end the commands that a host has not waited for, so that what goes wrong in them is seen.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use opencl_sys as cl;

use super::pool::Pool;
use super::{Shuffler, callback};
use crate::runtime::os::is_driver_thread;

const NAP: Duration = Duration::from_millis(1);

static HOST_HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// The host expects progress from now on without another call.
pub fn flush() {
    Shuffler::get().map_or_else(Pool::hurry, Shuffler::flush);
}

/// Waits until no command or callback runs or is due, and says whether that came in time.
pub fn settle(patience: Duration) -> bool {
    let shuffler = Shuffler::get().inspect(|shuffler| shuffler.flush());
    let has_no_commands = || shuffler.map_or_else(|| Pool::get().is_idle(), Shuffler::is_idle);
    // Either may give rise to the other.
    wait_until(patience, || has_no_commands() && callbacks_are_done() && has_no_commands())
}

pub fn settle_callbacks(patience: Duration) -> bool {
    wait_until(patience, callbacks_are_done)
}

/// A callback that ends the process cannot wait for itself.
fn callbacks_are_done() -> bool {
    is_driver_thread() || callback::is_idle()
}

fn wait_until(patience: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > patience {
            return false;
        }
        std::thread::sleep(NAP);
    }
    true
}

/// From now on the host's code is not called, and its memory is not copied from or to: both may be gone.
pub fn note_end_of_host() {
    HOST_HAS_ENDED.store(true, Ordering::Release);
}

pub(super) fn host_has_ended() -> bool {
    HOST_HAS_ENDED.load(Ordering::Acquire)
}

/// Whether work of this type must not start any more.
pub(super) fn is_too_late_for(command_type: cl::cl_command_type) -> bool {
    use cl::{CL_COMMAND_COPY_BUFFER, CL_COMMAND_FILL_BUFFER, CL_COMMAND_NDRANGE_KERNEL, CL_COMMAND_TASK};
    host_has_ended()
        && !matches!(
            command_type,
            CL_COMMAND_NDRANGE_KERNEL | CL_COMMAND_TASK | CL_COMMAND_COPY_BUFFER | CL_COMMAND_FILL_BUFFER
        )
}

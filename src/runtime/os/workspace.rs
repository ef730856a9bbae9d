//! The stack and the scratch memory on which a thread runs kernels.
//!
//! The host's own stack may be small, and a kernel that overruns an array must not damage it.

use std::cell::Cell;
use std::ops::Range;
use std::time::Duration;

use super::alarm::Alarm;
use super::fault::KernelThread;
use super::host_signals::admit_faults;
use super::{Fault, StandardFloatMode, is_driver_thread};
use crate::jit::Launch;
use crate::pages::{Pages, page_bytes};
use crate::runtime::{Result, error};
use crate::stack;

/// For host functions such as `printf`, and for signal handlers.
const SPARE_STACK_BYTES: usize = 1 << 20;
/// An area larger than this is given back when a much smaller one will do.
const KEPT_BYTES: usize = 64 << 20;
const GUARD_BYTES: usize = 1 << 20;
/// An overrun of a private or local array by a few elements lands here, as harmlessly as on a GPU.
const SLACK_BYTES: usize = 4096;

thread_local! {
    /// The start and the end of the scratch memory in which this thread runs a kernel, with its guards.
    static SCRATCH: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// For the checks, which a running kernel calls.
pub fn is_in_scratch(address: usize) -> bool {
    let (start, end) = SCRATCH.get();
    (start..end).contains(&address)
}

#[derive(Default)]
struct Workspace {
    stack: Option<Pages>,
    scratch: Option<Pages>,
    thread: Option<&'static KernelThread>,
}

impl Workspace {
    /// Lends this thread's workspace. A nested call, or one from a thread that is ending, gets a new one.
    fn lend<T>(borrower: impl FnOnce(&mut Workspace) -> T) -> T {
        thread_local!(static OWN: Cell<Option<Box<Workspace>>> = const { Cell::new(None) });
        let mut workspace = OWN.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let result = borrower(&mut workspace);
        _ = OWN.try_with(|own| own.set(Some(workspace)));
        result
    }

    /// Gives the addresses of the stack and of the scratch memory.
    fn fit(&mut self, launch: &Launch) -> Result<(Range<usize>, Range<usize>, &'static KernelThread)> {
        let stack = reserve(&mut self.stack, stack_bytes(launch))?.addresses();
        let scratch = reserve(&mut self.scratch, launch.scratch_bytes + 2 * margin())?.addresses();
        Ok((stack, scratch, self.thread.get_or_insert_with(KernelThread::take)))
    }
}

fn margin() -> usize {
    SLACK_BYTES.max(page_bytes())
}

impl Drop for Workspace {
    fn drop(&mut self) {
        if let Some(thread) = self.thread {
            thread.give_back();
        }
    }
}

/// Makes sure of at least `bytes` between guards.
fn reserve(pages: &mut Option<Pages>, bytes: usize) -> Result<&mut Pages> {
    if pages.as_ref().is_none_or(|pages| !(bytes..=KEPT_BYTES.max(4 * bytes)).contains(&pages.bytes())) {
        *pages = Pages::new(bytes.next_power_of_two(), 1, GUARD_BYTES);
    }
    pages
        .as_mut()
        .ok_or_else(|| error!(CL_OUT_OF_HOST_MEMORY, "the system refused {bytes} bytes for a thread's workspace"))
}

/// Makes the system calls that this thread's first task of a launch would start with. That task meets any failure again.
pub fn prepare_workspace(launch: &Launch) {
    Workspace::lend(|workspace| _ = workspace.fit(launch));
}

pub fn stack_bytes(launch: &Launch) -> usize {
    launch.stack_bytes + SPARE_STACK_BYTES
}

/// Runs some tasks of a launch on this thread, and gives the fault that ended them, if one did.
pub fn run_tasks(launch: &Launch, tasks: Range<u64>, limit: Option<Duration>) -> Result<Option<Fault>> {
    // SAFETY: there is no other stack.
    unsafe { run_tasks_on(None, launch, tasks, limit) }
}

/// # Safety
/// The other stack must be the caller's alone, aligned, and have [`stack_bytes`].
pub unsafe fn run_tasks_on(
    other_stack: Option<Range<usize>>,
    launch: &Launch,
    tasks: Range<u64>,
    limit: Option<Duration>,
) -> Result<Option<Fault>> {
    Workspace::lend(|workspace| {
        let (stack, scratch, thread) = workspace.fit(launch)?;
        let stack = other_stack.unwrap_or(stack);
        SCRATCH.set((scratch.start - GUARD_BYTES, scratch.end + GUARD_BYTES));
        let scratch = scratch.start + margin();
        let refusal = || error!(CL_OUT_OF_HOST_MEMORY, "the system refused a timer");
        let _collector = (stack::host_may_scan_stacks() && !is_driver_thread()).then(stack::hold_collector);
        let _faults = admit_faults(limit.is_some());
        let _alarm = limit.map(|limit| Alarm::set(limit).ok_or_else(refusal)).transpose()?;
        let _mode = StandardFloatMode::enter();
        // SAFETY: both areas have just been reserved or are vouched for, and the workspace is borrowed.
        Ok(unsafe { thread.run(launch, tasks, stack.start..stack.end - SLACK_BYTES, scratch) }.err())
    })
}

/// Runs the compiler with a stack that is known to be large enough, and in the standard floating-point mode.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> Result<T> {
    let _mode = StandardFloatMode::enter();
    stack::on_large(work).map_err(|reason| error!(CL_OUT_OF_HOST_MEMORY, "{reason}"))
}

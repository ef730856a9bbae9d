//! Runs a launch so that a debugger can follow it.

use std::ops::Range;
use std::time::Duration;

use super::run::KernelRun;
use crate::debug::{self, Debuggee, LaunchShape};
use crate::runtime::os::{Fault, run_tasks_on, stack_bytes};
use crate::runtime::{Result, error};

pub fn run_tasks(
    run: &KernelRun,
    debuggee: &Debuggee,
    tasks: Range<u64>,
    limit: Option<Duration>,
) -> Result<Option<Fault>> {
    let (code, owner) = run.launch.code();
    debuggee.introduce(code, owner).map_err(|reason| error!(CL_OUT_OF_RESOURCES, "{reason}"))?;
    let session = debuggee.session(LaunchShape {
        range: run.range,
        sub_group_size: run.executable.code.sub_group_size(run.kernel),
        stack_bytes: stack_bytes(&run.launch),
        is_read_only: run.executable.checker.is_some()
            || run.executable.code.module().debug_units.iter().any(|unit| unit.is_read_only),
    });
    let mut session =
        session.ok_or_else(|| error!(CL_OUT_OF_HOST_MEMORY, "the system refused the stacks of a group"))?;
    // The time at a breakpoint is not the kernel's.
    let limit = limit.filter(|_| !debug::is_debugger_attached());
    session.run(|stack| {
        // SAFETY: the session has lent the stack, and it has the size that was asked for.
        let fault = unsafe { run_tasks_on(Some(stack), &run.launch, tasks, limit) }?;
        debug::halt(None, || fault.map(|fault| run.crash_finding(fault).on_disk().to_string()));
        Ok(fault)
    })
}

//! Events.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::WaitList;
use super::handle::Handle;
use super::pointer::{Out, Untyped};
use super::query::{self, value};
use crate::runtime::{Context, Error, Event, Result, ensure, error, flush, limits};

pub fn clCreateUserEvent(context: Handle<Context>) -> Result<Arc<Event>> {
    context.get("context").map(Event::user)
}

pub fn clSetUserEventStatus(event: Handle<Event>, execution_status: i32) -> Result {
    event.get("event")?.set_user_status(execution_status)?;
    flush();
    Ok(())
}

pub fn clWaitForEvents(num_events: u32, event_list: WaitList) -> Result {
    let events = event_list.nonempty_objects(num_events, "event_list")?;
    events.iter().try_for_each(|event| events[0].context.owns(&event.context, "an event of event_list"))?;
    events.iter().flat_map(|event| &event.queue).for_each(|queue| queue.note_flush());
    // A failed event is no reason to return before the others have ended.
    let outcomes: Vec<Result> = events.iter().map(|event| event.wait()).collect();
    let outcome: Result = outcomes.into_iter().collect();
    outcome.map_err(|error| Error { code: CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, ..error })
}

pub fn clSetEventCallback(
    event: Handle<Event>,
    status: i32,
    pfn_notify: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    user_data: Untyped,
) -> Result {
    let event = event.get("event")?;
    let notify = pfn_notify.ok_or_else(|| error!(CL_INVALID_VALUE, "pfn_notify is NULL"))?;
    ensure!(
        matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
        CL_INVALID_VALUE,
        "command_exec_callback_type must be CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
    );
    // SAFETY: the host has given this function for this purpose.
    let call =
        move |event: &Arc<Event>, status| unsafe { notify(Handle::of(event).pointer(), status, user_data.pointer()) };
    event.when(status, Box::new(call));
    flush();
    Ok(())
}

pub fn clGetEventInfo(handle: Handle<Event>, name: u32, size: usize, out: Untyped, size_ret: Out<usize>) -> Result {
    let event = handle.get("event")?;
    let answer = match name {
        CL_EVENT_COMMAND_QUEUE => value(event.queue.as_ref().map_or(Handle::NULL, Handle::of)),
        CL_EVENT_CONTEXT => value(Handle::of(&event.context)),
        CL_EVENT_COMMAND_TYPE => value::<cl_command_type>(event.reported_type()),
        CL_EVENT_COMMAND_EXECUTION_STATUS => value::<cl_int>(event.poll()),
        CL_EVENT_REFERENCE_COUNT => value::<cl_uint>(handle.references()),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

pub fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    let event = event.get("event")?;
    let status = match name {
        CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
        CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
        CL_PROFILING_COMMAND_START => CL_RUNNING,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
        _ => return Err(query::unknown(name)),
    };
    let time = if name == CL_PROFILING_COMMAND_END { event.own_end() } else { event.time_of(status) }?;
    value::<cl_ulong>(time - time % limits::timer_resolution()).send(size, out, size_ret)
}

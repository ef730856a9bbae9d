//! What a queue does after a kernel has crashed.

use std::ptr::{null, null_mut};

use cl_sys::*;

use super::*;
use crate::client::*;

const NOT_RUN: cl_int = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

fn crash(context: &Context, queue: &Queue, after: &[&Event]) -> Event {
    let kernel = context.build(INCREMENT, "").kernel("k");
    check(kernel.set(0, &scalar(0usize)));
    kernel.enqueue(queue, 4, after).unwrap()
}

#[test]
fn the_next_blocking_call_fails_and_the_one_after_it_works() {
    let context = Context::new();
    let (buffer, shared) = (context.buffer(&[7]), cl!(clSVMAlloc(context.raw, CL_MEM_READ_WRITE, 4, 0)));
    let code = |outcome: Result<Event, cl_int>| outcome.err().unwrap_or(CL_SUCCESS);
    let map = |queue| {
        create(|code| cl!(clEnqueueMapBuffer(queue, buffer.raw, 1, CL_MAP_READ, 0, 4, 0, null(), null_mut(), code)))
    };
    let calls: [&dyn Fn(cl_command_queue) -> cl_int; 6] = [
        &|queue| cl!(clFinish(queue)),
        &|queue| code(enqueue!(clEnqueueReadBuffer(queue, buffer.raw, 1, 0, 4, room(&mut 0)))),
        &|queue| code(enqueue!(clEnqueueWriteBuffer(queue, buffer.raw, 1, 0, 4, address(&7)))),
        &|queue| map(queue).err().unwrap_or(CL_SUCCESS),
        &|queue| code(enqueue!(clEnqueueSVMMemcpy(queue, 1, shared, address(&7), 4))),
        &|queue| enqueue!(clEnqueueMarkerWithWaitList(queue)).unwrap().wait(),
    ];
    for flags in [0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE] {
        let queue = context.new_queue(flags);
        // PyOpenCL would hide `CL_OUT_OF_RESOURCES` from a transfer by trying again.
        let codes = std::iter::once(CL_OUT_OF_RESOURCES).chain(std::iter::repeat(NOT_RUN));
        for (call, code) in calls.into_iter().zip(codes) {
            let crashed = crash(&context, &queue, &[]);
            eventually(|| crashed.status() < 0);
            context.finish();
            assert_eq!([call(queue.raw), call(queue.raw)], [code, CL_SUCCESS]);
        }
    }
}

#[test]
fn commands_behind_a_crash_do_not_run_in_any_queue() {
    let context = Context::new();
    let (gate, other, buffer) = (context.user_event(), context.new_queue(0), context.buffer(&[7]));
    let fill = |queue: &Queue, after: &[&Event]| {
        Event::of(after, |count, list, event| {
            cl!(clEnqueueFillBuffer(queue.raw, buffer.raw, address(&0), 4, 0, 4, count, list, event))
        })
    };
    let earlier = enqueue!(clEnqueueMarkerWithWaitList(context.queue.raw), after[&gate]).unwrap();
    let crashed = crash(&context, &context.queue, &[]);
    let later = fill(&context.queue, &[]).unwrap();
    let dependant = fill(&other, &[&later]).unwrap();
    gate.set(CL_COMPLETE);
    assert_eq!(earlier.wait(), CL_COMPLETE);
    assert_eq!(cl!(clFinish(other.raw)), CL_OUT_OF_RESOURCES);
    assert_eq!(cl!(clFinish(context.queue.raw)), CL_OUT_OF_RESOURCES);
    let statuses = [crashed, later, dependant].map(|event| event.wait());
    assert_eq!(statuses, [CL_OUT_OF_RESOURCES, NOT_RUN, NOT_RUN]);
    assert_eq!(buffer.read::<i32>(), [7]);
}

#[test]
fn a_command_that_the_host_cancels_does_not_halt_its_queue() {
    let context = Context::new();
    let gate = context.user_event();
    let cancelled = crash(&context, &context.queue, &[&gate]);
    let later = enqueue!(clEnqueueMarkerWithWaitList(context.queue.raw)).unwrap();
    gate.set(CL_OUT_OF_RESOURCES);
    context.finish();
    assert_eq!([cancelled.status(), later.status()], [NOT_RUN, CL_COMPLETE]);
}

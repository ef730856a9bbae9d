//! The order of commands, and the threads that run them.

use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use cl_sys::*;

use super::*;
use crate::client::*;

/// It does not commute with itself.
const MIX: &str = "kernel void k(global uint *p, uint n) { p[get_global_id(0)] = p[get_global_id(0)] * 3 + n; }";

#[test]
fn random_graphs_over_several_queues_keep_their_order() {
    for threads in ["1", "2", "7"] {
        stdout_of(&[("CRANECL_THREADS", threads)], || {
            let (context, mut rng) = (Context::new(), fastrand::Rng::with_seed(4));
            let kernel = context.build(MIX, "").kernel("k");
            let queues = [0, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|flags| context.new_queue(flags));
            let mut chains =
                [1, 64, 1 << 15].map(|items| (items, context.buffer(&vec![0u32; items]), 0u32, context.user_event()));
            let gates: Vec<_> =
                chains.iter_mut().map(|chain| std::mem::replace(&mut chain.3, marker(&context, &[]))).collect();
            for step in 0..600u32 {
                let (items, buffer, expected, last) = &mut chains[rng.usize(..3)];
                check(kernel.set(0, &object(buffer)));
                check(kernel.set(1, &scalar(step)));
                let gate = &gates[(step as usize / 200).min(2)];
                *last = kernel.enqueue(&queues[rng.usize(..3)], *items, &[last, gate]).unwrap();
                *expected = expected.wrapping_mul(3).wrapping_add(step);
                if step % 200 == 100 {
                    gate.set(CL_COMPLETE);
                } else if step % 200 > 100 && rng.u8(..10) == 0 {
                    assert_eq!(last.wait(), CL_COMPLETE);
                }
            }
            queues.iter().for_each(|queue| check(cl!(clFinish(queue.raw))));
            for (items, buffer, expected, _) in chains {
                assert!(buffer.read::<u32>() == vec![expected; items]);
            }
        });
    }
}

fn marker(context: &Context, after: &[&Event]) -> Event {
    enqueue!(clEnqueueMarkerWithWaitList(context.queue.raw), after * after).unwrap()
}

#[test]
fn out_of_order_commands_pass_a_blocked_one_but_not_a_barrier() {
    let context = Context::new();
    let (queue, gate) = (context.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), context.user_event());
    let buffer = context.buffer(&[0; 3]);
    let fill = |index: usize, after: &[&Event]| {
        enqueue!(clEnqueueFillBuffer(queue.raw, buffer.raw, address(&1), 4, 4 * index, 4), after * after).unwrap()
    };
    let (_blocked, free) = (fill(0, &[&gate]), fill(1, &[]));
    enqueue!(clEnqueueBarrierWithWaitList(queue.raw)).unwrap();
    let behind = fill(2, &[]);
    free.wait();
    assert_eq!((buffer.read::<i32>(), behind.status()), (vec![0, 1, 0], CL_QUEUED));
    gate.set(CL_COMPLETE);
    behind.wait();
    assert_eq!(buffer.read::<i32>(), [1; 3]);
}

#[test]
fn a_failure_spreads_through_wait_lists_and_spares_the_queue() {
    let context = Context::new();
    let (gate, buffer) = (context.user_event(), context.buffer(&[0]));
    let first =
        enqueue!(clEnqueueFillBuffer(context.queue.raw, buffer.raw, address(&1), 4, 0, 4), after[&gate]).unwrap();
    let (second, bystander) = (marker(&context, &[&first]), marker(&context, &[]));
    gate.set(-100);
    assert!(first.wait() < 0 && second.wait() < 0 && marker(&context, &[&second]).wait() < 0);
    assert_eq!((gate.wait(), bystander.wait(), buffer.read::<i32>()), (-100, CL_COMPLETE, vec![0]));
    assert_eq!(cl!(clSetUserEventStatus(gate.raw, CL_COMPLETE)), CL_INVALID_OPERATION);
}

#[test]
fn a_long_chain_ends_or_is_abandoned_without_recursion() {
    for is_abandoned in [false, true] {
        let context = Context::new();
        let gate = context.user_event();
        let first = marker(&context, &[&gate]);
        (0..50_000).for_each(|_| check(cl!(clEnqueueMarkerWithWaitList(context.queue.raw, 0, null(), null_mut()))));
        let last = marker(&context, &[]);
        assert_eq!(last.status(), CL_QUEUED);
        if !is_abandoned {
            gate.set(CL_COMPLETE);
            assert_eq!(last.wait(), CL_COMPLETE);
        }
        drop((first, last, gate));
    }
}

#[test]
fn callbacks_get_the_status_that_they_asked_for_or_the_error() {
    extern "C" fn note(_: cl_event, status: cl_int, calls: *mut c_void) {
        // SAFETY: the test waits for all calls before it drops the list.
        unsafe { &*calls.cast::<Mutex<Vec<i32>>>() }.lock().unwrap().push(status);
    }
    let failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    for (status, expected) in [(CL_COMPLETE, [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]), (-1, [failed; 3])] {
        let context = Context::new();
        let (gate, calls) = (context.user_event(), Mutex::new(Vec::<i32>::new()));
        let event = marker(&context, &[&gate]);
        for awaited in [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE] {
            check(cl!(clSetEventCallback(event.raw, awaited, Some(note), address(&calls))));
        }
        assert!(calls.lock().unwrap().is_empty());
        gate.set(status);
        eventually(|| calls.lock().unwrap().len() == 3);
        assert_eq!(*calls.lock().unwrap(), expected);
    }
}

#[test]
fn a_relay_of_callbacks_does_not_overflow_the_stack() {
    static LEFT: AtomicUsize = AtomicUsize::new(50_000);
    extern "C" fn step(_: cl_event, _: cl_int, queue: *mut c_void) {
        if LEFT.fetch_sub(1, Ordering::SeqCst) > 1 {
            let next = enqueue!(clEnqueueMarkerWithWaitList(queue)).unwrap();
            check(cl!(clSetEventCallback(next.raw, CL_COMPLETE, Some(step), queue)));
        }
    }
    let context = Context::new();
    step(null_mut(), CL_COMPLETE, context.queue.raw);
    eventually(|| LEFT.load(Ordering::SeqCst) == 0);
}

#[test]
fn work_goes_on_while_the_host_makes_no_call() {
    for threads in ["1", "3"] {
        stdout_of(&[("CRANECL_THREADS", threads)], || {
            let context = Context::new();
            let (kernel, buffer) = (context.build(INCREMENT, "").kernel("k"), context.buffer(&vec![0; 1 << 18]));
            check(kernel.set(0, &object(&buffer)));
            for _ in 0..3 {
                let events = [(); 5].map(|()| kernel.enqueue(&context.queue, 1 << 18, &[]).unwrap());
                eventually(|| events[4].status() == CL_COMPLETE);
            }
            assert!(buffer.read::<i32>() == vec![15; 1 << 18]);
        });
    }
}

#[test]
fn profiling_times_are_ordered_and_on_the_hosts_clock() {
    let context = Context::new();
    let (queue, buffer) = (context.new_queue(CL_QUEUE_PROFILING_ENABLE), context.buffer(&vec![0u8; 1 << 20]));
    let clock = || {
        let mut time = 0;
        check(cl!(clGetHostTimer(device(), &mut time)));
        time
    };
    for size in [4, 1 << 20] {
        let mut times = vec![clock()];
        let fill = enqueue!(clEnqueueFillBuffer(queue.raw, buffer.raw, address(&1), 4, 0, size)).unwrap();
        fill.wait();
        for name in CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE {
            times.push(info!(query, clGetEventProfilingInfo(fill.raw, name)));
        }
        let (mut on_device, mut on_host) = (0, 0);
        check(cl!(clGetDeviceAndHostTimer(device(), &mut on_device, &mut on_host)));
        times.extend([on_device, on_host, clock()]);
        assert!(times.is_sorted(), "{times:?}");
    }
    let unprofiled = marker(&context, &[]);
    let code = cl!(clGetEventProfilingInfo(unprofiled.raw, CL_PROFILING_COMMAND_END, 0, null_mut(), null_mut()));
    assert_eq!(code, CL_PROFILING_INFO_NOT_AVAILABLE);
}

#[test]
fn threads_build_and_launch_on_one_queue_at_once() {
    let context = Context::new();
    std::thread::scope(|scope| {
        for salt in 0..6u32 {
            let context = &context;
            scope.spawn(move || {
                let (kernel, mut values) = (context.build(MIX, "").kernel("k"), vec![0u32; 1 << (3 * salt)]);
                (0..10).for_each(|_| kernel.run(values.len(), [output(&mut values), scalar(salt)]));
                assert!(values.iter().all(|&value| value == salt * (3u32.pow(10) - 1) / 2));
            });
        }
    });
}

#[test]
fn a_queue_changes_its_order_and_its_profiling() {
    unsafe extern "system" {
        fn clSetCommandQueueProperty(queue: cl_command_queue, flags: u64, enable: cl_bool, old: *mut u64) -> cl_int;
    }
    let (context, mut old) = (Context::new(), u64::MAX);
    let (queue, both) = (context.queue.raw, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE);
    let marker = |after: &[&Event]| enqueue!(clEnqueueMarkerWithWaitList(queue), after after).unwrap();
    let end = |event: &Event| {
        cl!(clGetEventProfilingInfo(event.raw, CL_PROFILING_COMMAND_END, 8, room(&mut 0u64), std::ptr::null_mut()))
    };
    let before = marker(&[]);
    check(cl!(clSetCommandQueueProperty(queue, both, CL_TRUE, &mut old)));
    let gate = context.user_event();
    let (held, overtaking) = (marker(&[&gate]), marker(&[&before]));
    assert_eq!((old, overtaking.wait(), held.status()), (0, CL_COMPLETE, CL_QUEUED));
    gate.set(CL_COMPLETE);
    check(cl!(clSetCommandQueueProperty(queue, both, CL_FALSE, &mut old)));
    assert_eq!((old, end(&before), end(&held)), (both, CL_PROFILING_INFO_NOT_AVAILABLE, CL_SUCCESS));
    assert_eq!(cl!(clSetCommandQueueProperty(queue, 1 << 9, CL_TRUE, &mut old)), CL_INVALID_VALUE);
}

//! Semaphores.

use std::ptr::null;

use cl_sys::*;
use opencl_sys as ext;

use crate::client::extensions::*;
use crate::client::*;

fn payload(semaphore: &Semaphore) -> u64 {
    info!(query, clGetSemaphoreInfoKHR(semaphore.raw, ext::CL_SEMAPHORE_PAYLOAD_KHR))
}

#[test]
fn a_wait_ends_with_its_signal_whichever_is_enqueued_first() {
    let context = Context::new();
    let (semaphore, [sender, receiver]) = (Semaphore::new(&context), [(); 2].map(|()| context.new_queue(0)));
    for waits_first in [true, false, false, true] {
        let gate = context.user_event();
        let early = waits_first.then(|| semaphore.wait(&receiver, &[]).unwrap());
        semaphore.signal(&sender, &[&gate]).unwrap();
        let wait = early.unwrap_or_else(|| semaphore.wait(&receiver, &[]).unwrap());
        assert_eq!((wait.status(), payload(&semaphore)), (CL_QUEUED, 0));
        gate.set(CL_COMPLETE);
        assert_eq!((wait.wait(), payload(&semaphore)), (CL_COMPLETE, 0));
    }
    check(semaphore.signal(&sender, &[]).unwrap().wait());
    let gate = context.user_event();
    let wait = semaphore.wait(&receiver, &[&gate]).unwrap();
    assert_eq!(payload(&semaphore), 1);
    gate.set(CL_COMPLETE);
    assert_eq!((wait.wait(), payload(&semaphore)), (CL_COMPLETE, 0));
}

#[test]
fn two_queues_take_turns_although_one_is_filled_first() {
    const ROUNDS: u32 = 200;
    let context = Context::new();
    let program = context.build("kernel void k(global uint *p, uint add) { *p = 3 * *p + add; }", "");
    let (kernel, value) = (program.kernel("k"), context.buffer(&[0u32]));
    let semaphores = [(); 2].map(|()| Semaphore::new(&context));
    check(kernel.set(0, &object(&value)));
    semaphores[0].signal(&context.queue, &[]).unwrap();
    for side in [1, 0] {
        let queue = context.new_queue(0);
        check(kernel.set(1, &scalar(side as u32 + 1)));
        for _ in 0..ROUNDS {
            semaphores[side].wait(&queue, &[]).unwrap();
            kernel.enqueue(&queue, 1, &[]).unwrap();
            semaphores[1 - side].signal(&queue, &[]).unwrap();
        }
        // Each signal of the first semaphore but the last has its wait by now.
        if side == 0 {
            semaphores[0].wait(&context.queue, &[]).unwrap();
        }
    }
    let expected = (0..2 * ROUNDS).fold(0u32, |value, turn| value.wrapping_mul(3).wrapping_add(turn % 2 + 1));
    assert_eq!(value.read::<u32>(), [expected]);
}

#[test]
fn a_cancelled_signal_cancels_its_wait() {
    let context = Context::new();
    let (semaphore, gate) = (Semaphore::new(&context), context.user_event());
    let wait = semaphore.wait(&context.new_queue(0), &[]).unwrap();
    semaphore.signal(&context.queue, &[&gate]).unwrap();
    gate.set(-1);
    assert!(wait.wait() < 0);
    assert_eq!(semaphore.signal(&context.queue, &[&gate]).err(), Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
}

#[test]
fn wrong_use_gets_its_code() {
    let (context, own) = (Context::new(), device() as u64);
    let (kind, devices) = (ext::CL_SEMAPHORE_TYPE_KHR.into(), ext::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into());
    for (list, code) in [
        (&[0][..], CL_INVALID_VALUE),
        (&[kind, 2, 0], CL_INVALID_PROPERTY),
        (&[kind, 1, kind, 1, 0], CL_INVALID_PROPERTY),
        (&[kind, 1, devices, 0, 0], CL_INVALID_DEVICE),
        (&[kind, 1, devices, own, own, 0, 0], CL_INVALID_DEVICE),
    ] {
        assert_eq!(create(|code| cl!(clCreateSemaphoreWithPropertiesKHR(context.raw, list.as_ptr(), code))), Err(code));
    }
    assert_eq!(Semaphore::new(&Context::new()).wait(&context.queue, &[]).err(), Some(CL_INVALID_CONTEXT));
    let signal = |count| enqueue!(clEnqueueSignalSemaphoresKHR(context.queue.raw, count, &context.raw, null())).err();
    assert_eq!([0, 1].map(signal), [CL_INVALID_VALUE, ext::CL_INVALID_SEMAPHORE_KHR].map(Some));
}

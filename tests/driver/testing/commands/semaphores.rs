//! The order that semaphores give.

use super::*;

const RACE: &str = "which the kernel 'fill' in queue 2 on device 0 writes, and nothing orders them";

/// With the bug, the signal comes before the launch that it should announce.
fn produce(rig: &Rig, semaphore: &Semaphore, memory: &Memory, bug: bool) {
    let signal = || drop(semaphore.signal(&rig.queues[0], &[]).unwrap());
    bug.then(signal);
    rig.fill(&rig.queues[0], memory, &[]);
    (!bug).then(signal);
}

#[test]
fn a_wait_comes_after_its_signal() {
    verify(
        "command-race",
        &[
            (
                "the signal first",
                |rig, bug| {
                    let (semaphore, a) = (Semaphore::new(&rig.context), rig.zeros());
                    produce(rig, &semaphore, &a, bug);
                    semaphore.wait(&rig.queues[1], &[]).unwrap();
                    rig.consume(&rig.queues[1], &a, &[]);
                },
                RACE,
            ),
            (
                "the wait first",
                |rig, bug| {
                    let (semaphore, a) = (Semaphore::new(&rig.context), rig.zeros());
                    semaphore.wait(&rig.queues[1], &[]).unwrap();
                    rig.consume(&rig.queues[1], &a, &[]);
                    produce(rig, &semaphore, &a, bug);
                },
                "and nothing orders them",
            ),
            (
                "two semaphores, from the end",
                |rig, bug| {
                    let ([first, second], a) = ([(); 2].map(|()| Semaphore::new(&rig.context)), rig.zeros());
                    let last = rig.context.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
                    let wait = second.wait(&last, &[]).unwrap();
                    first.wait(&rig.queues[1], &[]).unwrap();
                    second.signal(&rig.queues[1], &[]).unwrap();
                    produce(rig, &first, &a, bug);
                    check(rig.consume(&last, &a, &[&wait]).wait());
                },
                RACE,
            ),
            (
                "what the host learns",
                |rig, bug| {
                    let (semaphore, a) = (Semaphore::new(&rig.context), rig.zeros());
                    semaphore.wait(&rig.queues[1], &[]).unwrap();
                    produce(rig, &semaphore, &a, bug);
                    finish(&rig.queues[1]);
                    rig.consume(&rig.context.queue, &a, &[]);
                },
                RACE,
            ),
        ],
    );
}

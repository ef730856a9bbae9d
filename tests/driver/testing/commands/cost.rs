//! What following a command costs must not grow with those before it.

use super::*;

/// The most resident memory so far, and the time on all processors.
fn usage() -> (i64, i64) {
    let mut usage: libc::rusage = cl!(std::mem::zeroed());
    cl!(libc::getrusage(libc::RUSAGE_SELF, &mut usage));
    let microseconds = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec * 1_000_000 + time.tv_usec);
    (usage.ru_maxrss << 10, microseconds.iter().sum())
}

#[test]
fn events_of_very_many_queues_take_little_memory() {
    host(|| {
        let (context, before) = (Context::new(), usage().0);
        let visit = |_| {
            let queue = context.new_queue(0);
            let event = enqueue!(clEnqueueMarkerWithWaitList(queue.raw)).unwrap();
            check(event.wait());
            event
        };
        let _events: Vec<_> = (0..4000).map(visit).collect();
        assert!(usage().0 - before < 64 << 20, "{} bytes", usage().0 - before);
    })
    .run(&["--as=gpu"])
    .passes();
}

#[test]
fn small_writes_cost_no_more_in_a_context_with_two_devices() {
    host(|| {
        const COUNT: usize = 4000;
        let [one, two] = [Context::new(), Rig::new().context].map(|context| {
            let (a, before) = (context.buffer(&[0u8; COUNT]), usage().1);
            for at in 0..COUNT {
                enqueue!(clEnqueueFillBuffer(context.queue.raw, a.raw, room(&mut 1u8), 1, at, 1)).unwrap();
            }
            context.finish();
            usage().1 - before
        });
        assert!(two < 4 * one + 100_000, "{two} and {one} microseconds");
    })
    .run(&["--check=command-race", "--devices=2", "--allow-empty"])
    .passes();
}

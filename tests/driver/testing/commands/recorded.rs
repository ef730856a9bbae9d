//! Command buffers.

use super::*;

fn any_order(rig: &Rig) -> CommandBuffer {
    CommandBuffer::new(&rig.context.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), 0)
}

fn record(rig: &Rig, recording: &CommandBuffer, name: &str, args: &[&Memory], after: &[Recorded]) -> Recorded {
    let kernel = rig.program.kernel(name);
    (0..).zip(args).for_each(|(index, memory)| check(kernel.set(index, &object(memory))));
    recording.launch(&kernel, ITEMS, after).unwrap()
}

fn replay(recording: &CommandBuffer, queue: &Queue) -> Event {
    recording.finalize();
    recording.enqueue(queue, &[]).unwrap()
}

#[test]
fn steps_race_unless_their_recording_orders_them() {
    verify(
        "command-race",
        &[
            (
                "a sync point, in a queue that is in order",
                |rig, bug| {
                    let (recording, a, b) = (any_order(rig), rig.zeros(), rig.zeros());
                    let first = record(rig, &recording, "fill", &[&a], &[]);
                    record(rig, &recording, "twice", &[&b, &a], &[first][usize::from(bug)..]);
                    replay(&recording, &rig.context.queue);
                    assert!(b.read::<i32>() == [14; ITEMS] || bug);
                },
                "The sync point of the kernel 'fill' is missing from the wait list of the kernel 'twice'",
            ),
            (
                "a barrier",
                |rig, bug| {
                    let (recording, a, b) = (any_order(rig), rig.zeros(), rig.zeros());
                    recording.fill(&a, 1, BYTES, &[]).unwrap();
                    let other = recording.fill(&b, 1, BYTES, &[]).unwrap();
                    recording.barrier(&[other][usize::from(!bug)..]).unwrap();
                    recording.copy(&a, &b, BYTES, &[]).unwrap();
                    replay(&recording, &rig.context.queue);
                },
                "the copy of a command buffer in queue 1 on device 0 reads bytes 0 to 1023",
            ),
            (
                "the event of a replay",
                |rig, bug| {
                    let (recording, a, b) = (any_order(rig), rig.zeros(), rig.zeros());
                    record(rig, &recording, "fill", &[&a], &[]);
                    recording.fill(&b, 1, BYTES, &[]).unwrap();
                    let event = replay(&recording, &rig.queues[0]);
                    flush(&rig.queues[0]);
                    rig.consume(&rig.queues[1], &a, &[&event][usize::from(bug)..]);
                },
                "The event of the command buffer is missing from the wait list of the kernel 'twice'",
            ),
            (
                "two replays",
                |rig, bug| {
                    let (recording, a) = (CommandBuffer::new(&rig.queues[0], 0), rig.zeros());
                    record(rig, &recording, "fill", &[&a], &[]);
                    let first = replay(&recording, &rig.queues[0]);
                    recording.enqueue(&rig.queues[usize::from(bug)], &[]).unwrap();
                    first.wait();
                },
                "The event of the earlier one is missing from the wait list of the later",
            ),
        ],
    );
}

#[test]
fn a_replayed_launch_is_checked_counted_and_timed() {
    let outcome = host(|| {
        let rig = Rig::new();
        let (recording, short) = (CommandBuffer::new(&rig.context.queue, 0), rig.context.buffer(&[0; ITEMS - 1]));
        record(&rig, &recording, "fill", &[&short], &[]);
        replay(&recording, &rig.context.queue);
        check(recording.enqueue(&rig.context.queue, &[]).unwrap().wait());
    })
    .run(&["--check", "--devices=2", "--summary"]);
    assert_eq!(outcome.errors(), hosts::errors(&[2], "out-of-bounds"), "{}", outcome.stderr);
    outcome.says("2 launches checked");
    let is_row = |line: &str| {
        line.split_whitespace().any(|word| word == "fill") && line.split_whitespace().any(|word| word == "2")
    };
    assert!(outcome.stderr.lines().any(is_row), "{}", outcome.stderr);
}

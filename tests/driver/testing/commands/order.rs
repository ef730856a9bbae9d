//! What orders two commands.

use std::sync::mpsc::{Sender, channel};

use super::*;

const FILL_AND_TWICE: &str = "which the kernel 'fill' in queue";

fn out_of_order(rig: &Rig) -> Queue {
    rig.context.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
}

fn marker(queue: &Queue, after: &[&Event]) -> Event {
    enqueue!(clEnqueueMarkerWithWaitList(queue.raw), after * after).unwrap()
}

#[test]
fn events_markers_and_barriers_order_commands() {
    verify(
        "command-race",
        &[
            (
                "an event",
                |rig, bug| {
                    let (a, [first, second]) = (rig.zeros(), &rig.queues);
                    let filled = rig.fill(first, &a, &[]);
                    flush(first);
                    rig.consume(second, &a, &[&filled][usize::from(bug)..]);
                },
                "the kernel 'twice' in queue 3 on device 0 reads bytes 0 to 1023 of the buffer 'a' (1024 bytes), which the \
            kernel 'fill' in queue 2 on device 0 writes, and nothing orders them. The event of the kernel 'fill' is \
            missing from the wait list of the kernel 'twice'",
            ),
            (
                "a marker by way of a third queue",
                |rig, bug| {
                    let (a, [first, second]) = (rig.zeros(), &rig.queues);
                    let early = marker(first, &[]);
                    rig.fill(first, &a, &[]);
                    let late = marker(first, &[]);
                    let passed_on = marker(&rig.context.queue, &[if bug { &early } else { &late }]);
                    rig.consume(second, &a, &[&passed_on]);
                    [first, &rig.context.queue].into_iter().for_each(flush);
                },
                FILL_AND_TWICE,
            ),
            (
                "a barrier, which a marker is not",
                |rig, bug| {
                    let (a, queue) = (rig.zeros(), out_of_order(rig));
                    rig.fill(&queue, &a, &[]);
                    let _ = if bug {
                        marker(&queue, &[])
                    } else {
                        enqueue!(clEnqueueBarrierWithWaitList(queue.raw)).unwrap()
                    };
                    rig.consume(&queue, &a, &[]);
                    finish(&queue);
                },
                FILL_AND_TWICE,
            ),
            (
                "a barrier with a list",
                |rig, bug| {
                    let (a, b, queue) = (rig.zeros(), rig.zeros(), out_of_order(rig));
                    let fills = [&a, &b].map(|memory| rig.fill(&queue, memory, &[]));
                    enqueue!(clEnqueueBarrierWithWaitList(queue.raw), after[&fills[usize::from(bug)]]).unwrap();
                    rig.consume(&queue, &a, &[]);
                    finish(&queue);
                },
                FILL_AND_TWICE,
            ),
            (
                "a write after two reads",
                |rig, bug| {
                    let (a, queue) = (rig.zeros(), out_of_order(rig));
                    let [first, second] = [(); 2].map(|()| rig.consume(&queue, &a, &[]));
                    rig.fill(&queue, &a, &[&first, &second][usize::from(bug)..]);
                    finish(&queue);
                },
                "writes bytes 0 to 1023 of the buffer 'a' (1024 bytes), which the kernel 'twice' in queue 4 on device 0 reads",
            ),
            (
                "a user event that is set after a wait",
                |rig, bug| {
                    let (a, gate, [first, second]) = (rig.zeros(), rig.context.user_event(), &rig.queues);
                    marker(second, &[&gate]);
                    rig.consume(second, &a, &[]);
                    let filled = rig.fill(first, &a, &[]);
                    if !bug {
                        check(filled.wait());
                    }
                    gate.set(CL_COMPLETE);
                },
                "which the kernel 'twice' in queue",
            ),
        ],
    );
}

extern "C" fn tell(_: cl_event, _: cl_int, sender: *mut c_void) {
    // SAFETY: the test has leaked a sender for this one call.
    unsafe { Box::from_raw(sender.cast::<Sender<()>>()) }.send(()).unwrap();
}

/// The host learns of an end in this way before it enqueues a reader. With the bug it is the wrong end.
fn learning(rig: &Rig, bug: bool, learn: impl FnOnce(&Event)) {
    let (a, [first, second]) = (rig.zeros(), &rig.queues);
    let [early, late] = [&rig.zeros(), &a].map(|memory| rig.fill(first, memory, &[]));
    flush(first);
    learn(if bug { &early } else { &late });
    rig.consume(second, &a, &[]);
}

#[test]
fn each_way_in_which_the_host_learns_of_an_end_orders_commands() {
    verify(
        "command-race",
        &[
            ("a wait", |rig, bug| learning(rig, bug, |event| check(event.wait())), FILL_AND_TWICE),
            ("polling", |rig, bug| learning(rig, bug, |event| while event.status() != CL_COMPLETE {}), FILL_AND_TWICE),
            (
                "a callback",
                |rig, bug| {
                    learning(rig, bug, |event| {
                        let (sender, receiver) = channel::<()>();
                        check(cl!(clSetEventCallback(
                            event.raw,
                            CL_COMPLETE,
                            Some(tell),
                            Box::into_raw(Box::new(sender)).cast()
                        )));
                        receiver.recv().unwrap();
                    })
                },
                FILL_AND_TWICE,
            ),
            (
                "another thread",
                |rig, bug| {
                    learning(rig, bug, |event| {
                        std::thread::scope(|scope| _ = scope.spawn(|| check(event.wait())));
                    })
                },
                FILL_AND_TWICE,
            ),
            (
                "a blocking call in another queue",
                |rig, bug| {
                    learning(rig, bug, |event| {
                        let (queue, other) = (rig.context.queue.raw, rig.zeros());
                        enqueue!(clEnqueueReadBuffer(queue, other.raw, 1, 0, 4, room(&mut 0)), after[event]).unwrap();
                    })
                },
                FILL_AND_TWICE,
            ),
            (
                "the end of a queue",
                |rig, bug| learning(rig, false, |_| finish(&rig.queues[usize::from(bug)])),
                FILL_AND_TWICE,
            ),
        ],
    );
}

#[test]
fn a_wait_that_depends_on_another_queue_needs_its_flush() {
    fn flushing(rig: &Rig, flush: impl FnOnce(&Queue, [&Event; 2])) {
        let (a, [first, second]) = (rig.zeros(), &rig.queues);
        let filled = rig.fill(first, &a, &[]);
        flush(first, [&filled, &rig.consume(second, &a, &[&filled])]);
        finish(second);
    }
    const SENTENCE: &str = "waits for the kernel 'fill' in queue 2 on device 0, which has not been flushed";
    verify(
        "command-race",
        &[
            (
                "a late flush",
                |rig, bug| flushing(rig, |first, _| flush(if bug { &rig.queues[1] } else { first })),
                SENTENCE,
            ),
            (
                "a wait for both",
                |rig, bug| {
                    flushing(rig, |_, [filled, consumed]| {
                        check(cl!(clWaitForEvents(if bug { 1 } else { 2 }, [consumed.raw, filled.raw].as_ptr())));
                    })
                },
                SENTENCE,
            ),
            (
                "a blocking call",
                |rig, bug| {
                    flushing(rig, |first, _| {
                        static WORD: i32 = 0;
                        let (other, word) = (rig.zeros(), (&raw const WORD).cast());
                        enqueue!(clEnqueueWriteBuffer(first.raw, other.raw, (!bug).into(), 0, 4, word)).unwrap();
                    })
                },
                SENTENCE,
            ),
        ],
    );
}

/// Its launch has recorded no bytes, because it had no rivals.
#[test]
fn a_queue_that_is_made_after_a_launch_races_with_it_by_using_all_of_its_argument() {
    let host = host(|| {
        let context = Context::new();
        let (a, fill) = (context.buffer(&[0; 2 * ITEMS]), context.build(SOURCE, "-cl-std=CL3.0").kernel("fill"));
        launch(&fill, &context.queue, ITEMS, &[object(&a)], &[]);
        let (late, offset) = (context.new_queue(0), std::env::var(CASE).unwrap().parse().unwrap());
        enqueue!(clEnqueueReadBuffer(late.raw, a.raw, 1, offset, 2 * BYTES - offset, room(&mut [0; 2 * ITEMS])))
            .unwrap();
        context.finish();
    });
    host.run_with(&["--check"], &[(CASE, "1024")]).passes();
    host.run_with(&["--check"], &[(CASE, "0")])
        .says("the read in queue 2 reads the buffer 'a' (2048 bytes), which the kernel 'fill' in queue 1 writes");
}

#[test]
fn a_launch_that_has_recorded_no_bytes_is_not_blamed_for_a_store_that_it_may_have_skipped() {
    host(|| {
        let mut devices = [null_mut(); 2];
        check(cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), null_mut())));
        let source = "kernel void k(global int *a, global int *b, int clears) {
            int g = get_global_id(0);
            if (clears) a[g] = 0; else b[g] = a[g]; }";
        for device in devices {
            let context = Context::of(&devices);
            let (a, b) = (context.buffer(&[7; ITEMS]), context.buffer(&[0; ITEMS]));
            let kernel = context.build(source, "").kernel("k");
            launch(&kernel, &context.queue, ITEMS, &[object(&a), object(&b), scalar(0)], &[]);
            let (late, mut copy) = (context.queue_on(device), [0; ITEMS]);
            check(start_read(&late, &a, copy.as_mut_ptr(), &[]).wait());
            context.finish();
        }
    })
    .run(&["--check", "--devices=2"])
    .passes();
}

#[test]
fn what_the_host_knows_of_very_many_queues_orders_commands() {
    verify(
        "command-race",
        &[(
            "a hundred queues",
            |rig, bug| {
                let (a, [first, second]) = (rig.zeros(), &rig.queues);
                let others: Vec<_> = (0..100).map(|_| rig.context.new_queue(0)).collect();
                let visit_all = || others.iter().for_each(|queue| check(marker(queue, &[]).wait()));
                check(marker(first, &[]).wait());
                visit_all();
                let filled = rig.fill(first, &a, &[]);
                if !bug {
                    check(filled.wait());
                }
                visit_all();
                rig.consume(second, &a, &[]);
            },
            FILL_AND_TWICE,
        )],
    );
}

/// Random graphs of fills and copies, against the transitive closure of their edges.
#[test]
fn exactly_the_unordered_conflicts_of_random_graphs_are_found() {
    let outcome = host(|| {
        let (context, mut random) = (Context::new(), fastrand::Rng::with_seed(1));
        let queues = [0, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|flags| context.new_queue(flags));
        // The size of its buffer tells the findings of each graph from the others'.
        for size in 100..300 {
            let memory = context.buffer(&vec![0u8; size]);
            // Each command with its queue, the bytes that it reads and writes, and a bit for each that comes before.
            let (mut commands, mut known, mut races) = (Vec::<(Event, usize, [u32; 2], u32)>::new(), 0, false);
            for index in 0..7 {
                let (queue, from) = (random.usize(..3), random.usize(..8));
                let (to, raw) = ((from + random.usize(1..8)) % 8, queues[queue].raw);
                let awaited: Vec<_> = (0..index).filter(|_| random.usize(..3) == 0).collect();
                let in_order = (0..index).filter(|&earlier| queue < 2 && commands[earlier].1 == queue);
                let before = in_order.chain(awaited.clone()).fold(known, |all, at| all | commands[at].3 | 1 << at);
                let list: Vec<_> = awaited.iter().map(|&at| &commands[at].0).collect();
                let (event, [read, written]) = match random.bool() {
                    true => (
                        enqueue!(clEnqueueCopyBuffer(raw, memory.raw, memory.raw, from, to, 1), after list),
                        [1 << from, 1 << to],
                    ),
                    false => (
                        enqueue!(clEnqueueFillBuffer(raw, memory.raw, room(&mut 1u8), 1, to, 1), after list),
                        [0, 1 << to],
                    ),
                };
                let mut rivals = (0..index).filter(|at| before >> at & 1 == 0).map(|at| commands[at].2);
                races |=
                    rivals.any(|[its_read, its_written]| written & (its_read | its_written) | read & its_written != 0);
                commands.push((event.unwrap(), queue, [read, written], before));
                flush(&queues[queue]);
                let at = random.usize(..20);
                if let Some((event, .., before)) = commands.get(at) {
                    check(event.wait());
                    known |= before | 1 << at;
                }
            }
            queues.iter().for_each(finish);
            let journal = std::fs::read_to_string(std::env::var("CRANECL_JOURNAL").unwrap()).unwrap();
            assert_eq!(journal.contains(&format!("({size} bytes)")), races, "in the graph {size}");
            println!("{races}");
        }
    })
    .run(&["--check=command-race", "--allow-empty"]);
    let [racy, clean] = ["true", "false"].map(|verdict| outcome.stdout.matches(verdict).count());
    assert!(racy + clean == 200 && racy.min(clean) > 40, "{racy} and {clean}: {}", outcome.stderr);
}

#[test]
fn very_many_commands_without_a_wait_keep_a_recent_race_in_sight() {
    let outcome = host(|| {
        const COUNT: usize = 20_000;
        let context = Context::new();
        let (queue, memory) =
            (context.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), context.buffer(&[0u8; COUNT]));
        let fill = |at, after: &[&Event]| {
            enqueue!(clEnqueueFillBuffer(queue.raw, memory.raw, room(&mut 1u8), 1, at, 1), after * after).unwrap()
        };
        // Two chains take turns, so each clock has as many gaps as it can.
        let mut tails = [0, 1].map(|at| fill(at, &[]));
        (2..COUNT).for_each(|at| tails[at % 2] = fill(at, &[&tails[at % 2]]));
        fill(0, &[&tails[0]]);
        fill(COUNT - 3, &[&tails[0]]);
        finish(&queue);
    })
    .run(&["--check", "--allow-empty"]);
    outcome.says("writes byte 19997 of the buffer (20000 bytes)");
    outcome.says(" 1 x command-race");
}

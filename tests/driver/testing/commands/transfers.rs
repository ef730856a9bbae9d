//! The host's memory while a transfer has it.

use super::*;

const CHANGED_SOURCE: &str =
    "the host has changed or freed the source of the write in queue 2 on device 0 (1024 bytes)";

#[test]
fn the_memory_of_a_transfer_must_be_left_alone_until_the_host_knows_of_its_end() {
    verify(
        "host-access",
        &[
            (
                "a wait",
                |rig, bug| {
                    let (a, mut source) = (rig.zeros(), [7; ITEMS]);
                    let sent = start_write(&rig.queues[0], &a, source.as_ptr(), &[]);
                    if !bug {
                        check(sent.wait());
                    }
                    poke(&raw mut source[ITEMS - 1], 9);
                    finish(&rig.queues[0]);
                },
                CHANGED_SOURCE,
            ),
            (
                "a source that is filled behind a user event",
                |rig, bug| {
                    let (a, gate, mut source) = (rig.zeros(), rig.context.user_event(), [0; ITEMS]);
                    let sent = start_write(&rig.queues[0], &a, source.as_ptr(), &[&gate][usize::from(bug)..]);
                    if bug {
                        gate.set(CL_COMPLETE);
                        start_write(&rig.queues[0], &a, source.as_ptr(), &[]);
                    }
                    poke(source.as_mut_ptr(), 9);
                    if !bug {
                        gate.set(CL_COMPLETE);
                        check(sent.wait());
                        assert_eq!(a.read::<i32>()[0], 9);
                    }
                    finish(&rig.queues[0]);
                },
                CHANGED_SOURCE,
            ),
            (
                "a user event that holds back another queue",
                |rig, bug| {
                    let (a, gate, mut source) = (rig.zeros(), rig.context.user_event(), [0; ITEMS]);
                    let held = enqueue!(clEnqueueMarkerWithWaitList(rig.queues[1].raw), after[&gate]).unwrap();
                    flush(&rig.queues[1]);
                    start_write(&rig.queues[0], &a, source.as_ptr(), &[&held][usize::from(bug)..]);
                    poke(source.as_mut_ptr(), 9);
                    gate.set(CL_COMPLETE);
                    finish(&rig.queues[0]);
                },
                CHANGED_SOURCE,
            ),
            (
                "a source that commands write before and after",
                |rig, bug| {
                    let (a, b, queue) = (rig.context.buffer(&[7; ITEMS]), rig.zeros(), &rig.queues[0]);
                    let mut staging = [0; ITEMS];
                    let read = start_read(queue, &a, staging.as_mut_ptr(), &[]);
                    if bug {
                        check(read.wait());
                    }
                    start_write(queue, &b, staging.as_ptr(), &[]);
                    if bug {
                        poke(staging.as_mut_ptr(), 9);
                    }
                    start_read(queue, &rig.zeros(), staging.as_mut_ptr(), &[]);
                    finish(queue);
                    assert!(bug || (b.read::<i32>(), peek(staging.as_ptr())) == (vec![7; ITEMS], 0));
                },
                CHANGED_SOURCE,
            ),
            (
                "a source that is gone",
                |rig, bug| {
                    let (a, flags) = (rig.zeros(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
                    let source = cl!(libc::mmap(null_mut(), BYTES, libc::PROT_READ, flags, -1, 0));
                    let sent = start_write(&rig.queues[0], &a, source.cast(), &[]);
                    if !bug {
                        check(sent.wait());
                    }
                    cl!(libc::munmap(source, BYTES));
                    sent.wait();
                },
                "freed the source of the write",
            ),
            (
                "a target",
                |rig, bug| {
                    let (a, mut target) = (rig.zeros(), [1; ITEMS]);
                    let read = start_read(&rig.queues[0], &a, target.as_mut_ptr(), &[]);
                    flush(&rig.queues[0]);
                    while bug && peek(&raw const target[ITEMS - 1]) != PATTERN {}
                    if !bug {
                        check(read.wait());
                    }
                    poke(target.as_mut_ptr(), 9);
                    check(read.wait());
                },
                "the host has changed or freed the target of the read",
            ),
        ],
    );
}

#[test]
fn the_gaps_between_the_hosts_rows_need_not_exist() {
    host(|| {
        const PITCH: usize = 256 << 10;
        let (context, flags) = (Context::new(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let (queue, a) = (context.queue.raw, context.buffer(&[7, 8]));
        let rows = cl!(libc::mmap(null_mut(), 2 * PITCH, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0));
        cl!(libc::munmap(rows.byte_add(PITCH / 2), PITCH / 2));
        let [zero, region] = [[0; 3], [4, 2, 1]];
        let (zero, region) = (zero.as_ptr(), region.as_ptr());
        let read = enqueue!(clEnqueueReadBufferRect(queue, a.raw, 0, zero, zero, region, 0, 0, PITCH, 0, rows));
        check(read.unwrap().wait());
        assert_eq!([0, PITCH].map(|offset| peek(rows.wrapping_byte_add(offset).cast())), [7, 8]);
    })
    .run(&["--check", "--as=gpu", "--allow-empty"])
    .passes();
}

#[test]
fn under_a_profile_the_target_of_a_read_holds_the_pattern_until_the_host_has_waited() {
    let host = host(|| {
        let context = Context::new();
        let (queue, a) = (&context.queue, context.buffer(&(0..ITEMS as i32).collect::<Vec<_>>()));
        let (mut whole, mut rows, mut own) = ([-1; ITEMS], [-1; 8], [-1; ITEMS]);
        let [zero, region] = [[0; 3], [8, 2, 1]];
        let (zero, region, raw) = (zero.as_ptr(), region.as_ptr(), queue.raw);
        let first = start_read(queue, &a, whole.as_mut_ptr(), &[]);
        enqueue!(clEnqueueReadBufferRect(raw, a.raw, 0, zero, zero, region, 40, 0, 16, 0, room(&mut rows))).unwrap();
        let shared = buffer(&context, CL_MEM_USE_HOST_PTR, BYTES, room(&mut own)).unwrap();
        enqueue!(clEnqueueCopyBuffer(raw, a.raw, shared.raw, 0, 0, BYTES)).unwrap();
        let map =
            |error| cl!(clEnqueueMapBuffer(raw, shared.raw, 0, CL_MAP_READ, 0, BYTES, 0, null(), null_mut(), error));
        let address = create(map).unwrap();
        let show = || {
            let rows = [0, 1, 2, 4, 5].map(|at| peek(&rows[at]));
            println!("{:x} {rows:x?} {:x}", peek(&whole[9]), peek(&own[9]));
        };
        flush(queue);
        while peek(&own[ITEMS - 1]) == -1 {}
        show();
        check(first.wait());
        show();
        context.finish();
        show();
        hosts::unmap(&context, &shared, address.cast());
    });
    let (withheld, done) =
        ("[7ff5a5a5, 7ff5a5a5, ffffffff, 7ff5a5a5, 7ff5a5a5] 7ff5a5a5", "9 [0, 1, ffffffff, a, b] 9\n");
    for options in [&["--as=gpu"][..], &["--as=gpu", "--check", "--allow-empty"]] {
        assert_eq!(host.run(options).passes().stdout, format!("7ff5a5a5 {withheld}\n9 {withheld}\n{done}"));
    }
}

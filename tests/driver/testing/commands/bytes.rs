//! Which bytes commands touch.

use super::*;

fn sub_buffer(rig: &Rig, whole: &Memory, origin: usize) -> Memory {
    let mut region = cl_buffer_region { origin, size: BYTES };
    let part =
        create(|error| cl!(clCreateSubBuffer(whole.raw, 0, CL_BUFFER_CREATE_TYPE_REGION, room(&mut region), error)));
    rig.context.adopt_memory(part.unwrap())
}

fn spaced(rig: &Rig, queue: &Queue, memory: &Memory, step: i32, first: i32) {
    launch(&rig.program.kernel("spaced"), queue, ITEMS / 2, &[object(memory), scalar(step), scalar(first)], &[]);
}

#[test]
fn kernels_race_only_in_the_bytes_that_they_touch() {
    verify(
        "command-race",
        &[
            (
                "interleaved elements",
                |rig, bug| {
                    let a = rig.context.buffer(&[0; 2 * ITEMS]);
                    spaced(rig, &rig.queues[0], &a, 2, 0);
                    spaced(rig, &rig.queues[1], &a, if bug { 3 } else { 2 }, 1);
                },
                "writes bytes 16 to 19 of the buffer 'a' (2048 bytes)",
            ),
            (
                "a few pages of a large buffer",
                |rig, bug| {
                    let a = buffer(&rig.context, 0, 4 << 20, null_mut()).unwrap();
                    spaced(rig, &rig.queues[0], &a, 5000, 0);
                    spaced(rig, &rig.queues[1], &a, 1, if bug { 599_990 } else { 600_001 });
                },
                "writes bytes 2400000 to 2400003 of",
            ),
            (
                "sub-buffers",
                |rig, bug| {
                    let whole = rig.context.buffer(&[0; 2 * ITEMS]);
                    rig.fill(&rig.queues[0], &sub_buffer(rig, &whole, 0), &[]);
                    rig.consume(&rig.queues[1], &sub_buffer(rig, &whole, if bug { 512 } else { 1024 }), &[]);
                },
                "reads bytes 0 to 511 of the buffer 'a'",
            ),
            (
                "atomic operations",
                |rig, bug| {
                    let a = rig.zeros();
                    for (queue, name) in rig.queues.iter().zip(["count", if bug { "fill" } else { "count" }]) {
                        launch(&rig.program.kernel(name), queue, ITEMS, &[object(&a)], &[]);
                    }
                },
                "writes bytes 0 to 3 of the buffer 'a' (1024 bytes), which the kernel 'count'",
            ),
            (
                "a branch, a vector and an asynchronous copy",
                |rig, bug| {
                    let source = "kernel void k(global int *a, int from, int never) {
                local int staged[8];
                event_t copied = async_work_group_copy(staged, a + from, 8, 0);
                wait_group_events(1, &copied);
                if (never) a[0] = 1;
                vstore4((int4)(staged[0]), 60 + get_global_id(0), a); }";
                    let (a, kernel) = (rig.zeros(), rig.context.build(source, "").kernel("k"));
                    spaced(rig, &rig.queues[0], &a, 1, 0);
                    launch(
                        &kernel,
                        &rig.queues[1],
                        4,
                        &[object(&a), scalar(if bug { 127 } else { 128 }), scalar(0)],
                        &[],
                    );
                },
                "reads bytes 508 to 511 of the buffer 'a'",
            ),
            (
                "a variable of the program",
                |rig, bug| {
                    let source = "global int table[2]; kernel void k(global int *unused, int at) { table[at] = at; }";
                    let (a, kernel) = (rig.zeros(), rig.context.build(source, "-cl-std=CL3.0").kernel("k"));
                    for (queue, at) in rig.queues.iter().zip([1, i32::from(bug)]) {
                        launch(&kernel, queue, 1, &[object(&a), scalar(at)], &[]);
                    }
                },
                "writes bytes 4 to 7 of the global variable 'table' (8 bytes)",
            ),
            (
                "new buffers at the addresses of old ones",
                |rig, bug| {
                    let kept = rig.zeros();
                    for round in 0..8 {
                        rig.fill(&rig.queues[round % 2], &rig.zeros(), &[]);
                        flush(&rig.queues[round % 2]);
                        std::thread::sleep(std::time::Duration::from_millis(2));
                    }
                    rig.queues[..1 + usize::from(bug)].iter().for_each(|queue| _ = rig.fill(queue, &kept, &[]));
                },
                "The event of the earlier one is missing from the wait list of the later",
            ),
        ],
    );
}

#[test]
fn transfers_maps_migrations_and_images_race_too() {
    verify(
        "command-race",
        &[
            (
                "rectangles",
                |rig, bug| {
                    static SOURCE: [u8; BYTES] = [0; _];
                    let (a, [first, second]) = (rig.zeros(), &rig.queues);
                    for (queue, column) in [(first, 0), (second, if bug { 31 } else { 32 })] {
                        let ([origin, zero, region], source) =
                            ([[column, 2, 0], [0; 3], [32, 8, 1]], SOURCE.as_ptr().cast());
                        let [origin, zero, region] = [&origin, &zero, &region].map(|triple| triple.as_ptr());
                        enqueue!(clEnqueueWriteBufferRect(
                            queue.raw, a.raw, 0, origin, zero, region, 64, 0, 0, 0, source
                        ))
                        .unwrap();
                    }
                },
                "the write in queue 3 on device 0 writes byte 159 of the buffer (1024 bytes)",
            ),
            (
                "the host's memory",
                |rig, bug| {
                    let (a, mut target) = (rig.zeros(), [0; 2 * ITEMS]);
                    for (queue, at) in rig.queues.iter().zip([0, ITEMS - usize::from(bug)]) {
                        start_read(queue, &a, target[at..].as_mut_ptr(), &[]);
                    }
                    rig.queues.iter().for_each(finish);
                },
                "writes 4 bytes of the host's memory",
            ),
            (
                "an unmap",
                |rig, bug| {
                    let (a, queue) = (rig.zeros(), &rig.context.queue);
                    let address = hosts::map(&rig.context, &a, if bug { CL_MAP_WRITE } else { CL_MAP_READ }, 0, BYTES);
                    enqueue!(clEnqueueUnmapMemObject(queue.raw, a.raw, address.cast())).unwrap();
                    rig.consume(&rig.queues[0], &a, &[]);
                },
                "which the unmap in queue 1 on device 0 writes",
            ),
            (
                "a migration",
                |rig, bug| {
                    let (a, flags) = (rig.zeros(), if bug { CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED } else { 0 });
                    rig.consume(&rig.queues[0], &a, &[]);
                    enqueue!(clEnqueueMigrateMemObjects(rig.queues[1].raw, 1, &a.raw, flags)).unwrap();
                },
                "the migration in queue 3 on device 0 writes",
            ),
            (
                "texels",
                |rig, bug| {
                    let source = "kernel void paint(write_only image2d_array_t to) {
                    write_imagef(to, (int4)(get_global_id(0), 1, 1, 0), 1); }
                kernel void look(global float *to, read_only image2d_array_t from, float x) {
                    to[0] = read_imagef(from, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (float4)(x, 1.5f, 0.9f, 0)).x; }";
                    let image =
                        rig.context.image(CL_MEM_OBJECT_IMAGE2D_ARRAY, [CL_R, CL_FLOAT], [4, 2, 2], &[0f32; 16]);
                    let (program, sink, x) =
                        (rig.context.build(source, ""), rig.zeros(), if bug { 1.5f32 } else { 2.5 });
                    launch(&program.kernel("paint"), &rig.queues[0], 2, &[object(&image)], &[]);
                    launch(
                        &program.kernel("look"),
                        &rig.queues[1],
                        1,
                        &[object(&sink), object(&image), scalar(x)],
                        &[],
                    );
                },
                "reads bytes 52 to 55 of the image 'from' (64 bytes)",
            ),
            (
                "two devices, which share sub-buffers but no object",
                |rig, bug| {
                    let (whole, other) = (rig.context.buffer(&[0; 2 * ITEMS]), rig.context.queue_on(rig.devices[1]));
                    let (input, parts) = (rig.zeros(), [0, BYTES].map(|origin| sub_buffer(rig, &whole, origin)));
                    for (queue, output) in [(&rig.queues[0], if bug { &whole } else { &parts[0] }), (&other, &parts[1])]
                    {
                        launch(&rig.program.kernel("twice"), queue, ITEMS, &[object(output), object(&input)], &[]);
                    }
                    finish(&other);
                },
                "on device 1 writes a part of the buffer 'b' (1024 bytes)",
            ),
        ],
    );
}

#[test]
fn restrict_arguments_may_overlap_as_long_as_no_written_byte_is_reached_through_both() {
    fn run(rig: &Rig, qualifiers: [&str; 3], to_offset: i32) {
        let [to, x, y] = qualifiers;
        let source = format!(
            "kernel void k(global int *{to} to, global const int *{x} x, global const int *{y} y, int offset) {{
                int g = get_global_id(0);
                to[g + offset] = x[g] + y[g]; }}"
        );
        let a = rig.context.buffer(&[1; 2 * ITEMS]);
        rig.context.build(source, "").kernel("k").run(ITEMS, [object(&a), object(&a), object(&a), scalar(to_offset)]);
        assert_eq!(a.read::<i32>()[to_offset as usize], 2);
    }
    verify(
        "restrict",
        &[
            (
                "other bytes",
                |rig, bug| run(rig, ["restrict"; 3], if bug { 0 } else { 256 }),
                "the kernel reads bytes 0 to 1023 of the buffer 'x' (2048 bytes), which it writes through the argument 'to'",
            ),
            (
                "no promise",
                |rig, bug| run(rig, ["", "", if bug { "restrict" } else { "" }], 0),
                "although the argument 'y' is restrict",
            ),
        ],
    );
}

#[test]
fn a_pragma_at_either_access_silences_a_race() {
    host(|| {
        let rig = Rig::new();
        let source = "kernel void k(global int *a) {\n#pragma cranecl ignore command-race\n a[0] = 7; }";
        let a = rig.zeros();
        launch(&rig.context.build(source, "").kernel("k"), &rig.queues[0], 1, &[object(&a)], &[]);
        rig.consume(&rig.queues[1], &a, &[]);
        rig.queues.iter().for_each(finish);
    })
    .run(&["--check", "--devices=2"])
    .passes();
}

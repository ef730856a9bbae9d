//! The host's accesses through mappings, and to the memory of `CL_MEM_USE_HOST_PTR`.

use super::*;
use crate::testing::hosts::{map, unmap};

const UNMAPPED: &str = "the host has touched byte 8 of this memory object (1024 bytes) through a mapping that it had";
const STALE: &str = "the kernel 'twice' reads byte 8 of the buffer 'a' (2048 bytes), which the host has changed";

#[test]
fn a_mapping_serves_from_the_wait_for_its_map_to_its_unmap_and_only_as_its_flags_say() {
    verify(
        "host-access",
        &[
            (
                "a read after the unmap",
                |rig, bug| {
                    let a = rig.context.buffer(&[7; ITEMS]);
                    let [first, second] = [(); 2].map(|()| map(&rig.context, &a, CL_MAP_READ, 0, BYTES));
                    unmap(&rig.context, &a, first);
                    if bug {
                        unmap(&rig.context, &a, second);
                    }
                    assert_eq!(peek(second.wrapping_add(2)), 7);
                },
                UNMAPPED,
            ),
            (
                "a write after the release",
                |rig, bug| {
                    let a = rig.zeros();
                    let address = map(&rig.context, &a, CL_MAP_WRITE, 0, BYTES);
                    unmap(&rig.context, &a, address);
                    drop(a);
                    if bug {
                        poke(address.wrapping_add(2), 1);
                    }
                },
                UNMAPPED,
            ),
            (
                "a read before the wait",
                |rig, bug| {
                    let (a, queue) = (rig.zeros(), rig.context.queue.raw);
                    let map = |error| {
                        cl!(clEnqueueMapBuffer(queue, a.raw, 0, CL_MAP_READ, 0, BYTES, 0, null(), null_mut(), error))
                    };
                    let address = create(map).unwrap().cast::<i32>();
                    if !bug {
                        rig.context.finish();
                    }
                    peek(address.wrapping_add(2));
                },
                UNMAPPED,
            ),
            (
                "an unmap behind a user event",
                |rig, bug| {
                    let (a, gate) = (rig.zeros(), rig.context.user_event());
                    let address = map(&rig.context, &a, CL_MAP_WRITE, 0, BYTES);
                    enqueue!(clEnqueueUnmapMemObject(rig.context.queue.raw, a.raw, address.cast()), after[&gate])
                        .unwrap();
                    poke(address, 5);
                    gate.set(CL_COMPLETE);
                    assert_eq!(a.read::<i32>()[0], 5);
                    if bug {
                        poke(address.wrapping_add(2), 1);
                    }
                },
                UNMAPPED,
            ),
            (
                "a large object",
                |rig, bug| {
                    const MIDDLE: usize = 2 << 20;
                    let a = rig.context.buffer(&vec![7; MIDDLE / 2]);
                    let [start, across] = [0, MIDDLE - 4].map(|at| map(&rig.context, &a, CL_MAP_READ, at, 8));
                    if bug {
                        unmap(&rig.context, &a, across);
                    }
                    assert_eq!([start, across.wrapping_add(1), across].map(|address| peek(address)), [7; 3]);
                },
                "the host has touched byte 2097152 of this memory object (4194304 bytes)",
            ),
            (
                "a user event that the unmap does not wait for",
                |rig, bug| {
                    let (a, gate, queue) = (rig.zeros(), rig.context.user_event(), rig.context.queue.raw);
                    let address = map(&rig.context, &a, CL_MAP_WRITE, 0, BYTES);
                    let other = rig.queues[0].raw;
                    enqueue!(clEnqueueMarkerWithWaitList(if bug { other } else { queue }), after[&gate]).unwrap();
                    enqueue!(clEnqueueUnmapMemObject(queue, a.raw, address.cast())).unwrap();
                    poke(address.wrapping_add(2), 5);
                    gate.set(CL_COMPLETE);
                },
                UNMAPPED,
            ),
            (
                "a write through a mapping for reading",
                |rig, bug| {
                    let a = rig.zeros();
                    let [read, written] = [(CL_MAP_READ, 0), (CL_MAP_WRITE, 512)]
                        .map(|(flags, at)| map(&rig.context, &a, flags, at, 512));
                    poke(if bug { read } else { written }, 1);
                    [read, written].into_iter().for_each(|address| unmap(&rig.context, &a, address));
                },
                "the host has written through a mapping of 512 bytes that is only for reading",
            ),
        ],
    );
}

#[test]
fn a_mapping_may_be_pinned_memory_for_transfers_and_system_calls() {
    host(|| {
        let context = Context::new();
        let (queue, a, b) = (&context.queue, context.buffer(&[7; ITEMS]), context.buffer(&[0; ITEMS]));
        let pinned = buffer(&context, CL_MEM_ALLOC_HOST_PTR, BYTES, null_mut()).unwrap();
        let address = map(&context, &pinned, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES);
        let mut zeros = std::fs::File::open("/dev/zero").unwrap();
        std::io::Read::read_exact(&mut zeros, cl!(std::slice::from_raw_parts_mut(address.cast(), BYTES))).unwrap();
        start_read(queue, &a, address, &[]);
        start_write(queue, &b, address, &[]);
        enqueue!(clEnqueueUnmapMemObject(queue.raw, pinned.raw, address.cast())).unwrap();
        enqueue!(clEnqueueCopyBuffer(queue.raw, pinned.raw, b.raw, 0, 0, 4)).unwrap();
        drop(pinned);
        assert_eq!(b.read::<i32>(), [7; ITEMS]);
    })
    .run(&["--check", "--as=gpu", "--allow-empty"])
    .passes();
}

/// The host changes its memory in this way, and a kernel then reads the first half.
fn with_own_memory(rig: &Rig, change: impl FnOnce(&Memory, *mut i32)) {
    let mut own = [0; 2 * ITEMS];
    let a = buffer(&rig.context, CL_MEM_USE_HOST_PTR, 2 * BYTES, room(&mut own)).unwrap();
    change(&a, own.as_mut_ptr());
    check(rig.consume(&rig.context.queue, &a, &[]).wait());
}

#[test]
fn what_a_kernel_reads_of_the_hosts_memory_must_have_been_handed_over() {
    verify(
        "host-access",
        &[
            (
                "bytes that it does not read",
                |rig, bug| {
                    with_own_memory(rig, |_, own| {
                        poke(own.wrapping_add(if bug { 2 } else { ITEMS }), 1);
                    })
                },
                STALE,
            ),
            (
                "bytes that it sets before it reads them",
                |rig, bug| {
                    let source = "kernel void sum(global int *a, int sets, int step) {
                        int g = get_global_id(0);
                        if (sets) a[g] = 0;
                        for (int k = 0; k < 3; k++) a[g + k * step] += k; }";
                    with_own_memory(rig, |a, own| {
                        poke(own.wrapping_add(2), 1);
                        let kernel = rig.context.build(source, "").kernel("sum");
                        kernel.run(ITEMS, [object(a), scalar(i32::from(!bug)), scalar(0)]);
                    })
                },
                "the kernel 'sum' reads byte 8 of the buffer 'a' (2048 bytes), which the host has changed",
            ),
            (
                "a mapping",
                |rig, bug| {
                    with_own_memory(rig, |a, own| {
                        let address = map(&rig.context, a, if bug { CL_MAP_READ } else { CL_MAP_WRITE }, 0, BYTES);
                        poke(own.wrapping_add(2), 1);
                        unmap(&rig.context, a, address);
                    })
                },
                STALE,
            ),
            (
                "a write from the same memory",
                |rig, bug| {
                    with_own_memory(rig, |a, own| {
                        poke(own.wrapping_add(2), 1);
                        enqueue!(clEnqueueWriteBuffer(
                            rig.context.queue.raw,
                            a.raw,
                            1,
                            0,
                            if bug { 8 } else { 12 },
                            own.cast()
                        ))
                        .unwrap();
                    })
                },
                STALE,
            ),
            (
                "bytes that the device has written, and a read has fetched",
                |rig, bug| {
                    with_own_memory(rig, |a, own| {
                        poke(own.wrapping_add(2), 1);
                        rig.fill(&rig.context.queue, a, &[]);
                        rig.consume(&rig.context.queue, a, &[]);
                        check(start_read(&rig.context.queue, a, own, &[]).wait());
                        assert_eq!(peek(own.wrapping_add(2)), 7);
                        if bug {
                            poke(own.wrapping_add(2), 1);
                        }
                    })
                },
                STALE,
            ),
        ],
    );
}

#[test]
fn a_host_may_reuse_its_memory_before_it_gives_a_mapping_for_reading_back() {
    host(|| {
        let (context, mut own) = (Context::new(), [0; ITEMS]);
        let a = buffer(&context, CL_MEM_USE_HOST_PTR, BYTES, room(&mut own)).unwrap();
        let address = map(&context, &a, CL_MAP_READ, 0, BYTES);
        poke(address, 1);
        unmap(&context, &a, address);
    })
    .run(&["--check", "--as=gpu", "--allow-empty"])
    .passes();
}

fn start_map(queue: &Queue, memory: &Memory, after: &[cl_event]) -> *mut i32 {
    let (count, list) = (after.len() as u32, if after.is_empty() { null() } else { after.as_ptr() });
    let map = |error| {
        cl!(clEnqueueMapBuffer(queue.raw, memory.raw, 0, CL_MAP_READ, 0, BYTES, count, list, null_mut(), error))
    };
    create(map).unwrap().cast()
}

#[test]
fn a_map_that_starts_late_leaves_another_mapping_of_its_bytes_valid() {
    let host = host(|| {
        let (rig, mut own) = (Rig::new(), [0; ITEMS]);
        let (a, gate) =
            (buffer(&rig.context, CL_MEM_USE_HOST_PTR, BYTES, room(&mut own)).unwrap(), rig.context.user_event());
        check(rig.fill(&rig.queues[0], &a, &[]).wait());
        start_map(&rig.queues[0], &a, &[gate.raw]);
        let address = map(&rig.context, &a, CL_MAP_READ, 0, BYTES);
        // A later command shows that the first map has run, without telling the host through OpenCL.
        let mut sign = [0; ITEMS];
        start_read(&rig.queues[0], &a, sign.as_mut_ptr(), &[]);
        gate.set(CL_COMPLETE);
        flush(&rig.queues[0]);
        while peek(sign.as_ptr()) == 0 {}
        assert_eq!(peek(address), 7);
        finish(&rig.queues[0]);
    });
    host.run(&["--as=gpu", "--devices=2"]).passes();
    host.run(&["--as=gpu", "--devices=2", "--check"]).passes();
}

#[test]
fn constant_memory_of_the_host_can_be_mapped_for_reading() {
    let host = host(|| {
        static TABLE: [i32; ITEMS] = [5; _];
        let (context, flags) = (Context::new(), CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY);
        let a = buffer(&context, flags, BYTES, TABLE.as_ptr().cast_mut().cast()).unwrap();
        let address = start_map(&context.queue, &a, &[]);
        context.finish();
        assert_eq!(peek(address), 5);
        unmap(&context, &a, address);
        assert_eq!(peek(map(&context, &a, CL_MAP_READ, 0, BYTES)), 5);
    });
    host.run(&["--as=gpu"]).passes();
    host.run(&["--as=gpu", "--check", "--allow-empty"]).passes();
}

//! Shared virtual memory.

use super::*;

const UNMAPPED: &str = "the host has touched byte 8 of this coarse-grained SVM (1024 bytes) while it was not mapped";

fn allocate(rig: &Rig) -> *mut i32 {
    cl!(clSVMAlloc(rig.context.raw, CL_MEM_READ_WRITE, BYTES, 0)).cast()
}

fn fill(rig: &Rig, queue: &Queue, shared: *mut i32) -> Event {
    let kernel = rig.program.kernel("fill");
    check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, shared.cast())));
    kernel.enqueue(queue, ITEMS, &[]).unwrap()
}

/// A launch that writes where a number in a buffer leads.
fn follow(rig: &Rig, queue: &Queue, to: *mut i32, declared: &[*mut i32]) -> Event {
    let (kernel, list) = (rig.program.kernel("follow"), declared.as_ptr().cast());
    check(cl!(clSetKernelExecInfo(kernel.raw, CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of_val(declared), list)));
    launch(&kernel, queue, ITEMS, &[object(&rig.context.buffer(&[to as u64]))], &[])
}

fn map(rig: &Rig, shared: *mut i32, flags: cl_map_flags) {
    enqueue!(clEnqueueSVMMap(rig.context.queue.raw, 1, flags, shared.cast(), BYTES)).unwrap();
}

fn unmap(rig: &Rig, shared: *mut i32) {
    check(enqueue!(clEnqueueSVMUnmap(rig.context.queue.raw, shared.cast())).unwrap().wait());
}

#[test]
fn the_host_must_map_coarse_svm_declare_it_and_wait_before_freeing_it() {
    verify(
        "host-access",
        &[
            (
                "a read without a map",
                |rig, bug| {
                    let shared = allocate(rig);
                    check(fill(rig, &rig.context.queue, shared).wait());
                    if !bug {
                        map(rig, shared, CL_MAP_READ);
                    }
                    assert_eq!(peek(shared.wrapping_add(2)), 7);
                },
                UNMAPPED,
            ),
            (
                "a write after the unmap",
                |rig, bug| {
                    let (shared, mut copy) = (allocate(rig), 0);
                    map(rig, shared, CL_MAP_WRITE);
                    poke(shared, 5);
                    unmap(rig, shared);
                    enqueue!(clEnqueueSVMMemcpy(rig.context.queue.raw, 1, room(&mut copy), shared.cast(), 4)).unwrap();
                    assert_eq!(copy, 5);
                    if bug {
                        poke(shared.wrapping_add(2), 1);
                    }
                },
                UNMAPPED,
            ),
            (
                "two maps",
                |rig, bug| {
                    let shared = allocate(rig);
                    (0..2).for_each(|_| map(rig, shared, CL_MAP_READ));
                    (0..=u32::from(bug)).for_each(|_| unmap(rig, shared));
                    peek(shared.wrapping_add(2));
                    check(fill(rig, &rig.context.queue, shared).wait());
                },
                UNMAPPED,
            ),
            (
                "the map of a buffer in it",
                |rig, bug| {
                    let shared = allocate(rig);
                    let a = buffer(&rig.context, CL_MEM_USE_HOST_PTR, BYTES, shared.cast()).unwrap();
                    check(rig.fill(&rig.context.queue, &a, &[]).wait());
                    if !bug {
                        hosts::map(&rig.context, &a, CL_MAP_READ, 0, BYTES);
                    }
                    assert_eq!(peek(shared.wrapping_add(2)), 7);
                },
                UNMAPPED,
            ),
            (
                "a write through a mapping for reading",
                |rig, bug| {
                    let shared = allocate(rig);
                    map(rig, shared, if bug { CL_MAP_READ } else { CL_MAP_WRITE });
                    poke(shared, 5);
                    unmap(rig, shared);
                },
                "the host has written through a mapping of 1024 bytes that is only for reading",
            ),
            (
                "a declaration",
                |rig, bug| {
                    let [shared, other] = [(); 2].map(|()| allocate(rig));
                    follow(rig, &rig.context.queue, shared, &[if bug { other } else { shared.wrapping_add(5) }]);
                },
                "which is SVM that is neither an argument nor declared with clSetKernelExecInfo",
            ),
            (
                "the host's own memory",
                |rig, bug| {
                    let (shared, mut own) = (allocate(rig), [0; ITEMS]);
                    follow(rig, &rig.context.queue, if bug { own.as_mut_ptr() } else { shared }, &[shared]).wait();
                },
                "in the host's memory, which a device without system SVM cannot reach",
            ),
            (
                "a free",
                |rig, bug| {
                    let (mut shared, queue) = (allocate(rig), &rig.context.queue);
                    enqueue!(clEnqueueSVMMemFill(queue.raw, shared.cast(), room(&mut 1), 4, BYTES)).unwrap();
                    if bug {
                        return cl!(clSVMFree(rig.context.raw, shared.cast()));
                    }
                    enqueue!(clEnqueueSVMFree(queue.raw, 1, (&raw mut shared).cast(), None, null_mut())).unwrap();
                },
                "the host frees SVM (1024 bytes) that the fill in queue 1 on device 0 may still be using",
            ),
            (
                "a use after the free",
                |rig, bug| {
                    let shared = allocate(rig);
                    map(rig, shared, CL_MAP_WRITE);
                    cl!(clSVMFree(rig.context.raw, shared.cast()));
                    if bug {
                        peek(shared);
                    }
                },
                "the host has touched byte 0 of this SVM (1024 bytes) after freeing it",
            ),
        ],
    );
}

#[test]
fn commands_race_in_svm_however_they_reach_it() {
    verify(
        "command-race",
        &[
            (
                "a stored pointer",
                |rig, bug| {
                    let [shared, other] = [(); 2].map(|()| allocate(rig));
                    fill(rig, &rig.queues[0], shared);
                    follow(rig, &rig.queues[1], if bug { shared } else { other }, &[shared, other]);
                },
                "the kernel 'follow' in queue 3 on device 0 writes bytes 0 to 1023 of the SVM (1024 bytes)",
            ),
            (
                "a map",
                |rig, bug| {
                    let shared = allocate(rig);
                    fill(rig, if bug { &rig.queues[0] } else { &rig.context.queue }, shared);
                    map(rig, shared, CL_MAP_READ);
                    unmap(rig, shared);
                },
                "the map in queue 1 on device 0 reads",
            ),
        ],
    );
}

#[test]
fn a_device_with_system_svm_needs_no_map_and_no_declaration() {
    host(|| {
        let rig = Rig::new();
        let shared = allocate(&rig);
        check(follow(&rig, &rig.context.queue, shared, &[]).wait());
        assert_eq!(peek(shared), 7);
    })
    .run(&["--check", "--devices=2"])
    .passes();
}

//! Unified shared memory, and buffers with device addresses.

use opencl_sys as ext;

use super::*;
use crate::client::extensions::*;

const TOUCHED: &str = "the host has touched byte 8 of this device USM (1024 bytes), which only commands can reach";

fn on_device(rig: &Rig) -> *mut i32 {
    create(|code| cl!(clDeviceMemAllocINTEL(rig.context.raw, device(), null(), BYTES, 0, code))).unwrap().cast()
}

fn shared(rig: &Rig) -> *mut i32 {
    create(|code| cl!(clSharedMemAllocINTEL(rig.context.raw, device(), null(), BYTES, 0, code))).unwrap().cast()
}

fn run(rig: &Rig, name: &str, queue: &Queue, pointers: &[*mut i32]) -> Event {
    let kernel = rig.program.kernel(name);
    (0..).zip(pointers).for_each(|(index, at)| check(cl!(clSetKernelArgMemPointerINTEL(kernel.raw, index, at.cast()))));
    kernel.enqueue(queue, ITEMS, &[]).unwrap()
}

/// A launch that writes where a number in a buffer leads, with one call of `clSetKernelExecInfo`.
fn follow<T>(rig: &Rig, queue: &Queue, to: u64, name: u32, mut value: T) -> Event {
    let kernel = rig.program.kernel("follow");
    check(cl!(clSetKernelExecInfo(kernel.raw, name, size_of::<T>(), room(&mut value))));
    launch(&kernel, queue, ITEMS, &[object(&rig.context.buffer(&[to]))], &[])
}

fn copy(rig: &Rig, to: *mut i32, from: *mut i32, bytes: usize) {
    enqueue!(clEnqueueMemcpyINTEL(rig.context.queue.raw, 1, to.cast(), from.cast(), bytes)).unwrap();
}

#[test]
fn the_host_keeps_off_device_memory_declares_it_and_waits_before_freeing_it() {
    verify(
        "host-access",
        &[
            (
                "a read of device memory",
                |rig, bug| {
                    let memory = if bug { on_device(rig) } else { shared(rig) };
                    check(run(rig, "fill", &rig.context.queue, &[memory]).wait());
                    assert_eq!(peek(memory.wrapping_add(2)), 7);
                },
                TOUCHED,
            ),
            (
                "a read after more frees than there are fences",
                |rig, bug| {
                    (0..9000).for_each(|_| check(cl!(clMemFreeINTEL(rig.context.raw, on_device(rig).cast()))));
                    let memory = on_device(rig);
                    check(cl!(clMemFreeINTEL(rig.context.raw, memory.cast())));
                    bug.then(|| peek(memory));
                },
                "the host has touched byte 0 of this device USM (1024 bytes) after freeing it",
            ),
            (
                "a copy after the free",
                |rig, bug| {
                    let [memory, other] = [(); 2].map(|()| shared(rig));
                    check(cl!(clMemFreeINTEL(rig.context.raw, if bug { memory } else { other }.cast())));
                    copy(rig, &mut 0, memory.wrapping_add(1), 4);
                },
                "the copy in queue 1 on device 0 uses shared USM (1024 bytes) that has been freed",
            ),
            (
                "another kind",
                |rig, bug| {
                    let memory = if bug { shared(rig) } else { on_device(rig) };
                    follow(
                        rig,
                        &rig.context.queue,
                        memory as u64,
                        ext::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                        1,
                    );
                },
                "which is USM that is neither an argument nor declared with clSetKernelExecInfo",
            ),
            (
                "another allocation",
                |rig, bug| {
                    let [memory, other] = [(); 2].map(|()| on_device(rig));
                    let declared = if bug { other } else { memory };
                    follow(rig, &rig.context.queue, memory as u64, ext::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, declared);
                },
                "which is USM that is neither an argument nor declared with clSetKernelExecInfo",
            ),
            (
                "a buffer's address",
                |rig, bug| {
                    let (_buffer, start) = rig.context.addressed_buffer(BYTES);
                    let declared = if bug { 0 } else { start };
                    follow(rig, &rig.context.queue, start, ext::CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, declared).wait();
                },
                "which is a buffer that is neither an argument nor declared with clSetKernelExecInfo",
            ),
            (
                "a free",
                |rig, bug| {
                    let (memory, mut target) = (on_device(rig), [0; ITEMS]);
                    run(rig, "fill", &rig.context.queue, &[memory]);
                    if bug {
                        return check(cl!(clMemFreeINTEL(rig.context.raw, memory.cast())));
                    }
                    enqueue!(clEnqueueMemcpyINTEL(rig.context.queue.raw, 0, room(&mut target), memory.cast(), BYTES))
                        .unwrap();
                    check(cl!(clMemBlockingFreeINTEL(rig.context.raw, memory.cast())));
                    assert_eq!(peek(target.as_ptr()), 7);
                },
                "the host frees device USM (1024 bytes) that the kernel 'fill' in queue 1 on device 0 may still be using",
            ),
        ],
    );
}

#[test]
fn device_memory_is_shut_under_a_profile_without_checks_too() {
    let host = host(|| {
        let rig = Rig::new();
        let (memory, mut first) = (on_device(&rig), 0);
        follow(&rig, &rig.context.queue, memory as u64, ext::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 1);
        copy(&rig, &mut first, memory, 4);
        assert_eq!(first, 7);
        if std::env::var_os(CASE).is_some() {
            peek(memory.wrapping_add(2));
        }
    });
    host.run(&["--as=gpu", "--devices=2"]).passes();
    let outcome = host.run_with(&["--as=gpu", "--devices=2"], &[(CASE, "peek")]);
    outcome.says(&format!("error[fault]: {TOUCHED}"));
    assert_eq!(outcome.status, 1);
}

#[test]
fn an_allocation_has_bounds() {
    verify(
        "out-of-bounds",
        &[
            (
                "an argument",
                |rig, bug| _ = run(rig, "fill", &rig.context.queue, &[on_device(rig).wrapping_add(bug.into())]),
                "write of 4 bytes at offset 1024 is past the end of the buffer 'a' (1024 bytes)",
            ),
            (
                "a device address",
                |rig, bug| {
                    let (kernel, (_buffer, start)) = (rig.program.kernel("fill"), rig.context.addressed_buffer(BYTES));
                    check(cl!(clSetKernelArgDevicePointerEXT(kernel.raw, 0, start + 4 * u64::from(bug))));
                    kernel.enqueue(&rig.context.queue, ITEMS, &[]).unwrap();
                },
                "write of 4 bytes at offset 1024 is past the end of the buffer 'a' (1024 bytes)",
            ),
        ],
    );
}

#[test]
fn a_freed_allocation_is_remembered() {
    let program: fn(&Rig, bool) = |rig, bug| {
        let memory = shared(rig);
        if bug {
            check(cl!(clMemBlockingFreeINTEL(rig.context.raw, memory.cast())));
        }
        run(rig, "fill", &rig.context.queue, &[memory]);
    };
    verify("access", &[("a launch after the free", program, "which has been freed")]);
}

#[test]
fn device_memory_starts_unset_and_any_command_sets_it() {
    const UNSET: &str = "the buffer 'a' (1024 bytes)";
    fn consume(rig: &Rig, memory: *mut i32) {
        run(rig, "twice", &rig.context.queue, &[on_device(rig), memory]);
    }
    verify(
        "uninitialised",
        &[
            (
                "a fill and a copy",
                |rig, bug| {
                    let [first, second] = [(); 2].map(|()| on_device(rig));
                    enqueue!(clEnqueueMemsetINTEL(
                        rig.context.queue.raw,
                        first.cast(),
                        1,
                        BYTES - 4 * usize::from(bug)
                    ))
                    .unwrap();
                    copy(rig, second, first, BYTES);
                    consume(rig, second);
                },
                UNSET,
            ),
            (
                "the read of a buffer",
                |rig, bug| {
                    let [memory, other] = [(); 2].map(|()| on_device(rig));
                    start_read(&rig.context.queue, &rig.zeros(), if bug { other } else { memory }, &[]);
                    consume(rig, memory);
                },
                UNSET,
            ),
            (
                "a stored pointer",
                |rig, bug| {
                    let [memory, other] = [(); 2].map(|()| on_device(rig));
                    let written = if bug { other } else { memory } as u64;
                    follow(rig, &rig.context.queue, written, ext::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 1);
                    consume(rig, memory);
                },
                UNSET,
            ),
        ],
    );
}

#[test]
fn commands_race_in_it() {
    let program: fn(&Rig, bool) = |rig, bug| {
        let [memory, other] = [(); 2].map(|()| on_device(rig));
        run(rig, "fill", &rig.queues[0], &[memory]);
        let written = if bug { memory } else { other } as u64;
        follow(rig, &rig.queues[1], written, ext::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 1);
    };
    verify(
        "command-race",
        &[("two queues", program, "the kernel 'follow' in queue 3 on device 0 writes bytes 0 to 1023 of")],
    );
}

#[test]
fn a_profile_leaves_the_extensions_out_and_leaks_are_noted() {
    let host = host(|| {
        let names = [
            "clHostMemAllocINTEL",
            "clSetKernelArgDevicePointerEXT",
            "clCreateCommandBufferKHR",
            "clReleaseSemaphoreKHR",
        ];
        let listed = info!(query_text, clGetDeviceInfo(device(), CL_DEVICE_EXTENSIONS));
        let parts = ["unified_shared_memory", "buffer_device_address", "command_buffer", "semaphore"];
        println!(
            "{:?}",
            Vec::from_iter(
                names.iter().zip(parts).map(|(name, part)| (!function_address(name).is_null(), listed.contains(part)))
            )
        );
        if listed.contains(parts[0]) {
            let context = Context::new();
            create(|code| cl!(clHostMemAllocINTEL(context.raw, null(), 4, 0, code))).unwrap();
            std::mem::forget((Semaphore::new(&context), CommandBuffer::new(&context.queue, 0)));
        }
    });
    let with = host.run(&["--check", "--allow-empty", "--as=gpu"]).passes();
    with.says("without releasing 1 semaphore, 1 command buffer, 1 USM allocation");
    assert_eq!(with.stdout.trim(), format!("{:?}", [(true, true); 4]));
    assert_eq!(host.run(&["--as=minimal"]).passes().stdout.trim(), format!("{:?}", [(false, false); 4]));
}

//! The memory that the driver takes, and the memory that it offers.

use std::ptr::null_mut;

use cl_sys::*;

use super::hosts::{buffer, map, unmap};
use super::*;
use crate::client::*;
use crate::toolchain::tool;

/// The address space and the resident memory of this process.
fn mebibytes() -> [usize; 2] {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let field = |name| status.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse::<usize>().unwrap();
    ["VmSize:", "VmRSS:"].map(|name| field(name) >> 10)
}

#[test]
fn freed_small_buffers_serve_other_sizes_and_then_go_back() {
    let host = host(|| {
        let (context, mut kept) = (Context::new(), Vec::new());
        let fill = |total: usize, bytes| {
            (0..total / bytes).map(|_| context.buffer(&vec![(bytes >> 10) as u8; bytes])).collect::<Vec<_>>()
        };
        let [_, before] = mebibytes();
        for bytes in (8..32).map(|kibibytes| kibibytes << 10) {
            // Some outlive their neighbours.
            kept.extend(fill(4 << 20, bytes).into_iter().step_by(64));
        }
        assert!(mebibytes()[1] < before + 32, "{before} MiB have become {:?}", mebibytes());
        drop(fill(64 << 20, 30_000));
        assert!(mebibytes()[1] < before + 48, "{before} MiB have become {:?}", mebibytes());
        for contents in kept.iter().map(Memory::read::<u8>) {
            assert!(contents == vec![(contents.len() >> 10) as u8; contents.len()]);
        }
    });
    host.run(&[]).passes();
}

#[test]
fn threads_that_only_enqueue_reserve_no_stack_for_the_compiler() {
    const THREADS: usize = 16;
    let host = host(|| {
        let context = Context::new();
        let (kernel, sum) =
            (context.build("kernel void k(global int *p) { ++*p; }", "").kernel("k"), context.buffer(&[0]));
        kernel.run(1, [object(&sum)]);
        let ([before, _], (done, all_done)) = (mebibytes(), std::sync::mpsc::channel());
        let (queue, kernel) = (context.queue.raw as usize, kernel.raw as usize);
        for done in vec![done; THREADS] {
            std::thread::spawn(move || {
                let (queue, kernel, none) = (queue as _, kernel as _, std::ptr::null());
                done.send(enqueue!(clEnqueueNDRangeKernel(queue, kernel, 1, none, &1, none)).is_ok()).unwrap();
                std::thread::sleep(std::time::Duration::MAX);
            });
        }
        assert!(all_done.iter().take(THREADS).all(|is_enqueued| is_enqueued));
        assert_eq!(sum.read::<i32>(), [1 + THREADS as i32]);
        assert!(mebibytes()[0] < before + 16 * THREADS, "{before} MiB have become {:?}", mebibytes());
    });
    // glibc would reserve as much for each thread's heap.
    host.run_with(&[], &[("MALLOC_ARENA_MAX", "1"), ("CRANECL_THREADS", "2")]).passes();
}

#[test]
fn many_mappings_end_in_any_order() {
    const PLACES: usize = 500;
    let host = host(|| {
        let context = Context::new();
        let memory = context.buffer(&[0; PLACES]);
        let mapped = |flags| (0..PLACES).map(|index| map(&context, &memory, flags, 4 * index, 4)).collect::<Vec<_>>();
        let (addresses, _) = (mapped(CL_MAP_READ), mapped(CL_MAP_WRITE));
        for (index, &address) in addresses.iter().enumerate() {
            cl!(*address = index as i32);
            unmap(&context, &memory, address);
        }
        assert_eq!(memory.info::<cl_uint>(CL_MEM_MAP_COUNT) as usize, PLACES);
        // The later mapping of each address has ended, which was the one for writing.
        assert!(memory.read::<i32>().into_iter().eq(0..PLACES as i32));
        addresses.iter().rev().for_each(|&address| unmap(&context, &memory, address));
        let again = enqueue!(clEnqueueUnmapMemObject(context.queue.raw, memory.raw, addresses[0].cast()));
        assert_eq!(again.err(), Some(CL_INVALID_VALUE));
        context.build("kernel void k(global int *p) { *p = 0; }", "").kernel("k").run(1, [object(&memory)]);
    });
    host.run(&[]).passes();
    host.run(&["--as", "gpu", "--check"]).passes();
}

#[test]
fn collectives_take_the_local_memory_that_their_group_needs() {
    let host = host(|| {
        let (context, mut sum) = (Context::new(), [0_i64]);
        let source = "kernel void k(global long *out, local int *rest) {
            long sum = work_group_reduce_add(1L) + work_group_reduce_add(1);
            if (get_local_id(0) == 0) *out = sum;
        }";
        let kernel = context.build(source, "-cl-std=CL3.0").kernel("k");
        let most: u64 = info!(query, clGetKernelWorkGroupInfo(kernel.raw, device(), CL_KERNEL_LOCAL_MEM_SIZE));
        assert_eq!(most, 12 * 257);
        let mut run = |items| kernel.try_run(Range::new([items]).local([items]), [output(&mut sum), local(31 << 10)]);
        assert_eq!([run(64), run(256)], [Ok(()), Err(CL_OUT_OF_RESOURCES)]);
        assert_eq!(sum, [128]);
    });
    host.run(&["--as", "mobile"]).passes();
}

/// Shows a program the files about control groups from below the folder `$ROOT`.
const OTHER_ROOT: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define AT_FDCWD -100
int openat(int folder, const char *path, int flags, ...);
int open64(const char *path, int flags, int mode) {
    char moved[4096];
    snprintf(moved, sizeof moved, "%s%s", getenv("ROOT"), path);
    return openat(AT_FDCWD, strstr(path, "/cgroup") ? moved : path, flags, mode);
}"#;

#[test]
fn control_groups_of_both_versions_limit_the_memory() {
    let host = host(|| {
        let bytes: u64 = info!(query, clGetDeviceInfo(device(), CL_DEVICE_GLOBAL_MEM_SIZE));
        assert_eq!(buffer(&Context::new(), 0, bytes as usize, null_mut()).err(), Some(CL_INVALID_BUFFER_SIZE));
        println!("{bytes}");
    });
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("root.c"), OTHER_ROOT).unwrap();
    tool(folder.path(), "cc", &["-shared", "-fPIC", "root.c", "-o", "root.so"]);
    let first = "5:cpu,cpuacct:/other\n4:memory:/job/step\n0::/\n";
    for (groups, file, contents) in [
        ("0::/job/step\n", "job/memory.max", "268435456\n"),
        (first, "memory/job/memory.limit_in_bytes", "268435456\n"),
        (first, "memory/memory.limit_in_bytes", "268435456\n"),
        (first, "memory/memory.stat", "cache 0\nhierarchical_memory_limit 268435456\n"),
    ] {
        let root = tempfile::tempdir().unwrap();
        for (file, contents) in [("proc/self/cgroup", groups), (&format!("sys/fs/cgroup/{file}"), contents)] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, contents).unwrap();
        }
        let library = folder.path().join("root.so");
        let variables = [("LD_PRELOAD", library.to_str().unwrap()), ("ROOT", root.path().to_str().unwrap())];
        assert_eq!(host.run_with(&[], &variables).passes().stdout, "268435456\n", "{file}");
    }
}

//! What a small job costs: the first result of a process, the launches that follow, and memory.

use std::ptr::{null, null_mut};
use std::time::Instant;

use cl_sys::clGetDeviceInfo;

use crate::client::extensions::*;
use crate::client::{CommandBuffer, Context, Kernel, Memory, bytes_of, check, create, device, object, query_list};
use crate::driver::{Driver, Job, in_turns};
use crate::launch::enqueue;
use crate::table;

const FIGURES: [&str; 7] = [
    "first result, ms",
    "blocking launch, us",
    "queued launch, us",
    "replay of 1, us",
    "replay of 50, us",
    "USM allocation, us",
    "peak memory, MiB",
];
const ROUNDS: usize = 3;
const ITEMS: usize = 256;
const LAUNCHES: u32 = 5000;

type Figures = [f64; FIGURES.len()];

/// Prints the medians.
pub fn compare(drivers: &[Driver]) -> Result<(), String> {
    let mut results = in_turns(drivers, ROUNDS, |driver| driver.measure::<Figures>(&Job::Latency))?;
    println!("{:20}{}", "latency", table::heading(drivers));
    for (index, name) in FIGURES.into_iter().enumerate() {
        let median = |rounds: &mut Vec<Figures>| {
            rounds.sort_by(|a, b| a[index].total_cmp(&b[index]));
            rounds[ROUNDS / 2][index]
        };
        println!("{name:20}{}", table::cells(&Vec::from_iter(results.iter_mut().map(median))));
    }
    Ok(())
}

/// It must be the first use of OpenCL in the process.
pub fn measure() -> Figures {
    let start = Instant::now();
    let context = Context::new();
    let kernel = context.build("kernel void k(global uint *counts) { counts[get_global_id(0)]++; }", "").kernel("k");
    let counts = context.buffer(&[0u32; ITEMS]);
    check(kernel.set(0, &object(&counts)));
    enqueue(&context, &kernel, &[ITEMS], None);
    assert_eq!(counts.read::<u32>(), [1; ITEMS]);
    let first_ms = start.elapsed().as_secs_f64() * 1e3;

    let [blocking_us, queued_us] = [true, false].map(|waits_for_each| {
        let start = Instant::now();
        for _ in 0..LAUNCHES {
            enqueue(&context, &kernel, &[ITEMS], None);
            if waits_for_each {
                context.finish();
            }
        }
        context.finish();
        start.elapsed().as_secs_f64() * 1e6 / f64::from(LAUNCHES)
    });
    assert_eq!(counts.read::<u32>(), [1 + 2 * LAUNCHES; ITEMS]);
    let peak = peak_mib();
    let [alone_us, together_us] = [1, 50].map(|length| replayed_us(&context, &kernel, &counts, length));
    [first_ms, blocking_us, queued_us, alone_us, together_us, allocation_us(&context), peak]
}

/// Earlier revisions of this provisional extension have other rules for the same calls.
fn has_current_command_buffers() -> bool {
    let name = opencl_sys::CL_DEVICE_EXTENSIONS_WITH_VERSION;
    // SAFETY: `query_list` gives room of the size that it says.
    let all: Vec<[u32; 17]> = query_list(|size, room, ret| unsafe { clGetDeviceInfo(device(), name, size, room, ret) });
    all.iter().any(|[version, name @ ..]| {
        *version >= opencl_sys::make_version(0, 9, 5)
            && bytes_of(name).starts_with(b"cl_khr_command_buffer_mutable_dispatch\0")
    })
}

/// For each launch, of command buffers with `length` launches. It is a NaN for a driver that has none.
fn replayed_us(context: &Context, kernel: &Kernel, counts: &Memory, length: u32) -> f64 {
    if !has_current_command_buffers() {
        return f64::NAN;
    }
    let (recording, before) = (CommandBuffer::new(&context.queue, 0), counts.read::<u32>()[0]);
    (0..length).for_each(|_| _ = recording.launch(kernel, ITEMS, &[]).unwrap());
    recording.finalize();
    let start = Instant::now();
    for _ in 0..LAUNCHES / length {
        // SAFETY: all lists are empty.
        check(unsafe { clEnqueueCommandBufferKHR(0, null(), recording.raw, 0, null(), null_mut()) });
    }
    context.finish();
    let time = start.elapsed();
    assert_eq!(counts.read::<u32>(), [before + LAUNCHES; ITEMS]);
    time.as_secs_f64() * 1e6 / f64::from(LAUNCHES)
}

/// With the blocking free that SYCL uses.
fn allocation_us(context: &Context) -> f64 {
    if function_address("clDeviceMemAllocINTEL").is_null() {
        return f64::NAN;
    }
    let (device, start) = (device(), Instant::now());
    for _ in 0..LAUNCHES {
        // SAFETY: there is no list, and the memory is freed once.
        unsafe {
            let memory = create(|code| clDeviceMemAllocINTEL(context.raw, device, null(), 4 * ITEMS, 0, code));
            check(clMemBlockingFreeINTEL(context.raw, memory.unwrap()));
        }
    }
    start.elapsed().as_secs_f64() * 1e6 / f64::from(LAUNCHES)
}

fn peak_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    kib.trim().parse::<f64>().unwrap() / 1024.0
}

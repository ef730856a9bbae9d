//! What a small job costs: the first result of a process, the launches that follow, and memory.

use std::time::Instant;

use crate::client::{Context, check, object};
use crate::driver::{Driver, Job, in_turns};
use crate::launch::enqueue;
use crate::table;

const FIGURES: [&str; 4] = ["first result, ms", "blocking launch, us", "queued launch, us", "peak memory, MiB"];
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
    [first_ms, blocking_us, queued_us, peak_mib()]
}

fn peak_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    kib.trim().parse::<f64>().unwrap() / 1024.0
}

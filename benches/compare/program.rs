//! Compares the kernel times and the whole time of an unchanged program.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::driver::{Driver, in_turns};
use crate::table;

const ROUNDS: usize = 3;
const RECORDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/compare/recorder.c");

/// In milliseconds.
struct Times {
    kernels: BTreeMap<String, f64>,
    process: f64,
}

pub fn compare(program: &str, arguments: &[&str], drivers: &[Driver]) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let recorder = folder.path().join("recorder.so");
    succeed(Command::new("cc").args(["-O2", "-shared", "-fPIC", RECORDER, "-lOpenCL", "-ldl", "-o"]).arg(&recorder))?;
    let results = in_turns(drivers, ROUNDS, |driver| {
        measure(program, arguments, driver, &recorder).map_err(|reason| format!("on {}, {reason}", driver.name))
    })?;

    let row = |name: &str, time: &dyn Fn(&Times) -> f64| {
        println!("{name:36.35}{}", table::cells(&table::least(&results, time)))
    };
    println!("{:36}{}", "ms", table::heading(drivers));
    // A program may choose its kernels by the device.
    let is_common = |name: &&String| results.iter().flatten().all(|times| times.kernels.contains_key(*name));
    results[0][0].kernels.keys().filter(is_common).for_each(|name| row(name, &|times| times.kernels[name]));
    row("all kernels", &|times| times.kernels.values().sum());
    row("whole process", &|times| times.process);
    Ok(())
}

fn measure(program: &str, arguments: &[&str], driver: &Driver, recorder: &Path) -> Result<Times, String> {
    let caches = tempfile::tempdir().unwrap();
    let record = caches.path().join("launches");
    let preload = std::env::join_paths(std::iter::once(recorder.into()).chain(driver.own_cpp_library())).unwrap();
    let mut command = driver.command(program, caches.path());
    command.args(arguments).env("LD_PRELOAD", preload).env("CRANECL_BENCH_RECORD", &record);
    let start = Instant::now();
    succeed(command.stdin(Stdio::null()).stdout(Stdio::null()))?;
    let process = start.elapsed().as_secs_f64() * 1e3;

    let text =
        std::fs::read_to_string(record).map_err(|_| "no launch was seen: is the program linked with the loader?")?;
    let mut kernels = BTreeMap::new();
    for (name, nanoseconds) in text.lines().filter_map(|line| line.split_once(' ')) {
        let nanoseconds: f64 = nanoseconds.parse().map_err(|_| format!("a launch of '{name}' has failed"))?;
        *kernels.entry(name.into()).or_default() += nanoseconds / 1e6;
    }
    Ok(Times { kernels, process })
}

fn succeed(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().display().to_string();
    let status = command.status().map_err(|error| format!("{program} cannot be run: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{program} has failed ({status})")) }
}

//! Compares CraneCL with other drivers, through the ICD loader. `docs/performance.md` has the method.
//!
//! ```text
//! cargo bench -- [NAME=VENDORS]... [SET | KERNEL | latency]...
//! cargo bench -- [NAME=VENDORS]... -- PROGRAM [ARGUMENT]...
//! ```

mod array;
#[path = "../../tests/driver/client/mod.rs"]
pub mod client;
mod driver;
mod header;
mod kernels;
mod latency;
mod launch;
mod program;
mod table;
mod workload;

use std::process::ExitCode;

use driver::{Driver, Job};

const LATENCY: &str = "latency";

/// An empty choice means everything.
fn compare_chosen(choice: &[&str], drivers: &[Driver]) -> Result<(), String> {
    let all = kernels::all();
    if let Some(word) = choice.iter().find(|&&word| word != LATENCY && !all.iter().any(|file| file.answers_to(word))) {
        return Err(format!("'{word}' is neither a set, a kernel nor '{LATENCY}'"));
    }
    let is_chosen = |file: &&kernels::File| choice.is_empty() || choice.iter().any(|word| file.answers_to(word));
    let outcome = kernels::compare(&Vec::from_iter(all.iter().filter(is_chosen)), drivers);
    if choice.is_empty() || choice.contains(&LATENCY) {
        latency::compare(drivers)?;
    }
    outcome
}

fn run(args: &[&str]) -> Result<(), String> {
    let mut parts = args.splitn(2, |&arg| arg == "--");
    let (named, choice): (Vec<&str>, Vec<&str>) = parts.next().unwrap_or(&[]).iter().partition(|arg| arg.contains('='));
    let drivers = Driver::list(named.iter().filter_map(|arg| arg.split_once('=')))?;
    match parts.next() {
        None => compare_chosen(&choice, &drivers),
        Some([program, arguments @ ..]) if choice.is_empty() => program::compare(program, arguments, &drivers),
        Some(_) => Err("only drivers may come before '--', and a program must follow it".into()),
    }
}

fn main() -> ExitCode {
    match driver::job() {
        Some(Job::Kernel(path)) => return driver::answer(&workload::measure(&path)),
        Some(Job::Latency) => return driver::answer(&latency::measure()),
        None => {}
    }
    let mut args: Vec<_> = std::env::args().skip(1).collect();
    // Cargo appends it.
    args.pop_if(|last| last == "--bench");
    if let Err(reason) = run(&Vec::from_iter(args.iter().map(String::as_str))) {
        eprintln!("error: {reason}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

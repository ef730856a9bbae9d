//! Times kernels of many styles on CraneCL and on any other drivers, through the ICD loader.
//!
//! `cargo bench -- [KERNEL]... [NAME=VENDORS]...`, where `VENDORS` is a folder with another driver's `.icd` file.

#[path = "../../tests/driver/client/mod.rs"]
pub mod client;
mod workload;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use workload::{Outcome, Workload};

/// The first argument of the process that measures one kernel on one driver.
const MEASURE: &str = "--measure";
/// Drivers take turns, so that a slow spell of the machine does not fall on one of them.
const ROUNDS: usize = 2;

fn measure(kernel: &Path, vendors: Option<&str>) -> Option<Outcome> {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.arg(MEASURE).arg(kernel).envs(vendors.map(|folder| (client::OTHER_VENDORS, folder)));
    let output = child.stderr(std::process::Stdio::inherit()).output().unwrap();
    postcard::from_bytes(&output.stdout).ok()
}

/// The fastest outcome on each driver, or none if one of them fails.
fn compare(kernel: &Path, drivers: &[(&str, Option<&str>)]) -> Option<Vec<Outcome>> {
    let round = || drivers.iter().map(|&(_, vendors)| measure(kernel, vendors)).collect::<Option<Vec<_>>>();
    let mut best = round()?;
    for _ in 1..ROUNDS {
        best.iter_mut().zip(round()?).for_each(|(best, next)| best.seconds = best.seconds.min(next.seconds));
    }
    Some(best)
}

fn kernels(wanted: &[&String]) -> Vec<PathBuf> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    paths.retain(|path| wanted.is_empty() || wanted.iter().any(|name| path.file_stem() == Some(name.as_ref())));
    paths.sort();
    paths
}

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if let [first, kernel] = &args[..]
        && first == MEASURE
    {
        let outcome = postcard::to_stdvec(&Workload::read(kernel.as_ref()).measure()).unwrap();
        std::io::stdout().write_all(&outcome).unwrap();
        return ExitCode::SUCCESS;
    }
    let peers = args.iter().filter_map(|arg| arg.split_once('=')).map(|(name, vendors)| (name, Some(vendors)));
    let drivers: Vec<_> = std::iter::once(("cranecl", None)).chain(peers).collect();
    let names: String = drivers.iter().map(|(name, _)| format!("{name:>10}")).collect();
    println!("{:20}{names}{:>8}  cranecl's rate", "ms", "ratio");

    let (mut ratios, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for path in kernels(&args.iter().filter(|arg| !arg.contains('=')).collect::<Vec<_>>()) {
        let name = path.file_stem().unwrap().to_string_lossy();
        let outcomes = compare(&path, &drivers).filter(|all| all[0].agrees_with(&all[all.len() - 1]));
        let Some(outcomes) = outcomes else {
            println!("{name:20}a driver has failed, or the first and the last one differ");
            status = ExitCode::FAILURE;
            continue;
        };
        let times: String = outcomes.iter().map(|outcome| format!("{:10.3}", outcome.seconds * 1e3)).collect();
        let ratio = outcomes[1..].iter().map(|peer| peer.seconds / outcomes[0].seconds).reduce(f64::min);
        let shown = ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
        println!("{name:20}{times}{shown:>8}  {}", Workload::read(&path).rate(outcomes[0].seconds));
        ratios.extend(ratio);
    }
    if !ratios.is_empty() {
        let mean = ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64;
        println!("geometric mean of the ratios to the best other driver: {:.2}", mean.exp());
    }
    status
}

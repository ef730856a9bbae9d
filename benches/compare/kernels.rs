//! Compares the run times, the build times and the results of the kernel files.

use std::path::{Path, PathBuf};

use crate::driver::{Driver, Job, in_turns};
use crate::header::Header;
use crate::table;
use crate::workload::Outcome;

/// The folders in `benches`.
const SETS: [&str; 3] = ["kernels", "hard-cases", "styles"];
const ROUNDS: usize = 2;
/// A build time is the difference of two times, so below this it is noise.
const LEAST_BUILD_MS: f64 = 0.5;

pub struct File {
    set: &'static str,
    name: String,
    path: PathBuf,
}

impl File {
    pub fn answers_to(&self, word: &str) -> bool {
        word == self.set || word == self.name
    }
}

pub fn all() -> Vec<File> {
    let files_of = |set| {
        let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches").join(set)).unwrap();
        let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
        paths.sort();
        paths.into_iter().map(move |path| File { set, name: path.file_stem().unwrap().to_string_lossy().into(), path })
    };
    SETS.into_iter().flat_map(files_of).collect()
}

/// Prints a table for each set. A kernel that fails does not stop the others.
pub fn compare(files: &[&File], drivers: &[Driver]) -> Result<(), String> {
    let mut failed = Vec::new();
    for set in files.chunk_by(|a, b| a.set == b.set) {
        println!("{:20}{1}  | build, ms{1}", format!("{}: run, ms", set[0].set), table::heading(drivers));
        let (mut run_ratios, mut build_ratios) = (Vec::new(), Vec::new());
        for File { name, path, .. } in set {
            let header = Header::of(&std::fs::read_to_string(path).unwrap());
            match times(path, &header, drivers) {
                Ok([runs, builds]) => {
                    let rate = header.work.map(|(amount, unit)| format!("  {:.1} {unit}", amount / runs[0] / 1e6));
                    let [run, build] = [&runs, &builds].map(|figures| table::cells(figures));
                    println!("{name:20}{run}{:13}{build}{}", "  |", rate.unwrap_or_default());
                    run_ratios.extend(table::ratio(&runs).map(|ratio| (name.as_str(), ratio)));
                    build_ratios.extend(table::ratio(&builds).map(|ratio| (name.as_str(), ratio)));
                }
                Err(reason) => {
                    println!("{name:20}{reason}");
                    failed.push(name.as_str());
                }
            }
        }
        table::print_summary("run", &run_ratios);
        table::print_summary("build", &build_ratios);
        println!();
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("these kernels have failed: {}", failed.join(", "))) }
}

/// The milliseconds to run and to build, for each driver. The last driver's results are the reference.
fn times(path: &Path, header: &Header, drivers: &[Driver]) -> Result<[Vec<f64>; 2], String> {
    let outcomes = in_turns(drivers, ROUNDS, |driver| driver.measure::<Outcome>(&Job::Kernel(path.into())))?;
    let last = drivers.len() - 1;
    let share = outcomes[0].iter().map(|ours| ours.share_that_differs(&outcomes[last][0])).fold(0.0, f64::max);
    if share > header.may_differ {
        return Err(format!("{:.4}% of an output differs from that of {}", 100.0 * share, drivers[last].name));
    }
    let runs = table::least(&outcomes, |outcome| outcome.fastest_ms);
    let firsts = table::least(&outcomes, |outcome| outcome.first_ms);
    let builds = firsts.iter().zip(&runs).map(|(first, run)| (first - run).max(LEAST_BUILD_MS)).collect();
    Ok([runs, builds])
}

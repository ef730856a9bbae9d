//! The drivers that are compared. Each measurement has a process of its own, with one driver and empty caches.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::client;

const SUBJECT: &str = "cranecl";
const VENDORS: &str = "OCL_ICD_VENDORS";
/// The variable that hands a process its job.
const JOB: &str = "CRANECL_BENCH_JOB";

#[derive(Serialize, Deserialize)]
pub enum Job {
    Kernel(PathBuf),
    Latency,
}

pub struct Driver {
    pub name: String,
    /// The folder with its `.icd` file, unless it is the library that Cargo has just built.
    vendors: Option<PathBuf>,
}

impl Driver {
    /// CraneCL, and then the other drivers. The name `cranecl` chooses another build of it.
    pub fn list<'a>(named: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Vec<Driver>, String> {
        let mut drivers = vec![Driver { name: SUBJECT.into(), vendors: None }];
        for (name, folder) in named {
            let vendors = Some(std::fs::canonicalize(folder).map_err(|error| format!("{folder}: {error}"))?);
            let driver = Driver { name: name.into(), vendors };
            if driver.libraries().len() != 1 {
                return Err(format!("{folder} must be a folder with exactly one .icd file"));
            }
            if name == SUBJECT {
                drivers[0] = driver;
            } else {
                drivers.push(driver);
            }
        }
        Ok(drivers)
    }

    fn libraries(&self) -> Vec<PathBuf> {
        let files = self.vendors.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let icds = files.filter(|path| path.extension().is_some_and(|extension| extension == "icd"));
        icds.flat_map(std::fs::read_to_string).map(|text| text.trim().into()).collect()
    }

    /// The C++ library that came with the driver, as in a conda environment. The system's may be too old for it.
    pub fn own_cpp_library(&self) -> Option<PathBuf> {
        let library = self.libraries().pop().filter(|library| library.is_absolute())?;
        library.ancestors().skip(1).take(2).map(|folder| folder.join("libstdc++.so.6")).find(|path| path.exists())
    }

    /// A program that finds only this driver, and has its caches in this folder.
    pub fn command(&self, program: impl AsRef<OsStr>, caches: &Path) -> Command {
        let mut command = client::command(program);
        let built = command.get_envs().find_map(|(name, value)| value.filter(|_| name == VENDORS));
        let vendors = self.vendors.clone().or(built.map(PathBuf::from)).expect("the client names its own driver");
        command.envs([VENDORS, client::OTHER_VENDORS].map(|name| (name, &vendors)));
        command.envs(["XDG_CACHE_HOME", "POCL_CACHE_DIR", "CRANECL_CACHE"].map(|name| (name, caches)));
        command
    }

    pub fn measure<T: DeserializeOwned>(&self, job: &Job) -> Result<T, String> {
        let caches = tempfile::tempdir().unwrap();
        let mut child = self.command(std::env::current_exe().unwrap(), caches.path());
        let output = child.env(JOB, serde_json::to_string(job).unwrap()).stderr(Stdio::inherit()).output().unwrap();
        postcard::from_bytes(&output.stdout)
            .map_err(|_| format!("{} has given no answer ({})", self.name, output.status))
    }
}

/// The job of a process that [`Driver::measure`] has started.
pub fn job() -> Option<Job> {
    std::env::var(JOB).ok().map(|text| serde_json::from_str(&text).unwrap())
}

pub fn answer(measurement: &impl Serialize) -> ExitCode {
    std::io::stdout().write_all(&postcard::to_stdvec(measurement).unwrap()).unwrap();
    ExitCode::SUCCESS
}

/// For each driver, its result in each round. They take turns, so that a slow spell of the machine falls on all.
pub fn in_turns<T>(
    drivers: &[Driver],
    rounds: usize,
    measure: impl Fn(&Driver) -> Result<T, String>,
) -> Result<Vec<Vec<T>>, String> {
    let mut results = Vec::from_iter(drivers.iter().map(|_| Vec::new()));
    for _ in 0..rounds {
        for (driver, own) in drivers.iter().zip(&mut results) {
            own.push(measure(driver)?);
        }
    }
    Ok(results)
}

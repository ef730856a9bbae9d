//! The environment variables, all of which are read here.

use std::sync::LazyLock;
use std::time::Duration;

use super::testing::{DeviceProfile, Suppressions, Testing};
use crate::jit::{self, Backend};

const MAX_THREADS: usize = 1024;

const MAX_DEVICES: usize = 64;

#[derive(Debug)]
pub struct Settings {
    pub jit: jit::Options,
    /// How many threads run kernels, if the user has chosen.
    pub threads: Option<usize>,
    pub testing: Testing,
    /// A sentence for each variable whose value cannot be used. Its default stands in.
    pub complaints: Vec<String>,
}

impl Settings {
    /// The settings of this process.
    pub fn get() -> &'static Settings {
        static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::read);
        &SETTINGS
    }

    /// The settings that the environment holds now.
    pub fn read() -> Settings {
        let mut complaints = Vec::new();
        let records = variable("CRANECL_RECORD", |list| Ok(list.to_owned()), &mut complaints).unwrap_or_default();
        let testing = Testing {
            checks: variable("CRANECL_CHECK", str::parse, &mut complaints).unwrap_or_default(),
            suppressions: variable("CRANECL_SUPPRESS", Suppressions::load, &mut complaints).unwrap_or_default(),
            profile: variable("CRANECL_DEVICE", DeviceProfile::load, &mut complaints),
            devices: variable("CRANECL_DEVICES", count::<MAX_DEVICES>, &mut complaints).unwrap_or(1),
            shuffle: variable("CRANECL_SHUFFLE", seed, &mut complaints),
            failures: variable("CRANECL_FAIL", str::parse, &mut complaints).unwrap_or_default(),
            timeout: variable("CRANECL_TIMEOUT", seconds, &mut complaints),
            has_coverage: records.contains("coverage"),
            has_timeline: records.contains("timeline"),
            journal: std::env::var_os("CRANECL_JOURNAL").map(Into::into),
        };
        let jit = jit::Options {
            backend: variable("CRANECL_BACKEND", backend, &mut complaints).unwrap_or_else(Backend::best),
            lanes: variable("CRANECL_LANES", lanes, &mut complaints).unwrap_or(16),
            perf_map: variable("CRANECL_PERF", switch, &mut complaints).unwrap_or(false),
            keeps_groups: testing.shuffle.is_some(),
        };
        Settings {
            jit,
            testing,
            threads: variable("CRANECL_THREADS", count::<MAX_THREADS>, &mut complaints),
            complaints,
        }
    }
}

/// An empty variable counts as unset.
fn variable<T>(name: &str, parse: fn(&str) -> Result<T, String>, complaints: &mut Vec<String>) -> Option<T> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    parse(&value.to_string_lossy()).map_err(|rule| complaints.push(format!("{name} is {value:?}, but {rule}"))).ok()
}

fn backend(value: &str) -> Result<Backend, String> {
    match Backend::ALL.into_iter().find(|backend| backend.name() == value) {
        Some(backend) if backend.is_supported() => Ok(backend),
        Some(_) => Err(format!("this machine cannot run that code; its best back end is {}", Backend::best().name())),
        None if value == "auto" => Ok(Backend::best()),
        None => Err(format!("it must be one of auto, {}", Backend::ALL.map(Backend::name).join(", "))),
    }
}

fn lanes(value: &str) -> Result<u8, String> {
    value.parse().ok().filter(|lanes| [1, 4, 8, 16].contains(lanes)).ok_or("it must be 1, 4, 8 or 16".into())
}

fn count<const MOST: usize>(value: &str) -> Result<usize, String> {
    let count = value.parse().ok().filter(|count| (1..=MOST).contains(count));
    count.ok_or(format!("it must be a whole number from 1 to {MOST}"))
}

fn switch(value: &str) -> Result<bool, String> {
    match value {
        "0" => Ok(false),
        "1" => Ok(true),
        _ => Err("it must be 0 or 1".into()),
    }
}

fn seed(value: &str) -> Result<u64, String> {
    value.parse().map_err(|_| "it must be a whole number that is not negative".into())
}

fn seconds(value: &str) -> Result<Duration, String> {
    let seconds = value.parse().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it must be a number of seconds, from 0.001 on".into())
}

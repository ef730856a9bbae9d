//! The environment variables, all of which are read here.

mod failures;
mod sources;
mod suppressions;
mod testing;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

pub use failures::Request;
use sources::SourceFolders;
pub use suppressions::Suppressions;
pub use testing::Testing;

use super::DeviceProfile;
use super::capture::Requests;
use crate::check::Kinds;
use crate::jit::{self, Backend, DiskCache};

const MAX_THREADS: usize = 1024;

const MAX_DEVICES: usize = 64;

#[derive(Debug)]
pub struct Settings {
    pub jit: jit::Options,
    /// How many threads run kernels, if the user has chosen.
    pub threads: Option<usize>,
    /// The folder that gets the input of each stage of each build.
    pub dump: Option<PathBuf>,
    /// Where machine code is kept that was slow to build.
    pub cache: Option<DiskCache>,
    pub testing: Testing,
    /// A sentence for each variable whose value cannot be used. Its default stands in, unless it is one for testing.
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
        let testing = testing(&mut complaints);
        let testing =
            Testing { tells_perf: variable("CRANECL_PERF", switch, &mut complaints).unwrap_or(false), ..testing };
        let jit = jit::Options {
            backend: variable("CRANECL_BACKEND", backend, &mut complaints).unwrap_or_else(Backend::best),
            lanes: variable("CRANECL_LANES", lanes, &mut complaints).unwrap_or(16),
            shape: variable("CRANECL_SHAPE", rank, &mut complaints),
            tells_perf: testing.tells_perf,
            keeps_groups: testing.shuffle.is_some(),
            lock_step: testing.profile.as_ref().is_some_and(|profile| profile.lock_step),
        };
        Settings {
            jit,
            testing,
            dump: variable("CRANECL_DUMP", folder, &mut complaints),
            cache: cache(&mut complaints),
            threads: variable("CRANECL_THREADS", count::<MAX_THREADS>, &mut complaints),
            complaints,
        }
    }
}

fn testing(complaints: &mut Vec<String>) -> Testing {
    let record = variable("CRANECL_RECORD", record, complaints).unwrap_or_default();
    let testing = Testing {
        is_refused: false,
        checks: variable("CRANECL_CHECK", kinds, complaints).unwrap_or_default(),
        may_be_empty: variable("CRANECL_ALLOW_EMPTY", switch, complaints).unwrap_or(false),
        suppressions: variable("CRANECL_SUPPRESS", Suppressions::load, complaints).unwrap_or_default(),
        sources: variable("CRANECL_SOURCES", SourceFolders::parse, complaints).unwrap_or_default(),
        profile: variable("CRANECL_DEVICE", DeviceProfile::load, complaints),
        devices: variable("CRANECL_DEVICES", count::<MAX_DEVICES>, complaints).unwrap_or(1),
        shuffle: variable("CRANECL_SHUFFLE", seed, complaints),
        failures: variable("CRANECL_FAIL", failures::parse, complaints).unwrap_or_default(),
        timeout: variable("CRANECL_TIMEOUT", seconds, complaints),
        debugs: variable("CRANECL_DEBUG", switch, complaints).unwrap_or(false),
        captures: Requests {
            launches: variable("CRANECL_CAPTURE", Requests::parse_launches, complaints).unwrap_or_default(),
            wants_finding: variable("CRANECL_CAPTURE_FINDING", switch, complaints).unwrap_or(false),
            folder: variable("CRANECL_CAPTURE_TO", folder, complaints),
            profile: variable("CRANECL_DEVICE", |name| Ok(name.into()), complaints),
        },
        tells_perf: false,
        has_coverage: record.has_coverage,
        has_efficiency: record.has_efficiency,
        has_timeline: record.has_timeline,
        journal: journal(record.is_optional, complaints),
    };
    Testing { is_refused: !complaints.is_empty(), ..testing }
}

/// What a supervisor wants of its journal.
#[derive(Default)]
struct Recording {
    has_coverage: bool,
    has_efficiency: bool,
    has_timeline: bool,
    /// It has asked for no tests, so a process that outlives it or runs as another user goes on without the journal.
    is_optional: bool,
}

fn record(list: &str) -> Result<Recording, String> {
    list.split(',').try_fold(Recording::default(), |record, word| match word {
        "coverage" => Ok(Recording { has_coverage: true, ..record }),
        "efficiency" => Ok(Recording { has_efficiency: true, ..record }),
        "timeline" => Ok(Recording { has_timeline: true, ..record }),
        "optional" => Ok(Recording { is_optional: true, ..record }),
        _ => Err("it must be a list of coverage, efficiency, timeline or optional".into()),
    })
}

fn journal(is_optional: bool, complaints: &mut Vec<String>) -> Option<PathBuf> {
    let path = PathBuf::from(std::env::var_os("CRANECL_JOURNAL").filter(|path| !path.is_empty())?);
    let Err(error) = testing::open_to_append(&path) else { return Some(path) };
    if !is_optional {
        complaints.push(format!("CRANECL_JOURNAL is {path:?}, but it cannot be written: {error}"));
    }
    None
}

fn cache(complaints: &mut Vec<String>) -> Option<DiskCache> {
    // SAFETY: it only reads a value.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        // The environment of a set-user-ID program must not say where its code comes from.
        return None;
    }
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let usual = || Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("cranecl"));
    let parent = variable("CRANECL_CACHE", cache_folder, complaints).unwrap_or_else(usual)?;
    Some(DiskCache::inside(&parent))
}

fn cache_folder(value: &str) -> Result<Option<PathBuf>, String> {
    match value {
        "0" | "off" => Ok(None),
        path if path.contains('/') => {
            std::path::absolute(path).map(Some).map_err(|error| format!("it has no absolute path: {error}"))
        }
        _ => Err("it must be off, 0, or the path of a folder with a / in it".into()),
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

fn kinds(list: &str) -> Result<Kinds, String> {
    let kinds = Some(list.parse::<Kinds>()?).filter(|kinds| !kinds.is_empty());
    kinds.ok_or("it leaves nothing to check; `no-` takes a kind away from those before it, as in all,no-api".into())
}

fn lanes(value: &str) -> Result<u8, String> {
    value.parse().ok().filter(|lanes| [1, 4, 8, 16].contains(lanes)).ok_or("it must be 1, 4, 8 or 16".into())
}

fn rank(value: &str) -> Result<u8, String> {
    value.parse().map_err(|_| "it must be a whole number from 0 to 255".into())
}

fn count<const MOST: usize>(value: &str) -> Result<usize, String> {
    let count = value.parse().ok().filter(|count| (1..=MOST).contains(count));
    count.ok_or(format!("it must be a whole number from 1 to {MOST}"))
}

/// Absolute, since the program may change its directory.
fn folder(path: &str) -> Result<PathBuf, String> {
    let made = std::fs::create_dir_all(path).and_then(|()| std::path::absolute(path));
    made.map_err(|error| format!("it cannot be made a folder: {error}"))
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

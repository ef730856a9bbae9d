//! Records when builds and commands run.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::journal::{self, Entry};
use super::{Compilation, ObservedCommand, Observer};
use crate::jit::Launch;
use crate::runtime::{PerProcess, lock, now};

/// A launch that is ready sooner has found its code, and has no place among the builds.
const QUICKEST_COMPILE_NANOSECONDS: u64 = 100_000;

/// When each running command has started.
static COMMAND_STARTS: PerProcess<Mutex<FxHashMap<u64, u64>>> = PerProcess::new(Mutex::default);

thread_local!(static COMPILATION_START: Cell<u64> = const { Cell::new(0) });

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Topic {
    Build,
    Transfer,
    Launch,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Activity {
    pub topic: Topic,
    pub name: String,
    pub details: String,
    /// That of a launch, in words.
    pub shape: Option<String>,
    pub process: u32,
    /// On the clock that all processes share.
    pub nanoseconds: Range<u64>,
}

pub struct Timeline;

impl Observer for Timeline {
    fn compilation_started(&self) {
        COMPILATION_START.set(now());
    }

    fn compilation_ended(&self, compilation: Compilation) {
        let start = COMPILATION_START.get();
        match compilation {
            Compilation::Program { options } => record(Topic::Build, "build", options.to_owned(), None, start),
            Compilation::Launch { kernel } if now() - start > QUICKEST_COMPILE_NANOSECONDS => {
                record(Topic::Build, &format!("compile {kernel}"), String::new(), None, start);
            }
            Compilation::Launch { .. } => {}
        }
    }

    fn command_started(&self, command: &ObservedCommand) {
        lock(COMMAND_STARTS.get()).insert(command.id, now());
    }

    fn command_ended(&self, ObservedCommand { id, kind, work, .. }: &ObservedCommand) {
        let start = lock(COMMAND_STARTS.get()).remove(id).unwrap_or_else(now);
        let (topic, name) =
            work.kernel().map_or((Topic::Transfer, name_of(*kind)), |kernel| (Topic::Launch, kernel.name));
        let shape = work.kernel().and_then(|kernel| kernel.launch).map(Launch::describe_shape);
        record(topic, name, work.describe(), shape, start);
    }
}

fn record(topic: Topic, name: &str, details: String, shape: Option<String>, start: u64) {
    let (name, process) = (name.to_owned(), std::process::id());
    journal::write(&Entry::Activity(Activity { topic, name, details, shape, process, nanoseconds: start..now() }));
}

pub(super) fn name_of(command_type: u32) -> &'static str {
    use opencl_sys::*;
    match command_type {
        CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE => "read",
        CL_COMMAND_WRITE_BUFFER | CL_COMMAND_WRITE_BUFFER_RECT | CL_COMMAND_WRITE_IMAGE => "write",
        CL_COMMAND_FILL_BUFFER | CL_COMMAND_FILL_IMAGE | CL_COMMAND_SVM_MEMFILL | CL_COMMAND_MEMFILL_INTEL => "fill",
        CL_COMMAND_MAP_BUFFER | CL_COMMAND_MAP_IMAGE | CL_COMMAND_SVM_MAP => "map",
        CL_COMMAND_UNMAP_MEM_OBJECT | CL_COMMAND_SVM_UNMAP => "unmap",
        CL_COMMAND_NATIVE_KERNEL | CL_COMMAND_SVM_FREE => "host function",
        _ => "copy",
    }
}

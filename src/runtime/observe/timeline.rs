//! Records when builds and commands run.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::journal::{self, Entry};
use crate::check::Finding;
use crate::runtime::{Pace, Result, Testing, Work, now};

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
    pub process: u32,
    /// On the clock that all processes share.
    pub nanoseconds: Range<u64>,
}

impl Activity {
    pub fn record(topic: Topic, name: &str, details: String, start: u64) {
        let (name, process) = (name.to_owned(), std::process::id());
        journal::write(&Entry::Activity(Activity { topic, name, details, process, nanoseconds: start..now() }));
    }

    /// The time, if there is a timeline.
    pub fn start() -> Option<u64> {
        Testing::get().has_timeline.then(now)
    }
}

/// Work that records itself.
pub struct Timed {
    work: Box<dyn Work>,
    command_type: u32,
    start: OnceLock<u64>,
}

impl Timed {
    pub fn wrap(work: Box<dyn Work>, command_type: u32) -> Box<dyn Work> {
        if Testing::get().has_timeline { Box::new(Timed { work, command_type, start: OnceLock::new() }) } else { work }
    }
}

fn name_of(command_type: u32) -> &'static str {
    use opencl_sys::*;
    match command_type {
        CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE => "read",
        CL_COMMAND_WRITE_BUFFER | CL_COMMAND_WRITE_BUFFER_RECT | CL_COMMAND_WRITE_IMAGE => "write",
        CL_COMMAND_FILL_BUFFER | CL_COMMAND_FILL_IMAGE | CL_COMMAND_SVM_MEMFILL => "fill",
        CL_COMMAND_MAP_BUFFER | CL_COMMAND_MAP_IMAGE | CL_COMMAND_SVM_MAP => "map",
        CL_COMMAND_UNMAP_MEM_OBJECT | CL_COMMAND_SVM_UNMAP => "unmap",
        CL_COMMAND_NATIVE_KERNEL | CL_COMMAND_SVM_FREE => "host function",
        _ => "copy",
    }
}

impl Work for Timed {
    fn tasks(&self) -> u64 {
        self.work.tasks()
    }

    fn pace(&self) -> Pace {
        self.work.pace()
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        self.start.get_or_init(now);
        self.work.run(tasks)
    }

    fn conclude(&self, busy: Option<Duration>) {
        let (kernel, details) = self.work.describe();
        let (topic, name) = kernel.map_or((Topic::Transfer, name_of(self.command_type)), |name| (Topic::Launch, name));
        Activity::record(topic, name, details, *self.start.get_or_init(now));
        self.work.conclude(busy);
    }

    fn describe(&self) -> (Option<&str>, String) {
        self.work.describe()
    }

    fn crash(&self) -> Option<Finding> {
        self.work.crash()
    }
}

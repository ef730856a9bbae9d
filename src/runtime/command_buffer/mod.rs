//! Command buffers: commands that are checked and ordered once, and then enqueued together any number of times.
//!
//! A replay takes each launch as it is at that moment, so an update never reaches one that has been enqueued.

mod dispatch;
mod graph;

use std::sync::{Arc, Mutex, OnceLock};

use opencl_sys as cl;

pub use self::dispatch::{Dispatch, DispatchRequest, Update};
use self::graph::Graph;
use crate::runtime::kernel::RecordedLaunch;
use crate::runtime::schedule::{Step, Steps};
use crate::runtime::{Command, Error, Event, Fill, Identity, Queue, Region, Result, Transfer, ensure, error, lock};

pub struct CommandBuffer {
    pub identity: Identity,
    pub queue: Arc<Queue>,
    /// As the host gave them.
    pub properties: Vec<u64>,
    is_mutable: bool,
    /// The host's promise for all launches, that no update adds work-groups.
    keeps_group_counts: bool,
    /// The graph moves from the first to the second.
    recording: Mutex<Option<Graph>>,
    finalised: OnceLock<Graph>,
    /// By the index in their [`Dispatch`].
    launches: Mutex<Vec<RecordedLaunch>>,
}

enum Action {
    Barrier,
    Copy(cl::cl_command_type, Region, Region),
    Fill(cl::cl_command_type, Fill),
    Launch(Arc<Dispatch>),
}

/// Names a recorded command. The first is 1.
pub type SyncPoint = cl::cl_sync_point_khr;

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, properties: Vec<u64>, is_mutable: bool, keeps_group_counts: bool) -> Arc<Self> {
        Arc::new(CommandBuffer {
            identity: Identity::default(),
            recording: Mutex::new(Some(Graph::new(queue.is_in_order()))),
            queue,
            properties,
            is_mutable,
            keeps_group_counts,
            finalised: OnceLock::new(),
            launches: Mutex::default(),
        })
    }

    fn record(&self, after: &[SyncPoint], action: Action) -> Result<SyncPoint> {
        lock(&self.recording).as_mut().ok_or_else(too_late)?.add(after, action)
    }

    pub fn check_recording(&self) -> Result {
        self.finalised.get().map_or(Ok(()), |_| Err(too_late()))
    }

    pub fn record_barrier(&self, after: &[SyncPoint]) -> Result<SyncPoint> {
        self.record(after, Action::Barrier)
    }

    pub fn record_copy(&self, kind: cl::cl_command_type, copy: Transfer, after: &[SyncPoint]) -> Result<SyncPoint> {
        let (from, to) = copy.into_regions();
        self.record(after, Action::Copy(kind, from, to))
    }

    pub fn record_fill(&self, kind: cl::cl_command_type, fill: Fill, after: &[SyncPoint]) -> Result<SyncPoint> {
        self.record(after, Action::Fill(kind, fill))
    }

    pub fn finalise(&self) -> Result {
        let mut recording = lock(&self.recording);
        _ = self.finalised.set(recording.take().ok_or_else(too_late)?);
        Ok(())
    }

    pub fn state(&self) -> cl::cl_command_buffer_state_khr {
        match self.finalised.get() {
            None => cl::CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            Some(_) if lock(&self.launches).iter().all(|launch| launch.is_complete) => {
                cl::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR
            }
            Some(_) => cl::CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
        }
    }

    fn graph(&self) -> Result<&Graph> {
        self.finalised.get().ok_or_else(|| error!(CL_INVALID_OPERATION, "command_buffer has not been finalized"))
    }

    /// Enqueues all commands, or none if one of them cannot be made.
    pub fn replay(&self, queue: &Arc<Queue>, wait_list: &[Arc<Event>]) -> Result<Arc<Event>> {
        let (graph, launches) = (self.graph()?, lock(&self.launches));
        let is_executable = launches.iter().all(|launch| launch.is_complete);
        ensure!(is_executable, CL_INVALID_OPERATION, "a launch of command_buffer still lacks arguments");
        let has_rivals = !graph.is_chain || queue.has_rivals();
        let mut steps = Steps::with_capacity(graph.nodes.len());
        for node in &graph.nodes {
            let command = match &node.action {
                Action::Barrier => Command::empty(cl::CL_COMMAND_MARKER),
                Action::Copy(kind, from, to) => Command::transfer(*kind, Transfer::new(from.clone(), to.clone())),
                Action::Fill(kind, fill) => Command::fill(*kind, fill.clone()),
                Action::Launch(dispatch) => launches[dispatch.index].command(queue, has_rivals)?,
            };
            steps.push(Step { command, after: &node.after, caller: &node.caller });
        }
        drop(launches);
        Ok(queue.replay(steps, graph.is_chain, wait_list))
    }
}

fn too_late() -> Error {
    error!(CL_INVALID_OPERATION, "command_buffer has been finalized")
}

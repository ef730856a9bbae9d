//! What all `clCommand*` calls have in common.

use std::sync::Arc;

use opencl_sys::*;

use crate::icd::handle::Handle;
use crate::icd::pointer::{In, Out};
use crate::runtime::{CommandBuffer, Context, Dispatch, Error, Fill, Queue, Result, SyncPoint, Transfer, ensure};

pub type SyncPointList = In<SyncPoint>;

/// A command buffer that is ready for a command.
pub struct Recording<'call> {
    pub buffer: Arc<CommandBuffer>,
    pub after: &'call [SyncPoint],
    pub sync_point: Out<SyncPoint>,
}

impl Recording<'_> {
    pub fn new(
        command_buffer: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        num_points: u32,
        wait_list: SyncPointList,
        sync_point: Out<SyncPoint>,
    ) -> Result<Self> {
        let buffer = command_buffer.get("command_buffer")?;
        ensure!(
            queue.is_null(),
            CL_INVALID_COMMAND_QUEUE,
            "command_queue must be NULL, as a command buffer has only one"
        );
        buffer.check_recording()?;
        let after = wait_list.list(num_points, "sync_point_wait_list");
        let after = after.map_err(|error| Error { code: CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, ..error })?;
        Ok(Recording { buffer, after, sync_point })
    }

    /// For any command but a launch.
    pub fn plain(
        command_buffer: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: In<u64>,
        num_points: u32,
        wait_list: SyncPointList,
        sync_point: Out<SyncPoint>,
        handle: Out<Handle<Dispatch>>,
    ) -> Result<Self> {
        let recording = Recording::new(command_buffer, queue, num_points, wait_list, sync_point)?;
        ensure!(properties.read().unwrap_or(0) == 0, CL_INVALID_VALUE, "properties must be empty for this command");
        ensure!(handle.is_null(), CL_INVALID_VALUE, "mutable_handle must be NULL, as only launches can be updated");
        Ok(recording)
    }

    pub fn context(&self) -> &Context {
        &self.buffer.queue.context
    }

    pub fn copy(self, kind: cl_command_type, copy: Transfer) -> Result {
        self.buffer.record_copy(kind, copy, self.after).map(|point| self.sync_point.write(point))
    }

    pub fn fill(self, kind: cl_command_type, fill: Fill) -> Result {
        self.buffer.record_fill(kind, fill, self.after).map(|point| self.sync_point.write(point))
    }
}

pub fn clCommandBarrierWithWaitListKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    recording.buffer.record_barrier(recording.after).map(|point| sync_point.write(point))
}

//! `cl_khr_command_buffer`, with `cl_khr_command_buffer_mutable_dispatch`.

pub mod launches;
pub mod recording;
pub mod transfers;

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::{Enqueue, EventOut, WaitList};
use super::extensions::MUTABLE_DISPATCH;
use super::handle::Handle;
use super::pointer::{self, In, Out, Untyped};
use super::query::{self, list, value};
use crate::runtime::limits::has_api_extension;
use crate::runtime::{CommandBuffer, Queue, Result, ensure, error};

/// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, whose number `opencl_sys` has wrong.
const ASSERTS: u64 = 0x12b7;

/// Whether the value of a property promises that no update adds work-groups.
fn keeps_group_count(asserts: u64) -> Result<bool> {
    let unknown = asserts & !CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
    ensure!(unknown == 0, CL_INVALID_VALUE, "properties has the unknown assertions {unknown:#x}");
    Ok(asserts != 0)
}

pub fn clCreateCommandBufferKHR(
    num_queues: u32,
    queues: In<Handle<Queue>>,
    properties: In<cl_command_buffer_properties_khr>,
) -> Result<Arc<CommandBuffer>> {
    ensure!(num_queues == 1, CL_INVALID_VALUE, "num_queues is {num_queues}, but must be 1");
    let (queue, list) = (queues.nonempty_list(1, "queues")?[0].get("queues[0]")?, properties.terminated(2));
    let (mut flags, mut keeps_group_counts) = (0, false);
    for &[name, value] in pointer::properties(&list, CL_INVALID_VALUE)? {
        match name {
            CL_COMMAND_BUFFER_FLAGS_KHR => flags = value,
            ASSERTS => keeps_group_counts = keeps_group_count(value)?,
            _ => return Err(error!(CL_INVALID_VALUE, "properties has {name:#x}, which is unknown")),
        }
    }
    let unknown = flags & !(CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR);
    ensure!(unknown == 0, CL_INVALID_VALUE, "CL_COMMAND_BUFFER_FLAGS_KHR has the unknown bits {unknown:#x}");
    ensure!(
        (flags == 0 && !keeps_group_counts) || has_api_extension(MUTABLE_DISPATCH),
        CL_INVALID_PROPERTY,
        "properties needs {MUTABLE_DISPATCH}, which the device does not have"
    );
    Ok(CommandBuffer::new(queue, list, flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0, keeps_group_counts))
}

pub fn clRetainCommandBufferKHR(command_buffer: Handle<CommandBuffer>) -> Result {
    command_buffer.retain()
}

pub fn clReleaseCommandBufferKHR(command_buffer: Handle<CommandBuffer>) -> Result {
    command_buffer.release()
}

pub fn clFinalizeCommandBufferKHR(command_buffer: Handle<CommandBuffer>) -> Result {
    command_buffer.get("command_buffer")?.finalise()
}

pub fn clEnqueueCommandBufferKHR(
    num_queues: u32,
    queues: In<Handle<Queue>>,
    command_buffer: Handle<CommandBuffer>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let buffer = command_buffer.get("command_buffer")?;
    ensure!(num_queues <= 1, CL_INVALID_VALUE, "num_queues is {num_queues}, but command_buffer has one queue");
    let queue = match queues.list(num_queues, "queues")?.first() {
        Some(queue) => queue.get("queues[0]")?,
        None => buffer.queue.clone(),
    };
    buffer.queue.context.owns(&queue.context, "queues[0]")?;
    let has_its_device = Arc::ptr_eq(&queue.device, &buffer.queue.device);
    ensure!(has_its_device, CL_INVALID_DEVICE, "queues[0] is for another device than command_buffer");
    Enqueue::on(queue, num_events, wait_list, event)?.submit_with(|queue, wait_list| buffer.replay(queue, wait_list))
}

pub fn clGetCommandBufferInfoKHR(
    handle: Handle<CommandBuffer>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    let buffer = handle.get("command_buffer")?;
    let answer = match name {
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => value::<cl_uint>(1),
        CL_COMMAND_BUFFER_QUEUES_KHR => value(Handle::of(&buffer.queue)),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => value::<cl_uint>(handle.references()),
        CL_COMMAND_BUFFER_STATE_KHR => value::<cl_command_buffer_state_khr>(buffer.state()),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => list::<cl_command_buffer_properties_khr>(&buffer.properties),
        CL_COMMAND_BUFFER_CONTEXT_KHR => value(Handle::of(&buffer.queue.context)),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

//! Command-queues, and the commands that only order others.

use std::sync::Arc;

use opencl_sys::*;

use super::device_queue::{self, on_device};
use super::enqueue::{Enqueue, EventOut, WaitList};
use super::handle::Handle;
use super::pointer::{self, In, Out, Untyped};
use super::query::{self, list, value};
use super::shim::Created;
use crate::runtime::{Command, Context, Device, DeviceQueue, Queue, Result, ensure, error, flush, limits};

pub enum AnyQueue {
    OnHost(Arc<Queue>),
    OnDevice(Arc<DeviceQueue>),
}

impl Created for AnyQueue {
    fn into_pointer(self) -> *mut std::ffi::c_void {
        match self {
            AnyQueue::OnHost(queue) => queue.into_pointer(),
            AnyQueue::OnDevice(queue) => queue.into_pointer(),
        }
    }
}

pub fn clCreateCommandQueue(context: Handle<Context>, device: Handle<Device>, properties: u64) -> Result<Arc<Queue>> {
    Queue::new(context.get("context")?, device.get("device")?, properties, Vec::new())
}

pub fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_queue_properties>,
) -> Result<AnyQueue> {
    let (context, device, list) = (context.get("context")?, device.get("device")?, properties.terminated(2));
    let pairs = pointer::properties(&list, CL_INVALID_VALUE)?;
    let flags = pairs.iter().find(|[name, _]| *name == u64::from(CL_QUEUE_PROPERTIES)).map_or(0, |[_, flags]| *flags);
    let is_on_device = flags & CL_QUEUE_ON_DEVICE != 0;
    let mut size = None;
    for &[name, given] in pairs.iter().filter(|[name, _]| *name != u64::from(CL_QUEUE_PROPERTIES)) {
        ensure!(
            is_on_device && name == u64::from(CL_QUEUE_SIZE),
            CL_INVALID_VALUE,
            "properties has {name:#x}, which is not a property of this kind of queue"
        );
        size = Some(given);
    }
    match is_on_device {
        true => DeviceQueue::new(context, device, flags, size, list).map(AnyQueue::OnDevice),
        false => Queue::new(context, device, flags, list).map(AnyQueue::OnHost),
    }
}

pub fn clGetCommandQueueInfo(
    handle: Handle<Queue>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    if let Some(handle) = on_device(handle) {
        return device_queue::info(handle, name)?.send(size, out, size_ret);
    }
    let queue = handle.get("command_queue")?;
    let answer = match name {
        CL_QUEUE_CONTEXT => value(Handle::of(&queue.context)),
        CL_QUEUE_DEVICE => value(Handle::of(&queue.device)),
        CL_QUEUE_REFERENCE_COUNT => value::<cl_uint>(handle.references()),
        CL_QUEUE_PROPERTIES => value::<cl_command_queue_properties>(queue.flags()),
        CL_QUEUE_PROPERTIES_ARRAY => list::<cl_queue_properties>(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => device_queue::default_of(&queue.context, &queue.device),
        CL_QUEUE_SIZE => return Err(error!(CL_INVALID_COMMAND_QUEUE, "only an on-device queue has a size")),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

pub fn clSetCommandQueueProperty(
    command_queue: Handle<Queue>,
    properties: cl_command_queue_properties,
    enable: cl_bool,
    old_properties: Out<cl_command_queue_properties>,
) -> Result {
    let queue = command_queue.get("command_queue")?;
    // Only OpenCL 1.0 demands it, and the drivers of cards refuse it.
    ensure!(limits::profile().is_none(), CL_INVALID_OPERATION, "the device cannot change the properties of a queue");
    queue.switch(properties, enable != CL_FALSE).map(|old| old_properties.write(old))
}

pub fn clFlush(command_queue: Handle<Queue>) -> Result {
    command_queue.get("command_queue")?.note_flush();
    flush();
    Ok(())
}

pub fn clRetainCommandQueue(command_queue: Handle<Queue>) -> Result {
    on_device(command_queue).map_or_else(|| command_queue.retain(), Handle::retain)
}

pub fn clReleaseCommandQueue(command_queue: Handle<Queue>) -> Result {
    if let Some(handle) = on_device(command_queue) {
        return handle.release();
    }
    clFlush(command_queue)?;
    command_queue.release()
}

pub fn clFinish(command_queue: Handle<Queue>) -> Result {
    command_queue.get("command_queue")?.finish()
}

pub fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    Enqueue::new(queue, num_events, wait_list, event)?.submit(Command::empty(CL_COMMAND_MARKER))
}

pub fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    Enqueue::new(queue, num_events, wait_list, event)?.submit(Command::empty(CL_COMMAND_BARRIER))
}

pub fn clEnqueueMarker(queue: Handle<Queue>, event: EventOut) -> Result {
    queue.get("command_queue")?;
    clEnqueueMarkerWithWaitList(queue, 0, In::NULL, event.required("event")?)
}

pub fn clEnqueueBarrier(queue: Handle<Queue>) -> Result {
    clEnqueueBarrierWithWaitList(queue, 0, In::NULL, Out::NULL)
}

pub fn clEnqueueWaitForEvents(queue: Handle<Queue>, num_events: u32, event_list: WaitList) -> Result {
    queue.get("command_queue")?;
    event_list.nonempty_objects(num_events, "event_list")?;
    clEnqueueBarrierWithWaitList(queue, num_events, event_list, Out::NULL)
}

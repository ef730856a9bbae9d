//! Command-queues, and the commands that only order others.

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::{Enqueue, EventOut, WaitList};
use super::handle::Handle;
use super::pointer::{self, In, Out, Untyped};
use super::query::{self, list, value};
use crate::runtime::{Command, Context, Device, Queue, Result, ensure, error, flush, limits};

pub fn clCreateCommandQueue(context: Handle<Context>, device: Handle<Device>, properties: u64) -> Result<Arc<Queue>> {
    Queue::new(context.get("context")?, device.get("device")?, properties, Vec::new())
}

pub fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_queue_properties>,
) -> Result<Arc<Queue>> {
    let (context, device, list) = (context.get("context")?, device.get("device")?, properties.terminated(2));
    let pairs = pointer::properties(&list, CL_INVALID_VALUE)?;
    let flags = pairs.iter().find(|[name, _]| *name == u64::from(CL_QUEUE_PROPERTIES)).map_or(0, |[_, flags]| *flags);
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    ensure!(flags & on_device != on_device, CL_INVALID_QUEUE_PROPERTIES, "the device has no on-device queues");
    if let Some([name, _]) = pairs.iter().find(|[name, _]| *name != u64::from(CL_QUEUE_PROPERTIES)) {
        return Err(error!(CL_INVALID_VALUE, "properties has {name:#x}, which is not a property of a host queue"));
    }
    Queue::new(context, device, flags, list)
}

pub fn clGetCommandQueueInfo(
    handle: Handle<Queue>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    let queue = handle.get("command_queue")?;
    let answer = match name {
        CL_QUEUE_CONTEXT => value(Handle::of(&queue.context)),
        CL_QUEUE_DEVICE => value(Handle::of(&queue.device)),
        CL_QUEUE_REFERENCE_COUNT => value::<cl_uint>(handle.references()),
        CL_QUEUE_PROPERTIES => value::<cl_command_queue_properties>(queue.flags()),
        CL_QUEUE_PROPERTIES_ARRAY => list::<cl_queue_properties>(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => value(Handle::<Queue>::NULL),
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

pub fn clReleaseCommandQueue(command_queue: Handle<Queue>) -> Result {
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

//! On-device queues. They have handles of their own kind, so that every call for a host queue refuses them.

use std::sync::Arc;

use opencl_sys::*;

use super::handle::Handle;
use super::query::{self, Answer, list, value};
use crate::builtins::services::DEVICE_ENQUEUE;
use crate::runtime::{Context, Device, DeviceQueue, Queue, Result, ensure, error, limits};

/// The handle as that of an on-device queue, if it is one.
pub fn on_device(handle: Handle<Queue>) -> Option<Handle<DeviceQueue>> {
    Some(Handle::<DeviceQueue>::at(handle.pointer() as usize)).filter(|own| own.find().is_some())
}

pub fn default_of(context: &Context, device: &Arc<Device>) -> Answer {
    value(context.default_queues.of(device).as_ref().map_or(Handle::NULL, Handle::of))
}

pub fn info(handle: Handle<DeviceQueue>, name: u32) -> Result<Answer> {
    let queue = handle.get("command_queue")?;
    Ok(match name {
        CL_QUEUE_CONTEXT => value(Handle::of(&queue.context)),
        CL_QUEUE_DEVICE => value(Handle::of(&queue.device)),
        CL_QUEUE_REFERENCE_COUNT => value::<cl_uint>(handle.references()),
        CL_QUEUE_PROPERTIES => value::<cl_command_queue_properties>(queue.flags),
        CL_QUEUE_PROPERTIES_ARRAY => list::<cl_queue_properties>(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => default_of(&queue.context, &queue.device),
        CL_QUEUE_SIZE => value::<cl_uint>(queue.bytes),
        _ => return Err(query::unknown(name)),
    })
}

pub fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    queue: Handle<Queue>,
) -> Result {
    let (context, device) = (context.get("context")?, device.get("device")?);
    ensure!(context.has(&device), CL_INVALID_DEVICE, "device does not belong to context");
    ensure!(limits::has(DEVICE_ENQUEUE), CL_INVALID_OPERATION, "the device has no on-device queues");
    let belongs =
        |queue: &Arc<DeviceQueue>| Arc::ptr_eq(&queue.context, &context) && Arc::ptr_eq(&queue.device, &device);
    let queue = on_device(queue).and_then(Handle::find).filter(belongs);
    queue
        .ok_or_else(|| error!(CL_INVALID_COMMAND_QUEUE, "command_queue is no on-device queue of device"))?
        .make_default();
    Ok(())
}

pub fn device_info(name: u32) -> Option<Answer> {
    let has = limits::has(DEVICE_ENQUEUE);
    let bits = |bits: u64| value::<cl_bitfield>(if has { bits } else { 0 });
    let number = |number: u32| value::<cl_uint>(if has { number } else { 0 });
    Some(match name {
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => bits(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => {
            bits(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => number(limits::device_queue_bytes()[0]),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => number(limits::device_queue_bytes()[1]),
        // Nothing limits them.
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => number(limits::profile().map_or(16, |_| 1)),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => number(limits::device_events()),
        _ => return None,
    })
}

//! `cl_khr_semaphore`.

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::{Enqueue, EventOut, WaitList};
use super::handle::Handle;
use super::pointer::{In, Out, Untyped};
use super::query::{self, list, value};
use crate::runtime::{Context, Device, Event, Queue, Result, Semaphore, ensure, error};

const TYPE: u64 = CL_SEMAPHORE_TYPE_KHR as u64;
const DEVICE_LIST: u64 = CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as u64;

pub fn clCreateSemaphoreWithPropertiesKHR(context: Handle<Context>, sema_props: In<u64>) -> Result<Arc<Semaphore>> {
    let context = context.get("context")?;
    // A list of devices lies among the pairs, so the end is found only by reading them.
    let (mut rest, mut properties) = (sema_props, Vec::new());
    let mut next = || {
        let word = rest.read().unwrap_or(0);
        rest = rest.rest();
        properties.push(word);
        word
    };
    let (mut has_type, mut device) = (false, None);
    loop {
        match next() {
            0 => break,
            TYPE if !has_type => {
                has_type = next() == u64::from(CL_SEMAPHORE_TYPE_BINARY_KHR);
                ensure!(has_type, CL_INVALID_PROPERTY, "CL_SEMAPHORE_TYPE_KHR must be CL_SEMAPHORE_TYPE_BINARY_KHR");
            }
            DEVICE_LIST if device.is_none() => {
                let first = Handle::<Device>::at(next() as usize).get("the device of sema_props")?;
                ensure!(next() == 0, CL_INVALID_DEVICE, "sema_props lists more than one device");
                ensure!(context.has(&first), CL_INVALID_DEVICE, "the device of sema_props does not belong to context");
                device = Some(first);
            }
            name => {
                return Err(error!(CL_INVALID_PROPERTY, "sema_props has {name:#x}, which is unknown or comes twice"));
            }
        }
    }
    ensure!(has_type, CL_INVALID_VALUE, "sema_props lacks CL_SEMAPHORE_TYPE_KHR");
    ensure!(
        device.is_some() || context.devices.len() == 1,
        CL_INVALID_PROPERTY,
        "sema_props must name a device, because context has several"
    );
    Ok(Semaphore::new(context.clone(), device.unwrap_or_else(|| context.devices[0].clone()), properties))
}

pub fn clRetainSemaphoreKHR(sema_object: Handle<Semaphore>) -> Result {
    sema_object.retain()
}

pub fn clReleaseSemaphoreKHR(sema_object: Handle<Semaphore>) -> Result {
    sema_object.release()
}

type Operation = fn(&Arc<Queue>, &[Arc<Semaphore>], &[Arc<Event>]) -> Arc<Event>;

fn submit(enqueue: Enqueue, count: u32, sema_objects: In<Handle<Semaphore>>, operation: Operation) -> Result {
    let semaphores = sema_objects.nonempty_objects(count, "sema_objects")?;
    enqueue.submit_with(|queue, wait_list| {
        // Khronos's tests expect that a queue of a whole device can use the semaphores of its parts, in any context.
        let is_of_part = |device: &Arc<Device>| device.is_part_of(&queue.device) && !Arc::ptr_eq(device, &queue.device);
        for semaphore in semaphores.iter().filter(|semaphore| !is_of_part(&semaphore.device)) {
            let has_device = queue.device.is_part_of(&semaphore.device);
            ensure!(
                has_device,
                CL_INVALID_COMMAND_QUEUE,
                "one of sema_objects is for another device than command_queue"
            );
            queue.context.owns(&semaphore.context, "one of sema_objects")?;
        }
        ensure!(
            wait_list.iter().all(|event| event.status() >= 0),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event of event_wait_list has failed"
        );
        Ok(operation(queue, &semaphores, wait_list))
    })
}

/// A binary semaphore takes no payload.
pub fn clEnqueueWaitSemaphoresKHR(
    queue: Handle<Queue>,
    num_sema_objects: u32,
    sema_objects: In<Handle<Semaphore>>,
    _: In<cl_semaphore_payload_khr>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    submit(Enqueue::new(queue, num_events, wait_list, event)?, num_sema_objects, sema_objects, Queue::wait_for)
}

pub fn clEnqueueSignalSemaphoresKHR(
    queue: Handle<Queue>,
    num_sema_objects: u32,
    sema_objects: In<Handle<Semaphore>>,
    _: In<cl_semaphore_payload_khr>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    submit(Enqueue::new(queue, num_events, wait_list, event)?, num_sema_objects, sema_objects, Queue::signal)
}

/// It belongs to `cl_khr_external_semaphore`, but hosts look it up with the others, and give up if it is missing.
pub fn clGetSemaphoreHandleForTypeKHR(
    sema_object: Handle<Semaphore>,
    device: Handle<Device>,
    _: cl_external_semaphore_handle_type_khr,
    _: usize,
    _: Untyped,
    _: Out<usize>,
) -> Result {
    let (semaphore, device) = (sema_object.get("sema_object")?, device.get("device")?);
    ensure!(device.is_part_of(&semaphore.device), CL_INVALID_DEVICE, "sema_object is for another device");
    Err(error!(CL_INVALID_VALUE, "sema_object has no handle of any type, because the device cannot export semaphores"))
}

pub fn clGetSemaphoreInfoKHR(
    handle: Handle<Semaphore>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    let semaphore = handle.get("sema_object")?;
    let answer = match name {
        CL_SEMAPHORE_CONTEXT_KHR => value(Handle::of(&semaphore.context)),
        CL_SEMAPHORE_REFERENCE_COUNT_KHR => value::<cl_uint>(handle.references()),
        CL_SEMAPHORE_PROPERTIES_KHR => list::<cl_semaphore_properties_khr>(&semaphore.properties),
        CL_SEMAPHORE_TYPE_KHR => value::<cl_semaphore_type_khr>(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_SEMAPHORE_PAYLOAD_KHR => value::<cl_semaphore_payload_khr>(semaphore.is_signalled().into()),
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => value(Handle::of(&semaphore.device)),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

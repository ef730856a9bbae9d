//! `cl_intel_unified_shared_memory`.

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::{Enqueue, EventOut, WaitList, check_migration_flags};
use super::handle::Handle;
use super::pointer::{self, In, Out, Untyped};
use super::query::{self, value};
use super::svm;
use crate::runtime::{
    ArgumentValue, Command, Context, Device, Fill, Kernel, Queue, Result, UsmKind, UsmRequest, ensure, sanitizer,
};

fn allocate(
    context: Handle<Context>,
    kind: UsmKind,
    device: impl FnOnce() -> Result<Option<Arc<Device>>>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: u32,
) -> Result<usize> {
    let (context, device, list) = (context.get("context")?, device()?, properties.terminated(2));
    ensure!(device.iter().all(|device| context.has(device)), CL_INVALID_DEVICE, "device does not belong to context");
    let mut request = UsmRequest { kind, device, flags: 0 };
    for &[name, value] in pointer::properties(&list, CL_INVALID_PROPERTY)? {
        ensure!(name == CL_MEM_ALLOC_FLAGS_INTEL, CL_INVALID_PROPERTY, "properties has {name:#x}, which is unknown");
        request.flags = value;
    }
    let address = context.svm.allocate_unified(request, size, alignment as usize)?;
    // The memory may have had other users, and the host may touch it without any command.
    sanitizer::RELEASES.acquire();
    sanitizer::ENDED_COMMANDS.acquire();
    Ok(address)
}

pub fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: u32,
) -> Result<usize> {
    allocate(context, UsmKind::Host, || Ok(None), properties, size, alignment)
}

pub fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: u32,
) -> Result<usize> {
    allocate(context, UsmKind::Device, || device.get("device").map(Some), properties, size, alignment)
}

pub fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: u32,
) -> Result<usize> {
    allocate(context, UsmKind::Shared, || device.optional("device"), properties, size, alignment)
}

fn free(context: Handle<Context>, ptr: Untyped, is_blocking: bool) -> Result {
    let context = context.get("context")?;
    sanitizer::RELEASES.release();
    if ptr.is_null() { Ok(()) } else { context.svm.free_unified(ptr.address(), is_blocking) }
}

pub fn clMemFreeINTEL(context: Handle<Context>, ptr: Untyped) -> Result {
    free(context, ptr, false)
}

pub fn clMemBlockingFreeINTEL(context: Handle<Context>, ptr: Untyped) -> Result {
    free(context, ptr, true).map(|()| sanitizer::ENDED_COMMANDS.acquire())
}

pub fn clGetMemAllocInfoINTEL(
    context: Handle<Context>,
    ptr: Untyped,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    const FLAGS: u32 = CL_MEM_ALLOC_FLAGS_INTEL as u32;
    let (addresses, request) = context.get("context")?.svm.find_unified(ptr.address()).unzip();
    let answer = match name {
        CL_MEM_ALLOC_TYPE_INTEL => value::<cl_unified_shared_memory_type_intel>(match request.map(|own| own.kind) {
            Some(UsmKind::Host) => CL_MEM_TYPE_HOST_INTEL,
            Some(UsmKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
            Some(UsmKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
            None => CL_MEM_TYPE_UNKNOWN_INTEL,
        }),
        CL_MEM_ALLOC_BASE_PTR_INTEL => value::<usize>(addresses.unwrap_or_default().start),
        CL_MEM_ALLOC_SIZE_INTEL => value::<usize>(addresses.unwrap_or_default().len()),
        CL_MEM_ALLOC_DEVICE_INTEL => {
            value(request.and_then(|own| own.device).as_ref().map_or(Handle::NULL, Handle::of))
        }
        FLAGS => value::<cl_mem_alloc_flags_intel>(request.map_or(0, |own| own.flags)),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

pub fn clSetKernelArgMemPointerINTEL(kernel: Handle<Kernel>, arg_index: u32, arg_value: Untyped) -> Result {
    kernel.get("kernel")?.set_argument(arg_index as usize, ArgumentValue::Address(arg_value.address()))
}

pub fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    dst_ptr: Untyped,
    pattern: Untyped,
    pattern_size: usize,
    size: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let fill = svm::fill(&enqueue.queue.context, dst_ptr, pattern, pattern_size, size)?;
    enqueue.submit(Command::fill(CL_COMMAND_MEMFILL_INTEL, fill))
}

pub fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    dst_ptr: Untyped,
    value: cl_int,
    size: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let region = svm::region(&enqueue.queue.context, dst_ptr, size, "dst_ptr")?;
    enqueue.submit(Command::fill(CL_COMMAND_MEMFILL_INTEL, Fill::new(region, &[value as u8])?))
}

pub fn clEnqueueMemcpyINTEL(
    queue: Handle<Queue>,
    blocking: cl_bool,
    dst_ptr: Untyped,
    src_ptr: Untyped,
    size: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let transfer = svm::copy(&enqueue.queue.context, dst_ptr, src_ptr, size)?;
    enqueue.submit(Command::transfer(CL_COMMAND_MEMCPY_INTEL, transfer).blocking(blocking))
}

/// All memory is where the device wants it, so a hint only takes its place in the order.
fn hint(enqueue: Enqueue, kind: cl_command_type, ptr: Untyped, size: usize) -> Result {
    let users = svm::region(&enqueue.queue.context, ptr, size, "ptr")?.users().into_iter().collect();
    enqueue.submit(Command { users, ..Command::empty(kind) })
}

pub fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    ptr: Untyped,
    size: usize,
    flags: cl_mem_migration_flags,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    check_migration_flags(flags)?;
    hint(enqueue, CL_COMMAND_MIGRATEMEM_INTEL, ptr, size)
}

/// The extension defines no advice, and lets a device ignore what it does not know.
pub fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    ptr: Untyped,
    size: usize,
    _: cl_mem_advice_intel,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    hint(enqueue, CL_COMMAND_MEMADVISE_INTEL, ptr, size)
}

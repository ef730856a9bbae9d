//! Shared virtual memory.

use std::ffi::c_void;

use opencl_sys::*;

use super::buffer::checked_pattern;
use super::enqueue::{Enqueue, EventOut, WaitList, check_migration_flags};
use super::handle::Handle;
use super::pointer::{In, Untyped};
use super::shim::guard;
use crate::check::Mode;
use crate::runtime::{
    Command, Context, Fill, HostAccess, HostCall, Intent, Queue, Region, Result, Transfer, ensure, limits, observe,
    sanitizer,
};

type FreeCallback = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

pub extern "C" fn clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: u32) -> *mut c_void {
    let handle = Handle::<Context>::at(context as usize);
    let mut allocate = || handle.get("context")?.svm.allocate(flags, size, alignment as usize);
    let address = guard("clSVMAlloc", context as usize, &mut allocate).unwrap_or(0);
    // The memory may have had other users, and the host may touch it without any command.
    sanitizer::RELEASES.acquire();
    sanitizer::ENDED_COMMANDS.acquire();
    address as *mut c_void
}

pub extern "C" fn clSVMFree(context: cl_context, svm_pointer: *mut c_void) {
    free_svm(context, svm_pointer, true);
}

fn free_svm(context: cl_context, svm_pointer: *mut c_void, is_by_host: bool) {
    let handle = Handle::<Context>::at(context as usize);
    if !svm_pointer.is_null() {
        sanitizer::RELEASES.release();
        let mut free = || handle.get("context")?.svm.free(svm_pointer as usize, is_by_host.then(observe::caller));
        _ = guard("clSVMFree", context as usize, &mut free);
    }
}

pub fn check_svm() -> Result {
    ensure!(limits::svm() != 0, CL_INVALID_OPERATION, "the device has no SVM");
    Ok(())
}

fn svm_enqueue(queue: Handle<Queue>, num_events: u32, wait_list: WaitList, event: EventOut) -> Result<Enqueue> {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    check_svm().map(|()| enqueue)
}

/// Copies and fills also take the host's own memory on any device. Other commands do only with system SVM.
fn check_shared(enqueue: &Enqueue, pointer: Untyped, name: &str) -> Result {
    let is_shared = enqueue.queue.context.svm.is_shared(pointer.address());
    ensure!(is_shared, CL_INVALID_VALUE, "{name} is not from clSVMAlloc, and the device has no system SVM");
    Ok(())
}

pub fn region(context: &Context, pointer: Untyped, size: usize, name: &str) -> Result<Region> {
    context.svm.region(pointer.memory(name)?, size)
}

pub fn copy(context: &Context, dst_ptr: Untyped, src_ptr: Untyped, size: usize) -> Result<Transfer> {
    Transfer::disjoint(region(context, src_ptr, size, "src_ptr")?, region(context, dst_ptr, size, "dst_ptr")?)
}

pub fn fill(context: &Context, pointer: Untyped, pattern: Untyped, pattern_size: usize, size: usize) -> Result<Fill> {
    let pattern = checked_pattern(pattern, pattern_size, pointer.address())?;
    Fill::new(region(context, pointer, size, "the pointer to fill")?, pattern)
}

pub fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    num_svm_pointers: u32,
    svm_pointers: In<Untyped>,
    pfn_free_func: Option<FreeCallback>,
    user_data: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = svm_enqueue(queue, num_events, wait_list, event)?;
    let (mut pointers, context) =
        (svm_pointers.list(num_svm_pointers, "svm_pointers")?.to_vec(), enqueue.queue.context.clone());
    let freed: Vec<_> = pointers.iter().filter_map(|pointer| context.svm.find(pointer.address())).collect();
    let intent = move || {
        let intent = Intent::on_whole(freed.iter().map(|allocation| allocation.holder()), Mode::Write).retaining(freed);
        if pfn_free_func.is_some() { intent.calling_host() } else { intent }
    };
    let free = move || match pfn_free_func {
        // SAFETY: the host has given this function for this purpose.
        Some(free) => sanitizer::shown(|| unsafe {
            free(queue.pointer(), num_svm_pointers, pointers.as_mut_ptr().cast(), user_data.pointer())
        }),
        None => pointers.iter().for_each(|pointer| free_svm(Handle::of(&context).pointer(), pointer.pointer(), false)),
    };
    enqueue.submit(Command::new(CL_COMMAND_SVM_FREE, HostCall::new(free)).intending(intent))
}

pub fn clEnqueueSVMMemcpy(
    queue: Handle<Queue>,
    blocking: cl_bool,
    dst_ptr: Untyped,
    src_ptr: Untyped,
    size: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = svm_enqueue(queue, num_events, wait_list, event)?;
    let transfer = copy(&enqueue.queue.context, dst_ptr, src_ptr, size)?;
    enqueue.submit(Command::transfer(CL_COMMAND_SVM_MEMCPY, transfer).blocking(blocking))
}

pub fn clEnqueueSVMMemFill(
    queue: Handle<Queue>,
    svm_ptr: Untyped,
    pattern: Untyped,
    pattern_size: usize,
    size: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = svm_enqueue(queue, num_events, wait_list, event)?;
    let fill = fill(&enqueue.queue.context, svm_ptr, pattern, pattern_size, size)?;
    enqueue.submit(Command::fill(CL_COMMAND_SVM_MEMFILL, fill))
}

pub fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    svm_ptr: Untyped,
    size: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = svm_enqueue(queue, num_events, wait_list, event)?;
    ensure!(size > 0, CL_INVALID_VALUE, "size is 0");
    region(&enqueue.queue.context, svm_ptr, size, "svm_ptr")?;
    check_shared(&enqueue, svm_ptr, "svm_ptr")?;
    let (svm, address, access) = (&enqueue.queue.context.svm, svm_ptr.address(), HostAccess::of_map(flags)?);
    let command = Command { work: svm.map(address, size, access), ..Command::empty(CL_COMMAND_SVM_MAP) };
    let command =
        command.blocking(blocking).intending(|| svm.intend_map(address, size, access).retaining(svm.find(address)));
    enqueue.submit(command)
}

pub fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    svm_ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = svm_enqueue(queue, num_events, wait_list, event)?;
    svm_ptr.memory("svm_ptr")?;
    check_shared(&enqueue, svm_ptr, "svm_ptr")?;
    let (svm, address) = (&enqueue.queue.context.svm, svm_ptr.address());
    let command = Command { work: svm.unmap(address), ..Command::empty(CL_COMMAND_SVM_UNMAP) };
    let command = command.intending(|| svm.intend_unmap(address).retaining(svm.find(address)));
    enqueue.submit(command)
}

pub fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    num_svm_pointers: u32,
    svm_pointers: In<Untyped>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = svm_enqueue(queue, num_events, wait_list, event)?;
    let pointers = svm_pointers.nonempty_list(num_svm_pointers, "svm_pointers")?;
    for (index, &pointer) in pointers.iter().enumerate() {
        region(
            &enqueue.queue.context,
            pointer,
            sizes.items(pointers.len()).map_or(0, |sizes| sizes[index]),
            "one of svm_pointers",
        )?;
        check_shared(&enqueue, pointer, "one of svm_pointers")?;
    }
    check_migration_flags(flags)?;
    enqueue.submit(Command::empty(CL_COMMAND_SVM_MIGRATE_MEM))
}

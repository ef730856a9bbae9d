//! The calls that take buffers, images and pipes alike.

use opencl_sys::*;

use super::enqueue::{Enqueue, EventOut, WaitList, check_migration_flags};
use super::handle::Handle;
use super::pointer::{In, Out, Untyped};
use super::query::{self, flag, list, value};
use crate::check::Mode;
use crate::runtime::{Command, Intent, Memory, Queue, Result, ensure};

/// No property of an image is supported, but an empty list is given back by a query.
pub fn checked_properties(properties: In<cl_mem_properties>) -> Result<Vec<u64>> {
    let first = properties.read();
    ensure!(first.unwrap_or(0) == 0, CL_INVALID_PROPERTY, "properties must be empty, because none is supported");
    Ok(first.into_iter().collect())
}

pub fn clGetMemObjectInfo(
    handle: Handle<Memory>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    let memory = handle.get("memobj")?;
    let host_address = memory.host_address();
    let answer = match name {
        CL_MEM_TYPE if memory.pipe.is_some() => value::<cl_mem_object_type>(CL_MEM_OBJECT_PIPE),
        CL_MEM_TYPE => value::<cl_mem_object_type>(memory.image.map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind)),
        CL_MEM_FLAGS => value::<cl_mem_flags>(memory.flags.bits()),
        CL_MEM_SIZE => value::<usize>(memory.size()),
        CL_MEM_HOST_PTR => value::<usize>(host_address.unwrap_or(0)),
        CL_MEM_MAP_COUNT => value(memory.map_count() as cl_uint),
        CL_MEM_REFERENCE_COUNT => value::<cl_uint>(handle.references()),
        CL_MEM_CONTEXT => value(Handle::of(&memory.context)),
        CL_MEM_ASSOCIATED_MEMOBJECT => value(memory.parent().map_or(Handle::NULL, Handle::of)),
        CL_MEM_OFFSET => value::<usize>(memory.parent().map_or(0, |parent| memory.address() - parent.address())),
        CL_MEM_USES_SVM_POINTER => flag(
            host_address.and_then(|address| memory.context.svm.find(address)).is_some_and(|shared| shared.is_svm()),
        ),
        CL_MEM_DEVICE_ADDRESS_EXT => super::device_address::addresses(&memory)?,
        CL_MEM_PROPERTIES => list::<cl_mem_properties>(&memory.properties),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

pub fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memobj: Handle<Memory>,
    mapped_ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let work = enqueue.memory(memobj, "memobj")?.unmap(mapped_ptr.address())?;
    enqueue.submit(Command { work, ..Command::empty(CL_COMMAND_UNMAP_MEM_OBJECT) })
}

pub fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    num_mem_objects: u32,
    mem_objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let handles = mem_objects.nonempty_list(num_mem_objects, "mem_objects")?.iter();
    let objects: Vec<_> =
        handles.map(|&object| enqueue.memory(object, "an object of mem_objects")).collect::<Result<_>>()?;
    check_migration_flags(flags)?;
    let mode = if flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED == 0 { Mode::Read } else { Mode::Write };
    let intent = || Intent::on_whole(objects.iter().map(|object| object.holder()), mode).retaining(objects.clone());
    enqueue.submit(Command::empty(CL_COMMAND_MIGRATE_MEM_OBJECTS).intending(intent))
}

//! Buffers and their commands.

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::{Enqueue, EventOut, WaitList};
use super::extensions::{self, DEVICE_ADDRESS};
use super::handle::Handle;
use super::pointer::{self, In, Untyped};
use crate::runtime::{
    Command, Context, Fill, HostAccess, MemFlags, Memory, Pitches, Queue, Region, Result, Transfer, copy_now, ensure,
    error, limits,
};

pub fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host_ptr: Untyped,
) -> Result<Arc<Memory>> {
    clCreateBufferWithProperties(context, In::NULL, flags, size, host_ptr)
}

fn checked_properties(properties: In<cl_mem_properties>) -> Result<Vec<u64>> {
    let list = properties.terminated(2);
    for &[name, value] in pointer::properties(&list, CL_INVALID_PROPERTY)? {
        ensure!(
            name == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT,
            CL_INVALID_PROPERTY,
            "properties has {name:#x}, which is unknown"
        );
        extensions::require(DEVICE_ADDRESS)?;
        ensure!(
            value <= CL_TRUE.into(),
            CL_INVALID_PROPERTY,
            "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT must be CL_TRUE or CL_FALSE"
        );
    }
    Ok(list)
}

pub fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host_ptr: Untyped,
) -> Result<Arc<Memory>> {
    let context = context.get("context")?;
    let (properties, flags) = (checked_properties(properties)?, MemFlags::new(flags)?);
    Memory::buffer(context, properties, flags, size, host_ptr.optional_memory(), copy_now)
}

pub fn clCreateSubBuffer(buffer: Handle<Memory>, flags: cl_mem_flags, kind: u32, info: Untyped) -> Result<Arc<Memory>> {
    let buffer = buffer.get("buffer")?;
    buffer.expect_buffer("buffer")?;
    ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "buffer_create_type {kind:#x} is unknown");
    let region: cl_buffer_region =
        info.input().read().ok_or_else(|| error!(CL_INVALID_VALUE, "buffer_create_info is NULL"))?;
    buffer.sub_buffer(MemFlags::new(flags)?, region.origin, region.size)
}

pub fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let buffer = enqueue.buffer(buffer, "buffer")?;
    let transfer =
        Transfer::new(buffer.span(offset, size)?, enqueue.locate(Region::of_host(ptr.memory("ptr")?, size)?));
    buffer.flags.allow(HostAccess::READ)?;
    enqueue.submit(Command::transfer(CL_COMMAND_READ_BUFFER, transfer).blocking(blocking))
}

pub fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let buffer = enqueue.buffer(buffer, "buffer")?;
    let to = buffer.span(offset, size)?;
    let transfer = Transfer::new(enqueue.locate(Region::of_host(ptr.memory("ptr")?, size)?), to);
    buffer.flags.allow(HostAccess::WRITE)?;
    enqueue.submit(Command::transfer(CL_COMMAND_WRITE_BUFFER, transfer).blocking(blocking))
}

pub fn copy(
    context: &Context,
    src_buffer: Handle<Memory>,
    dst_buffer: Handle<Memory>,
    src_offset: usize,
    dst_offset: usize,
    size: usize,
) -> Result<Transfer> {
    let (from, to) = (src_buffer.buffer_in(context, "src_buffer")?, dst_buffer.buffer_in(context, "dst_buffer")?);
    Transfer::disjoint(from.span(src_offset, size)?, to.span(dst_offset, size)?)
}

pub fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    src_buffer: Handle<Memory>,
    dst_buffer: Handle<Memory>,
    src_offset: usize,
    dst_offset: usize,
    size: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let copy = copy(&enqueue.queue.context, src_buffer, dst_buffer, src_offset, dst_offset, size)?;
    enqueue.submit(Command::new(CL_COMMAND_COPY_BUFFER, copy))
}

/// One side of a call on a rectangle. `prefix` is how the names of its arguments begin.
struct RectArguments {
    prefix: &'static str,
    origin: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
}

impl RectArguments {
    /// The origin, the extent and the pitches.
    fn decode(&self, region: In<usize>) -> Result<([usize; 3], [usize; 3], Pitches)> {
        let RectArguments { prefix, slice_pitch, .. } = *self;
        ensure!(!self.origin.is_null(), CL_INVALID_VALUE, "{prefix}origin is NULL");
        let (origin, extent) = (self.origin.triple("origin")?, region.triple("region")?);
        ensure!(!extent.contains(&0), CL_INVALID_VALUE, "region is {extent:?}, which is empty");
        let pitches = Pitches::new(self.row_pitch, slice_pitch, extent, prefix)?;
        ensure!(
            slice_pitch.is_multiple_of(pitches.row),
            CL_INVALID_VALUE,
            "{prefix}slice_pitch is {slice_pitch}, which is not a multiple of the row pitch {}",
            pitches.row
        );
        Ok((origin, extent, pitches))
    }

    fn in_buffer(&self, buffer: &Arc<Memory>, region: In<usize>) -> Result<Region> {
        self.decode(region).and_then(|(origin, extent, pitches)| buffer.rectangle(origin, extent, pitches))
    }

    fn in_host(&self, ptr: Untyped, region: In<usize>) -> Result<Region> {
        let (origin, extent, pitches) = self.decode(region)?;
        Region::of_host_rectangle(ptr.memory("ptr")?, origin, extent, pitches)
    }
}

fn side(prefix: &'static str, origin: In<usize>, row_pitch: usize, slice_pitch: usize) -> RectArguments {
    RectArguments { prefix, origin, row_pitch, slice_pitch }
}

pub fn clEnqueueReadBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let buffer = enqueue.buffer(buffer, "buffer")?;
    buffer.flags.allow(HostAccess::READ)?;
    let from = side("buffer_", buffer_origin, buffer_row_pitch, buffer_slice_pitch).in_buffer(&buffer, region)?;
    let to = enqueue.locate(side("host_", host_origin, host_row_pitch, host_slice_pitch).in_host(ptr, region)?);
    enqueue.submit(Command::transfer(CL_COMMAND_READ_BUFFER_RECT, Transfer::new(from, to)).blocking(blocking))
}

pub fn clEnqueueWriteBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let buffer = enqueue.buffer(buffer, "buffer")?;
    buffer.flags.allow(HostAccess::WRITE)?;
    let to = side("buffer_", buffer_origin, buffer_row_pitch, buffer_slice_pitch).in_buffer(&buffer, region)?;
    let from = enqueue.locate(side("host_", host_origin, host_row_pitch, host_slice_pitch).in_host(ptr, region)?);
    enqueue.submit(Command::transfer(CL_COMMAND_WRITE_BUFFER_RECT, Transfer::new(from, to)).blocking(blocking))
}

pub fn copy_rectangle(
    context: &Context,
    src_buffer: Handle<Memory>,
    dst_buffer: Handle<Memory>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
    src_row_pitch: usize,
    src_slice_pitch: usize,
    dst_row_pitch: usize,
    dst_slice_pitch: usize,
) -> Result<Transfer> {
    let (source, target) = (src_buffer.buffer_in(context, "src_buffer")?, dst_buffer.buffer_in(context, "dst_buffer")?);
    let from = side("src_", src_origin, src_row_pitch, src_slice_pitch).in_buffer(&source, region)?;
    let to = side("dst_", dst_origin, dst_row_pitch, dst_slice_pitch).in_buffer(&target, region)?;
    ensure!(
        !Arc::ptr_eq(&source, &target)
            || from.pitches().row == to.pitches().row
            || from.pitches().slice == to.pitches().slice,
        CL_INVALID_VALUE,
        "a copy within one buffer must have the same pitches on both sides"
    );
    Transfer::disjoint(from, to)
}

pub fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    src_buffer: Handle<Memory>,
    dst_buffer: Handle<Memory>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
    src_row_pitch: usize,
    src_slice_pitch: usize,
    dst_row_pitch: usize,
    dst_slice_pitch: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let copy = copy_rectangle(
        &enqueue.queue.context,
        src_buffer,
        dst_buffer,
        src_origin,
        dst_origin,
        region,
        src_row_pitch,
        src_slice_pitch,
        dst_row_pitch,
        dst_slice_pitch,
    )?;
    enqueue.submit(Command::new(CL_COMMAND_COPY_BUFFER_RECT, copy))
}

/// The pattern of a fill, which starts at `position`.
pub fn checked_pattern<'call>(pattern: Untyped, size: usize, position: usize) -> Result<&'call [u8]> {
    ensure!(
        size.is_power_of_two() && size <= limits::ALIGNMENT,
        CL_INVALID_VALUE,
        "pattern_size is {size}, but must be a power of two up to {}",
        limits::ALIGNMENT
    );
    ensure!(position.is_multiple_of(size), CL_INVALID_VALUE, "the fill must start at a multiple of pattern_size");
    pattern.bytes(size, "pattern")
}

pub fn fill(
    context: &Context,
    buffer: Handle<Memory>,
    pattern: Untyped,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result<Fill> {
    let region = buffer.buffer_in(context, "buffer")?.span(offset, size)?;
    Fill::new(region, checked_pattern(pattern, pattern_size, offset)?)
}

pub fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: Untyped,
    pattern_size: usize,
    offset: usize,
    size: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let fill = fill(&enqueue.queue.context, buffer, pattern, pattern_size, offset, size)?;
    enqueue.submit(Command::new(CL_COMMAND_FILL_BUFFER, fill))
}

pub fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    map_flags: cl_map_flags,
    offset: usize,
    size: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result<usize> {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let buffer = enqueue.buffer(buffer, "buffer")?;
    ensure!(size > 0, CL_INVALID_VALUE, "size is 0");
    let (address, work) = buffer.map(&buffer.span(offset, size)?, HostAccess::of_map(map_flags)?)?;
    enqueue.submit_map(Command { work, ..Command::empty(CL_COMMAND_MAP_BUFFER) }.blocking(blocking), &buffer, address)
}

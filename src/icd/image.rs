//! Images and their commands.

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::{Enqueue, EventOut, WaitList};
use super::handle::Handle;
use super::memory::checked_properties;
use super::pointer::{In, Out, Untyped};
use super::query::{self, list, value};
use crate::builtins::image::Format;
use crate::runtime::{
    Command, Context, Error, Fill, HostAccess, ImageRequest, MemFlags, Memory, Pitches, Queue, Region, Result,
    Transfer, copy_now, ensure, error, image_formats,
};

pub fn format_of(format: cl_image_format) -> Format {
    Format { order: format.image_channel_order, data_type: format.image_channel_data_type }
}

pub fn request(format: Format, desc: cl_image_desc) -> Result<ImageRequest> {
    ensure!(
        desc.num_mip_levels == 0 && desc.num_samples == 0,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "num_mip_levels and num_samples must be 0"
    );
    let parent = Handle::<Memory>::at(desc.buffer as usize).optional("mem_object");
    Ok(ImageRequest {
        format,
        kind: desc.image_type,
        width: desc.image_width,
        height: desc.image_height,
        depth: desc.image_depth,
        layers: desc.image_array_size,
        row_pitch: desc.image_row_pitch,
        slice_pitch: desc.image_slice_pitch,
        parent: parent.map_err(|error| Error { code: CL_INVALID_IMAGE_DESCRIPTOR, ..error })?,
    })
}

fn create(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: Option<cl_image_desc>,
    host_ptr: Untyped,
) -> Result<Arc<Memory>> {
    let (context, properties, flags) =
        (context.get("context")?, checked_properties(properties)?, MemFlags::new(flags)?);
    let format = format.read().ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is NULL"))?;
    let desc = desc.ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "image_desc is NULL"))?;
    Memory::new_image(
        context,
        properties,
        flags,
        request(format_of(format), desc)?,
        host_ptr.optional_memory(),
        copy_now,
    )
}

pub fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    image_format: In<cl_image_format>,
    image_desc: In<cl_image_desc>,
    host_ptr: Untyped,
) -> Result<Arc<Memory>> {
    create(context, properties, flags, image_format, image_desc.read(), host_ptr)
}

pub fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    image_format: In<cl_image_format>,
    image_desc: In<cl_image_desc>,
    host_ptr: Untyped,
) -> Result<Arc<Memory>> {
    create(context, In::NULL, flags, image_format, image_desc.read(), host_ptr)
}

/// The calls of OpenCL 1.0 have no descriptor, and blame the size for bad pitches.
fn create_without_desc(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    image_type: cl_mem_object_type,
    [image_width, image_height, image_depth]: [usize; 3],
    [image_row_pitch, image_slice_pitch]: [usize; 2],
    host_ptr: Untyped,
) -> Result<Arc<Memory>> {
    let desc = cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    create(context, In::NULL, flags, format, Some(desc), host_ptr).map_err(|error| match error.code {
        CL_INVALID_IMAGE_DESCRIPTOR => Error { code: CL_INVALID_IMAGE_SIZE, ..error },
        _ => error,
    })
}

pub fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host_ptr: Untyped,
) -> Result<Arc<Memory>> {
    create_without_desc(context, flags, format, CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0], host_ptr)
}

pub fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host_ptr: Untyped,
) -> Result<Arc<Memory>> {
    let (size, pitches) = ([width, height, depth], [row_pitch, slice_pitch]);
    let image = create_without_desc(context, flags, format, CL_MEM_OBJECT_IMAGE3D, size, pitches, host_ptr)?;
    ensure!(depth > 1, CL_INVALID_IMAGE_SIZE, "image_depth must be more than 1");
    Ok(image)
}

pub fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    num_entries: u32,
    formats: Out<cl_image_format>,
    num_image_formats: Out<u32>,
) -> Result {
    context.get("context")?;
    MemFlags::new(flags)?;
    let to_c = |format: Format| cl_image_format {
        image_channel_order: format.order,
        image_channel_data_type: format.data_type,
    };
    query::send_entries(
        image_formats(image_type)?.into_iter().map(to_c).collect(),
        num_entries,
        formats,
        num_image_formats,
    )
}

pub fn clGetImageInfo(handle: Handle<Memory>, name: u32, size: usize, out: Untyped, size_ret: Out<usize>) -> Result {
    let memory = handle.get("image")?;
    let image = memory.expect_image("image")?;
    let answer = match name {
        CL_IMAGE_FORMAT => list::<cl_uint>(&[image.format.order, image.format.data_type]),
        CL_IMAGE_ELEMENT_SIZE => value::<usize>(image.texel_bytes),
        CL_IMAGE_ROW_PITCH => value::<usize>(image.row_pitch),
        CL_IMAGE_SLICE_PITCH => value::<usize>(image.slice_pitch),
        CL_IMAGE_WIDTH => value::<usize>(image.size[0]),
        CL_IMAGE_HEIGHT => value::<usize>(image.height().unwrap_or(0)),
        CL_IMAGE_DEPTH => value::<usize>(image.depth().unwrap_or(0)),
        CL_IMAGE_ARRAY_SIZE => value::<usize>(image.layers().unwrap_or(0)),
        CL_IMAGE_BUFFER => {
            value(memory.parent().filter(|parent| parent.image.is_none()).map_or(Handle::NULL, Handle::of))
        }
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => value::<cl_uint>(0),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

fn texels(image: &Arc<Memory>, origin: In<usize>, region: In<usize>) -> Result<Region> {
    image.texels(origin.triple("origin")?, region.triple("region")?)
}

pub fn clEnqueueReadImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let image = enqueue.image(image, "image")?;
    image.flags.allow(HostAccess::READ)?;
    let from = texels(&image, origin, region)?;
    let to = image.expect_image("image")?.host_region(ptr.memory("ptr")?, from.extent(), row_pitch, slice_pitch)?;
    let transfer = Transfer::new(from, enqueue.locate(to));
    enqueue.submit(Command::transfer(CL_COMMAND_READ_IMAGE, transfer).blocking(blocking))
}

pub fn clEnqueueWriteImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let image = enqueue.image(image, "image")?;
    image.flags.allow(HostAccess::WRITE)?;
    let to = texels(&image, origin, region)?;
    let from = image.expect_image("image")?.host_region(ptr.memory("ptr")?, to.extent(), row_pitch, slice_pitch)?;
    let transfer = Transfer::new(enqueue.locate(from), to);
    enqueue.submit(Command::transfer(CL_COMMAND_WRITE_IMAGE, transfer).blocking(blocking))
}

pub fn copy(
    context: &Context,
    src_image: Handle<Memory>,
    dst_image: Handle<Memory>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
) -> Result<Transfer> {
    let (from, to) = (src_image.image_in(context, "src_image")?, dst_image.image_in(context, "dst_image")?);
    let format = |memory: &Memory| memory.image.map(|image| image.format);
    ensure!(format(&from) == format(&to), CL_IMAGE_FORMAT_MISMATCH, "src_image and dst_image have different formats");
    Transfer::disjoint(texels(&from, src_origin, region)?, texels(&to, dst_origin, region)?)
}

pub fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    src_image: Handle<Memory>,
    dst_image: Handle<Memory>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let copy = copy(&enqueue.queue.context, src_image, dst_image, src_origin, dst_origin, region)?;
    enqueue.submit(Command::new(CL_COMMAND_COPY_IMAGE, copy))
}

/// The two sides of a copy between an image and a buffer, in that order.
fn image_and_buffer(
    image: &Arc<Memory>,
    buffer: &Arc<Memory>,
    origin: In<usize>,
    region: In<usize>,
    offset: usize,
) -> Result<(Region, Region)> {
    let is_its_buffer = image.image.is_some_and(|image| image.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        && image.parent().is_some_and(|parent| Arc::ptr_eq(parent, buffer));
    ensure!(!is_its_buffer, CL_INVALID_MEM_OBJECT, "the image was made from this very buffer");
    let texels = texels(image, origin, region)?;
    let bytes = buffer.rectangle([offset, 0, 0], texels.extent(), Pitches::packed(texels.extent()))?;
    Ok((texels, bytes))
}

pub fn copy_to_buffer(
    context: &Context,
    src_image: Handle<Memory>,
    dst_buffer: Handle<Memory>,
    src_origin: In<usize>,
    region: In<usize>,
    dst_offset: usize,
) -> Result<Transfer> {
    let (image, buffer) = (src_image.image_in(context, "src_image")?, dst_buffer.buffer_in(context, "dst_buffer")?);
    let (from, to) = image_and_buffer(&image, &buffer, src_origin, region, dst_offset)?;
    Ok(Transfer::new(from, to.writable()?))
}

pub fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    src_image: Handle<Memory>,
    dst_buffer: Handle<Memory>,
    src_origin: In<usize>,
    region: In<usize>,
    dst_offset: usize,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let copy = copy_to_buffer(&enqueue.queue.context, src_image, dst_buffer, src_origin, region, dst_offset)?;
    enqueue.submit(Command::new(CL_COMMAND_COPY_IMAGE_TO_BUFFER, copy))
}

pub fn copy_from_buffer(
    context: &Context,
    src_buffer: Handle<Memory>,
    dst_image: Handle<Memory>,
    src_offset: usize,
    dst_origin: In<usize>,
    region: In<usize>,
) -> Result<Transfer> {
    let (buffer, image) = (src_buffer.buffer_in(context, "src_buffer")?, dst_image.image_in(context, "dst_image")?);
    let (to, from) = image_and_buffer(&image, &buffer, dst_origin, region, src_offset)?;
    Ok(Transfer::new(from, to.writable()?))
}

pub fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    src_buffer: Handle<Memory>,
    dst_image: Handle<Memory>,
    src_offset: usize,
    dst_origin: In<usize>,
    region: In<usize>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let copy = copy_from_buffer(&enqueue.queue.context, src_buffer, dst_image, src_offset, dst_origin, region)?;
    enqueue.submit(Command::new(CL_COMMAND_COPY_BUFFER_TO_IMAGE, copy))
}

pub fn fill(
    context: &Context,
    image: Handle<Memory>,
    fill_color: Untyped,
    origin: In<usize>,
    region: In<usize>,
) -> Result<Fill> {
    let image = image.image_in(context, "image")?;
    let format = image.expect_image("image")?.format;
    // The colour of a depth image is a single float.
    let colour = if format.order == CL_DEPTH {
        fill_color.input().read().map(|depth| [depth; 4])
    } else {
        fill_color.input().read()
    };
    let texel = format.pack(colour.ok_or_else(|| error!(CL_INVALID_VALUE, "fill_color is NULL"))?);
    Fill::new(texels(&image, origin, region)?, &texel)
}

pub fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    fill_color: Untyped,
    origin: In<usize>,
    region: In<usize>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let fill = fill(&enqueue.queue.context, image, fill_color, origin, region)?;
    enqueue.submit(Command::new(CL_COMMAND_FILL_IMAGE, fill))
}

pub fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    map_flags: cl_map_flags,
    origin: In<usize>,
    region: In<usize>,
    image_row_pitch: Out<usize>,
    image_slice_pitch: Out<usize>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result<usize> {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let memory = enqueue.image(image, "image")?;
    let (image, access) = (memory.expect_image("image")?, HostAccess::of_map(map_flags)?);
    memory.flags.allow(access)?;
    let region = texels(&memory, origin, region)?;
    ensure!(!image.has_slices() || !image_slice_pitch.is_null(), CL_INVALID_VALUE, "image_slice_pitch is NULL");
    image_row_pitch.required("image_row_pitch")?.write(image.row_pitch);
    image_slice_pitch.write(image.slice_pitch);
    let (address, work) = memory.map(&region, access)?;
    enqueue.submit_map(Command { work, ..Command::empty(CL_COMMAND_MAP_IMAGE) }.blocking(blocking), &memory, address)
}

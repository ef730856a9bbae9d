//! The copies and fills that a command buffer can take. They follow the rules of those for a queue.

use opencl_sys::*;

use super::recording::{Recording, SyncPointList};
use crate::icd::handle::Handle;
use crate::icd::pointer::{In, Out, Untyped};
use crate::icd::{buffer, image, svm};
use crate::runtime::{CommandBuffer, Dispatch, Memory, Queue, Result, SyncPoint};

pub fn clCommandCopyBufferKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    src_buffer: Handle<Memory>,
    dst_buffer: Handle<Memory>,
    src_offset: usize,
    dst_offset: usize,
    size: usize,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    let copy = buffer::copy(recording.context(), src_buffer, dst_buffer, src_offset, dst_offset, size)?;
    recording.copy(CL_COMMAND_COPY_BUFFER, copy)
}

pub fn clCommandCopyBufferRectKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    src_buffer: Handle<Memory>,
    dst_buffer: Handle<Memory>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
    src_row_pitch: usize,
    src_slice_pitch: usize,
    dst_row_pitch: usize,
    dst_slice_pitch: usize,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    let copy = buffer::copy_rectangle(
        recording.context(),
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
    recording.copy(CL_COMMAND_COPY_BUFFER_RECT, copy)
}

pub fn clCommandCopyBufferToImageKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    src_buffer: Handle<Memory>,
    dst_image: Handle<Memory>,
    src_offset: usize,
    dst_origin: In<usize>,
    region: In<usize>,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    let copy = image::copy_from_buffer(recording.context(), src_buffer, dst_image, src_offset, dst_origin, region)?;
    recording.copy(CL_COMMAND_COPY_BUFFER_TO_IMAGE, copy)
}

pub fn clCommandCopyImageKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    src_image: Handle<Memory>,
    dst_image: Handle<Memory>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    let copy = image::copy(recording.context(), src_image, dst_image, src_origin, dst_origin, region)?;
    recording.copy(CL_COMMAND_COPY_IMAGE, copy)
}

pub fn clCommandCopyImageToBufferKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    src_image: Handle<Memory>,
    dst_buffer: Handle<Memory>,
    src_origin: In<usize>,
    region: In<usize>,
    dst_offset: usize,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    let copy = image::copy_to_buffer(recording.context(), src_image, dst_buffer, src_origin, region, dst_offset)?;
    recording.copy(CL_COMMAND_COPY_IMAGE_TO_BUFFER, copy)
}

pub fn clCommandFillBufferKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    buffer: Handle<Memory>,
    pattern: Untyped,
    pattern_size: usize,
    offset: usize,
    size: usize,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    let fill = buffer::fill(recording.context(), buffer, pattern, pattern_size, offset, size)?;
    recording.fill(CL_COMMAND_FILL_BUFFER, fill)
}

pub fn clCommandFillImageKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    image: Handle<Memory>,
    fill_color: Untyped,
    origin: In<usize>,
    region: In<usize>,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    let fill = image::fill(recording.context(), image, fill_color, origin, region)?;
    recording.fill(CL_COMMAND_FILL_IMAGE, fill)
}

pub fn clCommandSVMMemcpyKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    dst_ptr: Untyped,
    src_ptr: Untyped,
    size: usize,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    svm::check_svm()?;
    let copy = svm::copy(recording.context(), dst_ptr, src_ptr, size)?;
    recording.copy(CL_COMMAND_SVM_MEMCPY, copy)
}

pub fn clCommandSVMMemFillKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    svm_ptr: Untyped,
    pattern: Untyped,
    pattern_size: usize,
    size: usize,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let recording = Recording::plain(command_buffer, queue, properties, num_points, wait_list, sync_point, handle)?;
    svm::check_svm()?;
    let fill = svm::fill(recording.context(), svm_ptr, pattern, pattern_size, size)?;
    recording.fill(CL_COMMAND_SVM_MEMFILL, fill)
}

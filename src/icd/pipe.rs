//! Pipes.

use std::sync::Arc;

use opencl_sys::*;

use super::handle::Handle;
use super::pointer::{In, Out, Untyped};
use super::query::{self, Answer, flag, list, value};
use crate::builtins::services::PIPES;
use crate::runtime::{Context, Memory, Result, ensure, error, limits};

pub fn clCreatePipe(
    context: Handle<Context>,
    flags: cl_mem_flags,
    pipe_packet_size: u32,
    pipe_max_packets: u32,
    properties: In<cl_pipe_properties>,
) -> Result<Arc<Memory>> {
    let context = context.get("context")?;
    ensure!(properties.is_null() || !limits::has(PIPES), CL_INVALID_VALUE, "properties must be NULL");
    Memory::pipe(context, flags, pipe_packet_size, pipe_max_packets)
}

pub fn clGetPipeInfo(pipe: Handle<Memory>, name: u32, size: usize, out: Untyped, size_ret: Out<usize>) -> Result {
    let object = pipe.get("pipe")?;
    let pipe = object.pipe.as_ref().ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "pipe is not a pipe"))?;
    let answer = match name {
        CL_PIPE_PACKET_SIZE => value::<cl_uint>(pipe.packet_bytes),
        CL_PIPE_MAX_PACKETS => value::<cl_uint>(pipe.capacity),
        CL_PIPE_PROPERTIES => list::<cl_pipe_properties>(&[]),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

pub fn device_info(name: u32) -> Option<Answer> {
    let number = |number: u32| value::<cl_uint>(if limits::has(PIPES) { number } else { 0 });
    Some(match name {
        CL_DEVICE_PIPE_SUPPORT => flag(limits::has(PIPES)),
        // Nothing limits these two. Under a profile they are what AMD's cards report.
        CL_DEVICE_MAX_PIPE_ARGS => number(limits::profile().map_or(64, |_| 16)),
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => number(limits::profile().map_or(1024, |_| 16)),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => number(limits::pipe_packet_bytes()),
        _ => return None,
    })
}

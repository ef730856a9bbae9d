//! `cl_intel_global_variable_access`, and the query for a variable's address that DPC++ uses beside it.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::{Enqueue, EventOut, WaitList};
use super::handle::Handle;
use super::pointer::{Out, Text, Untyped};
use crate::runtime::{Command, Device, Program, Queue, Result, ensure, error};

const CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL: cl_command_type = 0x418e;
const CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL: cl_command_type = 0x418f;

/// Khronos's headers do not have these functions.
pub type TransferFn = Option<
    unsafe extern "C" fn(
        cl_command_queue,
        cl_program,
        *const c_char,
        cl_bool,
        usize,
        usize,
        *mut c_void,
        cl_uint,
        *const cl_event,
        *mut cl_event,
    ) -> cl_int,
>;
pub type PointerFn =
    Option<unsafe extern "C" fn(cl_device_id, cl_program, *const c_char, *mut usize, *mut usize) -> cl_int>;

pub fn clEnqueueReadGlobalVariableINTEL(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: Text,
    blocking: cl_bool,
    size: usize,
    offset: usize,
    ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let (program, name, host) = (program_for(&enqueue, program)?, required(name)?, ptr.memory("ptr")?);
    let read = program.variable(&enqueue.queue.device, &name)?.read(offset, size, host)?;
    enqueue.submit(Command::new(CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL, read).blocking(blocking))
}

pub fn clEnqueueWriteGlobalVariableINTEL(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: Text,
    blocking: cl_bool,
    size: usize,
    offset: usize,
    ptr: Untyped,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let (program, name, host) = (program_for(&enqueue, program)?, required(name)?, ptr.memory("ptr")?);
    let write = program.variable(&enqueue.queue.device, &name)?.write(offset, size, host)?;
    enqueue.submit(Command::new(CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL, write).blocking(blocking))
}

pub fn clGetDeviceGlobalVariablePointerINTEL(
    device: Handle<Device>,
    program: Handle<Program>,
    name: Text,
    size_ret: Out<usize>,
    pointer_ret: Out<usize>,
) -> Result {
    let (device, program) = (device.get("device")?, program.get("program")?);
    ensure!(program.has(&device), CL_INVALID_DEVICE, "device does not belong to program");
    let (pointer_ret, variable) = (pointer_ret.required("pointer_ret")?, program.variable(&device, &required(name)?)?);
    size_ret.write(variable.size);
    pointer_ret.write(variable.address);
    Ok(())
}

fn program_for(enqueue: &Enqueue, program: Handle<Program>) -> Result<Arc<Program>> {
    let program = program.get("program")?;
    enqueue.queue.context.owns(&program.context, "program").map(|()| program)
}

fn required(name: Text) -> Result<String> {
    name.text().map(String::from).ok_or_else(|| error!(CL_INVALID_VALUE, "name is NULL"))
}

//! Kernels, their arguments and their launches.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::{Enqueue, EventOut, WaitList};
use super::handle::Handle;
use super::pointer::{In, Out, Text, Untyped};
use super::svm::check_svm;
use crate::ir::{self, ArgKind, Space};
use crate::runtime::{
    ArgumentValue, Command, Error, HostCall, Intent, Kernel, Memory, NdRange, Program, Queue, Result, Rule, Sampler,
    ensure, error, limits, sanitizer,
};

pub fn clCreateKernel(program: Handle<Program>, kernel_name: Text) -> Result<Arc<Kernel>> {
    let program = program.get("program")?;
    Kernel::named(&program, &kernel_name.text().ok_or_else(|| error!(CL_INVALID_VALUE, "kernel_name is NULL"))?)
}

pub fn clCreateKernelsInProgram(
    program: Handle<Program>,
    num_kernels: u32,
    kernels: Out<Handle<Kernel>>,
    num_kernels_ret: Out<u32>,
) -> Result {
    let all = Kernel::all(&program.get("program")?)?;
    let count = all.len() as u32;
    ensure!(
        kernels.is_null() || num_kernels >= count,
        CL_INVALID_VALUE,
        "num_kernels is less than the {count} kernels"
    );
    num_kernels_ret.write(count);
    kernels.write_all(all.into_iter().map(Handle::give));
    Ok(())
}

pub fn clCloneKernel(source_kernel: Handle<Kernel>) -> Result<Arc<Kernel>> {
    Ok(source_kernel.get("source_kernel")?.duplicate())
}

pub fn clSetKernelArg(kernel: Handle<Kernel>, arg_index: u32, arg_size: usize, arg_value: Untyped) -> Result {
    set_argument(&*kernel.get("kernel")?, arg_index as usize, arg_size, arg_value)
}

pub fn set_argument(kernel: &Kernel, index: usize, arg_size: usize, arg_value: Untyped) -> Result {
    let kind = kernel.parameter(index)?.kind;
    let bad = |code, problem: &str| Error::new(code, format!("{}: {problem}", kernel.describe(index)));
    if kind == ArgKind::Pointer(Space::Local) {
        if !arg_value.is_null() {
            return Err(bad(CL_INVALID_ARG_VALUE, "arg_value must be NULL for local memory"));
        } else if arg_size == 0 && limits::keeps_old_rule(Rule::EmptyLocalArgument) {
            return Err(bad(CL_INVALID_ARG_SIZE, "arg_size is 0"));
        }
        return kernel.set_argument(index, ArgumentValue::Local(arg_size));
    }

    let size = kind.value_size().map_or(size_of::<cl_mem>(), |size| size as usize);
    if arg_size != size {
        return Err(bad(CL_INVALID_ARG_SIZE, &format!("arg_size is {arg_size}, but must be {size}")));
    }
    let handle = || arg_value.input::<usize>().read().unwrap_or(0);
    let sampler;
    let argument = match kind {
        _ if kernel.parameter(index)?.handle == Some(ir::Handle::Queue) => ArgumentValue::Queue(
            Handle::at(handle())
                .find()
                .ok_or_else(|| bad(CL_INVALID_DEVICE_QUEUE, "arg_value does not point to an on-device queue"))?,
        ),
        _ if kernel.parameter(index)?.is_pipe() => ArgumentValue::Object(
            Handle::at(handle())
                .find()
                .ok_or_else(|| bad(CL_INVALID_MEM_OBJECT, "arg_value does not point to a pipe"))?,
        ),
        ArgKind::Numbers { .. } | ArgKind::Aggregate { .. } => ArgumentValue::Bytes(
            arg_value.input().items(size).ok_or_else(|| bad(CL_INVALID_ARG_VALUE, "arg_value is NULL"))?,
        ),
        ArgKind::Pointer(_) if handle() == 0 => ArgumentValue::Address(0),
        ArgKind::Pointer(_) | ArgKind::Image { .. } => {
            let object = Handle::<Memory>::at(handle()).find();
            ArgumentValue::Object(
                object.ok_or_else(|| bad(CL_INVALID_MEM_OBJECT, "arg_value does not point to a memory object"))?,
            )
        }
        ArgKind::Sampler => {
            sampler = Handle::<Sampler>::at(handle()).find();
            ArgumentValue::Sampler(
                sampler.as_ref().ok_or_else(|| bad(CL_INVALID_SAMPLER, "arg_value does not point to a sampler"))?,
            )
        }
    };
    kernel.set_argument(index, argument)
}

pub fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, arg_index: u32, arg_value: Untyped) -> Result {
    let kernel = kernel.get("kernel")?;
    check_svm()?;
    kernel.set_argument(arg_index as usize, ArgumentValue::Svm(arg_value.address()))
}

/// A null `global` gives no work-items.
pub fn geometry(work_dim: u32, offset: In<usize>, global: In<usize>, local: In<usize>) -> Result<NdRange> {
    ensure!((1..=3).contains(&work_dim), CL_INVALID_WORK_DIMENSION, "work_dim is {work_dim}, but must be 1, 2 or 3");
    let padded = |sizes: In<usize>, unused: u64| {
        let sizes = sizes.items(work_dim as usize)?;
        Some(std::array::from_fn(|axis| sizes.get(axis).map_or(unused, |&size| size as u64)))
    };
    Ok(NdRange {
        dimensions: work_dim,
        offset: padded(offset, 0).unwrap_or_default(),
        global: padded(global, 1).unwrap_or_default(),
        local: padded(local, 1),
    })
}

pub fn kernel_for(queue: &Queue, kernel: Handle<Kernel>) -> Result<Arc<Kernel>> {
    let kernel = kernel.get("kernel")?;
    queue.context.owns(&kernel.program.context, "kernel")?;
    Ok(kernel)
}

pub fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    work_dim: u32,
    global_work_offset: In<usize>,
    global_work_size: In<usize>,
    local_work_size: In<usize>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let kernel = kernel_for(&enqueue.queue, kernel)?;
    let kernel = kernel.on(&enqueue.queue.device)?;
    let geometry = geometry(work_dim, global_work_offset, global_work_size, local_work_size)?;
    let command = kernel.launch(CL_COMMAND_NDRANGE_KERNEL, &geometry, &enqueue.queue)?;
    enqueue.submit(command)
}

pub fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    let one_item = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
    let command = kernel_for(&enqueue.queue, kernel)?.on(&enqueue.queue.device)?.launch(
        CL_COMMAND_TASK,
        &one_item,
        &enqueue.queue,
    )?;
    enqueue.submit(command)
}

pub fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    work_dim: u32,
    global_work_offset: In<usize>,
    global_work_size: In<usize>,
    suggested_local_work_size: Out<usize>,
) -> Result {
    let queue = queue.get("command_queue")?;
    let kernel = kernel_for(&queue, kernel)?;
    let kernel = kernel.on(&queue.device)?;
    let geometry = geometry(work_dim, global_work_offset, global_work_size, In::NULL)?;
    ensure!(!geometry.global.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE, "global_work_size is NULL or has a 0");
    let suggested = suggested_local_work_size.required("suggested_local_work_size")?;
    kernel.check_arguments()?;
    suggested.write_all(kernel.range(&geometry)?.local[..work_dim as usize].iter().map(|&size| size as usize));
    Ok(())
}

pub fn clEnqueueNativeKernel(
    queue: Handle<Queue>,
    user_func: Option<unsafe extern "C" fn(*mut c_void)>,
    args: Untyped,
    cb_args: usize,
    num_mem_objects: u32,
    mem_list: In<Handle<Memory>>,
    args_mem_loc: In<Untyped>,
    num_events: u32,
    wait_list: WaitList,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, num_events, wait_list, event)?;
    ensure!(limits::profile().is_none(), CL_INVALID_OPERATION, "the device cannot run native kernels");
    let function = user_func.ok_or_else(|| error!(CL_INVALID_VALUE, "user_func is NULL"))?;
    ensure!(args.is_null() == (cb_args == 0), CL_INVALID_VALUE, "args must be NULL if cb_args is 0, and only then");
    let (handles, places) =
        (mem_list.list(num_mem_objects, "mem_list")?, args_mem_loc.list(num_mem_objects, "args_mem_loc")?);
    // The allocator aligns the copy for any C type, as `malloc` does.
    let mut block = if args.is_null() { Vec::new() } else { args.bytes(cb_args, "args")?.to_vec() };
    let mut buffers = Vec::new();
    for (&handle, place) in handles.iter().zip(places) {
        let room = block.get_mut(place.address().wrapping_sub(args.address())..).and_then(<[u8]>::first_chunk_mut);
        let room = room.ok_or_else(|| error!(CL_INVALID_VALUE, "one of args_mem_loc does not point into args"))?;
        let buffer = enqueue.buffer(handle, "an object of mem_list")?;
        *room = buffer.address().to_ne_bytes();
        buffer.assume_set();
        buffers.push(buffer);
    }
    let call = move || {
        let arguments = if block.is_empty() { std::ptr::null_mut() } else { block.as_mut_ptr().cast() };
        // SAFETY: the host has given this function for a copy of these arguments.
        sanitizer::shown(|| unsafe { function(arguments) });
        drop(buffers);
    };
    enqueue.submit(
        Command::new(CL_COMMAND_NATIVE_KERNEL, HostCall::new(call)).intending(|| Intent::default().calling_host()),
    )
}

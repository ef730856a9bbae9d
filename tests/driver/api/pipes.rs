//! Pipes and on-device queues, as the host sees them.

use std::ptr::{null, null_mut};

use cl_sys::*;

use crate::client::{Context, Object, check, create, device, object, scalar};

const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

#[test]
fn a_pipe_is_a_memory_object_that_only_kernels_can_use() {
    let context = Context::new();
    let make = |flags, bytes, packets, properties| {
        create(|code| cl!(clCreatePipe(context.raw, flags, bytes, packets, properties, code))).err()
    };
    assert_eq!(make(CL_MEM_READ_ONLY, 4, 4, null()), Some(CL_INVALID_VALUE));
    assert_eq!(make(0, 4, 4, &0), Some(CL_INVALID_VALUE));
    for (bytes, packets) in [(0, 4), (4, 0), (u32::MAX, 1)] {
        assert_eq!(make(0, bytes, packets, null()), Some(CL_INVALID_PIPE_SIZE));
    }
    assert_eq!(make(0, 1024, u32::MAX, null()), Some(CL_MEM_OBJECT_ALLOCATION_FAILURE));

    let (pipe, buffer) = (context.pipe(12, 5), context.buffer(&[0; 16]));
    let sizes: [u32; 2] =
        [CL_PIPE_PACKET_SIZE, CL_PIPE_MAX_PACKETS].map(|name| info!(query, clGetPipeInfo(pipe.raw, name)));
    assert_eq!((sizes, pipe.info::<u32>(CL_MEM_TYPE)), ([12, 5], CL_MEM_OBJECT_PIPE));
    assert_eq!(pipe.info::<u64>(CL_MEM_FLAGS), CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS);
    assert_eq!(cl!(clGetPipeInfo(buffer.raw, CL_PIPE_MAX_PACKETS, 0, null_mut(), null_mut())), CL_INVALID_MEM_OBJECT);
    let copy = enqueue!(clEnqueueCopyBuffer(context.queue.raw, pipe.raw, buffer.raw, 0, 0, 4));
    assert_eq!(copy.err(), Some(CL_INVALID_MEM_OBJECT));

    let kernel = context.build("kernel void k(write_only pipe uint p, global int *b) {}", "-cl-std=CL2.0").kernel("k");
    for (index, wrong) in [(0, object(&buffer)), (0, scalar(0_usize)), (1, object(&pipe))] {
        assert_eq!(kernel.set(index, &wrong), CL_INVALID_MEM_OBJECT);
    }
    let access: u32 = info!(query, clGetKernelArgInfo(kernel.raw, 0, CL_KERNEL_ARG_ACCESS_QUALIFIER));
    let qualifiers: u64 = info!(query, clGetKernelArgInfo(kernel.raw, 0, CL_KERNEL_ARG_TYPE_QUALIFIER));
    assert_eq!((access, qualifiers), (CL_KERNEL_ARG_ACCESS_WRITE_ONLY, CL_KERNEL_ARG_TYPE_PIPE));
    assert_eq!(info!(query_text, clGetKernelArgInfo(kernel.raw, 0, CL_KERNEL_ARG_TYPE_NAME)), "uint");
}

#[test]
fn an_on_device_queue_takes_no_command_of_the_hosts() {
    let context = Context::new();
    let make = |properties: &[u64]| {
        create(|code| cl!(clCreateCommandQueueWithProperties(context.raw, device(), properties.as_ptr(), code))).err()
    };
    let [flags, size] = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(u64::from);
    for wrong in [
        &[flags, CL_QUEUE_ON_DEVICE, 0][..],
        &[flags, CL_QUEUE_ON_DEVICE_DEFAULT, 0],
        &[flags, ON_DEVICE, size, u32::MAX.into(), 0],
        &[size, 1024, 0],
    ] {
        assert_eq!(make(wrong), Some(CL_INVALID_VALUE), "{wrong:?}");
    }

    let queue = context.device_queue(false, Some(4096));
    let size: u32 = info!(query, clGetCommandQueueInfo(queue.raw, CL_QUEUE_SIZE));
    assert_eq!(size, 4096);
    assert_eq!(enqueue!(clEnqueueMarkerWithWaitList(queue.raw)).err(), Some(CL_INVALID_COMMAND_QUEUE));
    assert_eq!([cl!(clFlush(queue.raw)), cl!(clFinish(queue.raw))], [CL_INVALID_COMMAND_QUEUE; 2]);

    let kernel = context.build("kernel void k(queue_t q) {}", "-cl-std=CL2.0").kernel("k");
    let foreign = Context::new().device_queue(false, None);
    for wrong in [object(&context.queue), object(&foreign), scalar(0_usize)] {
        assert_eq!(kernel.set(0, &wrong), CL_INVALID_DEVICE_QUEUE);
    }
    check(kernel.set(0, &object(&queue)));
    drop(queue);
    assert_eq!(kernel.enqueue(&context.queue, 1, &[]).err(), Some(CL_INVALID_KERNEL_ARGS));
}

#[test]
fn a_device_has_one_default_queue_until_it_is_replaced_or_released() {
    let context = Context::new();
    let default =
        || -> cl_command_queue { info!(query, clGetCommandQueueInfo(context.queue.raw, CL_QUEUE_DEVICE_DEFAULT)) };
    let replace = |queue: &Object| cl!(clSetDefaultDeviceCommandQueue(context.raw, device(), queue.raw));
    assert!(default().is_null());
    let [first, same, other] = [true, true, false].map(|is_default| context.device_queue(is_default, None));
    assert_eq!([same.raw, default()], [first.raw; 2]);
    assert_eq!(replace(&context.queue), CL_INVALID_COMMAND_QUEUE);
    assert_eq!((replace(&other), default()), (CL_SUCCESS, other.raw));
    drop(other);
    assert!(default().is_null());
}

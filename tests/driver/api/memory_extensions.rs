//! Buffers with device addresses, immutable objects, and images of any type in buffers.

use std::ptr::{null, null_mut};

use cl_sys::*;
use opencl_sys as ext;

use super::*;
use crate::client::extensions::*;
use crate::client::*;

fn sub_buffer(context: &Context, parent: &Memory, flags: u64, origin: usize) -> Result<Memory, cl_int> {
    let region = [origin, 4];
    create(|code| cl!(clCreateSubBuffer(parent.raw, flags, CL_BUFFER_CREATE_TYPE_REGION, address(&region), code)))
        .map(|raw| context.adopt_memory(raw))
}

#[test]
fn kernels_reach_a_buffer_by_its_address() {
    let source = "kernel void k(global int *p, ulong stored, constant int *c) { *p = 1; *(global int *)stored = 2; }";
    let context = Context::new();
    let (kernel, (buffer, start)) = (context.build(source, "").kernel("k"), context.addressed_buffer(256));
    let part = sub_buffer(&context, &buffer, 0, 128).unwrap();
    assert_eq!(part.info::<u64>(ext::CL_MEM_DEVICE_ADDRESS_EXT), start + 128);
    check(cl!(clSetKernelArgDevicePointerEXT(kernel.raw, 0, start + 12)));
    check(kernel.set(1, &scalar(start + 128)));
    check(kernel.set(2, &scalar(0usize)));
    check(cl!(clSetKernelExecInfo(kernel.raw, ext::CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, 8, address(&start))));
    kernel.run(1, []);
    assert_eq!((buffer.read::<i32>()[3], part.read::<i32>()[0]), (1, 2));

    assert_eq!(
        [1, 2, 3].map(|index| cl!(clSetKernelArgDevicePointerEXT(kernel.raw, index, start))),
        [CL_INVALID_ARG_INDEX; 3]
    );
    let plain = context.buffer(&[0]);
    let asked = cl!(clGetMemObjectInfo(plain.raw, ext::CL_MEM_DEVICE_ADDRESS_EXT, 0, null_mut(), null_mut()));
    assert_eq!(asked, CL_INVALID_OPERATION);
}

#[test]
fn an_immutable_buffer_is_read_and_never_written() {
    let (context, values) = (Context::new(), [3, 4]);
    let make =
        |flags, host| create(|code| cl!(clCreateBuffer(context.raw, ext::CL_MEM_IMMUTABLE_EXT | flags, 8, host, code)));
    assert_eq!(make(0, null_mut()), Err(CL_INVALID_VALUE));
    assert_eq!(make(CL_MEM_COPY_HOST_PTR | CL_MEM_READ_WRITE, address(&values)), Err(CL_INVALID_VALUE));
    let fixed = context.adopt_memory(make(CL_MEM_COPY_HOST_PTR, address(&values)).unwrap());
    assert_eq!(sub_buffer(&context, &fixed, CL_MEM_WRITE_ONLY, 0).err(), Some(CL_INVALID_VALUE));

    let (queue, other) = (context.queue.raw, context.buffer(&[0, 0]));
    for target in [&fixed, &sub_buffer(&context, &fixed, 0, 0).unwrap()] {
        let refused = [
            enqueue!(clEnqueueWriteBuffer(queue, target.raw, CL_TRUE, 0, 4, address(&0))),
            enqueue!(clEnqueueCopyBuffer(queue, other.raw, target.raw, 0, 0, 4)),
            enqueue!(clEnqueueFillBuffer(queue, target.raw, address(&0), 4, 0, 4)),
        ];
        assert_eq!(refused.map(Result::err), [Some(CL_INVALID_OPERATION); 3]);
    }
    let source = "kernel void k(global int *o, constant int *a, global const int *b) { o[0] = a[0]; o[1] = b[1]; }";
    let kernel = context.build(source, "").kernel("k");
    assert_eq!(kernel.set(0, &object(&fixed)), CL_INVALID_ARG_VALUE);
    kernel.run(1, [object(&other), object(&fixed), object(&fixed)]);
    assert_eq!(other.read::<i32>(), values);
}

#[test]
fn a_volume_lies_in_a_buffer_of_the_size_that_it_requires() {
    let context = Context::new();
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_SIGNED_INT32 };
    let desc = |image_slice_pitch, buffer| cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE3D,
        image_width: 2,
        image_height: 2,
        image_depth: 3,
        image_array_size: 0,
        image_row_pitch: 12,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer,
    };
    let (own, wanted) = (context.raw, desc(36, null_mut()));
    let size: usize = info!(
        query,
        clGetImageRequirementsInfoEXT(own, null(), 0, &format, &wanted, ext::CL_IMAGE_REQUIREMENTS_SIZE_EXT)
    );
    let depth: u32 = info!(
        query,
        clGetImageRequirementsInfoEXT(own, null(), 0, null(), null(), ext::CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT)
    );
    assert_eq!((size, depth), (108, 2048));

    let make = |pitch, buffer: &Memory| {
        create(|code| cl!(clCreateImage(own, 0, &format, &desc(pitch, buffer.raw), null_mut(), code)))
    };
    let (buffer, mut texels) = (context.buffer(&Vec::from_iter(0..27)), [0; 12]);
    assert_eq!(make(36, &context.buffer(&[0; 26])), Err(CL_INVALID_IMAGE_SIZE));
    assert_eq!(make(37, &buffer), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
    let source = "kernel void k(global int *o, read_only image3d_t volume) {
        int i = get_global_id(0); o[i] = read_imagei(volume, (int4)(i % 2, i / 2 % 2, i / 4, 0)).x; }";
    let volume = context.adopt_memory(make(36, &buffer).unwrap());
    context.build(source, "").kernel("k").run(12, [output(&mut texels), object(&volume)]);
    assert_eq!(texels, [0, 1, 3, 4, 9, 10, 12, 13, 18, 19, 21, 22]);
}

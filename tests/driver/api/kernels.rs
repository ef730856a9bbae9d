//! Kernel objects, their arguments and the geometry of launches.

use std::ptr::null_mut;

use cl_sys::*;

use super::*;
use crate::client::*;

const SCALE: &str =
    "kernel void k(global int *restrict p, int n, local volatile float *t) { p[get_global_id(0)] *= n; }";

#[test]
fn bad_arguments_are_named() {
    let context = Context::new();
    let (kernel, buffer) = (context.build(SCALE, "").kernel("k"), context.buffer(&[1]));
    let image = context.image(CL_MEM_OBJECT_IMAGE1D, [CL_R, CL_FLOAT], [1; 3], &[0f32]);
    for (index, arg, code, words) in [
        (3, scalar(1), CL_INVALID_ARG_INDEX, "arg_index is 3"),
        (1, scalar(1i64), CL_INVALID_ARG_SIZE, "argument 1 ('n') of the kernel 'k': arg_size is 8, but must be 4"),
        (1, local(4), CL_INVALID_ARG_VALUE, "arg_value is NULL"),
        (0, scalar(12_345usize), CL_INVALID_MEM_OBJECT, "('p')"),
        (0, object(&image), CL_INVALID_MEM_OBJECT, "('p')"),
        (2, object(&buffer), CL_INVALID_ARG_VALUE, "must be NULL for local memory"),
    ] {
        assert_eq!(kernel.set(index, &arg), code);
        let message = context.messages();
        assert!(message.starts_with("clSetKernelArg: ") && message.contains(words), "{message}");
    }
    assert_eq!(kernel.try_run(1, [object(&buffer), scalar(2)]), Err(CL_INVALID_KERNEL_ARGS));
    assert!(context.messages().contains("argument 2 ('t') of the kernel 'k' has not been set"));
    assert_eq!(kernel.try_run(1, [object(&buffer), scalar(2), local(usize::MAX)]), Err(CL_OUT_OF_RESOURCES));
    drop(buffer);
    assert_eq!(kernel.enqueue(&context.queue, 1, &[]).err(), Some(CL_INVALID_KERNEL_ARGS));
    assert!(context.messages().contains("has been released"));
}

#[test]
fn a_launch_and_a_clone_keep_the_arguments_that_they_found() {
    let context = Context::new();
    let (kernel, buffer, gate) = (context.build(SCALE, "").kernel("k"), context.buffer(&[1]), context.user_event());
    kernel.run(1, [object(&buffer), scalar(2), local(4)]);
    kernel.enqueue(&context.queue, 1, &[&gate]).unwrap();
    let clone = Kernel::adopt(create(|code| cl!(clCloneKernel(kernel.raw, code))).unwrap(), &context);
    check(kernel.set(1, &scalar(100)));
    drop(kernel);
    gate.set(CL_COMPLETE);
    clone.run(1, []);
    assert_eq!(buffer.read::<i32>(), [8]);
}

#[test]
fn a_kernel_describes_its_arguments() {
    let kernel = Context::new().build(SCALE, "").kernel("k");
    for (index, name, type_name, space, qualifier) in [
        (0, "p", "int*", CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_TYPE_RESTRICT),
        (1, "n", "int", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_NONE),
        (2, "t", "float*", CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_TYPE_VOLATILE),
    ] {
        assert_eq!(info!(query_text, clGetKernelArgInfo(kernel.raw, index, CL_KERNEL_ARG_NAME)), name);
        assert_eq!(info!(query_text, clGetKernelArgInfo(kernel.raw, index, CL_KERNEL_ARG_TYPE_NAME)), type_name);
        let found: (u32, u64) = (
            info!(query, clGetKernelArgInfo(kernel.raw, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER)),
            info!(query, clGetKernelArgInfo(kernel.raw, index, CL_KERNEL_ARG_TYPE_QUALIFIER)),
        );
        assert_eq!(found, (space, qualifier));
    }
}

#[test]
fn geometry_is_checked() {
    let context = Context::new();
    let source = format!(
        "{INCREMENT} __attribute__((reqd_work_group_size(4, 1, 1))) kernel void four(global int *p) {{ *p = get_local_size(0); }}"
    );
    let program = context.build(source, "");
    let mut values = [0; 8];
    for (name, range, outcome) in [
        ("k", Range::new([1; 4]), Err(CL_INVALID_WORK_DIMENSION)),
        ("k", Range::new([8]).local([3]), Err(CL_INVALID_WORK_GROUP_SIZE)),
        ("k", Range::new([8]).local([0]), Err(CL_INVALID_WORK_GROUP_SIZE)),
        ("k", Range::new([4096, 2]).local([4096, 2]), Err(CL_INVALID_WORK_GROUP_SIZE)),
        ("k", Range::new([8192]).local([8192]), Err(CL_INVALID_WORK_ITEM_SIZE)),
        ("k", Range::new([8]).offset([usize::MAX - 3]), Err(CL_INVALID_GLOBAL_OFFSET)),
        ("k", Range::new([1 << 40; 2]), Err(CL_INVALID_GLOBAL_WORK_SIZE)),
        ("four", Range::new([8]).local([8]), Err(CL_INVALID_WORK_GROUP_SIZE)),
        ("k", Range::new([0, 5]), Ok(())),
        ("k", Range::new([3]).offset([5]), Ok(())),
        ("four", Range::new([8]), Ok(())),
    ] {
        assert_eq!(program.kernel(name).try_run(range.clone(), [output(&mut values)]), outcome, "{range:?}");
    }
    assert_eq!(values, [4, 0, 0, 0, 0, 1, 1, 1]);
}

#[test]
fn the_last_group_may_be_smaller_from_opencl_c_2_on() {
    let source = "kernel void k(global int *p) { p[get_global_id(0)] = get_local_size(0); }";
    let (context, mut sizes) = (Context::new(), [0; 8]);
    let range = || Range::new([8]).local([3]);
    context.build(source, "-cl-std=CL3.0").kernel("k").run(range(), [output(&mut sizes)]);
    assert_eq!(sizes, [3, 3, 3, 3, 3, 3, 2, 2]);
    let uniform = context.build(source, "-cl-std=CL3.0 -cl-uniform-work-group-size").kernel("k");
    assert_eq!(uniform.try_run(range(), [output(&mut sizes)]), Err(CL_INVALID_WORK_GROUP_SIZE));
}

#[test]
fn sub_group_queries_agree_with_the_kernel() {
    let source = "kernel void k(global ulong *p) { p[0] = get_max_sub_group_size(); p[1] = get_num_sub_groups(); }";
    let kernel = Context::new().build(source, "-cl-std=CL3.0").kernel("k");
    for local in [[1, 1], [32, 1], [10, 7]] {
        let mut seen = [0usize; 2];
        kernel.run(Range::new(local).local(local), [output(&mut seen)]);
        let ask = |name| -> usize {
            info!(query, clGetKernelSubGroupInfo(kernel.raw, null_mut(), name, 16, address(&local)))
        };
        assert_eq!([CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE].map(ask), seen);
    }
}

#[test]
fn a_launch_that_was_brief_and_turns_out_long_runs_each_item_once() {
    let source = "kernel void k(global uint *p, global int *steps) {
        for (int n = 0; n < *steps; n++) p[get_global_id(0)] = p[get_global_id(0)] * 5 + 1; }";
    let (kernel, mut values, mut expected) = (Context::new().build(source, "").kernel("k"), [0u32; 256], 0u32);
    for steps in [1, 1, 1, 1, 20_000, 1, 1, 1, 20_000] {
        kernel.run(Range::new([256]).local([16]), [output(&mut values), input(&[steps])]);
        expected = (0..steps).fold(expected, |value, _| value.wrapping_mul(5).wrapping_add(1));
        assert_eq!(values, [expected; 256]);
    }
}

#[test]
fn a_native_kernel_gets_a_copy_of_its_arguments_with_addresses_for_buffers() {
    #[repr(C)]
    struct Arguments {
        addend: i64,
        values: *mut c_void,
    }
    extern "C" fn add(arguments: *mut c_void) {
        // SAFETY: the driver passes the struct, with the address of a buffer of one `i64` in it.
        unsafe {
            let Arguments { addend, values } = arguments.cast::<Arguments>().read();
            *values.cast::<i64>() += addend;
        }
    }
    let context = Context::new();
    let (buffer, gate) = (context.buffer(&[40i64]), context.user_event());
    let mut arguments = Arguments { addend: 2, values: buffer.raw };
    let (queue, block, place) = (context.queue.raw, address(&arguments), address(&arguments.values).cast_const());
    enqueue!(clEnqueueNativeKernel(queue, Some(add), block, 16, 1, &buffer.raw, &place), after[&gate]).unwrap();
    arguments.addend = 0;
    gate.set(CL_COMPLETE);
    assert_eq!((buffer.read::<i64>(), arguments.values), (vec![42], buffer.raw));
}

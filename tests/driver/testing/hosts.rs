//! The checks that depend on what the host has done.

use std::ptr::{null, null_mut};

use cl_sys::*;

use super::*;
use crate::client::*;

pub fn buffer(context: &Context, flags: cl_mem_flags, bytes: usize, host: *mut c_void) -> Result<Memory, cl_int> {
    create(|error| cl!(clCreateBuffer(context.raw, flags, bytes, host, error))).map(|raw| context.adopt_memory(raw))
}

pub fn map(context: &Context, memory: &Memory, flags: cl_map_flags, offset: usize, bytes: usize) -> *mut i32 {
    let queue = context.queue.raw;
    create(|error| cl!(clEnqueueMapBuffer(queue, memory.raw, 1, flags, offset, bytes, 0, null(), null_mut(), error)))
        .unwrap()
        .cast()
}

pub fn unmap(context: &Context, memory: &Memory, address: *mut i32) {
    check(enqueue!(clEnqueueUnmapMemObject(context.queue.raw, memory.raw, address.cast())).unwrap().wait());
}

/// A kernel that doubles, whose read and whose write are in this line and the next.
fn doubling(context: &Context, line: usize) -> Kernel {
    let source = "kernel void k(global int *to, global int *from) { int x = from[get_global_id(0)];\n to[get_global_id(0)] = 2 * x; }";
    context.build("\n".repeat(line - 1) + source, "").kernel("k")
}

pub fn errors(lines: &[usize], kind: &str) -> BTreeSet<(usize, String)> {
    lines.iter().map(|&line| (line, kind.to_owned())).collect()
}

#[test]
fn flags_and_mappings_limit_kernels() {
    let outcome = host(|| {
        let (context, mut zeros) = (Context::new(), [0; 8]);
        let [input, output, both] = [CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE]
            .map(|flags| buffer(&context, flags | CL_MEM_COPY_HOST_PTR, 32, room(&mut zeros)).unwrap());
        let run = |line, to: &Memory, from: &Memory| doubling(&context, line).run(4, [object(to), object(from)]);
        run(10, &output, &input);
        run(20, &input, &output);
        let address = map(&context, &both, CL_MAP_READ, 0, 32);
        run(30, &both, &both);
        unmap(&context, &both, address);
        let addresses = [16, 12].map(|offset| {
            let address = map(&context, &both, CL_MAP_WRITE, offset, 4);
            run(offset * 10, &output, &both);
            address
        });
        addresses.into_iter().for_each(|address| unmap(&context, &both, address));
        run(50, &both, &both);
    })
    .run(&["--check"]);
    assert_eq!(outcome.errors(), errors(&[20, 21, 31, 120], "access"), "{}", outcome.stderr);
    outcome.says("write of 4 bytes in the buffer 'to' (32 bytes), which was made with CL_MEM_READ_ONLY");
    outcome.says("while the host has it mapped for writing");
}

#[test]
fn writes_of_the_host_and_of_earlier_kernels_set_memory() {
    let outcome = host(|| {
        let context = Context::new();
        let [a, b, c, d] = [(); 4].map(|()| buffer(&context, 0, 64, null_mut()).unwrap());
        let (queue, sink) = (context.queue.raw, context.buffer(&[0; 16]));
        let run = |line, items: usize, to: &Memory, from: &Memory| {
            doubling(&context, line).run(items, [object(to), object(from)])
        };
        enqueue!(clEnqueueWriteBuffer(queue, a.raw, 1, 0, 16, room(&mut [1; 4]))).unwrap();
        enqueue!(clEnqueueFillBuffer(queue, a.raw, room(&mut 1), 4, 16, 16)).unwrap();
        run(10, 8, &b, &a);
        run(20, 8, &sink, &b);
        run(30, 9, &sink, &b);
        enqueue!(clEnqueueCopyBuffer(queue, a.raw, c.raw, 0, 0, 64)).unwrap();
        run(40, 8, &sink, &c);
        run(50, 9, &sink, &c);
        unmap(&context, &d, map(&context, &d, CL_MAP_WRITE, 0, 64));
        run(60, 16, &sink, &d);
        let patch = "kernel void k(global int *p) { int i = get_global_id(0); p[i] = i < 10 ? i : p[i]; }";
        context.build(patch, "").kernel("k").run(16, [object(&b)]);
        run(70, 10, &sink, &b);
        run(80, 11, &sink, &b);
    })
    .run(&["--check"]);
    assert_eq!(outcome.errors(), errors(&[31, 51, 81], "uninitialised"), "{}", outcome.stderr);
    outcome.says("an unset value from the buffer 'from' (64 bytes) is written to global memory");
}

#[test]
fn aliases_sub_buffers_images_and_svm_are_understood() {
    let source = "kernel void shift(global int *to, global const int *from) {
        to[get_global_id(0)] = from[get_global_id(0) + 1] + 1; }
        kernel void paint(write_only image2d_t to, read_only image2d_t from) {
            int2 at = (int2)(get_global_id(0), 0);
            float4 clamped = read_imagef(from, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST, at - 1);
            write_imagef(to, at, clamped); }
        kernel void follow(global ulong *links) {
            ((global int *)links[0])[get_global_id(0)] = 1; }";
    let outcome = host(|| {
        let context = Context::new();
        let (program, whole) = (context.build(source, "-cl-std=CL3.0"), context.buffer(&[0; 64]));
        program.kernel("shift").run(8, [object(&whole), object(&whole)]);
        let mut region = cl_buffer_region { origin: 128, size: 32 };
        let part = create(|error| {
            cl!(clCreateSubBuffer(whole.raw, 0, CL_BUFFER_CREATE_TYPE_REGION, room(&mut region), error))
        });
        doubling(&context, 20).run(9, [object(&context.adopt_memory(part.unwrap())), input(&[0; 9])]);
        let [to, from] =
            [(); 2].map(|()| context.image(CL_MEM_OBJECT_IMAGE2D, [CL_R, CL_FLOAT], [4, 1, 1], &[0f32; 4]));
        program.kernel("paint").run(5, [object(&to), object(&from)]);
        let shared = cl!(clSVMAlloc(context.raw, CL_MEM_READ_WRITE, 16, 0));
        program.kernel("follow").run(5, [input(&[shared as u64])]);
        let kernel = doubling(&context, 30);
        check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, shared.byte_add(8))));
        check(kernel.set(1, &object(&whole)));
        check(kernel.enqueue(&context.queue, 3, &[]).unwrap().wait());
    })
    .run(&["--check"]);
    let expected = &errors(&[2], "data-race") | &errors(&[6, 8, 21, 31], "out-of-bounds");
    assert_eq!(outcome.errors(), expected, "{}", outcome.stderr);
    outcome.says("write at (4, 0) is outside the image 'to', whose size is (4, 1)");
    outcome.says("at offset 16 is past the end of the buffer 'to' (16 bytes)");
}

#[test]
fn flags_mappings_and_the_end_of_svm_limit_kernels() {
    let outcome = host(|| {
        let context = Context::new();
        let queue = context.queue.raw;
        let [input, output, both, fine] =
            [CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE, CL_MEM_SVM_FINE_GRAIN_BUFFER]
                .map(|flags| cl!(clSVMAlloc(context.raw, flags, 16, 0)));
        // Each address is first an argument, and five lines later a number in a buffer.
        let run = |line, to: *mut c_void, from: *mut c_void| {
            let kernel = doubling(&context, line);
            (0..).zip([to, from]).for_each(|(index, at)| check(cl!(clSetKernelArgSVMPointer(kernel.raw, index, at))));
            check(kernel.enqueue(&context.queue, 4, &[]).unwrap().wait());
            let source = "kernel void k(global ulong *links) { int x = *(global int *)links[1];\n *(global int *)links[0] = x; }";
            let links = context.buffer(&[to as u64, from as u64]);
            context.build("\n".repeat(line + 4) + source, "").kernel("k").run(1, [object(&links)]);
        };
        run(10, output, input);
        run(20, input, output);
        for shared in [both, fine] {
            enqueue!(clEnqueueSVMMap(queue, 1, CL_MAP_READ, shared, 16)).unwrap();
        }
        run(30, both, both);
        run(40, fine, fine);
        enqueue!(clEnqueueSVMUnmap(queue, both)).unwrap();
        run(50, both, both);
        cl!(clSVMFree(context.raw, both));
        run(60, cl!(clSVMAlloc(context.raw, CL_MEM_READ_WRITE, 16, 0)), both);
    })
    .run(&["--check"]);
    assert_eq!(outcome.errors(), errors(&[20, 21, 25, 26, 31, 36, 60, 65], "access"), "{}", outcome.stderr);
    outcome.says("read of 4 bytes in the buffer 'from' (16 bytes), which has been freed");
    outcome.says("write of 4 bytes at offset 0 of an allocation (16 bytes), which was made with CL_MEM_READ_ONLY");
}

#[test]
fn failing_calls_and_leaks_are_notes() {
    let outcome = host(|| {
        let context = Context::new();
        assert_eq!(doubling(&context, 1).set(0, &scalar(1)), CL_INVALID_ARG_SIZE);
        create(|error| cl!(clCreateBuffer(context.raw, 0, 4, null_mut(), error))).unwrap();
        let released = context.buffer(&[0]).raw;
        assert_eq!(cl!(clReleaseMemObject(released)), CL_INVALID_MEM_OBJECT);
    })
    .run(&["--check=api"])
    .passes();
    outcome.says(
        "note[api]: clSetKernelArg fails with CL_INVALID_ARG_SIZE: argument 0 ('to') of the kernel 'k': arg_size is 4",
    );
    outcome.says("note[api]: clReleaseMemObject fails with CL_INVALID_MEM_OBJECT");
    outcome.says("note[api]: the process ends without releasing 1 memory object\n");
}

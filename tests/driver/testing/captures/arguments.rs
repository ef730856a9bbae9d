//! Each kind of argument, and the memory that it leads to.

use std::ptr::{null, null_mut};

use cl_sys::*;
use cranecl::runtime::capture::BlockKind;

use super::{Desk, EQUAL, host};
use crate::client::extensions::*;
use crate::client::*;
use crate::testing::room;

fn part(context: &Context, whole: &Memory, origin: usize, size: usize) -> Memory {
    let (kind, mut region) = (CL_BUFFER_CREATE_TYPE_REGION, [origin, size]);
    // SAFETY: the region is of this kind.
    context
        .adopt_memory(create(|code| unsafe { clCreateSubBuffer(whole.raw, 0, kind, room(&mut region), code) }).unwrap())
}

#[test]
fn values_null_pointers_and_objects_that_overlap() {
    let host = host(|| {
        let source = "typedef struct { char tag; long scale; } Step;
            kernel void k(global int *a, global int *same, global int *b, global int *none,
                          local int *l, Step s, int3 v) {
                l[255] = s.tag * s.scale + v.z + !none;
                a[32] = l[255];
                same[33] = same[32] + 1;
                b[63] = b[0] + b[1];
            }";
        let context = Context::new();
        let whole = context.buffer(&[0; 1024]);
        let (a, b) = (part(&context, &whole, 128, 256), part(&context, &whole, 256, 256));
        let values = [scalar(0_usize), local(1024), scalar([3_i64, 5]), scalar([0, 0, 4, 0])];
        context.build(source, "").kernel("k").run(1, [object(&a), object(&a), object(&b)].into_iter().chain(values));
    });
    let desk = Desk::new();
    desk.run(&host, &["--capture", "k"]).passes();
    let (blocks, mut expected) = (desk.load("k-1.capture").blocks, [0; 96]);
    (expected[32], expected[33], expected[95]) = (20, 21, 41);
    assert_eq!((blocks.len(), blocks[0].output()), (1, bytes_of(&expected)));
    desk.replays_everywhere("k-1.capture");
}

#[test]
fn buffers_that_overlap_in_the_memory_of_the_host() {
    let host = host(|| {
        let (context, mut memory) = (Context::new(), [1, 2, 3, 4, 5]);
        let [a, b] = [0, 1].map(|first| {
            let start = room(&mut memory[first..]);
            // SAFETY: the array outlives the buffer.
            context.adopt_memory(
                create(|code| unsafe { clCreateBuffer(context.raw, CL_MEM_USE_HOST_PTR, 16, start, code) }).unwrap(),
            )
        });
        let source = "kernel void k(global int *a, global int *b) { a[1] = 20; b[3] = b[0] + a[0]; }";
        context.build(source, "").kernel("k").run(1, [object(&a), object(&b)]);
    });
    let desk = Desk::new();
    desk.run(&host, &["--capture", "k"]).passes();
    assert_eq!(desk.load("k-1.capture").blocks[0].output(), bytes_of(&[1, 20, 3, 4, 21]));
    desk.replays_everywhere("k-1.capture");
}

#[test]
fn images_and_samplers() {
    let host = host(|| {
        let source =
            "kernel void k(read_only image3d_t cube, read_only image1d_buffer_t row, read_only image1d_array_t rows,
                                    write_only image2d_t out, sampler_t s) {
                int x = get_global_id(0), y = get_global_id(1);
                float4 sum = read_imagef(cube, s, (float4)(1.5f, 0.25f, 0.75f, 0)) + read_imagef(row, x);
                write_imagef(out, (int2)(x, y), sum + read_imagef(rows, (int2)(x, y)) + NUDGE * (x & y));
            }";
        let (context, format) = (Context::new(), [CL_R, CL_FLOAT]);
        let cube = context.image(CL_MEM_OBJECT_IMAGE3D, format, [2; 3], &[0_f32, 0., 0., 0., 1., 3., 0., 0.]);
        let row = context.image(CL_MEM_OBJECT_IMAGE1D_BUFFER, format, [2, 1, 1], &[10_f32, 20.]);
        let rows = context.image(CL_MEM_OBJECT_IMAGE1D_ARRAY, format, [2, 2, 1], &[100_f32, 200., 300., 400.]);
        let out = context.image(CL_MEM_OBJECT_IMAGE2D, format, [2, 2, 1], &[0_f32; 4]);
        let sampler = context.sampler(true, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR);
        let arguments = [object(&cube), object(&row), object(&rows), object(&out), object(&sampler)];
        context.build(source, "-DNUDGE=0").kernel("k").run([2, 2], arguments);
        assert_eq!(out.read_image::<f32>([2, 2, 1]), [112., 222., 312., 422.]);
    });
    let desk = Desk::new();
    desk.run(&host, &["--capture", "k"]).passes();
    desk.replays_everywhere("k-1.capture");
    let edited = desk.replay(&["k-1.capture", "--build-options", "-UNUDGE -DNUDGE=1"]).passes();
    edited.prints("argument 3 'out': 1 of 4 elements, by up to 32768 ulps");
    edited.prints("out(1, 1)     422.0     423.0  32768 ulps");
}

#[test]
fn pointers_inside_svm_usm_and_addressed_buffers_follow_their_targets() {
    let host = host(|| {
        let source = "typedef struct Node { global struct Node *next; long value; } Node;
            typedef struct { global Node *last; } Ends;
            kernel void k(global Node *first, Ends ends) {
                long sum = 0;
                for (global Node *node = first; node; node = node->next) node->value = sum += node->value + STEP;
                ends.last->next = first;
            }";
        let context = Context::new();
        let (kernel, (addressed, last)) =
            (context.build(source, "-cl-std=CL3.0 -DSTEP=0").kernel("k"), context.addressed_buffer(16));
        let queue = context.queue.raw;
        // SAFETY: each allocation has room for its nodes, and all copies block.
        unsafe {
            let svm = clSVMAlloc(context.raw, CL_MEM_READ_WRITE, 32, 0);
            let usm = create(|code| clDeviceMemAllocINTEL(context.raw, device(), null(), 16, 0, code)).unwrap();
            let _unreached = clSVMAlloc(context.raw, CL_MEM_READ_WRITE, 64, 0);
            check(clEnqueueSVMMemcpy(queue, 1, svm, room(&mut [0, 0, usm as u64, 1]), 32, 0, null(), null_mut()));
            check(clEnqueueMemcpyINTEL(queue, 1, usm, room(&mut [last, 20]), 16, 0, null(), null_mut()));
            check(clEnqueueWriteBuffer(queue, addressed.raw, 1, 0, 16, room(&mut [0_u64, 300]), 0, null(), null_mut()));
            check(clSetKernelArgSVMPointer(kernel.raw, 0, svm.byte_add(16)));
            check(kernel.set(1, &scalar(last)));
            assert_eq!(kernel.enqueue(&context.queue, 1, &[]).unwrap().wait(), CL_COMPLETE);
            assert_eq!(addressed.read::<u64>(), [svm as u64 + 16, 321]);
        }
    });
    let desk = Desk::new();
    assert!(!desk.run(&host, &["--capture", "k"]).passes().stderr.contains("warning"));
    let kinds = Vec::from_iter(desk.load("k-1.capture").blocks.into_iter().map(|block| block.kind));
    assert!(kinds.len() == 3 && kinds.contains(&BlockKind::DeviceUsm) && kinds.contains(&BlockKind::Addressed));
    desk.replays_everywhere("k-1.capture");
    let edited = desk.replay(&["k-1.capture", "--build-options=-USTEP -DSTEP=1"]).passes();
    ["first[0].value         1         2", "USM at 0x"].into_iter().for_each(|text| edited.prints(text));
}

#[test]
fn variables_have_the_values_that_earlier_launches_left() {
    let host = host(|| {
        let source = "constant int table[] = {5, 6, 7};
            constant int *global cursor = table;
            static global int total;
            kernel void k(global int *out) { static global int calls; *out = (total += *cursor++) + 100 * ++calls; }";
        let (kernel, mut out) = (Context::new().build(source, "-cl-std=CL3.0").kernel("k"), [0]);
        (0..3).for_each(|_| kernel.run(1, [output(&mut out)]));
        assert_eq!(out, [318]);
    });
    let desk = Desk::new();
    desk.run(&host, &["--capture", "k,k:3"]).passes();
    desk.replays_everywhere("k-1.capture");
    desk.replay(&["k-3.capture", "--check", "--coverage", "lcov.info"]).passes().prints(EQUAL);
    let elsewhere = desk.replay(&["k-3.capture", "--on", &super::library()]).exits(3);
    elsewhere.says("earlier launches have changed the variable");
    elsewhere.prints(EQUAL);
}

#[test]
fn a_kernel_that_enqueues_gets_its_queues() {
    let host = host(|| {
        let source = "kernel void k(global int *out, queue_t own) {
                enqueue_kernel(own, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ out[0] = 1; });
                enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ out[1] = 2; });
            }";
        let context = Context::new();
        let [_default, own] = [true, false].map(|is_default| context.device_queue(is_default, None));
        context.build(source, "-cl-std=CL2.0").kernel("k").run(1, [input(&[0; 2]), object(&own)]);
    });
    let desk = Desk::new();
    desk.run(&host, &["--capture", "k"]).passes();
    assert_eq!(desk.load("k-1.capture").blocks[0].output(), bytes_of(&[1, 2]));
    desk.replays_everywhere("k-1.capture");
}

#[test]
fn what_cannot_be_captured_is_said() {
    let host = host(|| {
        let source = "typedef struct { int n; global int *p; } Span;
            kernel void piped(write_only pipe int p) { int one = 1; write_pipe(p, &one); }
            kernel void system(global int *p) { *p = 1; }
            kernel void inner(Span s) { *s.p = 1; }";
        let (context, mut word) = (Context::new(), 0);
        let (program, address) = (context.build(source, "-cl-std=CL3.0"), room(&mut word));
        program.kernel("piped").run(1, [object(&context.pipe(4, 4))]);
        program.kernel("inner").run(1, [scalar([0, address as u64])]);
        let system = program.kernel("system");
        // SAFETY: the word outlives the launch.
        check(unsafe { clSetKernelArgSVMPointer(system.raw, 0, address) });
        system.run(1, []);
    });
    let desk = Desk::new();
    let run = desk.run(&host, &["--capture", "piped,system,inner"]).passes();
    run.says("the kernel 'piped' is not captured: argument 0 ('p') is a pipe");
    run.says("the kernel 'system' is not captured: argument 0 ('p') points to the host's own memory");
    run.says("warning: the pointer s.p leads outside SVM");
    assert_eq!(desk.names_in("."), ["inner-1.capture"]);
}

#[test]
fn no_large_allocation_has_an_address_that_small_integers_could_form() {
    let host = host(|| {
        const SIZE: usize = 30 << 20;
        let context = Context::new();
        // Together they span more than 4 GiB, of which nothing is touched.
        for _ in 0..150 {
            // SAFETY: it takes only a handle and numbers.
            let start = unsafe { clSVMAlloc(context.raw, CL_MEM_READ_WRITE, SIZE, 0) } as usize;
            assert!([start, start + SIZE].iter().all(|&address| (address as i32).unsigned_abs() > 100_000_000));
        }
    });
    Desk::new().run(&host, &["--capture", "k"]).passes();
}

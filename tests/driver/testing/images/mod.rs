//! The checks of images.

use std::ptr::{null, null_mut};

use cl_sys::*;

use super::kernels::{marks, program_of, ways};
use super::*;
use crate::client::*;

const KERNELS: &str = include_str!("kernels.cl");

pub fn new_image(
    context: &Context,
    kind: cl_mem_object_type,
    order: u32,
    [width, height, layers]: [usize; 3],
) -> Memory {
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: CL_FLOAT };
    // SAFETY: the struct holds only numbers and a handle, which may all be zero.
    let empty: cl_image_desc = unsafe { std::mem::zeroed() };
    let shape =
        cl_image_desc { image_type: kind, image_width: width, image_height: height, image_array_size: layers, ..empty };
    context.adopt_memory(create(|code| cl!(clCreateImage(context.raw, 0, &format, &shape, null_mut(), code))).unwrap())
}

#[test]
fn exactly_the_marked_lines_have_findings() {
    let host = host(|| {
        let context = Context::new();
        let program = program_of(&context, KERNELS);
        for (name, _) in KERNELS.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split_once(')')) {
            let set = context.image(
                CL_MEM_OBJECT_IMAGE2D,
                [CL_RGBA, CL_FLOAT],
                [8, 8, 1],
                &(0..256).map(|n| n as f32).collect::<Vec<_>>(),
            );
            let bytes = context.image(CL_MEM_OBJECT_IMAGE2D, [CL_R, CL_UNSIGNED_INT8], [8, 8, 1], &[200_u8; 64]);
            let [a, b] = [(); 2].map(|()| new_image(&context, CL_MEM_OBJECT_IMAGE2D, CL_RGBA, [8, 8, 0]));
            let out = context.buffer(&[0_f32; 64]);
            let args = [&set, &bytes, &a, &b, &b, &set, &out].map(|memory| object(memory));
            program.kernel(name).run(Range::new([8, 8]).local([4, 4]), args);
        }
    });
    for way in ways() {
        let outcome = host.run_with(&["--check"], &[way]);
        assert_eq!(outcome.errors(), marks(KERNELS), "{way:?}\n{}", outcome.stderr);
        outcome.says("with the wrong type: its format needs read_imageui");
    }
}

#[test]
fn alpha_may_be_unset_in_any_order_of_channels() {
    let host = host(|| {
        let context = Context::new();
        let source = "kernel void k(write_only image2d_t to) { float4 c; c.x = 1; write_imagef(to, (int2)0, c); }";
        for order in [CL_RGBA, CL_BGRA, CL_ARGB] {
            let image = context.image(CL_MEM_OBJECT_IMAGE2D, [order, CL_UNORM_INT8], [1, 1, 1], &[0_u8; 4]);
            context.build(source, "").kernel("k").run(1, [object(&image)]);
        }
    });
    host.run(&["--check"]).passes();
}

#[test]
fn what_hosts_and_kernels_have_written_is_set_in_later_launches() {
    let source =
        "kernel void write(write_only image2d_array_t to) { write_imagef(to, (int4)(get_global_id(0), 1, 2, 0), 1); }
        #define TEXEL(x, y, layer) read_imagef(from, (int4)(x, y, layer, 0)).s0
        kernel void read(read_only image2d_array_t from, global int *out) {
            if (TEXEL(3, 1, 2) > 5) *out = 1;
            if (TEXEL(4, 1, 2) > 5) *out = 1; // uninitialised
            if (TEXEL(3, 1, 1) > 5) *out = 1; // uninitialised
            if (TEXEL(2, 2, 0) > 5) *out = 1;
            if (TEXEL(2, 0, 0) > 5) *out = 1; // uninitialised
        }";
    let host = host(|| {
        let context = Context::new();
        let (program, image) =
            (context.build(source, ""), new_image(&context, CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_R, [5, 3, 3]));
        program.kernel("write").run(4, [object(&image)]);
        let (colour, origin, region) = ([1_f32; 4], [1, 1, 0], [2, 2, 1]);
        let (queue, colour) = (context.queue.raw, colour.as_ptr().cast());
        check(cl!(clEnqueueFillImage(
            queue,
            image.raw,
            colour,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            null(),
            null_mut()
        )));
        program.kernel("read").run(1, [object(&image), output(&mut [0])]);
    });
    let outcome = host.run(&["--check"]);
    assert_eq!(outcome.errors(), marks(source), "{}", outcome.stderr);
}

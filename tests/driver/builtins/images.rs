//! Images: each format's conversions, and the specification's formulas for addressing and filtering.

use cl_sys::*;

use super::precision::Precision::{Float, Half};
use super::scalar::Scalar::{self, Real, Signed, Unsigned};
use crate::client::{Context, input, object, output};
use crate::toolchain::clang_spirv;

const CL_ABGR: u32 = 0x10c3;

/// A channel order, with the channel that holds each of red, green, blue and alpha.
type Order = (u32, [Option<usize>; 4]);

const R: Order = (CL_R, [Some(0), None, None, None]);
const RG: Order = (CL_RG, [Some(0), Some(1), None, None]);
const RGBA: Order = (CL_RGBA, [Some(0), Some(1), Some(2), Some(3)]);
const SRGBA: Order = (CL_sRGBA, RGBA.1);
const OTHER_ORDERS: [Order; 6] = [
    (CL_A, [None, None, None, Some(0)]),
    (CL_BGRA, [Some(2), Some(1), Some(0), Some(3)]),
    (CL_ARGB, [Some(1), Some(2), Some(3), Some(0)]),
    (CL_ABGR, [Some(3), Some(2), Some(1), Some(0)]),
    (CL_LUMINANCE, [Some(0), Some(0), Some(0), None]),
    (CL_INTENSITY, [Some(0); 4]),
];

/// A data type, how it is stored, and the letters of the functions that access it.
type DataType = (u32, Scalar, &'static str);

const DATA_TYPES: [DataType; 12] = [
    (CL_UNORM_INT8, Unsigned(8), "f"),
    (CL_UNORM_INT16, Unsigned(16), "f"),
    (CL_SNORM_INT8, Signed(8), "f"),
    (CL_SNORM_INT16, Signed(16), "f"),
    (CL_HALF_FLOAT, Real(Half), "f"),
    (CL_FLOAT, Real(Float), "f"),
    (CL_UNSIGNED_INT8, Unsigned(8), "ui"),
    (CL_UNSIGNED_INT16, Unsigned(16), "ui"),
    (CL_UNSIGNED_INT32, Unsigned(32), "ui"),
    (CL_SIGNED_INT8, Signed(8), "i"),
    (CL_SIGNED_INT16, Signed(16), "i"),
    (CL_SIGNED_INT32, Signed(32), "i"),
];

fn channel_value((_, stored, letters): DataType, bits: u64) -> f64 {
    match stored {
        Real(precision) => precision.decode(bits),
        _ if letters == "f" => (stored.value(bits) as f64 / stored.saturate(i128::MAX) as f64).max(-1.0),
        _ => stored.value(bits) as f64,
    }
}

#[test]
fn each_format_reads_as_specified_and_writes_back_what_it_read() {
    const TEXELS: usize = 300;
    let (context, mut random) = (Context::new(), fastrand::Rng::with_seed(9));
    let copy = |letters| {
        format!(
            "kernel void copy_{letters}(read_only image2d_t from, write_only image2d_t to, global double4 *out) {{
                int2 at = (int2)(get_global_id(0), get_global_id(1));
                out[at.y * 100 + at.x] = convert_double4(read_image{letters}(from, at));
                write_image{letters}(to, at, read_image{letters}(from, at));
            }}"
        )
    };
    let program = context.build(["f", "i", "ui"].map(copy).concat(), "");
    let common = DATA_TYPES.into_iter().flat_map(|data_type| [R, RG, RGBA].map(|order| (order, data_type)));
    for (order, data_type) in common.chain(OTHER_ORDERS.into_iter().chain([SRGBA]).map(|order| (order, DATA_TYPES[0])))
    {
        let (channels, (code, stored, letters)) = (order.1.into_iter().flatten().max().unwrap() + 1, data_type);
        let randoms = std::iter::repeat_with(|| stored.random(&mut random));
        let bits: Vec<u64> = stored.landmarks().into_iter().chain(randoms).take(TEXELS * channels).collect();
        let [from, to] = [stored.pack(bits.iter().copied()), stored.pack(bits.iter().map(|_| 0))]
            .map(|bytes| context.image(CL_MEM_OBJECT_IMAGE2D, [order.0, code], [100, 3, 1], &bytes));
        let mut colours = vec![[0.0; 4]; TEXELS];
        program.kernel(&format!("copy_{letters}")).run([100, 3], [object(&from), object(&to), output(&mut colours)]);
        for (colour, texel) in colours.into_iter().zip(bits.chunks(channels)) {
            for (component, got) in colour.into_iter().enumerate() {
                let wanted = match order.1[component].map(|channel| channel_value(data_type, texel[channel])) {
                    None => f64::from(component == 3),
                    Some(c) if order == SRGBA && component < 3 && c > 0.04045 => ((c + 0.055) / 1.055).powf(2.4),
                    Some(c) if order == SRGBA && component < 3 => c / 12.92,
                    Some(c) => c,
                };
                let allowed = if order == SRGBA { 32.0 } else { f64::from(letters == "f") * 1.5 };
                assert!(Float.error(got, wanted) <= allowed, "{order:x?} {data_type:x?} {texel:x?}: {got}");
            }
        }
        for (got, &wanted) in stored.unpack(&to.read_image([100, 3, 1])).zip(&bits) {
            let error = Float.error(channel_value(data_type, got), channel_value(data_type, wanted));
            assert_eq!(error, 0.0, "{order:x?} {data_type:x?} {wanted:#x} is written as {got:#x}");
        }
    }
}

#[test]
fn writes_saturate_and_stay_inside_the_image() {
    let source = "kernel void k(write_only image1d_t unorm, write_only image1d_t snorm, read_write image1d_t whole) {
        int x = (int)get_global_id(0) - 1;
        write_imagef(unorm, x, (float4)(-3, 0.5f, 7, NAN));
        write_imagef(snorm, x, (float4)(-3, 0.5f, 7, NAN));
        write_imagei(whole, x, read_imagei(whole, x) * (int4)(-300, -5, 5, 300));
    }";
    let context = Context::new();
    let images = [CL_UNORM_INT8, CL_SNORM_INT8, CL_SIGNED_INT8]
        .map(|data_type| context.image(CL_MEM_OBJECT_IMAGE1D, [CL_RGBA, data_type], [1; 3], &[1_i8; 4]));
    context.build(source, "-cl-std=CL3.0").kernel("k").run(40, images.iter().map(|image| object(image)));
    let written = images.map(|image| image.read_image::<i8>([1; 3]));
    assert_eq!(written, [[0, -128, -1, 0], [-127, 64, 127, 0], [-128, -5, 5, 127]]);
}

#[test]
fn halves_are_written_from_source_and_from_spirv() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global const half4 *in, write_only image2d_t same, write_only image2d_t wide, write_only image2d_t unorm) {
            int2 at = (int2)(get_global_id(0), 0);
            write_imageh(same, at, in[at.x]);
            write_imageh(wide, at, in[at.x]);
            write_imageh(unorm, at, in[at.x]);
        }";
    let reals = [-2.5, 0.25, 0.5, 65504.0, 2.0_f32.powi(-24), -0.0, 1.0, f32::INFINITY];
    let (context, halves, size) = (Context::new(), reals.map(half::f16::from_f32), [2, 1, 1]);
    for program in [context.source(source), context.spirv(&clang_spirv(source, "")).unwrap()] {
        let [same, wide, unorm] =
            [(CL_HALF_FLOAT, 16), (CL_FLOAT, 32), (CL_UNORM_INT8, 8)].map(|(data_type, bytes)| {
                context.image(CL_MEM_OBJECT_IMAGE2D, [CL_RGBA, data_type], size, &vec![7_u8; bytes])
            });
        program.built("").kernel("k").run(2, [input(&halves), object(&same), object(&wide), object(&unorm)]);
        assert_eq!(same.read_image::<u16>(size), halves.map(half::f16::to_bits));
        assert_eq!(wide.read_image::<u32>(size), reals.map(f32::to_bits));
        assert_eq!(unorm.read_image::<u8>(size), [0, 64, 128, 255, 0, 0, 255, 255]);
    }
}

/// The texels along one axis that a sample takes, with their weights. `None` is the border.
fn taps(coordinate: f64, size: usize, (normalized, mode, filter): (bool, u32, u32)) -> Vec<(Option<usize>, f64)> {
    let folded = match mode {
        CL_ADDRESS_REPEAT => coordinate - coordinate.floor(),
        CL_ADDRESS_MIRRORED_REPEAT => (coordinate - 2.0 * (coordinate / 2.0).round_ties_even()).abs(),
        _ => coordinate,
    };
    let u = if normalized { folded * size as f64 } else { folded };
    let address = |index: f64| match mode {
        CL_ADDRESS_REPEAT => Some(index.rem_euclid(size as f64) as usize),
        CL_ADDRESS_CLAMP => (0.0..size as f64).contains(&index).then_some(index as usize),
        _ => Some((index as usize).min(size - 1)),
    };
    let (below, weight) = ((u - 0.5).floor(), (u - 0.5).rem_euclid(1.0));
    match filter {
        CL_FILTER_NEAREST => vec![(address(u.floor()), 1.0)],
        _ => vec![(address(below), 1.0 - weight), (address(below + 1.0), weight)],
    }
}

#[test]
fn samplers_follow_the_formulas_in_every_shape() {
    let shapes = [
        ("1d", CL_MEM_OBJECT_IMAGE1D, "x", 1, [5, 1, 1]),
        ("1d_array", CL_MEM_OBJECT_IMAGE1D_ARRAY, "xy", 1, [5, 3, 1]),
        ("2d", CL_MEM_OBJECT_IMAGE2D, "xy", 2, [5, 3, 1]),
        ("2d_array_depth", CL_MEM_OBJECT_IMAGE2D_ARRAY, "xyzw", 2, [5, 3, 4]),
        ("3d", CL_MEM_OBJECT_IMAGE3D, "xyzw", 3, [5, 3, 4]),
    ];
    let modes = [CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT];
    let modes = modes.map(|mode| (true, mode)).into_iter().chain([(false, modes[0]), (false, modes[1])]);
    let settings: Vec<_> = modes
        .flat_map(|(normalized, mode)| [CL_FILTER_NEAREST, CL_FILTER_LINEAR].map(|filter| (normalized, mode, filter)))
        .collect();
    let (context, mut random) = (Context::new(), fastrand::Rng::with_seed(10));
    for (shape, kind, swizzle, dimensions, size) in shapes {
        let source = format!(
            "kernel void k(global float2 *out, global const float4 *at, image{shape}_t image, sampler_t sampler) {{
                size_t i = get_global_id(0);
                out[i].x = ((float4)read_imagef(image, sampler, at[i].{swizzle})).x;
                out[i].y = ((float4)read_imagef(image, sampler, convert_int4_rtn(at[i]).{swizzle})).x;
            }}"
        );
        let kernel = context.build(source, "-cl-std=CL3.0").kernel("k");
        let texels: Vec<f32> = (0..size.iter().product()).map(|_| random.f32()).collect();
        let image =
            context.image(kind, [if shape.ends_with("depth") { CL_DEPTH } else { CL_R }, CL_FLOAT], size, &texels);
        for &setting in &settings {
            let sample = |at: [f32; 4]| {
                (0..3).rev().fold(vec![(Some(0), 1.0)], |outer, axis| {
                    let layer = vec![(Some((at[axis].round_ties_even() as usize).min(size[axis] - 1)), 1.0)];
                    let inner = if axis < dimensions { taps(at[axis].into(), size[axis], setting) } else { layer };
                    let combine = |(row, share): (Option<usize>, f64), (index, weight): (Option<usize>, f64)| {
                        (row.zip(index).map(|(row, index)| row * size[axis] + index), share * weight)
                    };
                    outer.into_iter().flat_map(|row| inner.iter().map(move |&tap| combine(row, tap))).collect()
                })
            };
            let value = |at| {
                sample(at)
                    .into_iter()
                    .map(|(index, weight)| index.map_or(0.0, |index| f64::from(texels[index]) * weight))
                    .sum::<f64>()
            };
            let points: Vec<[f32; 4]> = (0..200)
                .map(|_| [0; 4].map(|_| random.i32(-40..90) as f32 / if setting.0 { 32.0 } else { 16.0 }))
                .collect();
            let (mut out, sampler) =
                (vec![[0.0_f32; 2]; points.len()], context.sampler(setting.0, setting.1, setting.2));
            kernel.run(points.len(), [output(&mut out), input(&points), object(&image), object(&sampler)]);
            for ([real, whole], at) in out.into_iter().zip(points) {
                assert!((f64::from(real) - value(at)).abs() < 1e-6, "{shape} {setting:x?} at {at:?}");
                let takes_integers = !setting.0 && setting.2 == CL_FILTER_NEAREST;
                assert!(
                    !takes_integers || f64::from(whole) == value(at.map(f32::floor)),
                    "{shape} {setting:x?} at {at:?}"
                );
            }
        }
    }
}

#[test]
fn queries_give_sizes_and_formats() {
    let source = "kernel void k(global int *out, image3d_t volume, image2d_array_t layers, image1d_buffer_t line) {
        vstore4(get_image_dim(volume), 0, out);
        vstore4((int4)(get_image_dim(layers), (int)get_image_array_size(layers), get_image_depth(volume)), 1, out);
        vstore4((int4)(get_image_width(line), get_image_height(layers), get_image_channel_order(line) == CLK_R,
            get_image_channel_data_type(line) == CLK_UNORM_INT8), 2, out);
        out[12] = read_imageh(line, 59).x * 51;
    }";
    let context = Context::new();
    let shapes = [
        (CL_MEM_OBJECT_IMAGE3D, [3, 4, 5]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [2, 5, 6]),
        (CL_MEM_OBJECT_IMAGE1D_BUFFER, [60, 1, 1]),
    ];
    let images = shapes.map(|(kind, size)| context.image(kind, [CL_R, CL_UNORM_INT8], size, &[255_u8; 60]));
    let (mut out, kernel) =
        ([0; 13], context.build(format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}"), "").kernel("k"));
    kernel.run(1, [output(&mut out)].into_iter().chain(images.iter().map(|image| object(image))));
    assert_eq!(out, [3, 4, 5, 0, 2, 5, 6, 5, 60, 5, 1, 1, 51]);
}

#[test]
fn each_shape_is_read_and_written_in_place() {
    let shapes = [
        ("1d", CL_MEM_OBJECT_IMAGE1D, "x", [37, 1, 1]),
        ("1d_buffer", CL_MEM_OBJECT_IMAGE1D_BUFFER, "x", [37, 1, 1]),
        ("1d_array", CL_MEM_OBJECT_IMAGE1D_ARRAY, "xy", [37, 3, 1]),
        ("2d", CL_MEM_OBJECT_IMAGE2D, "xy", [37, 3, 1]),
        ("2d_depth", CL_MEM_OBJECT_IMAGE2D, "xy", [37, 3, 1]),
        ("2d_array", CL_MEM_OBJECT_IMAGE2D_ARRAY, "xyzw", [37, 3, 4]),
        ("3d", CL_MEM_OBJECT_IMAGE3D, "xyzw", [37, 3, 4]),
    ];
    let context = Context::new();
    for (shape, kind, swizzle, size) in shapes {
        let source = format!(
            "kernel void k(read_write image{shape}_t both, write_only image{shape}_t copy) {{
                int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
                write_imagef(both, at.{swizzle}, read_imagef(both, at.{swizzle}) * 2);
                atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
                write_imagef(copy, at.{swizzle}, read_imagef(both, at.{swizzle}) + 1);
            }}"
        );
        let texels: Vec<f32> = (0..size.iter().product()).map(|index: usize| index as f32).collect();
        let format = [if shape.ends_with("depth") { CL_DEPTH } else { CL_R }, CL_FLOAT];
        let [both, copy] = [(); 2].map(|()| context.image(kind, format, size, &texels));
        context.build(source, "-cl-std=CL3.0").kernel("k").run(size, [object(&both), object(&copy)]);
        for (image, added) in [(both, 0.0), (copy, 1.0)] {
            let wanted: Vec<_> = texels.iter().map(|texel| texel * 2.0 + added).collect();
            assert_eq!(image.read_image::<f32>(size), wanted, "{shape}");
        }
    }
}

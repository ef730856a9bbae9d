//! What clang makes of OpenCL C does the same as the source.

use cl_sys::*;

use crate::client::{Context, Program, Range, input, object, output, query_text, scalar};
use crate::toolchain::{back_end_spirv, clang_spirv, translated};

/// Each `PUT` fills the row of the output that has its line number.
const BUILTINS: &str = include_str!("modules/builtins.cl");

fn both_ways(context: &Context, source: &str, options: &str) -> [Program; 2] {
    [
        context.build(source, &format!("-w {options}")),
        context.spirv(&clang_spirv(source, options)).unwrap().built("-cl-kernel-arg-info"),
    ]
}

/// Runs a kernel that fills rows as [`BUILTINS`] does, and at least `rows` of them, from source and as each module.
fn assert_same_rows(source: &str, rows: usize, modules: &[Vec<u8>]) {
    const ITEMS: usize = 80;
    let (context, mut random) = (Context::new(), fastrand::Rng::with_seed(2));
    let inputs = [(); 4 * ITEMS].map(|()| random.i32(-2000..2000));
    let results = |program: Program| {
        let mut out = vec![0_u32; 100 * ITEMS];
        program.kernel("k").run(Range::new([ITEMS]).local([ITEMS / 2]), [output(&mut out), input(&inputs)]);
        out
    };
    let from_source = results(context.build(source, "-w -cl-std=CL2.0"));
    assert!(from_source.iter().filter(|&&word| word != 0).count() > rows * ITEMS);
    for (index, module) in modules.iter().enumerate() {
        let from_spirv = results(context.spirv(module).unwrap().built(""));
        let rows = from_source.chunks(ITEMS).zip(from_spirv.chunks(ITEMS)).enumerate();
        let differing = Vec::from_iter(rows.filter(|(_, (source, spirv))| source != spirv).map(|(line, _)| line));
        assert_eq!(differing, [0; 0], "these lines differ in module {index}");
    }
}

#[test]
fn builtins_give_the_same_bits() {
    let modules = [clang_spirv(BUILTINS, "-cl-std=CL2.0"), translated(BUILTINS, "-cl-std=CL2.0 -O2", "-all")];
    assert_same_rows(BUILTINS, 20, &modules);
}

#[test]
fn llvms_own_back_end_gives_the_same_bits() {
    for (source, rows) in [(BUILTINS, 20), (include_str!("modules/flow.cl"), 6)] {
        // It writes this conversion as one from an unsigned number.
        let source = &source.replace("convert_short_sat(a * 40)", "0");
        let modules = ["-O0", "-O2"].map(|level| back_end_spirv(source, &format!("-cl-std=CL2.0 {level}")));
        assert_same_rows(source, rows, &modules);
    }
}

#[test]
fn groups_work_together_in_the_same_way() {
    let source = include_str!("modules/groups.cl");
    let options = "-cl-std=CL2.0 -Xclang -cl-ext=+all -DDECLARE";
    let extensions = "-mllvm --spirv-ext=+SPV_INTEL_subgroups,+SPV_KHR_uniform_group_instructions,\
        +SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float16_add,+SPV_EXT_shader_atomic_float_min_max";
    let modules = [
        translated(source, &format!("{options} -O2"), "+all"),
        back_end_spirv(source, &format!("{options} {extensions} -O0")),
        back_end_spirv(source, &format!("{options} {extensions} -O2")),
    ];
    assert_same_rows(source, 20, &modules);
}

#[test]
fn optimised_code_and_its_hints_change_no_result() {
    let source = include_str!("modules/flow.cl");
    let levels = [("-O2", "-all"), ("-O2 -ffp-contract=fast", "+all"), ("-O0", "+all")];
    let modules = levels.map(|(level, extensions)| translated(source, &format!("-cl-std=CL2.0 {level}"), extensions));
    for hint in ["optnone", "memory_access_aliasing"] {
        assert!(String::from_utf8_lossy(&modules.concat()).contains(&format!("SPV_INTEL_{hint}")), "{hint}");
    }
    assert_same_rows(source, 6, &modules);
}

#[test]
fn images_are_read_and_written_with_their_own_signs() {
    let source = "constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        kernel void k(global int4 *out, image2d_t in, sampler_t given, write_only image2d_t narrow) {
            out[0] = read_imagei(in, edge, (int2)(9, 0));
            out[1] = read_imagei(in, given, (float2)(0.25f, 0.5f));
            out[2] = (int4)(get_image_dim(in), get_image_channel_order(in), get_image_channel_data_type(in));
            write_imageui(narrow, (int2)(0, 0), (uint4)(1, 200, 300, 0x80000000));
        }";
    let context = Context::new();
    // LLVM's back end forgets that SPIR-V numbers the data types from zero.
    let mended = source.replace("data_type(in)", "data_type(in) + CLK_SNORM_INT8");
    let modules = ["-O0", "-O2"].map(|level| context.spirv(&back_end_spirv(&mended, level)).unwrap().built(""));
    for program in both_ways(&context, source, "").into_iter().chain(modules) {
        let image = context.image(
            CL_MEM_OBJECT_IMAGE2D,
            [CL_RGBA, CL_SIGNED_INT8],
            [2, 1, 1],
            &[1_i8, 2, 3, 4, -5, -6, -7, -8],
        );
        let narrow = context.image(CL_MEM_OBJECT_IMAGE2D, [CL_RGBA, CL_UNSIGNED_INT8], [1, 1, 1], &[0_u8; 4]);
        let (sampler, mut out) = (context.sampler(true, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST), [[0_i32; 4]; 3]);
        program.kernel("k").run(1, [output(&mut out), object(&image), object(&sampler), object(&narrow)]);
        assert_eq!(out, [[-5, -6, -7, -8], [1, 2, 3, 4], [2, 1, CL_RGBA as i32, CL_SIGNED_INT8 as i32]]);
        assert_eq!(narrow.read_image::<u8>([1, 1, 1]), [1, 200, 255, 255]);
    }
}

#[test]
fn the_host_learns_the_same_about_a_kernel() {
    let source = "typedef struct { int a; long b; } pair;
        kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(global unsigned int *out, pair p, short3 v) { p.a++; *out = p.a + p.b + v.z; }";
    let context = Context::new();
    for program in both_ways(&context, source, "-g -cl-kernel-arg-info") {
        let (kernel, mut out) = (program.kernel("k"), [0_u32]);
        kernel.run(1, [output(&mut out), scalar([1_i64, 20]), scalar([0_i16, 0, 300, 0])]);
        assert_eq!(out, [322]);
        // SAFETY: `query_text` gives room of the size that it says.
        let type_name = |index| {
            query_text(|size, room, ret| unsafe {
                clGetKernelArgInfo(kernel.raw, index, CL_KERNEL_ARG_TYPE_NAME, size, room, ret)
            })
        };
        assert_eq!([0, 1, 2].map(type_name), ["uint*", "pair", "short3"]);
        let too_wide =
            kernel.try_run(Range::new([2]).local([2]), [output(&mut out), scalar([0_i64; 2]), scalar([0_i16; 4])]);
        assert_eq!(too_wide, Err(CL_INVALID_WORK_GROUP_SIZE));
    }
}

#[test]
fn spirv_links_with_source() {
    let types = "typedef struct { int a[3]; } three;";
    let library =
        format!("{types} constant int base = 100; three scale(three t, int2 by) {{ t.a[2] *= by.y; return t; }}");
    let user = format!(
        "{types} extern constant int base; three scale(three, int2);
        kernel void k(global int *out) {{ three t = {{ 1, 2, 3 }}; *out = scale(t, (int2)(0, 10)).a[2] + t.a[2] + base; }}"
    );
    let context = Context::new();
    for (as_spirv, as_source) in [(&library, &user), (&user, &library)] {
        let parts = [context.spirv(&clang_spirv(as_spirv, "")).unwrap(), context.source(as_source)]
            .map(|part| part.compiled(""));
        let (linked, mut out) = (context.link("", &parts.each_ref()).0, [0]);
        linked.kernel("k").run(1, [output(&mut out)]);
        assert_eq!(out, [133]);
    }
}

#[test]
fn the_translators_own_functions_mean_what_llvms_intrinsics_do() {
    let source = "kernel void k(global uint4 *all) {
        uint4 x = all[get_global_id(0)];
        uint n = x.z & 31, product;
        uint overflows = __builtin_umul_overflow(x.x, x.y, &product);
        all[get_global_id(0)] = (uint4)(product, overflows, n ? x.x << n | x.y >> (32 - n) : x.x, __builtin_rotateleft32(x.x, x.z));
    }";
    let module = translated(source, "-O2", "-all");
    assert!(["umul_with_overflow", "fshl"].iter().all(|name| String::from_utf8_lossy(&module).contains(name)));
    let mut rows = [[3_u32, 5, 0, 0], [0, 9, 32, 0], [1 << 16, 1 << 16, 7, 0], [0xffff, 0x1_0001, 31, 0]];
    let wanted = rows.map(|[x, y, n, _]| {
        let (product, overflows) = x.overflowing_mul(y);
        [product, overflows.into(), ((u64::from(x) << 32 | u64::from(y)) << (n % 32) >> 32) as u32, x.rotate_left(n)]
    });
    Context::new().spirv(&module).unwrap().built("").kernel("k").run(4, [output(&mut rows)]);
    assert_eq!(rows, wanted);
}

#[test]
fn the_liberties_of_llvms_back_end_are_taken() {
    let source = "kernel void k(global float *all) {
        size_t id = get_local_id(0);
        float expected = 2;
        bool is_swapped = atomic_compare_exchange_strong((global atomic_float *)all + id, &expected, 10);
        all[4 + id] = is_swapped;
        work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
        all[8 + id] = all[3 - id];
    }";
    let mut all = [[1.0_f32, 2.0, 3.0, 4.0], [0.0; 4], [0.0; 4]];
    let program = Context::new().spirv(&back_end_spirv(source, "-cl-std=CL2.0 -O2")).unwrap().built("");
    program.kernel("k").run(Range::new([4]).local([4]), [output(&mut all)]);
    assert_eq!(all[1..], [[0.0, 1.0, 0.0, 0.0], [4.0, 3.0, 10.0, 1.0]]);
}

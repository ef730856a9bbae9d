//! Launches at the limits of the checks. Each is checked, or fails the run as `unchecked`.

use std::ptr::null_mut;

use cl_sys::*;

use super::hosts::{buffer, errors};
use super::kernels::{marks, run_all, ways};
use super::*;
use crate::client::*;
use crate::toolchain::tool;

/// From outside, since qemu ignores a program's own limits on memory.
fn set_limit(resource: &str, bytes: u64) {
    let arguments = [format!("--pid={}", std::process::id()), format!("--{resource}={bytes}")];
    tool(".".as_ref(), "prlimit", &arguments.each_ref().map(String::as_str));
}

/// The first two numbers of `statm`: the size of the process, and its resident part.
fn process_bytes() -> [u64; 2] {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    // SAFETY: it only reads a value.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    [0, 1].map(|at| statm.split(' ').nth(at).unwrap().parse::<u64>().unwrap() * page)
}

fn run_with_suppression(host: &Host, line: &str) -> Outcome {
    let known = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&known, line).unwrap();
    host.run(&["--check", "--suppress", known.path().to_str().unwrap()])
}

fn launch_on_pointers(context: &Context, kernel: &Kernel, items: usize, pointers: &[*mut c_void]) {
    (0..).zip(pointers).for_each(|(index, &at)| check(cl!(clSetKernelArgSVMPointer(kernel.raw, index, at))));
    check(kernel.enqueue(&context.queue, items, &[]).unwrap().wait());
}

#[test]
fn a_large_buffer_costs_only_the_shadow_that_is_touched() {
    let outcome = host(|| {
        let context = Context::new();
        let large = buffer(&context, 0, 600 << 20, null_mut()).unwrap();
        let source = "kernel void k(global char *p) { p[get_global_id(0) << 26] = 1;
            p[(600 << 20) - 1] = get_global_id(0);
            p[600 << 20] = 0; }";
        context.build(source, "").kernel("k").run(4, [object(&large)]);
        assert!(process_bytes()[1] < 300 << 20);
    })
    .run(&["--check"]);
    assert_eq!(outcome.errors(), &errors(&[2], "data-race") | &errors(&[3], "out-of-bounds"), "{}", outcome.stderr);
    assert!(!outcome.stderr.contains("panicked"), "{}", outcome.stderr);
}

#[test]
fn a_launch_without_shadows_fails_the_run_unless_that_is_allowed() {
    let host = host(|| {
        let context = Context::new();
        let kernel =
            context.build("kernel void fill(global char *p) { p[get_global_id(0) ^ 1] = 1; }", "").kernel("fill");
        kernel.run(4, [output(&mut [0u8; 4])]);
        let large = buffer(&context, 0, 200 << 20, null_mut()).unwrap();
        set_limit("as", process_bytes()[0] + (2 << 30));
        kernel.run(4, [object(&large)]);
    });
    let outcome = host.run(&["--check"]);
    assert_eq!((outcome.status, outcome.errors()), (1, errors(&[1], "unchecked")), "{}", outcome.stderr);
    outcome.says("the whole launch runs unchecked: the system refused");
    outcome.says("give --suppress a file with the line 'unchecked kernel:fill'");
    run_with_suppression(&host, "unchecked kernel:fill").passes();
}

#[test]
fn shadows_give_way_before_memory_runs_out() {
    let host = host(|| {
        let context = Context::new();
        let large = buffer(&context, 0, 32 << 20, null_mut()).unwrap();
        let kernel = context.build("kernel void k(global char *p) { p[get_global_id(0) ^ 1] = 1; }", "").kernel("k");
        set_limit("rss", process_bytes()[1] + (100 << 20));
        kernel.run(32 << 20, [object(&large)]);
        assert!(large.read().iter().all(|&byte: &u8| byte == 1));
    });
    let outcome = host.run(&["--check"]);
    assert_eq!((outcome.status, outcome.errors()), (1, errors(&[1], "unchecked")), "{}", outcome.stderr);
    outcome.says("because memory ran short");
    run_with_suppression(&host, "data-race kernel:k").passes();
}

#[test]
fn calls_that_stay_in_a_large_kernel_are_checked() {
    const LARGE: &str = include_str!("large.cl");
    let host = host(|| run_all(LARGE));
    let mut results = BTreeSet::new();
    for way in ways() {
        let outcome = host.run_with(&["--check"], &[way]);
        assert_eq!(outcome.errors(), marks(LARGE), "{way:?}\n{}", outcome.stderr);
        assert!(!outcome.stderr.contains("'correct',"), "{way:?}\n{}", outcome.stderr);
        results.insert(outcome.stdout.lines().next().unwrap().to_owned());
    }
    let expected: Vec<_> = (0..128).map(|id: i32| 2 * (id ^ 63) + [2, 4, 8, 14][id as usize % 4]).collect();
    assert_eq!(results, BTreeSet::from([format!("correct: {expected:?}")]));
}

#[test]
fn a_kernel_of_millions_of_inlined_instructions_is_checked() {
    let outcome = host(|| {
        let levels: String =
            (1..=20).map(|n| format!("uint f{n}(uint x) {{ return f{0}(f{0}(x) + 1); }} ", n - 1)).collect();
        let source = format!(
            "uint f0(uint x) {{ return (x * 5 + 1) ^ x >> 3; }} {levels}
            kernel void k(global uint *out) {{ out[0] = f20(get_global_id(0)); }}"
        );
        run(&source, 2, [output(&mut [0u32])]);
    })
    .run(&["--check"]);
    assert_eq!(outcome.errors(), errors(&[2], "data-race"), "{}", outcome.stderr);
}

/// Lines 1 to 3 are right, and each later one has a bug.
const INDIRECT: &str = "typedef struct { global int *numbers; } Link; typedef struct { int few[2], more; } Row;
    kernel void own(global int *p) { p[get_global_id(0)] += 1; p[9] = 7; atomic_inc(p + 8); }
    kernel void right(global Link *link) { own(link->numbers); }
    kernel void linked(global Link *link) { link->numbers[0] = get_global_id(0); }
    kernel void foreign(global int *p) { p[get_global_id(0) / 2] = get_global_id(0); }
    kernel void both(global Link *link, global int *p) { if (get_global_id(0)) link->numbers[1] = 1; else p[1] = 2; }
    kernel void far(global Link *link) { link->numbers[-(1L << 40)] = 0; }
    kernel void odd(global Link *link) { *(global int *)((global char *)link->numbers + 2) = 0; }
    kernel void member(global Link *link) { ((global Row *)link->numbers)->few[get_global_id(0)] = 0; }
    kernel void copy(global Link *link) { local int t[32]; \
        event_t e = async_work_group_copy(t, link->numbers, 32, 0); wait_group_events(1, &e); }
    kernel void two(global int *a, global int *b) { if (get_global_id(0)) a[1] = 1; else b[0] = 2; }";

#[test]
fn memory_that_no_argument_owns_is_checked() {
    let outcome = host(|| {
        let (context, mut own) = (Context::new(), [0; 16]);
        let program = context.build(INDIRECT, "-cl-std=CL3.0");
        let [link, shared] = [(); 2].map(|()| cl!(clSVMAlloc(context.raw, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0)));
        let run = |name, items, pointers: &[*mut c_void]| {
            launch_on_pointers(&context, &program.kernel(name), items, pointers)
        };
        for numbers in [room(&mut own), shared] {
            // SAFETY: the allocation is fine-grained, and no kernel runs.
            unsafe { link.cast::<*mut c_void>().write(numbers) };
            run("right", 8, &[link]);
            run("own", 8, &[numbers]);
        }
        assert_eq!(own[..10], [2, 2, 2, 2, 2, 2, 2, 2, 16, 7]);
        for (name, items) in [("linked", 2), ("far", 1), ("odd", 1), ("member", 3), ("copy", 1)] {
            run(name, items, &[link]);
        }
        run("foreign", 2, &[room(&mut own)]);
        run("both", 2, &[link, shared]);
        let [a, b] = [0, 1].map(|at| buffer(&context, CL_MEM_USE_HOST_PTR, 32, room(&mut own[at])).unwrap());
        program.kernel("two").run(2, [object(&a), object(&b)]);
    })
    .run(&["--check"]);
    let expected = &errors(&[4, 5, 6, 11], "data-race") | &errors(&[7, 9, 10], "out-of-bounds");
    assert_eq!(outcome.errors(), &expected | &errors(&[8], "misaligned"), "{}", outcome.stderr);
    outcome.says("in the host's memory races with a write");
}

#[test]
fn addresses_that_an_earlier_kernel_has_stored_are_followed() {
    let source = "global int a[4], b[4], *global kept[2];
        kernel void keep(global int *p) { kept[0] = a, kept[1] = p; }
        kernel void overrun(void) { kept[0][get_global_id(0)] = 1; }
        kernel void variable(void) { if (get_global_id(0)) kept[0][1] = 1; else a[1] = 2; }
        kernel void buffer(global int *p) { if (get_global_id(0)) kept[1][1] = 1; else p[1] = 2; }";
    let outcome = host(|| {
        let context = Context::new();
        let (program, numbers) = (context.build(source, "-cl-std=CL3.0"), context.buffer(&[0; 4]));
        program.kernel("keep").run(1, [object(&numbers)]);
        program.kernel("overrun").run(5, []);
        program.kernel("variable").run(2, []);
        program.kernel("buffer").run(2, [object(&numbers)]);
    })
    .run(&["--check"]);
    assert_eq!(outcome.errors(), &errors(&[3], "out-of-bounds") | &errors(&[4, 5], "data-race"), "{}", outcome.stderr);
}

#[test]
fn an_unset_buffer_is_followed_beside_a_set_one() {
    let source =
        "kernel void k(global int *out, global int *set, global int *unset, int n) { global int *p = n ? unset : set;
        if (p[0] > 0) out[0] = 1; }
        kernel void copy(global int *out, global int *unset, int n) { local int tile[1]; int *from[2] = {unset, tile};
        out[0] = from[n][0]; }";
    let host = host(|| {
        let (context, which) = (Context::new(), std::env::var("WHICH").unwrap().parse::<i32>().unwrap());
        let (program, unset) = (context.build(source, "-cl-std=CL3.0"), buffer(&context, 0, 4, null_mut()).unwrap());
        program.kernel("k").run(1, [output(&mut [0]), input(&[1]), object(&unset), scalar(which)]);
        program.kernel("copy").run(1, [output(&mut [0]), object(&unset), scalar(which)]);
    });
    host.run_with(&["--check"], &[("WHICH", "0")]).passes();
    assert_eq!(host.run_with(&["--check"], &[("WHICH", "1")]).errors(), errors(&[2, 4], "uninitialised"));
}

#[test]
fn large_freed_svm_is_remembered() {
    let outcome = host(|| {
        let context = Context::new();
        let shared = cl!(clSVMAlloc(context.raw, CL_MEM_READ_WRITE, 300 << 20, 0));
        cl!(clSVMFree(context.raw, shared));
        launch_on_pointers(
            &context,
            &context.build("kernel void k(global int *p) { *p = 1; }", "").kernel("k"),
            1,
            &[shared],
        );
    })
    .run(&["--check"]);
    outcome.says("which has been freed");
}

#[test]
fn coordinates_of_float_and_layers_must_lie_in_the_image() {
    let source = "constant sampler_t plain = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST, \
        scaled = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_NONE | CLK_FILTER_LINEAR;
        kernel void k(read_only image2d_t from, write_only image1d_array_t to) { int i = get_global_id(0);
            float4 sum = read_imagef(from, scaled, (float2)(i / 4.0f, 0.5f));
            sum += read_imagef(from, plain, (float2)(i + 0.5f, 0.5f));
            write_imagef(to, (int2)(0, i), sum); }";
    let outcome = host(|| {
        let context = Context::new();
        let from = context.image(CL_MEM_OBJECT_IMAGE2D, [CL_R, CL_FLOAT], [4, 1, 1], &[0f32; 4]);
        let to = context.image(CL_MEM_OBJECT_IMAGE1D_ARRAY, [CL_R, CL_FLOAT], [1, 4, 1], &[0f32; 4]);
        context.build(source, "").kernel("k").run(5, [object(&from), object(&to)]);
    })
    .run(&["--check"]);
    assert_eq!(outcome.errors(), errors(&[4, 5], "out-of-bounds"), "{}", outcome.stderr);
}

#[test]
fn races_that_a_silenced_finding_hides_are_unchecked() {
    let source = "kernel void k(global int *p) { int i = get_global_id(0);
        if (i == 0) p[8] = *(global int *)((global char *)p + 2);
        p[4] = i; }";
    let host = host(|| run(source, 2, [output(&mut [0; 16])]));
    assert_eq!(host.run(&["--check"]).errors(), errors(&[2], "misaligned"));
    let outcome = run_with_suppression(&host, "misaligned kernel:k");
    assert_eq!((outcome.status, outcome.errors()), (1, errors(&[3], "unchecked")), "{}", outcome.stderr);
    outcome.says("this access is not checked for races, because its memory has had a misaligned access");
}

#[test]
fn a_race_after_a_clock_has_run_out_is_unchecked() {
    let source = "kernel void k(global int *rounds) { local int tile[32]; int i = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_group_id(0) > 0) return;
        for (int round = 0; round < rounds[0]; round++) sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        tile[i / 2] = i; }";
    let host = host(|| {
        let rounds: i32 = std::env::var("ROUNDS").unwrap().parse().unwrap();
        let kernel = Context::new().build(source, "-cl-std=CL3.0").kernel("k");
        kernel.run(Range::new([1 << 20]).local([32]), [input(&[rounds])]);
    });
    for (rounds, kind) in [("8000", "data-race"), ("9000", "unchecked")] {
        let outcome = host.run_with(&["--check"], &[("ROUNDS", rounds)]);
        assert_eq!(outcome.errors(), errors(&[5], kind), "{}", outcome.stderr);
    }
}

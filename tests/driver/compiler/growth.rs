//! Large kernels: the work of building them grows no faster than they do, and what that takes keeps their results.

use cranecl::jit::replay;

use crate::client::{self, Context, Range, input, output, scalar, stdout_of};

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| text(number) + "\n").collect()
}

/// How many times as many lines widening writes for ten times as many statements.
fn growth(statement: fn(usize) -> String) -> f64 {
    let lines = |count| {
        let text = format!(
            "run widen
            sizes (1, local [16, 1, 1])
            pointees [(global, 0, is_small)]
            shape 8
            group_usage cooperates
            kernel k, f0, [(a, pointer(global))]
            fn k() {{\n{} ret }}",
            each(count, statement)
        );
        replay(text.parse().unwrap()).unwrap().lines().count() as f64
    };
    lines(300) / lines(30)
}

#[test]
fn barriers_that_may_be_skipped_make_linear_code() {
    let growth = growth(|n| {
        format!(
            "x{n} = load.i32[global, +{}] argument(0); c{n} = slt.bool x{n}, 0:i32; branch c{n}, b{1}, b{2}
            b{1}:; barrier[seqcst, workgroup, global]; jump b{2}
            b{2}:",
            4 * n,
            2 * n + 1,
            2 * n + 2
        )
    });
    assert!(growth < 12.0, "{growth}");
}

#[test]
fn a_uniform_value_across_each_barrier_makes_linear_code() {
    let growth = growth(|n| {
        format!(
            "x{n} = load.i32[global] argument(0); barrier[seqcst, workgroup, global]; store[global, +4] argument(0), x{n}"
        )
    });
    assert!(growth < 10.5, "{growth}");
}

#[test]
fn a_row_of_barriers_that_may_be_skipped_keeps_its_results() {
    const COUNT: usize = 40;
    let rounds = each(COUNT, |n| {
        format!(
            "for (uint j = 0; j < trips[{n}]; j++) {{
                shared[i] = x + j; barrier(CLK_LOCAL_MEM_FENCE); x = 3 * x + shared[(i + 1) % 32]; barrier(CLK_LOCAL_MEM_FENCE);
            }}
            x ^= {n};"
        )
    });
    let source = format!(
        "kernel void k(global uint *out, global const uint *trips) {{
            local uint shared[32]; uint i = get_local_id(0), x = get_global_id(0); {rounds} out[get_global_id(0)] = x;
        }}"
    );
    let trips: Vec<u32> = (0..COUNT as u32).map(|n| if (10..30).contains(&n) { 0 } else { n % 3 }).collect();
    let mut expected: Vec<u32> = (0..64).collect();
    for (n, &count) in (0..).zip(&trips) {
        for j in 0..count {
            let next =
                |i: usize| expected[i].wrapping_mul(3).wrapping_add(expected[i & 32 | ((i + 1) % 32)]).wrapping_add(j);
            expected = (0..64).map(next).collect();
        }
        expected.iter_mut().for_each(|x| *x ^= n);
    }
    let mut out = [0; 64];
    client::run(&source, Range::new([64]).local([32]), [output(&mut out), input(&trips)]);
    assert_eq!(out[..], expected);
}

#[test]
fn many_values_of_each_type_outlive_many_loops() {
    const COUNT: usize = 120;
    const TYPES: [&str; 6] = ["int", "long", "float", "double", "bool", "uchar"];
    let definitions = each(COUNT, |n| {
        let (ty, start) = (TYPES[n % 6], if n / 6 % 2 == 0 { "i" } else { "0" });
        format!("{ty} v{n}; j = 0; do v{n} = in[{start} + {n} + j] % 3; while (++j < trips);")
    });
    let uses = each(COUNT, |n| match TYPES[n % 6] {
        "bool" => format!("for (j = 0; j < trips; j++) sum = v{n} ? 3 * sum + 1 : 3 * sum;"),
        _ => format!("for (j = 0; j < trips; j++) sum = 3 * sum + (uint)(v{n} * in[j]);"),
    });
    let source = format!(
        "__attribute__((noinline)) uint f(global const uint *in, uint i, uint trips) {{
            uint j, sum = 0; {definitions} {uses} return sum;
        }}
        kernel void k(global uint *out, global const uint *in, uint trips) {{
            uint i = get_global_id(0), j, sum = 0; {definitions} out[i] = f(in + 1, i, trips); {uses} out[i + 20] = sum;
        }}"
    );
    let inputs: Vec<u32> = (0..200).map(|at| at * at / 7 + 2).collect();
    let sum = |inputs: &[u32], item: usize| {
        (0..2 * COUNT).fold(0u32, |sum, step| {
            let (n, j) = (step / 2, step % 2);
            let value = inputs[if n / 6 % 2 == 0 { item } else { 0 } + n + 1] % 3;
            sum.wrapping_mul(3).wrapping_add(if TYPES[n % 6] == "bool" { value.min(1) } else { value * inputs[j] })
        })
    };
    let mut out = [0; 40];
    client::run(&source, 20, [output(&mut out), input(&inputs), scalar(2u32)]);
    let expected = (0..20).map(|item| sum(&inputs[1..], item)).chain((0..20).map(|item| sum(&inputs, item)));
    assert_eq!(out[..], expected.collect::<Vec<_>>());
}

#[test]
fn a_large_kernel_needs_more_items_to_get_hot_code_at_once() {
    let folder = format!("{}/dumps-of-growth", env!("CARGO_TARGET_TMPDIR"));
    stdout_of(&[("CRANECL_DUMP", &folder), ("CRANECL_CACHE", "off")], || {
        let steps = each(2000, |n| format!("x = x * x + {n}.5f;"));
        let source =
            format!("kernel void k(global float *p) {{ p += get_global_id(0); float x = *p; {steps} *p = x; }}");
        let is_hot = |items: usize| {
            std::fs::remove_dir_all(&folder).ok();
            std::fs::create_dir_all(&folder).unwrap();
            Context::new().build(&source, "").kernel("k").run(items, [output(&mut vec![0f32; items])]);
            let mut dumps = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
            dumps.any(|path| std::fs::read_to_string(path).unwrap().contains("\nis_hot\n"))
        };
        assert_eq!([224, 512].map(is_hot), [false, true]);
    });
}

#[test]
fn scalars_are_spilled_narrow_and_vectors_whole() {
    let moves = |ty: &str| {
        let loads = each(40, |n| format!("x{n} = load.{ty}[4, +{}] p", 64 * n));
        let stores = each(40, |n| format!("store[4, +{}] q, x{n}", 64 * n));
        let text = format!("run x64\ntarget (avx512, 16)\nfn f(p: ptr, q: ptr) {{\n{loads}{stores} ret }}");
        let listing = replay(text.parse().unwrap()).unwrap();
        ["xmm", "zmm"].map(|name| listing.lines().filter(|line| line.contains("[rsp") && line.contains(name)).count())
    };
    assert!(matches!((moves("f32"), moves("f32x16")), ([16..=99, 0], [0, 16..=99])));
}

//! Under a profile with `lock_step`, the work-items of a sub-group execute in step.

mod model;

use cranecl::jit::Backend;

use self::model::Case;
use super::*;
use crate::client::*;

/// The answer for a work-item, from its id, its lane, the id of its sub-group's first item, and the size of that.
type Answer = fn(i32, i32, i32, i32) -> i32;

/// An NVIDIA H200 gives these for sub-groups of 32.
const AS_ON_THE_CARD: &[(&str, Answer)] = &[
    ("fold", |_, _, first, w| (first + 1..=first + w).sum()),
    ("plain_fold", |_, _, first, w| (first + 1..=first + w).sum()),
    ("scan_in_a_helper", |_, lane, _, _| (1..=lane + 1).sum()),
    ("reverse_in_global_memory", |me, _, _, w| me ^ (w - 1)),
    ("rotate_in_place", |_, lane, _, w| (lane + 3) % w),
    ("sum_of_four", |me, _, _, _| me / 4 * 16 + 6),
    ("counted_once", |_, lane, _, _| (lane == 0).into()),
    ("vote", |_, _, first, _| if first == 0 { 12 } else { 3 }),
    ("until_nothing_changes", |_, _, first, w| first + w - 1),
    ("queue_of_work", |me, _, _, _| me),
    ("atomics_then_read", |_, _, _, w| w / 4),
    ("after_branches", |_, lane, _, w| {
        Some(w - 1 - lane).map_or(0, |other| if other % 3 == 0 { other / 2 } else { -other })
    }),
    ("ticket_lock", |_, lane, _, w| if lane == 0 { (0..w).sum() } else { 0 }),
    ("unrolled_without_volatile", |_, _, _, w| 2 * w),
];

/// These follow from lock step. An H200 may let items go on alone from a loop that watches memory.
const AFTER_WATCHING: &[(&str, Answer)] = &[
    ("until_a_helper_changes_nothing", |_, _, first, _| first),
    ("tagged_histogram", |_, lane, _, w| (0..w).filter(|other| other % 3 == lane).count() as i32),
    ("search_then_exchange", |_, lane, _, w| (w - lane) / 2),
    ("lock_then_exchange", |me, _, _, w| 2 * (me ^ (w - 1)) + 1 + 3 * w),
    ("several_locks", |_, _, _, w| 2 * w),
    ("wait_then_exchange", |me, _, _, w| me ^ (w - 1)),
    ("flag_from_the_first_item", |_, _, _, _| 5),
];

/// Runs the host with sub-groups of this size, which it finds in `W`. A wait that never ends fails.
fn with_sub_groups(host: &Host, size: usize, options: &[&str], variables: &[(&str, &str)]) -> Outcome {
    let (file, size) = (tempfile::NamedTempFile::new().unwrap(), size.to_string());
    std::fs::write(&file, format!("sub_group_size = {size}\nlock_step = true")).unwrap();
    let options = [&["--as", file.path().to_str().unwrap(), "--timeout", "10"], options].concat();
    host.run_with(&options, &[variables, &[("W", &size)]].concat())
}

fn sub_group_size() -> usize {
    std::env::var("W").unwrap().parse().unwrap()
}

fn back_ends() -> impl Iterator<Item = &'static str> {
    Backend::ALL.into_iter().filter(|backend| backend.is_supported()).map(Backend::name)
}

fn run_idioms(idioms: &[&[(&str, Answer)]], row: usize) {
    let w = sub_group_size();
    let program = Context::new().build(include_str!("idioms.cl"), &format!("-DW={w}"));
    for &(name, answer) in idioms.concat().iter() {
        let (mut out, size) = (vec![0; 8 * w], [row.min(2 * w), (2 * w).div_ceil(row)]);
        program.kernel(name).run(Range::new(size).local(size), [output(&mut out)]);
        let w = w as i32;
        let wanted: Vec<_> = (0..2 * w).map(|me| answer(me, me % w, me - me % w, w)).collect();
        assert_eq!(out[..wanted.len()], wanted, "{name} in rows of {row}");
    }
}

#[test]
fn warp_synchronous_idioms_hold_on_each_back_end_and_across_rows() {
    let own_store: &[(&str, Answer)] = &[("own_store", |me, _, _, _| me)];
    let row = || std::env::var("ROW").unwrap().parse().unwrap();
    let host = host(|| run_idioms(&[AS_ON_THE_CARD, AFTER_WATCHING, own_store], row()));
    for name in back_ends() {
        with_sub_groups(&host, 32, &[], &[("CRANECL_BACKEND", name), ("ROW", "64"), ("CRANECL_SHAPE", "0")]).passes();
        with_sub_groups(&host, 64, &[], &[("CRANECL_BACKEND", name), ("ROW", "8")]).passes();
    }
    with_sub_groups(&host, 32, &["--shuffle", "1"], &[("CRANECL_LANES", "1"), ("ROW", "32")]).passes();
}

#[test]
fn checked_idioms_give_the_same_results() {
    let host = host(|| {
        run_idioms(&[AS_ON_THE_CARD, AFTER_WATCHING], 16);
        println!("right");
    });
    let outcome = with_sub_groups(&host, 32, &["--check"], &[]);
    assert!(outcome.stdout.ends_with("right\n"), "{}", outcome.stderr);
    assert!(outcome.errors().iter().all(|(_, kind)| kind == "data-race"), "{}", outcome.stderr);
    outcome.says("in the same sub-group, and only lock step hides that");
}

#[test]
fn locks_and_barriers_keep_their_results() {
    let mut tests = cranecl_run(&["--as", "gpu", "--timeout", "10"]);
    let output =
        tests.arg(std::env::current_exe().unwrap()).args(["compiler::locks", "compiler::barriers"]).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("test compiler::locks"), "{report}");
}

#[test]
fn a_race_is_put_down_to_lock_step_only_within_a_sub_group() {
    const HIDDEN: &str = "only lock step hides";
    let host = host(|| {
        let source = "kernel void k(global int *out) {
            int me = get_global_id(0);
            out[me + 1] = me;
            out[me + 65] = out[me];
        }";
        let items = std::env::var("ITEMS").unwrap().parse().unwrap();
        run(source, Range::new([items]).local([items]), [output(&mut [0; 130])]);
    });
    for (profile, items, is_hidden) in [("gpu", "32", true), ("gpu", "64", false), ("mobile", "16", false)] {
        let outcome = host.run_with(&["--as", profile, "--check"], &[("ITEMS", items)]);
        assert!(outcome.errors().iter().any(|(_, kind)| kind == "data-race"), "{}", outcome.stderr);
        assert_eq!(outcome.stderr.contains(HIDDEN), is_hidden, "{}", outcome.stderr);
    }
}

#[test]
fn generated_kernels_follow_a_model_of_lock_step() {
    let host = host(|| {
        let first: usize = std::env::var("FIRST").unwrap().parse().unwrap();
        (first..first + crate::rounds(4)).for_each(|seed| Case::new(seed as u64, sub_group_size()).check());
        println!("right");
    });
    let mut firsts = (0..).step_by(crate::rounds(4)).map(|first| first.to_string());
    let mut holds = |size, options: &[&str], name: &str, shape: &[(&str, &str)]| {
        let first = firsts.next().unwrap();
        let outcome = with_sub_groups(
            &host,
            size,
            options,
            &[&[("CRANECL_BACKEND", name), ("FIRST", first.as_str())], shape].concat(),
        );
        assert!(outcome.stdout.ends_with("right\n"), "{name}, {options:?}, {shape:?}: {}", outcome.stderr);
    };
    for name in back_ends() {
        holds(32, &[], name, &[("CRANECL_SHAPE", "0")]);
        holds(64, &["--shuffle", "2"], name, &[]);
        holds(16, &[], name, &[("CRANECL_SHAPE", "1")]);
    }
    holds(32, &["--check"], Backend::best().name(), &[]);
}

#[test]
fn only_kernels_whose_items_can_communicate_lose_their_shapes() {
    const CASES: [(bool, &str); 14] = [
        (false, "a[x] += 2 * b[x + 1];"),
        (false, "if (b[x] > 0) a[x] = b[x + 3]; else a[x] = 0;"),
        (false, "float sum = 0; for (int k = 0; k < n; k++) sum += b[y * n + k] * b[k * n + x]; a[y * n + x] = sum;"),
        (false, "a[y * 1024 + x] *= 2;"),
        (false, "((global float4 *)a)[y * n + x] = b[x];"),
        (false, "for (int k = 0; k < n; k++) atomic_inc((global int *)a + (int)b[x + k]);"),
        (false, "s[l] = b[x]; barrier(CLK_LOCAL_MEM_FENCE); a[x] = s[l ^ 1];"),
        (false, "for (int k = 0; k < n; k++) { s[l] = b[x + k]; barrier(3); n += s[l ^ 1]; barrier(3); } a[x] = n;"),
        (true, "s[l] = b[x]; a[x] = s[l ^ 1];"),
        (true, "a[x] = a[x + 1];"),
        (true, "a[x / 2] += 1;"),
        (true, "a[x] += y;"),
        (true, "for (int k = 0; k < n; k++) a[x + k] += b[k];"),
        (true, "for (int k = 0; k < n; k++) { a[x + k] = k; barrier(3); n += a[x + k]; }"),
    ];
    let kernel = |(index, (_, body)): (usize, &(bool, &str))| {
        format!(
            "kernel void k{index}(global float *a, global const float *b, int n) {{
                local float s[256];
                int x = get_global_id(0), y = get_global_id(1), l = get_local_id(0);
                {body}
            }}\n"
        )
    };
    let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    std::fs::write(&file, CASES.iter().enumerate().map(kernel).collect::<String>()).unwrap();
    let mut build = cranecl_run(&["--as", "gpu"]);
    build.args([env!("CARGO_BIN_EXE_cranecl"), "build", "--emit", "report"]).arg(file.path());
    let report = String::from_utf8(build.output().unwrap().stdout).unwrap();
    for (index, (communicates, body)) in CASES.into_iter().enumerate() {
        let line = report.lines().find(|line| line.starts_with(&format!("kernel k{index} "))).unwrap();
        assert_eq!(line.contains("in lock step"), communicates, "{body}: {line}");
    }
}

#[test]
fn a_kernel_comes_into_step_once_its_arguments_overlap() {
    let host = host(|| {
        let context = Context::new();
        let source = "kernel void k(global int *to, global int *from) {
            to[get_global_id(0)] = from[31 - get_global_id(0)];
        }";
        let (kernel, numbers) = (context.build(source, "").kernel("k"), Vec::from_iter(0..32));
        let [a, b] = [(); 2].map(|()| context.buffer(&numbers));
        kernel.run(Range::new([32]).local([32]), [object(&a), object(&b)]);
        kernel.run(Range::new([32]).local([32]), [object(&a), object(&a)]);
        println!("{}", a.read::<i32>() == numbers);
    });
    for options in [&["--as", "gpu"][..], &["--as", "gpu", "--check"]] {
        assert_eq!(host.run(options).stdout, "true\n");
    }
}

#[test]
fn a_private_store_ends_the_forwarding_of_a_generic_one() {
    let source = "kernel void k(global int *out, global int *other, int is_global, int index) {
        int i = get_global_id(0), own[4] = {0, 0, 0, 0};
        int *p = is_global ? (int *)(other + i) : (int *)own;
        *p = 1;
        own[index] = 2;
        out[i] = *p;
    }";
    let host = host(|| {
        let (mut out, kernel) = ([0; 64], Context::new().build(source, "-cl-std=CL3.0").kernel("k"));
        kernel.run(64, [output(&mut out), output(&mut [0; 64]), scalar(0), scalar(0)]);
        assert_eq!(out, [2; 64]);
    });
    host.run(&["--as", "gpu"]).passes();
}

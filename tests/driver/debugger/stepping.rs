//! Breakpoints, steps and backtraces.

use super::{Bench, TOUR, TOUR_RESULT, Transcript};
use crate::toolchain::clang_spirv;

impl Transcript {
    /// The numbers of the lines of source that gdb has shown.
    fn lines(&self) -> Vec<u32> {
        self.text.lines().filter_map(|line| line.split_once('\t')?.0.parse().ok()).collect()
    }
}

#[track_caller]
fn visits(bench: &Bench, script: &str, lines: &[u32]) {
    bench.debug(script).iter().for_each(|transcript| assert_eq!(transcript.lines(), lines, "{}", transcript.text));
}

#[test]
fn breakpoints_on_a_kernel_a_function_and_a_line_stop_there() {
    Bench::of(TOUR).shows(
        "tbreak k; tbreak twice; tbreak k.cl:37; run; continue; continue; continue",
        &["k (out=0x", "n=7) at", "k.cl:23", "twice (x=0) at", "k.cl:8", "k.cl:37", "sum += id;", TOUR_RESULT],
    );
}

#[test]
fn the_option_g_is_enough_under_plain_gdb() {
    for (options, stops) in [("-g", true), ("-g -cl-opt-disable", true), ("", false)] {
        let bench = Bench { options, ..Bench::of(TOUR) };
        bench.write_script("set breakpoint pending on; break twice; run");
        let transcript = bench.run(&["run"], &["gdb", "-batch", "-nx", "-x", "script", "--args"], "auto");
        transcript.has(&[if stops { "twice (x=0) at" } else { TOUR_RESULT }]);
    }
}

#[test]
fn next_follows_a_loop_and_goes_on_to_the_next_work_item() {
    let source = "kernel void k(global int *out, int n) {
        int sum = 0;
        for (int i = 0; i < 3; i++) {
            if (i == 1)
                continue;
            sum += i;
        }
        out[get_global_id(0)] = sum;
    }";
    let lines = [2, 3, 4, 6, 3, 4, 5, 3, 4, 6, 3, 8, 9, 2];
    visits(&Bench::of(source), &format!("tbreak k; run{}", "; next".repeat(lines.len() - 1)), &lines);
}

#[test]
fn step_enters_helpers_and_stays_in_its_work_item_across_a_barrier() {
    let script = format!("tbreak k.cl:34 if get_global_id(0) == 5; run{}; print id; print sum", "; step".repeat(8));
    let bench = Bench::of(TOUR);
    visits(&bench, &script, &[34, 13, 8, 9, 10, 14, 15, 16, 35]);
    bench.shows(&script, &["$1 = 5", "$2 = 12"]);
}

#[test]
fn a_backtrace_leads_through_helpers_to_the_work_item() {
    Bench::of(TOUR).shows(
        "break twice if x == 6; run; backtrace; up; print own; up; print v",
        &[
            "#0  twice (x=6) at",
            "k.cl:8",
            " in exchange (tile=0x",
            "own=2, value=6) at",
            "k.cl:13",
            " in k (out=0x",
            "k.cl:34",
            " in work_item (x=6, y=0, z=0)",
            "$1 = 2",
            "$2 = {6, 2, 3, 4}",
        ],
    );
}

#[test]
fn finish_shows_each_kind_of_result() {
    let source = "typedef struct { float f[2]; long l; } mixed; typedef struct { int i[5]; } large;
        int a(void) { return -3; }
        double b(void) { return 2.5; }
        float4 c(void) { return (float4)(1, 2, 3, 4); }
        long4 d(void) { return (long4)(5, 6, 7, 8); }
        mixed e(void) { return (mixed){{1, 2}, 3}; }
        large f(void) { return (large){{1, 2, 3, 4, 5}}; }
        kernel void k(global int *out, int n) { *out = a() + b() + c().x + d().x + e().l + f().i[0]; }";
    let script = String::from_iter("abcdef".chars().map(|name| format!("tbreak {name}; ")));
    Bench::of(source).shows(
        &format!("{script}run; finish{}", "; continue; finish".repeat(5)),
        &[
            "$1 = -3",
            "$2 = 2.5",
            "$3 = {1, 2, 3, 4}",
            "$4 = {5, 6, 7, 8}",
            "$5 = {f = {1, 2}, l = 3}",
            "$6 = {i = {1, 2, 3, 4, 5}}",
        ],
    );
}

#[test]
fn work_items_run_in_order_up_to_each_barrier() {
    let before = "dprintf k.cl:14,\"a%lu \", get_global_id(0)";
    Bench::of(TOUR).shows(
        &format!("tbreak k; run; {before}; dprintf k.cl:15,\"b%lu \", get_global_id(0); continue"),
        &["a0 a1 a2 a3 b0 b1 b2 b3 a4 a5 a6 a7 b4 b5 b6 b7"],
    );
}

#[test]
fn a_breakpoint_names_a_work_item_by_any_of_its_ids() {
    let bench = Bench { sizes: ["7", "4"], options: "-cl-std=CL2.0", ..Bench::of(TOUR) };
    bench.shows(
        "break k if get_group_id(0) == 1 && get_local_id(0) == 2; run; print get_global_id(0); \
         print get_local_size(0); print get_num_groups(0); print get_work_dim(); print get_global_size(1)",
        &["$1 = 6", "$2 = 3", "$3 = 2", "$4 = 1", "$5 = 1"],
    );
}

#[test]
fn a_step_stays_in_its_lane_of_a_sub_group() {
    let source = "kernel void k(global int *out, int n) {
        int own = get_global_id(0);
        if (own & 1)
            own += 100;
        int all = sub_group_reduce_add(own);
        out[get_global_id(0)] = all;
    }";
    let bench = Bench { options: "-cl-std=CL3.0", ..Bench::of(source) };
    let script = "tbreak k if get_global_id(0) == 5; run; next; next; next; next; print own; print all; \
                  print get_sub_group_local_id()";
    visits(&bench, script, &[2, 3, 4, 5, 6]);
    bench.shows(script, &["$1 = 105", "$2 = 222", "$3 = 1"]);
}

#[test]
fn a_backtrace_crosses_the_units_of_a_link() {
    let helper = "constant int bias = 3;\nint biased(int x) {\n return x + bias;\n}";
    let kernel = "int biased(int);\nkernel void k(global int *out, int n) {\n out[get_global_id(0)] = biased(n);\n}";
    Bench::new(&[("k.cl", kernel.as_bytes()), ("helper.cl", helper.as_bytes())]).shows(
        "break biased; run; backtrace; print bias",
        &["#0  biased (x=7) at", "helper.cl:3", " in k (out=0x", "k.cl:3", "$1 = 3"],
    );
}

#[test]
fn spirv_with_debug_information_is_debugged_like_source() {
    let bench = Bench::new(&[("k.spv", &clang_spirv(TOUR, "-cl-std=CL2.0 -g -O0"))]);
    bench.shows(
        "tbreak twice if get_global_id(0) == 6; run; backtrace; finish; continue",
        &["#0  twice (x=6)", "kernel.cl:8", " in exchange (", "kernel.cl:13", " in k (", ":34", "$1 = 12", TOUR_RESULT],
    );
    bench.shows(
        "break kernel.cl:37 if get_global_id(0) == 5 && i == 1; run; print n; print id; print v.y; print grid; \
         print *first.next; print tile; print table; print u.bytes[2]; print odd; print s; print p",
        &[
            "$1 = 7",
            "$2 = 5",
            "$3 = 2",
            "$4 = {{1, 2}, {3, 5}}",
            "$5 = {key = 5, weight = 0.25, next = 0x0}",
            "$6 = {8, 10, 12, 14}",
            "$7 = {10, 20, 30}",
            "$8 = 3",
            "$9 = true",
            "$10 = {-1, 2, -3",
            "$11 = {count = 5, mean = 1.5}",
        ],
    );
}

#[test]
fn a_backtrace_from_inside_the_driver_leads_to_the_line() {
    let source = "void greet(int n) {\n printf(\"%d\\n\", n);\n}\nkernel void k(global int *out, int n) { greet(n); }";
    Bench::of(source).shows(
        "tbreak greet; run; break malloc; continue; backtrace",
        &["malloc", " in kernel_code ()", " in greet (n=7) at", "k.cl:2", " in k (out=0x", " in work_item (x=0"],
    );
}

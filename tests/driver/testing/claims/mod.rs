//! The checks of what a source claims: of indices, of scopes, and of what work-items do together.

use super::hosts::errors;
use super::kernels::{marks, run_all, ways};
use super::*;
use crate::client::*;
use crate::toolchain::translated;

const BUGGY: &str = include_str!("buggy.cl");
const CORRECT: &str = include_str!("correct.cl");

fn kernel_names(source: &str) -> impl Iterator<Item = &str> {
    source.lines().filter_map(|line| Some(line.strip_prefix("KERNEL(")?.split_once(')')?.0))
}

#[test]
fn each_broken_claim_is_found_at_its_line() {
    let host = host(|| run_all(BUGGY));
    for way in ways() {
        let outcome = host.run_with(&["--check"], &[way]);
        assert_eq!(outcome.errors(), marks(BUGGY), "{way:?}\n{}", outcome.stderr);
        for sentence in [
            "the index 8 is outside a row of 8 elements in the local variable",
            "the index 4 is outside a vector of 4 components",
            "(8 bytes), whose block or function has ended",
            "reach this barrier in different rounds of a loop",
            "only 50 of the 64 work-items in the group reach this work-group function",
            "only 4 of the 32 work-items in the sub-group reach this sub-group function",
            "the work-item to broadcast from must be the same in the whole sub-group",
            "the undefined result of a shuffle decides a branch",
        ] {
            outcome.says(sentence);
        }
    }
}

#[test]
fn kept_claims_pass_with_the_same_results() {
    let host = host(|| run_all(CORRECT));
    let unchecked = host.run(&[]).passes().stdout;
    assert_eq!(unchecked.lines().count(), kernel_names(CORRECT).count());
    for way in ways() {
        assert_eq!(host.run_with(&["--check"], &[way]).passes().stdout, unchecked, "{way:?}");
    }
}

#[test]
fn an_optimiser_breaks_no_claim() {
    let host = host(|| {
        let (context, numbers): (_, Vec<i32>) = (Context::new(), (0..128).collect());
        let program = context.spirv(&translated(CORRECT, "-cl-std=CL2.0 -O2", "-all")).unwrap().built("");
        for name in kernel_names(CORRECT) {
            program.kernel(name).run(Range::new([128]).local([64]), [output(&mut [0; 128]), input(&numbers)]);
        }
    });
    host.run(&["--check"]).passes();
}

/// The translator to SPIR-V takes only constant flags.
#[test]
fn the_flags_of_a_barrier_are_the_same_for_all_that_meet() {
    let source = "void meet(cl_mem_fence_flags flags) { barrier(flags); }
        KERNEL(right) { meet(1); meet(1 + get_group_id(0)); sub_group_barrier(1 + get_sub_group_id()); }
        KERNEL(group) { barrier(1 + get_sub_group_id()); }
        KERNEL(sub_group) { sub_group_barrier(1 + get_local_id(0) % 2); }";
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    let source =
        format!("#define KERNEL(name) kernel void name(global int *out, global int *in)\n{}", lines.join("\n"));
    let outcome = host(|| run_all(&source)).run(&["--check"]);
    assert_eq!(outcome.errors(), errors(&[4, 5], "barrier-divergence"), "{}", outcome.stderr);
    outcome.says("reach this barrier with different flags\n");
}

#[test]
fn a_partial_sub_group_is_whole_but_lacks_lanes() {
    let source = "kernel void k(global int *out) { int i = get_global_id(0);
        out[i] = sub_group_reduce_add(i) + sub_group_broadcast(i, 7) + sub_group_clustered_rotate(i, 3, 8);
        out[i] += sub_group_rotate(i, 1);
        out[i] = sub_group_clustered_rotate(i, i, 8); }";
    let outcome = host(|| {
        let kernel = Context::new().build(source, "-cl-std=CL3.0").kernel("k");
        kernel.run(Range::new([40]).local([40]), [output(&mut [0; 40])]);
    })
    .run(&["--check"]);
    let expected = &errors(&[3], "uninitialised") | &errors(&[4], "barrier-divergence");
    assert_eq!(outcome.errors(), expected, "{}", outcome.stderr);
}

#[test]
fn what_all_work_items_are_sure_to_do_together_gets_no_check() {
    let source =
        "kernel void k(global int *out, global const int *ends) { local int tile[8][8]; int l = get_local_id(0);
        for (int i = 0; i < ends[get_group_id(0)]; i++) {
            for (int k = l; k < 64; k += get_local_size(0)) tile[k / 8][k % 8] = i;
            if (i % 2) barrier(CLK_LOCAL_MEM_FENCE); else barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            out[l] += sub_group_broadcast(l > 3 ? tile[7][7] : 0, i) + work_group_broadcast(l, i);
        } }";
    let host = host(|| {
        let kernel = Context::new().build(source, "-cl-std=CL3.0").kernel("k");
        kernel.run(Range::new([32]).local([32]), [output(&mut [0; 32]), input(&[2])]);
    });
    let folder = tempfile::tempdir().unwrap();
    host.run_with(&["--check"], &[("CRANECL_DUMP", folder.path().to_str().unwrap())]).passes();
    let dumps = std::fs::read_dir(&folder).unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let code: String = dumps.collect();
    let calls = ["check.beyond_row", "check.diverged", "check.disagreed"].map(|call| code.contains(call));
    assert_eq!(calls, [true, false, false]);
}

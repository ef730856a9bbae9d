//! The checks of kernels, on programs with one bug each and on correct ones.

use std::collections::BTreeSet;

use cranecl::jit::Backend;

use super::*;
use crate::client::*;
use crate::toolchain::clang_spirv;

const BUGGY: &str = include_str!("buggy.cl");
const CORRECT: &str = include_str!("correct.cl");
pub const FROM_SPIRV: (&str, &str) = ("CRANECL_TEST_SPIRV", "1");

fn kernel_name(line: &str) -> Option<&str> {
    Some(line.strip_prefix("KERNEL(")?.split_once(')')?.0)
}

/// From the source, or from SPIR-V if that is the way at hand.
pub fn program_of(context: &Context, source: &str) -> Program {
    match std::env::var_os(FROM_SPIRV.0) {
        Some(_) => context.spirv(&clang_spirv(source, "-cl-std=CL2.0 -gline-tables-only")).unwrap().built(""),
        None => context.build(source, "-cl-std=CL3.0"),
    }
}

/// Prints what each kernel has written.
pub fn run_all(source: &str) {
    let program = program_of(&Context::new(), source);
    let numbers: Vec<i32> = (0..128).collect();
    for name in source.lines().filter_map(kernel_name) {
        let mut results = [0; 128];
        program.kernel(name).run(Range::new([128]).local([64]), [output(&mut results), input(&numbers)]);
        println!("{name}: {results:?}");
    }
}

pub fn ways() -> Vec<(&'static str, &'static str)> {
    let backends = Backend::ALL.into_iter().filter(|backend| backend.is_supported());
    backends.map(|backend| ("CRANECL_BACKEND", backend.name())).chain([("CRANECL_LANES", "1"), FROM_SPIRV]).collect()
}

/// The lines that name a kind of finding in a comment.
pub fn marks(source: &str) -> BTreeSet<(usize, String)> {
    let mark = |(line, text): (usize, &str)| Some((line, text.split_once("; // ")?.1.to_owned()));
    (1..).zip(source.lines()).filter_map(mark).collect()
}

/// Each kernel of the source must have a finding, and only in lines that are marked with its kind.
pub fn finds_each_bug(source: &str, options: &[&str]) {
    let host = host(|| run_all(source));
    let marks = marks(source);
    for way in ways() {
        let outcome = host.run_with(options, &[way]);
        let missed: Vec<_> = source
            .lines()
            .filter_map(kernel_name)
            .filter(|name| !outcome.stderr.contains(&format!("'{name}',")))
            .collect();
        let unmarked: Vec<_> = outcome.errors().difference(&marks).cloned().collect();
        assert_eq!((outcome.status, missed, unmarked), (1, vec![], vec![]), "{way:?}\n{}", outcome.stderr);
    }
}

#[test]
fn each_bug_is_found_at_its_line() {
    finds_each_bug(BUGGY, &["--check"]);
}

#[test]
fn correct_kernels_pass_with_the_same_results() {
    let host = host(|| run_all(CORRECT));
    let unchecked = host.run(&[]).passes().stdout;
    assert_eq!(unchecked.lines().count(), CORRECT.lines().filter_map(kernel_name).count());
    let folder = tempfile::tempdir().unwrap();
    let suppressions = folder.path().join("known");
    std::fs::write(&suppressions, "# SPIR-V has no pragmas.\ndata-race kernel:a_deliberate_*\n").unwrap();
    for way in ways() {
        let options = ["--check", "--suppress", suppressions.to_str().unwrap()];
        let checked = host.run_with(&options[..if way == FROM_SPIRV { 3 } else { 1 }], &[way]).passes().stdout;
        checked
            .lines()
            .zip(unchecked.lines())
            .for_each(|(checked, unchecked)| assert_eq!(checked, unchecked, "{way:?}"));
    }
}

const THREE_BUGS: &str = "kernel void shift(global int *out, global const int *in) {
    local int tile[4];
    int i = get_global_id(0), bias;
    tile[i] = in[i + 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 0) out[1] = tile[0];
    if (i == 1) out[1] = tile[1] + bias;
}";

fn run_three_bugs() {
    Context::new()
        .build(THREE_BUGS, "")
        .kernel("shift")
        .run(Range::new([4]).local([4]), [output(&mut [0; 4]), input(&[1, 2, 3, 4])]);
}

#[test]
fn findings_of_all_processes_are_reported_once_and_fail_the_run() {
    let outcome = host(run_three_bugs).run_twice(&["--check"]);
    assert_eq!(outcome.status, 1);
    insta::assert_snapshot!(outcome.without_callers());
}

#[test]
fn kinds_can_be_chosen_and_places_suppressed() {
    let host = host(run_three_bugs);
    let kinds = |options: &[&str]| host.run(options).errors().into_iter().map(|(_, kind)| kind).collect::<Vec<_>>();
    assert_eq!(kinds(&["--check=data-race"]), ["data-race"]);
    assert_eq!(kinds(&["--check", "all,no-data-race"]), ["out-of-bounds", "uninitialised"]);
    let known = tempfile::NamedTempFile::new().unwrap();
    let options = ["--check", "--suppress", known.path().to_str().unwrap()];
    std::fs::write(&known, "data-race <source>:6\n* *:4\nuninitialised kernel:another").unwrap();
    assert_eq!(kinds(&options), ["uninitialised"]);
    std::fs::write(&known, "\nrace kernel:shift").unwrap();
    let refused = host.run(&options);
    refused.says("but in line 2, \"race\" is none of out-of-bounds,");
    assert_eq!((refused.status, host.run(&["--check=races"]).status), (2, 2));
}

#[test]
fn the_variable_alone_prints_findings_and_fails_the_process() {
    let Host(words) = host(run_three_bugs);
    let outcome = outcome(command(&words[0]).args(&words[1..]).env("CRANECL_CHECK", "all"));
    assert_eq!((outcome.status, outcome.errors().len()), (1, 3), "{}", outcome.stderr);
}

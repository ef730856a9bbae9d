//! Random kernels give the same results one item at a time and widened, in each shape, on every back end, and by other
//! compilers.
//!
//! `CRANECL_TEST_SCALE=100` runs a hundred times as many, and `CRANECL_TEST_SEED` chooses the first.

mod accesses;
mod case;
mod detours;
mod edges;
mod expression;
mod generator;
mod groups;
mod host;
mod reals;
mod runs;
mod text;
mod vectors;

use std::hash::{DefaultHasher, Hash, Hasher};

use cranecl::jit::Backend;

use self::case::Case;
use self::generator::Style;
use crate::client::{Context, stdout_of};
use crate::toolchain::{clang_spirv, try_back_end};

/// The cost model's choice and all its rivals.
const CONTENDERS: u64 = 4;

fn first_seed() -> u64 {
    std::env::var("CRANECL_TEST_SEED").map_or(0, |seed| seed.parse().expect("CRANECL_TEST_SEED is a number"))
}

fn digest(results: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    results.hash(&mut hasher);
    hasher.finish().to_string()
}

fn through_clang(case: &Case) -> Vec<u8> {
    case.run(&Context::new().spirv(&clang_spirv(&case.source, "-fwrapv")).unwrap().built(""))
}

/// Each back end runs one item at a time, as it likes, and hot in some shape. The best one also takes each contender,
/// and builds for a debugger.
fn settings() -> Vec<[(&'static str, String); 2]> {
    let mut settings = Vec::new();
    for (number, backend) in (first_seed()..).zip(Backend::ALL).filter(|(_, backend)| backend.is_supported()) {
        let ranks = if backend == Backend::best() { 0..CONTENDERS } else { 0..0 }.chain([number * 5 % 16]);
        let shapes = ranks.map(|rank| ("CRANECL_SHAPE", rank.to_string()));
        let choices = ["1", "16"].map(|lanes| ("CRANECL_LANES", lanes.into())).into_iter().chain(shapes);
        settings.extend(choices.map(|choice| [("CRANECL_BACKEND", backend.name().into()), choice]));
    }
    settings.push([("CRANECL_BACKEND", "auto".into()), ("CRANECL_DEBUG", "1".into())]);
    settings
}

fn compare(generate: fn(u64) -> Case, reference: fn(&Case) -> Vec<u8>) {
    compare_some(10, generate, reference);
}

fn compare_some(count: usize, generate: fn(u64) -> Case, reference: fn(&Case) -> Vec<u8>) {
    let cases: Vec<_> = (first_seed()..).take(crate::rounds(count)).map(generate).collect();
    let run_all = || {
        for case in &cases {
            eprintln!("seed {}", case.seed);
            println!("{}", digest(&case.run(&Context::new().build(&case.source, "-w -cl-std=CL3.0"))));
        }
    };
    let run_with = |setting: [(&'static str, String); 2]| {
        (stdout_of(&setting.each_ref().map(|(name, value)| (*name, value.as_str())), run_all), setting)
    };
    let results: Vec<_> = settings().into_iter().map(run_with).collect();
    for (index, case) in cases.iter().enumerate() {
        let expected = digest(&reference(case));
        let differing: Vec<_> = results
            .iter()
            .filter(|result| result.0.lines().nth(index) != Some(&expected))
            .map(|result| &result.1)
            .collect();
        assert!(differing.is_empty(), "{}\n{} differs with {differing:?}", case.source, case.summary());
    }
}

#[test]
fn plain_kernels_match_the_host_compiler() {
    compare(|seed| generator::case(seed, Style::PlainC), host::run);
}

#[test]
fn kernels_with_barriers_and_vectors_match_clang() {
    compare(|seed| generator::case(seed, Style::OpenCl), through_clang);
}

#[test]
fn what_llvms_own_back_end_makes_of_them_gives_the_same() {
    let generators: [fn(u64) -> Case; 8] = [
        |seed| generator::case(seed, Style::OpenCl),
        accesses::case,
        runs::case,
        detours::case,
        edges::case,
        vectors::case,
        reals::case,
        groups::case,
    ];
    let (context, mut crashes) = (Context::new(), Vec::new());
    for case in (first_seed()..).take(crate::rounds(2)).flat_map(|seed| generators.map(|generate| generate(seed))) {
        // That back end saturates signed integers as if they were unsigned.
        let source = "234"
            .chars()
            .fold(case.source.clone(), |source, width| source.replace(&format!("{width}_sat("), &format!("{width}(")));
        let expected = case.run(&context.build(&source, "-w -cl-std=CL3.0"));
        for level in ["-O0", "-O2"] {
            let module = try_back_end(&source, &format!("-cl-std=CL3.0 -fwrapv -fno-strict-aliasing {level}"));
            let Ok(module) = module.map_err(|errors| crashes.push(errors)) else { continue };
            let found = case.run(&context.spirv(&module).unwrap().built(""));
            assert!(found == expected, "{source}\n{} differs at {level}", case.summary());
        }
    }
    // It cannot compile all that its optimiser makes.
    assert!(crashes.len() < crate::rounds(2), "{}", crashes.concat());
}

#[test]
fn rows_records_and_tables_match_the_host_compiler() {
    compare(accesses::case, host::run);
}

#[test]
fn long_runs_match_the_host_compiler() {
    compare(runs::case, host::run);
}

#[test]
fn detours_to_an_element_match_the_host_compiler() {
    compare(detours::case, host::run);
}

#[test]
fn guards_clamps_and_strides_match_the_host_compiler() {
    compare_some(5, edges::case, host::run);
}

#[test]
fn vectors_match_the_host_compiler() {
    compare_some(6, vectors::case, host::run);
}

#[test]
fn reals_match_the_host_compiler() {
    compare(reals::case, host::run);
}

#[test]
fn barriers_sub_groups_and_locks_match_the_host_compiler() {
    compare(groups::case, host::run);
}

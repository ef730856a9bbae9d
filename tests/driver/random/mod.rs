//! Random kernels give the same results one item at a time and widened, on every back end, and by other compilers.
//!
//! `CRANECL_TEST_SCALE=100` runs a hundred times as many, and `CRANECL_TEST_SEED` chooses the first.

mod accesses;
mod case;
mod expression;
mod generator;
mod runs;

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use cranecl::jit::Backend;

use self::case::Case;
use self::generator::Style;
use crate::client::{Context, Program, Range, input, output, scalar, stdout_of};
use crate::toolchain::{clang_spirv, tool};

/// What it takes to run a kernel of plain C on the host.
const HOST_PRELUDE: &str = "#include <stdio.h>
#include <stddef.h>
#define kernel
#define global
#define constant const
typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
static size_t ids[2], sizes[2], locals[2];
#define get_global_id(d) ids[d]
#define get_global_size(d) sizes[d]
#define get_local_size(d) locals[d]
#define get_local_id(d) (ids[d] % locals[d])
#define get_group_id(d) (ids[d] / locals[d])
#define atomic_add(p, x) (*(p) += (x))
";

fn cases(generate: fn(u64) -> Case) -> Vec<Case> {
    let first =
        std::env::var("CRANECL_TEST_SEED").map_or(0, |seed| seed.parse().expect("CRANECL_TEST_SEED is a number"));
    (first..).take(crate::rounds(10)).map(generate).collect()
}

fn digest(results: &[u32]) -> String {
    let mut hasher = DefaultHasher::new();
    results.hash(&mut hasher);
    hasher.finish().to_string()
}

fn run(case: &Case, program: &Program) -> String {
    let mut results = vec![0; case.outputs];
    let range = Range::new(case.global).local(case.local);
    program.kernel("k").run(range, [output(&mut results), input(&case.inputs), scalar(case.argument)]);
    digest(&results)
}

fn on_the_host(case: &Case) -> String {
    let (mut source, Case { global, local, argument, .. }) = ([HOST_PRELUDE, &case.source].concat(), case);
    let inputs = case.inputs.iter().map(|number| format!("{number}u,")).collect::<String>();
    write!(
        source,
        "int main() {{ static uint out[{}], in[] = {{{inputs}}};
            sizes[0] = {}; sizes[1] = {}; locals[0] = {}; locals[1] = {};
            for (ids[1] = 0; ids[1] < sizes[1]; ids[1]++) for (ids[0] = 0; ids[0] < sizes[0]; ids[0]++) k(out, in, {argument});
            fwrite(out, sizeof out, 1, stdout); }}",
        case.outputs, global[0], global[1], local[0], local[1]
    )
    .unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.c"), source).unwrap();
    tool(
        folder.path(),
        "cc",
        &["-w", "-fwrapv", "-fsigned-char", "-ffp-contract=off", "-fno-strict-aliasing", "kernel.c"],
    );
    let bytes = tool(folder.path(), folder.path().join("a.out").to_str().unwrap(), &[]);
    digest(&bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect::<Vec<_>>())
}

fn through_clang(case: &Case) -> String {
    run(case, &Context::new().spirv(&clang_spirv(&case.source, "-fwrapv")).unwrap().built(""))
}

fn compare(generate: fn(u64) -> Case, reference: fn(&Case) -> String) {
    let cases = cases(generate);
    let backends = Backend::ALL.into_iter().filter(|backend| backend.is_supported()).map(Backend::name);
    let settings = backends
        .flat_map(|name| [vec![("CRANECL_BACKEND", name), ("CRANECL_LANES", "1")], vec![("CRANECL_BACKEND", name)]]);
    let run_all = || {
        for case in &cases {
            eprintln!("seed {}", case.seed);
            println!("{}", run(case, &Context::new().build(&case.source, "-w")));
        }
    };
    let results: Vec<_> = settings.map(|variables| (stdout_of(&variables, run_all), variables)).collect();
    for (index, case) in cases.iter().enumerate() {
        let expected = reference(case);
        let differing: Vec<_> = results
            .iter()
            .filter(|result| result.0.lines().nth(index) != Some(&expected))
            .map(|result| &result.1)
            .collect();
        let Case { seed, global, local, argument, source, .. } = case;
        assert!(
            differing.is_empty(),
            "{source}\nseed {seed} ({global:?} in groups of {local:?}, n = {argument}) differs with {differing:?}"
        );
    }
}

#[test]
fn plain_kernels_match_the_host_compiler() {
    compare(|seed| generator::case(seed, Style::PlainC), on_the_host);
}

#[test]
fn kernels_with_barriers_and_vectors_match_clang() {
    compare(|seed| generator::case(seed, Style::OpenCl), through_clang);
}

#[test]
fn rows_records_and_tables_match_the_host_compiler() {
    compare(accesses::case, on_the_host);
}

#[test]
fn long_runs_match_the_host_compiler() {
    compare(runs::case, on_the_host);
}

//! The kernels of `cases.cl`, each of which has two sub-groups.

use cranecl::jit::Backend;

use super::*;

const CASES: &str = include_str!("cases.cl");

/// It prints a hash of each kernel's results.
fn cases(kernels: &[&str]) -> Host {
    host(|| {
        let context = Context::new();
        let program = context.build(CASES, "-cl-std=CL2.0");
        let from = context.buffer(&Vec::from_iter((0..1 << 14).map(|number| (number % 7) as f32)));
        for name in kernels {
            let to = context.buffer(&vec![0u32; 1 << 14]);
            program.kernel(name).run(Range::new([64]).local([64]), [object(&from), object(&to)]);
            println!("{}", to.read::<u32>().iter().fold(0u32, |hash, &word| hash.wrapping_mul(31).wrapping_add(word)));
        }
    })
}

#[test]
fn a_lane_moves_up_to_16_bytes_at_once() {
    let table = Table::new(CASES, &cases(&["widths"]), &[]);
    for kind in ["loads", "stores"] {
        assert_eq!(table.global("float4", kind), [2, 2 * 16, 64 * 16]);
        // Each half is a request, and wants half of each sector.
        assert_eq!(table.global("float8", kind), [4, 4 * 32, 64 * 32]);
        // So is each member of a struct that is aligned for no more.
        assert_eq!(table.global("struct", kind), [6, 6 * 12, 64 * 12]);
    }
    assert_eq!([table.global("vload4", "loads"), table.global("vload4", "stores")], [[2, 34, 1024], [2, 32, 1024]]);
    assert_eq!(table.global("broadcast", "loads"), [2, 2, 8]);
    assert!(!table.outcome.stderr.contains("// broadcast") && !table.outcome.stderr.contains("// float4"));
}

#[test]
fn what_stays_in_a_register_is_not_blamed() {
    let table = Table::new(CASES, &cases(&["registers", "may_alias"]), &[]);
    assert_eq!(table.global("private", "stores"), [0; 3]);
    assert_eq!(table.global("accumulator", "loads"), [4, 4 * 32, 4 * 128]);
    assert_eq!(table.global("accumulator", "stores"), [2, 2 * 32, 2 * 128]);
    assert_eq!(table.global("inner invariant", "loads")[0], 2 * 5);
    assert_eq!(table.global("inner invariant", "stores")[0], 2 * 5 * 7);
    // Without `restrict`, each store may change what the next trip loads.
    assert_eq!([table.global("aliased", "loads")[0], table.global("aliased", "stores")[0]], [400, 200]);
}

#[test]
fn helpers_macros_and_generic_pointers_count_in_their_lines() {
    let table = Table::new(CASES, &cases(&["reached"]), &[]);
    // Two calls read global memory, one local, and one private.
    assert_eq!(table.global("helper", "loads"), [4, 4 * 32, 4 * 128]);
    assert_eq!(table.local("helper", "loads"), [2, 2 * 32, 2 * 31]);
    assert_eq!(table.lanes("helper"), [8, 8 * 32, 0]);
    assert_eq!(table.global("macro", "loads"), [2, 2 * 32, 2 * 128]);
    assert_eq!([table.global("generic", "loads"), table.local("generic", "loads")], [[2, 8, 128], [2, 32, 30]]);
    // How the driver computes a builtin says nothing about a GPU.
    assert_eq!([table.local("collective", "loads"), table.local("collective", "stores")], [[0; 3]; 2]);
    assert_eq!(table.lanes("collective"), [2, 64, 0]);
}

#[test]
fn lanes_part_at_branches_and_meet_again() {
    let table = Table::new(CASES, &cases(&["branches"]), &[]);
    assert_eq!(table.lanes("leaves"), [0; 3]);
    assert_eq!(["decides", "together"].map(|line| table.lanes(line)), [[2, 60, 4]; 2]);
    assert_eq!([table.lanes("quarter"), table.lanes("rest")], [[2, 15, 49], [2, 45, 19]]);
    // A sub-group that skips a line as a whole wastes nothing there.
    assert_eq!(table.lanes("whole"), [1, 32, 0]);
}

#[test]
fn atomics_collide_within_a_sub_group() {
    let table = Table::new(CASES, &cases(&["atomics", "retries"]), &[]);
    assert_eq!(table.atomics("one counter"), [2, 64, 2 * 31]);
    assert_eq!(table.atomics("four bins"), [2, 64, 2 * 28]);
    assert_eq!(table.atomics("own counter"), [2, 64, 0]);
    // One lane wins in each trip, so 32, 31, ... 1 lanes try.
    assert_eq!(table.atomics("retries"), [2 * 32, 32 * 33, 32 * 31]);
    table.outcome.says("992 of 1056 atomic operations wait for another of their sub-group at the same address");
}

#[test]
fn counts_and_results_are_the_same_however_the_kernels_run() {
    let host = cases(&["widths", "registers", "reached", "branches", "atomics"]);
    let (plain, expected) = (host.run(&[]).passes(), Table::new(CASES, &host, &[]));
    assert_eq!(expected.outcome.stdout, plain.stdout);
    let check = |options: &[&str], variables: &[(&str, &str)]| {
        let table = Table::of(CASES, options, |options| host.run_with(options, variables).passes());
        assert_eq!((&table.rows, &table.outcome.stdout), (&expected.rows, &plain.stdout), "{options:?} {variables:?}");
    };
    for backend in Backend::ALL.into_iter().filter(|backend| backend.is_supported()) {
        check(&[], &[("CRANECL_BACKEND", backend.name()), ("CRANECL_SHAPE", "0")]);
    }
    check(&["--shuffle", "3"], &[("CRANECL_LANES", "1"), ("CRANECL_THREADS", "1")]);
    let folder = tempfile::tempdir().unwrap();
    check(&["--check", "--as", "gpu", "--coverage", folder.path().join("lcov").to_str().unwrap()], &[]);
}

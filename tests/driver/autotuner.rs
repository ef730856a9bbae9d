//! Shapes that compete on time. The times are made up, so this drives the compiler directly.

use std::time::Duration;

use cranecl::clc;
use cranecl::ir::{Argument, Range};
use cranecl::jit::{Backend, Program};

use crate::client::{Context, input, output};

const ROWS: usize = 4096;

/// The cost model cannot know how long these loops are.
fn sums_of_rows(finish: &str) -> String {
    format!(
        "kernel void k(global uint *sums, global const uint *starts, global const uint *terms) {{
            uint row = get_global_id(0), sum = 0;
            for (uint at = starts[row]; at < starts[row + 1]; at++) sum += terms[terms[at]];
            {finish};
        }}"
    )
}

/// For each of many launches, whether it ran other code than the first, which would take `other_seconds` to its 10.
fn changes(source: &str, other_seconds: u64) -> Vec<bool> {
    let module = clc::compile(source.as_bytes(), &clc::Options::default(), &[]).module.unwrap();
    let program = Program::new(module, crate::jit_options(Backend::best(), 16)).unwrap();
    let range = Range { dimensions: 1, offset: [0; 3], global: [ROWS as u64, 1, 1], local: [64, 1, 1] };
    let arguments = [1 << 20, 2 << 20, 3 << 20]
        .map(|address| Argument::Memory { address, extent: Some((address, address + (1 << 20))) });
    let launch = || program.prepare(0, &range, &arguments).unwrap();
    let first = launch();
    let time = |_| {
        let launch = launch();
        let is_other = launch.entry as usize != first.entry as usize;
        launch.record(Duration::from_secs(if is_other { other_seconds } else { 10 }));
        is_other
    };
    (0..200).map(time).collect()
}

#[test]
fn a_faster_shape_takes_over_and_a_slower_one_is_soon_dropped() {
    let source = sums_of_rows("sums[row] = sum");
    let faster = changes(&source, 5);
    assert!(!faster[..6].contains(&true) && !faster[100..].contains(&false));
    let slower = changes(&source, 30);
    assert!((1..=3).contains(&slower.iter().filter(|&&is_other| is_other).count()));
}

#[test]
fn a_kernel_that_could_show_its_shape_keeps_it() {
    assert!(!changes(&sums_of_rows("sums[atomic_inc(sums)] = sum"), 5).contains(&true));
}

#[test]
fn results_stay_right_over_many_equal_launches() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut starts: Vec<_> = (0..=ROWS).map(|_| random.u32(..1 << 18)).collect();
    starts.sort_unstable();
    let terms: Vec<_> = (0..1 << 18).map(|_| random.u32(..1 << 18)).collect();
    let sum = |row: &[u32]| (row[0]..row[1]).map(|at| terms[terms[at as usize] as usize]).sum::<u32>();
    let expected: Vec<_> = starts.windows(2).map(sum).collect();
    let kernel = Context::new().build(sums_of_rows("sums[row] = sum"), "").kernel("k");
    for _ in 0..1000 {
        let mut sums = vec![0; ROWS];
        kernel.run(ROWS, [output(&mut sums), input(&starts), input(&terms)]);
        assert!(sums == expected);
    }
}

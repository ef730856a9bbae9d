//! 64-bit indices that are made from 32-bit ids. Neighbours stay neighbours, unless the word wraps around between them.

use cranecl::clc;
use cranecl::jit::{Backend, Listing, Program};

use crate::client::{Context, Range, input, output, run, scalar};

const IDS: &str = "int lid = get_local_id(0), start = get_local_size(0) * get_group_id(0), all = get_global_size(0);";

fn doubling() -> String {
    format!(
        "kernel void k(global long *out, global const long *in, long n) {{
            {IDS}
            for (long i = start + lid; i < n; i += all) out[i] = 2 * in[i] + i;
        }}"
    )
}

#[test]
fn a_loop_over_the_whole_launch_reaches_each_element_once() {
    let kernel = Context::new().build(doubling(), "").kernel("k");
    // So many sizes that the last ones are no longer assumed.
    for (groups, count) in [(64, 100_003), (7, 70_001), (33, 90_000), (64, 1000)] {
        let values: Vec<i64> = (0..100_003).map(|i| i * i).collect();
        let mut doubled = vec![-1_i64; values.len()];
        kernel.run(Range::new([groups * 128]).local([128]), [output(&mut doubled), input(&values), scalar(count)]);
        let expected = (0..).zip(&values).map(|(i, value)| if i < count { 2 * value + i } else { -1 });
        assert!(doubled.into_iter().eq(expected), "{groups} groups and {count} elements");
    }
}

#[test]
fn such_a_loop_runs_in_lanes_without_gathers() {
    let module = clc::compile(doubling().as_bytes(), &clc::Options::default(), &[]).module.unwrap();
    let options = crate::jit_options(Backend::best(), 16);
    let report = Program::new(module, options).unwrap().listing(0, Listing::Report, None).unwrap();
    assert!(report.contains("lanes along dimension 0") && !report.contains("gathers"), "{report}");
}

#[test]
fn a_word_that_wraps_around_between_neighbours_is_extended_for_each() {
    type Case = (&'static str, fn(i32) -> i64);
    let cases: [Case; 6] = [
        ("start + lid", |id| id.into()),
        ("start + lid - 5", |id| (id - 5).into()),
        ("(uint)(start + lid - 5)", |id| ((id - 5) as u32).into()),
        ("(uint)(1029 - start - lid)", |id| ((1029 - id) as u32).into()),
        ("(int)(0x7ffffffdu + start + lid)", |id| id.wrapping_add(0x7fff_fffd).into()),
        ("(int)((uint)(start + lid) * 3 << 19)", |id| ((id * 3) << 19).into()),
    ];
    for (word, expected) in cases {
        let source = format!("kernel void k(global long *out) {{ {IDS} out[get_global_id(0)] = {word}; }}");
        let mut extended = vec![0_i64; 1 << 17];
        run(&source, Range::new([extended.len()]).local([64]), [output(&mut extended)]);
        assert!((0..).zip(extended).all(|(id, found)| found == expected(id)), "{word}");
    }
}

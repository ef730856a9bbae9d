//! Lanes that all run one work-item: the trips of its loops, or the components of its vectors.

use crate::client::{Context, Range, input, output, stdout_of};

/// A group of two items is too small to fill lanes, so hot code takes them from within each. `n` comes from memory,
/// since a loop that counts up to an argument may be unrolled whole.
fn in_hot_code(source: &str, n: u32, check: impl Fn(&[u32], &[u32])) {
    stdout_of(&[("CRANECL_SHAPE", "0")], || {
        let source = format!(
            "kernel void k(global uint *out, global const uint *in, global const uint *count) {{
                uint n = *count;
                out += 128 * get_global_id(0), in += 128 * get_global_id(0);
                {source}
            }}"
        );
        let (mut out, inputs): (_, Vec<u32>) = ([0; 256], (0..256).map(|at| at * at + 1).collect());
        let kernel = Context::new().build(&source, "").kernel("k");
        kernel.run(Range::new([2]).local([2]), [output(&mut out), input(&inputs), input(&[n])]);
        out.chunks(128).zip(inputs.chunks(128)).for_each(|(out, inputs)| check(out, inputs));
    });
}

#[test]
fn each_component_keeps_its_value_across_a_barrier() {
    let source = "uint16 sum = 0;
        for (uint i = 0; i < n; i++) { sum += vload16(i, in); barrier(CLK_GLOBAL_MEM_FENCE); }
        vstore16(sum, 0, out);";
    in_hot_code(source, 5, |out, inputs| {
        let sums: Vec<u32> = (0..16).map(|at| inputs[at..80].iter().step_by(16).sum()).collect();
        assert_eq!(out[..16], sums);
    });
}

#[test]
fn sums_on_both_sides_of_a_barrier_count_their_start_once() {
    let source = "uint first = in[127], second = first, i = 0, j = 0;
        do first += in[i]; while (++i < n);
        barrier(CLK_GLOBAL_MEM_FENCE);
        do second += 2 * in[j]; while (++j < n);
        out[0] = first, out[1] = second;";
    in_hot_code(source, 50, |out, inputs| {
        let sum: u32 = inputs[..50].iter().sum();
        assert_eq!(out[..2], [inputs[127] + sum, inputs[127] + 2 * sum]);
    });
}

#[test]
fn a_counter_may_wrap_around_in_its_first_trip() {
    let source = "uint i = -1, sum = 0;
        do sum += in[i + 1]; while (++i < n);
        out[0] = sum;";
    in_hot_code(source, 50, |out, inputs| assert_eq!(out[0], inputs[..51].iter().sum::<u32>()));
}

#[test]
fn a_counter_may_step_over_its_bound() {
    let strides = |n: u32, goes_on: fn(u32, u32) -> bool| {
        std::iter::successors(Some(0u32), move |i| Some(i.wrapping_add(0xff_0001)).filter(|&i| goes_on(i, n)))
    };
    let source = "uint sum = 0;
        for (uint i = 0; i < n; i += 0xff0001) sum ^= i;
        out[0] = sum, sum = 0;
        for (uint i = 0; i != n; i += 0xff0001) sum ^= i;
        out[1] = sum;";
    // The counter gets there in its third round.
    let n = 0xff_0001u32.wrapping_mul(771);
    in_hot_code(source, n, |out, _| {
        let sums = [|i, n| i < n, |i, n| i != n].map(|goes_on| strides(n, goes_on).fold(0, |sum, i| sum ^ i));
        assert_eq!(out[..2], sums);
    });
}

#[test]
fn an_atomic_operation_after_a_masked_pass_happens_once() {
    let source = "uint has_run = 0;
        if (n) { for (uint i = 0; i < n; i++) out[i + 1] = in[i]; has_run = 7; }
        atomic_add(out, has_run);";
    in_hot_code(source, 50, |out, inputs| assert_eq!((out[0], &out[1..51], out[51]), (7, &inputs[..50], 0)));
}

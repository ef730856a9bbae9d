//! Without `--shuffle`, the first group of a launch starts before the others.

use super::*;
use crate::client::*;

/// More threads than most machines have CPUs, so that some are always kept waiting.
const CROWD: [(&str, &str); 1] = [("CRANECL_THREADS", "24")];

#[test]
fn what_the_first_item_clears_loses_nothing_of_the_other_groups() {
    const ITEMS: u32 = 1 << 14;
    let host = host(|| {
        let source = "kernel void total(global uint *out, global const uint *in, uint n) {
            if (get_global_id(0) == 0) *out = 0;
            uint own = 0;
            for (uint at = get_global_id(0); at < n; at += get_global_size(0)) own += in[at];
            atomic_add(out, own);
        }
        kernel void flag(global uint *out, global const uint *in, uint n) {
            if (get_global_id(0) == 0) *out = 0;
            uint own = 0;
            for (uint at = 0; at < 200; at++) own += in[(get_global_id(0) + at) % n];
            if (get_global_id(0) == n / 2 && own == 200) *out = n;
        }";
        let context = Context::new();
        let (program, ones) = (context.build(source, ""), context.buffer(&[1_u32; ITEMS as usize]));
        for kernel in ["total", "flag"].map(|name| program.kernel(name)) {
            for _ in 0..crate::rounds(100) {
                let (range, mut out) = (Range::new([ITEMS as usize]).local([64]), [7]);
                kernel.run(range, [output(&mut out), object(&ones), scalar(ITEMS)]);
                assert_eq!(out, [ITEMS]);
            }
        }
    });
    host.run_with(&[], &CROWD).passes();
    host.run(&["--as", "gpu"]).passes();
}

#[test]
fn the_first_group_may_wait_for_the_others() {
    let host = host(|| {
        let source = "kernel void k(volatile global uint *out) {
            local uint seen;
            if (get_group_id(0) == 0) out[1] = 1;
            atomic_inc(out);
            while (out[0] < get_num_groups(0)) seen = out[0];
        }";
        let kernel = Context::new().build(source, "").kernel("k");
        for _ in 0..20 {
            let mut out = [0; 2];
            kernel.run(Range::new([2]).local([1]), [output(&mut out)]);
            assert_eq!(out, [2, 1]);
        }
    });
    host.run_with(&["--timeout", "20"], &[("CRANECL_THREADS", "2")]).passes();
}

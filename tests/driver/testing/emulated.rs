//! Kernels on the CPUs that qemu emulates.

use super::*;
use crate::client::*;

impl Host {
    fn run_on_cpu(&self, model: &str) -> Outcome {
        outcome(cranecl_run(&[]).args(["qemu-x86_64", "-cpu", model]).args(&self.0).env_remove("CRANECL_BACKEND"))
    }
}

/// `kvm64` has nothing beyond SSE3, so byte shuffles, rounding and `fma` become calls.
#[test]
fn the_default_cpu_of_virtual_machines_runs_kernels() {
    const SOURCE: &str = "constant int table[4] = {1, 5, 2, 9};
    #define ROUNDED(x) floor(x) + 3 * ceil(x) + 5 * trunc(x) + 7 * rint(x) + fma(x, x, x)
    kernel void k(global double *out, global const float *in) {
        int i = get_global_id(0);
        float x = in[i];
        double y = in[i ^ 1];
        out[i] = table[i & 3] + popcount(i) + (ROUNDED(x)) + (ROUNDED(y));
    }";
    let host = host(|| {
        let (mut out, numbers) = ([0.0; 64], std::array::from_fn::<_, 64, _>(|i| i as f32 / 4.0 - 8.0));
        run(SOURCE, 64, [output(&mut out), input(&numbers)]);
        let rounded = |x: f32| x.floor() + 3.0 * x.ceil() + 5.0 * x.trunc() + 7.0 * x.round_ties_even() + x * x + x;
        let whole = |i: usize| f64::from([1, 5, 2, 9][i & 3] + i.count_ones());
        assert_eq!(out, std::array::from_fn(|i| whole(i) + f64::from(rounded(numbers[i]) + rounded(numbers[i ^ 1]))));
    });
    host.run_on_cpu("kvm64").passes();
}

/// qemu 7.2 misreads one register as an index. With many indices live at once, each register would be one.
#[test]
fn gathers_are_right_under_emulation() {
    const SOURCE: &str = "kernel void one(global float *out, global const float *in) {
        int i = get_global_id(0);
        out[i] = in[(i * 7) % 64];
    }
    #define AT(n) in[(i * n) % 64]
    #define FOUR(n) AT(n) + AT((n + 2)) + AT((n + 4)) + AT((n + 6))
    kernel void many(global float *out, global const float *in) {
        int i = get_global_id(0);
        for (int round = 0; round < in[2]; round++) out[i] += FOUR(7) + FOUR(15) + FOUR(23);
    }";
    let host = host(|| {
        let (program, numbers) = (Context::new().build(SOURCE, ""), std::array::from_fn::<_, 64, _>(|i| i as f32));
        for (name, terms, rounds) in [("one", 1, 1.0), ("many", 12, 2.0)] {
            let mut out = [0.0; 64];
            program.kernel(name).run(Range::new([64]).local([64]), [output(&mut out), input(&numbers)]);
            let sum = |i: usize| (0..terms).map(|term| numbers[i * (7 + 2 * term) % 64]).sum::<f32>();
            assert_eq!(out, std::array::from_fn(|i| rounds * sum(i)), "{name}");
        }
    });
    host.run_on_cpu("max").passes();
}

//! The worst error of each math function. `scripts/sweep` runs this over all floats.
//!
//! The host would take hours over 2^32 arguments of every function. So the device compares each `float` result with
//! its own in `double`, and names the worst argument of each run of neighbours. The host judges those by its own
//! library, and checks that the `double` results were right there.

use rayon::prelude::*;

use super::Probe;
use super::reference::{FUNCTIONS, Function, arguments};
use crate::builtins::kernel;
use crate::builtins::precision::Precision::{self, Double, Float, Half};
use crate::client::{output, scalar};

/// How many floats compete to be judged by the host.
const RUN: usize = 1 << 13;
/// How far the `double` results may be from the host's, in ulps of `float`.
const SCREEN_TOLERANCE: f64 = 1e-6;
/// The same where `double` has no bound of its own: `lgamma` cancels near its zeros at negative arguments.
const UNBOUNDED_SCREEN_TOLERANCE: f64 = 0.25;

/// The greatest error in ulps, and the arguments that give it.
type Worst = (f64, [f64; 2]);

/// Evaluates `call` in one precision, and measures its errors in ulps of another.
fn worst(function: &Function, call: &str, [computed, measured]: [Precision; 2], arguments: &[[f64; 2]]) -> Worst {
    let results = Probe::new(computed, &[call], "").results(arguments).into_par_iter().zip(arguments);
    let errors = results.map(|(got, &at)| (measured.error(got, function.exact(measured, at)), at));
    errors.reduce(Worst::default, |a, b| if b.0 > a.0 { b } else { a })
}

/// Of every `stride`-th float, the one in each run whose result is furthest from that in `double`.
fn suspects(function: &Function, stride: usize) -> Vec<[f64; 2]> {
    let source = format!(
        "double narrow(float x) {{ float other; int k; return {}; }}
        double wide(double x) {{ double other; int k; return {}; }}
        double error(double got, double exact) {{
            if (as_long(got) == as_long(exact) || (isnan(got) && isnan(exact))) return 0;
            if (isinf(got) && got == (float)exact) return 0;
            if (isnan(got) || !isfinite(exact) || got == exact) return INFINITY;
            long exponent = clamp((as_long(exact) >> 52 & 2047) - 1023, -126L, 127L);
            return fabs(clamp(got, -0x1p128, 0x1p128) - exact) * as_double(1023 + 23 - exponent << 52);
        }}
        kernel void k(global float *suspects, uint run, uint stride) {{
            double greatest = -1;
            float suspect;
            for (uint step = 0; step < run; step++) {{
                float x = as_float(((uint)get_global_id(0) * run + step) * stride);
                double found = error(narrow(x), wide(x));
                if (found > greatest) greatest = found, suspect = x;
            }}
            suspects[get_global_id(0)] = suspect;
        }}",
        function.call,
        function.in_double()
    );
    let run = RUN.div_ceil(stride);
    let mut suspects = vec![0_f32; (1_usize << 32).div_ceil(run * stride)];
    kernel(&source, "").run(suspects.len(), [output(&mut suspects), scalar(run as u32), scalar(stride as u32)]);
    suspects.into_iter().map(|x| [x.into(), 0.0]).collect()
}

/// The arguments beyond the random ones that a function of one argument is tried on.
fn swept(function: &Function, precision: Precision, stride: usize) -> Vec<[f64; 2]> {
    match precision {
        Half => (0..1 << 16).step_by((stride / 100_000) | 1).map(|bits| [Half.decode(bits), 0.0]).collect(),
        Float => {
            let suspects = suspects(function, stride);
            // Results beyond the range of `float` count only as overflows.
            let in_range = |&at: &[f64; 2]| function.exact(Float, at).abs() <= Float.greatest();
            let checked: Vec<_> = suspects.iter().copied().filter(in_range).collect();
            let (error, at) = worst(function, &function.in_double(), [Double, Float], &checked);
            let [.., double_ulps] = function.ulps;
            let tolerance = if double_ulps.is_nan() { UNBOUNDED_SCREEN_TOLERANCE } else { SCREEN_TOLERANCE };
            assert!(error <= tolerance, "{} in double is no yardstick at {at:?}: {error} ulps off", function.call);
            suspects
        }
        Double => Vec::new(),
    }
}

/// Tries every `CRANECL_SWEEP_STRIDE`-th float in functions of one argument, and random arguments in all.
/// `CRANECL_SWEEP_ONLY` names the functions to try. It prints the worst errors as rows of a table.
#[test]
fn errors_stay_within_the_specified_ulps() {
    let stride = std::env::var("CRANECL_SWEEP_STRIDE").map_or(1_000_003, |stride| stride.parse().unwrap());
    let only = std::env::var("CRANECL_SWEEP_ONLY").unwrap_or_default();
    let is_chosen = |call: &str| {
        only.is_empty() || only.split(',').any(|name| call.trim_start_matches('(').starts_with(&format!("{name}(")))
    };
    let mut failures = Vec::new();
    for function in FUNCTIONS.iter().filter(|function| is_chosen(function.call)) {
        let mut row = format!("| `{}` |", function.call);
        for (precision, allowed) in Precision::ALL.into_iter().zip(function.ulps) {
            if allowed.is_nan() {
                row += " |";
                continue;
            }
            let mut tried = arguments(function, precision, ((1 << 31) / stride).min(1 << 18));
            if function.has_one_argument() {
                tried.extend(swept(function, precision, stride));
            }
            let (error, at) = worst(function, function.call, [precision; 2], &tried);
            row += &format!(" {error:.2} ({allowed}) |");
            if error > allowed {
                failures.push(format!("{} in {precision:?} is {error} ulps off at {at:?}", function.call));
            }
        }
        println!("{row}");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn log10_stays_within_3_ulps_around_its_hardest_argument() {
    let function = FUNCTIONS.iter().find(|function| function.call == "log10(x)").unwrap();
    let hardest = 0.749_979_85_f32.to_bits();
    let around: Vec<_> = (hardest - 50_000..hardest + 50_000).map(|bits| [f32::from_bits(bits).into(), 0.0]).collect();
    let (error, at) = worst(function, function.call, [Float; 2], &around);
    assert!(error <= 3.0, "{error} ulps off at {at:?}");
}

//! The accuracy of the math functions.

mod reference;
mod sweep;

use self::reference::{FUNCTIONS, arguments};
use super::kernel;
use super::precision::Precision::{self, Double, Float};
use crate::client::{Kernel, input, output};

/// A kernel that gives several expressions, for arguments and results held as `double`.
struct Probe {
    kernel: Kernel,
    expressions: usize,
}

impl Probe {
    fn new(precision: Precision, expressions: &[&str], options: &str) -> Probe {
        let count = expressions.len();
        let stores: String =
            expressions.iter().zip(0..).map(|(call, at)| format!("out[{count} * i + {at}] = {call};")).collect();
        let source = format!(
            "kernel void k(global double *out, global const double2 *in) {{
                size_t i = get_global_id(0);
                {} x = in[i].x, y = in[i].y, other;
                int n = in[i].y, k;
                {stores}
            }}",
            precision.name()
        );
        Probe { kernel: kernel(&source, options), expressions: count }
    }

    fn results(&self, arguments: &[[f64; 2]]) -> Vec<f64> {
        let mut results = vec![0.0; arguments.len() * self.expressions];
        self.kernel.run(arguments.len(), [output(&mut results), input(arguments)]);
        results
    }
}

#[test]
fn literal_exponents_give_what_variable_ones_would() {
    let cases =
        [("pow(x, 2)", 2.0), ("pown(x, -3)", -3.0), ("pow(x, 0)", 0.0), ("pown(x, 7)", 7.0), ("pow(x, (T)0.5f)", 0.5)];
    for precision in Precision::ALL {
        let calls = cases.map(|(call, _)| call.replace('T', precision.name()));
        let arguments = arguments(&FUNCTIONS[0], precision, 1000);
        let results = Probe::new(precision, &calls.each_ref().map(String::as_str), "").results(&arguments);
        for (results, [x, _]) in results.chunks(cases.len()).zip(arguments) {
            for (&got, (call, exponent)) in results.iter().zip(cases) {
                assert!(precision.error(got, x.powf(exponent)) <= 7.0, "{call} of {precision:?} {x} is {got}");
            }
        }
    }
}

#[test]
fn answers_that_programs_count_on_are_exact() {
    let cases = [
        ("cos(x)", 0.0, 1.0),
        ("erfc(x)", 0.0, 1.0),
        ("exp(x)", 0.0, 1.0),
        ("exp2(x)", -3.0, 0.125),
        ("log2(x)", 1024.0, 10.0),
        ("log10(x)", 1000.0, 3.0),
        ("cbrt(x)", -27.0, -3.0),
        ("pow(x, x)", 5.0, 3125.0),
        ("pow(10, x)", 3.0, 1000.0),
        ("sinpi(x)", 0.5, 1.0),
        ("atanpi(x)", 1.0, 0.25),
        ("(remquo(x, 2, &k), k)", -203.0, -102.0),
        ("(lgamma_r(x, &k), k)", -0.5, -1.0),
        ("(lgamma_r(x, &k), k)", -1.5, 1.0),
        ("(lgamma_r(x, &k), k)", -2.0, 0.0),
        ("lgamma(x)", 2.0, 0.0),
        ("isnan(nan(convert_uint(x)))", 5.0, 1.0),
    ];
    for precision in [Float, Double] {
        let results = Probe::new(precision, &cases.map(|case| case.0), "").results(&cases.map(|case| [case.1, 0.0]));
        for (index, (call, x, exact)) in cases.into_iter().enumerate() {
            assert_eq!(results[index * cases.len() + index], exact, "{call} of {precision:?} {x}");
        }
    }
}

#[test]
fn arctangents_of_steep_slopes_are_nearly_exact() {
    let arguments: Vec<_> = (1..9000).map(|step| [1.0 + f64::from(step) / 1024.0, 0.0]).collect();
    let results = Probe::new(Float, &["atan(x)"], "").results(&arguments);
    for (got, [x, _]) in results.into_iter().zip(arguments) {
        assert!((got - x.atan()).abs() <= 1.2 * f64::from(f32::EPSILON), "atan({x}) is {got}");
    }
}

#[test]
fn native_and_relaxed_functions_are_close_for_moderate_arguments() {
    type Answer = fn(f64) -> f64;
    let cases: [(&str, Answer); 12] = [
        ("sin(x)", f64::sin),
        ("cos(x)", f64::cos),
        ("tan(x / 32)", |x| (x / 32.0).tan()),
        ("exp(-x)", |x| (-x).exp()),
        ("exp2(x)", f64::exp2),
        ("exp10(x / 8)", |x| 10_f64.powf(x / 8.0)),
        ("log(x)", f64::ln),
        ("log2(x)", f64::log2),
        ("log10(x)", f64::log10),
        ("sqrt(x)", f64::sqrt),
        ("rsqrt(x)", |x| x.powf(-0.5)),
        ("powr(x, 1.25f)", |x| x.powf(1.25)),
    ];
    let arguments: Vec<_> = (0..2560).map(|step| [f64::from(step) / 64.0, 0.0]).collect();
    for (prefix, options) in [("native_", ""), ("", "-cl-unsafe-math-optimizations")] {
        let calls = cases.map(|(call, _)| format!("{prefix}{call}"));
        let results = Probe::new(Float, &calls.each_ref().map(String::as_str), options).results(&arguments);
        for (results, &[x, _]) in results.chunks(cases.len()).zip(&arguments) {
            for (&got, (call, exact)) in results.iter().zip(cases) {
                assert!(Float.error(got, exact(x)) <= 64.0, "{prefix}{call} of {x} is {got}");
            }
        }
    }
}

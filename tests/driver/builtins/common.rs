//! The common and the geometric functions.

use std::f64::consts::PI;

use super::precision::Precision;
use super::scalar::Scalar::Real;
use super::{WIDTHS, evaluate, operands};

/// Evaluates calls on up to three columns of numbers.
fn evaluate_reals(precision: Precision, width: usize, columns: &[&[f64]], calls: &[&str]) -> Vec<Vec<f64>> {
    let ty = Real(precision);
    let bits: Vec<Vec<u64>> =
        columns.iter().map(|column| column.iter().map(|&x| precision.encode(x)).collect()).collect();
    let inputs: Vec<_> = bits.iter().map(|bits| (ty, &bits[..])).collect();
    let calls: Vec<_> = calls.iter().map(|call| (ty, call.replace('T', precision.name()))).collect();
    let results = evaluate(width, &inputs, &calls);
    results.into_iter().map(|column| column.into_iter().map(|bits| precision.decode(bits)).collect()).collect()
}

fn real_operands(precision: Precision) -> [Vec<f64>; 3] {
    operands([Real(precision); 3]).map(|column| column.into_iter().map(|bits| precision.decode(bits)).collect())
}

#[test]
fn step_degrees_and_radians_work_at_every_width() {
    for precision in Precision::ALL {
        let [x, edges, _] = real_operands(precision);
        for width in WIDTHS {
            let scalar_edge = if width == 1 { "step(b, a)" } else { "step(b.s0, a)" };
            let got = evaluate_reals(
                precision,
                width,
                &[&x, &edges],
                &["step(b, a)", scalar_edge, "degrees(a)", "radians(a)"],
            );
            for (index, &x) in x.iter().enumerate() {
                let wanted = [index, index - index % width].map(|edge| if x < edges[edge] { 0.0 } else { 1.0 });
                assert_eq!([got[0][index], got[1][index]], wanted, "step of {width} {precision:?} {x}");
                assert!(precision.error(got[2][index], x / PI * 180.0) <= 2.0 || x.abs() < 1e-300, "degrees({x})");
                assert!(precision.error(got[3][index], x.to_radians()) <= 2.0, "radians({x})");
            }
        }
    }
}

#[test]
fn blends_and_clamps_follow_their_formulas() {
    let mut random = fastrand::Rng::with_seed(5);
    for precision in Precision::ALL {
        let [a, b, c] =
            [-1.0, 0.5, -0.25].map(|low| (0..600).map(|_| precision.round(low + random.f64())).collect::<Vec<_>>());
        let calls = [
            "mix(a, b, fabs(c))",
            "smoothstep(a, b, c)",
            "clamp(c, a, b)",
            "clamp(c, (T)0, (T)0.5f)",
            "max(a, c)",
            "min(b, c)",
        ];
        let got = evaluate_reals(precision, 3, &[&a, &b, &c], &calls);
        for index in 0..a.len() {
            let [a, b, c] = [a[index], b[index], c[index]];
            let t = ((c - a) / (b - a)).clamp(0.0, 1.0);
            let wanted =
                [a + (b - a) * c.abs(), t * t * (3.0 - 2.0 * t), c.clamp(a, b), c.clamp(0.0, 0.5), a.max(c), b.min(c)];
            for ((call, got), wanted) in calls.iter().zip(&got).zip(wanted) {
                assert!((got[index] - wanted).abs() <= 4.0 * precision.ulp(1.0), "{call} of {precision:?} {a} {b} {c}");
            }
        }
    }
}

#[test]
fn lengths_and_directions_survive_overflow_and_underflow() {
    let mut random = fastrand::Rng::with_seed(6);
    for precision in Precision::ALL {
        for width in [2, 3, 4] {
            let exponents = 4 - precision.max_exponent()..precision.max_exponent() - 2;
            let scales: Vec<f64> =
                (0..400).flat_map(|_| vec![libm::scalbn(1.0, random.i32(exponents.clone())); width]).collect();
            let p: Vec<f64> = scales.iter().map(|scale| precision.round((random.f64() - 0.5) * scale)).collect();
            let got =
                evaluate_reals(precision, width, &[&p], &["(T#)length(a)", "(T#)distance(a, -a)", "normalize(a)"]);
            for (index, (&x, scale)) in p.iter().zip(scales).enumerate() {
                let vector = &p[index - index % width..][..width];
                let length = vector.iter().map(|x| (x / scale).powi(2)).sum::<f64>().sqrt();
                for (got, exact) in got.iter().zip([length * scale, 2.0 * length * scale, x / scale / length]) {
                    assert!(precision.error(got[index], exact) <= 4.0, "{precision:?} {vector:?}");
                }
            }
        }
    }
}

#[test]
fn normalize_handles_zeros_infinities_nans_and_lopsided_vectors() {
    let p = [0.0, -0.0, f64::NEG_INFINITY, 5.0, 1.0, f64::NAN, libm::exp2(80.0), libm::exp2(-60.0) * 16_777_215.0];
    let got = evaluate_reals(Precision::Float, 2, &[&p], &["normalize(a)"]);
    assert_eq!(format!("{:?}", &got[0][..6]), "[0.0, -0.0, -1.0, 0.0, NaN, NaN]");
    assert_eq!(got[0][6..], [1.0, p[7] / p[6]]);
}

#[test]
fn products_of_small_whole_vectors_are_exact() {
    for precision in Precision::ALL {
        let got = evaluate_reals(
            precision,
            4,
            &[&[1.0, 2.0, 3.0, 4.0], &[-5.0, 6.0, 7.0, 8.0]],
            &["cross(a, b)", "(T4)dot(a, b)"],
        );
        assert_eq!(got, [[-4.0, -22.0, 16.0, 0.0], [60.0; 4]]);
    }
    let calls = ["fast_normalize(a)", "(float2)fast_length(a)", "(float2)fast_distance(a, -a)"];
    let got = evaluate_reals(Precision::Float, 2, &[&[3.0, 4.0, 0.0, 0.0]], &calls).concat();
    let wanted = [0.6, 0.8, 0.0, 0.0, 5.0, 5.0, 0.0, 0.0, 10.0, 10.0, 0.0, 0.0];
    assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 1e-5), "{got:?}");
}

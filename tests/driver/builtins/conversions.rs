//! Every conversion, in every rounding mode.

use super::precision::Precision;
use super::scalar::Scalar::{self, Real, Unsigned};
use super::{evaluate, run};
use crate::client::{input, output};

const MODES: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

fn whole(x: f64, mode: &str) -> f64 {
    match mode {
        "_rte" => x.round_ties_even(),
        "_rtp" => x.ceil(),
        "_rtn" => x.floor(),
        _ => x.trunc(),
    }
}

/// Rounds an integer to a multiple of a power of two, which an `f64` then holds.
fn multiple(value: i128, unit: i128, mode: &str) -> f64 {
    let (below, rest) = (value - value.rem_euclid(unit), value.rem_euclid(unit));
    let goes_up = match mode {
        "_rte" => 2 * rest > unit || (2 * rest == unit && below & unit != 0),
        "_rtp" => rest != 0,
        "_rtn" => false,
        _ => rest != 0 && value < 0,
    };
    (if goes_up { below + unit } else { below }) as f64
}

fn to_real(from: Scalar, bits: u64, to: Precision, mode: &str) -> f64 {
    let mode = if mode.is_empty() { "_rte" } else { mode };
    let rounded = match from {
        Real(from) if !from.decode(bits).is_finite() || from == to => return from.decode(bits),
        Real(from) => {
            let (x, ulp) = (from.decode(bits), to.ulp(from.decode(bits)));
            let steps = if x != 0.0 && x.abs() < ulp / 4.0 { 0.25_f64.copysign(x) } else { x / ulp };
            whole(steps.clamp(-1e300, 1e300), mode) * ulp
        }
        _ => {
            let digits = from.value(bits).unsigned_abs().max(1).ilog2() as i32;
            multiple(from.value(bits), 1 << (digits - to.fraction_bits()).max(0), mode)
        }
    };
    match (mode, rounded < 0.0) {
        _ if rounded.abs() <= to.greatest() => rounded,
        ("_rte", _) | ("_rtp", false) | ("_rtn", true) => f64::INFINITY.copysign(rounded),
        _ => to.greatest().copysign(rounded),
    }
}

/// Landmarks, random numbers, and the neighbours of the ends of each type's range.
fn inputs(ty: Scalar) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(4);
    let ends = [7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64].into_iter().flat_map(|bit| [1_i128 << bit, -1 << bit]);
    let near_ends = ends.flat_map(|end| (-33..=33).map(move |step| (end, step))).flat_map(|(end, step)| match ty {
        Real(to) => {
            [to.encode(to.round(end as f64 + step as f64 / 2.0)), ty.wrap(i128::from(to.encode(end as f64)) + step)]
        }
        _ => [ty.wrap(end + step), ty.wrap(end + (step << 7))],
    });
    ty.landmarks().into_iter().chain(near_ends).chain((0..500).map(|_| ty.random(&mut random))).collect()
}

#[test]
fn every_conversion_rounds_and_saturates_as_named() {
    for from in Scalar::all() {
        let values = inputs(from);
        let variants = |to| {
            let saturations = if matches!(to, Real(_)) { &[""][..] } else { &["", "_sat"] };
            saturations.iter().flat_map(move |&saturation| MODES.map(|mode| (to, saturation, mode)))
        };
        let variants: Vec<_> = Scalar::all().flat_map(variants).collect();
        let calls: Vec<_> =
            variants.iter().map(|&(to, sat, mode)| (to, format!("convert_{to}#{sat}{mode}(a)"))).collect();
        for (&(to, sat, mode), results) in variants.iter().zip(evaluate(1, &[(from, &values)], &calls)) {
            for (got, &bits) in results.into_iter().zip(&values) {
                let is_right = match (from, to) {
                    (_, Real(to)) => to.error(to.decode(got), to_real(from, bits, to, mode)) == 0.0,
                    (Real(from), _) => to.value(got) == to.saturate(whole(from.decode(bits), mode) as i128),
                    _ if sat.is_empty() => got == to.wrap(from.value(bits)),
                    _ => to.value(got) == to.saturate(from.value(bits)),
                };
                assert!(is_right, "convert_{to}{sat}{mode} of the {from} {bits:#x} gives {got:#x}");
            }
        }
    }
}

#[test]
fn half_stores_round_as_named_and_loads_are_exact() {
    let half = Precision::Half;
    for from in [Real(Precision::Float), Real(Precision::Double)] {
        let values = inputs(from);
        let stores: String =
            MODES.iter().zip(0..).map(|(mode, at)| format!("vstore_half{mode}(in[i], 5 * i + {at}, out);")).collect();
        let source =
            format!("kernel void k(global half *out, global {from} *in) {{ size_t i = get_global_id(0); {stores} }}");
        let mut out = vec![[0_u16; 5]; values.len()];
        run(&source, values.len(), [output(&mut out), input(&from.pack(values.iter().copied()))]);
        for (stored, &bits) in out.into_iter().zip(&values) {
            for (got, mode) in stored.into_iter().zip(MODES) {
                assert_eq!(
                    half.error(half.decode(got.into()), to_real(from, bits, half, mode)),
                    0.0,
                    "{mode} of {bits:#x}"
                );
            }
        }
    }
    let (all, float) = ((0..1 << 16).collect::<Vec<u64>>(), Precision::Float);
    let loaded = evaluate(4, &[(Unsigned(16), &all)], &[(Real(float), "vload_half4(i, (global half *)as)".into())]);
    assert!(loaded[0].iter().zip(all).all(|(&got, bits)| float.error(float.decode(got), half.decode(bits)) == 0.0));
}

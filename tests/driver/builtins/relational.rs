//! Selections and comparisons.

use super::precision::Precision;
use super::scalar::Scalar::{self, Real, Signed, Unsigned};
use super::{WIDTHS, evaluate, operands};

#[test]
fn select_and_bitselect_work_for_every_pair_of_types() {
    for ty in Scalar::all() {
        let (signed, unsigned) = (Signed(ty.bits()), Unsigned(ty.bits()));
        let [c, a, b] = operands([unsigned, ty, ty]);
        let calls = [
            format!("select(a, b, as_{signed}#(c))"),
            "select(a, b, c)".into(),
            format!("bitselect(a, b, as_{ty}#(c))"),
        ];
        for width in WIDTHS {
            let got = evaluate(width, &[(ty, &a), (ty, &b), (unsigned, &c)], &calls.clone().map(|call| (ty, call)));
            for (index, &condition) in c.iter().enumerate() {
                let holds = if width == 1 { condition != 0 } else { signed.value(condition) < 0 };
                let chosen = if holds { b[index] } else { a[index] };
                let wanted = [chosen, chosen, a[index] & !condition | b[index] & condition];
                assert_eq!([0, 1, 2].map(|call| got[call][index]), wanted, "{width} {ty} under {condition:#x}");
            }
        }
    }
}

type Test = fn(Precision, f64, f64) -> bool;

const TESTS: &[(&str, Test)] = &[
    ("isequal(a, b)", |_, a, b| a == b),
    ("isnotequal(a, b)", |_, a, b| a != b),
    ("isgreater(a, b)", |_, a, b| a > b),
    ("isgreaterequal(a, b)", |_, a, b| a >= b),
    ("isless(a, b)", |_, a, b| a < b),
    ("islessequal(a, b)", |_, a, b| a <= b),
    ("islessgreater(a, b)", |_, a, b| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
    ("isordered(a, b)", |_, a, b| a.partial_cmp(&b).is_some()),
    ("isunordered(a, b)", |_, a, b| a.partial_cmp(&b).is_none()),
    ("isfinite(a)", |_, a, _| a.is_finite()),
    ("isinf(a)", |_, a, _| a.is_infinite()),
    ("isnan(a)", |_, a, _| a.is_nan()),
    ("isnormal(a)", |precision, a, _| a.is_finite() && libm::ilogb(a) > -precision.max_exponent()),
    ("signbit(a)", |_, a, _| a.is_sign_negative()),
];

#[test]
fn truth_is_one_in_a_scalar_and_all_ones_in_a_vector() {
    for precision in Precision::ALL {
        let ty = Real(precision);
        let [a, b, _] = operands([ty; 3]);
        for (width, result, truth) in [(1, Signed(32), 1), (2, Signed(ty.bits()), -1)] {
            let calls: Vec<_> = TESTS.iter().map(|(call, _)| (result, call.to_string())).collect();
            for ((call, test), results) in TESTS.iter().zip(evaluate(width, &[(ty, &a), (ty, &b)], &calls)) {
                for (index, got) in results.into_iter().enumerate() {
                    let (a, b) = (precision.decode(a[index]), precision.decode(b[index]));
                    assert_eq!(
                        result.value(got),
                        if test(precision, a, b) { truth } else { 0 },
                        "{call} of {ty} {a} {b}"
                    );
                }
            }
        }
    }
}

#[test]
fn any_and_all_look_at_top_bits() {
    for (ty, width) in [(Signed(8), 4), (Signed(16), 2), (Signed(32), 1), (Signed(64), 8)] {
        let [a, ..] = operands([ty; 3]);
        let got = evaluate(width, &[(ty, &a)], &["any", "all"].map(|name| (Signed(32), format!("(int#){name}(a)"))));
        for (index, vector) in a.chunks(width).enumerate() {
            let negatives = vector.iter().filter(|&&bits| ty.value(bits) < 0).count();
            assert_eq!([0, 1].map(|call| got[call][index * width]), [negatives > 0, negatives == width].map(u64::from));
        }
    }
}

//! The basic operations, which are correctly rounded in all three precisions.

use super::precision::Precision::{self, Float};
use super::scalar::Scalar::Real;
use super::{evaluate, operands};

/// For the narrower types, rounding to `double` first changes none of these but `fma` in `float`.
type Answer = fn(Precision, [f64; 3]) -> f64;

const OPERATIONS: [(&str, Answer); 6] = [
    ("a + b", |_, [a, b, _]| a + b),
    ("a - b", |_, [a, b, _]| a - b),
    ("a * b", |_, [a, b, _]| a * b),
    ("a / b", |_, [a, b, _]| a / b),
    ("sqrt(a)", |_, [a, _, _]| a.sqrt()),
    ("fma(a, b, c)", |precision, [a, b, c]| match precision {
        Float => (a as f32).mul_add(b as f32, c as f32).into(),
        _ => a.mul_add(b, c),
    }),
];

/// Products that lie halfway between two numbers, with addends so small that only a single rounding notices them.
fn broken_ties(precision: Precision) -> impl Iterator<Item = [f64; 3]> {
    let (step, tiny) = (precision.ulp(1024.0), precision.ulp(0.0));
    [1.0, 3.0].into_iter().flat_map(move |odd| [tiny, 0.0, -tiny].map(|addend| [1024.0 + odd * step, 1.5, addend]))
}

#[test]
fn results_are_correctly_rounded_with_denormals_infinities_and_nans() {
    for (precision, width) in Precision::ALL.into_iter().flat_map(|precision| [(precision, 1), (precision, 3)]) {
        let ty = Real(precision);
        let mut columns = operands([ty; 3]);
        for tie in broken_ties(precision) {
            columns.iter_mut().zip(tie).for_each(|(column, x)| column.push(precision.encode(x)));
        }
        let inputs = columns.each_ref().map(|column| (ty, &column[..]));
        let results = evaluate(width, &inputs, &OPERATIONS.map(|(expression, _)| (ty, expression.to_owned())));
        for ((expression, answer), results) in OPERATIONS.into_iter().zip(results) {
            for (index, bits) in results.into_iter().enumerate() {
                let at = columns.each_ref().map(|column| precision.decode(column[index]));
                let (got, wanted) = (precision.decode(bits), precision.round(answer(precision, at)));
                assert_eq!(precision.error(got, wanted), 0.0, "{expression} of {ty} {at:?} is {got}, not {wanted}");
            }
        }
    }
}

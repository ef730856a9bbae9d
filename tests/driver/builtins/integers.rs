//! Integer functions, against arithmetic in 128 bits.

use super::scalar::Scalar::{self, Signed, Unsigned};
use super::{WIDTHS, evaluate, operands, run};
use crate::client::{input, output};

type Answer = fn(Scalar, [i128; 3]) -> i128;

/// The high half of a product, which for `ulong` may not fit an `i128`.
fn high_half(ty: Scalar, a: i128, b: i128) -> i128 {
    a.wrapping_mul(b) >> ty.bits()
}

fn bit_sum(ty: Scalar, bit: impl Fn(u32) -> i128) -> i128 {
    (0..ty.bits()).map(|index| (bit(index) & 1) << index).sum()
}

const FUNCTIONS: &[(&str, Answer)] = &[
    ("abs(a)", |_, [a, ..]| a.abs()),
    ("abs_diff(a, b)", |_, [a, b, _]| (a - b).abs()),
    ("add_sat(a, b)", |ty, [a, b, _]| ty.saturate(a + b)),
    ("sub_sat(a, b)", |ty, [a, b, _]| ty.saturate(a - b)),
    ("hadd(a, b)", |_, [a, b, _]| (a + b) >> 1),
    ("rhadd(a, b)", |_, [a, b, _]| (a + b + 1) >> 1),
    ("min(a, b)", |_, [a, b, _]| a.min(b)),
    ("max(a, b)", |_, [a, b, _]| a.max(b)),
    ("clamp(a, min(b, c), max(b, c))", |_, [a, b, c]| a.clamp(b.min(c), b.max(c))),
    ("mul_hi(a, b)", |ty, [a, b, _]| high_half(ty, a, b)),
    ("mad_hi(a, b, c)", |ty, [a, b, c]| high_half(ty, a, b) + c),
    ("mad_sat(a, b, c)", |ty, [a, b, c]| ty.saturate(a.saturating_mul(b).saturating_add(c))),
    ("popcount(a)", |ty, [a, ..]| ty.wrap(a).count_ones().into()),
    ("ctz(a)", |ty, [a, ..]| a.trailing_zeros().min(ty.bits()).into()),
    ("rotate(a, b)", |ty, [a, b, _]| bit_sum(ty, |index| a >> (i128::from(index) - b).rem_euclid(ty.bits().into()))),
    ("bit_reverse(a)", |ty, [a, ..]| bit_sum(ty, |index| a >> (ty.bits() - 1 - index))),
    ("bitfield_insert(a, b, 2, 5)", |_, [a, b, _]| a & !0x7c | b << 2 & 0x7c),
];

fn check(ty: Scalar, result: Scalar, width: usize, functions: &[(&str, Answer)]) {
    let [a, b, c] = operands([ty; 3]);
    let expressions: Vec<_> = functions.iter().map(|(call, _)| (result, format!("as_{result}#({call})"))).collect();
    for ((call, answer), results) in
        functions.iter().zip(evaluate(width, &[(ty, &a), (ty, &b), (ty, &c)], &expressions))
    {
        for (index, got) in results.into_iter().enumerate() {
            let args = [&a, &b, &c].map(|column| ty.value(column[index]));
            assert_eq!(got, result.wrap(answer(ty, args)), "{call} of {width} {ty} {args:?}");
        }
    }
}

#[test]
fn arithmetic_and_bit_functions_agree_with_wide_integers() {
    for ty in Scalar::integers() {
        check(ty, ty, 1, FUNCTIONS);
        check(ty, ty, 3, FUNCTIONS);
    }
    check(Signed(32), Signed(32), 2, &[("mad24(a >> 8, b >> 8, c)", |_, [a, b, c]| (a >> 8) * (b >> 8) + c)]);
    check(Unsigned(32), Unsigned(32), 1, &[("mul24(a >> 8, b >> 8)", |_, [a, b, _]| (a >> 8) * (b >> 8))]);
    check(Signed(8), Signed(16), 4, &[("upsample(a, as_uchar4(b))", |_, [a, b, _]| a << 8 | b & 0xff)]);
    check(Unsigned(32), Unsigned(64), 1, &[("upsample(a, b)", |_, [a, b, _]| a << 32 | b)]);
}

#[test]
fn clz_counts_for_every_type_and_gives_the_width_for_zero() {
    for ty in Scalar::integers() {
        let around_each_bit = (0..ty.bits()).flat_map(|bit| [-1, 0, 1].map(|step| ty.wrap((1 << bit) + step)));
        let values: Vec<u64> = (0..1 << ty.bits().min(16)).chain(around_each_bit).chain([ty.wrap(-1)]).collect();
        for width in WIDTHS {
            for (got, value) in evaluate(width, &[(ty, &values)], &[(ty, "clz(a)".into())])[0].iter().zip(&values) {
                assert_eq!(*got, u64::from(value.leading_zeros() + ty.bits() - 64), "clz of {width} {ty} {value:#x}");
            }
        }
    }
}

#[test]
fn each_item_shifts_by_a_count_of_its_own() {
    for bits in [32, 64] {
        let (ty, mut random) = (Unsigned(bits), fastrand::Rng::with_seed(5));
        let counts: Vec<u64> = (-300..300).map(|count| ty.wrap(count)).collect();
        let values: Vec<u64> = counts.iter().map(|_| ty.wrap(random.i128(..))).collect();
        let signed = format!("as_{}(a) >> b", Signed(bits));
        let calls = ["a << b", "a >> b", &signed, "rotate(a, b)"].map(|call| (ty, call.to_owned()));
        let got = evaluate(1, &[(ty, &values), (ty, &counts)], &calls);
        for index in 0..values.len() {
            let (value, count) = (i128::from(values[index]), counts[index] as u32 % bits);
            let negative = value - (value >> (bits - 1) << bits);
            let wanted = [value << count, value >> count, negative >> count, value << count | value >> (bits - count)];
            assert_eq!([0, 1, 2, 3].map(|call| got[call][index]), wanted.map(|x| ty.wrap(x)), "{value:#x} {count}");
        }
    }
}

#[test]
fn bitfields_work_at_every_offset_and_count() {
    for bits in [8, 16, 32, 64] {
        let (ty, mut random) = (Unsigned(bits), fastrand::Rng::with_seed(3));
        let (offsets, counts): (Vec<u64>, Vec<u64>) = (0..=bits.into())
            .flat_map(|offset| (0..=u64::from(bits) - offset).map(move |count| (offset, count)))
            .unzip();
        let values: Vec<u64> = counts.iter().map(|_| ty.wrap(random.i128(..))).collect();
        let calls = [
            "bitfield_extract_unsigned(a, b, c)",
            "bitfield_extract_signed(a, b, c)",
            "bitfield_insert(a, (T)~a, b, c)",
        ];
        let calls = calls.map(|call| (ty, call.replace('T', &ty.to_string())));
        let got = evaluate(1, &[(ty, &values), (ty, &offsets), (ty, &counts)], &calls);
        for index in 0..values.len() {
            let (value, offset, count) = (i128::from(values[index]), offsets[index], counts[index]);
            let field = value >> offset & ((1 << count) - 1);
            let signed = field - (field << 1 & 1 << count);
            let wanted = [field, signed, value ^ (field << offset) ^ ((!value & ((1 << count) - 1)) << offset)];
            assert_eq!([0, 1, 2].map(|call| got[call][index]), wanted.map(|x| ty.wrap(x)), "{ty} {offset} {count}");
        }
    }
}

#[test]
fn dot_products_extend_each_side_by_its_sign_and_saturate() {
    let [a, b, c] = operands([Unsigned(32); 3]).map(|column| column.into_iter().map(|x| x as u32).collect::<Vec<_>>());
    for (signs, left, right) in [
        ("uu", Unsigned(8), Unsigned(8)),
        ("us", Unsigned(8), Signed(8)),
        ("su", Signed(8), Unsigned(8)),
        ("ss", Signed(8), Signed(8)),
    ] {
        let sum = if signs == "uu" { Unsigned(32) } else { Signed(32) };
        let source = format!(
            "kernel void k(global {sum}4 *out, global uint *a, global uint *b, global {sum} *c) {{
                size_t i = get_global_id(0);
                out[i] = ({sum}4)(dot(as_{left}4(a[i]), as_{right}4(b[i])), dot_4x8packed_{signs}_{sum}(a[i], b[i]),
                    dot_acc_sat(as_{left}4(a[i]), as_{right}4(b[i]), c[i]),
                    dot_acc_sat_4x8packed_{signs}_{sum}(a[i], b[i], c[i]));
            }}"
        );
        let mut out = vec![[0_u32; 4]; a.len()];
        run(&source, a.len(), [output(&mut out), input(&a), input(&b), input(&c)]);
        for (index, got) in out.into_iter().enumerate() {
            let pairs = a[index].to_le_bytes().into_iter().zip(b[index].to_le_bytes());
            let dot: i128 = pairs.map(|(x, y)| left.value(x.into()) * right.value(y.into())).sum();
            let total = sum.saturate(dot + sum.value(c[index].into()));
            assert_eq!(got, [dot, dot, total, total].map(|x| x as u32), "{signs} at {index}");
        }
    }
}

//! Arithmetic on integers of 128 bits, against the host's.

use half::f16;

use crate::client::{Context, input, output, run, scalar, stdout_of};

type Words = [u64; 2];

fn words(number: u128) -> Words {
    [number as u64, (number >> 64) as u64]
}

/// Numbers at the edges of words and digits, and ones of every length with no pattern.
fn operands() -> Vec<u128> {
    let powers = [0, 1, 24, 31, 32, 53, 63, 64, 65, 95, 96, 126, 127].map(|exponent| 1_u128 << exponent);
    let edges = powers.into_iter().flat_map(|power| [power - 1, power, power + 1]);
    let mut state = 1_u128;
    let random = (0..128).step_by(3).map(|spare| {
        state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
        state >> spare
    });
    // Just above a tie between two floats and between two doubles.
    let ties = [(1 << 100) + (1 << 76) + 1, (1 << 120) + (1 << 67) + 1, 65519, 65520];
    edges.chain(random).chain(ties).flat_map(|number| [number, number.wrapping_neg()]).collect()
}

/// An expression of the unsigned `a` and `b`, of the signed `s` and `t` with the same bits, and its value.
type Operation = (&'static str, fn(u128, u128) -> u128);

const OPERATIONS: &[Operation] = &[
    ("a + b", u128::wrapping_add),
    ("s - t", u128::wrapping_sub),
    ("a * b", u128::wrapping_mul),
    ("a / b", |a, b| a.checked_div(b).unwrap_or(a)),
    ("a % b", |a, b| a.checked_rem(b).unwrap_or(0)),
    ("s / t", |a, b| (a as i128).checked_div(b as i128).map_or(a, |quotient| quotient as u128)),
    ("s % t", |a, b| (a as i128).checked_rem(b as i128).unwrap_or(0) as u128),
    ("(a & b) + (a | ~b) + (-a ^ b)", |a, b| (a & b).wrapping_add(a | !b).wrapping_add(a.wrapping_neg() ^ b)),
    ("a << b", |a, b| a << (b % 128)),
    ("a >> (int)b", |a, b| a >> (b % 128)),
    ("s >> t", |a, b| (a as i128 >> (b % 128)) as u128),
    ("(a < b) + 2 * (a >= b) + 4 * (a == b) + 8 * (a != b)", |a, b| [9, 6, 10][(a.cmp(&b) as i8 + 1) as usize]),
    ("(s <= t) + 2 * (s > t) + 4 * !s", |a, b| 1 + u128::from(a as i128 > b as i128) + 4 * u128::from(a == 0)),
    ("(unsigned long long)(ulong)a * (ulong)b >> 64", |a, b| (u128::from(a as u64) * u128::from(b as u64)) >> 64),
    ("(long long)(long)a * (long)b", |a, b| (i128::from(a as i64) * i128::from(b as i64)) as u128),
    ("(long long)(long)a / (int)b", |a, b| {
        i128::from(a as i64).checked_div((b as i32).into()).unwrap_or((a as i64).into()) as u128
    }),
    ("(char)a + (__int128)(ushort)b + (bool)a", |a, b| {
        (i128::from(a as i8) + i128::from(b as u16) + i128::from(a != 0)) as u128
    }),
    ("__builtin_mul_overflow(a, b, &u)", |a, b| a.checked_mul(b).is_none().into()),
    ("__builtin_mul_overflow(s, t, &v)", |a, b| (a as i128).checked_mul(b as i128).is_none().into()),
    ("as_uint((float)a)", |a, _| (a as f32).to_bits().into()),
    ("as_uint((float)s)", |a, _| (a as i128 as f32).to_bits().into()),
    ("as_ulong((double)a)", |a, _| (a as f64).to_bits().into()),
    ("as_ulong((double)s)", |a, _| (a as i128 as f64).to_bits().into()),
    ("as_ushort((half)s)", |a, _| f16::from_f32(a as i128 as f32).to_bits().into()),
    ("(__uint128_t)((float)s * 1.25f)", |a, _| (a as i128 as f32 * 1.25) as u128),
    ("(__int128)((float)s * 1.25f)", |a, _| (a as i128 as f32 * 1.25) as i128 as u128),
    ("(__uint128_t)((double)a * 1.25)", |a, _| (a as f64 * 1.25) as u128),
    ("(__int128)((double)s * 1.25)", |a, _| (a as i128 as f64 * 1.25) as i128 as u128),
    ("(__int128)as_float((uint)a)", |a, _| f32::from_bits(a as u32) as i128 as u128),
    ("(__uint128_t)as_double((ulong)a)", |a, _| f64::from_bits(a as u64) as u128),
    ("(__int128)as_half((ushort)a)", |a, _| f16::from_bits(a as u16).to_f32() as i128 as u128),
];

/// Stores the value of each operation.
fn block(a: &str, b: &str) -> String {
    let stores: String = OPERATIONS.iter().map(|(text, _)| format!("*out++ = {text};\n")).collect();
    format!("{{ const __uint128_t a = {a}, b = {b}; const __int128 s = a, t = b; {stores} }}")
}

fn check(pairs: &[[u128; 2]], items: usize, body: &str) {
    let source = format!(
        "kernel void k(global __uint128_t *out, global __uint128_t *in) {{ __uint128_t u; __int128 v; {body} }}"
    );
    let given: Vec<_> = pairs.iter().map(|pair| pair.map(words)).collect();
    let mut out = vec![[0_u64; 2]; pairs.len() * OPERATIONS.len()];
    run(&source, items, [output(&mut out), input(&given)]);
    for (&[a, b], results) in pairs.iter().zip(out.chunks(OPERATIONS.len())) {
        for ((text, wanted), result) in OPERATIONS.iter().zip(results) {
            assert_eq!(*result, words(wanted(a, b)), "{text} for {a:#x} and {b:#x}");
        }
    }
}

fn pairs() -> Vec<[u128; 2]> {
    let operands = operands();
    operands.iter().flat_map(|&a| operands.iter().map(move |&b| [a, b])).collect()
}

#[test]
fn operations_run_as_on_the_host() {
    let start = format!("size_t i = get_global_id(0); out += i * {};", OPERATIONS.len());
    let pairs = pairs();
    check(&pairs, pairs.len(), &(start + &block("in[2 * i]", "in[2 * i + 1]")));
}

#[test]
fn operations_fold_as_on_the_host() {
    let pairs: Vec<_> = pairs().into_iter().step_by(499).collect();
    check(&pairs, 1, &pairs.iter().map(|[a, b]| block(&format!("{a}ULL"), &format!("{b:#x}"))).collect::<String>());
}

#[test]
fn a_kernel_takes_sixteen_bytes() {
    let source =
        "kernel void k(global long long *out, char before, long long x, char after) { *out = x * before + after; }";
    let (kernel, mut out) = (Context::new().build(source, "").kernel("k"), [[0_u64; 2]]);
    kernel.run(1, [output(&mut out), scalar(2_i8), scalar(words(5 << 70)), scalar(1_i8)]);
    assert_eq!(out, [words((10 << 70) + 1)]);
    assert_eq!(kernel.set(2, &scalar(1_u64)), cl_sys::CL_INVALID_ARG_SIZE);
}

#[test]
fn printf_takes_them_whole() {
    let source = r#"kernel void k(int n) {
        printf("%llu %lld %#llx %llx %lu %*c|\n", 1ULL << n, -1LL << n, 3ULL << n, -1L, 5ULL, 2LL, 65LL);
    }"#;
    let printed = stdout_of(&[], || run(source, 1, [scalar(100)]));
    assert_eq!(printed, format!("{} {} {:#x} {:x} 5  A|\n", 1_u128 << 100, -1_i128 << 100, 3_u128 << 100, u64::MAX));
}

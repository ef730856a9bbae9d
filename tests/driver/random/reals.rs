//! Writes a random kernel in plain C that computes with `float` and `double`, special values among them.

use fastrand::Rng;

use super::case::{Case, Launch, Placement, SIGNATURE};
use super::detours::IDS;

const VARIABLES: usize = 5;
const SPECIAL: [f32; 10] =
    [0.0, -0.0, 1.0, -1.5, 1e-42, f32::MIN_POSITIVE, f32::MAX, f32::NEG_INFINITY, f32::NAN, 16_777_217.0];
const CONSTANTS: [&str; 12] =
    ["0.0f", "(-0.0f)", "1.0f", "(-1.0f)", "2.0f", "0.5", "0.1f", "0.1", "3.0", "0x1p127f", "0x1p-140f", "0x1p-1030"];

pub fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let number = |_| match random.u8(..8) {
        0 => SPECIAL[random.usize(..SPECIAL.len())].to_bits(),
        1 => random.u32(..),
        _ => ((random.f32() - 0.5) * 2f32.powi(random.i32(-4..34))).to_bits(),
    };
    let inputs = (0..512).map(number).collect();
    let mut body = String::new();
    for index in 0..VARIABLES {
        body += &format!("{} r{index} = reals[id + {}];\n", pick(&mut random, &["float", "double"]), 50 * index);
    }
    (0..8).for_each(|_| body += &statement(&mut random));
    for index in 0..VARIABLES {
        // The payloads of NaNs differ between compilers.
        body += &format!("result.real = r{index} == r{index} ? r{index} : 7; sum = sum * 31 + result.bits;\n");
    }
    let source = format!(
        "#pragma OPENCL FP_CONTRACT OFF\n{SIGNATURE} {{ {IDS}
            global const float *reals = (global const float *)in;
            union {{ double real; ulong bits; }} result;
            ulong sum = 0;\n{body} out[id] += sum ^ sum >> 32;\n}}"
    );
    let launches =
        Launch::with_any_range(&mut random).repeated(&mut random, |random, launch| launch.n = random.i32(1..9));
    Case { seed, source, out: vec![0; 150], inputs, placement: Placement::random(&mut random), launches }
}

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

fn statement(random: &mut Rng) -> String {
    let (target, value, other) = (random.usize(..VARIABLES), real(random, 3), real(random, 1));
    let assign = pick(random, &["=", "=", "+=", "*=", "-="]);
    match random.u8(..6) {
        0 => format!("if (r{target} < {other}) r{target} {assign} {value};\n"),
        1 => format!("for (int i = 0; i < {}; i++) r{target} {assign} {value};\n", pick(random, &["n", "3", "id % 4"])),
        2 => {
            let (ty, least, most) = [
                ("int", "-2147483649.0", "2147483648.0"),
                ("uint", "-1.0", "4294967296.0"),
                ("long", "-0x1p63", "0x1p63"),
                ("ulong", "-1.0", "0x1p64"),
                ("short", "-32769.0", "32768.0"),
                ("uchar", "-1.0", "256.0"),
            ][random.usize(..6)];
            format!("if (r{target} > {least} && r{target} < {most}) sum = sum * 3 + ({ty})r{target};\n")
        }
        _ => format!("r{target} {assign} {value};\n"),
    }
}

fn real(random: &mut Rng, depth: u8) -> String {
    if depth == 0 || random.u8(..6) == 0 {
        return match random.u8(..8) {
            0 | 1 => pick(random, &CONSTANTS).into(),
            2 => {
                let integer = pick(random, &["id", "n", "in[id]", "(int)in[id]", "(short)in[id]", "sum", "(long)sum"]);
                format!("({}){integer}", pick(random, &["float", "double"]))
            }
            3 => pick(random, &["reals[n]", "reals[id ^ 1]", "reals[2 * id]"]).into(),
            _ => format!("r{}", random.usize(..VARIABLES)),
        };
    }
    let (a, b) = (real(random, depth - 1), real(random, depth - 1));
    match random.u8(..10) {
        0 => format!("({}({a}))", pick(random, &["-", "(float)", "(double)"])),
        1 => format!("{}({a})", pick(random, &["fabs", "floor", "ceil", "trunc", "rint", "sqrt"])),
        2 | 3 => format!("({a} {} {b} ? {a} : {b})", pick(random, &["<", ">", "<=", ">=", "==", "!="])),
        _ => format!("({a} {} {b})", pick(random, &["+", "-", "*", "/"])),
    }
}

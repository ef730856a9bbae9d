//! Writes a random kernel in plain C in which most work-items do the same and some do not: at guards and clamps, at the
//! end of a strided loop, in small private arrays, and where a compare-and-exchange fails.

use fastrand::Rng;

use super::case::{Case, Launch, Placement, SIGNATURE};
use super::detours::IDS;

/// The words of `out` before the items' results, which hold sums of small whole `float`s.
const SHARED_WORDS: usize = 4;
const MOST_WIDTH: usize = 200;
const MOST_HEIGHT: usize = 4;
/// Where counters end: all but the first are where some type wraps around.
const ENDS: [i64; 4] = [1000, 1 << 31, 1 << 32, i64::MIN];

pub fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let (side, height) = ([16, 32, 7][random.usize(..3)], [1, 1, 3, MOST_HEIGHT][random.usize(..4)]);
    let width = [64, 192, random.usize(40..MOST_WIDTH)][random.usize(..3)];
    let change = |random: &mut Rng, launch: &mut Launch| {
        (launch.n, launch.far) = (random.i32(1..width as i32 + 20), ENDS[random.usize(..ENDS.len())]);
    };
    let mut first = Launch::new(&[width, height], &[side, 1], 0);
    change(&mut random, &mut first);
    let launches = first.repeated(&mut random, change);
    // The first three seeds have every kind of statement.
    let body: String = (0..3).map(|at| statement(&mut random, (seed + 3 * at + seed / 9 * at) % 9)).collect();
    let source = format!(
        "{SIGNATURE} {{ {IDS}
            int x = get_global_id(0), y = get_global_id(1);
            uint sum = in[id];\n{body} out[{SHARED_WORDS} + id] += sum;\n}}"
    );
    let inputs = (0..MOST_WIDTH * MOST_HEIGHT).map(|_| random.u32(..)).collect();
    let out = vec![0; SHARED_WORDS + width * height];
    Case { seed, source, out, inputs, placement: Placement::random(&mut random), launches }
}

fn statement(random: &mut Rng, kind: u64) -> String {
    let small = random.u8(1..12);
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let guard = pick(&["", "", "if (x < n)", "if (x >= 3 && y < 2)", "if (x != n)", "if (sum & 2)", "if (x == n - 1)"]);
    let ty = pick(&["int", "int", "uint", "uint", "long", "ulong"]);
    let body = match kind {
        0 | 1 => {
            let (own, test) = (pick(&["+ x", "- x", "+ 3 * x - y", "- 40 + x"]), pick(&["<", "<=", ">", ">=", "!="]));
            let limit = pick(&["far + n", "far - n", "far - 1", "far", "n", "1000"]);
            format!("if (({ty})(({ty})far {own}) {test} ({ty})({limit})) sum = sum * 3 + in[x + {small}];")
        }
        2 => {
            let (own, last) = (pick(&["x - 1", "x + 2", "n - x", "x + y - 5"]), pick(&["n - 1", "60"]));
            format!(
                "{ty} at = {own}; at = at < 0 ? 0 : at; at = at > {last} ? {last} : at;
                sum = sum * 5 + in[at] + in[x > {small} ? x - {small} : 0];"
            )
        }
        // No item's counter wraps around, but that of an idle lane or of a whole pass does.
        3 | 4 => {
            let (stride, or_equal) = (pick(&["5", "16", "get_global_size(0)"]), pick(&["", "="]));
            let (towards, back, test) = if small.is_multiple_of(3) { ("-", "+", ">") } else { ("+", "-", "<") };
            format!(
                "{ty} stride = {stride}, end = far {back} 1 {back} stride, start = end {back} 2 * n;
                if (x < 2 * n) for ({ty} i = start {towards} x; i {test}{or_equal} end; i {towards}= stride)
                    sum = sum * 3 + in[(i - start) * {towards}1];"
            )
        }
        5 => {
            let (element, at) = (pick(&["uint", "uint", "uchar", "short", "ulong"]), pick(&["x", "sum", "(x + n)"]));
            format!(
                "{element} own[{small} + 1];
                for (int i = 0; i <= {small}; i++) own[i] = sum >> i;
                if (sum & 32) own[{at} % {small} + 1] += x;
                own[in[x] % {small}] ^= n;
                sum += own[(sum >> 8) % {small} + 1] + 3 * own[x % {small}];"
            )
        }
        6 => {
            let (at, reads) = (pick(&["0", "x % 4", "sum % 2"]), pick(&["", "old.bits = *cell;"]));
            format!(
                "volatile global uint *cell = out + {at};
                union {{ float real; uint bits; }} old, new, seen;
                seen.bits = *cell;
                do {{ old.bits = seen.bits; {reads} new.real = old.real + sum % 8; }}
                while ((seen.bits = atomic_cmpxchg(cell, old.bits, new.bits)) != old.bits);"
            )
        }
        7 => {
            let (at, element) = (pick(&["x / 2", "x ^ 5", "x & ~1", "x - x % 3"]), pick(&["uint", "ushort", "ulong"]));
            format!("if (in[x] % {small} < 2) sum += ((global const {element} *)in)[{at}];")
        }
        _ => format!(
            "float real = (int)sum * 0x1p-{small}f;
            sum += (int)((real - (float)(int)real) * 64) + ((((long)sum << 33) + (3L << 32)) >> (33 - {small}) >> 9);"
        ),
    };
    format!("{guard} {{ {body} }}\n")
}

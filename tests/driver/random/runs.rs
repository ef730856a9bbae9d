//! Writes a random kernel in plain C whose work-items each map or reduce a long run of memory. Some trips depend on others.

use fastrand::Rng;

use super::case::{Case, Launch, Placement, SIGNATURE};

const ROW_WORDS: usize = 640;
/// A run, with its stride and its neighbours, fits a row at any element size.
const MOST_TRIPS: i32 = 80;

pub fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let items = [1, 3, 3, 20][random.usize(..4)];
    let body: String = (0..random.usize(1..4)).map(|_| run(&mut random)).collect();
    let source = format!(
        "{SIGNATURE} {{
            int id = get_global_id(0);
            out += id * {ROW_WORDS}, in += id * 7;
            uint seed = in[3];\n{body}}}"
    );
    let inputs = (0..2 * ROW_WORDS).map(|_| random.u32(..)).collect();
    let first = Launch::new(&[items], &[[1, items][random.usize(..2)]], random.i32(0..=MOST_TRIPS));
    let launches = first.repeated(&mut random, |random, launch| launch.n = random.i32(0..=MOST_TRIPS));
    // The large output makes it a launch for hot code.
    let mut out = vec![0; 1 << 19];
    out[..3 * ROW_WORDS].fill_with(|| random.u32(..));
    Case { seed, source, out, inputs, placement: Placement::random(&mut random), launches }
}

fn run(random: &mut Rng) -> String {
    // Half of the loops have none of the things that tie trips together, which come last in their lists.
    let is_free = random.bool();
    let mut pick_of =
        |choices: &[&'static str], free| choices[random.usize(..if is_free { free } else { choices.len() })];
    let at = pick_of(&["i", "i", "i", "81 - i", "(uchar)(i * 128) / 8", "5"], 3);
    let term =
        pick_of(&["from[i]", "from[i - 1] + from[i + 1]", "i * id", "from[from[i] % 64]", "*walker", "from[3 * i]"], 2);
    let old = pick_of(&["0", "0", "place[0]", "place[0]", "place[-1]", "place[1]", "to[40]"], 4);
    let stride = pick_of(&["1", "1", "1", "2", "3"], 1);
    let statement = pick_of(
        &[
            "",
            "*place = x;",
            "*place = x;",
            "if (x & 4) *place = x;",
            "if (x % 3) *place = x; else continue;",
            "place[0] = x; place[1] = ~x;",
            "for (uint k = x % 4; k < 5; k++) x += from[k] * x; *place = x;",
            "*place = x; if (x % 64 == 0) break;",
            "*place = last = x;",
        ],
        5,
    );
    let reduction = pick_of(
        &[
            "",
            "",
            "total += y;",
            "total += y;",
            "total -= y;",
            "total ^= y;",
            "total *= y | 1;",
            "total &= ~(1 << x % 32) | y;",
            "total = y < total ? y : total;",
            "if (y > total) total = y;",
            "total = total * 3 + y;",
            "total += y, x += total;",
        ],
        10,
    );
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let (element, counter) =
        (pick(&["uchar", "ushort", "uint", "uint", "ulong"]), pick(&["int", "long", "uint", "size_t"]));
    let (start, end) = (
        pick(&["1", "1", "1 + id", "1 + in[0] % 5"]),
        pick(&["65", "77", "n", "in[1] % 20", "20 + in[1] % 60", "20 + in[1] % 60"]),
    );
    let test = pick(&["<", "<", "<="]);
    let (sum, guard) = (pick(&["uint", "uint", "int", "long", "uchar", "short"]), pick(&["", "", "if (x & 8)"]));
    let from = pick(&["in", "in", "(to + n % 17 - 8)", "(to + (int)(in[2] % 5) - 2)"]);
    let after = pick(&["", "", "barrier(CLK_GLOBAL_MEM_FENCE);", "atomic_add(out, has_run);"]);
    format!(
        "{{ global {element} *to = (global {element} *)out + 16;
            {element} last = 0;
            {sum} total = seed, has_run = 0;
            global const {element} *from = (global const {element} *){from}, *walker = from;
            if (n % 8) {{
                for ({counter} i = {start}; i {test} ({counter})({end}); i++, walker += 2) {{
                    global {element} *place = to + ({at}) * {stride};
                    {element} x = ({term}) * 3 + {old};
                    {sum} y = x;
                    {guard} {{ {reduction} }}
                    {statement}
                }}
                has_run = 1;
            }}
            {after}
            to[-2] += last, out[1] += total; }}\n"
    )
}

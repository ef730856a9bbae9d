//! Writes a random kernel in plain C that reaches its elements by detours: large terms that cancel, pointers that leave
//! their object and come back, and indices that wrap around in lanes that do not use them.
//!
//! Every *large* term is the case's base plus a little, and every *opposite* one is a little less the base.

use fastrand::Rng;

use super::case::{Case, Launch, Placement, SIGNATURE};

const BASES: [i64; 12] = [
    1 << 27,
    (1 << 29) + 5,
    1_700_000_000,
    (1 << 31) - 8,
    (1 << 31) - 8,
    (1 << 31) - 70,
    1 << 31,
    3 << 30,
    (1 << 32) - 8,
    (1 << 32) - 70,
    1 << 32,
    (5 << 40) + 3,
];
/// The type of an element, its bytes, and what reads one of its parts.
const ELEMENTS: [(&str, usize, &str); 9] = [
    ("uchar", 1, ""),
    ("ushort", 2, ""),
    ("uint", 4, ""),
    ("uint", 4, ""),
    ("ulong", 8, ""),
    ("three_shorts", 6, ".s[2]"),
    ("three_words", 12, ".s[1]"),
    ("four_words", 16, ".s[0]"),
    ("four_words", 16, ".s[3]"),
];
/// Both buffers start with 16 large and 16 opposite terms in 64 bits, and their lower words.
const TERM_WORDS: usize = 96;
/// Then comes a table that no item writes, and then each item's own row.
const TABLE_WORDS: usize = 4096;
const ROW_WORDS: usize = 128;
/// The most that a detour adds to an index, but for a global id.
const SLACK: usize = 12;
const MOST_ITEMS: usize = 150;

pub const IDS: &str = "int id = 0, lid = 0, size = 1, group = 0;
    for (int d = 2; d >= 0; d--) {
        id = id * get_global_size(d) + (get_global_id(d) - get_global_offset(d));
        lid = lid * get_local_size(d) + get_local_id(d), size *= get_local_size(d);
        group = group * get_num_groups(d) + get_group_id(d);
    }";

struct Generator {
    random: Rng,
    base: i64,
    /// Whether the global ids of the first dimension start at the base.
    has_large_ids: bool,
    declarations: String,
}

/// Some elements of an object.
struct Array {
    /// The type of a pointer to them.
    pointer: String,
    start: String,
    count: usize,
}

pub fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let (base, has_large_ids) = (BASES[random.usize(..BASES.len())], random.bool());
    let mut words = [(); 2].map(|()| {
        let terms: Vec<_> = (0..32).map(|at| if at < 16 { base } else { -base } + random.i64(0..4)).collect();
        let halves = terms.iter().flat_map(|&term| [term as u32, (term >> 32) as u32]);
        let rest = (0..TABLE_WORDS + MOST_ITEMS * ROW_WORDS).map(|_| random.u32(..));
        halves.chain(terms.iter().map(|&term| term as u32)).chain(rest).collect::<Vec<_>>()
    });
    let change = |random: &mut Rng, launch: &mut Launch| {
        (launch.n, launch.far, launch.is_aliased) = (random.i32(1..4), base + random.i64(0..4), random.u8(..3) == 0);
        for (axis, offset) in launch.offset.iter_mut().enumerate() {
            *offset = if axis == 0 && has_large_ids { base as usize } else { [0, 0, 3, 1 << 32][random.usize(..4)] };
        }
    };
    let mut first = Launch::with_any_range(&mut random);
    change(&mut random, &mut first);
    let launches = first.repeated(&mut random, change);
    let mut placement = Placement::random(&mut random);
    placement.skews[0] = random.usize(..3);

    let mut generator = Generator { random, base, has_large_ids, declarations: String::new() };
    let body: String = (0..5).map(|number| generator.statement(number)).collect();
    let source = format!(
        "typedef struct {{ ushort s[3]; }} three_shorts;
        typedef struct {{ uint s[3]; }} three_words;
        typedef struct {{ uint s[4]; }} four_words;
        {}{SIGNATURE} {{
            {IDS}
            int x = get_global_id(0) - get_global_offset(0), j = 0;
            global const long *longs = (global const long *)in;
            global const int *words = (global const int *)in + 64;
            global uint *row = out + {} + id * {ROW_WORDS};
            ulong sum = id + 3 * lid + 5 * size + 7 * group;\n{body}
            row[0] += sum ^ sum >> 32;\n}}",
        generator.declarations,
        TERM_WORDS + TABLE_WORDS
    );
    let [out, inputs] = words.each_mut().map(std::mem::take);
    Case { seed, source, out, inputs, placement, launches }
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// A large term or an opposite one, in a type that holds it.
    fn term(&mut self, is_opposite: bool) -> String {
        let (fits_int, base, sign) = (self.base + 4 < 1 << 31, self.base, if is_opposite { "-" } else { "" });
        let at = format!("{} + {}", 16 * u8::from(is_opposite), self.pick(&["1", "n", "j", "j", "id % 16", "id % 16"]));
        let narrow = fits_int && self.random.u8(..4) > 0;
        match self.random.u8(..6) {
            0 if narrow => format!("({sign}{base})"),
            0 => format!("({sign}{base}L)"),
            1 | 2 => {
                format!("({})({})", if narrow { "int" } else { "long" }, if is_opposite { "3 - far" } else { "far" })
            }
            3 if !is_opposite && !narrow && base + 4 < 1 << 32 => format!("(uint)words[{at}] + 0L"),
            _ if narrow => format!("words[{at}]"),
            _ => format!("longs[{at}]"),
        }
    }

    /// An index from zero to `most`.
    fn index(&mut self, most: usize) -> String {
        let stride = self.pick(&[1, 1, 1, 2, 3, 4]);
        match self.random.u8(..6) {
            0 | 1 if stride * MOST_ITEMS <= most => format!("{} * {stride}", self.pick(&["x", "id"])),
            2 if stride * MOST_ITEMS <= most => format!("({most} - x * {stride})"),
            3 => self.random.usize(..=most).to_string(),
            4 if most >= 9 => "n * 3".into(),
            _ => format!("(int)((uint)(sum >> 3) % {})", most + 1),
        }
    }

    fn array(&mut self, ty: &str, bytes: usize, is_written: bool, number: usize) -> (String, Array) {
        let global = |qualifier, start: &str, words: usize| {
            let pointer = format!("global {qualifier} {ty} *");
            (String::new(), Array { start: format!("(({pointer})({start}))"), pointer, count: 4 * words / bytes })
        };
        match self.random.u8(..if is_written { 2 } else { 7 }) {
            0 => global("", "row", ROW_WORDS),
            1 => {
                let declaration = format!(
                    "ulong own[48]; for (int i = 0; i < 48; i++) own[i] = sum * i + id; {ty} *cells = ({ty} *)own;"
                );
                (declaration, Array { pointer: format!("{ty} *"), start: "cells".into(), count: 384 / bytes })
            }
            // It is the row that `out` writes, if the two are one buffer.
            2 => global("const", "in + (row - out)", ROW_WORDS),
            3 => {
                let words: Vec<_> = (0..120).map(|_| format!("{}u", self.random.u32(..))).collect();
                self.declarations +=
                    &format!("constant uint table{number}[] __attribute__((aligned(8))) = {{{}}};\n", words.join(","));
                let pointer = format!("constant {ty} *");
                (String::new(), Array { start: format!("(({pointer})table{number})"), pointer, count: 480 / bytes })
            }
            _ => global("const", &format!("in + {TERM_WORDS}"), TABLE_WORDS),
        }
    }

    fn statement(&mut self, number: usize) -> String {
        let ((ty, bytes, part), is_written) = (self.pick(&ELEMENTS), self.random.u8(..4) == 0);
        let (declaration, array) = self.array(ty, bytes, is_written, number);
        let [mut before, mut inside, element] = self.detour(&array, number);
        let mut work = format!("sum = sum * 3 + ({element}){part};");
        if is_written {
            let check = self.random.usize(..array.count);
            work = format!(
                "{{ ({element}){part} += sum; sum = sum * 3 + {}[{check}]{part} + ({element}){part}; }}",
                array.start
            );
        }
        if self.random.bool() {
            inside = std::mem::take(&mut before) + &inside;
        }
        let guard = self.pick(&["", "", "", "if (x >= n)", "if (sum & 16)", "if (x < 21)"]);
        let head = self.pick(&["j = 0;", "for (j = 0; j < n; j++)", "for (j = 0; j <= (words[0] & 3); j++)"]);
        format!("{guard} {{ j = 0; {declaration} {before} {head} {{ {inside} {work} }} }}\n")
    }

    /// What may stand before a loop, what stands inside, and then an element of the array.
    fn detour(&mut self, Array { pointer, start, count }: &Array, number: usize) -> [String; 3] {
        let (large, opposite, index) = (self.term(false), self.term(true), self.index(count - 1 - SLACK));
        let (away, back) = self.pick(&[(&large, &opposite), (&opposite, &large)]);
        let (left, none) = (format!("{pointer} p = {start} + ({away});"), String::new);
        let rest = format!("{back} + {index}");
        match self.random.u8(..14) {
            0 | 1 => [none(), none(), format!("{start}[{away} + {rest}]")],
            2 => [none(), none(), format!("{start}[{index} + {opposite} + {large}]")],
            3 => [none(), none(), format!("{start}[({})({away}) + (uint)({rest})]", self.pick(&["int", "uint"]))],
            4 => [left, none(), format!("(p + {index})[{back}]")],
            5 => [left, "p++;".into(), format!("p[{back} + 0L + {index}]")],
            6 => {
                let other = format!("if ({}) p = {start} + ({away}) + 2;", self.pick(&["n & 1", "sum & 4"]));
                [left + &other, none(), format!("p[{back} + 0L + {index}]")]
            }
            7 => {
                self.declarations += &format!(
                    "__attribute__((noinline)) {pointer} at{number}({pointer} p, long a, int b) {{ return p + a + b; }}\n"
                );
                [left, none(), format!("*at{number}(p, {back}, {index})")]
            }
            8 => {
                let kept = format!("{pointer} kept[2]; kept[n & 1] = {start} + ({away});");
                [kept, none(), format!("kept[n & 1][{back} + 0L + {index}]")]
            }
            9 => [left, format!("sum += (p - {start}) + (p < {start});"), format!("p[{back} + 0L + {index}]")],
            10 | 11 if self.has_large_ids && *count > MOST_ITEMS + SLACK => {
                let origin = self.pick(&["get_global_offset(0)", "(far - 3)"]);
                [format!("{pointer} p = {start} - {origin};"), none(), "p[get_global_id(0) + j]".into()]
            }
            _ => {
                // The word wraps around after a few items, and those on one side of that use it.
                let (ty, end) = self.pick(&[("int", 1_i64 << 31), ("uint", 1 << 32)]);
                let (lead, wrapped) = (self.random.i64(1..20), if ty == "int" { -end } else { 0 });
                let word = format!("{ty} word = (uint)(n / 4) + {}u + x;", end - lead);
                let most = (*count as i64 - 1).min(100);
                let (first, last) =
                    self.pick(&[(end - lead, (end - 1).min(end - lead + most)), (wrapped, wrapped + most)]);
                let before = format!("{pointer} p = {start} - ({first}L + n / 4); {word}");
                [before, format!("if (word >= {first}L && word <= {last}L)"), "p[word]".into()]
            }
        }
    }
}

//! Writes a random kernel that ends, has no race, and does nothing undefined but let signed integers wrap.

use std::fmt::Write;

use fastrand::Rng;

use super::case::{Case, Launch, Placement, SIGNATURE};

/// The words of the input buffer.
pub const INPUTS: usize = 1024;

/// The words of the output buffer that each work-item has to itself.
const RESULTS: usize = 4;

/// The words after those, which all work-items add to.
const COUNTERS: usize = 4;

/// Scalars are named `a0`, `a1`.. and vectors `v0`, `v1`..
pub const SCALARS: usize = 6;
pub const VECTORS: usize = 3;

/// Counters are named `i0`, `i1`.. by the depth of their loop.
const DEPTH: usize = 3;

pub const INTEGERS: [&str; 8] = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    PlainC,
    /// With vectors, builtins, local memory and barriers too.
    OpenCl,
}

pub fn case(seed: u64, style: Style) -> Case {
    let mut random = Rng::with_seed(seed);
    let shapes = [[1, 1], [7, 1], [16, 1], [32, 1], [37, 1], [64, 1], [4, 4], [8, 3], [16, 4], [3, 5]];
    let local = shapes[random.usize(..shapes.len())];
    let global = [local[0] * random.usize(1..=if local[0] == 1 { 40 } else { 3 }), local[1] * random.usize(1..=2)];
    let inputs = [(); INPUTS].map(|()| random.u32(..) >> [0, 0, 16, 29][random.usize(..4)]);
    let launches = Launch::new(&global, &local, random.i32(1..9))
        .repeated(&mut random, |random, launch| launch.n = random.i32(1..9));
    let placement = Placement::random(&mut random);
    let mut generator = Generator {
        random,
        style,
        text: String::new(),
        vectors: Vec::new(),
        functions: 0,
        labels: 0,
        in_kernel: false,
    };
    generator.program();
    let out = vec![0; global[0] * global[1] * RESULTS + COUNTERS];
    Case { seed, source: generator.text, out, inputs: inputs.to_vec(), placement, launches }
}

pub struct Generator {
    pub random: Rng,
    pub style: Style,
    text: String,
    /// The element and the width of each vector of the function that is being written.
    pub vectors: Vec<(&'static str, usize)>,
    /// How many functions are complete, and so may be called.
    functions: usize,
    labels: usize,
    pub in_kernel: bool,
}

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    /// Whether `break` and `continue` may leave a loop around it.
    in_loop: bool,
}

macro_rules! line {
    ($generator:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($generator.text, "{line}").unwrap()
    }};
}

impl Generator {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn program(&mut self) {
        line!(self, "#pragma OPENCL FP_CONTRACT OFF\ntypedef struct {{ char c; long l; ushort s[3]; }} record;");
        line!(self, "constant int table[8] = {{ 3, -1, 400, 15, -92653, 5, 0, 2147483647 }};");
        for index in 0..self.random.usize(..3) {
            let inlining = self.pick(&["", "__attribute__((noinline))"]);
            line!(
                self,
                "{inlining} long f{index}(global const uint *in, int n, int id, int lid, record given, uint *cell) {{"
            );
            self.variables();
            line!(self, "r = given; a0 = *cell;");
            self.tangle(Place::default());
            line!(self, "*cell += {};\nreturn {};\n}}", self.scalar(2), self.scalar(2));
            self.functions += 1;
        }
        self.in_kernel = true;
        line!(self, "{SIGNATURE} {{");
        line!(
            self,
            "int items = get_global_size(0) * get_global_size(1), size = get_local_size(0) * get_local_size(1);"
        );
        line!(self, "int id = get_global_id(1) * get_global_size(0) + get_global_id(0), group = get_group_id(0);");
        line!(self, "int lid = get_local_id(1) * get_local_size(0) + get_local_id(0);");
        let (item, slot) = self.pick(&[(RESULTS, "1"), (1, "items")]);
        line!(self, "#define OWN(k) out[id * {item} + (k) * {slot}]");
        self.variables();
        if self.style == Style::OpenCl {
            line!(self, "local {} shared[64];", self.pick(&INTEGERS));
            self.phases(0);
        } else {
            self.tangle(Place::default());
        }
        line!(
            self,
            "ulong sum = r.c + r.l + r.s[0] + r.s[1] + r.s[2] + word;\nfor (i0 = 0; i0 < 8; i0++) sum = sum * 31 + array[i0];"
        );
        (0..SCALARS).for_each(|index| line!(self, "sum = sum * 31 + a{index};"));
        for (index, (_, width)) in self.vectors.clone().into_iter().enumerate() {
            (0..width).for_each(|lane| line!(self, "sum = sum * 31 + v{index}.s{lane:x};"));
        }
        line!(self, "OWN(0) ^= sum ^ sum >> 32;\n}}");
    }

    /// All are declared and set at the top, so that a jump can go anywhere.
    fn variables(&mut self) {
        line!(self, "int fuel = 6, i0 = 0, i1 = 0, i2 = 0; uint word = in[lid]; record r = {{ id, n, {{ 1, 2 }} }};");
        line!(self, "{} array[8] = {{ 1, id, in[id], n }};", self.pick(&INTEGERS));
        for index in 0..SCALARS {
            line!(
                self,
                "{} a{index} = {};",
                self.pick(&INTEGERS),
                self.pick(&["id", "n", "in[id]", "in[id + 1]", "in[n]", "lid", "5"])
            );
        }
        self.vectors.clear();
        for index in (0..VECTORS).take_while(|_| self.style == Style::OpenCl).collect::<Vec<_>>() {
            let (element, width) = (self.pick(&INTEGERS), self.pick(&[2, 2, 3, 4, 4, 8]));
            line!(self, "{element}{width} v{index} = convert_{element}{width}(vload{width}(0, in + id));");
            self.vectors.push((element, width));
        }
    }

    /// Code that the whole group runs together, and that may therefore hold barriers.
    fn phases(&mut self, depth: usize) {
        for _ in 0..self.random.usize(2..4) {
            let uniform = self.pick(&["n", "group", "n + group", "size", "in[group]", "in[n]"]);
            match self.random.u8(..if depth < 2 { 6 } else { 4 }) {
                0 | 1 => self.tangle(Place { depth: depth + 1, in_loop: false }),
                2 | 3 => {
                    let neighbour = [
                        "size - 1 - lid".into(),
                        "(lid + n) % size".into(),
                        "0".into(),
                        format!("(uint){} % size", self.scalar(1)),
                    ];
                    line!(self, "shared[lid] = {};\nbarrier(CLK_LOCAL_MEM_FENCE);", self.scalar(2));
                    line!(self, "a{} += shared[{}];", self.random.usize(..SCALARS), neighbour[self.random.usize(..4)]);
                    line!(self, "barrier(CLK_LOCAL_MEM_FENCE);");
                }
                4 => {
                    line!(self, "if (({uniform}) & {}) {{", self.pick(&[1, 2, 3]));
                    self.phases(depth + 1);
                    line!(self, "}} else {{");
                    self.phases(depth + 1);
                    line!(self, "}}");
                }
                _ => {
                    line!(self, "for (int round = 0; round <= ({uniform}) % 3; round++) {{");
                    self.phases(depth + 1);
                    line!(self, "}}");
                }
            }
        }
    }

    /// Statements with labels among them, and jumps to those labels from any depth and in either direction.
    fn tangle(&mut self, place: Place) {
        let start = self.text.len();
        self.block(place);
        let mut lines: Vec<String> = self.text.split_off(start).lines().map(String::from).collect();
        for _ in 0..self.pick(&[0, 0, 1, 2]) {
            let (label, condition) = (self.labels, self.condition());
            self.labels += 1;
            for statement in [format!("l{label}:;"), format!("if ({condition} && fuel-- > 0) goto l{label};")] {
                lines.insert(self.random.usize(..=lines.len()), statement);
            }
        }
        line!(self, "{}", lines.join("\n"));
    }

    fn block(&mut self, place: Place) {
        for _ in 0..self.random.usize(if place.depth == 0 { 4..8 } else { 1..4 }) {
            if place.depth < DEPTH && self.random.u8(..5) < 2 {
                self.control(place);
            } else {
                self.simple(place);
            }
        }
    }

    fn control(&mut self, place: Place) {
        let (inner, i) = (Place { depth: place.depth + 1, ..place }, format!("i{}", place.depth));
        let bound = [self.random.u8(1..6).to_string(), "n".into(), format!("(int)({} & 3)", self.scalar(1))]
            [self.random.usize(..3)]
        .clone();
        match self.random.u8(..7) {
            kind @ 0..3 => {
                line!(self, "if ({}) {{", self.condition());
                self.block(inner);
                if kind == 0 {
                    line!(self, "}} else {{");
                    self.block(inner);
                }
                line!(self, "}}");
            }
            3 | 4 => {
                line!(self, "for ({i} = 0; {i} < {bound}; {i}++) {{");
                self.block(Place { in_loop: true, ..inner });
                line!(self, "}}");
            }
            5 => {
                line!(self, "{i} = 0; do {{");
                self.block(Place { in_loop: true, ..inner });
                line!(self, "}} while (++{i} < {bound});");
            }
            _ => {
                line!(self, "switch ({} & 7) {{ case 0:", self.scalar(1));
                for label in ["case 1: case 5:", "default:", "case 2:", "}"] {
                    self.simple(inner);
                    line!(
                        self,
                        "{} {label}{}",
                        self.pick(&["break;", "break;", ""]),
                        if label == "}" { "" } else { ";" }
                    );
                }
            }
        }
    }

    fn simple(&mut self, place: Place) {
        let (a, assign) =
            (format!("a{}", self.random.usize(..SCALARS)), self.pick(&["=", "=", "+=", "-=", "^=", "|=", "*="]));
        match self.random.u8(..16) {
            0 | 1 => line!(self, "array[{} & 7] {assign} {};", self.scalar(1), self.scalar(2)),
            2 => line!(self, "r.{} {assign} {};", self.pick(&["c", "l", "s[1]", "s[(uint)id % 3]"]), self.scalar(2)),
            3 if place.in_loop => line!(self, "if ({}) {};", self.condition(), self.pick(&["break", "continue"])),
            4 if self.in_kernel => {
                line!(self, "OWN({} & 3) {assign} {};", self.pick(&["1", "2", "n", "a0"]), self.scalar(2))
            }
            5 if self.in_kernel => {
                line!(self, "atomic_add(out + items * {RESULTS} + ({} & 3), (uint){});", self.scalar(0), self.scalar(1))
            }
            6 | 7 if self.functions > 0 => {
                let (callee, number) = (self.random.usize(..self.functions), self.scalar(1));
                line!(self, "{a} {assign} f{callee}(in, {number} & 3, id, lid, r, &word);");
            }
            8 if !self.in_kernel => line!(self, "if ({}) return {};", self.condition(), self.scalar(1)),
            8 if self.style == Style::PlainC => line!(self, "if (({} & 7) == 3) return;", self.scalar(1)),
            9 => line!(self, "{a}{};", self.pick(&["++", "--"])),
            10..13 if self.style == Style::OpenCl => {
                let index = self.random.usize(..VECTORS);
                let (element, width) = self.vectors[index];
                match self.random.u8(..4) {
                    0 => line!(self, "v{index}.yx {assign} {};", self.vector((element, 2), 2)),
                    1 => line!(self, "v{index}[(uint){} % {width}] = {};", self.scalar(0), self.scalar(1)),
                    _ => line!(self, "v{index} {assign} {};", self.vector((element, width), 2)),
                }
            }
            _ => line!(self, "{a} {assign} {};", self.scalar(3)),
        }
    }
}

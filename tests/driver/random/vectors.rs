//! Writes a random kernel that computes with one vector type, in few work-items or in many.

use fastrand::Rng;

use super::case::{Case, Launch, Placement, SIGNATURE};

/// With the bytes of a component, and their count.
const TYPES: [(&str, usize, usize); 12] = [
    ("uchar", 1, 4),
    ("float", 4, 16),
    ("short", 2, 2),
    ("int", 4, 8),
    ("double", 8, 4),
    ("ushort", 2, 8),
    ("char", 1, 4),
    ("char", 1, 16),
    ("ulong", 8, 4),
    ("uchar", 1, 8),
    ("float", 4, 4),
    ("uint", 4, 16),
];
const MOST_TRIPS: usize = 9;

struct Generator {
    random: Rng,
    scalar: &'static str,
    bytes: usize,
    count: usize,
}

pub fn case(seed: u64) -> Case {
    let (mut random, (scalar, bytes, count)) = (Rng::with_seed(seed), TYPES[seed as usize % TYPES.len()]);
    let (items, group) =
        [(1, 1), (2, 2), (3, 1), (40, 8)][if bytes < 4 { random.usize(2..4) } else { random.usize(..4) }];
    let words = bytes * count / 4;
    let number = |_| match scalar {
        "float" => [(); 2].map(|()| (random.f32() - 0.5).to_bits()),
        "double" => [random.u32(..), ((random.f64() - 0.5).to_bits() >> 32) as u32],
        // Equal components and the ends of their ranges are common.
        _ => [(); 2].map(|()| random.u32(..) & [!0, !0, 0x8081_8001][random.usize(..3)]),
    };
    let inputs = (0..(items + MOST_TRIPS + 2) * words).flat_map(number).collect();
    let launches = vec![Launch::new(&[items], &[group], random.i32(1..=MOST_TRIPS as i32))];
    let placement = Placement { skews: [0; 2], ..Placement::random(&mut random) };
    let mut generator = Generator { random, scalar, bytes, count };
    let body: String = (0..2).map(|_| generator.statement()).collect();
    let barrier = generator.pick(&["", "", "barrier(CLK_GLOBAL_MEM_FENCE);"]);
    let source = format!(
        "#pragma OPENCL FP_CONTRACT OFF
        #ifndef COMPONENT
        #define COMPONENT(vector, digit) (vector).s##digit
        #endif
        typedef {scalar}{count} vector;
        {SIGNATURE} {{
            global const vector *from = (global const vector *)in + get_global_id(0);
            global vector *to = (global vector *)out + 2 * get_global_id(0);
            vector a = from[0], b = from[1];
            for (int i = 0, trips = n - in[0] % 2; i < trips; i++) {{\n{body} {barrier} }}
            to[0] += a, to[1] = b;\n}}"
    );
    Case { seed, source, out: vec![0; 2 * items * words], inputs, placement, launches }
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn is_real(&self) -> bool {
        matches!(self.scalar, "float" | "double")
    }

    fn statement(&mut self) -> String {
        let (target, value) = (self.pick(&["a", "b"]), self.value(if self.bytes < 4 { 2 } else { 1 }));
        let [one, other] = [(); 2].map(|()| self.random.usize(..self.count));
        match self.random.u8(..8) {
            0 => format!("if (COMPONENT(a, {one:x}) < COMPONENT(b, {other:x})) {target} += {value};\n"),
            1 => format!("{target} -= {value}; COMPONENT(a, {one:x}) = COMPONENT(b, {other:x});\n"),
            2 => format!("to[0] = to[1] + {value}; to[1] = {target};\n"),
            _ => format!("{target} += {value};\n"),
        }
    }

    fn value(&mut self, depth: u8) -> String {
        let Generator { scalar, bytes, count, .. } = *self;
        let [x, y] = [(); 2].map(|()| match depth {
            // Products of the sums would soon be infinite.
            0 if self.is_real() => self.pick(&["from[i]", "from[i + 2]"]).into(),
            0 => self.pick(&["a", "b", "from[i]", "from[i + 2]"]).into(),
            _ => self.value(depth - 1),
        });
        let (test, shift) = (self.pick(&["<", "<=", ">", ">=", "==", "!="]), self.random.usize(1..8 * bytes));
        match self.random.u8(..if self.is_real() { 5 } else { 11 }) {
            0 => format!("select({x}, {}, {y} {test} b)", self.pick(&["a", "from[i]"])),
            1 => format!("({x} * ({scalar}){})", self.random.u8(2..100)),
            2..5 => format!("({x} {} {y})", self.pick(&["+", "-", "*"])),
            5 => format!("({x} {} {y})", self.pick(&["&", "|", "^"])),
            6 => format!("({x} {} {shift})", self.pick(&["<<", ">>", ">>"])),
            7 => format!("as_{scalar}{count}({x} {test} {y})"),
            8 if bytes < 4 => {
                let wide = self.pick(if bytes == 1 { &["short", "ushort"] } else { &["int", "uint"] });
                let (op, shift) = (self.pick(&["+", "*"]), [1, 8 * bytes][shift % 2]);
                format!(
                    "convert_{scalar}{count}((convert_{wide}{count}({x}) {op} convert_{wide}{count}({y})) >> {shift})"
                )
            }
            _ => format!("{}({x}, {y})", self.pick(&["min", "max"])),
        }
    }
}

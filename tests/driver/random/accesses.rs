//! Writes a random kernel in plain C that walks along rows, moves records and looks things up in tables.

use fastrand::Rng;

use super::case::{Case, Launch, Placement, SIGNATURE};

/// The bytes of the output that each work-item has to itself.
const ROWS: [usize; 3] = [256, 272, 328];
const ELEMENTS: [(&str, usize); 5] = [("uchar", 1), ("ushort", 2), ("uint", 4), ("uint", 4), ("ulong", 8)];

struct Generator {
    random: Rng,
    items: usize,
    input_bytes: usize,
    row_bytes: usize,
    declarations: String,
}

pub fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let items = [32, 45, 64, 100][random.usize(..4)];
    let words = [random.usize(70..260), 256, random.usize(3000..9000)][random.usize(..3)];
    let (inputs, placement) = ((0..words).map(|_| random.u32(..)).collect(), Placement::random(&mut random));
    let launches = Launch::new(&[items], &[1], random.i32(1..33))
        .repeated(&mut random, |random, launch| launch.n = random.i32(1..33));
    let row_bytes = ROWS[random.usize(..ROWS.len())];
    let mut generator = Generator { random, items, input_bytes: 4 * words, row_bytes, declarations: String::new() };
    let body: String = (0..5).map(|number| generator.statement(number)).collect();
    // The loop makes the launch large enough for hot code.
    let source = format!(
        "{}{SIGNATURE} {{
            int id = get_global_id(0);
            global uchar *row = (global uchar *)out + id * {row_bytes};
            ulong sum = id;
            for (uint round = 0; round <= in[0] % 2; round++) {{\n{body}}}
            *(global ulong *)row += sum;\n}}",
        generator.declarations
    );
    Case { seed, source, out: vec![0; items * row_bytes / 4], inputs, placement, launches }
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// A work-item's own index, from zero to `most`.
    fn index(&mut self, most: usize) -> String {
        let stride = self.random.usize(..=(most / (self.items - 1)).min(40));
        match self.random.usize(..5) {
            0 | 1 => format!("id * {stride}"),
            2 => format!("{most} - id * {stride}"),
            3 => format!("(uint)(sum >> 7) & {}", (1 << (most + 1).ilog2()) - 1),
            _ => format!("(uint)(sum >> 3) % {}", most + 1),
        }
    }

    fn statement(&mut self, number: usize) -> String {
        let guard = self.pick(&["", "", "if (id < n + 20)", "if (sum & 16)", "if (sum % 23 == 0)"]);
        let body = match self.random.usize(..4) {
            0 | 1 => self.walk(),
            2 => self.record(),
            _ => self.look_up(number),
        };
        format!("{guard} {{ {body} }}\n")
    }

    fn walk(&mut self) -> String {
        let (ty, bytes) = self.pick(&ELEMENTS);
        let (start, counter) = (self.index(self.input_bytes / bytes - 33), self.pick(&["int", "uint", "size_t"]));
        let fixed = self.random.usize(1..33).to_string();
        let count = self.pick(&[&fixed, "32", "n", "n + round - 1", "(int)(sum >> 9 & 31)"]);
        let test = self.pick(&["i < count", "i != count", "i <= count", "count > i"]);
        let test = if test.contains("<=") && bytes == 8 { "i < count" } else { test };
        let work = self.pick(&["sum = sum * 3 + from[i];", "to[i] = from[i] + sum;", "sum += to[i] ^= from[i] + i;"]);
        format!(
            "global const {ty} *from = (global const {ty} *)in + ({start}); global {ty} *to = (global {ty} *)row;
             {counter} count = {count}; for ({counter} i = 0; {test}; i++) {work}"
        )
    }

    fn record(&mut self) -> String {
        let ((ty, bytes), fields) = (self.pick(&ELEMENTS), self.random.usize(2..10));
        let from = self.index(self.input_bytes / bytes / fields - 1);
        let last = self.row_bytes / bytes / fields - 1;
        let to = if self.random.bool() { self.index(last) } else { self.random.usize(..=last).to_string() };
        let mut text = format!(
            "global const {ty} *from = (global const {ty} *)in + ({from}) * {fields};
             global {ty} *to = (global {ty} *)row + ({to}) * {fields};"
        );
        let mut order: Vec<_> = (0..fields).filter(|_| self.random.usize(..6) > 0).collect();
        self.random.shuffle(&mut order);
        for field in order {
            text += &format!(" to[{field}] = sum = sum * 5 + from[{field}];");
        }
        text
    }

    fn look_up(&mut self, number: usize) -> String {
        let (ty, bytes) = self.pick(&ELEMENTS);
        let (table, count) = if self.random.bool() {
            (format!("((global const {ty} *)in)"), self.input_bytes / bytes)
        } else {
            let count = self.pick(&[3, 16, 17, 64, 100, 256, 700]);
            let values: Vec<_> = (0..count).map(|_| self.random.u8(..).to_string()).collect();
            self.declarations += &format!("constant {ty} table{number}[] = {{{}}};\n", values.join(","));
            (format!("table{number}"), count)
        };
        let start = if self.random.bool() { self.random.usize(..count) } else { 0 };
        let most = (count - start - 1).min(self.pick(&[7, 63, 255, 10_000]));
        format!("sum = sum * 7 + ({table} + {start})[{}];", self.index(most))
    }
}

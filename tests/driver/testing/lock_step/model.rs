//! Random warp-synchronous kernels, and an interpreter that runs each statement for a whole sub-group at once.
//!
//! Each sub-group has a local and a global array of its own. No two items store to one place at one time, and the two
//! sides of a branch never share an array, so lock step leaves only one result.

use std::fmt::Write;

use fastrand::Rng;

use crate::client::{Context, Range, output};

const ARRAYS: [&str; 2] = ["s", "g"];
const VARIABLES: [&str; 2] = ["x", "y"];

enum Expression {
    Number(u32),
    Lane,
    Variable(usize),
    /// From an array, at an index modulo its size.
    Load(usize, Box<Expression>),
    /// From an array, at the lane plus a constant. It has room for that.
    Neighbour(usize, u32),
    Binary(char, Box<[Expression; 2]>),
}

enum Statement {
    Set(usize, Expression),
    /// To an array, at `(lane * odd + offset) % W`.
    Store(usize, [u32; 2], Expression),
    /// To an array, at the lane plus a constant.
    StoreNeighbour(usize, u32, Expression),
    AtomicAdd(usize, [Expression; 2]),
    /// On the lowest bit of a value.
    If(Expression, [Vec<Statement>; 2]),
    /// Each item makes up to three trips, and leaves early at the end of one if the second value is a multiple of 4.
    Loop([Expression; 2], Vec<Statement>),
    /// A function that is not inlined. It works on copies of the variables, and its result goes to the first.
    Call(Vec<Statement>),
    Barrier,
}

fn expression(random: &mut Rng, arrays: &[usize], depth: u32) -> Expression {
    let array = arrays[random.usize(..arrays.len())];
    match random.u8(..if depth == 0 { 5 } else { 10 }) {
        0 => Expression::Number(random.u32(..40)),
        1 => Expression::Lane,
        2 => Expression::Variable(random.usize(..2)),
        3 | 4 => Expression::Neighbour(array, random.u32(..4)),
        5 | 6 => Expression::Load(array, Box::new(expression(random, arrays, depth - 1))),
        _ => {
            let operator = ['+', '+', '-', '^', '*', '<'][random.usize(..6)];
            Expression::Binary(operator, Box::new([(); 2].map(|()| expression(random, arrays, depth - 1))))
        }
    }
}

fn statements(random: &mut Rng, arrays: &[usize], depth: u32) -> Vec<Statement> {
    let statement = |random: &mut Rng| {
        let (array, [a, b]) = (arrays[random.usize(..arrays.len())], [(); 2].map(|()| expression(random, arrays, 2)));
        match random.u8(..if depth == 0 { 7 } else { 13 }) {
            0 | 1 => Statement::Set(random.usize(..2), a),
            2 | 3 => Statement::Store(array, [random.u32(..4) * 2 + 1, random.u32(..20)], a),
            4 | 5 => Statement::StoreNeighbour(array, random.u32(..4), a),
            6 => Statement::AtomicAdd(array, [a, b]),
            7 if arrays.len() == 2 => {
                Statement::If(a, [array, 1 - array].map(|it| statements(random, &[it], depth - 1)))
            }
            7 | 8 => Statement::If(a, [statements(random, arrays, depth - 1), Vec::new()]),
            9 | 10 => Statement::Loop([a, b], statements(random, arrays, depth - 1)),
            _ => Statement::Call(statements(random, arrays, depth - 1)),
        }
    };
    (0..random.usize(2..5)).map(|_| statement(random)).collect()
}

impl std::fmt::Display for Expression {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Expression::Number(number) => write!(f, "{number}u"),
            Expression::Lane => write!(f, "lane"),
            Expression::Variable(variable) => write!(f, "{}", VARIABLES[*variable]),
            Expression::Load(array, index) => write!(f, "{}[{index} % W]", ARRAYS[*array]),
            Expression::Neighbour(array, distance) => write!(f, "({} + lane)[{distance}]", ARRAYS[*array]),
            Expression::Binary(operator, operands) => write!(f, "(uint)({} {operator} {})", operands[0], operands[1]),
        }
    }
}

/// Adds the functions that the statements call to `helpers`.
fn text(statements: &[Statement], helpers: &mut String) -> String {
    let line = |statement: &Statement| match statement {
        Statement::Set(variable, value) => format!("{0} = {0} * 3 + {value};\n", VARIABLES[*variable]),
        Statement::Store(array, [odd, offset], value) => {
            format!("{}[(lane * {odd} + {offset}) % W] = {value};\n", ARRAYS[*array])
        }
        Statement::StoreNeighbour(array, distance, value) => {
            format!("({} + lane)[{distance}] = {value};\n", ARRAYS[*array])
        }
        Statement::AtomicAdd(array, [index, value]) => {
            format!("atomic_add({} + {index} % W, {value});\n", ARRAYS[*array])
        }
        Statement::If(condition, [a, b]) => {
            format!("if ({condition} & 1) {{\n{}}} else {{\n{}}}\n", text(a, helpers), text(b, helpers))
        }
        Statement::Loop([count, end], body) => {
            format!(
                "for (uint left = {count} % 4; left; left--) {{\n{}if ({end} % 4 == 0) break;\n}}\n",
                text(body, helpers)
            )
        }
        Statement::Call(body) => {
            let (body, name) = (text(body, helpers), format!("f{}", helpers.len()));
            writeln!(helpers, "__attribute__((noinline)) uint {name}(PARAMETERS) {{\n{body}return x + y;\n}}").unwrap();
            format!("x = {name}(s, g, lane, x, y);\n")
        }
        Statement::Barrier => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n".to_owned(),
    };
    statements.iter().map(line).collect()
}

struct SubGroup {
    size: u32,
    arrays: [Vec<u32>; 2],
    /// By lane.
    variables: Vec<[u32; 2]>,
}

impl SubGroup {
    fn value(&self, expression: &Expression, lane: u32) -> u32 {
        match expression {
            Expression::Number(number) => *number,
            Expression::Lane => lane,
            Expression::Variable(variable) => self.variables[lane as usize][*variable],
            Expression::Load(array, index) => self.arrays[*array][(self.value(index, lane) % self.size) as usize],
            Expression::Neighbour(array, distance) => self.arrays[*array][(lane + distance) as usize],
            Expression::Binary(operator, operands) => {
                match (operator, operands.each_ref().map(|it| self.value(it, lane))) {
                    ('+', [a, b]) => a.wrapping_add(b),
                    ('-', [a, b]) => a.wrapping_sub(b),
                    ('^', [a, b]) => a ^ b,
                    ('*', [a, b]) => a.wrapping_mul(b),
                    (_, [a, b]) => (a < b).into(),
                }
            }
        }
    }

    fn values(&self, expression: &Expression, live: &[u32]) -> Vec<(u32, u32)> {
        live.iter().map(|&lane| (lane, self.value(expression, lane))).collect()
    }

    fn run(&mut self, statements: &[Statement], live: &[u32]) {
        statements.iter().for_each(|statement| self.step(statement, live));
    }

    fn step(&mut self, statement: &Statement, live: &[u32]) {
        match statement {
            Statement::Set(variable, value) => {
                for (lane, value) in self.values(value, live) {
                    let own = &mut self.variables[lane as usize][*variable];
                    *own = own.wrapping_mul(3).wrapping_add(value);
                }
            }
            Statement::Store(array, [odd, offset], value) => {
                for (lane, value) in self.values(value, live) {
                    self.arrays[*array][((lane * odd + offset) % self.size) as usize] = value;
                }
            }
            Statement::StoreNeighbour(array, distance, value) => {
                for (lane, value) in self.values(value, live) {
                    self.arrays[*array][(lane + distance) as usize] = value;
                }
            }
            Statement::AtomicAdd(array, [index, value]) => {
                for ((_, index), (_, value)) in self.values(index, live).into_iter().zip(self.values(value, live)) {
                    let sum = &mut self.arrays[*array][(index % self.size) as usize];
                    *sum = sum.wrapping_add(value);
                }
            }
            Statement::If(condition, [a, b]) => {
                let (taken, others): (Vec<_>, Vec<_>) =
                    live.iter().partition(|&&it| self.value(condition, it) & 1 == 1);
                self.run(a, &taken);
                self.run(b, &others);
            }
            Statement::Loop([count, end], body) => {
                let mut counts = self.values(count, live);
                for trip in 0..3 {
                    counts.retain(|&(_, count)| trip < count % 4);
                    self.run(body, &counts.iter().map(|&(lane, _)| lane).collect::<Vec<_>>());
                    counts.retain(|&(lane, _)| !self.value(end, lane).is_multiple_of(4));
                }
            }
            Statement::Call(body) => {
                let before = self.variables.clone();
                self.run(body, live);
                for &lane in live {
                    let [x, y] = self.variables[lane as usize];
                    self.variables[lane as usize] = [x.wrapping_add(y), before[lane as usize][1]];
                }
            }
            Statement::Barrier => {}
        }
    }
}

pub struct Case {
    seed: u64,
    size: usize,
    local: [usize; 3],
    /// Along the first axis. The second of the two groups may be smaller.
    global: usize,
    body: Vec<Statement>,
    source: String,
}

impl Case {
    /// The most sub-groups in a group.
    const MOST: usize = 8;

    pub fn new(seed: u64, size: usize) -> Case {
        let mut random = Rng::with_seed(seed);
        let local =
            [[64, 1, 1], [70, 1, 1], [8, 8, 1], [5, 3, 5], [size, 2, 1], [6, 1, 1], [1, 40, 1]][random.usize(..7)];
        let global = if random.bool() { 2 * local[0] } else { local[0] + random.usize(1..=local[0]) };
        let mut body = statements(&mut random, &[0, 1], 2);
        body.extend(random.bool().then_some(Statement::Barrier));
        body.extend(statements(&mut random, &[0, 1], 1));
        let (mut helpers, most) = (String::new(), Case::MOST);
        let (lines, [s, g]) =
            (text(&body, &mut helpers), [(); 2].map(|()| if random.bool() { "volatile" } else { "" }));
        let source = format!(
            "#define W {size}
            #define PARAMETERS {s} local uint *s, {g} global uint *g, uint lane, uint x, uint y
            {helpers}
            kernel void k(global uint *arrays, global uint *results) {{
                local uint room[{most}][W + 4];
                uint me = get_local_linear_id(), lane = me % W, number = get_group_id(0) * {most} + me / W;
                {s} local uint *s = room[me / W];
                {g} global uint *g = arrays + number * (W + 4);
                if (lane == 0) for (uint at = 0; at < W + 4; at++) s[at] = 7 * at + number;
                uint x = lane * lane, y = number;
                {lines}
                results[number * W + lane] = x ^ y * 5 ^ s[lane] * 9;
            }}"
        );
        Case { seed, size, local, global, body, source }
    }

    pub fn check(&self) {
        let (size, [row, rows, planes], mut random) = (self.size, self.local, Rng::with_seed(self.seed));
        let mut arrays: Vec<_> = (0..2 * Case::MOST * (size + 4)).map(|_| random.u32(..)).collect();
        let mut results = vec![0; 2 * Case::MOST * size];
        let mut wanted = (arrays.clone(), results.clone());
        for (number, (array, results)) in wanted.0.chunks_mut(size + 4).zip(wanted.1.chunks_mut(size)).enumerate() {
            let items = if number < Case::MOST { row } else { self.global - row } * rows * planes;
            let live = Vec::from_iter(0..items.saturating_sub(number % Case::MOST * size).min(size) as u32);
            let mut sub_group = SubGroup {
                size: size as u32,
                arrays: [(0..size + 4).map(|at| (7 * at + number) as u32).collect(), array.to_vec()],
                variables: live.iter().map(|lane| [lane * lane, number as u32]).collect(),
            };
            sub_group.run(&self.body, &live);
            array.copy_from_slice(&sub_group.arrays[1]);
            for (lane, [x, y]) in sub_group.variables.into_iter().enumerate() {
                results[lane] = x ^ y.wrapping_mul(5) ^ sub_group.arrays[0][lane].wrapping_mul(9);
            }
        }
        let used = ..self.local.iter().rposition(|&size| size > 1).unwrap_or(0) + 1;
        let range = Range::new(&[self.global, rows, planes][used]).local(&self.local[used]);
        let kernel = Context::new().build(&self.source, "-cl-std=CL3.0").kernel("k");
        kernel.run(range, [output(&mut arrays), output(&mut results)]);
        assert!((arrays, results) == wanted, "seed {} in groups of {:?}:\n{}", self.seed, self.local, self.source);
    }
}

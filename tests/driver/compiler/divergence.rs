//! Generated kernels that use their sub-group in divergent control flow, against a model that runs it under masks.

use std::fmt;

use fastrand::Rng;

use crate::client::{Context, Range, output};

/// Of a work-item's `x`, its `key`, and the counter `i` of the innermost loop.
type Condition = (&'static str, fn(u32, u32, u32) -> bool);

const CONDITIONS: &[Condition] = &[
    ("x & 16", |x, _, _| x & 16 != 0),
    ("x % 5 == 0 || key & 1", |x, key, _| x % 5 == 0 || key & 1 != 0),
    ("key & 4 && x % 3", |x, key, _| key & 4 != 0 && x % 3 != 0),
    ("i == key % 3", |_, key, i| i == key % 3),
    ("i == 1", |_, _, i| i == 1),
    ("key > 5", |_, key, _| key > 5),
];

/// Of the ids and the `x` of the work-items that are there, and the index of one among them.
type Operation = (&'static str, fn(&[(usize, u32)], usize) -> u32);

const OPERATIONS: &[Operation] = &[
    ("sub_group_non_uniform_reduce_add(x)", |all, _| all.iter().fold(0, |sum, item| item.1.wrapping_add(sum))),
    ("sub_group_non_uniform_scan_exclusive_xor(x)", |all, at| all[..at].iter().fold(0, |bits, item| bits ^ item.1)),
    ("sub_group_ballot(1).x", |all, _| all.iter().map(|item| 1_u32.unbounded_shl(item.0 as u32)).sum()),
    ("first_of(x)", |all, _| all[0].1),
    ("sub_group_elect()", |_, at| (at == 0).into()),
    ("7", |_, _| 7),
];

enum Statement {
    Mix(Operation),
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// It has three trips, or with the flag as many as the key says.
    Loop(bool, Vec<Statement>),
    /// Some wait for a lock, which they give back at once.
    Wait,
    Leave(&'static str),
}

fn generate(random: &mut Rng, depth: u32, is_in_loop: bool) -> Vec<Statement> {
    let statement = |random: &mut Rng| match random.u32(0..if depth == 0 { 4 } else { 11 }) {
        0 if random.u32(0..4) == 0 => Statement::Wait,
        0..4 => Statement::Mix(OPERATIONS[random.usize(..OPERATIONS.len())]),
        4..8 => {
            let mut ways = [(); 2].map(|()| generate(random, depth - 1, is_in_loop));
            let exits = if is_in_loop { &["break", "continue", "break", "return"][..] } else { &["return"] };
            if random.u32(0..4) <= 2 * u32::from(is_in_loop) {
                ways[random.usize(..2)].push(Statement::Leave(exits[random.usize(..exits.len())]));
            }
            let [then, otherwise] = ways;
            Statement::If(CONDITIONS[random.usize(..CONDITIONS.len())], then, otherwise)
        }
        _ => Statement::Loop(random.bool(), generate(random, depth - 1, true)),
    };
    (0..random.u32(depth / 2..3)).map(|_| statement(random)).collect()
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let block = |statements: &[Statement]| statements.iter().map(Statement::to_string).collect::<String>();
        match self {
            Statement::Mix((call, _)) => writeln!(f, "x = x * 31 + {call};"),
            Statement::If((test, _), then, other) => {
                writeln!(f, "if ({test}) {{\n{}}} else {{\n{}}}", block(then), block(other))
            }
            Statement::Loop(varies, body) => {
                writeln!(f, "for (uint i = 0; i < {}; i++) {{\n{}}}", if *varies { "key" } else { "3" }, block(body))
            }
            Statement::Wait => writeln!(f, "while (atomic_xchg(lock, 1)) {{}} atomic_xchg(lock, 0);"),
            Statement::Leave(word) => writeln!(f, "*own = x; {word};"),
        }
    }
}

/// A sub-group, with how each work-item has left the statements that it is no longer in.
struct Model {
    keys: Vec<u32>,
    xs: Vec<u32>,
    exits: Vec<Option<&'static str>>,
}

impl Model {
    fn run(&mut self, statements: &[Statement], mut active: Vec<usize>, i: u32) {
        for statement in statements {
            active.retain(|&id| self.exits[id].is_none());
            match statement {
                Statement::Mix((_, answer)) => {
                    let all: Vec<_> = active.iter().map(|&id| (id, self.xs[id])).collect();
                    for (at, &(id, x)) in all.iter().enumerate() {
                        self.xs[id] = x.wrapping_mul(31).wrapping_add(answer(&all, at));
                    }
                }
                Statement::If((_, holds), then, otherwise) => {
                    let (yes, no) = active.iter().partition(|&&id| holds(self.xs[id], self.keys[id], i));
                    self.run(then, yes, i);
                    self.run(otherwise, no, i);
                }
                Statement::Loop(varies, body) => {
                    for trip in 0..8 {
                        let goes_on =
                            |&&id: &&usize| self.exits[id].is_none() && trip < if *varies { self.keys[id] } else { 3 };
                        self.run(body, active.iter().filter(goes_on).copied().collect(), trip);
                        self.rejoin(&active, "continue");
                    }
                    self.rejoin(&active, "break");
                }
                Statement::Wait => {}
                Statement::Leave(word) => active.iter().for_each(|&id| self.exits[id] = Some(word)),
            }
        }
    }

    fn rejoin(&mut self, active: &[usize], after: &str) {
        active.iter().for_each(|&id| _ = self.exits[id].take_if(|exit| *exit == after));
    }
}

#[test]
fn generated_kernels_follow_a_model_of_structured_masks() {
    let context = Context::new();
    for seed in 0..crate::rounds(6) as u64 {
        let mut random = Rng::with_seed(seed);
        let (statements, size) = (generate(&mut random, 4, false), [8, 16, 32][seed as usize % 3]);
        let source = format!(
            "__attribute__((noinline)) uint first_of(uint x) {{ return sub_group_broadcast_first(x); }}
            __attribute__((intel_reqd_sub_group_size({size}))) kernel void k(global uint *out, global int *lock) {{
                global uint *own = out + get_global_id(0);
                uint x = *own, key = x % 8, i = 0;
                {}
                *own = x;
            }}",
            statements.iter().map(Statement::to_string).collect::<String>()
        );
        let given: Vec<u32> = (0..75).map(|_| random.u32(..)).collect();
        let (kernel, mut got) = (context.build(&source, "-w -cl-std=CL3.0").kernel("k"), given.clone());
        kernel.run(Range::new([75]).local([75]), [output(&mut got), output(&mut [0])]);
        for (given, got) in given.chunks(size).zip(got.chunks(size)) {
            let mut model =
                Model { keys: given.iter().map(|x| x % 8).collect(), xs: given.into(), exits: vec![None; given.len()] };
            model.run(&statements, (0..given.len()).collect(), 0);
            assert_eq!(got, model.xs, "seed {seed}\n{source}");
        }
    }
}

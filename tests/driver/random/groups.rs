//! Writes a random kernel whose work-items cooperate: through barriers, sub-groups and locks, in groups of any size.
//!
//! What an item learns under a lock depends on its turn, so it goes only into a sum over all items.

use fastrand::Rng;

use super::case::{Case, Launch, Placement, SIGNATURE};
use super::detours::IDS;

/// The words of `out` before the items' results: a lock, the count of its turns, and a sum.
const SHARED_WORDS: usize = 3;
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

const HELPERS: &str = "typedef struct { int tries, got; } attempt;
    __attribute__((noinline)) int takes(volatile global uint *lock) { return atomic_cmpxchg(lock, 0, 1) == 0; }
    __attribute__((noinline)) void tries(volatile global uint *lock, int *got) { *got = takes(lock); }
    __attribute__((noinline)) void attempts(volatile global uint *lock, attempt *state) { tries(lock, &state->got); }
    __attribute__((noinline)) void waits(volatile global uint *lock) { while (atomic_xchg(lock, 1)) {} }
    __attribute__((noinline)) int holds(int *got) { return *got; }";

/// Ways to hold the lock while `@` runs.
const LOCKS: [&str; 10] = [
    "while (atomic_cmpxchg(lock, 0, 1)) {} @",
    "for (int done = 0; !done;) if (!atomic_xchg(lock, 1)) { @ done = 1; }",
    "while (!takes(lock)) {} @",
    "waits(lock); @",
    "int got = 0; while (!got) tries(lock, &got); @",
    "attempt state = { 0, 0 }; do attempts(lock, &state); while (!state.got); @",
    "int got[4] = { 0 }; while (!got[id % 4]) got[(id + 4 * n) % 4] = !atomic_xchg(lock, 1); @",
    "int got = 0; while (!holds(&got)) if (!atomic_xchg(lock, 1)) got = 1; @",
    "marks[lid] = 0; while (!marks[(lid + 64 * n) % 64]) marks[lid] = !atomic_xchg(lock, 1); @",
    "int first = 0, second = 0, third = 0;
     while (!third) { third = second, second = first; if (!first) first = !atomic_xchg(lock, 1); } @",
];

struct Generator {
    random: Rng,
    has_sub_groups: bool,
    has_locks: bool,
}

pub fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let launches = Launch::with_any_range(&mut random).repeated(&mut random, |random, launch| {
        *launch = if random.bool() {
            Launch::with_any_range(random)
        } else {
            Launch { n: random.i32(1..9), ..launch.clone() }
        };
    });
    let (inputs, placement) = ((0..512).map(|_| random.u32(..)).collect(), Placement::random(&mut random));
    let size = [4, 8, 16, 32, 64][random.usize(..5)];
    let mut generator = Generator { has_sub_groups: random.bool(), has_locks: random.u8(..3) > 0, random };
    let source = format!(
        "#define SUB_GROUP_SIZE {size}\n{HELPERS}
        __attribute__((intel_reqd_sub_group_size({size}))) {SIGNATURE} {{
            {IDS}
            local uint shared[64], marks[64];
            volatile global uint *lock = out;
            global const uint *walker = in + lid;
            uint a = in[id], b = n, c = id, turn = 0;\n{}
            out[{SHARED_WORDS} + id] += a + 3 * b + 5 * c;\n}}",
        generator.phases(0)
    );
    Case { seed, source, out: vec![0; SHARED_WORDS + 150], inputs, placement, launches }
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn value(&mut self) -> String {
        let leaves = ["a", "b", "c", "id", "lid", "n", "size", "group", "in[n]", "in[group]", "*walker", "in[a % 512]"];
        format!("(uint)({} {} {})", self.pick(&leaves), self.pick(&["+", "*", "^", "-"]), self.pick(&leaves))
    }

    /// Code that the whole group runs together.
    fn phases(&mut self, depth: u8) -> String {
        (0..self.random.usize(2..5)).map(|_| self.phase(depth) + "\n").collect()
    }

    fn phase(&mut self, depth: u8) -> String {
        let (target, value) = (self.pick(&["a", "b", "c"]), self.value());
        let uniform = self.pick(&["n", "group", "size", "in[group]"]);
        match self.random.u8(..if depth < 2 { 12 } else { 10 }) {
            0 | 1 if self.has_sub_groups => format!("{target} += {};", self.collective(&value)),
            2 | 3 if self.has_locks => self.locked(),
            4 => {
                let other = self.pick(&["size - 1 - lid", "(lid + n) % size", "0", "a % size"]);
                format!("shared[lid] = {value}; {BARRIER} {target} += shared[{other}]; {BARRIER}")
            }
            5 => format!("walker = in + (walker - in + n) % 256; {BARRIER} {target} ^= walker[n];"),
            6 => {
                let steps =
                    self.pick(&["= 1; gap < size; gap *= 2", "= 1; gap < size; gap <<= 1", "= 32; gap; gap /= 2"]);
                let (ty, test) = (self.pick(&["int", "uint"]), self.pick(&["lid % (2 * gap) == 0", "lid / gap & 1"]));
                format!(
                    "for ({ty} gap {steps}) {{ shared[lid] = {value}; {BARRIER}
                        if ({test}) {target} += shared[(lid + gap) % size] % gap + ({ty})a % gap; {BARRIER} }}"
                )
            }
            7 => {
                let ty = self.pick(&["int", "uint", "long", "uchar"]);
                let start = self.pick(&["lid", "n - 3 * get_local_id(0)", "get_local_id(0) + 70 * get_local_id(1)"]);
                format!(
                    "{{ global const uint *tile = in + get_local_id(0); {ty} at = {start};
                        for (int step = 0; step < n; step++, tile += n, at += {uniform}) {{
                            {BARRIER} {target} = {target} * 3 + *tile + at; }} }}"
                )
            }
            10 => format!("if ({uniform} & 1) {{ {} }} else {{ {} }}", self.phases(depth + 1), self.phases(depth + 1)),
            11 => format!("for (int round = 0; round <= {uniform} % 3; round++) {{ {} }}", self.phases(depth + 1)),
            _ => format!("{} {target} += {value};", self.pick(&["", "if (a & 4)", "for (uint i = b % 3; i < 3; i++)"])),
        }
    }

    fn collective(&mut self, value: &str) -> String {
        match self.random.u8(..6) {
            0 => format!("sub_group_shuffle({value}, {} % get_sub_group_size())", self.value()),
            1 => format!("sub_group_broadcast({value}, n % get_sub_group_size())"),
            2 => format!("!!sub_group_any({value} % 16 == 0) + get_sub_group_id()"),
            _ => {
                let name = self.pick(&["reduce_add", "reduce_max", "scan_inclusive_add", "scan_exclusive_add"]);
                format!("sub_group_{name}({value})")
            }
        }
    }

    /// Each turn goes into the sum once, in whatever order the items come.
    fn locked(&mut self) -> String {
        let section = "mem_fence(CLK_GLOBAL_MEM_FENCE); turn = out[1]; out[1] = turn + 1;
            mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_xchg(lock, 0);";
        let (guard, locked) = (self.pick(&["", "", "if (a & 1)"]), self.pick(&LOCKS).replace('@', section));
        let between = self.pick(&[BARRIER, BARRIER, ""]);
        format!("turn = 0; {guard} {{ {locked} }} {between} atomic_add(out + 2, turn * (turn + 5));")
    }
}

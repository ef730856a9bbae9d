//! Which work-items meet at an operation of their sub-group, in control flow that an optimiser likes to change.

use crate::client::{Context, Range, input, output};

/// A body that sets `seen` from `HERE`, and what must be equal in two work-items for them to meet there.
type Case = (&'static str, fn(u32) -> Option<u32>);

const CASES: &[Case] = &[
    ("if (key & 1) seen = HERE; else seen = HERE;", |key| Some(key & 1)),
    ("seen = HERE; if (key & 1) seen = HERE;", |key| (key & 1 == 1).then_some(1)),
    ("if (key & 1) out[0] = HERE; seen = HERE;", |_| Some(0)),
    ("seen = key > 2 ? HERE : HERE;", |key| Some((key > 2).into())),
    ("if (key == 1 || keys[key] + 1 && key > 4) seen = HERE;", |key| (key == 1 || key > 4).then_some(0)),
    ("switch (key) { case 0: out[0] = 1; case 1: case 5: seen = HERE; break; default: seen = HERE; }", |key| {
        Some(matches!(key, 0 | 1 | 5).into())
    }),
    ("if (key > 5) return; seen = HERE;", |key| (key <= 5).then_some(0)),
    ("if (key & 2) seen = here(); else seen = here();", |key| Some(key & 2)),
    ("for (uint i = 0; i < 8; i++) if (i == key) seen = HERE;", Some),
    ("for (uint i = 0; i < 8; i++) { if (i != key) continue; seen = HERE; }", Some),
    ("for (uint i = 0; i < key; i++) out[0] += keys[i]; seen = HERE;", |_| Some(0)),
    ("for (uint i = 0; i < key; i++) { ulong now = HERE; if (i == 2) seen = now; }", |key| (key > 2).then_some(0)),
    ("for (uint i = 0; ; i++) if (i == key) break; seen = HERE;", |_| Some(0)),
    ("for (uint i = 0; i < 8; i++) if (i == key) { seen = HERE; break; }", Some),
    ("while (true) if (key == sub_group_broadcast_first(key)) { seen = here(); break; }", Some),
    ("uint i = 0; do if (i++ == key) { out[0] = HERE; return; } while (i < 8);", Some),
    ("for (uint i = 0; i < 2; i++) for (uint j = 0; ; j++) if (j == key / 2) { seen = HERE; break; }", |key| {
        Some(key / 2)
    }),
    (
        "for (uint i = 0; ; i++) if (i == key / 4) for (uint j = 0; ; j++) if (j == key % 2) { out[0] = HERE; return; }",
        |key| Some(key & 5),
    ),
    (
        "for (uint i = 0; ; i++) if (i == key / 4) { for (uint j = 0; j < key; j++) out[0] += keys[j]; seen = HERE; break; }",
        |key| Some(key / 4),
    ),
    ("while (atomic_xchg(lock, 1)) {} atomic_xchg(lock, 0); if (key & 4) seen = HERE;", |key| (key > 3).then_some(0)),
    ("if (key & 1) { while (atomic_xchg(lock, 1)) {} atomic_xchg(lock, 0); } seen = HERE;", |_| Some(0)),
    ("if (key & 1) { int old; do old = *lock; while (atomic_cmpxchg(lock, old, old) != old); seen = HERE; }", |key| {
        (key & 1 == 1).then_some(0)
    }),
    ("for (int i = 0; i < 2; i++) { barrier(CLK_GLOBAL_MEM_FENCE); if (key % 2 == i) seen = HERE; }", |key| {
        Some(key % 2)
    }),
];

#[test]
fn work_items_meet_as_the_source_nests_its_statements() {
    let (context, mut random) = (Context::new(), fastrand::Rng::with_seed(11));
    let keys: Vec<u32> = (0..70).map(|_| random.u32(0..8)).collect();
    for (body, class) in CASES {
        let source = format!(
            "#define HERE sub_group_non_uniform_reduce_or(1ul << get_sub_group_local_id())
            __attribute__((noinline)) ulong here(void) {{ return sub_group_ballot(1).x; }}
            kernel void k(global ulong *out, global const uint *keys, volatile global int *lock) {{
                uint key = keys[get_global_id(0)];
                ulong seen = 0;
                out += get_global_id(0);
                {body}
                out[0] = seen;
            }}"
        );
        let mut seen = [0_u64; 70];
        let args = [output(&mut seen), input(&keys), input(&[0])];
        context.build(&source, "-cl-std=CL3.0").kernel("k").run(Range::new([70]).local([70]), args);
        for (keys, seen) in keys.chunks(32).zip(seen.chunks(32)) {
            for (&key, &seen) in keys.iter().zip(seen).filter(|&(&key, _)| class(key).is_some()) {
                let mates = keys.iter().enumerate().map(|(id, &other)| u64::from(class(other) == class(key)) << id);
                assert_eq!(seen, mates.sum::<u64>(), "{body}");
            }
        }
    }
}

#[test]
fn a_loop_along_rows_whose_lengths_differ_keeps_its_work_items_together() {
    let source = "kernel void k(global int *out, global const int *rows) {
        int id = get_global_id(0), sum = 0;
        for (int i = 0; i < id; i++) sum += sub_group_non_uniform_reduce_add(rows[id * 64 + i]);
        out[id] = sum;
    }";
    let (kernel, mut sums) = (Context::new().build(source, "-cl-std=CL3.0").kernel("k"), [0; 32]);
    kernel.run(Range::new([32]).local([32]), [output(&mut sums), input(&[1; 64 * 32])]);
    assert_eq!(sums, std::array::from_fn(|id| (0..id as i32).map(|trip| 31 - trip).sum::<i32>()));
}

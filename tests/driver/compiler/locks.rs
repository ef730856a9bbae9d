//! Work-items that hold a lock in turn.

use crate::client::{Context, Range, output};

/// Each item takes a number under the lock, and counts it after `meeting`. So each counter must be hit once.
fn each_item_gets_its_own_number(acquire: &str, meeting: &str) {
    let source = format!(
        "__attribute__((noinline)) void try_lock(volatile global int *lock, int *got) {{ *got = !atomic_xchg(lock, 1); }}
        __attribute__((noinline)) void spin(volatile global int *lock) {{ while (atomic_xchg(lock, 1)) {{}} }}
        kernel void k(global int *hits, volatile global int *lock, global int *next, global int *marks) {{
            int id = get_global_id(0), got = 0;
            {acquire}
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            int mine = (*next)++;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
            {meeting}
            atomic_inc(&hits[mine]);
        }}"
    );
    let (mut hits, mut lock, mut next, mut marks) = ([0; 80], [0], [0], [0; 80]);
    let args = [output(&mut hits), output(&mut lock), output(&mut next), output(&mut marks)];
    Context::new().build(&source, "-cl-std=CL3.0").kernel("k").run(Range::new([80]).local([40]), args);
    assert_eq!(hits, [1; 80], "{source}");
}

const ACQUIRES: [&str; 5] = [
    "while (atomic_cmpxchg(lock, 0, 1)) {}",
    "spin(lock);",
    "while (!got) try_lock(lock, &got);",
    "while (!marks[id + marks[id] / 2]) marks[id] = !atomic_xchg(lock, 1);",
    "for (int a = 0, b = 0, c = 0; !got; got = c, c = b, b = a) if (!a) a = !atomic_xchg(lock, 1);",
];

#[test]
fn a_value_that_was_read_under_a_lock_stays_its_reader_s_across_a_barrier() {
    ACQUIRES.iter().for_each(|acquire| each_item_gets_its_own_number(acquire, "barrier(CLK_GLOBAL_MEM_FENCE);"));
}

#[test]
fn the_items_of_a_sub_group_take_turns_at_a_lock() {
    let passed_on = "mine = sub_group_shuffle(mine, (get_sub_group_local_id() + 1) % get_sub_group_size());";
    ACQUIRES.iter().for_each(|acquire| each_item_gets_its_own_number(acquire, passed_on));
}

#[test]
fn a_lock_may_be_released_on_the_way_out_of_a_loop_with_a_sub_group_operation() {
    let ways_out = [
        "{ release(lock); break; }",
        "{ release(lock); return; }",
        "{ for (int i = 0; i < count[1]; i++) count[2]++; release(lock); goto again; }",
    ];
    for way_out in ways_out {
        let source = format!(
            "void release(volatile global int *lock) {{ mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_xchg(lock, 0); }}
            kernel void k(global int *rounds, volatile global int *lock, global int *count) {{
                for (int pass = 0; pass < count[3]; pass++) {{
                    for (int round = 0;; round++) {{
                        rounds[get_global_id(0)] += sub_group_reduce_max(1);
                        while (atomic_cmpxchg(lock, 0, 1)) {{}}
                        mem_fence(CLK_GLOBAL_MEM_FENCE);
                        if (round == count[1]) {way_out}
                        count[0]++;
                        release(lock);
                    }}
                    again:;
                }}
            }}"
        );
        let (mut rounds, mut lock, mut count) = ([0; 80], [0], [0, 2, 0, 2]);
        let args = [output(&mut rounds), output(&mut lock), output(&mut count)];
        Context::new().build(&source, "-cl-std=CL3.0").kernel("k").run(Range::new([80]).local([40]), args);
        let passes = if way_out.contains("return") { 1 } else { 2 };
        assert_eq!((rounds, count[0]), ([3 * passes; 80], 160 * passes), "{source}");
    }
}

#[test]
fn a_lock_is_held_past_a_branch_with_a_sub_group_operation() {
    let vote = "marks[id] = sub_group_any(id);";
    for acquire in [
        format!("if (marks[id]) {{ {vote} spin(lock); }} else spin(lock);"),
        format!("if (!marks[id]) spin(lock); else {{ {vote} spin(lock); }}"),
        format!("spin(lock); if (marks[id]) {vote}"),
    ] {
        each_item_gets_its_own_number(&acquire, "");
    }
}

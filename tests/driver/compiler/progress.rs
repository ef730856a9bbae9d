//! Sub-groups that wait for each other.

use crate::client::{Context, Range, output};

const WAITS: [&str; 5] = [
    "while (atomic_load(turn) != mine) {}",
    "await(turn, mine);",
    "while (*(volatile SPACE int *)turn != mine) {}",
    "for (uint tries = 1; tries && atomic_load(turn) != mine; tries++) {}",
    "for (int seen = mine; !atomic_compare_exchange_strong(turn, &seen, mine); seen = mine) {}",
];

/// The sub-groups take three turns each, the last one first. Each work-item keeps values of many kinds meanwhile.
fn sub_groups_take_turns(space: &str, wait: &str, meeting: &str, local: &[usize]) {
    let place = if space == "local" { "&shared" } else { "turns + get_group_id(0)" };
    let start = if space == "local" { "atomic_init(turn, 0); barrier(CLK_LOCAL_MEM_FENCE);" } else { "" };
    let declaration = if space == "local" { "local atomic_int shared;" } else { "" };
    let source = format!(
        "#define SPACE {space}
        __attribute__((noinline)) void await(SPACE atomic_int *turn, int mine) {{ while (atomic_load(turn) != mine) {{}} }}
        kernel void k(global int *out, global atomic_int *turns, global int *log) {{
            {declaration}
            SPACE atomic_int *turn = {place};
            {start}
            int count = get_num_sub_groups(), id = get_sub_group_id(), item = get_global_linear_id(), table[9];
            char narrow = out[item] + 3;
            double wide = out[item] + item;
            bool is_odd = (out[item] + item) % 2;
            for (int i = 0; i < 9; i++) table[i] = i * item;
            for (int round = 0; round < 3; round++) {{
                int mine = round * count + count - 1 - id;
                if (get_sub_group_local_id() == 0) {{
                    {wait}
                    log[get_group_id(0) * 16 + mine] = id + 1;
                    atomic_store(turn, mine + 1);
                }}
                {meeting}
                wide += is_odd ? table[narrow++] : 1;
            }}
            out[item] = wide;
        }}"
    );
    let size: usize = local.iter().product();
    let (mut out, mut turns, mut log) = (vec![0; 2 * size], [0; 2], [0; 32]);
    let range = Range::new([&[2 * local[0]], &local[1..]].concat()).local(local);
    let args = [output(&mut out), output(&mut turns), output(&mut log)];
    Context::new().build(&source, "-cl-std=CL3.0").kernel("k").run(range, args);
    assert_eq!(out, Vec::from_iter((0..2 * size as i32).map(|item| if item % 2 == 1 { 13 * item } else { item + 3 })));
    let order: Vec<_> = (0..3).flat_map(|_| (1..=size.div_ceil(32) as i32).rev()).collect();
    log.chunks(16).for_each(|log| assert_eq!(log[..order.len()], order, "{source}"));
}

#[test]
fn a_sub_group_that_waits_gives_way_to_the_others() {
    let meeting = "wide += sub_group_reduce_add(1) - (int)get_sub_group_size();";
    WAITS.iter().for_each(|wait| sub_groups_take_turns("local", wait, meeting, &[130]));
    sub_groups_take_turns("global", WAITS[0], meeting, &[10, 7]);
    sub_groups_take_turns("local", WAITS[1], "barrier(CLK_LOCAL_MEM_FENCE);", &[64, 2]);
}

#[test]
fn it_does_so_in_a_kernel_without_operations_of_sub_groups() {
    WAITS.iter().for_each(|wait| sub_groups_take_turns("global", wait, "", &[96]));
    sub_groups_take_turns("global", WAITS[0], "", &[7, 7]);
}

#[test]
fn a_whole_sub_group_may_poll_and_vote() {
    let source = "kernel void k(global int *out, global atomic_int *flags) {
        int id = get_local_id(0), from = id + 32, seen = 1;
        if (from < get_local_size(0))
            do seen = atomic_load(flags + from); while (sub_group_any(!seen));
        atomic_store(flags + id, seen + 1);
        out[id] = sub_group_scan_inclusive_add(seen);
    }";
    let (kernel, mut out) = (Context::new().build(source, "-cl-std=CL3.0").kernel("k"), [0; 128]);
    kernel.run(Range::new([128]).local([128]), [output(&mut out), output(&mut [0; 128])]);
    assert_eq!(out, std::array::from_fn(|id| (4 - id as i32 / 32) * (id as i32 % 32 + 1)));
}

#[test]
fn a_kernel_that_knows_only_global_ids_may_spin_on_a_flag() {
    for wait in [
        "while (!atomic_load((global atomic_int *)flag)) {}",
        "while (!*flag) {}",
        "while (!atomic_add(flag, 0)) {}",
        "while (atomic_cmpxchg(flag, id | 4095, id | 4095) != (id | 4095)) {}",
        "while (!*flag) out[id]++;",
        "for (uint i = 0; !flag[i % 2 * 2]; i++) {}",
        "while (!peek(flag)) {}",
    ] {
        let source = format!(
            "__attribute__((noinline)) int peek(volatile global int *flag) {{ return *flag; }}
            kernel void k(global int *out, volatile global int *flags) {{
                int id = get_global_id(0);
                volatile global int *flag = flags + id / 4096;
                if (id % 4096 == 4095) atomic_xchg(flag, id);
                if (id % 32 == 0 && id % 4096 < 512) {{
                    {wait}
                    out[id] = *flag;
                }}
            }}"
        );
        let (kernel, mut out) = (Context::new().build(&source, "-cl-std=CL3.0").kernel("k"), [0; 8192]);
        kernel.run(Range::new([8192]).local([4096]), [output(&mut out), output(&mut [0; 4])]);
        assert!(out == std::array::from_fn(|id| if id % 32 == 0 && id % 4096 < 512 { id as i32 | 4095 } else { 0 }));
    }
}

#[test]
fn one_work_item_may_poll_and_tell_its_sub_group_through_memory() {
    let source = "kernel void k(global int *out, global atomic_int *flag) {
        local int relay;
        int seen = 5;
        if (get_sub_group_id() == 0)
            do {
                if (get_sub_group_local_id() == 0) relay = atomic_load(flag);
                sub_group_barrier(CLK_LOCAL_MEM_FENCE);
                seen = relay;
                sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            } while (!seen);
        else atomic_store(flag, 7);
        out[get_local_id(0)] = seen;
    }";
    let (kernel, mut out) = (Context::new().build(source, "-cl-std=CL3.0").kernel("k"), [0; 64]);
    kernel.run(Range::new([64]).local([64]), [output(&mut out), output(&mut [0])]);
    assert_eq!(out, std::array::from_fn(|id| if id < 32 { 7 } else { 5 }));
}

#[test]
fn a_work_item_with_much_private_memory_gives_way_too() {
    let source = "kernel void k(global int *out, global atomic_int *flag) {
        int id = get_local_id(0), table[50000];
        for (int i = 0; i < 50000; i++) table[i] = i + id;
        if (id == 63) atomic_store(flag, 40000);
        if (id < 32) while (!atomic_load(flag)) {}
        out[id] = table[id < 32 ? atomic_load(flag) : out[id]];
    }";
    let (kernel, mut out) = (Context::new().build(source, "-cl-std=CL3.0").kernel("k"), [0; 64]);
    kernel.run(Range::new([64]).local([64]), [output(&mut out), output(&mut [0])]);
    assert_eq!(out, std::array::from_fn(|id| id as i32 + if id < 32 { 40000 } else { 0 }));
}

//! Atomics under contention from lanes, work-groups and threads.

use super::run;
use super::scalar::Scalar::{Signed, Unsigned};
use crate::client::{Range, input, output};

const ITEMS: usize = 4000;

type Combine = fn(i128, i128) -> i128;

const UPDATES: [(&str, Combine); 7] = [
    ("add", |a, b| a + b),
    ("sub", |a, b| a - b),
    ("and", |a, b| a & b),
    ("or", |a, b| a | b),
    ("xor", |a, b| a ^ b),
    ("min", i128::min),
    ("max", i128::max),
];

#[test]
fn no_update_is_lost() {
    let mut random = fastrand::Rng::with_seed(7);
    let forms = [
        "atom_NAME(p, x)",
        "atomic_NAME(p, x)",
        "atomic_fetch_NAME((global atomic_T *)p, x)",
        "atomic_fetch_NAME_explicit((atomic_T *)p, x, memory_order_acq_rel, memory_scope_device)",
    ];
    for ty in [Signed(32), Unsigned(32), Signed(64), Unsigned(64)] {
        let values: Vec<u64> = (0..ITEMS).map(|_| ty.random(&mut random) & !0x30 | 3).collect();
        let calls = forms
            .iter()
            .flat_map(|form| UPDATES.map(|(name, _)| form.replace("NAME", name).replace('T', &ty.to_string())));
        let body: String = calls.map(|call| format!("{call}; p++;")).collect();
        let source =
            format!("kernel void k(global {ty} *p, global {ty} *in) {{ {ty} x = in[get_global_id(0)]; {body} }}");
        let mut totals = ty.pack(std::iter::repeat_n(0x11, forms.len() * UPDATES.len()));
        run(&source, ITEMS, [output(&mut totals), input(&ty.pack(values.iter().copied()))]);
        for (got, (name, combine)) in ty.unpack(&totals).zip(UPDATES.into_iter().cycle()) {
            assert_eq!(got, ty.wrap(values.iter().map(|&bits| ty.value(bits)).fold(0x11, combine)), "{name} of {ty}");
        }
    }
}

#[test]
fn each_work_item_gets_its_own_ticket() {
    let source = "kernel void k(global int *tickets, global int *counters) {
        local int in_group;
        if (get_local_id(0) == 0) in_group = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        size_t i = get_global_id(0), n = get_global_size(0);
        tickets[i] = atomic_inc(counters);
        tickets[n + i] = -atomic_dec(counters + 1);
        tickets[2 * n + i] = get_group_id(0) * get_local_size(0) + atomic_inc(&in_group);
        int seen = 0, found;
        while ((found = atomic_cmpxchg(counters + 2, seen, seen + 1)) != seen) seen = found;
        tickets[3 * n + i] = seen;
        tickets[4 * n + i] = atomic_xchg((global float *)counters + 3, i + 1.0f);
    }";
    let (mut tickets, mut counters) = (vec![0; 5 * ITEMS], [0_u32; 4]);
    run(source, Range::new([ITEMS]).local([50]), [output(&mut tickets), output(&mut counters)]);
    tickets.push(f32::from_bits(counters[3]) as usize as i32);
    let (counted, swapped) = tickets.split_at_mut(4 * ITEMS);
    for series in counted.chunks_mut(ITEMS).chain([swapped]) {
        series.sort_unstable();
        assert!(series.iter().copied().eq(0..series.len() as i32));
    }
}

#[test]
fn items_that_claim_different_amounts_get_ranges_that_follow_each_other() {
    let source = "kernel void k(global int2 *claims, global int *end) {
        int i = get_global_id(0);
        if (i % 7) claims[i] = (int2)(atomic_add(end, i % 7), i % 7);
    }";
    let (mut claims, mut end) = (vec![0_i32; 2 * ITEMS], [0_i32]);
    run(source, ITEMS, [output(&mut claims), output(&mut end)]);
    let mut claims: Vec<_> = claims.chunks(2).collect();
    claims.sort_unstable();
    let total = claims.iter().try_fold(0, |next, claim| (claim[0] == next).then_some(next + claim[1]));
    assert_eq!([total, Some(end[0])], [Some((0..ITEMS as i32).map(|i| i % 7).sum()); 2]);
}

/// Each pair of an old and a new value is an edge, and the edges of one cell must make one path from its first value.
#[test]
fn what_each_item_finds_fits_some_order_of_all_that_share_its_address() {
    let mut random = fastrand::Rng::with_seed(11);
    let updates = || UPDATES.into_iter().chain([("xchg", (|_, b| b) as Combine)]);
    for (ty, space) in [(Signed(32), "global"), (Unsigned(64), "global"), (Unsigned(32), "local")] {
        const GROUP: usize = 192;
        // Runs of one address that fill whole vectors, and some that do not. Some items in the middle are idle.
        let cell_of = |item: usize| if item < 128 { item / 32 } else { item / 3 % 4 };
        let is_live = |item: usize, all: bool| all || !(32..96).contains(&item) || !item.is_multiple_of(5);
        let values: Vec<u64> = (0..GROUP).map(|_| ty.random(&mut random)).collect();
        let calls: String =
            updates().map(|(name, _)| format!("found[i] = atom_{name}(p, x); found += {GROUP}; p += 4;")).collect();
        let source = format!(
            "kernel void k(global {ty} *found, global {ty} *global_cells, global {ty} *in) {{
                local {ty} local_cells[64];
                int i = get_global_id(0);
                if (i < 64) local_cells[i] = global_cells[i];
                barrier(CLK_LOCAL_MEM_FENCE);
                {space} {ty} *p = {space}_cells + (i < 128 ? i / 32 : i / 3 % 4);
                {ty} x = in[i];
                {calls}
                if (i < 32 || i >= 96 || i % 5) {{ {calls} }}
                barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                if (i < 64) global_cells[i] = {space}_cells[i];
            }}"
        );
        let (mut found, mut cells) =
            (ty.pack(std::iter::repeat_n(0, 16 * GROUP)), ty.pack(std::iter::repeat_n(0x5a, 64)));
        let packed = ty.pack(values.iter().copied());
        run(&source, Range::new([GROUP]).local([GROUP]), [output(&mut found), output(&mut cells), input(&packed)]);
        let (found, cells): (Vec<_>, Vec<_>) = (ty.unpack(&found).collect(), ty.unpack(&cells).collect());
        for (round, (name, combine)) in updates().chain(updates()).enumerate() {
            for cell in 0..4 {
                let items = (0..GROUP).filter(|&item| cell_of(item) == cell && is_live(item, round < 8));
                let (mut before, mut after) = (vec![cells[4 * round + cell]], vec![0x5a]);
                for item in items {
                    let old = found[GROUP * round + item];
                    before.push(old);
                    after.push(ty.wrap(combine(ty.value(old), ty.value(values[item]))));
                }
                before.sort_unstable();
                after.sort_unstable();
                assert_eq!(before, after, "{name} of {space} {ty} in round {round}");
            }
        }
    }
}

#[test]
fn compare_exchange_adds_floats_and_a_flag_guards_a_plain_counter() {
    let source = "kernel void k(global atomic_double *sum, global atomic_flag *lock, global int *guarded) {
        double seen = atomic_load_explicit(sum, memory_order_relaxed);
        while (!atomic_compare_exchange_weak(sum, &seen, seen + 0.5)) {}
        atomic_store(sum + 1, -2.0);
        for (bool done = false; !done;) {
            if (!atomic_flag_test_and_set_explicit(lock, memory_order_acquire)) {
                ++*guarded;
                atomic_flag_clear_explicit(lock, memory_order_release, memory_scope_device);
                done = true;
            }
        }
    }";
    let (mut sums, mut lock, mut guarded) = ([0.0; 2], [0], [0_u32]);
    run(source, ITEMS, [output(&mut sums), output(&mut lock), output(&mut guarded)]);
    assert_eq!((sums, lock, guarded), ([ITEMS as f64 / 2.0, -2.0], [0], [ITEMS as u32]));
}

#[test]
fn the_last_to_arrive_sees_what_the_others_wrote_under_each_order_and_scope() {
    let orders = [["release", "acquire"], ["acq_rel", "acquire"], ["seq_cst", "seq_cst"], ["relaxed", "relaxed"]];
    let scopes = [("sub_group", 32), ("work_group", 160), ("device", ITEMS), ("all_devices", ITEMS)];
    for ([publish, observe], (scope, team)) in orders.into_iter().flat_map(|order| scopes.map(|scope| (order, scope))) {
        let source = format!(
            "#define SCOPE memory_scope_{scope}
            #define FENCE(order) if (memory_order_{publish} == memory_order_relaxed) \\
                atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, SCOPE)
            kernel void k(global ulong *sums, global atomic_uint *arrived, global ulong *notes) {{
                size_t i = get_global_id(0), team = i / {team};
                notes[i] = i;
                FENCE(memory_order_release);
                if (atomic_fetch_add_explicit(arrived + team, 1, memory_order_{publish}, SCOPE) != {team} - 1) return;
                uint count = atomic_load_explicit(arrived + team, memory_order_{observe}, SCOPE);
                FENCE(memory_order_acquire);
                while (count--) sums[team] += notes[team * {team} + count];
            }}"
        );
        let mut sums = vec![0_usize; ITEMS / team];
        let args = [output(&mut sums), input(&[0_u32; ITEMS]), input(&[0_u64; ITEMS])];
        run(&source, Range::new([ITEMS]).local([160]), args);
        let wanted: Vec<usize> = (0..ITEMS).step_by(team).map(|first| (first..first + team).sum()).collect();
        assert_eq!(sums, wanted, "{publish} and {observe} in {scope}");
    }
}

#[test]
fn every_way_to_spin_on_a_lock_ends() {
    let prelude = "#define TAKES (atomic_cmpxchg(lock, 0, 1) == 0)
        __attribute__((noinline)) int takes(volatile global int *lock) { return TAKES; }";
    for spin in [
        "while (!takes(lock)); ticket = (*count)++;",
        "while (ticket < 0) if (TAKES) ticket = (*count)++;",
        "for (;;) if (TAKES) { ticket = (*count)++; if (ticket >= 0) break; }",
    ] {
        let source = format!(
            "{prelude} kernel void k(global int *lock, global int *count, global int *served) {{
                int ticket = -1;
                {spin}
                mem_fence(CLK_GLOBAL_MEM_FENCE);
                atomic_xchg(lock, 0);
                served[ticket]++;
            }}"
        );
        let mut served = [0; 64];
        crate::client::run(&source, 64, [output(&mut [0]), output(&mut [0]), output(&mut served)]);
        assert_eq!(served, [1; 64], "{spin}");
    }
}

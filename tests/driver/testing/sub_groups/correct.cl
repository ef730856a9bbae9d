// Kernels that look like those of buggy.cl and are right.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define G ((int)get_global_id(0))
#define L ((int)get_local_id(0))
#define LANE ((int)get_sub_group_local_id())
#define FIRST (G - LANE)
#define WORDS(p) ((global uint *)(p))
#define RELAXED memory_order_relaxed, memory_scope_device

KERNEL(unset_values_stay_out) {
    int x;
    if (LANE != 9) x = G;
    int before = sub_group_scan_exclusive_add(x), cluster = sub_group_clustered_reduce_max(x, 8);
    if (LANE <= 9) out[G] = before;
    if (LANE / 8 != 1) out[G] += cluster;
    if (LANE != 9) out[G] += sub_group_non_uniform_reduce_mul(x | 1) + sub_group_non_uniform_all_equal(x);
}
KERNEL(unset_votes_are_masked_off) {
    int x;
    if (LANE < 20) x = G % 3;
    uint4 votes = sub_group_ballot(x);
    if (LANE <= 20) out[G] = sub_group_ballot_exclusive_scan(votes) + popcount(votes.x & 0xff);
    if (LANE < 20) out[G] += sub_group_inverse_ballot(votes) + sub_group_ballot_bit_extract(votes, 3);
}
KERNEL(each_key_in_its_turn) {
    int key = in[G] % 5;
    for (;;) if (key == sub_group_broadcast_first(key)) {
        int sum = sub_group_non_uniform_reduce_add(G), leader = sub_group_ballot_find_lsb(sub_group_ballot(1));
        out[G] = sum + sub_group_elect() + sub_group_non_uniform_broadcast(G, leader);
        break;
    }
}
KERNEL(window_over_two_values) {
    out[G] = intel_sub_group_shuffle_down(G, G + 32, 5) + intel_sub_group_shuffle_up(G - 32, G, LANE + 1);
}
KERNEL(blocks_go_through_local_memory) {
    local uint tile[64];
    intel_sub_group_block_write(tile + L - LANE, intel_sub_group_block_read(WORDS(in + FIRST / 2 + 1)));
    barrier(CLK_LOCAL_MEM_FENCE);
    uchar4 bytes = intel_sub_group_block_read_uc4((local uchar *)(tile + 4));
    intel_sub_group_block_write_us2((global ushort *)(out + FIRST), as_ushort2(bytes));
}
KERNEL(one_of_each_sub_group_adds) {
    local atomic_float sum;
    if (L == 0) atomic_init(&sum, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    float part = sub_group_reduce_add((float)G);
    if (sub_group_elect()) atomic_fetch_add_explicit(&sum, part, RELAXED);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = atomic_load(&sum) + work_group_reduce_xor(G) + work_group_scan_exclusive_logical_or(L & 4);
}
KERNEL(atomic_half_beside_a_plain_one) {
    global half *halves = (global half *)out;
    atomic_fetch_add_explicit((global atomic_half *)halves + G % 2 * 2, (half)1, RELAXED);
    if (G < 2) halves[G * 2 + 1] = 3;
}
KERNEL(clock_is_set) {
    out[G] = clock_read_device() <= clock_read_device();
}
KERNEL(last_sub_group_hands_over_to_the_first) {
    local atomic_int flag;
    local int data[32];
    if (L == 0) atomic_init(&flag, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_id() == 1) {
        data[LANE] = G;
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        if (sub_group_elect()) atomic_store_explicit(&flag, 1, memory_order_release, memory_scope_work_group);
    } else {
        if (LANE == 0) while (!atomic_load_explicit(&flag, memory_order_acquire, memory_scope_work_group)) {}
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        out[G] = data[31 - LANE];
    }
}
KERNEL(items_hand_over_backwards) {
    local atomic_int flags[32];
    local int data[32];
    if (L < 32) atomic_init(&flags[L], 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L >= 32) data[L - 32] = G, atomic_store(&flags[L - 32], 1);
    else { while (!atomic_load(&flags[L])) {} out[G] = data[L]; }
}

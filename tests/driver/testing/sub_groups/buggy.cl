// Each kernel has a bug in the line that names its kind.
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define G ((int)get_global_id(0))
#define L ((int)get_local_id(0))
#define LANE ((int)get_sub_group_local_id())
#define FIRST (G - LANE)
#define WORDS(p) ((global uint *)(p))
#define RELAXED memory_order_relaxed, memory_scope_device

KERNEL(unset_value_in_a_sum) {
    int x;
    if (LANE != 9) x = 1;
    if (LANE > 3) x = sub_group_non_uniform_reduce_add(x);
    if (LANE == 4) out[G] = x; // uninitialised
}
KERNEL(unset_value_in_a_scan) {
    int x;
    if (LANE != 9) x = 1;
    x = sub_group_scan_exclusive_max(x);
    if (LANE == 10) out[G] = x; // uninitialised
}
KERNEL(unset_value_in_a_cluster) {
    int x;
    if (LANE != 9) x = 1;
    x = sub_group_clustered_reduce_xor(x, 4);
    if (LANE == 8) out[G] = x; // uninitialised
}
KERNEL(unset_vote) {
    int x;
    if (LANE != 9) x = 1;
    uint4 votes = sub_group_ballot(x);
    if (LANE == 0) out[G] = sub_group_ballot_bit_count(votes); // uninitialised
}
KERNEL(first_is_unset) {
    int x;
    if (LANE != 9) x = 1;
    if (LANE > 8) x = sub_group_broadcast_first(x);
    if (LANE == 20) out[G] = x; // uninitialised
}
KERNEL(broadcast_from_an_idle_item) {
    if (LANE) out[G] = sub_group_non_uniform_broadcast(G, 0); // uninitialised
}
KERNEL(broadcast_from_several) {
    if (LANE < 8) out[G] = sub_group_non_uniform_broadcast(G, LANE / 4); // barrier-divergence
}
KERNEL(shuffle_past_both_values) {
    out[G] = intel_sub_group_shuffle_down(G, L, 40); // uninitialised
}
KERNEL(masks_differ) {
    out[G] = sub_group_inverse_ballot(get_sub_group_eq_mask()); // barrier-divergence
}
KERNEL(cluster_of_three) {
    out[G] = sub_group_clustered_reduce_add(G, 3); // barrier-divergence
}
KERNEL(cluster_of_none) {
    out[G] = sub_group_clustered_rotate(G, 0, in[0]); // barrier-divergence
}
KERNEL(cluster_beyond_the_sub_group) {
    out[G] = sub_group_clustered_reduce_min(G, 64); // barrier-divergence
}
KERNEL(part_of_a_sub_group_reads_a_block) {
    if (LANE < 16) out[G] = intel_sub_group_block_read(WORDS(in + FIRST)); // barrier-divergence
}
KERNEL(blocks_differ) {
    out[G] = intel_sub_group_block_read(WORDS(in + LANE)); // barrier-divergence
}
KERNEL(block_leaves_its_buffer) {
    out[G] = intel_sub_group_block_read2(WORDS(in + FIRST)).y; // out-of-bounds
}
KERNEL(block_is_written_off_its_boundary) {
    if (G < 32) intel_sub_group_block_write(WORDS(out + 2), G); // misaligned
}
KERNEL(local_block_is_read_off_its_boundary) {
    local uint tile[64];
    tile[L] = L;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = intel_sub_group_block_read(tile + 1); // misaligned
}
KERNEL(blocks_overlap) {
    intel_sub_group_block_write(WORDS(out + FIRST / 2), G); // data-race
}
KERNEL(block_is_read_before_the_barrier) {
    local uint tile[64];
    tile[L] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[L] = L; out[G] = intel_sub_group_block_read(tile + (32 - L / 32 * 32)); // data-race
}
KERNEL(float_sum_races_with_a_store) {
    if (G == 70) out[0] = 0; else atomic_fetch_add_explicit((global atomic_float *)out, 1.0f, RELAXED); // data-race
}
KERNEL(float_sum_starts_unset) {
    local atomic_float sum;
    atomic_fetch_add_explicit(&sum, 1.0f, RELAXED);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = atomic_load(&sum); // uninitialised
}
KERNEL(half_maximum_leaves_its_buffer) {
    atomic_fetch_max_explicit((global atomic_half *)out + 129 + G, (half)1, RELAXED); // out-of-bounds
}
KERNEL(double_minimum_is_misaligned) {
    atomic_fetch_min_explicit((global atomic_double *)(out + 1), 1.0, RELAXED); // misaligned
}
KERNEL(waiting_orders_nothing) {
    local atomic_int flag;
    local int data;
    if (L == 0) atomic_init(&flag, 0), data = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L == 0) while (!atomic_load_explicit(&flag, RELAXED)) {}
    if (L == 0) out[G] = data; else if (L == 63) data = 5, atomic_store_explicit(&flag, 1, RELAXED); // data-race
}

// Each kernel has one race, as in buggy.cl. The last work-item of a group runs last, which hides these most easily.
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define G ((int)get_global_id(0))
#define L ((int)get_local_id(0))
#define LOCAL CLK_LOCAL_MEM_FENCE
#define GLOBAL CLK_GLOBAL_MEM_FENCE
#define CLEAR(count) local int count; if (L == 0) count = 0; barrier(LOCAL)

KERNEL(count_read_by_the_last_counter) {
    CLEAR(count);
    atomic_inc(&count); // data-race
    if (L == 63) out[G] = count; // data-race
}
KERNEL(count_of_two_far_items) {
    CLEAR(count);
    if (L % 63 == 0) atomic_add(&count, in[G]); // data-race
    if (L == 63) out[G] = count; // data-race
}
KERNEL(count_of_two_neighbours) {
    CLEAR(count);
    if (L >= 62) atomic_inc(&count); // data-race
    if (L == 63) out[G] = count; // data-race
}
KERNEL(length_of_a_list) {
    local int list[64];
    CLEAR(length);
    int place = atomic_inc(&length); // data-race
    if (place < 64) list[place] = G;
    if (L == 63) out[G] = length; // data-race
}
KERNEL(length_of_stored_places) {
    CLEAR(length);
    in[G] = atomic_inc(&length); // data-race
    if (L == 63) out[G] = length; // data-race
}
KERNEL(count_reset_by_the_last_counter) {
    CLEAR(count);
    atomic_inc(&count); // data-race
    if (L == 63) count = -1; // data-race
}
KERNEL(total_read_after_the_barrier_of_one_group) {
    atomic_add(out, in[G]); // data-race
    barrier(GLOBAL);
    if (G == 127) out[1] = out[0]; // data-race
}
KERNEL(same_value_and_then_another) {
    out[0] = 5; // data-race
    if (G == 127) out[0] = 6; // data-race
}
KERNEL(same_value_by_two_and_then_an_update) {
    if (G % 127 == 0) out[0] = 5; // data-race
    if (G == 127) out[0] += 1; // data-race
}
KERNEL(one_barrier_in_a_loop) {
    local int tile[64];
    for (int round = 0; round < in[2]; round++) {
        tile[L] = round; // data-race
        barrier(LOCAL);
        out[G] += tile[63 - L]; // data-race
    }
}
KERNEL(barrier_that_is_skipped) {
    local int tile[64];
    tile[L] = 0;
    barrier(LOCAL);
    tile[L] = G; // data-race
    if (in[0]) barrier(LOCAL);
    out[G] = tile[63 - L]; // data-race
}
KERNEL(own_places_that_overlap) {
    if (G < 127) out[G] = G; // data-race
    if (G < 127) out[G + 1] = -G; // data-race
}
KERNEL(index_that_wraps) {
    out[(uchar)(G * 4) / 4] = G; // data-race
}
KERNEL(place_by_the_local_id) {
    out[L] = G; // data-race
}
KERNEL(scope_of_a_group) {
    atomic_fetch_add_explicit((global atomic_int *)out, 1, memory_order_acq_rel, memory_scope_work_group); // data-race
}
KERNEL(one_scope_of_a_group) {
    global atomic_int *total = (global atomic_int *)out;
    if (G == 0) atomic_fetch_or_explicit(total, 1, memory_order_release, memory_scope_work_group); // data-race
    if (G == 64) atomic_fetch_or_explicit(total, 2, memory_order_release, memory_scope_device); // data-race
}
KERNEL(scope_of_a_sub_group) {
    CLEAR(count);
    atomic_fetch_add_explicit((local atomic_int *)&count, 1, memory_order_relaxed, memory_scope_sub_group); // data-race
}

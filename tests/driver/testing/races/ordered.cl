// Kernels that look like those of racing.cl, and are right.
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define G ((int)get_global_id(0))
#define L ((int)get_local_id(0))
#define LOCAL CLK_LOCAL_MEM_FENCE
#define GLOBAL CLK_GLOBAL_MEM_FENCE
#define CLEAR(count) local int count; if (L == 0) count = 0; barrier(LOCAL)

KERNEL(count_read_after_a_barrier) {
    CLEAR(count);
    for (int round = 0; round < in[3]; round++) {
        atomic_inc(&count);
        barrier(LOCAL);
        if (L == 63) out[G] += count;
        barrier(LOCAL);
    }
}
KERNEL(own_counter) {
    atomic_inc(out + in[G]);
    atomic_inc(out + in[G]);
    out[in[G]] += 1;
}
KERNEL(the_last_to_arrive_resets_the_ticket) {
    local int is_last;
    if (L == 0) atomic_add(out + 1, 5);
    mem_fence(GLOBAL);
    if (L == 0) is_last = atomic_inc(out) == get_num_groups(0) - 1;
    barrier(LOCAL | GLOBAL);
    if (L == 0 && is_last) {
        out[2] = out[1];
        out[0] = 0;
    }
}
KERNEL(same_value_in_two_places) {
    out[0] = 5;
    if (in[G] > 3) out[0] = 5;
}
KERNEL(same_value_and_another_after_a_barrier) {
    out[get_group_id(0)] = 5;
    barrier(GLOBAL);
    if (L == 63) out[get_group_id(0)] += 1;
}
KERNEL(a_counter_for_each_group) {
    global atomic_int *count = (global atomic_int *)out + get_group_id(0);
    atomic_fetch_add_explicit(count, 1, memory_order_acq_rel, memory_scope_work_group);
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed, memory_scope_device);
}
KERNEL(a_counter_for_each_sub_group) {
    global atomic_int *count = (global atomic_int *)out + 64 * get_group_id(0) + get_sub_group_id();
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed, memory_scope_sub_group);
}
KERNEL(the_last_place_resets_the_count) {
    int place = atomic_inc(out);
    in[place] = 1;
    if (place >= 127) out[0] = 0;
}
KERNEL(a_poll_sees_the_last_arrival) {
    CLEAR(count);
    atomic_inc(&count);
    if (L == 63 && atomic_add(&count, 0) == 64) count = 0;
}

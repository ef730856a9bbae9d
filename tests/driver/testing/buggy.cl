// Each kernel has one bug, which must be found in one of its marked lines and nowhere else.
// It runs as 128 work-items in groups of 64, `out` has 128 zeros, and `in` holds 0 to 127.
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define G ((int)get_global_id(0))
#define L ((int)get_local_id(0))
#define LOCAL CLK_LOCAL_MEM_FENCE
#define GLOBAL CLK_GLOBAL_MEM_FENCE

constant int table[4] = {1, 2, 3, 4};
typedef struct { int values[3], count; } Row;
typedef struct { local int *cells; int size; } View;

int at(global int *p, int i) {
    return p[i]; // out-of-bounds
}
KERNEL(before_the_start_in_a_helper) { out[G] = at(in, G - 1); }
KERNEL(far_away) {
    out[G * 100000000L] = 1; // out-of-bounds
}
KERNEL(past_a_constant) {
    out[G] = table[in[G] % 5]; // out-of-bounds
}
KERNEL(vector_across_the_end) {
    out[G] = vload4(0, in + G).w; // out-of-bounds
}
KERNEL(unused_lane_across_the_end) {
    int4 v = vload4(0, in + 2 + 3 * (G % 42)); // out-of-bounds
    out[G] = v.x + v.y + v.z;
}
KERNEL(struct_leaves_its_array_in_a_struct) {
    struct { Row rows[2]; int more[4]; } grid = {0};
    out[G] = grid.rows[in[G] % 3].values[1]; // out-of-bounds
}
KERNEL(constant_index_of_private) {
    int a[2] = {G, L};
    out[G] = a[2]; // out-of-bounds
}
KERNEL(array_in_private_struct) {
    Row row = {{1, 2, 3}, 4};
    out[G] = row.values[in[G] % 4]; // out-of-bounds
}
KERNEL(swapped_pointers) {
    local int a[64], b[63];
    local int *p = a, *q = b;
    for (int i = 0; i < in[2]; i++) {
        p[L] = i; // out-of-bounds
        local int *t = p; p = q; q = t;
    }
}
void fill(View *view, int i) {
    view->cells[i] = i; // out-of-bounds
}
KERNEL(pointer_in_a_struct) {
    local int a[60], b[64];
    View view = {a, 60};
    b[L] = 0;
    fill(&view, L);
}
KERNEL(stored_generic_pointer_into_the_next_object) {
    local int a[64], b[64];
    int *table[3] = {a, b, out};
    table[in[0]][L + 1] = 1; // out-of-bounds
}
KERNEL(stored_generic_pointer_far_from_its_buffer) {
    int own[2];
    int *table[2] = {out, own};
    table[in[0]][G - (1L << 40)] = 1; // out-of-bounds
}
KERNEL(array_in_a_struct_behind_a_stored_pointer) {
    global Row *rows[2] = {(global Row *)in, (global Row *)in + 1};
    out[G] = rows[G % 2]->values[L % 4]; // out-of-bounds
}
KERNEL(atomic_past_the_end) {
    atomic_inc(&out[in[G] + 1]); // out-of-bounds
}
KERNEL(null_pointer) {
    global int *p = G == 5 ? 0 : out;
    p[G] = 1; // out-of-bounds
}
KERNEL(copy_too_long) {
    local int tile[32];
    event_t e = async_work_group_copy(tile, in, 33, 0); // out-of-bounds
    wait_group_events(1, &e);
}

KERNEL(odd_address) {
    out[G] = *(global int *)((global char *)in + 2); // misaligned
}
KERNEL(one_lane_of_an_odd_vector) {
    int4 v = ((global int4 *)(in + 1))[L % 8]; // misaligned
    out[G] = v.y + v.z;
}

KERNEL(neighbours_write_one_word) {
    out[G / 2] = G; // data-race
}
KERNEL(all_read_and_the_last_writes) {
    local int x;
    if (L == 0) x = 1;
    barrier(LOCAL);
    if (L < 4) out[G] = x; // data-race
    if (L == 3) x = 2; // data-race
}
KERNEL(groups_add_to_one_total) {
    if (L == 0) out[0] += 1; // data-race
}
KERNEL(byte_of_a_word) {
    if (G == 0) out[0] = 1; // data-race
    if (G == 70) ((global char *)out)[3] = 2; // data-race
}
KERNEL(plain_reset_of_an_atomic) {
    local int count;
    if (L == 0) count = 0; // data-race
    atomic_inc(&count); // data-race
}
KERNEL(one_group_resets_for_all) {
    if (G == 0) out[0] = 0; // data-race
    barrier(GLOBAL);
    atomic_inc(out); // data-race
}
KERNEL(barrier_for_the_wrong_memory) {
    local int tile[64];
    for (int i = 0; i < 2; i++) {
        tile[L] = i + L; // data-race
        barrier(LOCAL);
        out[G] = tile[63 - L]; // data-race
        barrier(GLOBAL);
    }
}
KERNEL(relaxed_flag) {
    global atomic_int *flag = (global atomic_int *)in;
    if (G == 0) {
        out[0] = 7; // data-race
        atomic_store_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
    } else if (G == 63 && atomic_load_explicit(flag, memory_order_relaxed, memory_scope_device)) {
        out[1] = out[0]; // data-race
    }
}
KERNEL(write_after_the_release) {
    global atomic_int *flag = (global atomic_int *)in;
    if (G == 0) {
        atomic_store_explicit(flag, 1, memory_order_release, memory_scope_device);
        out[0] = 7; // data-race
    } else if (G == 63 && atomic_load_explicit(flag, memory_order_acquire, memory_scope_device)) {
        out[1] = out[0]; // data-race
    }
}
KERNEL(sub_group_barrier_for_the_group) {
    local int tile[64];
    tile[L] = L; // data-race
    sub_group_barrier(LOCAL);
    if (L >= 32) out[G] = tile[63 - L]; // data-race
}
KERNEL(beside_a_stored_generic_pointer) {
    local int cells[64];
    int *table[2] = {out, cells};
    cells[L] = L; // data-race
    table[in[0]][G] = L < 32 ? 0 : cells[63 - L]; // data-race
}
KERNEL(through_a_stored_generic_pointer) {
    local int cells[64];
    int own[32], *table[3] = {out, cells, own};
    table[in[1]][L / 2] = L; // data-race
}
KERNEL(through_a_chosen_generic_pointer) {
    local char bytes[64];
    char *p = in[1] ? (char *)out : bytes;
    p[L] = G; // data-race
}
KERNEL(after_many_barriers) {
    local int x;
    for (int i = 0; i < 70000 * in[1]; i++) barrier(LOCAL);
    x = L; // data-race
}
KERNEL(after_many_sub_group_barriers) {
    local int tile[64];
    for (int i = 0; i < in[100]; i++) sub_group_barrier(LOCAL);
    tile[L / 2] = L; // data-race
}
KERNEL(in_a_sub_group_beside_a_release) {
    local int tile[64];
    sub_group_barrier(LOCAL);
    tile[L / 2] = L; // data-race
    mem_fence(GLOBAL);
    out[G] = atomic_inc(in);
}
KERNEL(acquire_of_another_flag) {
    global atomic_int *flags = (global atomic_int *)in;
    if (G == 0) {
        out[0] = 7; // data-race
        atomic_store_explicit(flags, 1, memory_order_release, memory_scope_device);
    } else if (G == 63 && atomic_load_explicit(flags + 8, memory_order_acquire, memory_scope_device)) {
        out[1] = out[0]; // data-race
    }
}
KERNEL(copy_out_without_a_barrier) {
    local int tile[64];
    tile[L] = 0;
    barrier(LOCAL);
    if (L == 1) tile[L] = L; // data-race
    event_t e = async_work_group_copy(out + G - L, tile, 64, 0); // data-race
    wait_group_events(1, &e);
}

KERNEL(set_on_one_path) {
    int x;
    if (in[G] != 9) x = 1;
    out[G] = x + 1; // uninitialised
}
KERNEL(unset_index) {
    int order[4];
    for (int i = 0; i < in[3]; i++) order[i] = i;
    out[G] = in[order[G % 4]]; // uninitialised
}
KERNEL(unset_behind_a_stored_generic_pointer) {
    local int cells[64];
    int *table[2] = {in, cells};
    out[G] = table[in[1]][L]; // uninitialised
}
KERNEL(unset_lane) {
    int4 v;
    v.xyz = G;
    out[G] = (v * 2).w; // uninitialised
}
KERNEL(unset_through_a_builtin) {
    float x;
    out[G] = sin(x); // uninitialised
}
KERNEL(counters_never_cleared) {
    local int bins[4];
    atomic_inc(&bins[L % 4]);
    barrier(LOCAL);
    if (L < 4) atomic_add(&out[L], bins[L]); // uninitialised
}
KERNEL(mask_never_cleared) {
    local int mask;
    atomic_or(&mask, 1 << L % 8);
    barrier(LOCAL);
    out[G] = mask; // uninitialised
}
KERNEL(unset_through_a_reduction) {
    int x;
    if (L > 0) x = 1;
    out[G] = work_group_reduce_add(x); // uninitialised
}

KERNEL(a_barrier_in_each_arm) {
    if (L < 32) {
        barrier(LOCAL); // barrier-divergence
        out[G] = 1;
    } else {
        barrier(LOCAL); // barrier-divergence
        out[G] = 2;
    }
}
KERNEL(trips_differ) {
    for (int i = L; i < 100; i += 64)
        barrier(LOCAL); // barrier-divergence
}
KERNEL(part_of_a_sub_group) {
    if (in[G] % 2)
        sub_group_barrier(LOCAL); // barrier-divergence
}

KERNEL(never_waits) {
    local int tile[64];
    async_work_group_copy(tile, in, 64, 0); // async-copy
}
KERNEL(arguments_differ) {
    local int tile[64];
    event_t e = async_work_group_copy(tile, in + L, 64, 0); // async-copy
    wait_group_events(1, &e);
}
KERNEL(waits_for_the_other_copy) {
    local int a[64], b[64];
    event_t first = async_work_group_copy(a, in, 64, 0), second = async_work_group_copy(b, in, 64, 0);
    wait_group_events(1, &first);
    out[G] = b[L]; // async-copy
    wait_group_events(1, &second);
}
KERNEL(source_changes_in_flight) {
    local int tile[64];
    tile[L] = L;
    barrier(LOCAL);
    event_t e = async_work_group_copy(out + G - L, tile, 64, 0);
    tile[L] = 0; // async-copy
    wait_group_events(1, &e);
}

KERNEL(remainder_by_zero) {
    local int tile[64];
    tile[L] = 100 % in[G]; // division-by-zero
    out[G] = tile[L];
}

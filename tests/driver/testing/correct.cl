// Kernels that look suspect and are right. They run like those of buggy.cl, and give the same results checked or not.
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define G ((int)get_global_id(0))
#define L ((int)get_local_id(0))
#define LOCAL CLK_LOCAL_MEM_FENCE
#define GLOBAL CLK_GLOBAL_MEM_FENCE

typedef struct { char tag; int value; union { char small; long large; } extra; } Padded;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef struct { int count, values[1]; } Open;
constant int first[2] = {1, 2}, second[2] = {3, 4};
constant int *constant tables[2] = {first, second};

KERNEL(pointers_that_stray_and_return) {
    global int *before = in - 1000, *end = in + 128;
    out[G] = before[1000 + G] + end[-1 - G] + *(global int *)(((size_t)(in + G) + 3) & ~(size_t)3);
}
KERNEL(tables_of_pointers) {
    local int a[64], b[64];
    local int *ends[2] = {a + 64, b + 64};
    ends[in[0]][L - 64] = L;
    ends[in[1]][L - 64] = G;
    barrier(LOCAL);
    out[G] = a[63 - L] + b[63 - L] + tables[G % 2][L % 2];
}
KERNEL(generic_pointers_to_all_spaces) {
    local int cells[64];
    int own[1], *table[3] = {out + G, cells + L, own};
    for (int i = 0; i < in[3]; i++) *table[i] = G + i;
    barrier(LOCAL);
    int *p = L % 2 ? (int *)cells + (L ^ 2) : own;
    *table[in[0]] += *p + table[in[1]][63 - 2 * L];
}
#define FOUR(n) &n##0, &n##1, &n##2, &n##3
#define SET(n) n##0 = 0, n##1 = 1, n##2 = 2, n##3 = G
KERNEL(many_objects_behind_stored_pointers) {
    int SET(a), SET(b), SET(c), SET(d), SET(e), SET(f), SET(g), SET(h), SET(i);
    int *table[] = {FOUR(a), FOUR(b), FOUR(c), FOUR(d), FOUR(e), FOUR(f), FOUR(g), FOUR(h), FOUR(i), out + G};
    *table[in[36]] = *table[L % 36];
}
KERNEL(packed_and_open_structs) {
    out[G] = ((global Packed *)in)[L].value + ((global Open *)in)->values[L];
}
KERNEL(one_component_each) {
    global int2 *pair = (global int2 *)out + G / 2;
#ifdef __clang__
    ((global int *)pair)[G % 2] = G; // It would load and store the whole vector, which is a race.
#else
    if (G % 2) pair->y = G; else pair->x = G;
#endif
}
KERNEL(all_write_the_same_flag) {
    if (in[G] > 3) out[0] = 1;
}
KERNEL(barriers_in_a_helper_loop) {
    local int tile[64];
    tile[L] = in[G];
    for (int gap = 32; gap > 0; gap /= 2) {
        barrier(LOCAL);
        if (L < gap) tile[L] += tile[L + gap];
    }
    barrier(LOCAL);
    out[G] = tile[0] + work_group_reduce_add(L) + work_group_scan_exclusive_max(L);
}
KERNEL(trade_through_global_memory) {
    in[G] = 2 * G;
    barrier(GLOBAL);
    out[G] = in[G ^ 63];
}
KERNEL(sub_groups_trade) {
    local int tile[64];
    tile[L] = L;
    for (int i = 0; i < 20; i++) {
        sub_group_barrier(LOCAL);
        int theirs = tile[L ^ 1];
        sub_group_barrier(LOCAL);
        tile[L] = theirs + 1;
    }
    out[G] = tile[L];
}
KERNEL(a_sub_group_trades_between_releases) {
    local int tile[64];
    for (int i = 0; i < L % 5; i++) mem_fence(LOCAL | GLOBAL);
    tile[L] = G;
    sub_group_barrier(LOCAL);
    out[G] = tile[L ^ 7] + (atomic_inc(in) < 0);
}
KERNEL(the_last_group_sums_up) {
    local int is_last;
    if (L == 0) {
        out[2 + get_group_id(0)] = G + 1;
        mem_fence(GLOBAL);
        is_last = atomic_inc(&out[0]) == 1;
    }
    barrier(LOCAL);
    if (is_last && L == 5) out[1] = out[2] + out[3];
}
KERNEL(a_lock) {
    global atomic_int *lock = (global atomic_int *)in;
    for (bool is_done = false; !is_done;) {
        if (atomic_exchange_explicit(lock, 1, memory_order_acquire, memory_scope_device) == 0) {
            out[0] += G;
            atomic_store_explicit(lock, 0, memory_order_release, memory_scope_device);
            is_done = true;
        }
    }
}
KERNEL(a_loop_of_compare_and_exchange) {
    int old;
    do old = out[0]; while (atomic_cmpxchg(&out[0], old, old + G) != old);
}
KERNEL(double_buffering) {
    local int tiles[2][16];
    int sum = 0;
    event_t e = async_work_group_strided_copy(tiles[0], in, 16, 2, 0);
    for (int i = 0; i < 4; i++) {
        wait_group_events(1, &e);
        if (i < 3) e = async_work_group_copy(tiles[~i & 1], in + 16 * i, 16, 0);
        sum += tiles[i & 1][L % 16];
        barrier(LOCAL);
    }
    out[G] = sum;
}
KERNEL(copies_share_an_event) {
    local int tile[64];
    event_t e = async_work_group_copy(tile, in, 32, 0);
    async_work_group_copy(tile + 32, in + 64, 32, e);
    wait_group_events(1, &e);
    e = async_work_group_copy(out + G - L, tile, 64, 0);
    wait_group_events(1, &e);
}
KERNEL(bits_set_one_by_one) {
    uint bits, other;
    for (int i = 0; i < in[8]; i++) bits = bits & ~(1u << i) | (G >> i & 1) << i;
    out[G] = (bits & 255) + bitselect(other, 5u, ~0u) + other * in[0];
}
KERNEL(unset_lanes_through_builtins) {
    float4 v;
    v.x = G;
    char4 bytes;
    bytes.x = L;
    out[G] = (int)fmod(sin(v) + pow(v, 2.0f), 7.0f).x + (as_int(bytes) & 255) + select(v, (float4)1, (int4)-1).w;
}
Padded make(int i) {
    Padded made;
    made.tag = i, made.value = i, made.extra.small = i;
    return made;
}
KERNEL(padding_and_unions_travel) {
    local Padded staged[64];
    staged[L] = make(G);
    barrier(LOCAL);
    if (G < 8) ((global Padded *)in)[G] = staged[63 - L];
    out[G] = staged[63 - L].extra.small;
}
KERNEL(an_unused_member_travels) {
    struct Range { int low, high, room; } range;
    range.low = L, range.high = G;
    if (G < 40) ((global struct Range *)in)[G] = range;
}
KERNEL(structs_are_copied_as_bytes) {
    local struct { char tag; long value; } staged[16];
    if (L < 16) staged[L].tag = L, staged[L].value = G;
    barrier(LOCAL);
    event_t e = async_work_group_copy((global char *)(in + G - L), (local char *)staged, sizeof staged, 0);
    wait_group_events(1, &e);
}
KERNEL(a_bitmap_is_filled_bit_by_bit) {
    local uint words[2];
    if (in[G] % 3) atomic_or(&words[L / 32], 1u << L % 32); else atomic_and(&words[L / 32], ~(1u << L % 32));
    barrier(LOCAL);
    out[G] = words[L % 2];
}
KERNEL(only_one_broadcasts) {
    int x;
    if (L % 32 == 0) x = G;
    out[G] = work_group_broadcast(x, 0) + sub_group_broadcast(x, 0);
}
KERNEL(quotients_that_are_dropped) {
    int2 divisors = (int2)(in[G], 1);
    out[G] = select((int2)0, 1000 / divisors, divisors != 0).x;
}
KERNEL(a_deliberate_race) {
#pragma cranecl ignore data-race
    in[0] = G;
}

// Kernels too large to be inlined whole, so that their helpers stay calls. They run like those of buggy.cl. Each bug
// must be found in its marked line, and the kernel without one must give the same results checked or not.
#define TEN(code) code code code code code code code code code code
#define BALLAST { int z = 0; TEN(TEN(TEN(z = z + z;))) TEN(z = z + z;) }
#define HELPER __attribute__((noinline))
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define HEAVY TEN(TEN(weight();))
#define G ((int)get_global_id(0))
#define L ((int)get_local_id(0))

typedef struct { int values[3], count; } Row;
constant int table[4] = {1, 2, 3, 4};
global int total[2];

void weight(void) { BALLAST }
HELPER int get(int *from, int i) { BALLAST return from[i]; }
HELPER void put(int *to, int i, int x) { BALLAST to[i] = x; }
HELPER int *after(int *p, int i) { BALLAST return p + i; }
HELPER int twice(int x) { BALLAST return 2 * x; }
HELPER int squares(int i, int n) {
    BALLAST
    int own[4], *rows[2] = {own, own + 2};
    for (int k = 0; k < n; k++) rows[k / 2][k % 2] = k * k + table[k];
    return own[i];
}
HELPER void hand_over(global atomic_int *flag, int x) {
    BALLAST
    atomic_store_explicit(flag, x, memory_order_release, memory_scope_device);
}
HELPER int take_over(global atomic_int *flag) {
    BALLAST
    return atomic_exchange_explicit(flag, 1, memory_order_acquire, memory_scope_device);
}

KERNEL(correct) {
    HEAVY
    local int tile[64];
    int own[2], unset;
    put(tile, L, twice(G));
    put(own, 0, squares(L % 4, 4) + squares(0, 1));
    put(own, 1, twice(unset));
    barrier(CLK_LOCAL_MEM_FENCE);
    *after(after(out, 1000), G - 1000) = get(tile, 63 - L) + get(own, 0);
    for (bool is_done = false; !is_done;) {
        if (take_over((global atomic_int *)in) == 0) {
            put(in, 1, get(in, 1) + 1);
            hand_over((global atomic_int *)in, 0);
            is_done = true;
        }
    }
    if (G < 0) hand_over((global atomic_int *)in, take_over((global atomic_int *)in));
}

HELPER int peek(const int *from, int i) {
    BALLAST
    return from[i]; // out-of-bounds
}
HELPER void poke(int **to, int i) {
    BALLAST
    to[i % 2][i / 4] = i; // data-race
}
HELPER void count(int i) {
    BALLAST
    total[i % 2] += 1; // data-race
}
KERNEL(buggy) {
    HEAVY
    Row row = {{1, 2, 3}, 4};
    local int tile[64];
    int unset, *places[2] = {tile, in};
    out[G] = peek(row.values, L % 4) + peek(row.values, 0);
    poke(places, L), poke(places, L);
    count(G), count(G);
    if (L < 0) out[G] = *after(out, 0);
    *after(out, G + 1000) = 0; // out-of-bounds
    out[G] = twice(unset) + twice(1); // uninitialised
    if (squares(3, 3) > squares(0, 1)) out[G] = 1; // uninitialised
}

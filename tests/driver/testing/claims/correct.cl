// Kernels that look like those of buggy.cl and are right.
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define G ((int)get_global_id(0))
#define L ((int)get_local_id(0))
#define LANE ((int)get_sub_group_local_id())
#define LOCAL CLK_LOCAL_MEM_FENCE

KERNEL(rows_flattened) {
    local int tile[8][8];
    (&tile[0][0])[L] = L;
    barrier(LOCAL);
    local int *flat = tile[0];
    out[G] = flat[63 - L] + ((local int *)tile)[L ^ 1] + *(tile[1] + L / 2) + vload4(0, &tile[2][6]).w;
}
KERNEL(ends_of_rows) {
    int a[2][3] = {{G, 2, 3}, {4, 5, 6}}, sum = 0;
    for (int *p = &a[L % 2][0]; p != &a[L % 2][3]; p++) sum += *p;
    for (int *p = &a[0][0]; p != &a[2][0]; p++) sum += *p;
    out[G] = sum + (&a[0][3])[-1] + sizeof a[0][9];
}
KERNEL(open_rows) {
    global struct { int count, rows[1][4]; } *table = (global void *)in;
    global int (*open)[1] = (global int (*)[1])in;
    out[G] = table->rows[L % 8][L % 4] + (*open)[L];
}
KERNEL(guarded_indices) {
    int4 v = (int4)(G, 1, 2, 3);
    int a[2][4] = {{G}}, i = L % 6;
    if (i < 4) v[i] += a[1][i];
    out[G] = (i < 4 ? v[i] : 0) + (i > 0 && i < 5 && a[0][i - 1]) + ((int *)&v)[L % 4];
}

int *larger(int *a, int *b) { return *a > *b ? a : b; }
int twice(int i) { int a[2] = {i, i}, *p = a; return p[0] + p[i & 1]; }
KERNEL(pointers_within_their_scopes) {
    int best = 0, *p;
    for (int i = 0; i < in[5]; i++) {
        if (i == 1) continue;
        int own[2] = {twice(i), L};
        p = larger(own, &best);
        best = *larger(p, own + 1);
        if (i == 3) break;
    }
    p = &best;
    out[G] = *p;
}
KERNEL(a_dead_pointer_is_replaced) {
    int outer = G, *p = &outer, *table[2] = {p, p};
    for (int i = 0; i < in[3]; i++) {
        if (i == in[1]) {
            int inner = L;
            table[in[1]] = p = &inner;
            outer += *p + *table[L % 2];
        }
        if (i >= in[1]) table[in[1]] = p = &outer;
        out[G] += *p + *table[L % 2];
    }
}
KERNEL(jumps_into_scopes) {
    for (int i = 0; i < in[4]; i++) {
        switch (i % 2) {
            int a[2];
        case 0:
            a[0] = a[1] = i;
            out[G] += *larger(a, a + 1);
            break;
        default:
            a[0] = a[1] = L;
            out[G] += *larger(a, a + 1);
        }
        if (i == 2) goto inside;
        {
            int b[2];
        inside:
            b[0] = b[1] = i;
            out[G] += *larger(b, b + 1);
        }
    }
}
KERNEL(a_jump_back_within_a_block) {
    int *p = 0;
    {
    again:
        if (p) out[G] = *p;
        int x = G;
        if (!p) {
            p = &x;
            goto again;
        }
    }
}
KERNEL(literals_and_statements_in_a_loop) {
    for (int i = 0; i < in[3]; i++) {
        int *p = (int[]){i, G};
        out[G] += p[L % 2] + ({ int a[2] = {L, i}; *larger(a, a + 1); });
    }
}
KERNEL(an_outer_array_keeps_its_values) {
    int a[4];
    for (int i = 0; i < in[4]; i++) {
        int b[4];
        for (int k = 0; k <= i; k++) b[k] = k < i ? a[k] : G;
        a[i] = b[L % (i + 1)];
    }
    out[G] = a[L % 4];
}

KERNEL(barriers_in_some_rounds) {
    for (int i = L; i < 256; i += 64) {
        int k = 0;
        while (k < L % 3) k++;
        if (i / 64 % 2 == get_group_id(0)) barrier(LOCAL);
        for (int n = 0; n < i / 64; n++) out[G] += work_group_broadcast(k, n);
    }
}
KERNEL(whole_sub_groups_take_their_own_ways) {
    if (get_sub_group_id() == 1) out[G] = sub_group_reduce_add(L);
    for (int i = 0; i <= get_sub_group_id(); i++) out[G] += sub_group_broadcast(L, i + get_sub_group_id());
    int k = 0;
    while (sub_group_any(k < L % 5)) k++;
    while (k < L) k += 7;
    out[G] += sub_group_scan_exclusive_max(k) + sub_group_all(L > 3 && in[G] % 2);
}
KERNEL(reduction_by_shuffling_down) {
    int sum = in[G], best = in[G] * 7 % 31, at = G;
    for (int gap = 16; gap > 0; gap /= 2) {
        sum += sub_group_shuffle_down(sum, gap);
        int other = sub_group_shuffle_down(best, gap), there = sub_group_shuffle_down(at, gap);
        if (other > best) best = other, at = there;
    }
    if (LANE == 0) out[G] = sum + at;
}
KERNEL(scan_by_shuffling_up) {
    int sum = in[G];
    for (int gap = 1; gap < 32; gap *= 2) {
        int before = sub_group_shuffle_up(sum, gap);
        if (LANE >= gap) sum += before;
    }
    out[G] = sum;
}
KERNEL(shuffles_among_those_that_are_here) {
    if (G >= 100) return;
    int next = sub_group_shuffle(G, LANE + 1);
    if (L % 4 < 2) out[G] = sub_group_shuffle_xor(G, 1);
    if (LANE < 31 && G < 99) out[G] += next;
}

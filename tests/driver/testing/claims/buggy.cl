// Each kernel breaks one promise of the source. They run like those of ../buggy.cl, in sub-groups of 32.
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define G ((int)get_global_id(0))
#define L ((int)get_local_id(0))
#define LANE ((int)get_sub_group_local_id())
#define LOCAL CLK_LOCAL_MEM_FENCE

KERNEL(into_the_next_row) {
    local int tile[9][8];
    tile[L / 8][L % 8 + 1] = L; // out-of-bounds
}
KERNEL(into_the_row_before) {
    int a[3][2] = {{G, 2}, {3, 4}, {5, 6}};
    out[G] = a[1][L % 2 - 1]; // out-of-bounds
}
KERNEL(constant_index_of_a_row) {
    int a[2][2] = {{G, 2}, {3, 4}};
    out[G] = a[0][2]; // out-of-bounds
}
KERNEL(middle_dimension) {
    struct { int x, y; } cells[3][2][2] = {{{{G}}}};
    out[G] = cells[0][L % 3][1].y; // out-of-bounds
}
int cell(global int rows[][8], int y, int x) {
    return rows[y][x]; // out-of-bounds
}
KERNEL(row_behind_a_pointer) { out[G] = cell((global int (*)[8])in, 1, L % 9); }
KERNEL(row_in_a_struct) {
    global struct { int count, cells[4][4]; } *grid = (global void *)in;
    out[G] = grid->cells[1][L % 5]; // out-of-bounds
}
KERNEL(atomic_in_the_next_row) {
    global int (*bins)[16] = (global int (*)[16])out;
    atomic_inc(&bins[L % 4][in[G] % 17]); // out-of-bounds
}
KERNEL(reads_a_fifth_component) {
    int4 v = (int4)(G, 1, 2, 3);
    out[G] = v[L % 5]; // out-of-bounds
}
KERNEL(writes_a_third_component) {
    int2 v = G;
    v[L % 3] = 1; // out-of-bounds
    out[G] = v.x + v.y;
}
KERNEL(component_of_the_next_vector) {
    out[G] = ((global int4 *)in)[1][L % 5]; // out-of-bounds
}

int *own_number(int i) { int x = i, *p = &x; return p; }
KERNEL(returned_from) {
    out[G] = *own_number(G); // access
}
void lend(int **to, int i) { int a[4] = {i, 1, 2, 3}; *to = a; }
KERNEL(lent_through_a_parameter) {
    int *p;
    lend(&p, G);
    p[L % 4] = 1; // access
}
KERNEL(block_has_ended) {
    int usual[2] = {1, 2}, *p = usual;
    if (L == 5) {
        int special[2] = {G, 3};
        p = special;
    }
    out[G] = p[L % 2]; // access
}
KERNEL(block_left_by_break) {
    int *found = 0;
    for (int i = 0;; i++) {
        int square = i * i;
        found = &square;
        if (square > L) break;
    }
    out[G] = *found; // access
}
KERNEL(pointer_to_the_last_round) {
    int start[2] = {0, 0}, *previous = start;
    for (int i = 0; i < in[3]; i++) {
        int current[2] = {i, G};
        out[G] += previous[L % 2]; // access
        previous = current;
    }
}
KERNEL(dead_behind_a_stored_pointer) {
    int kept = 1, *table[2] = {&kept, &kept};
    {
        int brief = G;
        table[in[1]] = &brief;
    }
    out[G] = *table[L % 2]; // access
}

KERNEL(array_keeps_the_last_round) {
    for (int i = 0; i < in[2]; i++) {
        int a[4];
        if (i == 0) for (int k = 0; k < 4; k++) a[k] = k;
        out[G] += a[L % 4]; // uninitialised
    }
}
KERNEL(struct_keeps_the_last_round) {
    for (int i = 0; i < in[2]; i++) {
        struct { int sum, count; } total;
        if (i == 0) total.sum = 0;
        total.sum += i;
        out[G] = total.sum; // uninitialised
    }
}
void set_once(int *p, int i) { if (i == 0) *p = 1; }
KERNEL(variable_keeps_the_last_round) {
    for (int i = 0; i < in[2]; i++) {
        int x;
        set_once(&x, i);
        out[G] = x; // uninitialised
    }
}

void meet_if(int condition) {
    if (condition) barrier(LOCAL); // barrier-divergence
}
KERNEL(rounds_differ) {
    int i = 0;
    while (i < in[2]) meet_if(L % 2 == i++);
}
KERNEL(rounds_of_a_uniform_loop_differ) {
    for (int i = 0; i < 2; i++)
        if (L / 32 == i) barrier(LOCAL); // barrier-divergence
}
KERNEL(outer_rounds_differ) {
    for (int i = 0; i < 2; i++)
        for (int k = 0; k < (L < 32 ? 1 + i : 2 - i); k++)
            barrier(LOCAL); // barrier-divergence
}
KERNEL(count_of_a_loop_decides) {
    int steps = 0;
    while (steps < L / 32) steps++;
    if (steps) barrier(LOCAL); // barrier-divergence
}
KERNEL(constant_of_an_arm_decides) {
    int rounds = 1;
    for (int i = 0; i < 3; i++) {
        for (int k = 0; k < rounds; k++) barrier(LOCAL); // barrier-divergence
        if (i == 1 && L == 7) rounds = 2;
    }
}
KERNEL(own_memory_decides) {
    int flags[2] = {0, 0};
    flags[L / 32] = 1;
    if (flags[in[0]]) barrier(LOCAL); // barrier-divergence
}
KERNEL(part_of_a_group_reduces) {
    if (L < 50) out[G] = work_group_reduce_add(L); // barrier-divergence
}
KERNEL(group_broadcasts_from_several) {
    out[G] = work_group_broadcast(G, L / 32); // barrier-divergence
}
KERNEL(group_broadcasts_from_nobody) {
    out[G] = work_group_broadcast(G, get_local_size(0)); // out-of-bounds
}
KERNEL(part_of_a_sub_group_scans) {
    if (G >= 100) return;
    out[G] = sub_group_scan_inclusive_add(G); // barrier-divergence
}
KERNEL(part_of_a_sub_group_votes) {
    for (int i = 0; i < L % 2 + 1; i++)
        out[G] += sub_group_any(i); // barrier-divergence
}
KERNEL(sub_group_broadcasts_from_several) {
    out[G] = sub_group_broadcast(G, LANE / 2); // barrier-divergence
}
KERNEL(sub_group_broadcasts_from_nobody) {
    out[G] = sub_group_broadcast(G, 32); // uninitialised
}
KERNEL(shuffle_from_the_other_arm) {
    if (L % 2) {
        if (sub_group_shuffle_xor(G, 1) > 3) out[G] = 1; // uninitialised
    }
}
KERNEL(result_from_past_the_edge) {
    out[G] = G - sub_group_shuffle_up(G, 1); // uninitialised
}

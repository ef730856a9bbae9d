// size: (16 * 1024,), (16,)
// args: out(u32, 1024 * 256), ints(u32, 1024 * 256, 9)
// Dynamic programming along the anti-diagonals of a tile in local memory.
kernel void run(global int *out, global const int *scores) {
    local int best[17][17];
    int x = get_local_id(0), first = get_group_id(0) * 256;
    best[0][x + 1] = best[x + 1][0] = -x - 1;
    if (x == 0) best[0][0] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int diagonal = 0; diagonal < 31; diagonal++) {
        int y = diagonal - x;
        if (y >= 0 && y < 16)
            best[y + 1][x + 1] = max(best[y][x] + scores[first + y * 16 + x] - 4, max(best[y][x + 1], best[y + 1][x]) - 1);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int y = 0; y < 16; y++) out[first + y * 16 + x] = best[y + 1][x + 1];
}

// size: (1024, 1024), None
// args: out(u32, 256 * 1024), ints(u32, 256 * 1024, 1 << 32), i32(1024)
kernel void run(global uchar *out, global const uchar *in, int n) {
    int x = get_global_id(0), y = get_global_id(1), around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy) around += in[(y + dy + n) % n * n + (x + dx + n) % n] & 1;
    out[y * n + x] = around == 3 || (around == 2 && in[y * n + x] & 1);
}

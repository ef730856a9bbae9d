// size: (1000, 1000), None
// args: out(u32, 1000 * 1000), ints(u32, 1000 * 1000, 1 << 32), i32(1000)
// bytes: 8 * 1000 * 1000
kernel void run(global uint *out, global const uint *in, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    out[x * n + y] = in[y * n + x];
}

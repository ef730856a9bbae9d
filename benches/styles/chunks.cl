// size: (256,), None
// args: out(u32, 256 * 4096), ints(u32, 256 * 4096, 1 << 32), i32(4096)
// bytes: 8 * 256 * 4096
// As one writes for a CPU: few work-items, each with a long run of its own.
kernel void run(global uint *out, global const uint *in, int length) {
    size_t first = get_global_id(0) * length;
    for (size_t i = first; i < first + length; i++) out[i] = in[i] * 3 + (in[i] >> 7);
}

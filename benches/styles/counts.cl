// size: (4096,), None
// args: out(u32, 4096 * 32), ints(u32, 4096 * 256, 32), i32(256)
// A histogram in private memory.
kernel void run(global uint *out, global const uint *in, int length) {
    uint counts[32] = {0};
    size_t item = get_global_id(0);
    for (int i = 0; i < length; i++) counts[in[item * length + i]]++;
    for (int i = 0; i < 32; i++) out[item * 32 + i] = counts[i];
}

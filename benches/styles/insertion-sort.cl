// size: (16384,), None
// args: out(u32, 16384 * 24), ints(u32, 16384 * 24, 1 << 32)
kernel void run(global uint *out, global const uint *in) {
    uint sorted[24];
    size_t first = get_global_id(0) * 24;
    for (int i = 0; i < 24; i++) {
        uint next = in[first + i];
        int j = i;
        for (; j > 0 && sorted[j - 1] > next; j--) sorted[j] = sorted[j - 1];
        sorted[j] = next;
    }
    for (int i = 0; i < 24; i++) out[first + i] = sorted[i];
}

// size: (2 * 1024 * 1024,), None
// args: out(u32, 2 * 1024 * 1024), ints(u32, 2 * 1024 * 1024, 1 << 32)
// bytes: 16 * 1024 * 1024
// A copy of as much data as the streaming kernels touch: the most that the machine moves at that size.
kernel void run(global uint *out, global const uint *in) {
    out[get_global_id(0)] = in[get_global_id(0)];
}

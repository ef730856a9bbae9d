// range: 256
// args: out u32 256*4096, in u32 256*4096, int 4096
// work: 8*256*4096 bytes
// As one writes for a CPU: few work-items, each with a long run of its own.
kernel void k(global uint *out, global const uint *in, int length) {
    size_t first = get_global_id(0) * length;
    for (size_t i = first; i < first + length; i++) out[i] = in[i] * 3 + (in[i] >> 7);
}

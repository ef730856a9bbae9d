// range: 1000 1000
// args: out u32 1000*1000, in u32 1000*1000, int 1000
// work: 8*1000*1000 bytes
kernel void k(global uint *out, global const uint *in, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    out[x * n + y] = in[y * n + x];
}

// range: 2*1024*1024
// args: out u32 2*1024*1024, in u32 2*1024*1024
// work: 16*1024*1024 bytes
// A copy of as much data as the streaming kernels touch: the most that the machine moves at that size.
kernel void k(global uint *out, global const uint *in) {
    out[get_global_id(0)] = in[get_global_id(0)];
}

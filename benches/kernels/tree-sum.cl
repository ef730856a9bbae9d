// range: 256*1024 / 256
// args: out u32 1024, in u32 256*1024
// The first reduction that people write: active items lie ever further apart.
kernel void k(global uint *out, global const uint *in) {
    local uint sums[256];
    uint item = get_local_id(0);
    sums[item] = in[get_global_id(0)];
    for (uint gap = 1; gap < get_local_size(0); gap *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item % (2 * gap) == 0) sums[item] += sums[item + gap];
    }
    if (item == 0) out[get_group_id(0)] = sums[0];
}

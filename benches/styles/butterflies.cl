// size: (128 * 1024,), (128,)
// args: out(f32, 2 * 256 * 1024), rand(f32, 2 * 256 * 1024), rand(f32, 2 * 128)
// A Fourier transform of 256 points in local memory.
kernel void run(global float2 *out, global const float2 *in, constant float2 *twiddles) {
    local float2 data[256];
    int item = get_local_id(0), first = get_group_id(0) * 256;
    data[item] = in[first + item];
    data[item + 128] = in[first + item + 128];
    for (int gap = 128; gap > 0; gap /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int within = item & (gap - 1), low = 2 * (item - within) + within;
        float2 a = data[low], b = data[low + gap], w = twiddles[within * (128 / gap)], d = a - b;
        data[low] = a + b;
        data[low + gap] = (float2)(d.x * w.x - d.y * w.y, d.x * w.y + d.y * w.x);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + item] = data[item];
    out[first + item + 128] = data[item + 128];
}

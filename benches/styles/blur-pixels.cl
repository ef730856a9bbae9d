// size: (512, 512), None
// args: out(f32, 4 * 512 * 512), rand(f32, 4 * 512 * 512), i32(512)
kernel void run(global float4 *out, global const float4 *in, int size) {
    int x = get_global_id(0), y = get_global_id(1);
    float4 sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) sum += in[clamp(y + dy, 0, size - 1) * size + clamp(x + dx, 0, size - 1)];
    out[y * size + x] = sum / 9;
}

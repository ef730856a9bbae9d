// size: (512, 512), (8, 8)
// args: out(f32, 512 * 512), rand(f32, 512 * 512), rand(f32, 64), i32(512)
// A transform of blocks of 8 by 8, in groups whose rows are shorter than a vector.
kernel void run(global float *out, global const float *in, constant float *basis, int width) {
    local float rows[64];
    int x = get_local_id(0), y = get_local_id(1);
    float sum = 0;
    for (int p = 0; p < 8; p++) sum += basis[x * 8 + p] * in[get_global_id(1) * width + get_group_id(0) * 8 + p];
    rows[y * 8 + x] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (int p = 0; p < 8; p++) sum += basis[y * 8 + p] * rows[p * 8 + x];
    out[get_global_id(1) * width + get_global_id(0)] = sum;
}

// size: (128, 128), (16, 16)
// args: out(f32, 512 * 512), rand(f32, 512 * 512), rand(f32, 512 * 512), i32(512)
// flops: 2 * 512 * 512 * 512
kernel void run(global float *c, global const float *a, global const float *b, int n) {
    int x = get_global_id(0) * 4, y = get_global_id(1) * 4;
    float sums[4][4] = {{0}};
    for (int p = 0; p < n; p++)
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) sums[i][j] += a[(y + i) * n + p] * b[p * n + x + j];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(y + i) * n + x + j] = sums[i][j];
}

// size: (256, 256), (32, 8)
// args: out(f32, 256 * 256), rand(f32, 256 * 300), i32(256), i32(300)
// flops: 2 * 256 * 256 * 300
// A matrix times its own transpose: both operands are read along rows.
kernel void run(global float *c, global const float *a, int n, int m) {
    int j = get_global_id(0), i = get_global_id(1);
    if (i < n && j < n)
        for (int p = 0; p < m; p++) c[i * n + j] += a[i * m + p] * a[j * m + p];
}

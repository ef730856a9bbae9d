// size: (2048,), None
// args: out(f32, 2048), rand(f32, 2048 * 1000), rand(f32, 1000), i32(1000)
// bytes: 4 * 2048 * 1000
kernel void run(global float *y, global const float *a, global const float *x, int n) {
    int row = get_global_id(0);
    float sum = 0;
    for (int column = 0; column < n; column++) sum += a[row * n + column] * x[column];
    y[row] = sum;
}

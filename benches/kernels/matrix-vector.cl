// range: 2048
// args: out f32 2048, in f32 2048*1000, in f32 1000, int 1000
// work: 4*2048*1000 bytes
kernel void k(global float *y, global const float *a, global const float *x, int n) {
    int row = get_global_id(0);
    float sum = 0;
    for (int column = 0; column < n; column++) sum += a[row * n + column] * x[column];
    y[row] = sum;
}

// size: (4096,), (256,)
// args: out(f32, 4096), rand(f32, 2 * 1024 * 1024), i32(2 * 1024 * 1024)
// bytes: 8 * 1024 * 1024
// As one writes for a GPU: a loop that strides over the whole launch.
kernel void run(global float *out, global const float *in, int n) {
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
    out[get_global_id(0)] = sum;
}

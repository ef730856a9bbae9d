// size: (8192,), None
// args: out(f32, 8192 * 200), rand(f32, 8192 * 200), i32(200)
// bytes: 8 * 8192 * 200
kernel void run(global float *out, global const float *in, int n) {
    global const float *row = in + get_global_id(0) * n;
    float squares = 0;
    for (int i = 0; i < n; i++) squares += row[i] * row[i];
    float scale = rsqrt(squares);
    for (int i = 0; i < n; i++) out[get_global_id(0) * n + i] = row[i] * scale;
}

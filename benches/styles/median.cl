// size: (1024, 512), None
// args: out(f32, 1024 * 512), rand(f32, 1026 * 514), i32(1024)
kernel void run(global float *out, global const float *in, int width) {
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    float window[9];
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++) window[count++] = in[(y + dy) * (width + 2) + x + dx];
    for (int i = 0; i < 5; i++) {
        for (int j = i + 1; j < 9; j++) {
            if (window[j] < window[i]) {
                float lesser = window[j];
                window[j] = window[i];
                window[i] = lesser;
            }
        }
    }
    out[y * width + x] = window[4];
}

// size: (16 * 56 * 56,), None
// args: out(f32, 16 * 56 * 56), rand(f32, 16 * 114 * 114), rand(f32, 9), i32(56)
// A strided convolution over planes, with one flat index that is taken apart.
kernel void run(global float *out, global const float *in, constant float *weights, int size) {
    int i = get_global_id(0), x = i % size, y = i / size % size, plane = i / (size * size), side = 2 * size + 2;
    float sum = 0;
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++)
            sum += weights[dy * 3 + dx] * in[(plane * side + 2 * y + dy) * side + 2 * x + dx];
    out[i] = fmax(sum, 0);
}

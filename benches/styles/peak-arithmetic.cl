// size: (16384,), None
// args: out(f32, 16384), f32(0.999)
// flops: 2 * 8 * 2048 * 16384
// Independent chains of multiply-adds: the most that the machine computes.
kernel void run(global float *out, float factor) {
    float8 x = (float8)(0, 1, 2, 3, 4, 5, 6, 7) + (float)(get_global_id(0) & 15);
    for (int i = 0; i < 2048; i++) x = fma(x, factor, 0.5f);
    out[get_global_id(0)] = dot(x.lo, x.hi);
}

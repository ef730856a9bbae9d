// Without contraction, every step rounds exactly as it does on the host.
#pragma OPENCL FP_CONTRACT OFF

kernel void run(global const float2 *points, global float *steps) {
    float2 c = points[get_global_id(0)], z = 0;
    int step = 0;
    for (; step < 256 && z.x * z.x + z.y * z.y < 4; step++)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    steps[get_global_id(0)] = step;
}

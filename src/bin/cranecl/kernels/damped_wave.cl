kernel void run(global const float *times, global float *heights) {
    float t = times[get_global_id(0)];
    heights[get_global_id(0)] = exp(-t) * sin(20 * t) + log(1 + t);
}

#define TILE 32

float mean(local const float *values, int first, int count) {
    float sum = 0;
    for (int i = first; i < count; i++)
        sum += values[i];
    return sum / count;
}

// Replaces each run of 4 values by its mean.
kernel void pool(global float *out, global const float *in) {
    local float tile[TILE];
    int own = get_local_id(0);
    tile[own] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = mean(tile, own / 4 * 4, 4);
}

kernel void transpose(global float *out, global const float *in, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * n + x] = in[x * n + y];
}

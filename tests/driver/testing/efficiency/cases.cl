// Each kernel runs as one work-group of 64.
typedef struct { float x, y, z; } Point;
#define AT(p, i) p[8 * (i)]

float far(const float *p, int i) {
    return p[32 * i]; // helper
}

kernel void widths(global const float *in, global float *out) {
    int i = get_global_id(0);
    ((global float4 *)out)[i] = ((global const float4 *)in)[i]; // float4
    ((global float8 *)out)[64 + i] = ((global const float8 *)in)[64 + i]; // float8
    vstore4(vload4(i, in + 2049), i, out + 2048); // vload4
    ((global Point *)(out + 4096))[i] = ((global const Point *)(in + 4096))[i]; // struct
    out[8192 + i] = in[8192]; // broadcast
}

kernel void registers(global const float *restrict in, global float *restrict out) {
    int i = get_global_id(0);
    float own[16];
    for (int k = 0; k < 16; k++)
        own[k] = k * i; // private
    for (int k = 0; k < 100; k++)
        out[8 * i] += own[(k + i) % 16] * in[8 * i]; // accumulator
    for (int k = 0; k < 5; k++)
        for (int j = 0; j < 7; j++)
            out[1024 + i + 64 * (7 * k + j)] = in[1024 + 64 * k + i]; // inner invariant
}

kernel void may_alias(global const float *in, global float *out) {
    int i = get_global_id(0);
    for (int k = 0; k < 100; k++)
        out[i] += in[i]; // aliased
}

kernel void reached(global const float *in, global float *out) {
    local float table[2048];
    int i = get_global_id(0);
    float own[64] = {0};
    table[32 * i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = far(in, i) + far(in + 1, i) + far(table, i) + far(own, i & 1);
    sum += AT(in, 1024 + i); // macro
    const float *either = i & 1 ? (const float *)table + 32 * i : (const float *)in + 4096 + i;
    sum += *either; // generic
    out[i] = work_group_reduce_add(sum); // collective
}

kernel void branches(global const float *in, global float *out) {
    int i = get_global_id(0);
    if (i >= 60)
        return; // leaves
    float x = in[i] > i ? 1 : i & 1 ? 2 : 3; // chooses
    if (i % 4 == 0) // decides
        x = sqrt(x); // quarter
    else
        x = x * x; // rest
    if (i < 32)
        x += 5; // whole
    out[i] = x; // together
}

kernel void atomics(global const float *in, global int *out) {
    local int bins[32];
    int i = get_global_id(0);
    if (i < 32)
        bins[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(out); // one counter
    atomic_add(&bins[i % 4], 1); // four bins
    atomic_inc(out + 64 + i); // own counter
}

kernel void retries(global const float *in, global int *out) {
    int seen;
    do
        seen = atomic_or(out + 1, 0);
    while (atomic_cmpxchg(out + 1, seen, seen + 1) != seen); // retries
}

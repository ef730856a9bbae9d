// Kernels whose counts are worked out by hand, and have been measured on a card. `measure.py` builds them as CUDA.
// A comment `launch: GLOBAL / LOCAL` gives the sizes of each. Both buffers have 4 MiB.
#define N 256
#define TILE 32

// launch: 256 256 / 32 8
kernel void plain_transpose(global const float *in, global float *out) {
    int x = get_global_id(0), y = get_global_id(1);
    out[x * N + y] = in[y * N + x]; // plain
}

// launch: 256 64 / 32 8
kernel void tiled_transpose(global const float *in, global float *out) {
    local float tile[TILE][TILE];
    int x = get_local_id(0), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (int y = get_local_id(1); y < TILE; y += 8)
        tile[y][x] = in[(top + y) * N + left + x]; // tiled in
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = get_local_id(1); y < TILE; y += 8)
        out[(left + y) * N + top + x] = tile[x][y]; // tiled out
}

// launch: 256 64 / 32 8
kernel void padded_transpose(global const float *in, global float *out) {
    local float tile[TILE][TILE + 1];
    int x = get_local_id(0), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (int y = get_local_id(1); y < TILE; y += 8)
        tile[y][x] = in[(top + y) * N + left + x]; // padded in
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = get_local_id(1); y < TILE; y += 8)
        out[(left + y) * N + top + x] = tile[x][y]; // padded out
}

// launch: 4096 / 256
kernel void strided_copy(global const float *in, global float *out) {
    int i = get_global_id(0);
    out[i] = in[2 * i]; // stride 2
    out[4096 + 3 * i] = in[8192 + 16 * i]; // stride 16 and 3
    out[32768 + i + 1] = in[131072 + i]; // offset
}

// launch: 4096 / 256
kernel void interleaved_reduction(global const float *in, global float *out) {
    local float sums[256];
    int i = get_local_id(0);
    sums[i] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = 1; gap < 256; gap *= 2) {
        if (i % (2 * gap) == 0)
            sums[i] += sums[i + gap]; // interleaved
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i == 0)
        out[get_group_id(0)] = sums[0];
}

// launch: 4096 / 256
kernel void strided_reduction(global const float *in, global float *out) {
    local float sums[256];
    int i = get_local_id(0);
    sums[i] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = 1; gap < 256; gap *= 2) {
        int at = 2 * gap * i;
        if (at < 256)
            sums[at] += sums[at + gap]; // strided
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i == 0)
        out[get_group_id(0)] = sums[0];
}

// launch: 4096 / 256
kernel void sequential_reduction(global const float *in, global float *out) {
    local float sums[256];
    int i = get_local_id(0);
    sums[i] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = 128; gap > 0; gap /= 2) {
        if (i < gap)
            sums[i] += sums[i + gap]; // sequential
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i == 0)
        out[get_group_id(0)] = sums[0];
}

// launch: 4096 / 256
kernel void repeated_loads(global const float *in, global float *out) {
    int i = get_global_id(0);
    float sum = in[8 * i] * in[8 * i], unused = in[9 * i]; // twice
    for (int k = 0; k < 100 + get_num_groups(0); k++)
        sum = sum * sum + in[65536 + 8 * i]; // invariant
    out[i] = sum;
}

// launch: 4096 / 256
kernel void members(global const float4 *in, global float *out) {
    int i = get_global_id(0);
    out[i] = in[i].x + in[i].y + in[i].z + in[i].w; // all members
    out[4096 + i] = in[4096 + i].y; // one member
}

// launch: 480 / 48
kernel void uneven_loops(global const float *in, global float *out) {
    float sum = 0;
    for (int k = 0; k < get_local_id(0); k++)
        sum += in[k * 512 + get_global_id(0)]; // uneven
    out[get_global_id(0)] = sum; // partial
}

static uint mix(uint x) {
    x *= 2654435761u;
    x ^= x >> 15;
    x *= 2246822519u;
    return x ^ x >> 13;
}

// Each work-item stores and loads one element of either memory, if it takes part.
#define PATTERN(name, type, takes_part, index)                    \
    kernel void name(global const type *in, global type *out) {   \
        local type table[1024];                                   \
        uint i = get_global_id(0), at = (index) % 1024;           \
        if (takes_part)                                           \
            table[at] = in[at];                                   \
        barrier(CLK_LOCAL_MEM_FENCE);                             \
        if (takes_part)                                           \
            out[at] = table[at ^ 512];                            \
    }

// launch: 4096 / 256
PATTERN(random_1, uchar, true, mix(i))
PATTERN(random_2, ushort, true, mix(i))
PATTERN(random_4, float, true, mix(i))
PATTERN(random_8, float2, true, mix(i))
PATTERN(random_16, float4, true, mix(i))
PATTERN(sparse_4, float, mix(~i) % 3 == 0, mix(i) % 128)
PATTERN(sparse_8, float2, mix(~i) % 3 == 0, mix(i) % 128)
PATTERN(sparse_16, float4, mix(~i) % 3 == 0, mix(i) % 128)
PATTERN(dense_8, float2, true, i)
PATTERN(dense_16, float4, true, i)
PATTERN(stride_8, float2, true, 2 * i)
PATTERN(stride_16, float4, true, 2 * i)
PATTERN(broadcast_4, float, true, i / 32)
PATTERN(broadcast_8, float2, true, i / 32)
PATTERN(broadcast_16, float4, true, i / 32)
PATTERN(pairs_8, float2, true, i / 2)
PATTERN(pairs_16, float4, true, i / 2)
PATTERN(random_pairs_8, float2, true, mix(i / 2))
PATTERN(random_pairs_16, float4, true, mix(i / 2))
PATTERN(alternate_8, float2, true, mix(i & ~2u))
PATTERN(alternate_16, float4, true, mix(i & ~2u))
PATTERN(halves_8, float2, true, i % 16)
PATTERN(halves_16, float4, true, i % 8)
PATTERN(first_lanes_8, float2, i % 32 < 8, i)
PATTERN(first_lanes_16, float4, i % 32 < 8, i)

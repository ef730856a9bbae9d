#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define TILE 4
typedef struct link { int key; float weight; struct link *next; } link;
typedef struct { int count; float mean; } pair;
constant int table[3] = {10, 20, 30};

int twice(int x) {
    int doubled = x * 2;
    return doubled;
}

int exchange(local int *tile, int own, int value) {
    tile[own] = twice(value);
    barrier(CLK_LOCAL_MEM_FENCE);
    return tile[TILE - 1 - own];
}

pair make_pair(int count) { return (pair){count, 1.5f}; }
float4 make_vector(float first) { return (float4)(first, 2, 3, 4); }

kernel void k(global int *out, int n) {
    local int tile[TILE];
    int id = get_global_id(0);
    float4 v = make_vector(id);
    pair p = make_pair(id);
    int grid[2][2] = {{1, 2}, {3, id}};
    link last = {id, 0.25f}, first = {1, 2, &last};
    union { uint word; uchar bytes[4]; } u = {0x04030201};
    bool odd = id & 1;
    short3 s = (short3)(-1, 2, -3);
    half h = 0.5f;
    double d = 2.5;
    ulong big = 1ul << 40;
    int sum = exchange(tile, get_local_id(0), id);
    for (int i = 0; i < 2; i++) {
        int id = grid[i][1];
        sum += id;
    }
    out[id] = sum + v.x + p.count + first.next->key + table[id % 3] + n;
}

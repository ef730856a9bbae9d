// What an optimiser reshapes: loops, switches, copies of structs, and pointers that it knows to be apart.
#define PUT(x) out[__LINE__ * get_global_size(0) + id] = as_uint(x)

typedef struct { char tag; int values[5]; } record;

static void blend(global uint *restrict to, global const int *restrict from) {
    *to += from[0];
    *to ^= from[1];
}

static record turned(record r, int by) {
    record result = r;
    for (int i = 0; i < 5; i++) result.values[i] = r.values[(i + by) % 5];
    return result;
}

kernel void k(global uint *out, global const int *in) {
    local int shared[40];
    size_t id = get_global_id(0), lid = get_local_id(0);
    int a = in[4 * id], b = in[4 * id + 1], own = b;

    uint steps = 0;
    for (uint n = abs(a) + 1; n != 1 && steps < 90; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    PUT(steps);

    uint sum = 0;
    #pragma unroll 2
    for (int i = 0; i < (b & 15); i++) {
        if (in[i] > a) continue;
        for (int j = i; j < 20; j++) {
            if (in[j] == b) goto found;
            sum = sum * 31 + in[j];
        }
    }
found:
    PUT(sum);

    switch (a >> 8) {
    case 0: sum += 5;
    case 1: sum ^= b; break;
    case -3: sum = sum << 3 | sum >> 29; break;
    default: sum = a < b ? a : b;
    }
    PUT(sum);

    record r = turned((record){ 1, { a, b, 3 } }, b & 3);
    PUT(r.tag + r.values[a & 3]);
    PUT((float)a * 0.5f + (float)b);
    blend(out + id, in + 4 * id);

    shared[lid] = a;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int *any = a > 500 ? (const int *)&shared[39 - lid] : a > -500 ? (const int *)&in[id] : &own;
    PUT(*any);
    PUT(!to_global(any) + 2 * !to_local(any) + 4 * !to_private(any) + 8 * get_fence(any));
}

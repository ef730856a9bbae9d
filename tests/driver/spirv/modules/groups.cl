// Each PUT fills the row of the output that has its line number.
#define PUT(x) out[__LINE__ * get_global_size(0) + get_global_id(0)] = (x)
#ifdef DECLARE // clang declares these only for some targets, or not at all.
#define OVERLOADED __attribute__((overloadable, convergent))
int OVERLOADED work_group_reduce_mul(int), OVERLOADED work_group_scan_exclusive_or(int);
int OVERLOADED work_group_scan_inclusive_xor(int), OVERLOADED work_group_reduce_and(int);
float OVERLOADED work_group_scan_inclusive_mul(float);
int OVERLOADED intel_sub_group_shuffle(int, uint), OVERLOADED intel_sub_group_shuffle_xor(int, uint);
int OVERLOADED intel_sub_group_shuffle_down(int, int, uint);
float2 OVERLOADED intel_sub_group_shuffle_up(float2, float2, uint);
uint2 OVERLOADED intel_sub_group_block_read2(const global uint *);
ushort OVERLOADED intel_sub_group_block_read_us(const global ushort *);
void OVERLOADED intel_sub_group_block_write(global uint *, uint);
float OVERLOADED atomic_fetch_add_explicit(volatile local atomic_float *, float, memory_order, memory_scope);
float OVERLOADED atomic_fetch_min_explicit(volatile local atomic_float *, float, memory_order, memory_scope);
double OVERLOADED atomic_fetch_max_explicit(volatile local atomic_double *, double, memory_order, memory_scope);
#endif

__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global uint *out, global int *in) {
    int x = in[get_global_id(0)], lane = get_sub_group_local_id(), first = get_global_id(0) - lane;
    if (x % 3) {
        uint4 ballot = sub_group_ballot(x > 0);
        PUT(1 + sub_group_elect() + 2 * !!sub_group_non_uniform_all(x > -1500) + 4 * !!sub_group_non_uniform_any(x > 1500));
        PUT(1 + !!sub_group_non_uniform_all_equal(x / 1900) + sub_group_broadcast_first(x));
        PUT(ballot.x + !!sub_group_inverse_ballot(ballot) + 2 * !!sub_group_ballot_bit_extract(ballot, 7 - lane));
        PUT(sub_group_ballot_bit_count(ballot) + 16 * sub_group_ballot_inclusive_scan(ballot));
        PUT(sub_group_ballot_exclusive_scan(ballot) + 16 * sub_group_ballot_find_lsb(ballot | 128));
        PUT(sub_group_ballot_find_msb(ballot | 1));
        PUT(sub_group_non_uniform_reduce_add(x) + sub_group_non_uniform_scan_inclusive_mul(x | 1u));
        PUT(sub_group_non_uniform_scan_exclusive_min(x));
        PUT(sub_group_non_uniform_scan_exclusive_min((uint)x));
        PUT(sub_group_non_uniform_reduce_max(x) ^ sub_group_non_uniform_reduce_max((uint)x >> 1));
        PUT(as_uint(sub_group_non_uniform_scan_exclusive_max(x * 0.5f) + sub_group_non_uniform_reduce_min(x * 2.0f)));
        PUT(sub_group_non_uniform_reduce_and(x) + sub_group_non_uniform_reduce_or(x) * sub_group_non_uniform_reduce_xor(x));
        PUT(sub_group_non_uniform_reduce_logical_and(x < 1500) + 2 * sub_group_non_uniform_scan_inclusive_logical_xor(x > 0));
        PUT(sub_group_non_uniform_reduce_logical_or(x > 1500));
        PUT(sub_group_clustered_reduce_add(x, 4) + sub_group_clustered_reduce_max(x, 2));
    }
    PUT(sub_group_non_uniform_broadcast(x, get_sub_group_id()));
    PUT(get_sub_group_eq_mask().x + (get_sub_group_ge_mask().x << 8 & 0xffff) + (get_sub_group_lt_mask().x << 16));
    PUT((get_sub_group_gt_mask().x & 0xff) + (get_sub_group_le_mask().x << 8));
    PUT(work_group_reduce_mul(x | 1) + work_group_reduce_and(x | 0x7f0));
    PUT(work_group_scan_exclusive_or(x & 0x111 << lane) + work_group_scan_inclusive_xor(x));
    PUT(as_uint(work_group_scan_inclusive_mul(x > 0 ? 2.0f : -0.5f)));
    PUT(intel_sub_group_shuffle(x, x & 7) + intel_sub_group_shuffle_xor(x, 3));
    PUT(intel_sub_group_shuffle_down(x, -x, 3));
    PUT(intel_sub_group_shuffle_up((float2)(1, x), (float2)(2, x + 5000), 2).y + 9000);
    PUT(intel_sub_group_block_read2((global uint *)in + first).y);
    PUT(intel_sub_group_block_read_us((global ushort *)(in + first)));
    intel_sub_group_block_write(out + __LINE__ * get_global_size(0) + first, x);

    local float floats[2];
    local double most;
    if (get_local_id(0) == 0) floats[0] = floats[1] = most = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit((local atomic_float *)floats, x * 0.25f, memory_order_relaxed, memory_scope_work_group);
    atomic_fetch_min_explicit((local atomic_float *)floats + 1, x * 1.0f, memory_order_relaxed, memory_scope_work_group);
    atomic_fetch_max_explicit((local atomic_double *)&most, x * 1.0, memory_order_relaxed, memory_scope_work_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    PUT(as_uint(floats[0]));
    PUT(most - 4096 * floats[1]);
}

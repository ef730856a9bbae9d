#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define PUT(x) out[__LINE__ * get_global_size(0) + id] = as_uint(x)

kernel void k(global uint *out, global const int *in) {
    local int shared[40], cell;
    size_t id = get_global_id(0), lid = get_local_id(0);
    int4 v = vload4(id, in);
    uint4 u = as_uint4(v);
    float4 f = convert_float4(v) / 64;
    int a = v.x, b = v.y, whole;
    float x = f.x, y = f.y, part;

    PUT((uint)(get_group_id(0) + 2 * get_num_groups(0) + 8 * get_local_size(0) + 512 * get_work_dim() + get_global_offset(0)));
    PUT((uint)(get_global_linear_id() + 128 * get_local_linear_id() + get_enqueued_local_size(1)));
    PUT(sin(x) + exp2(y) + pown(x, b & 3) + ldexp(y, a & 7) + rootn(x, 3) + ilogb(y));
    PUT(frexp(x, &whole) + whole);
    PUT(sincos(x, &part) + part + remquo(x, 3.0f, &whole) + whole);
    PUT(fmod(x, y) + clamp(x, -1.0f, 1.0f) + max(x, y) + mix(f, f.wzyx, 0.25f).y + step(1.0f, f).z + sign(x));
    PUT(dot(f, f.yxwz) + length(f.xyz) + cross(f, f.wzyx).x + normalize(f.xy).y);
    PUT((float)(sqrt(fabs((double)x)) + (half)y));
    PUT(isnan(nan(u.x)) + 2 * signbit(x) + 4 * isfinite(1 / y) + 8 * isless(f, f.yzwx).x + 16 * isordered(x, y));
    PUT(any(v < 0) + 2 * all(v < 1000) + select(v, -v, u).z + bitselect(a, b, 0xf0f0));
    PUT(abs(a) + abs_diff(a, b) + max(a, b) + max(u.x, u.y) + clamp(u.z, 5u, 900u) + hadd(a, b) + rhadd(u.x, u.y));
    PUT(mul_hi(a, b) + mul_hi(u.x, u.y) + mad_sat(a, b << 16, 1) + add_sat(u.x, u.y) + mad24(a, b, 1) + rotate(a, b));
    PUT(upsample((short)a, (ushort)b) + upsample((uchar)a, (uchar)b) + clz(a) + ctz(b) + popcount(v).w);
    PUT(convert_uchar4_sat(v));
    PUT(convert_char4_sat(u));
    PUT(convert_int_rtn(x) + convert_uint_sat_rte(y) + convert_short_sat(a * 40));
    PUT(convert_float_rtz(a * 1000003) + convert_float_rtp(u.x));
    PUT(shuffle(v, u).x + shuffle2(v.xy, v.zw, u).w);

    uint halves[2];
    vstore_half2_rtz(f.xy / 3, 0, (half *)halves);
    vstore_half(x / 7, 2, (half *)halves);
    PUT(vload_half3(0, (half *)halves).z + vloada_half2(0, (half *)halves).y + vload_half(0, (half *)halves));
    vstore2(u.zw, 0, halves);
    PUT(halves[1]);

    event_t copy = async_work_group_copy(shared, in + get_group_id(0), 40, 0);
    cell = 0;
    wait_group_events(1, &copy);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(&cell, a);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_sub(&cell, b);
    atomic_inc(&cell);
    mem_fence(CLK_LOCAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    PUT(cell + shared[39 - lid]);
    PUT(work_group_reduce_min(a) + work_group_reduce_max(u.x) + work_group_scan_exclusive_add(b));
    PUT(work_group_broadcast(x, 3) + work_group_scan_inclusive_max(y) + work_group_any(a > 1900) + work_group_all(a));
    PUT(get_sub_group_size() + 64 * get_sub_group_id() + 256 * get_sub_group_local_id() + get_num_sub_groups());
    PUT(sub_group_reduce_add(a) + sub_group_scan_inclusive_min(u.y) + sub_group_broadcast(b, 2) + sub_group_any(a > 1900));
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    PUT(sub_group_shuffle(a, b & 7) + sub_group_shuffle_xor(b, 1));
}

// A line with a comment has a finding of that kind, and no other line has one. SPIR-V cannot tell those with a `!`.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define KERNEL(name) kernel void name(global int *out, global const int *in)
#define ID ((int)get_global_id(0))
#define ZERO (in[ID] - ID)
#define REAL ((float)ZERO)
#define BITS 32

KERNEL(integers) {
    int zero = ZERO, most = INT_MAX - zero, least = INT_MIN + zero, all = 0;
    all ^= most + (ID == 77); // overflow
    all ^= least - 1; // overflow
    all ^= zero - least; // overflow
    all ^= -least; // overflow
    all ^= (zero + 46341) * 46341; // overflow
    all ^= least / (zero - 1); // overflow
    all ^= least % (zero - 1); // overflow
    all ^= (int)((long)most * most * 4); // overflow
    all ^= ((int4)(0, 0, most, 0) + 1).z; // overflow!
    all ^= ((char2)((char)(zero + 16)) * (char)8).x; // overflow!
    all ^= 1u << (zero + 32); // overflow!
    all ^= most >> (zero - 1); // overflow!
    all ^= (1u << BITS) - 1; // overflow!
    all ^= mul24(zero + 0x800000, 1); // overflow
    all ^= mad24(1u, zero + 0x1000000u, 0u); // overflow
    all ^= mad24(zero + 2, 2, most); // overflow
    all ^= clamp(ID, 1, zero); // overflow
    all ^= clamp((uint2)(ID), zero - 1u, 1u).y; // overflow
    most++; // overflow
    out[ID] = all ^ most;
}

KERNEL(integers_at_their_limits) {
    int zero = ZERO, most = INT_MAX - zero, least = INT_MIN + zero, all = 0;
    char small = 127 + zero;
    small++;
    all ^= most + least ^ -1 - most ^ -1 - least ^ -most ^ (zero + 46340) * 46340 ^ least * 1 ^ least / 2 ^ small;
    all ^= (uint)most * 2654435761u + most ^ add_sat(most, 1) ^ abs(least) ^ (uchar)most ^ convert_char(most);
    all ^= 1 << (zero + 31) ^ 1L << (zero + 63) ^ rotate(most, 40) ^ small << 20;
    all ^= BITS == 32 ? ~0u : (1u << BITS) - 1;
    all ^= mul24(zero - 0x800000, 1) ^ mul24(zero + 0xffffffu, 0xffffffu) ^ clamp(ID, zero, zero);
    out[ID] = all;
}

KERNEL(conversions) {
    float zero = REAL;
    int all = 0;
    all ^= (uchar)(zero + 256); // overflow
    all ^= (uint)(zero - 1); // overflow
    all ^= (int)(zero + 0x1p31f); // overflow
    all ^= (int)(zero + NAN); // overflow
    all ^= convert_uchar2_rte((float2)(0, zero + 255.5f)).y; // overflow
    all ^= convert_ushort_rtn(zero - 0.5f); // overflow
    all ^= (char)(half)(zero + 128); // overflow
    all ^= (uchar)(zero + 255.9f) ^ (uint)(zero - 0.9f) ^ (int)(zero - 0x1p31f) ^ (int)(zero + 2147483647.5);
    all ^= convert_uchar_sat(zero + 1e9f) ^ convert_int_sat(zero + NAN) ^ convert_uchar_rtp(zero - 0.5f);
    out[ID] = all;
}

KERNEL(numbers_that_end) {
    float zero = REAL, huge = zero + FLT_MAX, all = 0;
    ushort stored;
    all += 1 / zero; // nan
    all += zero / zero; // nan
    all += huge * 2 + 1; // nan
    all += sqrt((float4)(1, 1, 1, zero - 1)).w; // nan
    all += log(zero); // nan
    all += exp(zero + 89); // nan
    all += acos(zero + 1.0000002f); // nan
    all += ldexp(huge, 1); // nan
    all += dot((float3)(huge), (float3)(2)); // nan
    all += (float)(huge * 2.0); // nan
    all += (half)(ZERO + 65520); // nan
    vstore_half(zero + 65520, 0, (private half *)&stored); // nan
    all += clamp(zero, 1.0f, 0.0f); // overflow
    all += smoothstep(zero + 2, 1.0f, 0.5f); // overflow
    out[ID] = isnan(all) + stored;
}

KERNEL(numbers_that_only_pass) {
    float zero = REAL, best = INFINITY, all = zero + NAN;
    all += sqrt(all) * 2 + (best - best) + fmin(best, zero) + 1.0f / 0.0f + log(best) + exp(zero - 1000);
    all += zero != 0 ? 1 / zero : 0;
    all += normalize((float2)(zero)).x + length((float2)(best, 1)) + (half)(zero + 65519);
    out[ID] = isnan(all);
}

KERNEL(lanes_that_are_never_set) {
    float4 partial;
    partial.xyz = REAL + 1;
    out[ID] = (1 / partial).x;
}

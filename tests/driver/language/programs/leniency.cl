// What the standard leaves out or forbids, but some drivers take and programs therefore contain.
typedef unsigned long long ulong;
const int implied_constant = 4;
constant float2 folded = (float2)(1, 2).yx * 2.0f + (float2)(0.5f);
int printf(constant char *format, ...);
float sqrt(float);

__typeof__(implied_constant) kept(__typeof__(implied_constant) n) { return n; }
int mix(int a, int b) { return a - b; }
__attribute__((overloadable)) int max(int a, int b, int c) { return max(a, max(b, c)); }

TEST {
    ulong8 lanes = (ulong8)(0, 1, 2, 3, 4, 5, 6, 7);
    ulong *each = &lanes;
    const int fixed = 3;
    int *dropped = &fixed;
    CHECK(each[zero + 5] == 5 && *dropped == 3 && sizeof(ulong) == 8 && implied_constant == 4);
    CHECK(mix(5, 3) == 2 && max(1, 7, 3) == 7 && sqrt(16.0f) == 4 && *(int *)((void *)each + 8) == 1);
    SAME((float2)(1, 2) * 0.5, (float2)(0.5f, 1));
    SAME((char2)(1, 2) + 1, (char2)(2, 3));
    SAME((float2)(1, 2) * 0.1, (float2)(0.1f, 0.2f));
    SAME((ulong2)(7, 256) & (1ULL << zero + 8 | 1) & ~1ULL, (ulong2)(0, 256));
    CHECK(popcount(7ULL << zero + 40) == 3 && as_double(0x3ffULL << zero + 52) == 1 && 1.5L * (long double)2 == 3);
    SAME(folded, (float2)(4.5f, 2.5f));
    float4 partial = { 1, 2 }, empty = {};
    SAME(partial + empty, (float4)(1, 2, 0, 0));
    SAME((ulong2)(each)[3], (ulong2)3);
    float real = 1.5f;
    CHECK(++real == 2.5f && __builtin_clz(1) == 31 && __builtin_fabsf(-2) == 2);
    struct { float x; int2 v[2]; } s = { 2, { (int2)(3, 4), (int2)(5, 6) } };
    SAME((float4)(s).x, (float4)2);
    SAME((int4)(s).v[1].y++ + s.v[0].x, (int4)9);
    __typeof__(*report) checks = *report;
    __typeof__(implied_constant) copy = implied_constant + zero;
    union { __typeof__(*report) whole; __typeof__(copy) same; } both = { (__typeof__(*report)){ copy } };
    CHECK(checks > 0 && copy == 4 && kept(both.same) == 4);
    goto last;
last:
}

typedef unsigned int uint32_t;
typedef unsigned int uint32_t;
typedef float quad_t __attribute__((ext_vector_type(4)));
_Static_assert(sizeof(uint32_t) == 4, "four" " bytes");

#define LARGER(a, b) ({ __typeof__(a) a_ = (a), b_ = (b); a_ > b_ ? a_ : b_; })

__attribute__((overloadable)) int kind(int x) { return 1; }
__attribute__((overloadable)) int kind(float x) { return 2; }
__attribute__((overloadable)) int kind(float2 x) { return 3; }
__attribute__((overloadable)) int kind(global int *x) { return 4; }
__attribute__((overloadable)) int kind(int a, int b) { return kind(a) + 4; }

static int __attribute__((noinline)) first(__const int *__restrict__ p, int ignored __attribute__((unused))) { return *p; }

#pragma promote_to_registers
#pragma OPENCL FP_FAST_FMA ON
#if !__has_builtin(__builtin_expect) || __has_builtin(__builtin_unheard_of) || __has_include("absent.h") || !__has_attribute(packed)
#error
#endif

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void test(global int *report, int zero) {
    __attribute__((aligned(64))) __local int shared[4];
    int n = 3;
    CHECK(LARGER(n++, LARGER(1, 2)) == 3 && n == 4 && (size_t)shared % 64 == 0);
    CHECK(kind((short)1) == 1 && kind(1.0f) == 2 && kind((float2)0) == 3 && kind(report) == 4 && kind(1, 1) == 5);
    CHECK(__builtin_expect(n, 0) == 4 && first(&n, 0) == 4 && (quad_t)(1, 2, 3, 4).z == 3);
    __attribute__((opencl_unroll_hint(2)))
    for (int i = 0; i < 3; i++) n += ({ if (i == 1) continue; 10; });
    _Pragma("unroll")
    for (int i = 0; i < 2; i++) n++;
    CHECK(n == 26);
}

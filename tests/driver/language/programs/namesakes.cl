// Functions that have the name of a builtin. Each of the program's own gives what the builtin would not.
int max(int, int);
static inline int clamp(int x, int low, int high) { return -1; }
float step(float edge, float x) { return 7; }
float sqrt(float x) { return sqrt(x) + 100; }
float dot(float2 a, float2 b, float2 c) { return dot(a, b) + dot(b, c); }
void atomic_add(volatile global float *p, float x) { *p = -x; }
int as_int(float x) { return as_int(x) + 1; }
int ctz(int x) { return -5; }
__attribute__((overloadable)) int min(int a, int b) { return -2; }
__attribute__((overloadable)) int min(int a, int b, int c) { return -3; }
__attribute__((overloadable)) float min(float a, float b);

kernel void tanh(global float *x) { *x = tanh(*x); }
kernel void popcount(int x) {}
kernel void barrier(int flags) { barrier(flags); }

TEST {
    CHECK(max(1, 2) == -4 && max((short)1, 2) == -4 && max(1u, 2) == -4);
    CHECK(max(1.5f, 0.5f) == 1.5f && max(1L << 40, 1L) == 1L << 40 && max(~0u, 1u) == ~0u && max(0.25, 0.5) == 0.5);
    SAME(max((int2)(1, 5), 3), (int2)(3, 5));
    CHECK(clamp(1, 2, 3) == -1 && clamp(0.75f, 0.0f, 1.0f) == 0.75f);
    CHECK(step(1.0f, 2) == 7 && step(1, 2) == 7 && step(0.5, 1.0f) == 7 && step(0.5, 1.0) == 1);
    CHECK(sqrt(4.0f) == 102 && sqrt(4.0) == 2 && dot((float2)1, (float2)2, (float2)3) == 16 && dot(2.0f, 3.0f) == 6);
    CHECK(min(1, 2) == -2 && min((char)1, 2) == -2 && min(1, 2, 3) == -3 && min(1.5f, 2.5f) == 1.5f && min(1L, 2L) == 1);
    CHECK(as_int(0.0f) == 1 && as_int(5u) == 5 && popcount(zero + 7) == 3);
    // OpenCL C 1.2 has no `ctz`.
    CHECK(ctz(8u) == -5);

    atomic_add(report + 200, 3);
    atomic_add((global float *)report + 201, 2);
    CHECK(report[200] == 3 && as_float(report[201]) == -2);
    tanh((global float *)report + 201);
    CHECK(fabs(as_float(report[201]) - tanh(-2.0f)) < 1e-6f);
}

int max(int a, int b) { return -4; }

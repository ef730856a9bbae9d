// The syntax of GNU C and of clang.
typedef float floats __attribute__((vector_size(16)));
typedef struct { int a, b; } pair;
enum small : uchar { FIRST = 200, SECOND };
struct asserted { int a; _Static_assert(sizeof(floats) == 16 && sizeof(enum small) == 1, ""); };

constant char classes[128] = { [0 ... 127] = 9, ['a' ... 'z'] = 1, 2, ['0' ... '9'] = 3, ['5'] = 4 };
constant pair grid[3][4] = { [0 ... 2][1 ... 3] = { 1, 2 }, [1][2] = { 5 }, [0 ... 1][0].b = 7 };
constant char *constant names[] = { [1 ... 3] = "x" };

int class_of(long x) {
    switch (x) {
    case -5 ... 5: return 1;
    case 6: return 2;
    case 7 ... 1L << 40:
    case LONG_MIN ... -100: return 3;
    default: return 4;
    }
}

int upper_half(uint x) {
    switch (x) { case 0x80000000 ... -1: return 1; }
    return 0;
}

#define TWICE(x) __extension__({ __auto_type once = (x); once + once; })
#define SUM(first, ...) (first __VA_OPT__(+ sum(__VA_ARGS__)))
#define SUFFIXED(name, ...) name ## __VA_OPT__(2)
#define NOTHING
int sum(int a, int b) { return a + b; }

#define KEPT 1
#pragma push_macro("KEPT")
#undef KEPT
#define KEPT 2
#pragma pop_macro("KEPT")
#pragma pack(push, outer, 1)
#pragma pack(push, 2)
struct by_two { char a; int b; };
#pragma pack(pop, outer)
struct natural { char a; int b; };
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || __CHAR_BIT__ != 8 || __SIZEOF_POINTER__ != 8 || __INT_MAX__ != INT_MAX
#error
#endif

TEST {
    CHECK(class_of(zero - 5) == 1 && class_of(zero + 5) == 1 && class_of(zero + 6) == 2 && class_of(zero + 7) == 3);
    CHECK(class_of(zero + (1L << 40)) == 3 && class_of(zero + (1L << 40) + 1) == 4 && class_of(zero - 6) == 4);
    CHECK(class_of(zero - 100) == 3 && upper_half(zero - 1) && !upper_half(zero + INT_MAX));

    CHECK(classes[zero] == 9 && classes[zero + 'a'] == 1 && classes[zero + 'z'] == 1 && classes[zero + '{'] == 2);
    CHECK(classes[zero + '4'] == 3 && classes[zero + '5'] == 4 && classes[zero + 127] == 9);
    CHECK(grid[zero][1].b == 2 && grid[zero + 2][3].a == 1 && grid[zero + 1][2].a == 5 && grid[zero + 1][2].b == 0);
    CHECK(grid[zero][0].b == 7 && grid[zero + 1][0].b == 7 && grid[zero + 2][0].b == 0);
    CHECK(sizeof names == 32 && !names[zero] && names[zero + 1][0] == 'x' && names[zero + 3][0] == 'x');
    int varying[6] = { [1 ... 3] = zero + 4, 5 };
    CHECK(varying[0] == 0 && varying[1] == 4 && varying[3] == 4 && varying[4] == 5 && varying[5] == 0);
    pair again[2] = { [0] = { 1, 2 }, [0 ... 1] = { 3 } }, labelled = { b: 1, a: 2 };
    CHECK(again[zero].a == 3 && again[zero].b == 0 && labelled.a == 2 && labelled.b == 1);

    int n = zero + 1;
    CHECK((n++ ?: 9) == 1 && n == 2 && (zero ?: 9) == 9 && (zero ?: 0.5f) == 0.5f && (report ?: 0) == report);
    __extension__ int size = sizeof(TWICE(1.0));
    CHECK(TWICE(n++) == 4 && n == 3 && size == 8);
    floats f = (floats){ 1, 2, 3, 4 } * 2;
    CHECK(f[3] == 8 && SECOND == 201 && sizeof(__UINT16_TYPE__) == 2 && __FLT_MAX__ == FLT_MAX);
    CHECK(SUM(1) == 1 && SUM(1, NOTHING) == 1 && SUM(1, 2, 3) == 6 && sizeof(SUFFIXED(int, x)) == 8 && sizeof(SUFFIXED(int)) == 4);
    CHECK(KEPT == 1 && sizeof(struct by_two) == 6 && sizeof(struct natural) == 8);
    CHECK(__builtin_choose_expr(sizeof(long) == 8, n, report) == 3 && __builtin_bit_cast(uint, 1.0f) == 0x3f800000);
    CHECK(__builtin_types_compatible_p(const uint, unsigned) && !__builtin_types_compatible_p(int, uint));
    CHECK(__builtin_types_compatible_p(int[], int[2]) && !__builtin_types_compatible_p(void, int));
}

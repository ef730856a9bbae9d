// The types of 128 bits in declarations, statements and constants. `builtins/int128.rs` has their arithmetic.
typedef unsigned long long wide;
#define WORDS(high, low) ((wide)(high) << 64 | (low))
#define NAME(x) _Generic(x, long: 1, ulong: 2, long long: 3, wide: 4, __int128: 5, unsigned __int128: 6, float: 7)

_Static_assert(sizeof(long long) == __SIZEOF_LONG_LONG__ && _Alignof(__int128) == 16 && __SIZEOF_INT128__ == 16, "");
_Static_assert(NAME(1LL) == 3 && NAME(1llu) == 4 && NAME((__int128_t)1) == 5 && NAME((__uint128_t)1) == 6, "");
_Static_assert(NAME(9223372036854775808) == 3 && NAME(0x8000000000000000) == 2 && NAME(0x10000000000000000u) == 4, "");
_Static_assert(NAME(1UL + 1LL) == 3 && NAME(1ULL + (__int128)1) == 6 && NAME(1LL * 1.0f) == 7 && NAME(1L << 1LL) == 1, "");
_Static_assert(__LONG_LONG_MAX__ == ~0ULL >> 1 && -1LL != ULONG_MAX && vec_step(wide) == 1, "");
#if ~0ULL != 0xffffffffffffffff || 0xffffffffffffffffULL + 1
#error
#endif

typedef struct { char tag; long long value; short rest; } record;
enum large { SMALL = 1ULL << 3, HUGE = 1ULL << 100, NEXT };
enum fixed : long long { BELOW = -2, ABOVE };
constant record records[] = { { 1, -3 }, [2LL] = { .value = 1e30 } };
constant wide table[] = { 1, WORDS(2, 3), -1 };

__attribute__((noinline)) wide turned(char before, wide x, int after) { return x << after | x >> 128 - after + before; }
__attribute__((overloadable)) int kind(long x) { return 1; }
__attribute__((overloadable)) int kind(long long x) { return 2; }

int chosen(long long x) {
    switch (x) {
    case -1: return 1;
    case ULONG_MAX: return 2;
    case 1LL << 64: return 3;
    case 0: return 4;
    case (1LL << 100) - 5 ... (1LL << 100) + 5: return 5;
    case -__LONG_LONG_MAX__ - 1: return 6;
    }
    return 0;
}

TEST {
    CHECK(sizeof(record) == 48 && __builtin_offsetof(record, value) == 16 && sizeof records == 3 * 48);
    CHECK(records[zero].value == -3 && records[zero + 2].value == 1000000000000000019884624838656);
    CHECK(table[zero + 1] >> 64 == 2 && table[zero + 2] == ~0ULL && table[1] == WORDS(2, 3));
    CHECK(sizeof(enum large) == 16 && NEXT - HUGE == 1 && sizeof SMALL == 4 && ABOVE == -1 && sizeof ABOVE == 16);
    CHECK(turned(0, WORDS(1UL << 63, 1), zero + 1) == 3 && kind(1L) == 1 && kind(1LL) == 2);

    long long one = zero + 1;
    CHECK(chosen(-one) == 1 && chosen((one << 64) - 1) == 2 && chosen(one << 64) == 3 && chosen(one - 1) == 4);
    CHECK(chosen((one << 100) - 5) == 5 && chosen((one << 100) + 6) == 0 && chosen(one << 127) == 6 && !chosen(one));
    switch ((wide)-one) { case 1: CHECK(0); break; case ~0ULL: break; default: CHECK(0); }

    wide x = ULONG_MAX, *p = &x;
    CHECK(x++ == ULONG_MAX && *p == WORDS(1, 0) && --*p == ULONG_MAX && (x *= x) == WORDS(-2L, 1));
    uchar small = 200;
    small /= one << 64;
    CHECK(small == 0 && (one << 64 ? 1 : 0) && (one << 64 && 1) && !!(one << 64) && (zero ? 1 : x) == x && (x ?: 1) == x);
    union { wide whole; ulong words[2]; } both = { WORDS(5, 6) + zero };
    record copy = records[zero];
    CHECK(both.words[one] == 5 && *(both.words + 1LL - one) == 6 && copy.value == -3);
    CHECK((wide *)(wide)p == p && p != 0LL && as_ulong2(both.whole).y == 5);

    SAME((ulong2)(one << 64 | 4), (ulong2)4);
    SAME((int2)(one, 2LL) << one, (int2)(2, 4));
    SAME((float2)(1, 2) * (one << 70), (float2)(0x1p70f, 0x1p71f));
    SAME((uchar2)(1, 255) & 0x81ULL, (uchar2)(1, 0x81));
    SAME((long2)(-1, 0) ? 1ULL << 63 : 0ULL, (ulong2)(1UL << 63, 0));
    CHECK(min(9UL, (wide)one << 2) == 4 && popcount(0xffULL) == 8 && abs((long long)(zero - 3)) == 3);

#define COUNTS(F) (__builtin_clzll(F(1)) == 127 && __builtin_clzll(F(1ULL << 64)) == 63 && __builtin_ctzll(F(1ULL << 70)) == 70 \
    && __builtin_popcountll(F(-1)) == 128 && __builtin_ffsll(F(1ULL << 64)) == 65 && __builtin_parityll(F(WORDS(1, 3))) == 1 \
    && __builtin_llabs(F(-(1LL << 90))) == 1LL << 90)
    BOTH(COUNTS);
    long long result;
    long narrow;
    CHECK(!__builtin_mul_overflow(-one << 63, one << 64, &result) && result == one << 127);
    CHECK(__builtin_smulll_overflow(one << 63, one << 64, &result) && __builtin_umulll_overflow(x, 2, &x));
    CHECK(!__builtin_mul_overflow(ULONG_MAX, ULONG_MAX, &x) && __builtin_add_overflow(one << 63, 0, &narrow));
    CHECK(__builtin_sub_overflow(zero, one, &x) && x == ~0ULL && __builtin_addcll(x, 0, 1, &x) == 0 && x == 1);
}

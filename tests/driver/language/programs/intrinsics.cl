// The `__builtin_` functions of GCC and clang.
_Static_assert(31 - __builtin_clz(1000) == 9 && __builtin_bswap16(0x1234) == 0x3412, "they are constants");

#define COUNTS(F) (__builtin_clz(F(1)) == 31 && __builtin_clzl(F(1)) == 63 && __builtin_ctzll(F(1L << 40)) == 40 \
    && __builtin_popcount(F(-1)) == 32 && __builtin_popcountl(F(-1)) == 64 && __builtin_parity(F(7)) == 1 \
    && __builtin_ffs(F(0)) == 0 && __builtin_ffs(F(12)) == 3 && __builtin_clz(F(1)) - 32 < 0 && __builtin_abs(F(-3)) == 3)
#define TURNS(F) (__builtin_bswap32(F(0x01020384)) == 0x84030201 && __builtin_bswap16(F(0x1284)) == 0x8412 \
    && __builtin_bswap64(F(0x0102030405060788)) == 0x8807060504030201 && __builtin_bitreverse8(F(0x13)) == 0xc8 \
    && __builtin_bitreverse32(F(0x80000006)) == 0x60000001 && __builtin_bitreverse64(F(3)) == 3UL << 62 \
    && __builtin_rotateleft8(F(0x81), 9) == 3 && __builtin_rotateright32(F(3), F(1)) == 0x80000001)
#define EXACT(call, result, value) CHECK(!call && result == (value))
#define WRAPS(call, result, value) CHECK(call && result == (value))

TEST {
    BOTH(COUNTS);
    BOTH(TURNS);

    int i; uint u; long l; ulong w; uchar c;
    EXACT(__builtin_add_overflow(HIDE(INT_MAX), -1, &i), i, INT_MAX - 1);
    WRAPS(__builtin_sadd_overflow(HIDE(INT_MAX), 1, &i), i, INT_MIN);
    WRAPS(__builtin_uaddl_overflow(HIDE(ULONG_MAX), 2, &w), w, 1);
    EXACT(__builtin_add_overflow(HIDE(ULONG_MAX), LONG_MIN, &l), l, LONG_MAX);
    WRAPS(__builtin_add_overflow(HIDE(200), 56, &c), c, 0);
    WRAPS(__builtin_usub_overflow(HIDE(1), 2, &u), u, UINT_MAX);
    EXACT(__builtin_sub_overflow(HIDE(1UL), 2UL, &i), i, -1);
    WRAPS(__builtin_sub_overflow(HIDE(LONG_MIN), 1, &l), l, LONG_MAX);
    EXACT(__builtin_mul_overflow(HIDE(-3), -4L, &c), c, 12);
    EXACT(__builtin_mul_overflow(HIDE(1UL << 63), -1, &l), l, LONG_MIN);
    WRAPS(__builtin_smull_overflow(HIDE(LONG_MIN), -1, &l), l, LONG_MIN);
    WRAPS(__builtin_umull_overflow(HIDE(ULONG_MAX), ULONG_MAX, &w), w, 1);
    WRAPS(__builtin_mul_overflow(HIDE(-1), 1, &w), w, ULONG_MAX);
    CHECK(__builtin_addc(HIDE(UINT_MAX), 0, 1, &u) == 0 && u == 1 && __builtin_addc(HIDE(1), 2, u, &u) == 4 && u == 0);
    CHECK(__builtin_subcl(HIDE(0), 0, 1, &w) == ULONG_MAX && w == 1 && __builtin_subcl(HIDE(5), 2, w, &w) == 2 && w == 0);

    float real = HIDE(1.0f);
    CHECK(__builtin_memcpy(&u, &real, 4) == &u && u == 0x3f800000);
    int words[100];
    __builtin_memset(words, 0x181, sizeof words);
    CHECK(words[zero] == 0x81818181 && words[zero + 99] == 0x81818181);
    for (int k = 0; k < 100; k++) words[k] = k;
    __builtin_memmove(words + 1, words, 99 * sizeof(int));
    CHECK(words[zero + 1] == 0 && words[zero + 99] == 98);
    __builtin_memmove(words, words + 2, zero + 98 * sizeof(int));
    CHECK(words[zero] == 1 && words[zero + 97] == 98 && words[zero + 98] == 97);
    __builtin_memmove(words + 1, words, 12);
    __builtin_memset((char *)words + 1, 1, zero + 2);
    CHECK(words[0] == 0x10101 && words[1] == 1 && words[3] == 3 && words[4] == 5);
    __builtin_memcpy(report + 200, words + 3, 8);
    __builtin_prefetch(report + i++, 0, 3);
    __builtin_nontemporal_store(7, report + 202);
    CHECK(report[200] == 3 && report[201] == 5 && __builtin_nontemporal_load(report + 202) == 7 && i == 0);
    CHECK(__sync_fetch_and_add(report + 202, 2) == 7 && __sync_val_compare_and_swap(report + 202, 9, 1) == 9);

    int4 a = (int4)(0, 1, 2, 3) + zero;
    SAME(__builtin_shufflevector(a, a + 10, 7, 0, 4), (int3)(13, 0, 10));
    SAME(__builtin_shufflevector((int16)1, (int16)2, 31, 15), (int2)(2, 1));
    CHECK(__builtin_sqrt(HIDE(16)) == 4 && sizeof __builtin_sqrt(1.0f) == 8 && sizeof __builtin_erff(1.0) == 4);
    CHECK(__builtin_frexpf(HIDE(8), &i) == 0.5f && i == 4 && __builtin_ldexpf(1, HIDE(3)) == 8 && __builtin_powif(2, i) == 16);
    CHECK(__builtin_isinf(__builtin_huge_valf()) && __builtin_expect_with_probability(i, 0, 0.5) == 4);
    __asm__ volatile("" : "+r"(i) : : "memory");
    int hints = 0;
    CHECK(__builtin_expect(zero, hints++) == 0 && hints == 1);
    int once[4] = { [0 ... 3] = i++ };
    CHECK(once[0] == 4 && once[3] == 4 && i == 5);
}

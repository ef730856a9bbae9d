// What the drivers of other vendors take.
typedef int wide __attribute__((mode(DI)));
typedef unsigned __attribute__((__mode__(__QI__))) byte;
typedef unsigned widest __attribute__((mode(TI)));
typedef double single __attribute__((mode(SF)));
typedef union { int bits; float real; char2 pair; } either;

float scaled(factor, values, n) global int *values; float factor; { return factor * values[n]; }

TEST {
    CHECK(sizeof(wide) == 8 && (wide)-1 < 0 && (byte)HIDE(511) == 255 && sizeof(single) == 4);
    CHECK((widest)HIDE(1UL << 63) * 4 >> 64 == 2);
    CHECK(((either)HIDE(1.0f)).bits == 0x3f800000 && ((either)(char2)(1, 2)).pair.y == 2);
    CHECK(L'5' == 53 && L'\n' == 10 && L'\x20ac' == 0x20ac && L'€' == 0x20ac && L'\377' == 255);

    report[200] = 6;
    CHECK(scaled(0.5f, report, 200) == 3);

    typeof(zero + 1L) far = 1L << 40;
    const typeof(far) same = far;
    asm volatile("" : "+r"(far) :: "memory");
    int copy;
    asm("" : "=r"(copy) : "0"(zero + 7));
    CHECK(same == 1L << 40 && far == same && copy == 7);
    typedef enum { ONLY } __attribute__((mode(QI))) Small;
    CHECK(sizeof(Small) == 1);

    global int *cell = report + 201;
    __atomic_store_n(cell, 5, __ATOMIC_RELEASE);
    CHECK(__atomic_fetch_add(cell, 2u, __ATOMIC_RELAXED) == 5 && __atomic_sub_fetch(cell, 3, __ATOMIC_SEQ_CST) == 4);
    CHECK(__atomic_or_fetch(cell, 3, 0) == 7 && __atomic_fetch_min(cell, -1, 0) == 7);
    CHECK(__atomic_exchange_n(cell, 9, __ATOMIC_ACQ_REL) == -1 && __atomic_load_n(cell, __ATOMIC_ACQUIRE) == 9);
    int expected = 8;
    CHECK(!__atomic_compare_exchange_n(cell, &expected, 1, false, 5, 5) && expected == 9);
    CHECK(__atomic_compare_exchange_n(cell, &expected, 1, true, 5, 0) && *cell == 1);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    __sync_synchronize();
    CHECK(__sync_add_and_fetch(cell, expected++) == 10 && expected == 10);
    CHECK(!__sync_bool_compare_and_swap(cell, 3, 4) && __sync_bool_compare_and_swap(cell, 10, 4) && *cell == 4);
    local ulong big;
    big = ~0U;
    CHECK(__atomic_add_fetch(&big, 1, 0) == 1UL << 32);

    if (zero)
        __builtin_trap();
    CHECK(as_int((short)HIDE(-2)) == -2);
    SAME(convert_int4_rtp(HIDE(1.5f)), (int4)2);
    SAME(native_sqrt((double2)(HIDE(4), 9)), (double2)(2, 3));
}

#define IS(type, x) _Generic(x, type: 1, default: 0)

enum small { ZERO, FIVE = 5, SIX };
enum wide { HUGE_ONE = 0x736f6d6570736575, NEXT_ONE };
enum negative { BELOW = -1 };

int bump(int *x) { return *x += 10; }

float unfused(float a, float b, float c) {
#pragma OPENCL FP_CONTRACT OFF
    return a * b + c;
}

TEST {
    CHECK(IS(int, 2147483647) && IS(long, 2147483648) && IS(uint, 0x80000000) && IS(ulong, 0x8000000000000000));
    CHECK(IS(uint, 1u) && IS(long, 1l) && IS(ulong, 1LU) && IS(double, 1.) && IS(float, 1e0f) && IS(half, 1.0h));
    CHECK(IS(int, (uchar)1 + (short)1) && IS(uint, 1 + 1u) && IS(long, 1u + 1l) && IS(half, 1l + 1.0h) && IS(int, 1 << 1l));
    CHECK(010 == 8 && 0b101 == 5 && 0x1.8p1f == 3 && 0x.1p4 == 1 && 09.5 == 9.5 && 'ab' == 0x6162);
    CHECK(as_uint(0x1.000001p0f) == 0x3f800000 && as_uint(0x1.0000010000000000000000000000000001p0f) == 0x3f800001);
    CHECK(as_uint(0x1p-149f) == 1 && as_uint(0x1.8p-149f) == 2 && as_ulong(0x1p-1074) == 1 && as_ushort(0x1p-24h) == 1);
    CHECK(as_uint(1.00000005960464477539062500001f) == 0x3f800001 && as_uint(-0.0f) == 0x80000000);
    CHECK(SIX == 6 && NEXT_ONE == 0x736f6d6570736576 && sizeof(enum wide) == 8 && (enum negative)-1 < 0);

#define DIVISION(F) (F(-7) / 2 == -3 && F(-7) % 2 == -1 && F(-7) / 2u == 2147483644 && F(7ul) % 4 == 3)
    BOTH(DIVISION);
#define SHIFTS(F) (F(1) << 33 == 2 && F(1l) << 33 == 0x200000000 && F((char)1) << 9 == 512 && F(-8) >> 1ul == -4)
    BOTH(SHIFTS);
#define ORDER(F) (F(-1) > 0u && F(-1) < 0l && !(F(NAN) <= 1) && F(NAN) != F(NAN) && F(2.5f) >= 2 && !F(0.0) && F(1) != 2)
    BOTH(ORDER);
#define CASTS(F) ((char)F(200) == -56 && (int)F(-2.9f) == -2 && (bool)F(0.5f) && (bool)F(256) && (ulong)F(-1) == ULONG_MAX)
    BOTH(CASTS);
#define ROUNDING(F) ((float)F(16777217) == 16777216 && (float)F(ULONG_MAX) == 0x1p64f && (half)F(2049.0001) == 2050)
    BOTH(ROUNDING);
#define HALVES(F) (F(2048.0h) + 1.0h == 2048 && F(1.0h) / 3.0h == 0x1.554p-2h && -F(2.0h) * 2 == -4)
    BOTH(HALVES);
#define UNARY(F) (~F((uchar)1) == -2 && -F(1u) == UINT_MAX && !!F(7) == 1 && +F((char)-1) == -1 && (F(2) && 0.5f) == 1)
    BOTH(UNARY);

    uchar small = 250;
    small += 10;
    CHECK(small == 4 && (small -= 5) == 255 && small++ == 255 && small == 0 && --small == 255);
    int whole = 7;
    whole *= 0.5f;
    whole <<= 2ul;
    CHECK(whole == 12);
    whole += bump(&whole);
    CHECK(whole == 44);
    bool flag = 4;
    flag += 1;
    bool flags[2] = { 0.25f, &whole };
    CHECK(flag == 1 && flags[zero] + flags[1] == 2);

    int calls = 0;
    CHECK(!(zero && bump(&calls)) && (!zero || bump(&calls)) && (zero ? bump(&calls) : 3) == 3 && sizeof(bump(&calls)));
    CHECK(calls == 0 && (bump(&calls), calls) == 10);
    CHECK(unfused(HIDE(0x1.000002p0f), 0x1.000002p0f, -0x1.000004p0f) == 0);

    int row[5] = { 1, 2, 3, 4, 5 }, *p = row + 4, **q = &p;
    CHECK(p - row == 4 && row - p == -4 && *(p - 1u) == 4 && p[(char)-2] == 3 && 1[row] == 2 && p > row && p != 0);
    CHECK(*--*q == 4 && *p-- == 4 && *(p += 2) == 5 && (char *)p - (char *)row == 16 && *(int *)(size_t)p == 5);
}

typedef float4 colour;

constant int4 table[2] = { (int4)(1, (int2)(2, 3), 4), { 5, 6, 7, 8 } };

int4 count(int from) { return (int4)(from, from + 1, from + 2, from + 3); }

TEST {
    int4 v = count(HIDE(1));
    SAME(v, table[zero]);
    SAME(v.wzyx.hi, (int2)(2, 1));
    SAME(count(5).s0022, (int4)(5, 5, 7, 7));
    SAME((int8)(v.odd, 0, v.xxx, v.even), (int8)(2, 4, 0, 1, 1, 1, 1, 3));
    SAME((colour)(1, 2, 3, 4).zw, (float2)(3, 4));
    SAME((int4)v.y, (int4)(2));
    SAME((uchar2)true, (uchar2)(255));
    SAME((int2)(zero + 2.9f), (int2)2);

    int16 wide = 0;
    wide.hi.odd = v;
    wide.sA = 9;
    wide.s10.x = 7;
    SAME(wide, (int16)(0, 7, 0, 0, 0, 0, 0, 0, 0, 1, 9, 2, 0, 3, 0, 4));
    v.xy = v.yx;
    v.zw += 10;
    v.x++;
    SAME(v, (int4)(3, 1, 13, 14));
    v[zero + 2] = 5;
    v[zero]--;
    CHECK(v[zero + 3] == 14 && v.z == 5 && v[0] == 2 && count(1)[zero + 1] == 2);

    int3 three[2] = { (int3)(1, 2, 3), (int3)(4, 5, 6) };
    three[zero].hi = (int2)(8, 9);
    three[1][zero + 1] = 7;
    SAME(three[0], (int3)(1, 2, 8));
    SAME(three[1], (int3)(4, 7, 6));
    CHECK(vec_step(int3) == 4 && vec_step(v.xy) == 2 && sizeof(three[0].lo) == 8);

#define WRAPS(F) all((F((uchar2)(200, 1)) + (uchar)100) << (uchar)9 == (uchar2)(88, 202))
    BOTH(WRAPS);
#define MASKS(F) all((F((double2)(1, NAN)) > 0.0) == (long2)(-1, 0) & !F((long2)(0, 5)) == (long2)(-1, 0))
    BOTH(MASKS);
#define LOGIC(F) all((F((float4)(0, 0, 1, 2)) && (float4)(0, 3, 0, 4)) == (int4)(0, 0, 0, -1) & (F((int4)1) || 0) == -1)
    BOTH(LOGIC);
#define CHOICE(F) all((F((int4)(-1, 1, 0, INT_MIN)) ? (float4)(1, 2, 3, 4) : 9.0f) == (float4)(1, 9, 9, 4))
    BOTH(CHOICE);
#define SPLIT(F) all(as_uchar4(F((short2)(0x0201, 0x0403))) == (uchar4)(1, 2, 3, 4))
    BOTH(SPLIT);
#define JOINED(F) (as_long2(F((short8)(1, 2, 3, -4, 0, 0, 0, 0))).x == (long)0xfffc000300020001 && as_float3(F((int4)0x3f800000)).z == 1)
    BOTH(JOINED);
#define SIGNS(F) all(-F((short2)(1, -2)) / (short2)(1, 2) % (short)5 == ~(short2)(0, -2))
    BOTH(SIGNS);
    SAME(zero ? v : 3, (int4)3);
    SAME(__builtin_convertvector(count(-1), float4), (float4)(-1, 0, 1, 2));
}

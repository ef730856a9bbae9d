#define OFFSET(type, member) ((size_t)&((type *)0)->member)

typedef struct { int x, y; } point;
typedef struct { char tag; point corners[2]; float3 normal; } shape;
typedef union { uint word; uchar bytes[4]; struct { ushort low, high; }; } cell;
typedef union { struct { char c; int i; } padded; char raw[8]; } overlay;
typedef struct { int values[300]; } large;
typedef struct __attribute__((packed)) { char a; int b; short c; } tight;
struct spaced { char a; int b __attribute__((aligned(4 * 4))); } __attribute__((aligned(32)));
#define pack(a, b, c) a macro of this name is not the pragma
#define TWO 2
#pragma pack(push, TWO)
struct paired { char a; long b; };
#pragma pack(pop)
struct natural { char a; long b; };

constant int primes[] = { 2, 3, 5, [5] = 13, 17 };
constant char words[][4] = { "one", { "two" }, "four" };
constant int *constant middle = &primes[1] + 1;
constant struct { constant char *name; point at; } places[] = { { "home", 1, 2 }, { .at.y = 9, .name = "away" } };
constant int count = sizeof(primes) / sizeof(*primes);

point swapped(point p) { return (point){ p.y, p.x }; }
int spoil(point copy, point *original) { original->x = 99; return copy.x; }
int grow(point p) { p.x += 5; return p.x; }
large doubled(large all) { for (int i = 0; i < 300; i++) all.values[i] *= 2; return all; }
int corner(int (*grid)[3], int rows[][3]) { return grid[1][2] + (*rows)[1]; }

TEST {
    struct { int a[300]; } looped[2];
    struct { int a, b; } unrolled[2] = { { 1, 2 } };
    for (int i = 0; i < 300; i++) looped[0].a[i] = i;
    looped[zero] = looped[0];
    unrolled[0] = unrolled[zero];
    CHECK(looped[0].a[zero + 299] == 299 && unrolled[0].a == 1 && unrolled[0].b == 2);
    CHECK(sizeof(shape) == 48 && OFFSET(shape, corners[1].y) == 16 && __builtin_offsetof(shape, normal) == 32);
    CHECK(sizeof(tight) == 7 && sizeof(struct spaced) == 32 && OFFSET(struct spaced, b) == 16 && __alignof__(shape) == 16);
    CHECK(sizeof(struct paired) == 10 && sizeof(struct natural) == 16);
    CHECK(count == 7 && primes[zero + 4] == 0 && primes[zero + 6] == 17 && middle[zero] == 5);
    CHECK(words[zero + 1][1] == 'w' && words[2][zero + 3] == 'r' && places[zero].at.y == 2 && places[zero + 1].name[1] == 'w');

    shape s = { 'q', 1, 2, { 3 }, .normal = (float3)(zero + 1) }, t = s;
    s.corners[1].y = 8;
    CHECK(t.tag == 'q' && t.corners[0].y == 2 && t.corners[1].x == 3 && t.corners[1].y == 0 && t.normal.z == 1);
    point p = { .y = 2, .x = zero + 1 }, q, pair[] = { p, 5, 6 };
    q = p = swapped(p);
    CHECK(p.x == 2 && q.y == 1 && swapped(pair[1]).x == 6 && (zero ? p : pair[0]).x == 1 && sizeof(pair) == 16);
    CHECK(spoil(p, &p) == 2 && p.x == 99 && grow(q) == 7 && q.x == 2);

    cell c = { 0x04030201 }, d = { .high = 7 };
    CHECK(c.bytes[zero + 2] == 3 && c.low == 0x201 && d.word == 0x70000);
    overlay first, second;
    for (int i = 0; i < 8; i++) first.raw[i] = i;
    second = first;
    CHECK(second.raw[zero + 2] == 2 && second.padded.i == 0x07060504);
    tight packed[2] = { [1] = { 1, 0x12345678, 3 } };
    CHECK(packed[zero + 1].b == 0x12345678 && ((uchar *)packed)[8] == 0x78);

    large big = { { 1, [299] = 4 } }, bigger = doubled(big);
    CHECK(bigger.values[zero + 299] == 8 && bigger.values[150] == 0 && big.values[299] == 4);
    int grid[2][3] = { 1, 2, 3, 4, 5, 6 }, sized[count];
    const short fixed[8] = { 9, 8, 7, 6, 5, 4 };
    char text[8] = "hi";
    CHECK(corner(grid, grid) == 8 && sizeof(sized) == 28 && fixed[zero + 5] == 4 && fixed[zero + 7] == 0 && !text[7]);
    for (int i = 0; i < 2; i++) {
        int fresh[3] = { i };
        CHECK(fresh[0] == i && fresh[zero + 2] == 0 && ((int[]){ 4, 5 })[i] == 4 + i);
        fresh[2] = 1;
    }
    ulong8 lanes = (ulong8)(0, 1, 2, 3, 4, 5, 6, 7);
    CHECK(((ulong *)&lanes)[zero + 6] == 6);
}

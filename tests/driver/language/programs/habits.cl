// What programs lean on because clang does it.
#if 0
It's /* no comment.
#endif
#define UNUSED "nor is /* this

enum sign;
typedef enum wide wide;
typedef enum sign *sign_pointer;
enum sign { BELOW = -1, ABOVE = 1 };
enum wide { FAR = 1L << 40 };
enum small : uchar;
int is_below(sign_pointer p) { return *p < 0; }

int next(int *count) { return (*count)++; }
typedef struct { float x; struct { int2 v; } inner[2]; } holder;

#define OVERLOADED __attribute__((overloadable))
OVERLOADED int pick(int *p) { return 1; }
OVERLOADED int pick(float f) { return 2; }
OVERLOADED int prefer(int *p, int n) { return 1; }
OVERLOADED int prefer(const int *p, float f) { return 2; }
OVERLOADED int spare(holder *p) { return 1; }
OVERLOADED int spare(const void *p) { return 2; }

twice(const n) { const two = 2; return two * n; }
static constant table[] = { 3, 4 };
__typeof__(table[0]) also_constant = 5;

TEST {
    enum sign below = BELOW + zero;
    wide far = FAR + zero;
    CHECK(is_below(&below) && sizeof(wide) == 8 && far >> 40 == 1 && sizeof(enum small) == 1);

    int count = zero, slots[6] = { 0 };
    slots[next(&count)] = next(&count) + 10;
    slots[next(&count)] += next(&count) + 10;
    CHECK(slots[1] == 10 && slots[3] == 12);
    int2 pairs[2] = { 0, 0 };
    count = zero;
    pairs[next(&count)].y -= next(&count) + 7;
    CHECK(pairs[1].y == -7);

    holder h = { 1.5f, { { (int2)(1, 2) }, { (int2)(3, 4) } } };
    CHECK((__typeof__(count))(h).x == 1 && (__typeof__(count))(pairs[1]).y == -7 && sizeof((float4)(h.x).xy) == 8);

    __typeof__(*report) *same = report;
    typedef __typeof__(table[0]) entry;
    entry *second = &table[1], *third = &also_constant;
    CHECK(same == report && *second == 4 && *third == 5);

    const int fixed = 1;
    const holder kept = h;
    CHECK(pick(&fixed) == 1 && pick((uint *)&count) == 1 && prefer(&fixed, 1) == 2);
    CHECK(spare(&h) == 1 && spare(&kept) == 2 && twice(table[zero]) == 6);
}

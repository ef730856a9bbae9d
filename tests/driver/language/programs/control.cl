typedef int name;

int classify(long x) {
    int result = 0;
    switch (x) {
        int skipped;
    case -1: return -1;
    default: result += 100;
    case 1: case 2: skipped = 10; result += skipped;
    case 0x100000001: result++; break;
    case 7: switch (result) { case 0: break; default: return 5; } result = 70;
    }
    return result;
}

int unrolled(int count) {
    int done = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { done++;
    case 3: done++;
    case 2: done++;
    case 1: done++;
        } while (--rounds > 0);
    }
    return done;
}

int tangled(int n) {
    int steps = 0;
    if (n & 1) goto odd;
even:
    steps += 2;
    if (--n <= 0) goto end;
odd:
    steps += 1;
    if (--n > 0) goto even;
end:
    return steps;
}

int later(int);
inline int only_inline(int x) { return x + 1; }
static void nothing(void) { return; }
kernel void other(global int *out, int value) { *out = value; }

TEST {
    CHECK(classify(zero - 1) == -1 && classify(zero) == 111 && classify(zero + 2) == 11 && classify(zero + 7) == 70);
    CHECK(classify(0x100000001 + zero) == 1 && unrolled(zero + 7) == 7 && unrolled(zero + 8) == 8);
    CHECK(tangled(zero + 3) == 4 && tangled(zero + 4) == 6 && later(1) == 3);

    int sum = 0, i = 50;
    for (int i = 0, j = 10; i < j; i++, j--) {
        if (i == 1) continue;
        if (i == 4) break;
        sum += i * j;
    }
    do { if (++sum < 40) continue; break; } while (1);
    while (zero) sum = 0;
    for (;;) if (sum++ > 41) break;
    if (zero) if (sum) sum = 1; else sum = 2;
    CHECK(sum == 43 && i == 50);
    {
        name name = 3;
        { typedef char name; CHECK(sizeof(name) == 1); }
        int min = 4, length = min * name;
        CHECK(length == 12);
    }
    zero ? nothing() : (void)sum;
    other(report + 200, 5);
    CHECK(report[200] == 5);
}

int later(int x) { return only_inline(x) + 1; }
extern int only_inline(int);

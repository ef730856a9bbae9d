typedef int (^unary)(int);
typedef struct { short a; long b; int list[2]; } record;

int counter = 3;
int (^const next)(void) = ^{ return counter++; };

int apply_twice(int x) {
    unary add = ^(int y) { return x + y; };
    return add(add(1));
}

TEST {
    // A variable is captured when the literal is evaluated, and one that outlives the kernel is not captured at all.
    int factor = HIDE(7);
    record r = { 1, 2, { 3, 4 } };
    unary scale = ^(int x) { return x * factor + r.list[1] + counter; };
    factor = 100, r.list[1] = 200, counter = 1000;
    CHECK(scale(2) == 14 + 4 + 1000);
    CHECK(next() == 1000 && next() == 1001);
    CHECK(apply_twice(HIDE(5)) == 11);

    // An inner block captures through the outer one.
    float4 v = (float4)(1, 2, 3, 4);
    bool flag = !zero;
    CHECK(^(int i) { return ^(int j) { return flag ? (int)v.z + i + j + factor : 0; }(20); }(10) == 133);

    // What a captured pointer points to is shared.
    int cell = 0, *pointer = &cell;
    void (^bump)(void) = ^{ ++*pointer; };
    bump(), bump();
    CHECK(cell == 2);

    record (^grow)(record) = ^record(record s) { s.b += r.a; return s; };
    CHECK(grow(grow(r)).b == 4 && r.b == 2);

    // Each round of a loop makes a new block, and jumps stay inside it.
    int sum = 0;
    for (int i = 0; i < 4; i++) {
        int (^count)(void) = ^{
            int own[2] = { 0, 0 }, *p = own;
            for (;; p[0]++) if (p[0] == i) break;
            if (i == 3) goto last;
            return p[0];
        last:
            return 100;
        };
        sum += count();
    }
    CHECK(sum == 103);
    CHECK((HIDE(6) ^ ^{ return 3; }()) == 5);
}

int counter = 5, unset[3];
static global int *global target = &unset[1];
atomic_int total = ATOMIC_VAR_INIT(2);

int ticket(void) { static int next = 100; return next++; }
void put(int *anywhere, int value) { *anywhere = value; }
int place(int *p) { return (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 4 * (to_private(p) != NULL); }

TEST {
    local int shared;
    local atomic_uint flags;
    int own, *any[] = { &own, &shared, target };
    for (int i = 0; i < 3; i++) put(any[i], i + 1);
    CHECK(own == 1 && shared == 2 && unset[1] == 3 && unset[2] == 0 && counter++ == 5 && counter == 6);
    CHECK(place(any[zero]) == 4 && place(any[zero + 1]) == 2 && place(any[zero + 2]) == 1);
    CHECK(*(local int *)any[1] == 2 && any[2] == target && ticket() == 100 && ticket() == 101);

    int expected = 9;
    atomic_init(&flags, 1);
    atomic_fetch_or_explicit(&flags, 6, memory_order_relaxed, memory_scope_work_group);
    CHECK(atomic_fetch_sub(&total, 3) == 2 && atomic_load(&flags) == 7);
    CHECK(!atomic_compare_exchange_strong(&total, &expected, 4) && expected == -1);
    CHECK(atomic_compare_exchange_strong(&total, &expected, 4) && atomic_exchange(&total, 0) == 4);
    CHECK(__OPENCL_C_VERSION__ == 200 && get_global_linear_id() == 0 && work_group_reduce_add(3) == 3);
}

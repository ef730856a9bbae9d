#define KERNEL(name) kernel void name(global int *out, write_only pipe int to, read_only pipe int from, write_only pipe long wide)
#define ENQUEUE(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, __VA_ARGS__)
#define FIRST if (get_global_id(0) > 0) return

KERNEL(past_the_reservation) {
    int x = 1;
    reserve_id_t id = reserve_write_pipe(to, 1);
    write_pipe(to, id, get_global_id(0) == 5, &x); // invalid-call
    commit_write_pipe(to, id);
}

KERNEL(committed_twice) {
    FIRST;
    reserve_id_t id = reserve_write_pipe(to, 2);
    commit_write_pipe(to, id);
    commit_write_pipe(to, id); // invalid-call
}

KERNEL(failed_reservation) {
    reserve_id_t id = reserve_read_pipe(from, 1 << 20);
    read_pipe(from, id, 0, out); // invalid-call
}

KERNEL(packet_too_large) {
    long x = 1;
    write_pipe(wide, &x); // invalid-call
}

KERNEL(unset_packet) {
    int x;
    write_pipe(to, &x); // uninitialised
}

KERNEL(packet_out_of_bounds) {
    write_pipe(to, out + get_global_id(0) + 1); // out-of-bounds
}

KERNEL(empty_pipe_sets_nothing) {
    int x;
    read_pipe(from, &x);
    out[get_global_id(0)] = x; // uninitialised
}

KERNEL(released_event) {
    clk_event_t event = create_user_event();
    release_event(event);
    set_user_event_status(event, CL_COMPLETE); // invalid-call
}

KERNEL(times_out_of_bounds) {
    FIRST;
    clk_event_t event;
    ENQUEUE(ndrange_1D(1), 0, NULL, &event, ^{});
    capture_event_profiling_info(event, CLK_PROFILING_COMMAND_EXEC_TIME, out + (1 << 24)); // out-of-bounds
}

KERNEL(child_out_of_bounds) {
    FIRST;
    global int *rest = out + 4;
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(61), ^{
        rest[get_global_id(0)] = 1; // out-of-bounds
    });
}

KERNEL(child_races_with_itself) {
    FIRST;
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(8, 8), ^(local void *room) {
        local int *tile = room;
        tile[0] = get_local_id(0); // data-race
    }, 4u);
}

KERNEL(children_race) {
    FIRST;
    for (int i = 0; i < 100; i++) enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{
        if (i == 0 || i == 99) out[3] += i; // command-race
    });
}

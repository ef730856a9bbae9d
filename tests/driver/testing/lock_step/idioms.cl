// Warp-synchronous code as programs have it. Each kernel runs as one group of two sub-groups of W items, and gives one
// number for each item. `out` has room for four for each, and starts as zeros.
#define KERNEL(name) kernel void name(global int *out)
#define IDS const int me = get_local_id(0) + get_local_size(0) * get_local_id(1), lane = me % W, first = me - lane

KERNEL(fold) {
    IDS;
    volatile local int part[2 * W];
    part[me] = me + 1;
    for (int step = W / 2; step > 0; step /= 2)
        if (lane < step) part[me] += part[me + step];
    out[me] = part[first];
}

KERNEL(plain_fold) {
    IDS;
    local int part[2 * W];
    part[me] = me + 1;
    for (int step = W / 2; step > 0; step /= 2)
        if (lane < step) part[me] += part[me + step];
    out[me] = part[first];
}

__attribute__((noinline)) int scan_of(volatile local int *sums, int lane, int value) {
    sums[lane] = value;
    for (int step = 1; step < W; step *= 2)
        if (lane >= step) sums[lane] += sums[lane - step];
    return sums[lane];
}

KERNEL(scan_in_a_helper) {
    IDS;
    local int sums[2 * W];
    out[me] = scan_of(sums + first, lane, scan_of(sums + first, lane, 1));
}

KERNEL(reverse_in_global_memory) {
    IDS;
    out[2 * W + me] = me;
    out[me] = out[2 * W + first + W - 1 - lane];
}

KERNEL(rotate_in_place) {
    IDS;
    volatile global int *ring = out + first;
    ring[lane] = lane;
    for (int turn = 0; turn < 3 + out[3 * W]; turn++) ring[lane] = ring[(lane + 1) % W];
}

KERNEL(sum_of_four) {
    IDS;
    local short costs[2 * W];
    local short *ours = costs + me / 4 * 4;
    ours[me & 3] = me;
    out[me] = ours[0] + ours[1] + ours[2] + ours[3];
}

KERNEL(counted_once) {
    IDS;
    out[first] += 1;
}

KERNEL(vote) {
    IDS;
    volatile local int any[2];
    int votes = 0;
    for (int round = 0; round < 4; round++) {
        any[me / W] = 0;
        if (me == round * (W / 2 + 3)) any[me / W] = 1;
        votes = 2 * votes + any[me / W];
    }
    out[me] = votes;
}

KERNEL(until_nothing_changes) {
    IDS;
    volatile local int label[2 * W], changed[2];
    label[me] = me;
    do {
        changed[me / W] = 0;
        int next = label[first + min(lane + 1, W - 1)];
        if (next > label[me]) label[me] = next, changed[me / W] = 1;
    } while (changed[me / W]);
    out[me] = label[me];
}

__attribute__((noinline)) void pass_on(volatile local int *label, int lane, volatile local int *changed) {
    *changed = 0;
    int next = label[max(lane - 1, 0)];
    if (next < label[lane]) label[lane] = next, *changed = 1;
}

KERNEL(until_a_helper_changes_nothing) {
    IDS;
    volatile local int label[2 * W], changed[2];
    label[me] = me;
    do {
        pass_on(label + first, lane, changed + me / W);
    } while (changed[me / W]);
    out[me] = label[me];
}

KERNEL(tagged_histogram) {
    IDS;
    volatile local uint bins[2 * W];
    uint count;
    bins[me] = 0;
    do {
        count = lane << 16 | (bins[first + lane % 3] & 0xffff) + 1;
        bins[first + lane % 3] = count;
    } while (bins[first + lane % 3] != count);
    out[me] = bins[me] & 0xffff;
}

KERNEL(queue_of_work) {
    IDS;
    volatile local int next[2];
    while (true) {
        if (lane == 0) next[me / W] = atomic_add(out + 3 * W, W);
        int start = next[me / W];
        if (start >= 2 * W) break;
        out[start + lane] += start + lane;
    }
}

KERNEL(search_then_exchange) {
    IDS;
    volatile local int keys[2 * W];
    keys[me] = 2 * lane;
    int at = 0;
    while (keys[first + at] < lane) at++;
    keys[me] = at;
    out[me] = keys[me ^ (W - 1)];
}

KERNEL(atomics_then_read) {
    IDS;
    volatile local int count[2];
    count[me / W] = 0;
    if (lane % 4 == 1) atomic_inc(count + me / W);
    out[me] = count[me / W];
}

KERNEL(after_branches) {
    IDS;
    volatile local int cell[2 * W];
    if (lane % 3 == 0) {
        int sum = 0;
        for (int trip = 0; trip < lane + out[3 * W]; trip++) sum += trip & 1;
        cell[me] = sum;
    } else {
        cell[me] = -lane;
    }
    out[me] = cell[me ^ (W - 1)];
}

KERNEL(lock_then_exchange) {
    IDS;
    volatile local int cell[2 * W];
    volatile local int lock, count[2];
    lock = count[me / W] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int round = 0; round < 2 + out[3 * W]; round++) {
        while (atomic_cmpxchg(&lock, 0, 1) != 0) {}
        count[me / W] += 1;
        mem_fence(CLK_LOCAL_MEM_FENCE);
        atomic_xchg(&lock, 0);
        cell[me] = me + round;
        out[me] += cell[me ^ (W - 1)] + count[me / W];
    }
}

KERNEL(ticket_lock) {
    IDS;
    volatile local int tickets[2], serving[2], total[2];
    tickets[me / W] = serving[me / W] = total[me / W] = 0;
    int mine = atomic_inc(tickets + me / W);
    while (serving[me / W] != mine) {}
    total[me / W] += lane;
    if (mine == W - 1) out[first] = total[me / W];
    serving[me / W] = mine + 1;
}

KERNEL(several_locks) {
    IDS;
    volatile local int locks[3], count[2];
    locks[lane % 3] = count[me / W] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int index = 0; index < 3 + out[3 * W]; index++)
        while (atomic_xchg(locks + index, 1)) {}
    count[me / W] += 2;
    for (int index = 0; index < 3 + out[3 * W]; index++) atomic_xchg(locks + index, 0);
    out[me] = count[me / W];
}

KERNEL(wait_then_exchange) {
    IDS;
    volatile local int flags[2], cell[2 * W];
    if (me < 2) flags[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me == 0) flags[0] = 7;
    while (!flags[0]) {}
    cell[me] = me;
    out[me] = cell[me ^ (W - 1)];
    flags[1] = 1;
}

KERNEL(flag_from_the_first_item) {
    IDS;
    volatile local int flag[2];
    flag[me / W] = 0;
    if (lane) while (!flag[me / W]) {}
    else flag[me / W] = 5;
    out[me] = flag[me / W];
}

KERNEL(unrolled_without_volatile) {
    IDS;
    local int part[4 * W];
    part[me] = 1;
    part[me + 2 * W] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < W) {
        part[me] += part[me + W];
        if (W == 64) part[me] += part[me + 32];
        part[me] += part[me + 16];
        part[me] += part[me + 8];
        part[me] += part[me + 4];
        part[me] += part[me + 2];
        part[me] += part[me + 1];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[me] = part[0];
}

// Without `volatile`, compilers keep an item's own store in a register.
KERNEL(own_store) {
    IDS;
    local int cell[2];
    cell[me / W] = me;
    out[me] = cell[me / W];
}

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void run(global const float *values, global float *sums) {
    local float partial[256];
    int id = get_local_id(0);
    partial[id] = values[get_global_id(0)];
    for (int span = 128; span > 0; span /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < span)
            partial[id] += partial[id + span];
    }
    if (id == 0)
        sums[get_group_id(0)] = partial[0];
}

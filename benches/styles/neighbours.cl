// size: (16384,), None
// args: out(f32, 4 * 16384), rand(f32, 4 * 16384), ints(u32, 32 * 16384, 16384), i32(32)
// Forces from a list of neighbours, whose positions lie anywhere.
kernel void run(global float4 *force, global const float4 *position, global const int *neighbours, int count) {
    int i = get_global_id(0);
    float4 own = position[i], sum = 0;
    for (int n = 0; n < count; n++) {
        float4 apart = own - position[neighbours[n * get_global_size(0) + i]];
        sum += apart / (dot(apart.xyz, apart.xyz) + 1);
    }
    force[i] = sum;
}

// size: (256, 256), None
// args: out(f32, 256 * 256), rand(f32, 4 * 64), i32(64)
// Rays through clouds: how much of each sphere they cross.
kernel void run(global float *out, global const float4 *spheres, int count) {
    float3 ray = normalize((float3)(get_global_id(0) / 256.0f, get_global_id(1) / 256.0f, 1));
    float light = 1;
    for (int i = 0; i < count; i++) {
        float3 centre = spheres[i].xyz + (float3)(0, 0, 1);
        float along = dot(centre, ray), inside = 0.05f * spheres[i].w + along * along - dot(centre, centre);
        if (inside > 0) light *= exp(-8 * inside);
    }
    out[get_global_id(1) * 256 + get_global_id(0)] = light;
}

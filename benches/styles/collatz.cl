// size: (65536,), None
// args: out(u32, 65536)
kernel void run(global uint *out) {
    uint steps = 0;
    for (ulong n = get_global_id(0) + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    out[get_global_id(0)] = steps;
}

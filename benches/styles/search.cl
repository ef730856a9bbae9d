// size: (128 * 1024,), None
// args: out(u32, 128 * 1024), ints(u32, 128 * 1024, 256 * 65536), ints(u32, 65536, 256), i32(65536)
// Binary search. The key at `i` is `256 * i + noise[i]`, and so ascending.
kernel void run(global int *out, global const uint *wanted, global const uint *noise, int n) {
    uint key = wanted[get_global_id(0)];
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (256 * middle + noise[middle] < key) low = middle + 1;
        else high = middle;
    }
    out[get_global_id(0)] = low;
}

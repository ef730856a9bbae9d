// size: (4096,), None
// args: out(u32, 4096), ints(u32, 4096 * 40, 4), ints(u32, 40, 4), i32(40)
kernel void run(global int *out, global const int *words, global const int *query, int length) {
    int row[65];
    global const int *word = words + get_global_id(0) * length;
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, diagonal + (word[j - 1] != query[i - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    out[get_global_id(0)] = row[length];
}

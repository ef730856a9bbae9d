// size: (65536,), None
// args: out(u32, 4 * 65536), ints(u32, 4 * 65536, 1 << 32), ints(u32, 64, 1 << 32)
// Rounds of a cipher that sends each byte through a table.
uint substitute(uint word, constant uchar *box) {
    return box[word & 255] | box[word >> 8 & 255] << 8 | box[word >> 16 & 255] << 16 | (uint)box[word >> 24] << 24;
}

kernel void run(global uint4 *out, global const uint4 *in, constant uchar *box) {
    uint4 s = in[get_global_id(0)];
    for (uint round = 0; round < 10; round++) {
        s = (uint4)(substitute(s.x, box), substitute(s.y, box), substitute(s.z, box), substitute(s.w, box));
        s = s.yzwx ^ rotate(s, (uint4)(8)) + round;
    }
    out[get_global_id(0)] = s;
}

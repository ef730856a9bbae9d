// size: (8192,), None
// args: out(u32, 8192), ints(u32, 8192 * 64, 1 << 32), ints(u32, 256, 1 << 32), i32(256)
// A table look-up for each byte of a message.
kernel void run(global uint *out, global const uchar *messages, constant uint *table, int length) {
    global const uchar *message = messages + get_global_id(0) * length;
    uint sum = ~0u;
    for (int i = 0; i < length; i++) sum = table[(sum ^ message[i]) & 255] ^ sum >> 8;
    out[get_global_id(0)] = ~sum;
}

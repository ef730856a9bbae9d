// Kernels that leave unset bytes in a buffer, pass them on, or use them. Each runs as one group of 16 work-items.
#define KERNEL(name) kernel void name(global Shape *to, global Shape *from)
#define G ((int)get_global_id(0))
#define WORDS(p) ((global uint *)(p))
typedef struct { char tag; long height; int width, padded_width; } Shape;
#define FILL(s) (s).tag = 1, (s).height = 2, (s).width = G

KERNEL(make) {
    Shape shape;
    FILL(shape);
    to[G] = shape;
}
KERNEL(make_some_whole) {
    Shape shape;
    local int widths[16];
    FILL(shape), widths[G] = G;
    if (G % 2) shape.padded_width = widths[G] + 3;
    to[G] = shape;
}
KERNEL(make_by_members) {
    Shape shape;
    FILL(shape);
    FILL(to[G]), to[G].padded_width = shape.padded_width;
}
KERNEL(make_by_words) {
    Shape shape;
    FILL(shape);
    for (int i = 0; i < 6; i++) WORDS(to + G)[i] = ((uint *)&shape)[i];
}
KERNEL(make_by_constant_words) {
    Shape shape;
    FILL(shape);
    ulong *words = (ulong *)&shape;
    global ulong *there = (global ulong *)(to + G);
    there[0] = words[0], there[1] = words[1], there[2] = words[2];
}
KERNEL(make_through_a_union) {
    union { Shape shape; uchar bytes[24]; } both;
    FILL(both.shape);
    for (int i = 0; i < 24; i++) ((global uchar *)(to + G))[i] = both.bytes[i];
}
KERNEL(make_asynchronously) {
    local Shape shapes[16];
    FILL(shapes[G]);
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t e = async_work_group_copy(WORDS(to), (local uint *)shapes, 16 * 6, 0);
    wait_group_events(1, &e);
}

KERNEL(pass_on) { to[G] = from[15 - G]; }
KERNEL(pass_on_through_words) {
    local uint words[16 * 6];
    for (int i = G; i < 16 * 6; i += 16) words[i] = WORDS(from)[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 6; i++) WORDS(to + G)[i] = words[6 * (15 - G) + i];
}
KERNEL(mend) { to[G].padded_width = 16; }
KERNEL(mend_atomically) { atomic_and(&to[G].padded_width, 0); }

KERNEL(use_the_rest) { to[G].height = from[G].tag + from[G].height * from[G].width; }
KERNEL(use_in_an_address) {
    WORDS(to)[6 * G + (from[G].padded_width & 1)] = 0; // uninitialised
}
KERNEL(use_as_a_result) {
    WORDS(to)[G] = from[G].padded_width; // uninitialised
}
KERNEL(use_at_once) {
    Shape shape;
    FILL(shape);
    to[G] = shape;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (to[15 - G].padded_width > 0) from[G].width = 1; // uninitialised
}
int padded_width_of(Shape *shape) { return shape->padded_width; }
KERNEL(give_an_unset_member) {
    Shape shape;
    FILL(shape);
    WORDS(to)[G] = padded_width_of(&shape); // uninitialised
}

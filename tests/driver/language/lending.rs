//! Private objects that are lent to functions which stay calls. Their layout must suit every function that sees them.

use crate::client::{output, run};

const ITEMS: usize = 53;
const FUNCTIONS: &str = "
    #define CALLED __attribute__((noinline))
    CALLED void fill(uint *p, uint n, uint seed) { for (uint i = 0; i < n; i++) p[i] = seed * 31 + i * i; }
    CALLED uint at(const uint *p, uint i) { return p[i]; }
    CALLED uint beyond(const uint *p, uint i) { return at(p + 2, i) + p[-1]; }
    CALLED uint store_and_load(uint *to, const uint *from, uint i) { to[i] = 7; return from[3]; }
    CALLED uint byte_at(const uint *p, uint i) { return ((const uchar *)p)[i]; }
    CALLED uint *pick(uint *a, uint *b, uint first) { return first ? a : b; }
    typedef struct { ulong wide[3]; uint count, narrow[3]; double real; } Mixed;
    CALLED void update(Mixed *m, uint i) { m->wide[i % 3] += (ulong)i << 40 | m->narrow[m->count++]; m->real *= 2; }";

/// What `fill` leaves at an index.
fn filled(seed: u32, index: u32) -> u32 {
    seed * 31 + index * index
}

/// Runs `body` for each `id`, with the array `a` filled from it, and compares what it leaves in `r`.
#[track_caller]
fn check(body: &str, expected: impl Fn(u32) -> u32) {
    let source = format!(
        "{FUNCTIONS}
        kernel void k(global uint *results) {{
            uint id = get_global_id(0), r = 0, a[12], b[12];
            fill(a, 12, id);
            {body}
            results[id] = r;
        }}"
    );
    let mut results = [0_u32; ITEMS];
    run(&source, ITEMS, [output(&mut results)]);
    assert_eq!(results, std::array::from_fn(|id| expected(id as u32)));
}

#[test]
fn callees_index_the_array_of_their_own_work_item() {
    check("r = at(a, 5) + at(a, id % 12) + a[id % 7];", |id| filled(id, 5) + filled(id, id % 12) + filled(id, id % 7));
    check("if (id % 3) r = beyond(a + 1 + id % 4, 3);", |id| {
        if id % 3 == 0 { 0 } else { filled(id, 6 + id % 4) + filled(id, id % 4) }
    });
    check("barrier(CLK_LOCAL_MEM_FENCE); r = at(a, id % 12);", |id| filled(id, id % 12));
}

#[test]
fn two_parameters_may_be_one_array() {
    check("r = store_and_load(a, a, id % 5);", |id| if id % 5 == 3 { 7 } else { filled(id, 3) });
}

#[test]
fn one_callee_serves_arrays_of_different_layouts() {
    check("fill(b, 12, id + 1); r = at(a, 4) + at(b, 4) + byte_at(b, 8);", |id| {
        filled(id, 4) + filled(id + 1, 4) + filled(id + 1, 2) % 256
    });
    check("fill(b, 12, 9); r = pick(a, b, id & 1)[6];", |id| filled(if id % 2 == 1 { id } else { 9 }, 6));
}

#[test]
fn a_struct_keeps_its_words_and_its_wider_members() {
    let body = "Mixed m = { { 1, 2, 3 }, id % 2, { a[0], a[1], a[2] }, id + 0.5 };
        update(&m, id);
        r = (m.wide[id % 3] >> 40) + (uint)m.wide[id % 3] + m.count + (uint)m.real;";
    check(body, |id| id + (id % 3 + 1 + filled(id, id % 2)) + (id % 2 + 1) + (2 * id + 1));
}

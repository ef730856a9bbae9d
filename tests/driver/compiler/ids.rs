//! What hot code concludes from the ids of work-items: which lanes agree, and which items have nothing to do.

use crate::client::{self, Range, input, output, stdout_of};

fn in_hot_code(test: impl Fn()) {
    stdout_of(&[("CRANECL_SHAPE", "0")], test);
}

#[test]
fn the_parts_of_an_id_follow_the_global_offset() {
    let source = "kernel void k(global uint *out) {
        uint id = get_global_id(0);
        out[get_global_id(0) - get_global_offset(0)] = id / 48 * 3 + id % 32 * 1000 + (id ^ 16);
    }";
    in_hot_code(|| {
        for offset in [0, 16, 5, (1 << 32) - 16] {
            let mut out = [0u32; 100];
            client::run(source, Range::new([100]).offset([offset]), [output(&mut out)]);
            let parts = |id: u32| (id / 48 * 3 + id % 32 * 1000).wrapping_add(id ^ 16);
            assert_eq!(out, std::array::from_fn(|item| parts((offset + item) as u32)), "{offset}");
        }
    });
}

#[test]
fn rows_keep_their_private_values_past_a_guard_that_cuts_them_short() {
    let source = "kernel void k(global int *out, global const int *in) {
        int x = get_local_id(0), y = get_local_id(1), width = in[0], height = in[1], own = in[2 + 64 * y + x];
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (x < width && y <= height) out[64 * y + x] = own;
    }";
    in_hot_code(|| {
        for (width, height) in [(9, 2), (0, 3), (64, -1), (i32::MIN, 1), (i32::MAX, i32::MAX)] {
            let (mut out, inputs): (_, Vec<i32>) = ([0; 256], [width, height].into_iter().chain(1..=256).collect());
            client::run(source, Range::new([64, 4]).local([64, 4]), [output(&mut out), input(&inputs)]);
            let own = |item: i32| if item % 64 < width && item / 64 <= height { item + 1 } else { 0 };
            assert_eq!(out, std::array::from_fn(|item| own(item as i32)), "{width} {height}");
        }
    });
}

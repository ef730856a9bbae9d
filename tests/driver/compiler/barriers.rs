//! Work-items that return before a barrier.

use crate::client::{Context, Range, output};

#[test]
fn a_sub_group_that_votes_to_return_stays_away_after_a_barrier() {
    let source = "kernel void k(global int *stayed) {
        if (sub_group_any(get_local_id(0) >= 32)) return;
        barrier(CLK_GLOBAL_MEM_FENCE);
        stayed[get_global_id(0)] = 1;
    }";
    let mut stayed = [0; 64];
    Context::new().build(source, "-cl-std=CL3.0").kernel("k").run(Range::new([64]).local([64]), [output(&mut stayed)]);
    assert_eq!(stayed[..], [[1; 32], [0; 32]].concat());
}

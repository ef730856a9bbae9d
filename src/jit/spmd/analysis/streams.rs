//! Counts the places of global memory along which a pass moves, as one over a struct of arrays does.

use rustc_hash::FxHashSet;

use super::uniformity::Uniformity;
use crate::ir::{Function, Op, Space};

/// About how many the prefetchers of a core follow, each within a page.
const MOST_FOLLOWED: usize = 24;
const PAGE: i32 = 4096;

pub fn has_many_streams(function: &Function, uniformity: &Uniformity) -> bool {
    let stream = |value| {
        let (Op::Load(access) | Op::Store(access)) = function.op(value) else { return None };
        let (pointer, bytes) = (function.args(value)[0], function.accessed_type(value).bytes());
        let is_stream = access.space == Space::Global && uniformity.steps(pointer).lane == Some(bytes.into());
        is_stream.then_some((pointer, access.offset / PAGE))
    };
    function.placed().filter_map(stream).collect::<FxHashSet<_>>().len() > MOST_FOLLOWED
}

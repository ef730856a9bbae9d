//! Where a work-item stands in the launch.

use smallvec::smallvec;

use super::Element;
use super::code::Code;
use super::expr::Expr;
use super::table::{Body, Builtin, SIZE, UINT, Unary};
use crate::ir::{Op, Query};

const fn per_dimension(name: &'static str, body: Unary) -> Builtin {
    Builtin::new(name, SIZE, &[UINT], Body::Unary(body))
}

pub const TABLE: &[Builtin] = &[
    Builtin::new("get_work_dim", UINT, &[], Body::Whole(|call| smallvec![query(call.code, Query::WorkDim)])),
    per_dimension("get_global_id", |dimension| in_dimension(dimension, Query::GlobalId, 0)),
    per_dimension("get_local_id", |dimension| in_dimension(dimension, Query::LocalId, 0)),
    per_dimension("get_group_id", |dimension| in_dimension(dimension, Query::GroupId, 0)),
    per_dimension("get_global_offset", |dimension| in_dimension(dimension, Query::GlobalOffset, 0)),
    per_dimension("get_global_size", |dimension| in_dimension(dimension, Query::GlobalSize, 1)),
    per_dimension("get_local_size", |dimension| in_dimension(dimension, Query::LocalSize, 1)),
    per_dimension("get_num_groups", |dimension| in_dimension(dimension, Query::GroupCount, 1)),
    per_dimension("get_enqueued_local_size", |dimension| in_dimension(dimension, Query::EnqueuedLocalSize, 1))
        .since(200),
    Builtin::new("get_global_linear_id", SIZE, &[], Body::Whole(|call| smallvec![global_linear_id(call.code)]))
        .since(200),
    Builtin::new("get_local_linear_id", SIZE, &[], Body::Whole(|call| smallvec![local_linear_id(call.code)]))
        .since(200),
];

pub fn query(code: &Code, query: Query) -> Expr<'_> {
    let is_narrow = matches!(query, Query::WorkDim | Query::MaxSubGroupSize | Query::SubGroupLocalId);
    code.emit(Op::Query(query), if is_narrow { Element::UInt } else { Element::ULong }, &[])
}

fn in_dimension(dimension: Expr, what: fn(u8) -> Query, beyond: u64) -> Expr {
    let code = dimension.code;
    match dimension.literal_bits() {
        Some(known @ 0..3) => query(code, what(known as u8)),
        _ => (0..3).fold(code.number(Element::ULong, beyond), |result, index| {
            result.unless(dimension.eq(i32::from(index)), query(code, what(index)))
        }),
    }
}

/// The position of `ids` among all ids, where the first dimension counts fastest.
pub fn linear<'c>(ids: &[Expr<'c>], size: fn(u8) -> Query) -> Expr<'c> {
    let last = ids.len() - 1;
    (0..last).rfold(ids[last], |outer, index| outer * query(outer.code, size(index as u8)) + ids[index])
}

fn global_linear_id(code: &Code) -> Expr<'_> {
    let ids = [0, 1, 2].map(|index| query(code, Query::GlobalId(index)) - query(code, Query::GlobalOffset(index)));
    linear(&ids, Query::GlobalSize)
}

pub fn local_linear_id(code: &Code) -> Expr<'_> {
    linear(&[0, 1, 2].map(|index| query(code, Query::LocalId(index))), Query::LocalSize)
}

/// The product of a size over all dimensions.
pub fn volume(code: &Code, size: fn(u8) -> Query) -> Expr<'_> {
    query(code, size(0)) * query(code, size(1)) * query(code, size(2))
}

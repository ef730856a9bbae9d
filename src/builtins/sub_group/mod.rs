//! Sub-groups: runs of consecutive work-items that execute in lock-step. The last of a group may be partial.
//!
//! The IR's operations take whichever work-items are there. A function that all must reach only adds a claim.

mod arithmetic;
mod ballot;
mod block;
mod shuffle;

use smallvec::smallvec;

use super::Element::UInt;
use super::code::Code;
use super::expr::{Expr, Exprs};
use super::table::{Body, Builtin, Call, UINT};
use super::work_item::{local_linear_id, query, volume};
use crate::ir::{self, Claim, Query, Scope};

const INTEL: &str = "cl_intel_subgroups";

const fn getter(name: &'static str, body: for<'c> fn(&Call<'c>) -> Exprs<'c>) -> Builtin {
    Builtin::new(name, UINT, &[], Body::Whole(body))
}

const GETTERS: &[Builtin] = &[
    getter("get_max_sub_group_size", |call| smallvec![full_size(call.code)]),
    getter("get_sub_group_size", |call| smallvec![size(call.code)]),
    getter("get_num_sub_groups", |call| smallvec![count(call.code, Query::LocalSize)]),
    getter("get_enqueued_num_sub_groups", |call| smallvec![count(call.code, Query::EnqueuedLocalSize)]),
    getter("get_sub_group_id", |call| smallvec![whole_sub_groups(local_linear_id(call.code).to(UInt))]),
    getter("get_sub_group_local_id", |call| smallvec![lane(call.code)]),
];

pub const TABLES: &[&[Builtin]] = &[
    GETTERS,
    arithmetic::UNIFORM,
    arithmetic::NARROW,
    arithmetic::NON_UNIFORM,
    arithmetic::CLUSTERED,
    ballot::TABLE,
    block::TABLE,
    shuffle::TABLE,
];

fn full_size(code: &Code) -> Expr<'_> {
    query(code, Query::MaxSubGroupSize)
}

fn whole_sub_groups(items: Expr) -> Expr {
    items >> full_size(items.code).unary(ir::Unary::Ctz)
}

fn count(code: &Code, group_size: fn(u8) -> Query) -> Expr<'_> {
    whole_sub_groups(volume(code, group_size).to(UInt) + (full_size(code) - 1))
}

fn lane(code: &Code) -> Expr<'_> {
    query(code, Query::SubGroupLocalId)
}

fn size(code: &Code) -> Expr<'_> {
    let first = local_linear_id(code).to(UInt) & -full_size(code);
    (volume(code, Query::LocalSize).to(UInt) - first).min(full_size(code))
}

/// The operand of a function that all of the sub-group must reach.
fn together(x: Expr) -> Expr {
    x.code.claim(Claim::Collective(Scope::SubGroup), &[]);
    x
}

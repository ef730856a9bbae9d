//! Votes, and the masks that have a bit for each work-item of a sub-group.
//!
//! No sub-group has more than 64 work-items, so a mask is the lower half of its `uint4`.

use smallvec::smallvec;

use super::shuffle::shuffle;
use super::{full_size, lane, together};
use crate::builtins::Element::{Bool, Int, UInt, ULong};
use crate::builtins::code::Code;
use crate::builtins::expr::{Expr, Exprs};
use crate::builtins::table::Slot::{self, Fixed};
use crate::builtins::table::elements::ALL;
use crate::builtins::table::{Body, Builtin, Call, INT, UINT, Unary};
use crate::ir::Unary::{Clz, Ctz, Popcount};
use crate::ir::{Claim, Op, Scope, SubGroupOp, UniformOperand};

const VOTE: &str = "cl_khr_subgroup_non_uniform_vote";
pub const BALLOT: &str = "cl_khr_subgroup_ballot";

const MASK: Slot = Fixed(UInt, 4);

const fn vote(name: &'static str, body: Unary) -> Builtin {
    Builtin::unary(name, &[Int], body).widths(&[1])
}

const fn on_masks(
    name: &'static str,
    result: Slot,
    params: &[Slot],
    body: for<'c> fn(&Call<'c>) -> Exprs<'c>,
) -> Builtin {
    Builtin::new(name, result, params, Body::Whole(body)).of(BALLOT)
}

pub const TABLE: &[Builtin] = &[
    vote("sub_group_all", |x| all(together(x))),
    vote("sub_group_any", |x| any(together(x))),
    vote("sub_group_non_uniform_all", all).of(VOTE),
    vote("sub_group_non_uniform_any", any).of(VOTE),
    Builtin::unary("sub_group_non_uniform_all_equal", ALL, |x| all(x.eq(first(x)))).giving(INT).widths(&[1]).of(VOTE),
    Builtin::new("sub_group_elect", INT, &[], Body::Whole(|call| smallvec![is_first(call.code)])).of(VOTE),
    Builtin::unary("sub_group_broadcast_first", ALL, first).widths(&[1]).of(BALLOT),
    on_masks("sub_group_ballot", MASK, &[INT], |call| words(ballot(call.scalar(0).ne(0)))),
    on_masks("sub_group_inverse_ballot", INT, &[MASK], own_bit),
    on_masks("sub_group_ballot_bit_extract", INT, &[MASK, UINT], |call| smallvec![bit(call, call.scalar(1))]),
    on_masks("sub_group_ballot_bit_count", UINT, &[MASK], |call| count(call, members(call.code))),
    on_masks("sub_group_ballot_inclusive_scan", UINT, &[MASK], |call| count(call, up_to_own(call.code))),
    on_masks("sub_group_ballot_exclusive_scan", UINT, &[MASK], |call| count(call, below_own(call.code))),
    on_masks("sub_group_ballot_find_lsb", UINT, &[MASK], |call| smallvec![given(call).unary(Ctz)]),
    on_masks("sub_group_ballot_find_msb", UINT, &[MASK], |call| smallvec![given(call).unary(Clz) ^ 63]),
    on_masks("get_sub_group_eq_mask", MASK, &[], |call| words(own(call.code))),
    on_masks("get_sub_group_ge_mask", MASK, &[], |call| words(members(call.code) & !below_own(call.code))),
    on_masks("get_sub_group_gt_mask", MASK, &[], |call| words(members(call.code) & !up_to_own(call.code))),
    on_masks("get_sub_group_le_mask", MASK, &[], |call| words(up_to_own(call.code))),
    on_masks("get_sub_group_lt_mask", MASK, &[], |call| words(below_own(call.code))),
];

fn ballot(condition: Expr) -> Expr {
    condition.code.emit(Op::SubGroup(SubGroupOp::Ballot), ULong, &[condition])
}

fn all(x: Expr) -> Expr {
    ballot(!x.to(Bool)).eq(0)
}

fn any(x: Expr) -> Expr {
    ballot(x.to(Bool)).ne(0)
}

/// The least id of the work-items that are here.
fn leader(code: &Code) -> Expr<'_> {
    ballot(code.number(Bool, 1)).unary(Ctz).to(UInt)
}

pub fn is_first(code: &Code) -> Expr<'_> {
    lane(code).eq(leader(code))
}

fn first(x: Expr) -> Expr {
    shuffle(x, leader(x.code))
}

fn own(code: &Code) -> Expr<'_> {
    code.number(ULong, 1) << lane(code).to(ULong)
}

fn below_own(code: &Code) -> Expr<'_> {
    own(code) - 1
}

fn up_to_own(code: &Code) -> Expr<'_> {
    (own(code) << 1) - 1
}

/// The bits of a full sub-group.
fn members(code: &Code) -> Expr<'_> {
    code.number(ULong, -1) >> -full_size(code).to(ULong)
}

fn words(mask: Expr) -> Exprs {
    let zero = mask.code.number(UInt, 0);
    smallvec![mask.to(UInt), (mask >> 32).to(UInt), zero, zero]
}

/// The mask that is a call's first argument, without the bits that stand for no work-item.
fn given<'c>(call: &Call<'c>) -> Expr<'c> {
    let [low, high] = [0, 1].map(|word| call.args[0][word].to(ULong));
    (high << 32 | low) & members(call.code)
}

/// Counts each word apart, so that the work stays in 32-bit lanes and the upper word mostly folds away.
fn count<'c>(call: &Call<'c>, among: Expr<'c>) -> Exprs<'c> {
    let among = words(among);
    let [low, high] = [0, 1].map(|word| (call.args[0][word] & among[word]).unary(Popcount));
    smallvec![low + high.unless(full_size(call.code).le(32), 0)]
}

fn bit<'c>(call: &Call<'c>, index: Expr<'c>) -> Expr<'c> {
    let is_high = index.ge(32) & full_size(call.code).gt(32);
    (is_high.select(call.args[0][1], call.args[0][0]) >> index) & 1
}

fn own_bit<'c>(call: &Call<'c>) -> Exprs<'c> {
    call.code.claim(Claim::Uniform(Scope::SubGroup, UniformOperand::Ballot), &[given(call)]);
    smallvec![bit(call, lane(call.code))]
}

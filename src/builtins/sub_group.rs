//! Sub-groups: runs of consecutive work-items that execute in lock-step. The last of a group may be partial.

use smallvec::smallvec;

use super::Element::{Int, UInt, ULong};
use super::code::Code;
use super::collective::{Combine, Scan, with_collectives};
use super::expr::{Expr, Exprs};
use super::table::Slot::{self, Gen};
use super::table::elements::ALL;
use super::table::{Binary, Body, Builtin, Call, INT, UINT, Unary};
use super::work_item::{local_linear_id, query, volume};
use crate::ir::{self, Claim, Op, Query, Scope, SubGroupOp, UniformOperand};

/// No sub-group is larger: a ballot has this many bits.
const LARGEST: u32 = u64::BITS;

const SHUFFLE: &str = "cl_khr_subgroup_shuffle";
const RELATIVE: &str = "cl_khr_subgroup_shuffle_relative";
const ROTATE: &str = "cl_khr_subgroup_rotate";

const fn collective(name: &'static str, body: Unary) -> Builtin {
    Builtin::unary(name, ALL, body).widths(&[1])
}

const fn exchange(name: &'static str, second: Slot, body: Binary) -> Builtin {
    Builtin::binary(name, ALL, body).taking(&[Gen, second])
}

const fn getter(name: &'static str, body: for<'c> fn(&Call<'c>) -> Exprs<'c>) -> Builtin {
    Builtin::new(name, UINT, &[], Body::Whole(body))
}

pub const TABLE: &[Builtin] = with_collectives! {
    "sub_group", collective, reduce, scan;
    getter("get_max_sub_group_size", |call| smallvec![full_size(call.code)]),
    getter("get_sub_group_size", |call| smallvec![size(call.code)]),
    getter("get_num_sub_groups", |call| smallvec![count(call.code, Query::LocalSize)]),
    getter("get_enqueued_num_sub_groups", |call| smallvec![count(call.code, Query::EnqueuedLocalSize)]),
    getter("get_sub_group_id", |call| smallvec![whole_sub_groups(local_linear_id(call.code).to(UInt))]),
    getter("get_sub_group_local_id", |call| smallvec![lane(call.code)]),
    collective("sub_group_all", |x| ballot(x.eq(0)).eq(0)).over(&[Int]).widths(&[1]),
    collective("sub_group_any", |x| ballot(x.ne(0)).ne(0)).over(&[Int]).widths(&[1]),
    exchange("sub_group_broadcast", UINT, broadcast),
    exchange("sub_group_shuffle", UINT, |x, source| take(x, source, Claim::Shuffled)).of(SHUFFLE),
    exchange("sub_group_shuffle_xor", UINT, |x, mask| take(x, lane(x.code) ^ mask, Claim::Shuffled)).of(SHUFFLE),
    exchange("sub_group_shuffle_up", UINT, |x, delta| take(x, lane(x.code) - delta, Claim::Shifted)).of(RELATIVE),
    exchange("sub_group_shuffle_down", UINT, |x, delta| take(x, lane(x.code) + delta, Claim::Shifted)).of(RELATIVE),
    exchange("sub_group_rotate", INT, rotate).of(ROTATE),
    Builtin::ternary("sub_group_clustered_rotate", ALL, clustered_rotate).taking(&[Gen, INT, UINT]).of(ROTATE),
};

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
    local_linear_id(code).to(UInt) & (full_size(code) - 1)
}

fn size(code: &Code) -> Expr<'_> {
    let first = local_linear_id(code).to(UInt) & -full_size(code);
    (volume(code, Query::LocalSize).to(UInt) - first).min(full_size(code))
}

fn ballot(condition: Expr) -> Expr {
    condition.code.claim(Claim::Collective(Scope::SubGroup), &[]);
    condition.code.emit(Op::SubGroup(SubGroupOp::Ballot), ULong, &[condition])
}

fn shuffle<'c>(x: Expr<'c>, source: Expr<'c>) -> Expr<'c> {
    x.code.emit(Op::SubGroup(SubGroupOp::Shuffle), x.element(), &[x, source])
}

/// A shuffle that the program has asked for, whose source may not be there.
fn take<'c>(x: Expr<'c>, source: Expr<'c>, claim: Claim) -> Expr<'c> {
    let taken = shuffle(x, source);
    x.code.claim(claim, &[taken, source]);
    taken
}

fn broadcast<'c>(x: Expr<'c>, source: Expr<'c>) -> Expr<'c> {
    x.code.claim(Claim::Collective(Scope::SubGroup), &[]);
    x.code.claim(Claim::Uniform(Scope::SubGroup, UniformOperand::Source), &[source]);
    take(x, source, Claim::Shuffled)
}

fn rotate<'c>(x: Expr<'c>, delta: Expr<'c>) -> Expr<'c> {
    let source = lane(x.code) + delta;
    let (within, taken) = (source & (full_size(x.code) - 1), shuffle(x, source));
    x.code.claim(Claim::Shuffled, &[taken, within]);
    x.code.claim(Claim::Uniform(Scope::SubGroup, UniformOperand::Distance), &[delta]);
    taken
}

fn clustered_rotate<'c>(x: Expr<'c>, delta: Expr<'c>, cluster_size: Expr<'c>) -> Expr<'c> {
    let lane = lane(x.code);
    x.code.claim(Claim::Uniform(Scope::SubGroup, UniformOperand::Distance), &[delta]);
    take(x, (lane & -cluster_size) | ((lane + delta) & (cluster_size - 1)), Claim::Shuffled)
}

/// Each round doubles the run of predecessors that a value covers. No work-item reads from a later one, so a
/// partial sub-group needs no care.
fn scan(x: Expr, combine: Combine, scan: Scan) -> Expr {
    x.code.claim(Claim::Collective(Scope::SubGroup), &[]);
    let lane = lane(x.code);
    let inclusive = (0..LARGEST.ilog2()).fold(x, |x, round| {
        let distance = 1_u32 << round;
        x.unless(lane.ge(distance), combine.apply(shuffle(x, lane - distance), x))
    });
    match scan {
        Scan::Inclusive => inclusive,
        Scan::Exclusive => shuffle(inclusive, lane - 1).unless(lane.eq(0), combine.identity(x)),
    }
}

fn reduce(x: Expr, combine: Combine) -> Expr {
    shuffle(scan(x, combine, Scan::Inclusive), size(x.code) - 1)
}

//! The functions by which a work-item takes a value from another of its sub-group.

use super::ballot::BALLOT;
use super::{INTEL, full_size, lane, together};
use crate::builtins::Element::{Char, Short, UChar, UShort};
use crate::builtins::expr::Expr;
use crate::builtins::table::Slot::{self, Gen};
use crate::builtins::table::elements::ALL;
use crate::builtins::table::{Binary, Builtin, INT, Ternary, UINT};
use crate::ir::{Claim, Op, Scope, SubGroupOp, UniformOperand};

const SHUFFLE: &str = "cl_khr_subgroup_shuffle";
const RELATIVE: &str = "cl_khr_subgroup_shuffle_relative";
const ROTATE: &str = "cl_khr_subgroup_rotate";

const fn exchange(name: &'static str, second: Slot, body: Binary) -> Builtin {
    Builtin::binary(name, ALL, body).taking(&[Gen, second])
}

const fn window(name: &'static str, body: Ternary) -> Builtin {
    Builtin::ternary(name, ALL, body).taking(&[Gen, Gen, UINT]).of(INTEL)
}

const BROADCAST: Builtin = exchange("sub_group_broadcast", UINT, |x, source| broadcast(together(x), source));
const BY_INDEX: Builtin = exchange("", UINT, |x, source| take(x, source, Claim::Shuffled));
const BY_XOR: Builtin = exchange("", UINT, |x, mask| take(x, lane(x.code) ^ mask, Claim::Shuffled));

pub const TABLE: &[Builtin] = &[
    BROADCAST,
    BROADCAST.named("intel_sub_group_broadcast").over(&[Char, UChar, Short, UShort]).widths(&[1]).of(INTEL),
    exchange("sub_group_non_uniform_broadcast", UINT, broadcast).of(BALLOT),
    BY_INDEX.named("sub_group_shuffle").of(SHUFFLE),
    BY_INDEX.named("intel_sub_group_shuffle").of(INTEL),
    BY_XOR.named("sub_group_shuffle_xor").of(SHUFFLE),
    BY_XOR.named("intel_sub_group_shuffle_xor").of(INTEL),
    exchange("sub_group_shuffle_up", UINT, |x, delta| take(x, lane(x.code) - delta, Claim::Shifted)).of(RELATIVE),
    exchange("sub_group_shuffle_down", UINT, |x, delta| take(x, lane(x.code) + delta, Claim::Shifted)).of(RELATIVE),
    window("intel_sub_group_shuffle_up", |previous, current, delta| {
        take_from_two([previous, current], full_size(delta.code) + lane(delta.code) - delta)
    }),
    window("intel_sub_group_shuffle_down", |current, next, delta| {
        take_from_two([current, next], lane(delta.code) + delta)
    }),
    exchange("sub_group_rotate", INT, rotate).of(ROTATE),
    Builtin::ternary("sub_group_clustered_rotate", ALL, clustered_rotate).taking(&[Gen, INT, UINT]).of(ROTATE),
];

pub fn shuffle<'c>(x: Expr<'c>, source: Expr<'c>) -> Expr<'c> {
    x.code.emit(Op::SubGroup(SubGroupOp::Shuffle), x.element(), &[x, source])
}

/// A shuffle that the program has asked for, whose source may not be there.
fn take<'c>(x: Expr<'c>, source: Expr<'c>, claim: Claim) -> Expr<'c> {
    let taken = shuffle(x, source);
    x.code.claim(claim, &[taken, source]);
    taken
}

/// Counts through the first values of all work-items, and then through the second ones.
fn take_from_two<'c>([first, second]: [Expr<'c>; 2], index: Expr<'c>) -> Expr<'c> {
    let size = full_size(index.code);
    index.lt(size).select(take(first, index, Claim::Shifted), take(second, index - size, Claim::Shifted))
}

fn broadcast<'c>(x: Expr<'c>, source: Expr<'c>) -> Expr<'c> {
    x.code.claim(Claim::Uniform(Scope::SubGroup, UniformOperand::Source), &[source]);
    take(x, source, Claim::Shuffled)
}

fn rotate<'c>(x: Expr<'c>, delta: Expr<'c>) -> Expr<'c> {
    x.code.claim(Claim::Uniform(Scope::SubGroup, UniformOperand::Distance), &[delta]);
    take(x, (lane(x.code) + delta) & (full_size(x.code) - 1), Claim::Shuffled)
}

fn clustered_rotate<'c>(x: Expr<'c>, delta: Expr<'c>, cluster_size: Expr<'c>) -> Expr<'c> {
    let lane = lane(x.code);
    x.code.claim(Claim::Uniform(Scope::SubGroup, UniformOperand::Distance), &[delta]);
    x.code.claim(Claim::Cluster, &[cluster_size]);
    take(x, (lane & -cluster_size) | ((lane + delta) & (cluster_size - 1)), Claim::Shuffled)
}

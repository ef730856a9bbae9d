//! Reductions and scans over a sub-group, over those of its work-items that are there, and over clusters of it.

use super::ballot::is_first;
use super::{INTEL, together};
use crate::builtins::Element::{Char, Short, UChar, UShort};
use crate::builtins::collective::{Combine, Scan, collectives};
use crate::builtins::expr::Expr;
use crate::builtins::table::Slot::Gen;
use crate::builtins::table::elements::ALL;
use crate::builtins::table::{Builtin, UINT, Unary};
use crate::ir::{Claim, Op, SubGroupOp};

const fn core(name: &'static str, combine: Combine, body: Unary) -> Builtin {
    Builtin::unary(name, combine.elements(ALL), body).widths(&[1])
}

const fn narrow(name: &'static str, _: Combine, body: Unary) -> Builtin {
    Builtin::unary(name, &[Char, UChar, Short, UShort], body).widths(&[1]).of(INTEL)
}

const fn non_uniform(name: &'static str, combine: Combine, body: Unary) -> Builtin {
    core(name, combine, body).of("cl_khr_subgroup_non_uniform_arithmetic")
}

pub const UNIFORM: &[Builtin] =
    collectives!("sub_group", core, reduce_all, scan_all; "add" => Add, "min" => Min, "max" => Max);

pub const NARROW: &[Builtin] =
    collectives!("intel_sub_group", narrow, reduce_all, scan_all; "add" => Add, "min" => Min, "max" => Max);

macro_rules! for_each_operation {
    ($($name:literal => $combine:ident),*) => {
        pub const NON_UNIFORM: &[Builtin] =
            collectives!("sub_group_non_uniform", non_uniform, reduce, scan; $($name => $combine),*);

        pub const CLUSTERED: &[Builtin] = &[$(
            Builtin::binary(concat!("sub_group_clustered_reduce_", $name), Combine::$combine.elements(ALL), |x, size| {
                reduce_cluster(x, size, Combine::$combine)
            })
            .taking(&[Gen, UINT])
            .widths(&[1])
            .of("cl_khr_subgroup_clustered_reduce"),
        )*];
    };
}

for_each_operation! {
    "add" => Add, "mul" => Mul, "min" => Min, "max" => Max, "and" => And, "or" => Or, "xor" => Xor,
    "logical_and" => LogicalAnd, "logical_or" => LogicalOr, "logical_xor" => LogicalXor
}

fn reduce(x: Expr, combine: Combine) -> Expr {
    x.code.emit(Op::SubGroup(SubGroupOp::Reduce(combine.binary(x))), x.element(), &[combine.operand(x)])
}

fn reduce_cluster<'c>(x: Expr<'c>, size: Expr<'c>, combine: Combine) -> Expr<'c> {
    x.code.claim(Claim::Cluster, &[size]);
    x.code.emit(Op::SubGroup(SubGroupOp::Reduce(combine.binary(x))), x.element(), &[combine.operand(x), size])
}

fn scan(x: Expr, combine: Combine, scan: Scan) -> Expr {
    let op = if scan == Scan::Inclusive { SubGroupOp::InclusiveScan } else { SubGroupOp::ExclusiveScan };
    let (binary, identity) = (combine.binary(x), combine.identity(x));
    let scanned = x.code.emit(Op::SubGroup(op(binary)), x.element(), &[combine.operand(x)]);
    if scan == Scan::Exclusive && identity.literal_bits() != binary.neutral(x.ty) {
        return scanned.unless(is_first(x.code), identity);
    }
    scanned
}

fn reduce_all(x: Expr, combine: Combine) -> Expr {
    reduce(together(x), combine)
}

fn scan_all(x: Expr, combine: Combine, kind: Scan) -> Expr {
    scan(together(x), combine, kind)
}

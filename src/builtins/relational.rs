//! The relational functions, and the selections.

use smallvec::smallvec;

use super::Element::{Char, Int, Long, Short};
use super::expr::{Expr, Exprs};
use super::table::Slot::{Gen, Signed, Truth, Unsigned};
use super::table::elements::{ALL, FLOATS};
use super::table::{Binary, Body, Builtin, Call, INT, Unary};

const fn test(name: &'static str, body: Unary) -> Builtin {
    Builtin::unary(name, FLOATS, body).giving(Truth)
}

const fn comparison(name: &'static str, body: Binary) -> Builtin {
    Builtin::binary(name, FLOATS, body).giving(Truth)
}

const SELECT: Builtin = Builtin::new("select", Gen, &[Gen, Gen, Signed], Body::Whole(select)).over(ALL);

pub const TABLE: &[Builtin] = &[
    comparison("isequal", |x, y| x.eq(y)),
    comparison("isnotequal", |x, y| x.ne(y)),
    comparison("isgreater", |x, y| x.gt(y)),
    comparison("isgreaterequal", |x, y| x.ge(y)),
    comparison("isless", |x, y| x.lt(y)),
    comparison("islessequal", |x, y| x.le(y)),
    comparison("islessgreater", |x, y| x.lt(y) | x.gt(y)),
    comparison("isordered", |x, y| !x.unordered(y)),
    comparison("isunordered", |x, y| x.unordered(y)),
    test("isfinite", |x| x.is_finite()),
    test("isinf", |x| x.is_infinite()),
    test("isnan", |x| x.is_nan()),
    test("isnormal", |x| !x.abs().is_not_positive_normal()),
    test("signbit", |x| x.is_negative()),
    Builtin::new("any", INT, &[Gen], Body::Whole(|call| top_bit(call, |a, b| a | b))).over(&[Char, Short, Int, Long]),
    Builtin::new("all", INT, &[Gen], Body::Whole(|call| top_bit(call, |a, b| a & b))).over(&[Char, Short, Int, Long]),
    Builtin::ternary("bitselect", ALL, bitselect),
    SELECT,
    SELECT.taking(&[Gen, Gen, Unsigned]),
];

fn top_bit<'c>(call: &Call<'c>, combine: Binary) -> Exprs<'c> {
    smallvec![call.args[0][1..].iter().copied().fold(call.scalar(0), combine).lt(0)]
}

fn bitselect<'c>(if_clear: Expr<'c>, if_set: Expr<'c>, mask: Expr<'c>) -> Expr<'c> {
    let [a, b, mask] = [if_clear, if_set, mask].map(Expr::unsigned);
    (a ^ ((a ^ b) & mask)).reinterpret(if_clear.element())
}

/// A scalar condition holds if it is not zero, and a component of a vector if its top bit is set.
fn select<'c>(call: &Call<'c>) -> Exprs<'c> {
    let holds = |condition: Expr<'c>| if call.generic.width == 1 { condition.ne(0) } else { condition.is_negative() };
    let component = |index: usize| holds(call.args[2][index]).select(call.args[1][index], call.args[0][index]);
    (0..call.generic.width.into()).map(component).collect()
}

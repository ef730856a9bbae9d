//! Integer functions, with the extended bit operations and the integer dot products.

use smallvec::smallvec;

use super::Dialect;
use super::Element::{self, Char, Int, Short, UChar, UInt, UShort};
use super::code::Code;
use super::conversion::saturate;
use super::expr::{Expr, Exprs};
use super::table::Slot::{Doubled, Fixed, Gen, Signed, Unsigned};
use super::table::elements::INTEGERS;
use super::table::{Body, Builtin, Call, SCALAR, UINT};
use crate::ir::{Binary, Builder, Module, Unary, Value};

const MIN: Builtin = Builtin::binary("min", INTEGERS, |x, y| x.min(y));
const MAX: Builtin = Builtin::binary("max", INTEGERS, |x, y| x.max(y));
const CLAMP: Builtin = Builtin::ternary("clamp", INTEGERS, |x, low, high| x.max(low).min(high));

const BIT_OPS: &str = "cl_khr_extended_bit_ops";
const DOT_PRODUCT: &str = "cl_khr_integer_dot_product";

const fn dot_result(a: Element, b: Element) -> Element {
    if matches!((a, b), (UChar, UChar)) { UInt } else { Int }
}

const fn dot(a: Element, b: Element) -> Builtin {
    let body = Body::Whole(|call| dot_product(call, &call.args[0], &call.args[1]));
    Builtin::new("dot", Fixed(dot_result(a, b), 1), &[Fixed(a, 4), Fixed(b, 4)], body)
}

const fn dot_acc_sat(a: Element, b: Element) -> Builtin {
    dot(a, b).named("dot_acc_sat").taking(&[Fixed(a, 4), Fixed(b, 4), Fixed(dot_result(a, b), 1)]).of(DOT_PRODUCT)
}

const fn packed_dot<const A_SIGNED: bool, const B_SIGNED: bool>(name: &'static str, accumulates: bool) -> Builtin {
    let result = Fixed(Element::integer(32, A_SIGNED || B_SIGNED), 1);
    let body =
        Body::Whole(|call| dot_product(call, &unpack(call.scalar(0), A_SIGNED), &unpack(call.scalar(1), B_SIGNED)));
    Builtin::new(name, result, [UINT, UINT, result].split_at(2 + accumulates as usize).0, body).of(DOT_PRODUCT)
}

pub const TABLE: &[Builtin] = &[
    Builtin::unary("abs", INTEGERS, |x| x.abs()).giving(Unsigned),
    Builtin::binary("abs_diff", INTEGERS, |x, y| x.max(y) - x.min(y)).giving(Unsigned),
    Builtin::binary("add_sat", INTEGERS, add_sat),
    Builtin::binary("sub_sat", INTEGERS, sub_sat),
    Builtin::binary("hadd", INTEGERS, |x, y| (x & y) + ((x ^ y) >> 1)),
    Builtin::binary("rhadd", INTEGERS, |x, y| (x | y) - ((x ^ y) >> 1)),
    MIN,
    MIN.taking(&[Gen, SCALAR]),
    MAX,
    MAX.taking(&[Gen, SCALAR]),
    CLAMP,
    CLAMP.taking(&[Gen, SCALAR, SCALAR]),
    Builtin::unary("clz", INTEGERS, |x| x.unary(Unary::Clz)),
    Builtin::unary("ctz", INTEGERS, |x| x.unary(Unary::Ctz)).since(200),
    Builtin::unary("popcount", INTEGERS, |x| x.unary(Unary::Popcount)),
    Builtin::binary("rotate", INTEGERS, |x, count| x.binary(Binary::Rotl, count)),
    Builtin::binary("mul_hi", INTEGERS, mul_hi),
    Builtin::ternary("mad_hi", INTEGERS, |a, b, c| mul_hi(a, b) + c),
    Builtin::ternary("mad_sat", INTEGERS, mad_sat).shared(),
    Builtin::binary("mul24", &[Int, UInt], |x, y| x * y),
    Builtin::ternary("mad24", &[Int, UInt], |x, y, z| x * y + z),
    Builtin::binary("upsample", &[Char, UChar, Short, UShort, Int, UInt], upsample)
        .taking(&[Gen, Unsigned])
        .giving(Doubled),
    Builtin::new("bitfield_insert", Gen, &[Gen, Gen, UINT, UINT], Body::Many(bitfield_insert))
        .over(INTEGERS)
        .of(BIT_OPS),
    Builtin::ternary("bitfield_extract_signed", INTEGERS, |x, offset, count| bitfield(x.signed(), offset, count))
        .taking(&[Gen, UINT, UINT])
        .giving(Signed)
        .of(BIT_OPS),
    Builtin::ternary("bitfield_extract_unsigned", INTEGERS, |x, offset, count| bitfield(x.unsigned(), offset, count))
        .taking(&[Gen, UINT, UINT])
        .giving(Unsigned)
        .of(BIT_OPS),
    Builtin::unary("bit_reverse", INTEGERS, bit_reverse).shared().of(BIT_OPS),
    dot(UChar, UChar),
    dot(Char, Char),
    dot(UChar, Char),
    dot(Char, UChar),
    dot_acc_sat(UChar, UChar),
    dot_acc_sat(Char, Char),
    dot_acc_sat(UChar, Char),
    dot_acc_sat(Char, UChar),
    packed_dot::<false, false>("dot_4x8packed_uu_uint", false),
    packed_dot::<true, true>("dot_4x8packed_ss_int", false),
    packed_dot::<false, true>("dot_4x8packed_us_int", false),
    packed_dot::<true, false>("dot_4x8packed_su_int", false),
    packed_dot::<false, false>("dot_acc_sat_4x8packed_uu_uint", true),
    packed_dot::<true, true>("dot_acc_sat_4x8packed_ss_int", true),
    packed_dot::<false, true>("dot_acc_sat_4x8packed_us_int", true),
    packed_dot::<true, false>("dot_acc_sat_4x8packed_su_int", true),
];

fn doubled(x: Expr) -> Element {
    Element::integer(2 * x.ty.bits(), x.is_signed)
}

/// The end of a signed range on the side of `x`.
fn limit_towards(x: Expr) -> Expr {
    (x >> (x.ty.bits() - 1)) ^ (x.ty.all_ones() >> 1)
}

fn add_sat<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    if !x.is_signed {
        return x.min(!y) + y;
    }
    let sum = x + y;
    sum.unless(((sum ^ x) & (sum ^ y)).lt(0), limit_towards(x))
}

fn sub_sat<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    if !x.is_signed {
        return x.max(y) - y;
    }
    let difference = x - y;
    difference.unless(((x ^ y) & (x ^ difference)).lt(0), limit_towards(x))
}

fn mul_hi<'c>(x: Expr<'c>, y: Expr<'c>) -> Expr<'c> {
    x.binary(if x.is_signed { Binary::SMulHi } else { Binary::UMulHi }, y)
}

fn mad_sat<'c>(a: Expr<'c>, b: Expr<'c>, c: Expr<'c>) -> Expr<'c> {
    let bits = a.ty.bits();
    if bits < 32 {
        let wide = doubled(a);
        return saturate(a.to(wide) * b.to(wide) + c.to(wide), a.element());
    }
    let low = a * b + c;
    let high = mul_hi(a, b) + low.unsigned().lt(c).to(a.element());
    if !a.is_signed {
        return low.unless(high.ne(0), -1);
    }
    let high = high + (c >> (bits - 1));
    low.unless(high.ne(low >> (bits - 1)), limit_towards(high))
}

fn upsample<'c>(high: Expr<'c>, low: Expr<'c>) -> Expr<'c> {
    (high.to(doubled(high)) << high.ty.bits()) | low.to(doubled(high))
}

fn bitfield_insert<'c>(args: &[Expr<'c>]) -> Expr<'c> {
    let [base, insert, offset, count] = [0, 1, 2, 3].map(|index| args[index].to(args[0].element()).unsigned());
    // Shifts count modulo the width, so `-count` is the width less `count`.
    let mask = ((base.like(-1) >> -count) << offset).unless(count.eq(0), 0);
    base ^ ((base ^ (insert << offset)) & mask)
}

fn bitfield<'c>(base: Expr<'c>, offset: Expr<'c>, count: Expr<'c>) -> Expr<'c> {
    let [offset, count] = [offset, count].map(|bits| bits.to(base.element()));
    ((base << -(offset + count)) >> -count).unless(count.eq(0), 0)
}

fn bit_reverse(x: Expr) -> Expr {
    let half = x.ty.bits() / 2;
    (0..half.ilog2()).fold(x.unsigned().binary(Binary::Rotl, half), |x, level| {
        let distance = 1_u32 << level;
        let lower_of_each_pair = u64::MAX / ((1 << distance) + 1);
        ((x & lower_of_each_pair) << distance) | ((x >> distance) & lower_of_each_pair)
    })
}

fn unpack(word: Expr, is_signed: bool) -> [Expr; 4] {
    [0, 8, 16, 24].map(|shift| if is_signed { (word.signed() << (24 - shift)) >> 24 } else { (word >> shift) & 0xff })
}

/// Adds the third argument, if there is one.
fn dot_product<'c>(call: &Call<'c>, a: &[Expr<'c>], b: &[Expr<'c>]) -> Exprs<'c> {
    smallvec![sum_of_products(a, b, Call::element_of(call.result), call.args.get(2).map(|accumulator| accumulator[0]))]
}

/// Only the addition of the accumulator saturates.
fn sum_of_products<'c>(a: &[Expr<'c>], b: &[Expr<'c>], result: Element, accumulator: Option<Expr<'c>>) -> Expr<'c> {
    let product = |index: usize| a[index].to(result) * b[index].to(result);
    let sum = (1..a.len()).fold(product(0), |sum, index| sum + product(index));
    accumulator.map_or(sum, |accumulator| add_sat(sum, accumulator))
}

/// The dot product of two integer vectors of one width, each with whether it is signed. A scalar is four packed bytes.
pub fn integer_dot(
    b: &mut Builder,
    vectors: [(&[Value], bool); 2],
    result: Element,
    accumulator: Option<Value>,
) -> Value {
    Code::write(&mut Module::default(), b, Dialect::default(), |code| {
        let [left, right] = vectors.map(|(parts, is_signed)| match *parts {
            [word] => Exprs::from_slice(&unpack(code.expr(word, UInt), is_signed)),
            _ => parts.iter().map(|&part| Expr { is_signed, ..code.opaque(part) }).collect(),
        });
        sum_of_products(&left, &right, result, accumulator.map(|value| code.expr(value, result))).value
    })
}

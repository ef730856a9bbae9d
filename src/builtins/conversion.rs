//! Conversions between numbers, with saturation and rounding modes.

use super::code::Code;
use super::expr::{Expr, Exprs};
use super::table::Slot::{Gen, Named};
use super::table::{Body, Builtin, Call, elements};
use super::{Dialect, Element, Rounding};
use crate::ir::{Builder, Module, Unary, Value};

pub const TABLE: &[Builtin] = &[Builtin::new("convert*", Named, &[Gen], Body::Whole(convert_each)).over(elements::ALL)];

fn convert_each<'c>(call: &Call<'c>) -> Exprs<'c> {
    let to = Call::element_of(call.result);
    call.args[0].iter().map(|&x| converted(x, to, call.suffixes.saturate, call.suffixes.rounding)).collect()
}

/// Converts one scalar, as a cast or a `convert_` function does. Either type may be `Bool`.
pub fn convert(b: &mut Builder, value: Value, from: Element, to: Element, saturate: bool, rounding: Rounding) -> Value {
    Code::write(&mut Module::default(), b, Dialect::default(), |code| {
        converted(code.expr(value, from), to, saturate, rounding).value
    })
}

pub fn converted(x: Expr, to: Element, saturates: bool, rounding: Rounding) -> Expr {
    match (x.ty.is_float(), to.is_float()) {
        _ if x.ty.is_bool() || to == Element::Bool => x.to(to),
        (_, true) => to_float(x, to, rounding),
        (true, false) => float_to_integer(x, to, rounding),
        (false, false) if saturates => saturate(x, to),
        (false, false) => x.to(to),
    }
}

/// Converts an integer to the nearest value of another integer type.
pub fn saturate(mut x: Expr, to: Element) -> Expr {
    let ((low, high), (least, greatest)) = (to.range(), x.element().range());
    if low > least {
        x = x.max(low as i64);
    }
    if high < greatest {
        x = x.min(high as u64);
    }
    x.to(to)
}

/// Always saturates, which the language allows where it does not demand it.
fn float_to_integer(x: Expr, to: Element, rounding: Rounding) -> Expr {
    match rounding {
        Rounding::NearestEven if x.element() == Element::Float && to.ir().bits() <= 16 => {
            let (low, high) = to.range();
            // `max` turns a NaN into `low`, which is right for an unsigned type.
            let x = if to.is_signed_int() { x.unless(x.is_nan(), 0) } else { x };
            x.max(low as f64).min(high as f64).nearest_whole().bits().to(to)
        }
        Rounding::NearestEven => x.rint().to(to),
        Rounding::Up => x.unary(Unary::Ceil).to(to),
        Rounding::Down => x.floor().to(to),
        Rounding::Zero | Rounding::Default => x.to(to),
    }
}

/// Rounds to the nearest, and steps to the neighbour if that went the wrong way.
fn to_float(x: Expr, to: Element, rounding: Rounding) -> Expr {
    let nearest = x.to(to);
    let is_exact = if x.ty.is_float() { x.element() <= to } else { x.ty.bits() <= nearest.fraction_bits() + 1 };
    if is_exact || matches!(rounding, Rounding::Default | Rounding::NearestEven) {
        return nearest;
    }
    let back = nearest.to(x.element());
    let (mut is_above, mut is_below) = (back.gt(x), back.lt(x));
    if !x.ty.is_float() {
        // The way back saturates, which would hide a result beyond the integer's range.
        is_above = is_above | nearest.ge((x.element().range().1 + 1) as f64);
        is_below = is_below | nearest.eq(f64::NEG_INFINITY);
    }
    let (bits, is_negative) = (nearest.signed(), nearest.is_negative());
    let upwards = bits.like(1).unless(is_negative, -1);
    let stepped = match rounding {
        Rounding::Up => bits.unless(is_below, bits + upwards),
        Rounding::Down => bits.unless(is_above, bits - upwards),
        _ => bits.unless((is_negative & is_below) | (!is_negative & is_above), bits - 1),
    };
    stepped.reinterpret(to)
}

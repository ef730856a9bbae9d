//! Integers of 128 bits, as pairs of 64-bit values with the low word first.
//!
//! Each operation means what the IR's operation of that name does at the other widths. The words are computed apart,
//! so the optimiser drops a high word that nothing reads and folds one that is zero: of
//! `(unsigned __int128)a * b >> 64` one `umulhi` is left.

use std::ops::{Add, Mul, Neg, Shl, Shr, Sub};

use super::Dialect;
use super::Element::{self, Double, Float, Half, Long, ULong};
use super::code::{Code, Effects};
use super::expr::Expr;
use crate::ir::{Binary, Builder, Cond, Module, Op, Unary, Value};

pub type Words = [Value; 2];

const TWO_TO_THE_64: f64 = (1_u128 << 64) as f64;

pub fn binary(module: &mut Module, builder: &mut Builder, op: Binary, a: Words, b: Words) -> Words {
    Code::write(module, builder, Dialect::default(), |code| {
        let [a, b] = [a, b].map(|words| Pair::new(code, words));
        let result = match op {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::UMulHi => a.mul_hi(b),
            Binary::UDiv => a.divide(b).quotient,
            Binary::URem => a.divide(b).remainder,
            Binary::SDiv => a.magnitude().divide(b.magnitude()).quotient.negated_if(a.is_negative() ^ b.is_negative()),
            Binary::SRem => a.magnitude().divide(b.magnitude()).remainder.negated_if(a.is_negative()),
            Binary::And | Binary::Or | Binary::Xor => {
                Pair { low: a.low.binary(op, b.low), high: a.high.binary(op, b.high) }
            }
            Binary::Shl => a << b.low,
            Binary::LShr => a >> b.low,
            Binary::AShr => a.signed() >> b.low,
            Binary::SMax => a.unless(a.signed().lt(b), b),
            _ => unreachable!("the language has no {op:?} of 128 bits"),
        };
        result.words()
    })
}

pub fn compare(builder: &mut Builder, cond: Cond, a: Words, b: Words) -> Value {
    without_calls(builder, |code| {
        let [a, b] = [a, b].map(|words| Pair::new(code, words));
        let holds = match cond {
            Cond::Eq => a.low.eq(b.low) & a.high.eq(b.high),
            Cond::Ne => a.low.ne(b.low) | a.high.ne(b.high),
            Cond::ULt => a.lt(b),
            Cond::ULe => !b.lt(a),
            Cond::SLt => a.signed().lt(b),
            Cond::SLe => !b.signed().lt(a),
            _ => unreachable!("integers are not compared by {cond:?}"),
        };
        holds.value
    })
}

/// `Clz`, `Ctz` or `Popcount`
pub fn count(builder: &mut Builder, op: Unary, a: Words) -> Words {
    without_calls(builder, |code| {
        let a = Pair::new(code, a);
        let (first, second) = if op == Unary::Clz { (a.high, a.low) } else { (a.low, a.high) };
        let further = if op == Unary::Popcount { second.unary(op) } else { first.eq(0).select(second.unary(op), 0) };
        Pair::extending(first.unary(op) + further).words()
    })
}

/// Converts a scalar as a cast does.
pub fn from_scalar(builder: &mut Builder, value: Value, from: Element, is_signed: bool) -> Words {
    without_calls(builder, |code| {
        let x = code.expr(value, from);
        let result = match from {
            Half | Float | Double => Pair::from_float(x.to(from.max(Float)), is_signed),
            _ => Pair::extending(x.to(if from.is_signed_int() { Long } else { ULong })),
        };
        result.words()
    })
}

/// Converts to a scalar as a cast does.
pub fn to_scalar(builder: &mut Builder, a: Words, is_signed: bool, to: Element) -> Value {
    without_calls(builder, |code| {
        let a = Pair::new(code, a);
        let result = match to {
            Element::Bool => (a.low | a.high).ne(0),
            Half | Float | Double if is_signed => {
                let magnitude = a.magnitude().to_float(to);
                magnitude.unless(a.is_negative(), -magnitude)
            }
            Half | Float | Double => a.to_float(to),
            _ => a.low.to(to),
        };
        result.value
    })
}

fn without_calls<T>(builder: &mut Builder, write: impl FnOnce(&Code) -> T) -> T {
    Code::write(&mut Module::default(), builder, Dialect::default(), write)
}

/// The number is signed if its high word is. The low word never is.
#[derive(Clone, Copy)]
struct Pair<'c> {
    low: Expr<'c>,
    high: Expr<'c>,
}

struct Division<'c> {
    quotient: Pair<'c>,
    remainder: Pair<'c>,
}

impl<'c> Pair<'c> {
    fn new(code: &'c Code, [low, high]: Words) -> Self {
        Pair { low: code.expr(low, ULong), high: code.expr(high, ULong) }
    }

    /// The value of a `long` or a `ulong`.
    fn extending(word: Expr<'c>) -> Self {
        let high = if word.is_signed { word >> 63 } else { word.like(0) };
        Pair { low: word.unsigned(), high: high.unsigned() }
    }

    fn words(self) -> Words {
        [self.low.value, self.high.value]
    }

    fn signed(self) -> Self {
        Pair { high: self.high.signed(), ..self }
    }

    /// Whether it is plain from the instructions that the high word only repeats the sign of the low one.
    fn is_extended_long(self) -> bool {
        let builder = self.low.code.builder();
        let function = &builder.function;
        match (function.op(self.high.value), function.args(self.high.value)) {
            (Op::Binary(Binary::AShr), &[word, count]) => {
                word == self.low.value && function.as_const(count) == Some(63)
            }
            (Op::Const(high), _) => {
                function.as_const(self.low.value).is_some_and(|low| low as i64 >> 63 == high as i64)
            }
            _ => false,
        }
    }

    fn is_negative(self) -> Expr<'c> {
        self.high.is_negative()
    }

    fn lt(self, other: Self) -> Expr<'c> {
        self.high.lt(other.high) | (self.high.eq(other.high) & self.low.lt(other.low))
    }

    fn unless(self, condition: Expr<'c>, instead: Self) -> Self {
        Pair { low: self.low.unless(condition, instead.low), high: self.high.unless(condition, instead.high) }
    }

    fn negated_if(self, condition: Expr<'c>) -> Self {
        self.unless(condition, -self)
    }

    fn magnitude(self) -> Self {
        if self.is_extended_long() {
            Pair::extending(self.low.signed().abs().unsigned())
        } else {
            self.negated_if(self.is_negative())
        }
    }

    fn product(a: Expr<'c>, b: Expr<'c>) -> Self {
        Pair { low: a * b, high: a.binary(Binary::UMulHi, b) }
    }

    /// The upper half of the unsigned product.
    fn mul_hi(self, other: Self) -> Self {
        let first = Pair::product(self.high, other.low) + Pair::extending(self.low.binary(Binary::UMulHi, other.low));
        let second = Pair::product(self.low, other.high) + Pair::extending(first.low);
        Pair::product(self.high, other.high) + Pair::extending(first.high) + Pair::extending(second.high)
    }

    /// Unsigned. A divisor of zero meets a division of the IR here, where checks can see it and name its line.
    fn divide(self, divisor: Self) -> Division<'c> {
        let (code, zero) = (self.low.code, self.low.like(0));
        let short = || [self.low / divisor.low, zero, self.low.binary(Binary::URem, divisor.low), zero];
        let long = || {
            // Only a divisor of one word can give a quotient of two.
            let is_wide = divisor.high.ne(0);
            let word = divisor.low.unless(is_wide, 1);
            let high = (self.high / word).unless(is_wide, 0);
            let rest = self.high.binary(Binary::URem, word).unless(is_wide, self.high);
            let operands = [self.low, rest, divisor.low.unless((divisor.low | divisor.high).eq(0), 1), divisor.high];
            let results = code.library("divide128", Effects::None, &operands, &[ULong; 3], |x| {
                let (quotient, remainder) =
                    divide_to_word(Pair { low: x[0], high: x[1] }, Pair { low: x[2], high: x[3] });
                [quotient, remainder.low, remainder.high]
            });
            [results[0], high, results[1], results[2]]
        };
        let is_short = (self.high | divisor.high).eq(0);
        let words = if is_short.literal_bits() == Some(1) { short() } else { code.choose(is_short, short, long) };
        Division { quotient: Pair { low: words[0], high: words[1] }, remainder: Pair { low: words[2], high: words[3] } }
    }

    /// Unsigned. The leading 64 bits are converted, with the last one set if any after it is, so it rounds once.
    fn to_float(self, to: Element) -> Expr<'c> {
        if self.high.literal_bits() == Some(0) {
            return self.low.to(to);
        }
        if to == Half {
            return self.low.unless(self.high.ne(0), -1).to(to);
        }
        let excess = self.high.like(64) - self.high.unary(Unary::Clz);
        let leading = (self >> excess).low;
        let is_inexact = (Pair::extending(leading) << excess).low.ne(self.low);
        let rounded = (leading | is_inexact.to(ULong)).to(to);
        rounded * rounded.power_of_two(excess.to(Element::integer(rounded.ty.bits(), false)))
    }

    /// Rounds a `float` or a `double` towards zero, saturates, and gives 0 for a NaN.
    fn from_float(x: Expr<'c>, is_signed: bool) -> Self {
        let magnitude = if is_signed { x.abs() } else { x };
        let scaled = magnitude * TWO_TO_THE_64.recip();
        let high = scaled.to(ULong);
        // `high` has no more digits than `x`, so nothing rounds here.
        let result = Pair { low: (magnitude - high.to(x.element()) * TWO_TO_THE_64).to(ULong), high };
        let ones = high.like(-1);
        if !is_signed {
            return result.unless(scaled.ge(TWO_TO_THE_64), Pair { low: ones, high: ones });
        }
        let is_negative = x.lt(0);
        let limit = Pair { low: ones, high: ones >> 1 } + Pair::extending(is_negative.to(ULong));
        result.negated_if(is_negative).unless(scaled.ge(TWO_TO_THE_64 / 2.0), limit)
    }
}

/// The quotient, which must fit in a word, and the remainder. The divisor is not zero.
///
/// Both are scaled so that the divisor's leading 64 bits fill a word. Where it has more, the quotient by that word is
/// too large by one at most (Warren, Hacker's Delight, 9-5), so one less is tried and then corrected.
fn divide_to_word<'c>(dividend: Pair<'c>, divisor: Pair<'c>) -> (Expr<'c>, Pair<'c>) {
    let (is_wide, one) = (divisor.high.ne(0), divisor.low.like(1));
    let spare = divisor.low.unless(is_wide, divisor.high).unary(Unary::Clz);
    let normalised = divisor << spare;
    let word = normalised.low.unless(is_wide, normalised.high);
    let scaled = (dividend << spare).unless(is_wide, dividend >> one);

    let (upper, rest) = next_digit(scaled.high, scaled.low >> 32, word);
    let (lower, _) = next_digit(rest, scaled.low & u32::MAX, word);
    let quotient = (upper << 32) | lower;
    let estimate = quotient.unless(is_wide, (quotient >> (spare ^ 63)).max(1) - 1);

    let remainder = dividend - Pair::extending(estimate) * divisor;
    let is_low = !remainder.lt(divisor);
    (estimate + is_low.to(ULong), remainder.unless(is_low, remainder - divisor))
}

/// A step of long division in base 2^32 (Knuth's algorithm D): the quotient and the remainder of `rest` with `digit`
/// appended. `divisor` has its top bit set, and is above `rest`.
fn next_digit<'c>(rest: Expr<'c>, digit: Expr<'c>, divisor: Expr<'c>) -> (Expr<'c>, Expr<'c>) {
    let leading = divisor >> 32;
    let guess = rest / leading;
    let (needed, left) = (guess * (divisor & u32::MAX), ((rest - guess * leading) << 32) | digit);
    let excess = needed.gt(left).select((needed - left).gt(divisor).to(ULong) + 1, 0);
    let quotient = guess - excess;
    (quotient, ((rest << 32) | digit) - quotient * divisor)
}

impl Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let low = self.low + other.low;
        Pair { low, high: self.high + other.high + low.lt(self.low).to(ULong) }
    }
}

impl Sub for Pair<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Pair { low: self.low - other.low, high: self.high - other.high - self.low.lt(other.low).to(ULong) }
    }
}

impl Neg for Pair<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Pair::extending(self.low.like(0)) - self
    }
}

impl Mul for Pair<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        if self.is_extended_long() && other.is_extended_long() {
            return Pair { low: self.low * other.low, high: self.low.binary(Binary::SMulHi, other.low) };
        }
        let Pair { low, high } = Pair::product(self.low, other.low);
        Pair { low, high: high + self.low * other.high + self.high * other.low }
    }
}

/// Words shift by the count modulo 64. So the bits that cross over move in two steps, and none do for a count of zero.
impl<'c> Shl<Expr<'c>> for Pair<'c> {
    type Output = Self;

    fn shl(self, count: Expr<'c>) -> Self {
        let low = self.low << count;
        let near = Pair { low, high: (self.high << count) | ((self.low >> 1) >> !count) };
        near.unless(count.has(64), Pair { low: low.like(0), high: low })
    }
}

impl<'c> Shr<Expr<'c>> for Pair<'c> {
    type Output = Self;

    fn shr(self, count: Expr<'c>) -> Self {
        let high = self.high >> count;
        let near = Pair { low: (self.low >> count) | ((self.high << 1) << !count), high };
        near.unless(count.has(64), Pair::extending(high))
    }
}

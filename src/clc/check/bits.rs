//! The `__builtin_` functions of integers, as plain operations, so that constants fold.

use super::TypeChecker;
use crate::clc::extensions::BitFunction;
use crate::clc::integer::Int128;
use crate::clc::token::{Kind as Operator, Loc};
use crate::clc::tree::{Kind, Node};
use crate::clc::types::Type;
use crate::ir::{Binary, Cond, Unary};

impl<'a> TypeChecker<'a, '_> {
    /// The operands have one type, and so has the result.
    fn combine(&self, op: Binary, a: Node<'a>, b: Node<'a>) -> Node<'a> {
        self.node(Kind::Binary(op, a, b), a.ty, a.at)
    }

    fn combine_with(&self, op: Binary, a: Node<'a>, bits: u64) -> Node<'a> {
        self.combine(op, a, self.constant(a.ty, bits, a.at))
    }

    /// One or zero, in the type of the operands.
    fn holds(&self, cond: Cond, a: Node<'a>, b: Node<'a>) -> Node<'a> {
        self.convert(self.node(Kind::Compare(cond, false, a, b), Type::BOOL, a.at), a.ty)
    }

    pub(super) fn bit_function(&mut self, function: BitFunction, value: Node<'a>) -> Node<'a> {
        self.sharing([value], |this, [value]| {
            let count = |op| this.node(Kind::Count(op, value), value.ty, value.at);
            let zero = this.constant(value.ty, 0, value.at);
            let counted = match function {
                BitFunction::Abs => return this.combine(Binary::SMax, value, this.combine(Binary::Sub, zero, value)),
                BitFunction::Reverse(group) => return this.reversed(value, group),
                BitFunction::LeadingZeros => count(Unary::Clz),
                BitFunction::TrailingZeros => count(Unary::Ctz),
                BitFunction::Population => count(Unary::Popcount),
                BitFunction::Parity => this.combine_with(Binary::And, count(Unary::Popcount), 1),
                BitFunction::FirstSet => {
                    let position = this.combine_with(Binary::Add, count(Unary::Ctz), 1);
                    this.combine(Binary::Mul, position, this.holds(Cond::Ne, value, zero))
                }
            };
            this.convert(counted, Type::INT)
        })
    }

    /// Exchanges neighbouring groups of bits, then pairs of groups, and so on up to the halves.
    fn reversed(&mut self, value: Node<'a>, group: u32) -> Node<'a> {
        if 2 * group == value.ty.components().0.bits() {
            return self.combine_with(Binary::Rotl, value, group.into());
        }
        let lower_of_each_pair = u64::MAX / ((1 << group) + 1);
        let exchanged = self.sharing([value], |this, [value]| {
            let lower = this.combine_with(Binary::And, value, lower_of_each_pair);
            let upper = this.combine_with(Binary::And, value, !lower_of_each_pair);
            let moved = [(Binary::Shl, lower), (Binary::LShr, upper)];
            let [up, down] = moved.map(|(shift, part)| this.combine_with(shift, part, group.into()));
            this.combine(Binary::Or, up, down)
        });
        self.reversed(exchanged, 2 * group)
    }

    pub(super) fn rotated(&self, is_left: bool, value: Node<'a>, count: Node<'a>) -> Node<'a> {
        let negated = || self.combine(Binary::Sub, self.constant(count.ty, 0, count.at), count);
        self.combine(Binary::Rotl, value, if is_left { count } else { negated() })
    }

    /// The low and the high half of an integer, extended to twice the size of `word`.
    fn words(&self, value: Node<'a>, word: Type<'a>) -> [Node<'a>; 2] {
        let low = self.convert(value, word);
        match value.ty.format() {
            Some(format) if format.is_signed => [low, self.combine_with(Binary::AShr, low, 8 * word.stride() - 1)],
            _ => [low, self.constant(word, 0, value.at)],
        }
    }

    /// Stores the result, and says whether it differs from the exact one. Operands may be used again.
    pub(super) fn overflows(&mut self, operator: Operator, [a, b, result]: [Node<'a>; 3], at: Loc) -> Node<'a> {
        let target = if let Type::Pointer(pointee) = result.ty { pointee.ty } else { result.ty };
        let is_wide = [a.ty, b.ty, target].iter().any(|ty| matches!(ty, Type::Int128(_)));
        let word = if is_wide { Type::Int128(Int128::long_long(false)) } else { Type::SIZE };
        let ([a, a_high], [b, b_high]) = (self.words(a, word), self.words(b, word));
        let [add, sub, mul] = [Binary::Add, Binary::Sub, Binary::Mul].map(|op| {
            let this = &*self;
            move |a, b| this.combine(op, a, b)
        });
        let (low, high) = match operator {
            Operator::Plus => (add(a, b), add(add(a_high, b_high), self.holds(Cond::ULt, add(a, b), a))),
            Operator::Minus => (sub(a, b), sub(sub(a_high, b_high), self.holds(Cond::ULt, a, b))),
            _ => (mul(a, b), add(self.combine(Binary::UMulHi, a, b), add(mul(a_high, b), mul(a, b_high)))),
        };
        let stored = self.store_through(result, low, at);
        self.sharing([stored], |this, [stored]| {
            let [stored, stored_high] = this.words(stored, word);
            let differences = [(stored, low), (stored_high, high)].map(|(a, b)| this.combine(Binary::Xor, a, b));
            this.convert(this.combine(Binary::Or, differences[0], differences[1]), Type::BOOL)
        })
    }

    /// Gives `a + b + carry` or `a - b - carry`, and stores the next carry. Operands may be used again.
    pub(super) fn with_carry(&mut self, operator: Operator, [a, b, carry, next]: [Node<'a>; 4], at: Loc) -> Node<'a> {
        let step = |a, b| match operator {
            Operator::Plus => {
                (self.combine(Binary::Add, a, b), self.holds(Cond::ULt, self.combine(Binary::Add, a, b), a))
            }
            _ => (self.combine(Binary::Sub, a, b), self.holds(Cond::ULt, a, b)),
        };
        let (partial, first) = step(a, b);
        let (whole, second) = step(partial, carry);
        let stored = self.store_through(next, self.combine(Binary::Or, first, second), at);
        self.node(Kind::Comma(stored, whole), whole.ty, at)
    }
}

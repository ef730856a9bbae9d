//! Constants that do not fit where they go, and values that go nowhere.

use crate::builtins::{Element, Ty};
use crate::clc::check::TypeChecker;
use crate::clc::dialect::Form;
use crate::clc::integer::IntegerFormat;
use crate::clc::syntax::{self, ExprKind};
use crate::clc::token::{Kind as Operator, Loc};
use crate::clc::tree::{Kind, Node, OverloadId};
use crate::clc::types::{Array, Type};
use crate::ir::eval;

impl<'a> TypeChecker<'a, '_> {
    pub(in crate::clc::check) fn review_index(&mut self, element: Node<'a>) {
        if let Kind::Element(array, index) = element.kind
            && let (Type::Array(&Array { length: Some(length @ 1..), .. }), Some(index)) = (array.ty, index.integer())
            && !(0..length.into()).contains(&index)
            && !matches!(array.kind, Kind::Field(_, _, false))
        {
            let message = format!("the index {index} is outside '{}'", array.ty);
            self.doubt_saying(element.at, Form::ArrayBounds, message, index == length.into());
        }
    }

    /// A scalar that is converted without a cast.
    #[inline]
    pub(in crate::clc::check) fn review_narrowing(&mut self, value: Node<'a>, to: Type<'a>) {
        if let (Some(bits), Some(element)) = (value.constant(), to.number().map(|number| number.element))
            && !element.is_float()
            && element != Element::Bool
            && let Some(old) =
                self.changed_integer(value, element).or_else(|| self.changed_real(value, bits[0], element))
            && let Some(new) = self.convert(value, Type::scalar(element)).exact_integer()
        {
            let message = format!("{old} becomes {new} as '{}': add a cast if that is meant", element.name());
            self.doubt_saying(value.at, Form::ConstantConversion, message, false);
        }
    }

    /// The value, if it loses more than its sign. `uint u = -1` and `char c = 0xff` say what they mean.
    fn changed_integer(&self, value: Node<'a>, to: Element) -> Option<String> {
        let (number, from, target) = (value.exact_integer()?, value.ty.format()?, IntegerFormat::from(to));
        // `~0ULL` is written for compilers whose `long long` is a `long`.
        let is_all_ones = from.bits == 128 && target.bits == 64 && i64::try_from(number.bits as i128).is_ok();
        if number.fits(target) || from.bits <= target.bits || is_all_ones {
            return None;
        }
        let index = value.at.0 as usize;
        let (token, before) = (self.tokens[index], self.tokens[index.saturating_sub(1)].kind);
        let is_pattern = token.kind != Operator::Number
            || token.is_from_macro()
            || self.text(token.text).starts_with('0')
            || to == Element::Char && matches!(before, Operator::LeftBrace | Operator::Comma);
        let keeps_bits = number.fits(IntegerFormat { is_signed: !target.is_signed, ..target });
        (!keeps_bits || target.is_signed && from.is_signed && !is_pattern).then(|| number.to_string())
    }

    /// The value, if it is out of range, or a literal with a fraction.
    fn changed_real(&self, value: Node<'a>, bits: u64, to: Element) -> Option<String> {
        let real = eval::to_f64(value.ty.element().filter(|from| from.is_float())?.ir(), bits);
        let is_literal = match self.tokens[value.at.0 as usize..] {
            [first, ..] if first.kind == Operator::Number => true,
            [first, second, ..] if first.kind == Operator::Minus && second.kind == Operator::Number => {
                self.text(second.text).trim_end_matches(['f', 'F']).parse() == Ok(-real as f32)
            }
            // The value of a variable is not the concern of the line that uses it.
            [first, ..] if first.kind == Operator::Identifier => return None,
            _ => false,
        };
        let end = (to.ir().bits() as f64 - f64::from(to.is_signed_int())).exp2();
        let is_outside = real >= end || real.trunc() < if to.is_signed_int() { -end } else { 0.0 };
        (is_outside || is_literal && real.fract() != 0.0).then(|| format!("{:?}", real as f32))
    }

    /// An expression whose value is thrown away at `at`, which macros often do on purpose.
    pub(in crate::clc::check) fn review_discarded(
        &mut self,
        written: &syntax::Expr<'a>,
        node: Node<'a>,
        at: Loc,
        form: Form,
    ) {
        use Operator::{AmpAmp, MinusMinus, PipePipe, PlusPlus};
        if !self.log.watches(form) || matches!(node.ty, Type::Void | Type::Error) {
            return;
        }
        let is_idle = match written.kind {
            ExprKind::Name(_)
            | ExprKind::Number(_)
            | ExprKind::Character(_)
            | ExprKind::Index(..)
            | ExprKind::Member(..) => true,
            ExprKind::Prefix(operator, _) => !matches!(operator, PlusPlus | MinusMinus),
            ExprKind::Binary(operator, ..) => operator.precedence().is_some() && !matches!(operator, AmpAmp | PipePipe),
            ExprKind::Cast(..) | ExprKind::VectorLiteral(..) => true,
            _ => matches!(node.kind, Kind::Builtin(id, _) if self.is_pure(id)),
        };
        let is_volatile = matches!(node.kind, Kind::Load(place) if place.place.is_some_and(|place| place.is_volatile));
        if is_idle && !is_volatile && !self.tokens[at.0 as usize].is_from_macro() {
            self.doubt(written.at, form);
        }
    }

    /// Whether a builtin only computes, from numbers.
    fn is_pure(&self, id: OverloadId) -> bool {
        let overload = &self.program.overloads[id];
        overload.params.iter().all(|ty| matches!(ty, Ty::Number(number) if number.element.is_float()))
    }
}

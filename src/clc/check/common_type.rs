//! The usual arithmetic conversions (OpenCL C 6.4.6): the type in which two operands meet.
//!
//! The standard refuses a scalar that outranks the elements of a vector. `char4 + 1` and `float4 * 0.5` have one plain
//! meaning, though, so such a scalar is taken if it is a constant that keeps its value.

use super::TypeChecker;
use crate::builtins::{Element, Number};
use crate::clc::dialect::Form;
use crate::clc::integer::Int128;
use crate::clc::token::Loc;
use crate::clc::tree::Node;
use crate::clc::types::Type;
use crate::ir::eval;

/// Why operands have no common type, as the end of a sentence. Empty if their types say it all.
pub type Mismatch = String;

/// What is done with the operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OperandUse {
    Arithmetic,
    /// Rounding an operand can turn the answer around.
    Comparison,
}

/// Of two scalars. `Element` is ordered by rank.
fn common_scalar<'a>(left: Type<'a>, right: Type<'a>) -> Option<Type<'a>> {
    Some(match (left, right) {
        (Type::Number(a), Type::Number(b)) => Type::scalar(a.element.max(b.element).max(Element::Int)),
        (Type::Int128(a), Type::Int128(b)) => Type::Int128(Int128 {
            is_signed: a.is_signed && b.is_signed,
            is_long_long: a.is_long_long && b.is_long_long,
        }),
        (wide @ Type::Int128(_), other @ Type::Number(_)) | (other @ Type::Number(_), wide @ Type::Int128(_)) => {
            if other.is_integer() {
                wide
            } else {
                other
            }
        }
        _ => return None,
    })
}

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn common_type(
        &mut self,
        left: Node<'a>,
        right: Node<'a>,
        usage: OperandUse,
    ) -> Result<Type<'a>, Mismatch> {
        match (left.ty.as_vector(), right.ty.as_vector()) {
            (None, None) => common_scalar(left.ty, right.ty).ok_or_else(Mismatch::new),
            (Some(vector), None) => self.join_operand(right, vector, usage),
            (None, Some(vector)) => self.join_operand(left, vector, usage),
            (Some(a), Some(b)) if a == b => Ok(left.ty),
            (Some(_), Some(_)) => Err(": vectors are never converted implicitly".into()),
        }
    }

    /// The type of `mask ? left : right`, where the mask is a vector.
    pub(super) fn selected_type(
        &mut self,
        mask: Number,
        left: Node<'a>,
        right: Node<'a>,
    ) -> Result<Type<'a>, Mismatch> {
        let element = match self.common_type(left, right, OperandUse::Arithmetic)? {
            Type::Number(Number { element, width: 1 }) => element,
            Type::Int128(wide) => wide.narrowed(),
            vector => return Ok(vector),
        };
        // Two scalars become vectors, so the integer promotions apply only to reach the size of the mask's elements.
        let unpromoted = left.ty.number().zip(right.ty.number()).map(|(a, b)| a.element.max(b.element));
        let is_kept = |element: &Element| left.ty == right.ty || element.ir() == mask.element.ir();
        let element = match unpromoted.filter(is_kept).unwrap_or(element) {
            Element::Bool => mask.element.min(Element::Int),
            Element::Int if mask.element < Element::Int => mask.element,
            element => element,
        };
        let is_unequal = unpromoted.is_some_and(|element| element.ir().bits() != mask.element.ir().bits());
        self.log.meet_if(
            is_unequal && element.ir().bits() == mask.element.ir().bits(),
            left.at,
            Form::UnequalSelection,
        );
        let vector = Number { element, width: mask.width };
        let joined =
            self.join(left, vector, OperandUse::Arithmetic).and(self.join(right, vector, OperandUse::Arithmetic));
        joined.or_else(|reason| self.tolerate(reason, vector, left.at))
    }

    fn join_operand(&mut self, scalar: Node<'a>, vector: Number, usage: OperandUse) -> Result<Type<'a>, Mismatch> {
        match self.join(scalar, vector, usage) {
            Err(reason) if scalar.constant().is_some() => self.tolerate(reason, vector, scalar.at),
            joined => joined,
        }
    }

    /// Legacy source may change a scalar to make it fit.
    fn tolerate(&mut self, reason: Mismatch, vector: Number, at: Loc) -> Result<Type<'a>, Mismatch> {
        if !self.options.is_legacy {
            return Err(reason);
        }
        self.log.warning(at, format!("a scalar is converted to '{vector}'{reason}"));
        Ok(Type::Number(vector))
    }

    /// The vector's type, if the scalar may be widened to it.
    fn join(&mut self, scalar: Node<'a>, vector: Number, usage: OperandUse) -> Result<Type<'a>, Mismatch> {
        let (ty, element) = (Type::Number(vector), vector.element);
        let changed = |value: String| Err(format!(": {value} would change its value as '{}'", element.name()));
        match (scalar.ty, scalar.exact_integer(), scalar.constant()) {
            (Type::Number(number), ..) if number.element <= element => Ok(ty),
            (Type::Int128(_), ..) if element.is_float() => Ok(ty),
            (_, Some(value), _) if value.fits(element.into()) => {
                self.log.meet(scalar.at, Form::OutrankingScalar);
                Ok(ty)
            }
            // `1ULL << k` and `~0ULL` are written for compilers whose `long long` is a `long`.
            (Type::Int128(wide), value, _)
                if wide.narrowed() <= element
                    && value.is_none_or(|value| i64::try_from(value.bits as i128).is_ok()) =>
            {
                self.narrow(scalar, format_args!("'{ty}'"));
                Ok(ty)
            }
            (_, Some(value), _) => changed(value.to_string()),
            (Type::Number(number), None, Some(&[bits])) if element.is_float() => {
                let value = eval::to_f64(number.element.ir(), bits);
                let rounded = eval::to_f64(element.ir(), eval::from_f64(element.ir(), value));
                self.log.meet(scalar.at, Form::OutrankingScalar);
                if rounded == value || value.is_nan() || !self.options.dialect.takes(Form::OutrankingScalar) {
                    return Ok(ty);
                }
                if rounded == 0.0 || rounded.is_infinite() || usage == OperandUse::Comparison {
                    return changed("the constant".into());
                }
                let message = format!("this '{}' is rounded to '{}' to join '{ty}'", scalar.ty, element.name());
                self.log.warning(scalar.at, message);
                Ok(ty)
            }
            (Type::Number(_) | Type::Int128(_), ..) => Err(": the scalar's type outranks the vector's elements".into()),
            _ => Err(Mismatch::new()),
        }
    }
}

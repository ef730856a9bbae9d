//! Arithmetic, comparisons and conditions (OpenCL C 6.5).

use super::TypeChecker;
use super::common_type::{Mismatch, OperandUse};
use super::convert::{are_compatible, is_null, lies_within};
use crate::builtins::{Element, Number};
use crate::clc::dialect::Form;
use crate::clc::token::{Kind as Operator, Loc};
use crate::clc::tree::{Kind, Node};
use crate::clc::types::{Qualified, Qualifiers, Type};
use crate::ir::{Binary, Cond, Space};

/// The instruction for an arithmetic operator, if the type has it.
fn arithmetic(operator: Operator, ty: Type) -> Option<Binary> {
    let element = ty.element()?;
    let by_sign = |signed, unsigned| if element.is_signed_int() { signed } else { unsigned };
    Some(match (operator, element.ir().is_float()) {
        (Operator::Plus, true) => Binary::FAdd,
        (Operator::Minus, true) => Binary::FSub,
        (Operator::Star, true) => Binary::FMul,
        (Operator::Slash, true) => Binary::FDiv,
        (Operator::Plus, false) => Binary::Add,
        (Operator::Minus, false) => Binary::Sub,
        (Operator::Star, false) => Binary::Mul,
        (Operator::Slash, false) => by_sign(Binary::SDiv, Binary::UDiv),
        (Operator::Percent, false) => by_sign(Binary::SRem, Binary::URem),
        (Operator::Amp, false) => Binary::And,
        (Operator::Pipe, false) => Binary::Or,
        (Operator::Caret, false) => Binary::Xor,
        (Operator::ShiftLeft, false) => Binary::Shl,
        (Operator::ShiftRight, false) => by_sign(Binary::AShr, Binary::LShr),
        _ => return None,
    })
}

/// The condition for a comparison operator, and whether it takes the operands in reverse.
fn comparison(operator: Operator, element: Element) -> Option<(Cond, bool)> {
    let [float, signed, unsigned] = match operator {
        Operator::EqualEqual => [Cond::FEq, Cond::Eq, Cond::Eq],
        Operator::BangEqual => [Cond::FNe, Cond::Ne, Cond::Ne],
        Operator::Less | Operator::Greater => [Cond::FLt, Cond::SLt, Cond::ULt],
        Operator::LessEqual | Operator::GreaterEqual => [Cond::FLe, Cond::SLe, Cond::ULe],
        _ => return None,
    };
    let integer = if element.is_signed_int() { signed } else { unsigned };
    Some((
        if element.ir().is_float() { float } else { integer },
        matches!(operator, Operator::Greater | Operator::GreaterEqual),
    ))
}

/// The type of a comparison of vectors.
fn mask_type<'a>(vector: Number) -> Type<'a> {
    let elements = [Element::Char, Element::Short, Element::Int, Element::Long];
    Type::vector(elements[vector.element.ir().bytes().ilog2() as usize], vector.width)
}

impl<'a> TypeChecker<'a, '_> {
    /// `+`, `-`, `~` or `!`
    pub(super) fn unary(&mut self, operator: Operator, operand: Node<'a>, at: Loc) -> Node<'a> {
        if operator == Operator::Bang {
            self.review_logic(operand);
        }
        let value = if operator == Operator::Bang { operand } else { self.promote(operand) };
        let ty = value.ty;
        let kind = match (operator, ty) {
            (Operator::Bang, Type::Number(Number { width: 1, .. }) | Type::Int128(_) | Type::Pointer(_)) => {
                let flipped = Kind::Binary(Binary::Xor, self.truth(value), self.constant(Type::BOOL, 1, at));
                Kind::Convert(self.node(flipped, Type::BOOL, at))
            }
            (Operator::Bang, Type::Number(_)) => {
                return self.binary(Operator::EqualEqual, value, self.constant(ty, 0, at), at);
            }
            (Operator::Plus, Type::Number(_) | Type::Int128(_)) => return value,
            (Operator::Minus, Type::Number(number)) if number.element.ir().is_float() => Kind::Negate(value),
            (Operator::Minus, Type::Number(_) | Type::Int128(_)) => {
                Kind::Binary(Binary::Sub, self.constant(ty, 0, at), value)
            }
            (Operator::Tilde, _) if ty.element().is_some_and(|element| !element.is_float()) => {
                Kind::Binary(Binary::Xor, value, self.convert(self.constant(Type::INT, u64::MAX, at), ty))
            }
            _ => {
                return self.reject(
                    at,
                    &[ty],
                    format!("'{}' cannot take '{ty}'", operator.punctuation().unwrap_or_default()),
                );
            }
        };
        self.node(kind, if operator == Operator::Bang { Type::INT } else { ty }, at)
    }

    pub(super) fn binary(&mut self, operator: Operator, left: Node<'a>, right: Node<'a>, at: Loc) -> Node<'a> {
        let result = match (operator, left.ty, right.ty) {
            (Operator::AmpAmp | Operator::PipePipe, ..) => {
                self.logical(operator == Operator::PipePipe, left, right, at)
            }
            (Operator::EqualEqual | Operator::BangEqual, ty @ Type::Handle(_), _)
            | (Operator::EqualEqual | Operator::BangEqual, _, ty @ Type::Handle(_)) => {
                let are_alike = [left, right].iter().all(|side| side.ty == ty || is_null(side));
                are_alike.then(|| self.apply(operator, Type::LONG, left, right, at)).flatten().ok_or_else(Mismatch::new)
            }
            (_, Type::Pointer(_), _) | (_, _, Type::Pointer(_)) => {
                self.pointer_operation(operator, left, right, at).ok_or_else(Mismatch::new)
            }
            (Operator::ShiftLeft | Operator::ShiftRight, ..) => {
                self.shift(operator, left, right, at).ok_or_else(Mismatch::new)
            }
            _ => {
                let usage = if comparison(operator, Element::Int).is_some() {
                    OperandUse::Comparison
                } else {
                    OperandUse::Arithmetic
                };
                let ty = self.common_type(left, right, usage);
                if matches!(operator, Operator::Slash | Operator::Percent)
                    && left.ty.is_integer()
                    && right.integer() == Some(0)
                {
                    self.doubt(at, Form::DivisionByZero);
                }
                ty.and_then(|ty| self.apply(operator, ty, left, right, at).ok_or_else(Mismatch::new))
            }
        };
        let operator = operator.punctuation().unwrap_or_default();
        result.unwrap_or_else(|reason| self.invalid_operands(operator, [left, right], &reason, at))
    }

    fn invalid_operands(&mut self, operator: &str, operands: [Node<'a>; 2], reason: &str, at: Loc) -> Node<'a> {
        let types @ [left, right] = operands.map(|operand| operand.ty);
        self.reject(at, &types, format!("'{operator}' cannot take '{left}' and '{right}'{reason}"))
    }

    /// The count is taken modulo the width, so its type does not matter.
    fn shift(&self, operator: Operator, value: Node<'a>, count: Node<'a>, at: Loc) -> Option<Node<'a>> {
        let value = self.promote(value);
        let is_count = count.ty.is_integer()
            || count
                .ty
                .as_vector()
                .zip(value.ty.number())
                .is_some_and(|(a, b)| a.width == b.width && !a.element.is_float());
        value.ty.element().filter(|_| is_count).and_then(|_| self.apply(operator, value.ty, value, count, at))
    }

    /// Converts both operands to `ty` and combines them.
    fn apply(&self, operator: Operator, ty: Type<'a>, left: Node<'a>, right: Node<'a>, at: Loc) -> Option<Node<'a>> {
        let (left, right) = (self.convert(left, ty), self.convert(right, ty));
        let Some((cond, exchanged)) = comparison(operator, ty.element()?) else {
            return Some(self.node(Kind::Binary(arithmetic(operator, ty)?, left, right), ty, at));
        };
        let compare = Kind::Compare(cond, exchanged, left, right);
        Some(match ty.as_vector() {
            None => self.convert(self.node(compare, Type::BOOL, at), Type::INT),
            Some(vector) => self.node(compare, mask_type(vector), at),
        })
    }

    fn logical(&mut self, is_or: bool, left: Node<'a>, right: Node<'a>, at: Loc) -> Result<Node<'a>, Mismatch> {
        self.review_logic(left);
        self.review_logic(right);
        if let Some(vector) = left.ty.as_vector().or(right.ty.as_vector()) {
            let (ty, mask) = (self.common_type(left, right, OperandUse::Arithmetic)?, mask_type(vector));
            let cond = if vector.element.is_float() { Cond::FNe } else { Cond::Ne };
            let is_set = |operand| Kind::Compare(cond, false, self.convert(operand, ty), self.constant(ty, 0, at));
            let [left, right] = [left, right].map(|operand| self.node(is_set(operand), mask, at));
            return Ok(self.node(Kind::Binary(if is_or { Binary::Or } else { Binary::And }, left, right), mask, at));
        }
        let (left, right) = (self.truth(left), self.truth(right));
        let result = match left.integer() {
            _ if left.ty.is_error() || right.ty.is_error() => return Ok(self.poison(at)),
            Some(known) if (known != 0) == is_or => left,
            Some(_) => right,
            None => self.node(Kind::Logical(is_or, left, right), Type::BOOL, at),
        };
        Ok(self.convert(result, Type::INT))
    }

    /// `pointer + index`, where the index is a `long`.
    pub(super) fn offset(&mut self, pointer: Node<'a>, index: Node<'a>, at: Loc) -> Node<'a> {
        match pointer.ty {
            Type::Pointer(Qualified { ty, .. }) if ty.size().is_none() && *ty != Type::Void => {
                self.error(at, format!("there is no arithmetic on a pointer to the incomplete type '{ty}'"))
            }
            ty => {
                self.log.meet_if(
                    matches!(ty, Type::Pointer(Qualified { ty: Type::Void, .. })),
                    at,
                    Form::VoidArithmetic,
                );
                self.node(Kind::Offset(pointer, index), ty, at)
            }
        }
    }

    fn pointer_operation(&mut self, operator: Operator, left: Node<'a>, right: Node<'a>, at: Loc) -> Option<Node<'a>> {
        match (operator, left.ty, right.ty) {
            (Operator::Plus, index, _) if index.is_integer() => self.pointer_operation(operator, right, left, at),
            (Operator::Plus | Operator::Minus, _, index) if index.is_integer() => {
                let index = self.convert(right, Type::LONG);
                let index = if operator == Operator::Minus { self.unary(operator, index, at) } else { index };
                Some(self.offset(left, index, at))
            }
            (Operator::Minus, Type::Pointer(a), Type::Pointer(b)) if a.ty == b.ty => {
                self.common_pointer(left, right, at)?;
                let bytes = self.binary(operator, self.convert(left, Type::LONG), self.convert(right, Type::LONG), at);
                Some(self.binary(Operator::Slash, bytes, self.constant(Type::LONG, a.ty.stride(), at), at))
            }
            _ => {
                let (cond, exchanged) = comparison(operator, Element::ULong)?;
                let ty = self.common_pointer(left, right, at)?;
                let compare = Kind::Compare(cond, exchanged, self.convert(left, ty), self.convert(right, ty));
                Some(self.convert(self.node(compare, Type::BOOL, at), Type::INT))
            }
        }
    }

    /// The type that two operands can both become, where one or both are pointers.
    fn common_pointer(&mut self, left: Node<'a>, right: Node<'a>, at: Loc) -> Option<Type<'a>> {
        let (common, is_clean) = match (left.ty, right.ty) {
            (ty @ Type::Pointer(_), _) if is_null(right) => (ty, true),
            (_, ty @ Type::Pointer(_)) if is_null(left) => (ty, true),
            (ty @ Type::Pointer(_), other) | (other, ty @ Type::Pointer(_)) if other.is_integer() => (ty, false),
            (Type::Pointer(a), Type::Pointer(b)) => {
                let holds_both = |&space: &Space| lies_within(a.space(), space) && lies_within(b.space(), space);
                let space =
                    [a.space()].into_iter().chain(self.is_modern().then_some(Space::Generic)).find(holds_both)?;
                self.log.meet_if(space != a.space() && space != b.space(), at, Form::DisjointPointers);
                let qualifiers = Qualifiers { space: Some(space), ..a.qualifiers.union(b.qualifiers) };
                let pointee = if b.ty == Type::Void { b } else { a };
                (self.pointer_to(Qualified { qualifiers, ..*pointee }), are_compatible(a.ty, b.ty))
            }
            _ => return None,
        };
        if !is_clean {
            let message = format!("'{}' and '{}' should not meet without a cast", left.ty, right.ty);
            self.log.meet_saying(at, Form::IncompatiblePointer, message);
        }
        Some(common)
    }

    /// `condition ? left : right`
    pub(super) fn conditional(&mut self, [condition, left, right]: [Node<'a>; 3], at: Loc) -> Node<'a> {
        if let Some(mask) = condition.ty.as_vector() {
            return self.select([condition, left, right], mask, at);
        }
        self.log.meet_if(condition.ty.element().is_some_and(Element::is_float), at, Form::RealCondition);
        let condition = self.truth(condition);
        let ty = match (left.ty, right.ty) {
            (Type::Number(_) | Type::Int128(_), Type::Number(_) | Type::Int128(_)) => {
                self.common_type(left, right, OperandUse::Arithmetic)
            }
            (Type::Block(_) | Type::Pipe(..), _) => Err(Mismatch::new()),
            (a, b) if a == b => Ok(a),
            (Type::Void, _) | (_, Type::Void) => Ok(Type::Void),
            _ => self.common_pointer(left, right, at).ok_or_else(Mismatch::new),
        };
        let ty = match ty {
            Ok(ty) => ty,
            Err(reason) => return self.invalid_operands("?:", [left, right], &reason, at),
        };
        let (left, right) = (self.convert(left, ty), self.convert(right, ty));
        match condition.integer() {
            _ if condition.ty.is_error() => condition,
            Some(0) => right,
            Some(_) => left,
            None => self.node(Kind::Conditional(self.arena.alloc([condition, left, right])), ty, at),
        }
    }

    /// The same with a vector for the condition, whose type is `mask`.
    fn select(&mut self, [condition, left, right]: [Node<'a>; 3], mask: Number, at: Loc) -> Node<'a> {
        match self.selected_type(mask, left, right) {
            Ok(ty @ Type::Number(vector)) if vector.width == mask.width && !mask.element.is_float() => {
                self.log.meet_if(vector.element.ir().bits() != mask.element.ir().bits(), at, Form::UnequalSelection);
                let parts = self.arena.alloc([condition, self.convert(left, ty), self.convert(right, ty)]);
                self.node(Kind::Select(parts), ty, at)
            }
            Ok(ty) => self.error(at, format!("'{mask}' cannot choose between two of '{ty}'")),
            Err(reason) => self.invalid_operands("?:", [left, right], &reason, at),
        }
    }
}

//! Arithmetic, comparisons and conditions (OpenCL C 6.5).

use super::Checker;
use super::convert::{are_compatible, is_null, lies_within};
use crate::builtins::{Element, Number};
use crate::clc::token::{Kind as Operator, Loc};
use crate::clc::tree::{Kind, Node};
use crate::clc::types::{Qualified, Qualifiers, Type};
use crate::ir::{Binary, Cond, Space};

/// The instruction for an arithmetic operator, if the element has it.
fn arithmetic(operator: Operator, Number { element, width }: Number) -> Option<Binary> {
    let by_sign = |signed, unsigned| if element.is_signed_int() { signed } else { unsigned };
    Some(match (operator, element.ir().is_float()) {
        (Operator::Plus, true) => Binary::FAdd,
        (Operator::Minus, true) => Binary::FSub,
        (Operator::Star, true) => Binary::FMul,
        (Operator::Slash, true) => Binary::FDiv,
        (Operator::Plus, false) if width == 1 => by_sign(Binary::AddNoWrap, Binary::Add),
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

/// The usual arithmetic conversions. `Element` is ordered by rank.
fn common_number(left: Node, right: Node) -> Option<Number> {
    let (a, b) = (left.ty.number()?, right.ty.number()?);
    // The standard refuses a scalar of greater rank, but `char4 + 1` and `float4 * 0.5` have one plain meaning.
    let joins = |scalar: Node, element: Element, vector: Number| {
        let is_same_kind = element.ir().is_float() == vector.element.ir().is_float();
        (element <= vector.element || is_same_kind && scalar.constant().is_some()).then_some(vector)
    };
    match (a.width, b.width) {
        (1, 1) => Some(Number { element: a.element.max(b.element).max(Element::Int), width: 1 }),
        (1, _) => joins(left, a.element, b),
        (_, 1) => joins(right, b.element, a),
        _ => (a == b).then_some(a),
    }
}

/// The type of a comparison of vectors.
fn mask_type<'a>(vector: Number) -> Type<'a> {
    let elements = [Element::Char, Element::Short, Element::Int, Element::Long];
    Type::vector(elements[vector.element.ir().bytes().ilog2() as usize], vector.width)
}

impl<'a> Checker<'a, '_> {
    /// `+`, `-`, `~` or `!`
    pub(super) fn unary(&mut self, operator: Operator, operand: Node<'a>, at: Loc) -> Node<'a> {
        let value = if operator == Operator::Bang { operand } else { self.promote(operand) };
        let ty = value.ty;
        let kind = match (operator, ty) {
            (Operator::Bang, Type::Number(Number { width: 1, .. }) | Type::Pointer(_)) => {
                let flipped = Kind::Binary(Binary::Xor, self.truth(value), self.constant(Type::BOOL, 1, at));
                Kind::Convert(self.node(flipped, Type::BOOL, at))
            }
            (Operator::Bang, Type::Number(_)) => {
                return self.binary(Operator::EqualEqual, value, self.constant(ty, 0, at), at);
            }
            (Operator::Plus, Type::Number(_)) => return value,
            (Operator::Minus, Type::Number(number)) if number.element.ir().is_float() => Kind::Negate(value),
            (Operator::Minus, Type::Number(_)) => Kind::Binary(Binary::Sub, self.constant(ty, 0, at), value),
            (Operator::Tilde, Type::Number(number)) if !number.element.ir().is_float() => {
                Kind::Binary(Binary::Xor, value, self.constant(ty, u64::MAX, at))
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
            (_, Type::Pointer(_), _) | (_, _, Type::Pointer(_)) => self.pointer_operation(operator, left, right, at),
            (Operator::ShiftLeft | Operator::ShiftRight, _, Type::Number(count)) if !count.element.ir().is_float() => {
                let left = self.promote(left);
                let number = left.ty.number().filter(|number| count.width == 1 || count.width == number.width);
                number.and_then(|number| self.apply(operator, number, left, right, at))
            }
            _ => common_number(left, right).and_then(|number| self.apply(operator, number, left, right, at)),
        };
        result.unwrap_or_else(|| self.invalid_operands(operator.punctuation().unwrap_or_default(), left, right, at))
    }

    fn invalid_operands(&mut self, operator: &str, left: Node<'a>, right: Node<'a>, at: Loc) -> Node<'a> {
        let reason = match (left.ty, right.ty) {
            _ if common_number(left, right).is_some() || matches!(operator, "<<" | ">>") => "",
            (Type::Number(a), Type::Number(b)) if a.width == 1 || b.width == 1 => {
                ": the scalar's type outranks the vector's elements"
            }
            (Type::Number(_), Type::Number(_)) => ": vectors are never converted implicitly",
            _ => "",
        };
        self.reject(
            at,
            &[left.ty, right.ty],
            format!("'{operator}' cannot take '{}' and '{}'{reason}", left.ty, right.ty),
        )
    }

    /// Converts both operands to `number` and combines them.
    fn apply(&self, operator: Operator, number: Number, left: Node<'a>, right: Node<'a>, at: Loc) -> Option<Node<'a>> {
        let ty = Type::Number(number);
        let (left, right) = (self.convert(left, ty), self.convert(right, ty));
        let Some((cond, exchanged)) = comparison(operator, number.element) else {
            return Some(self.node(Kind::Binary(arithmetic(operator, number)?, left, right), ty, at));
        };
        let compare = Kind::Compare(cond, exchanged, left, right);
        Some(match number.width {
            1 => self.convert(self.node(compare, Type::BOOL, at), Type::INT),
            _ => self.node(compare, mask_type(number), at),
        })
    }

    fn logical(&mut self, is_or: bool, left: Node<'a>, right: Node<'a>, at: Loc) -> Option<Node<'a>> {
        if left.ty.components().1 > 1 || right.ty.components().1 > 1 {
            let number = common_number(left, right)?;
            let is_set =
                |operand| self.apply(Operator::BangEqual, number, operand, self.constant(Type::INT, 0, at), at);
            let op = if is_or { Binary::Or } else { Binary::And };
            return Some(self.node(Kind::Binary(op, is_set(left)?, is_set(right)?), mask_type(number), at));
        }
        let (left, right) = (self.truth(left), self.truth(right));
        let result = match left.integer() {
            _ if left.ty.is_error() || right.ty.is_error() => return Some(self.poison(at)),
            Some(known) if (known != 0) == is_or => left,
            Some(_) => right,
            None => self.node(Kind::Logical(is_or, left, right), Type::BOOL, at),
        };
        Some(self.convert(result, Type::INT))
    }

    /// `pointer + index`, where the index is a `long`.
    pub(super) fn offset(&mut self, pointer: Node<'a>, index: Node<'a>, at: Loc) -> Node<'a> {
        match pointer.ty {
            Type::Pointer(Qualified { ty, .. }) if ty.size().is_none() && *ty != Type::Void => {
                self.error(at, format!("there is no arithmetic on a pointer to the incomplete type '{ty}'"))
            }
            ty => self.node(Kind::Offset(pointer, index), ty, at),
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
                let qualifiers = Qualifiers { space: Some(space), ..a.qualifiers.union(b.qualifiers) };
                let pointee = if b.ty == Type::Void { b } else { a };
                (self.pointer_to(Qualified { qualifiers, ..*pointee }), are_compatible(a.ty, b.ty))
            }
            _ => return None,
        };
        if !is_clean {
            self.log.warning(at, format!("'{}' and '{}' should not meet without a cast", left.ty, right.ty));
        }
        Some(common)
    }

    /// `condition ? left : right`
    pub(super) fn conditional(&mut self, [condition, left, right]: [Node<'a>; 3], at: Loc) -> Node<'a> {
        if let Some(mask) = condition.ty.number().filter(|mask| mask.width > 1) {
            let number = if left.ty == right.ty {
                left.ty.number().filter(|number| number.element != Element::Bool)
            } else {
                None
            };
            let Some(number) = number.or_else(|| common_number(left, right)) else {
                return self.invalid_operands("?:", left, right, at);
            };
            if mask.element.ir().is_float() || number.width != 1 && number.width != mask.width {
                return self
                    .error(at, format!("'{}' cannot choose between two of '{}'", condition.ty, Type::Number(number)));
            }
            // Scalars take the size of the condition's elements, as the components of vectors have.
            let is_too_wide = number.width == 1 && number.element == Element::Int && mask.element < Element::Int;
            let ty = Type::vector(if is_too_wide { mask.element } else { number.element }, mask.width);
            return self.node(
                Kind::Select(self.arena.alloc([condition, self.convert(left, ty), self.convert(right, ty)])),
                ty,
                at,
            );
        }
        let condition = self.truth(condition);
        let ty = match (left.ty, right.ty) {
            (Type::Number(_), Type::Number(_)) => common_number(left, right).map(Type::Number),
            (a, b) if a == b => Some(a),
            (Type::Void, _) | (_, Type::Void) => Some(Type::Void),
            _ => self.common_pointer(left, right, at),
        };
        let Some(ty) = ty else { return self.invalid_operands("?:", left, right, at) };
        let (left, right) = (self.convert(left, ty), self.convert(right, ty));
        match condition.integer() {
            _ if condition.ty.is_error() => condition,
            Some(0) => right,
            Some(_) => left,
            None => self.node(Kind::Conditional(self.arena.alloc([condition, left, right])), ty, at),
        }
    }
}

//! Calls of other compilers' `__builtin_` functions.

use super::TypeChecker;
use super::convert::ConversionContext;
use crate::builtins::Element;
use crate::clc::dialect::Form;
use crate::clc::extensions::{self, Intrinsic, MemoryFunction};
use crate::clc::token::Loc;
use crate::clc::tree::{Kind, Node};
use crate::clc::types::{self, Qualified, Qualifiers, Type};
use crate::ir::{Space, eval};

impl<'a> Intrinsic<'a> {
    /// How many arguments it takes, if it is given so many.
    fn arity(self, given: usize) -> usize {
        match self {
            Intrinsic::Unreachable | Intrinsic::Trap => 0,
            Intrinsic::Assume | Intrinsic::IsConstant | Intrinsic::Bits(..) | Intrinsic::Load => 1,
            Intrinsic::Rotate(..) | Intrinsic::Store => 2,
            Intrinsic::Overflow(..) | Intrinsic::Transfer(_) => 3,
            Intrinsic::Carry(..) => 4,
            Intrinsic::Hinted | Intrinsic::Prefetch => given.clamp(1, 3),
            Intrinsic::Shuffle => given.max(3),
            Intrinsic::Special(..) | Intrinsic::Alias(..) | Intrinsic::Atomic(_) => given,
        }
    }

    /// The type that an argument is converted to, if it is a number and there is one.
    fn parameter(self, index: usize) -> Option<Type<'a>> {
        match (self, index) {
            (Intrinsic::Alias("ldexp" | "pown", _), 1) => Some(Type::INT),
            (Intrinsic::Alias("frexp" | "modf", _), 1) | (Intrinsic::Alias("remquo", _), 2) => None,
            (Intrinsic::Alias(_, element), _) => element.map(Type::scalar),
            (Intrinsic::Overflow(_, ty), 0 | 1) => ty,
            (Intrinsic::Bits(_, ty) | Intrinsic::Rotate(_, ty) | Intrinsic::Carry(_, ty), 0..3) => Some(ty),
            (Intrinsic::Transfer(MemoryFunction::Fill), 1) => Some(Type::scalar(Element::UChar)),
            (Intrinsic::Transfer(_), 2) => Some(Type::SIZE),
            _ => None,
        }
    }
}

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn call_intrinsic(
        &mut self,
        name: &str,
        intrinsic: Intrinsic<'a>,
        given: &[Node<'a>],
        at: Loc,
    ) -> Node<'a> {
        if let Some(error) = self.arity(name, intrinsic.arity(given.len()), given, at) {
            return error;
        }
        self.log.refuse_if_lacking(at, name);
        // `INFINITY` and `NAN` expand to these.
        self.log.meet_if(!matches!(intrinsic, Intrinsic::Special(..)), at, Form::CompilerBuiltin);
        if extensions::takes_long_double(name) {
            self.warn_of_long_double(at);
        }
        let convert = |(index, &argument): (usize, &Node<'a>)| match intrinsic.parameter(index) {
            // The byte of `memset` is an `int` to its callers.
            Some(ty) => self.unevaluated_if(matches!(intrinsic, Intrinsic::Transfer(_)), |this| {
                this.coerce(argument, this.available(ty), ConversionContext::Argument(index, name))
            }),
            None => argument,
        };
        let arguments: Vec<_> = given.iter().enumerate().map(convert).collect();
        if arguments.iter().any(|argument| argument.ty.is_error()) {
            return self.poison(at);
        }
        let is_integer = |argument: Node| argument.ty.is_integer();
        let is_result = |argument: Node| matches!(argument.ty, Type::Pointer(pointee) if pointee.ty.is_integer());
        let result = match (intrinsic, &arguments[..]) {
            (Intrinsic::Hinted, &[value, ref hints @ ..]) => Some(self.hinted(value, hints)),
            (Intrinsic::Assume, _) => Some(self.constant(Type::Void, 0, at)),
            (Intrinsic::Prefetch, _) => Some(self.convert(arguments[0], Type::Void)),
            (Intrinsic::Unreachable, _) => Some(self.node(Kind::Unreachable, Type::Void, at)),
            (Intrinsic::Trap, _) => Some(self.trap(at)),
            (Intrinsic::Atomic(function), _) => self.gnu_atomic(function, &arguments, at),
            (Intrinsic::IsConstant, [value]) => Some(self.constant(Type::INT, value.constant().is_some().into(), at)),
            (Intrinsic::Special(element, value), _) => {
                Some(self.constant(Type::scalar(element), eval::from_f64(element.ir(), value), at))
            }
            (Intrinsic::Alias(builtin, _), _) => Some(self.call_builtin(builtin, &arguments, at)),
            (Intrinsic::Bits(function, _), &[value]) => Some(self.bit_function(function, value)),
            (Intrinsic::Rotate(is_left, _), &[value, count]) => Some(self.rotated(is_left, value, count)),
            (Intrinsic::Overflow(operator, _), &[a, b, result])
                if is_integer(a) && is_integer(b) && is_result(result) =>
            {
                Some(self.sharing([a, b, result], |this, operands| this.overflows(operator, operands, at)))
            }
            (Intrinsic::Carry(operator, _), &[a, b, carry, result]) if is_result(result) => {
                Some(self.sharing([a, b, carry, result], |this, operands| this.with_carry(operator, operands, at)))
            }
            (Intrinsic::Transfer(transfer), &[to, from, size]) => self.transfer(transfer, [to, from, size], at),
            (Intrinsic::Shuffle, &[a, b, ref lanes @ ..]) => self.shuffled([a, b], lanes, at),
            (Intrinsic::Load, &[pointer]) => {
                let place = self.dereference(pointer, at);
                Some(self.value(place))
            }
            (Intrinsic::Store, &[value, pointer]) => {
                let stored = self.store_through(pointer, value, at);
                Some(self.convert(stored, Type::Void))
            }
            _ => None,
        };
        result.unwrap_or_else(|| {
            let types = types::list(given.iter().map(|argument| argument.ty));
            self.error(at, format!("'{name}' cannot take these arguments, which are ({types})"))
        })
    }

    /// The value, after whatever side effects the hints have.
    fn hinted(&self, value: Node<'a>, hints: &[Node<'a>]) -> Node<'a> {
        let effects = hints.iter().filter(|hint| hint.constant().is_none());
        effects.rfold(value, |value, hint| self.node(Kind::Comma(hint, value), value.ty, value.at))
    }

    /// A store through the null pointer, which fails the launch and names this line.
    fn trap(&mut self, at: Loc) -> Node<'a> {
        let qualifiers = Qualifiers { is_volatile: true, space: Some(Space::Global), ..Qualifiers::default() };
        let null = self.constant(self.pointer_to(Qualified { qualifiers, ..Type::INT.into() }), 0, at);
        let fault = self.store_through(null, self.constant(Type::INT, 0, at), at);
        self.node(Kind::Comma(fault, self.node(Kind::Unreachable, Type::Void, at)), Type::Void, at)
    }

    /// `*pointer = value`
    pub(super) fn store_through(&mut self, pointer: Node<'a>, value: Node<'a>, at: Loc) -> Node<'a> {
        let place = self.dereference(pointer, at);
        self.assign(place, None, value, false, at)
    }

    fn transfer(
        &mut self,
        transfer: MemoryFunction,
        operands @ [to, from, _]: [Node<'a>; 3],
        at: Loc,
    ) -> Option<Node<'a>> {
        let Type::Pointer(&target) = to.ty else { return None };
        if target.is_read_only() || transfer != MemoryFunction::Fill && !matches!(from.ty, Type::Pointer(_)) {
            return None;
        }
        self.context.writes_memory = true;
        let result = self.pointer_to(Qualified { qualifiers: target.qualifiers, ..Type::Void.into() });
        Some(self.node(Kind::Transfer(transfer, self.arena.alloc(operands)), result, at))
    }

    /// Lanes count through both vectors, and -1 stands for any.
    fn shuffled(&mut self, [a, b]: [Node<'a>; 2], lanes: &[Node<'a>], at: Loc) -> Option<Node<'a>> {
        let vector = a.ty.number().filter(|vector| vector.width > 1 && a.ty == b.ty)?;
        let lane = |lane: &Node| lane.integer().filter(|lane| (-1..2 * i128::from(vector.width)).contains(lane));
        let lanes: Vec<_> = lanes.iter().map(|given| Some(lane(given)?.max(0) as u8)).collect::<Option<_>>()?;
        let width = matches!(lanes.len(), 1..=4 | 8 | 16).then_some(lanes.len() as u8)?;
        let both = Kind::Vector(self.arena.alloc([a, b]));
        let both = self.node(both, Type::vector(vector.element, 2 * vector.width), at);
        Some(self.node(
            Kind::Swizzle(both, self.arena.alloc_slice_copy(&lanes)),
            Type::vector(vector.element, width),
            at,
        ))
    }
}

//! GNU C's atomic functions, as calls of those of C11. They work on plain integers, in any version of the language.

use super::TypeChecker;
use crate::builtins::{self, Dialect};
use crate::clc::extensions::AtomicFunction;
use crate::clc::token::{Kind as Operator, Loc};
use crate::clc::tree::Node;
use crate::clc::types::Type;

const SEQUENTIALLY_CONSISTENT: u64 = 5;
const DEVICE_SCOPE: u64 = 2;
const LOCAL_AND_GLOBAL: u64 = 3;

impl<'a> TypeChecker<'a, '_> {
    /// `None` if the arguments do not fit.
    pub(super) fn gnu_atomic(&mut self, function: AtomicFunction<'a>, given: &[Node<'a>], at: Loc) -> Option<Node<'a>> {
        let [strongest, scope, both] =
            [SEQUENTIALLY_CONSISTENT, DEVICE_SCOPE, LOCAL_AND_GLOBAL].map(|bits| self.constant(Type::INT, bits, at));
        match (function, given) {
            (AtomicFunction::Plain(builtin), _) => self.c11_atomic(builtin, given, at),
            (AtomicFunction::Fence, [] | [_]) => {
                self.c11_atomic("atomic_work_item_fence", &[both, given.first().unwrap_or(&strongest), scope], at)
            }
            (AtomicFunction::CompareExchange, &[pointer, expected, desired, _, success, failure]) => self.c11_atomic(
                "atomic_compare_exchange_strong_explicit",
                &[pointer, expected, desired, success, failure],
                at,
            ),
            (AtomicFunction::Updated(builtin, operator), &[pointer, operand, ref order @ ..]) if order.len() <= 1 => {
                let order = order.first().unwrap_or(&strongest);
                self.with_operand(pointer, operand, |this, pointer, operand| {
                    let old = this.c11_atomic(builtin, &[pointer, operand, order], at)?;
                    Some(this.binary(operator, old, operand, at))
                })
            }
            (AtomicFunction::Swapped, &[pointer, expected, desired]) => {
                self.with_operand(pointer, expected, |this, pointer, expected| {
                    let old = this.c11_atomic("atom_cmpxchg", &[pointer, expected, desired], at)?;
                    Some(this.binary(Operator::EqualEqual, old, expected, at))
                })
            }
            _ => None,
        }
    }

    /// Evaluates an operand once, in the type that the pointer leads to.
    fn with_operand(
        &mut self,
        pointer: Node<'a>,
        operand: Node<'a>,
        result: impl FnOnce(&mut Self, Node<'a>, Node<'a>) -> Option<Node<'a>>,
    ) -> Option<Node<'a>> {
        let Type::Pointer(object) = pointer.ty else { return None };
        let operand =
            (object.ty.is_integer() && operand.ty.is_scalar_number()).then(|| self.convert(operand, object.ty))?;
        let node = self.sharing([pointer, operand], |this, [pointer, operand]| {
            result(this, pointer, operand).unwrap_or_else(|| this.poison(pointer.at))
        });
        (!node.ty.is_error()).then_some(node)
    }

    fn c11_atomic(&mut self, name: &str, given: &[Node<'a>], at: Loc) -> Option<Node<'a>> {
        let mut arguments = given.to_vec();
        // The object alone chooses the overload.
        if let [Type::Pointer(object), ..] = given.iter().map(|argument| argument.ty).collect::<Vec<_>>()[..] {
            let value = if name.contains("compare") {
                2..3
            } else if name.contains("cmpxchg") {
                1..3
            } else {
                1..2
            };
            for argument in arguments.get_mut(value)?.iter_mut().filter(|_| !name.contains("load")) {
                *argument = (object.ty.is_scalar_number() && argument.ty.is_scalar_number())
                    .then(|| self.convert(argument, object.ty))?;
            }
        }
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty.to_builtin()).collect::<Option<_>>()?;
        let overload = builtins::resolve(name, &types, Dialect { version: 300, ..self.builtin_dialect() }).ok()?;
        let id = (!overload.fits.contains(&builtins::Fit::Mismatch)).then(|| self.program.overloads.push(overload))?;
        Some(self.apply_builtin(id, &arguments, at))
    }
}

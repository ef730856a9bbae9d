//! Changes of a variable that nothing orders with another use of it, as in `a[i++] = i` (C99 6.5).

use crate::clc::check::TypeChecker;
use crate::clc::dialect::Form;
use crate::clc::limits::with_stack;
use crate::clc::symbols::Symbol;
use crate::clc::syntax::{Expr, ExprKind};
use crate::clc::token::{Kind as Operator, Loc};
use crate::clc::tree::Node;

/// What an expression does, with a bit for each variable that is followed.
#[derive(Clone, Copy, Default)]
struct Uses {
    reads: u64,
    writes: u64,
    /// The writes that no sequence point puts before the value.
    pending: u64,
}

impl Uses {
    fn and(self, other: Uses) -> Uses {
        Uses {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            pending: self.pending | other.pending,
        }
    }

    fn settled(self) -> Uses {
        Uses { pending: 0, ..self }
    }
}

struct Sequencer<'s> {
    variables: &'s [Symbol],
    first_conflict: Option<(Symbol, Loc)>,
}

impl Sequencer<'_> {
    fn bit(&self, operand: &Expr) -> u64 {
        let ExprKind::Name(name) = operand.kind else { return 0 };
        self.variables.iter().position(|&variable| variable == name).map_or(0, |index| 1 << index)
    }

    fn conflict(&mut self, bits: u64, at: Loc) {
        if bits != 0 {
            self.first_conflict.get_or_insert((self.variables[bits.trailing_zeros() as usize], at));
        }
    }

    /// Operands that may be evaluated in any order.
    fn unordered<'e>(&mut self, operands: impl IntoIterator<Item = &'e Expr<'e>>, at: Loc) -> Uses {
        operands.into_iter().fold(Uses::default(), |earlier, operand| {
            let next = self.uses(operand);
            self.conflict(earlier.writes & (next.reads | next.writes) | next.writes & earlier.reads, at);
            earlier.and(next)
        })
    }

    fn uses(&mut self, expression: &Expr) -> Uses {
        use Operator::{AmpAmp, Comma, Equal, MinusMinus, PipePipe, PlusPlus, Question};
        let (at, written) = (expression.at, |bit| Uses { reads: 0, writes: bit, pending: bit });
        with_stack(|| match expression.kind {
            ExprKind::Name(_) => Uses { reads: self.bit(expression), ..Uses::default() },
            ExprKind::Prefix(PlusPlus | MinusMinus, operand) | ExprKind::Postfix(_, operand) => {
                self.uses(operand).and(written(self.bit(operand)))
            }
            // An address is no use of the value.
            ExprKind::Prefix(Operator::Amp, Expr { kind: ExprKind::Name(_), .. }) => Uses::default(),
            ExprKind::Binary(Comma | AmpAmp | PipePipe | Question, left, right) => {
                self.uses(left).settled().and(self.uses(right))
            }
            ExprKind::Binary(Equal, target, value) if self.bit(target) != 0 => {
                let uses = self.uses(value);
                self.conflict(uses.pending & self.bit(target), at);
                uses.and(written(self.bit(target)))
            }
            ExprKind::Binary(operator, left, right) => {
                let target = operator.without_assignment().map_or(0, |_| self.bit(left));
                self.unordered([left, right], at).and(written(target))
            }
            ExprKind::Conditional([condition, if_true, if_false]) => {
                self.uses(condition).settled().and(self.uses(if_true)).and(self.uses(if_false))
            }
            ExprKind::Index(base, index) => self.unordered([base, index], at),
            ExprKind::Call(_, arguments) => self.unordered(arguments, at).settled(),
            ExprKind::VectorLiteral(_, parts) => self.unordered(parts, at),
            ExprKind::Prefix(_, operand)
            | ExprKind::Cast(_, operand)
            | ExprKind::LiteralOrCast(_, operand)
            | ExprKind::Suffixed(operand)
            | ExprKind::Member(_, operand, _) => self.uses(operand),
            _ => Uses::default(),
        })
    }
}

impl<'a> TypeChecker<'a, '_> {
    /// The operand of an assignment or an increment.
    pub(in crate::clc::check) fn count_change(&mut self, target: &Expr<'a>) {
        if let ExprKind::Name(name) = target.kind {
            self.context.doubts.changed.push(name);
        }
    }

    /// Checks an expression that is not a part of another.
    #[inline]
    pub(in crate::clc::check) fn full_expression(
        &mut self,
        expression: &Expr<'a>,
        check: fn(&mut Self, &Expr<'a>) -> Node<'a>,
    ) -> Node<'a> {
        let start = self.context.doubts.changed.len();
        let node = check(self, expression);
        let changed = &self.context.doubts.changed[start..];
        let is_own_change = match expression.kind {
            ExprKind::Binary(operator, target, _) if operator.precedence().is_none() => {
                matches!(target.kind, ExprKind::Name(_))
            }
            _ => false,
        };
        if changed.len() > usize::from(is_own_change) && !node.ty.is_error() {
            let mut sequencer = Sequencer { variables: &changed[..changed.len().min(64)], first_conflict: None };
            sequencer.uses(expression);
            if let Some((variable, at)) = sequencer.first_conflict {
                let message = format!("'{}' is changed and used here in no defined order", self.text(variable));
                self.doubt_saying(at, Form::Unsequenced, message, false);
            }
        }
        self.context.doubts.changed.truncate(start);
        node
    }
}

//! Likely mistakes that only the parser sees, because the tree has no parentheses.

use super::Parser;
use crate::clc::dialect::Form;
use crate::clc::syntax::{Expr, ExprKind, Stmt, StmtKind};
use crate::clc::token::{Kind, Loc};

impl Parser<'_, '_> {
    /// The binary operator of the expression that has just been read, unless that is in parentheses.
    pub(super) fn bare_operator(&self, expression: &Expr) -> Option<Kind> {
        match expression.kind {
            ExprKind::Binary(operator, ..) if self.last_grouped != Some(expression.at) => Some(operator),
            _ => None,
        }
    }

    pub(super) fn review_condition(&mut self, condition: &Expr) {
        let is_assignment = matches!(self.bare_operator(condition), Some(Kind::Equal | Kind::PipeEqual));
        self.log.meet_if(is_assignment, condition.at, Form::AssignmentAsCondition);
    }

    /// An operation, with the [`Parser::bare_operator`] of each operand.
    #[inline]
    pub(super) fn review_operands(&mut self, outer: Kind, inner: [Option<Kind>; 2], at: Loc) {
        use Kind::*;
        let count = |operators: &[Kind]| inner.iter().flatten().filter(|operator| operators.contains(operator)).count();
        let form = match outer {
            _ if inner == [None; 2] => return,
            // `a == b | c == d` is meant as it is written, to save a branch.
            Amp | Pipe | Caret
                if count(&[EqualEqual, BangEqual, Less, Greater, LessEqual, GreaterEqual]) == 1
                    && count(&[Amp, Pipe, Caret]) == 0 =>
            {
                Form::Precedence
            }
            ShiftLeft | ShiftRight if count(&[Plus, Minus]) > 0 => Form::Precedence,
            PipePipe if count(&[AmpAmp]) > 0 && !self.tokens[at.0 as usize].is_from_macro() => Form::AndWithinOr,
            _ => return,
        };
        self.log.meet(at, form);
    }

    /// The body of an `if` that has no `else`.
    pub(super) fn review_lone_branch(&mut self, body: &Stmt) {
        let [before, first] = [1, 0].map(|back| self.tokens[body.at.0 as usize - back]);
        match body.kind {
            StmtKind::If(_, _, Some(_)) => self.log.meet(body.at, Form::DanglingElse),
            // A macro that expands to nothing leaves a gap before the `;`.
            StmtKind::Empty => self.log.meet_if(first.pos.0 == before.pos.0 + 1, body.at, Form::EmptyBody),
            _ => {}
        }
    }
}

//! Likely mistakes that only the parser sees, because the tree has no parentheses.

use super::Parser;
use crate::clc::dialect::Form;
use crate::clc::syntax::{Expr, ExprKind, Stmt, StmtKind};
use crate::clc::token::Kind;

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

    /// An operand of `outer` that has just been read.
    #[inline]
    pub(super) fn review_operand(&mut self, outer: Kind, operand: &Expr) {
        use Kind::*;
        let form = match (outer, self.bare_operator(operand)) {
            (Amp | Pipe | Caret, Some(EqualEqual | BangEqual | Less | Greater | LessEqual | GreaterEqual))
            | (ShiftLeft | ShiftRight, Some(Plus | Minus)) => Form::Precedence,
            (PipePipe, Some(AmpAmp)) if !self.tokens[operand.at.0 as usize].is_from_macro() => Form::AndWithinOr,
            _ => return,
        };
        self.log.meet(operand.at, form);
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

//! Notes the scopes of a function and the places where a debugger can stop, if the source is to be described.

use super::{NameBinding, TypeChecker};
use crate::clc::syntax::{self, Name, StmtKind};
use crate::clc::token::Loc;
use crate::clc::tree::{Scope, Stmt};

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn enter_noted_scope(&mut self) {
        if self.options.describes_source && self.context.function.is_some() {
            let scope = Scope { parent: self.context.scope, ..Scope::default() };
            self.context.scope = Some(self.program.scopes.push(scope));
        }
    }

    pub(super) fn leave_noted_scope(&mut self) {
        self.context.scope = self.context.scope.and_then(|scope| self.program.scopes[scope].parent);
    }

    pub(super) fn note_in_scope(&mut self, name: Name, meaning: NameBinding<'a>) {
        match (meaning, self.context.scope) {
            (NameBinding::Local(local), Some(scope)) => self.program.scopes[scope].locals.push(local),
            (NameBinding::Global(global), Some(scope)) => self.program.scopes[scope].globals.push(global),
            (NameBinding::Global(global), None) if self.options.describes_source => {
                self.program.variables.insert(global);
            }
            (NameBinding::Enumerator(constant), None) if self.options.describes_source => {
                self.program.enumerators.push((self.text(name.symbol), constant));
            }
            _ => {}
        }
    }

    pub(super) fn stop_at(&mut self, at: Loc) {
        self.context.statements.extend(self.context.scope.map(|scope| Stmt::Stop(at, scope)));
    }

    /// Stops where a C compiler has code of the statement's own. A loop sets its own stops.
    pub(super) fn stop_before(&mut self, &syntax::Stmt { kind, at }: &syntax::Stmt<'a>) {
        let has_code = match kind {
            StmtKind::Declaration(declaration) => declaration.declarators.iter().any(|(_, value)| value.is_some()),
            StmtKind::Expr(_) | StmtKind::Goto(_) | StmtKind::Continue | StmtKind::Break | StmtKind::Return(_) => true,
            StmtKind::If(..) | StmtKind::Switch(..) => true,
            _ => false,
        };
        if has_code {
            self.stop_at(at);
        }
    }
}

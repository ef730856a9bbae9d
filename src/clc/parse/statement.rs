//! Statements (C99 6.8).

use super::{Parsed, Parser};
use crate::clc::dialect::Form;
use crate::clc::symbols::Keyword;
use crate::clc::syntax::{Attribute, Expr, ExprKind, Loop, Stmt, StmtKind};
use crate::clc::token::Kind;

impl<'a> Parser<'a, '_> {
    /// `'{' statement* '}'`, in a scope that the caller has opened.
    pub(super) fn block(&mut self) -> Parsed<&'a [Stmt<'a>]> {
        let contracts = self.contract.at(self.loc());
        self.expect(Kind::LeftBrace)?;
        let mut statements = Vec::new();
        while !matches!(self.peek(), Kind::RightBrace | Kind::End) {
            let at = self.loc();

            let statement = self.recovering(Self::statement);
            let unreadable = || Stmt { kind: StmtKind::Expr(self.keep(Expr { kind: ExprKind::Error, at })), at };
            statements.push(statement.unwrap_or_else(unreadable));
        }
        let end = self.loc();
        if self.contract.at(end) != contracts {
            self.contract.change(end, contracts);
        }
        // What was read of a block that never ends is still worth checking.
        let _ = self.expect(Kind::RightBrace);
        Ok(self.arena.alloc_slice_copy(&statements))
    }

    /// `label* unlabelled`
    fn statement(&mut self) -> Parsed<Stmt<'a>> {
        self.nested(|this| {
            let (at, mut parts) = (this.loc(), Vec::new());
            while let Some(label) = this.label()? {
                parts.push(label);
            }
            if parts.is_empty() {
                return this.unlabelled();
            }
            if this.sees(Kind::RightBrace) {
                this.log.meet(at, Form::MisplacedDeclaration);
            } else {
                parts.push(this.unlabelled().inspect(|statement| this.review_substatement(statement))?);
            }
            Ok(Stmt { kind: StmtKind::Labelled(this.arena.alloc_slice_copy(&parts)), at })
        })
    }

    /// `(name | 'case' indices | 'default') ':'`
    fn label(&mut self) -> Parsed<Option<Stmt<'a>>> {
        let at = self.loc();
        let kind = if self.sees(Kind::Identifier) && self.ahead(1).kind == Kind::Colon {
            StmtKind::Label(self.take().text)
        } else if self.accept_keyword(Keyword::Case) {
            StmtKind::Case(Some(self.indices()?))
        } else if self.accept_keyword(Keyword::Default) {
            StmtKind::Case(None)
        } else {
            return Ok(None);
        };
        self.expect(Kind::Colon).map(|()| Some(Stmt { kind, at }))
    }

    fn unlabelled(&mut self) -> Parsed<Stmt<'a>> {
        use Keyword::{Asm, Break, Continue, Do, For, Goto, If, Return, StaticAssert, Switch, While};
        // Attributes before a statement are hints, but before a declaration they are part of it.
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let at = self.loc();
        let kind = match self.peek() {
            Kind::LeftBrace => StmtKind::Block(self.scoped(Self::block)?),
            Kind::Keyword(Asm) => self.assembly()?,
            Kind::Keyword(StaticAssert) => self.static_assertion()?,
            Kind::Keyword(keyword @ (If | Switch | While | Do | For)) => {
                self.take();
                self.scoped(|this| this.control(keyword))?
            }
            Kind::Keyword(keyword @ (Goto | Continue | Break | Return)) => {
                self.take();
                let jump = match keyword {
                    Goto => StmtKind::Goto(self.name()?),
                    Continue => StmtKind::Continue,
                    Break => StmtKind::Break,
                    _ => StmtKind::Return(self.expression_before(Kind::Semicolon)?.map(|value| self.keep(value))),
                };
                self.semicolon().map(|()| jump)?
            }
            _ => self.simple(attributes)?,
        };
        Ok(Stmt { kind, at })
    }

    /// `'__asm__' ('volatile' | 'inline' | 'goto')* '(' string+ (':' (('[' name ']')? string ('(' expression ')')?),*)* ')' ';'`
    ///
    /// With no instruction it only holds an optimiser back, which has a meaning on any machine. An input whose
    /// constraint is a number is then simply the value of that output. Several such ties would have to be copied at
    /// once, so they count as assembly.
    fn assembly(&mut self) -> Parsed<StmtKind<'a>> {
        let at = self.loc();
        self.take();
        while [Keyword::Volatile, Keyword::Inline, Keyword::Goto].into_iter().any(|word| self.accept_keyword(word)) {}
        self.expect(Kind::LeftParen)?;
        if self.string()?.trim_ascii_start() != b"\0" {
            self.skip_parenthesised()?;
            return self.semicolon().map(|()| StmtKind::Assembly);
        }
        self.log.meet(at, Form::EmptyAssembly);
        let (mut operands, mut changes_memory) = (Vec::<Expr>::new(), false);
        let (mut tie, mut is_plain) = (None, true);
        while self.accept(Kind::Colon) || self.accept(Kind::Comma) {
            if self.accept(Kind::LeftBracket) {
                self.name()?;
                self.expect(Kind::RightBracket)?;
            }
            let constraint = self.string()?;
            changes_memory |= constraint == b"memory\0";
            if self.sees(Kind::LeftParen) {
                let operand = self.controlling()?;
                match *constraint {
                    [digit @ b'0'..=b'9', 0] if let Some(output) = operands.get_mut(usize::from(digit - b'0')) => {
                        let [to, from] = [*output, operand].map(|side| self.keep(side));
                        output.kind = ExprKind::Binary(Kind::Equal, to, from);
                        is_plain &= tie.replace([to, from]).is_none();
                    }
                    _ if constraint.iter().any(|&letter| letter == b'[' || letter.is_ascii_digit()) => is_plain = false,
                    _ => operands.push(operand),
                }
            }
        }
        self.expect(Kind::RightParen)?;
        self.semicolon()?;
        let operands = self.arena.alloc_slice_copy(&operands);
        Ok(if is_plain { StmtKind::EmptyAssembly { operands, tie, changes_memory } } else { StmtKind::Assembly })
    }

    /// `declaration | expression? ';'`, after these attributes.
    fn simple(&mut self, attributes: Vec<Attribute<'a>>) -> Parsed<StmtKind<'a>> {
        while self.accept_keyword(Keyword::Noise) {}
        if self.starts_declaration() {
            return self.declaration(attributes);
        }
        let expression = self.expression_before(Kind::Semicolon)?;
        self.semicolon()?;
        Ok(expression.map_or(StmtKind::Empty, |expression| StmtKind::Expr(self.keep(expression))))
    }

    fn expression_before(&mut self, end: Kind) -> Parsed<Option<Expr<'a>>> {
        if self.sees(end) { Ok(None) } else { self.expression().map(Some) }
    }

    /// `'(' expression ')'`
    fn controlling(&mut self) -> Parsed<Expr<'a>> {
        self.expect(Kind::LeftParen)?;
        let condition = self.expression()?;
        self.expect(Kind::RightParen).map(|()| condition)
    }

    /// The same, where it decides a branch or a loop.
    fn condition(&mut self) -> Parsed<Expr<'a>> {
        self.controlling().inspect(|condition| self.review_condition(condition))
    }

    fn review_substatement(&mut self, statement: &Stmt) {
        self.log.meet_if(matches!(statement.kind, StmtKind::Declaration(_)), statement.at, Form::MisplacedDeclaration);
    }

    fn body(&mut self) -> Parsed<&'a Stmt<'a>> {
        let body = self.statement()?;
        self.review_substatement(&body);
        Ok(self.keep(body))
    }

    /// What follows the keyword of a selection or an iteration statement.
    fn control(&mut self, keyword: Keyword) -> Parsed<StmtKind<'a>> {
        let (mut start, mut step) = (None, None);
        let (condition, body) = match keyword {
            Keyword::Switch => {
                let (value, body) = (self.controlling()?, self.body()?);
                return Ok(StmtKind::Switch(self.keep(value), body));
            }
            Keyword::If => {
                let (condition, body) = (self.condition()?, self.body()?);
                if !self.sees(Kind::Keyword(Keyword::Else)) {
                    self.review_lone_branch(body);
                }
                let otherwise = if self.accept_keyword(Keyword::Else) { Some(self.body()?) } else { None };
                return Ok(StmtKind::If(self.keep(condition), body, otherwise));
            }
            Keyword::While => (Some(self.condition()?), *self.body()?),
            Keyword::Do => {
                let body = *self.body()?;
                if !self.accept_keyword(Keyword::While) {
                    return Err(self.expected("'while'"));
                }
                let condition = self.condition()?;
                self.semicolon()?;
                (Some(condition), body)
            }
            _ => {
                self.expect(Kind::LeftParen)?;
                start = Some(Stmt { at: self.loc(), kind: self.simple(Vec::new())? });
                let condition = self.expression_before(Kind::Semicolon)?;
                condition.inspect(|condition| self.review_condition(condition));
                self.expect(Kind::Semicolon)?;
                step = self.expression_before(Kind::RightParen)?;
                self.expect(Kind::RightParen)?;
                (condition, *self.body()?)
            }
        };
        Ok(StmtKind::Loop(self.keep(Loop { start, condition, step, body, tests_first: keyword != Keyword::Do })))
    }
}

//! Expressions (C99 6.5).

use super::{Parsed, Parser};
use crate::clc::dialect::Form;
use crate::clc::literal;
use crate::clc::symbols::Keyword;
use crate::clc::syntax::{BaseType, Designator, Expr, ExprKind, Indices, TypeName, TypeOrExpr};
use crate::clc::token::{Kind, Loc};

impl<'a> Parser<'a, '_> {
    /// `assignment (',' assignment)*`
    pub(super) fn expression(&mut self) -> Parsed<Expr<'a>> {
        let mut left = self.assignment()?;
        while self.sees(Kind::Comma) {
            left = self.infix(left, Self::assignment)?;
        }
        Ok(left)
    }

    /// Joins `left` by the operator that comes next to the operand after it.
    #[inline]
    fn infix(&mut self, left: Expr<'a>, right: impl FnOnce(&mut Self) -> Parsed<Expr<'a>>) -> Parsed<Expr<'a>> {
        let (at, operator) = (self.loc(), self.take().kind);
        let right = right(self)?;
        Ok(Expr { kind: ExprKind::Binary(operator, self.keep(left), self.keep(right)), at })
    }

    /// `binary ('?' expression? ':' assignment | assignment-operator assignment)?`
    ///
    /// C allows less on the left of an assignment, but the checker has the better message for that.
    pub(super) fn assignment(&mut self) -> Parsed<Expr<'a>> {
        self.nested(|this| {
            let (left, at) = (this.binary(1)?, this.loc());
            if this.accept(Kind::Question) {
                if this.accept(Kind::Colon) {
                    this.log.meet(at, Form::OmittedOperand);
                    let fallback = this.assignment()?;
                    return Ok(Expr {
                        kind: ExprKind::Binary(Kind::Question, this.keep(left), this.keep(fallback)),
                        at,
                    });
                }
                let if_true = this.expression()?;
                this.expect(Kind::Colon)?;
                let parts = [left, if_true, this.assignment()?];
                let is_assignment = |operator: Kind| operator == Kind::Equal || operator.without_assignment().is_some();
                let ends_in_assignment = this.bare_operator(&parts[2]).is_some_and(is_assignment);
                this.log.meet_if(ends_in_assignment, parts[2].at, Form::AssignmentInChoice);
                Ok(Expr { kind: ExprKind::Conditional(this.keep(parts)), at })
            } else if this.sees(Kind::Equal) || this.peek().without_assignment().is_some() {
                this.infix(left, Self::assignment)
            } else {
                Ok(left)
            }
        })
    }

    /// `unary (binary-operator unary)*`, for the operators that bind at least as tightly as `least`.
    fn binary(&mut self, least: u8) -> Parsed<Expr<'a>> {
        let mut left = self.unary()?;
        while let Some(precedence) = self.peek().precedence().filter(|&precedence| precedence >= least) {
            let (outer, inner) = (self.peek(), self.bare_operator(&left));
            left = self.infix(left, |this| this.binary(precedence + 1))?;
            if let ExprKind::Binary(_, _, right) = left.kind {
                self.review_operands(outer, [inner, self.bare_operator(right)], left.at);
            }
        }
        Ok(left)
    }

    /// `unary-operator unary | 'sizeof' operand | '(' type-name ')' cast-tail | primary postfix`
    fn unary(&mut self) -> Parsed<Expr<'a>> {
        let at = self.loc();
        let kind = match self.peek() {
            Kind::Plus
            | Kind::Minus
            | Kind::Tilde
            | Kind::Bang
            | Kind::Star
            | Kind::Amp
            | Kind::PlusPlus
            | Kind::MinusMinus => {
                let (operator, operand) = (self.take().kind, self.nested(Self::unary)?);
                ExprKind::Prefix(operator, self.keep(operand))
            }
            Kind::Keyword(keyword @ (Keyword::Sizeof | Keyword::Alignof | Keyword::VecStep)) => {
                self.take();
                ExprKind::Measure(keyword, self.nested(Self::measured)?)
            }
            Kind::Keyword(Keyword::Noise) => {
                self.take();
                return self.nested(Self::unary);
            }
            Kind::LeftParen if self.starts_type(1) => {
                let ty = self.parenthesised_type()?;
                return self.nested(|this| this.cast_tail(ty, at));
            }
            _ => {
                let primary = self.primary()?;
                return self.postfix(primary);
            }
        };
        Ok(Expr { kind, at })
    }

    fn measured(&mut self) -> Parsed<TypeOrExpr<'a>> {
        let at = self.loc();
        let operand = if self.sees(Kind::LeftParen) && self.starts_type(1) {
            let ty = self.parenthesised_type()?;
            if !matches!(self.peek(), Kind::LeftBrace | Kind::LeftParen) {
                return Ok(TypeOrExpr::Type(ty));
            }
            self.cast_tail(ty, at)?
        } else {
            self.unary()?
        };
        Ok(TypeOrExpr::Expr(self.keep(operand)))
    }

    fn parenthesised_type(&mut self) -> Parsed<&'a TypeName<'a>> {
        self.expect(Kind::LeftParen)?;
        let ty = self.type_name()?;
        self.expect(Kind::RightParen).map(|()| ty)
    }

    /// `initializer-list postfix | '(' assignment (',' assignment)* ')' postfix | unary`, the second for vectors only.
    fn cast_tail(&mut self, ty: &'a TypeName<'a>, at: Loc) -> Parsed<Expr<'a>> {
        let kind = match self.peek() {
            Kind::LeftBrace => {
                let initializer = self.initializer()?;
                ExprKind::CompoundLiteral(ty, self.keep(initializer))
            }
            Kind::LeftParen if self.is_vector(ty) && !self.starts_type(1) && self.ahead(1).kind != Kind::LeftBrace => {
                self.take();
                let parts = self.list(Kind::RightParen, Self::assignment)?;
                // In `(float4)(p)[1]` or `(float4)(s)->x` the parentheses only group.
                if let (
                    [operand],
                    Kind::LeftBracket | Kind::Arrow | Kind::LeftParen | Kind::PlusPlus | Kind::MinusMinus,
                ) = (parts, self.peek())
                    && !matches!(operand.kind, ExprKind::Number(_))
                {
                    self.log.meet_if(!matches!(ty.specifiers.base, BaseType::Typeof(_)), at, Form::LateVectorCast);
                    let operand = self.postfix(*operand)?;
                    return Ok(Expr { kind: ExprKind::Cast(ty, self.keep(operand)), at });
                }
                if let ([operand], Kind::Dot) = (parts, self.peek()) {
                    let whole = self.postfix(Expr { kind: ExprKind::LiteralOrCast(ty, operand), at })?;
                    return Ok(Expr { kind: ExprKind::Suffixed(self.keep(whole)), at });
                }
                ExprKind::VectorLiteral(ty, parts)
            }
            _ => {
                let operand = self.unary()?;
                return Ok(Expr { kind: ExprKind::Cast(ty, self.keep(operand)), at });
            }
        };
        self.postfix(Expr { kind, at })
    }

    /// `('[' expression ']' | '(' arguments ')' | ('.' | '->') name | '++' | '--')*`
    fn postfix(&mut self, mut operand: Expr<'a>) -> Parsed<Expr<'a>> {
        loop {
            let (mut at, operator) = (self.loc(), self.peek());
            if !matches!(
                operator,
                Kind::LeftBracket | Kind::LeftParen | Kind::Dot | Kind::Arrow | Kind::PlusPlus | Kind::MinusMinus
            ) {
                return Ok(operand);
            }
            self.take();
            let base = self.keep(operand);
            let kind = match operator {
                Kind::LeftBracket => {
                    let index = self.expression()?;
                    self.expect(Kind::RightBracket)?;
                    ExprKind::Index(base, self.keep(index))
                }
                Kind::LeftParen => {
                    at = base.at;
                    ExprKind::Call(base, self.list(Kind::RightParen, Self::assignment)?)
                }
                Kind::Dot | Kind::Arrow => {
                    at = self.loc();
                    ExprKind::Member(operator, base, self.name()?.symbol)
                }
                _ => ExprKind::Postfix(operator, base),
            };
            operand = Expr { kind, at };
        }
    }

    fn primary(&mut self) -> Parsed<Expr<'a>> {
        let at = self.loc();
        let kind = match self.peek() {
            Kind::Identifier if !self.starts_type(0) => ExprKind::Name(self.take().text),
            Kind::Caret if matches!(self.ahead(1).kind, Kind::LeftBrace | Kind::LeftParen) || self.starts_type(1) => {
                self.take();
                ExprKind::Block(self.nested(Self::block_literal)?)
            }
            Kind::Number => ExprKind::Number(self.take().text),
            Kind::Character => ExprKind::Character(self.take().text),
            Kind::String => ExprKind::String(self.string()?),
            Kind::Keyword(Keyword::True | Keyword::False) => {
                ExprKind::Bool(self.take().kind == Kind::Keyword(Keyword::True))
            }
            Kind::LeftParen => {
                self.take();
                let inner = match self.peek() {
                    Kind::LeftBrace => Expr { kind: ExprKind::Statements(self.scoped(Self::block)?, self.loc()), at },
                    _ => self.expression()?,
                };
                self.last_grouped = Some(inner.at);
                return self.expect(Kind::RightParen).map(|()| inner);
            }
            Kind::Keyword(
                keyword @ (Keyword::AsType
                | Keyword::BitCast
                | Keyword::Choose
                | Keyword::ConvertVector
                | Keyword::Offsetof
                | Keyword::SameType
                | Keyword::Selection),
            ) => {
                let name = self.take().spelling(self.symbols);
                self.log.refuse_if_lacking(at, name);
                self.expect(Kind::LeftParen)?;
                self.typed_operator(keyword)?
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expr { kind, at })
    }

    /// The operands, and the `)`, of something that looks like a call but takes a type or evaluates only a part.
    fn typed_operator(&mut self, keyword: Keyword) -> Parsed<ExprKind<'a>> {
        let kind = if matches!(keyword, Keyword::Offsetof | Keyword::SameType | Keyword::BitCast) {
            let ty = self.type_name()?;
            self.expect(Kind::Comma)?;
            match keyword {
                Keyword::SameType => ExprKind::SameType(ty, self.type_name()?),
                Keyword::BitCast => self.assignment().map(|value| ExprKind::Retype(keyword, self.keep(value), ty))?,
                _ => {
                    let first = Designator::Field(self.name()?);
                    ExprKind::Offsetof(ty, self.designators(Some(first))?)
                }
            }
        } else {
            let operand = self.assignment()?;
            let operand = self.keep(operand);
            self.expect(Kind::Comma)?;
            match keyword {
                Keyword::Selection => {
                    return Ok(ExprKind::Selection(operand, self.list(Kind::RightParen, Self::association)?));
                }
                Keyword::Choose => {
                    let if_true = self.assignment()?;
                    self.expect(Kind::Comma)?;
                    let parts = [*operand, if_true, self.assignment()?];
                    ExprKind::Choice(self.keep(parts))
                }
                _ => ExprKind::Retype(keyword, operand, self.type_name()?),
            }
        };
        self.expect(Kind::RightParen).map(|()| kind)
    }

    /// `assignment ('...' assignment)?`
    pub(super) fn indices(&mut self) -> Parsed<Indices<'a>> {
        let first = self.assignment()?;
        let last = if self.accept(Kind::Ellipsis) { Some(self.assignment()?) } else { None };
        self.log.meet_if(last.is_some(), first.at, Form::Range);
        Ok(Indices { first: self.keep(first), last: last.map(|last| self.keep(last)) })
    }

    /// `(type-name | 'default') ':' assignment`
    fn association(&mut self) -> Parsed<(Option<&'a TypeName<'a>>, Expr<'a>)> {
        let ty = if self.accept_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
        self.expect(Kind::Colon)?;
        Ok((ty, self.assignment()?))
    }

    /// `string*`, with the final zero.
    pub(super) fn string(&mut self) -> Parsed<&'a [u8]> {
        let mut bytes = Vec::new();
        while self.sees(Kind::String) {
            let (at, text) = (self.loc(), self.take().text);
            bytes.extend(literal::string(self.symbols.name(text)).map_err(|message| self.error(at, message))?);
        }
        bytes.push(0);
        Ok(self.arena.alloc_slice_copy(&bytes))
    }

    pub(super) fn type_or_expression(&mut self) -> Parsed<TypeOrExpr<'a>> {
        if self.starts_type(0) {
            return self.type_name().map(TypeOrExpr::Type);
        }
        self.assignment().map(|operand| TypeOrExpr::Expr(self.keep(operand)))
    }
}

//! Declarations, declarators and initialisers (C99 6.7.5 to 6.9).

use smallvec::SmallVec;

use super::{NameKind, Parsed, Parser};
use crate::clc::dialect::Form;
use crate::clc::symbols::Keyword;
use crate::clc::syntax::{
    Attribute, BaseType, BlockLiteral, Declaration, Declarator, Derivation, Designator, Initializer, Name, Qualifiers,
    Specifiers, Stmt, StmtKind, TypeName,
};
use crate::clc::token::{Kind, Loc};

/// A declarator as it is read: its derivations go from the name to the base type.
#[derive(Default)]
struct PartialDeclarator<'a> {
    at: Loc,
    name: Option<Name>,
    derivations: SmallVec<[Derivation<'a>; 4]>,
    attributes: Vec<Attribute<'a>>,
}

impl<'a> Parser<'a, '_> {
    pub(super) fn external_declaration(&mut self) -> Parsed<Stmt<'a>> {
        let at = self.loc();
        let kind = match self.peek() {
            _ if self.sees(Kind::RightBrace) || self.accept(Kind::Semicolon) => StmtKind::Empty,
            Kind::Keyword(Keyword::StaticAssert) => self.static_assertion()?,
            _ => self.declaration(Vec::new())?,
        };
        Ok(Stmt { kind, at })
    }

    /// `'_Static_assert' '(' assignment (',' string+)? ')' ';'`
    pub(super) fn static_assertion(&mut self) -> Parsed<StmtKind<'a>> {
        self.take();
        self.expect(Kind::LeftParen)?;
        let condition = self.assignment()?;
        let message = (self.accept(Kind::Comma) && self.sees(Kind::String)).then(|| self.take().text);
        while message.is_some() && self.accept(Kind::String) {}
        self.expect(Kind::RightParen)?;
        self.semicolon()?;
        Ok(StmtKind::StaticAssert(self.keep(condition), message))
    }

    /// `specifiers (declarator block | (declarator ('=' initializer)?),* ';')`
    pub(super) fn declaration(&mut self, attributes: Vec<Attribute<'a>>) -> Parsed<StmtKind<'a>> {
        let specifiers = self.specifiers(attributes)?;
        let mut declarators = SmallVec::<[_; 2]>::new();
        while !self.sees(Kind::Semicolon) && (declarators.is_empty() || self.accept(Kind::Comma)) {
            let declared = TypeName { specifiers, declarator: self.named_declarator()? };
            self.declare(&declared);
            if let (Kind::LeftBrace, Some(Derivation::Function { parameters, .. })) =
                (self.peek(), declared.declarator.derivations.last())
                && declarators.is_empty()
            {
                if self.roles.depth() > 0 {
                    return Err(self.error(declared.declarator.at, "a function cannot be defined inside another"));
                }
                let body = self.scoped(|this| {
                    parameters.iter().for_each(|parameter| this.declare(parameter));
                    this.block()
                })?;
                return Ok(StmtKind::Function(self.keep(declared), body));
            }
            let initializer = if self.accept(Kind::Equal) { Some(self.initializer()?) } else { None };
            declarators.push((declared.declarator, initializer));
        }
        self.semicolon()?;
        let declarators = self.arena.alloc_slice_copy(&declarators);
        Ok(StmtKind::Declaration(self.keep(Declaration { specifiers, declarators })))
    }

    /// `(type-name | '(' parameters ')')? block`, after the `^`.
    pub(super) fn block_literal(&mut self) -> Parsed<&'a BlockLiteral<'a>> {
        let infers_result = !self.starts_type(0);
        let header = match infers_result {
            true => TypeName {
                specifiers: Specifiers::new(BaseType::Void, self.loc()),
                declarator: self.declarator(false)?,
            },
            false => *self.type_name()?,
        };
        if header.declarator.name.is_some() || !self.sees(Kind::LeftBrace) {
            return Err(self.expected("the '{' of a block"));
        }
        let body = self.scoped(|this| {
            if let Some(Derivation::Function { parameters, .. }) = header.declarator.derivations.last() {
                parameters.iter().for_each(|parameter| this.declare(parameter));
            }
            this.block()
        })?;
        Ok(self.keep(BlockLiteral { header, infers_result, body }))
    }

    fn declare(&mut self, declared: &TypeName) {
        let role = match declared.specifiers.storage {
            Some(Keyword::Typedef) if self.is_vector(declared) => NameKind::VectorType,
            Some(Keyword::Typedef) => NameKind::Type,
            _ => NameKind::Value,
        };
        if let Some(name) = declared.declarator.name {
            self.roles.define(name.symbol, role);
        }
    }

    /// `specifiers abstract-declarator`
    pub(super) fn type_name(&mut self) -> Parsed<&'a TypeName<'a>> {
        let ty = self.parameter()?;
        match ty.declarator.name {
            Some(name) => Err(self.error(name.at, format!("expected ')' before '{}'", self.symbols.name(name.symbol)))),
            None => Ok(self.keep(ty)),
        }
    }

    fn parameter(&mut self) -> Parsed<TypeName<'a>> {
        Ok(TypeName { specifiers: self.specifiers(Vec::new())?, declarator: self.declarator(false)? })
    }

    pub(super) fn named_declarator(&mut self) -> Parsed<Declarator<'a>> {
        self.declarator(true)
    }

    fn declarator(&mut self, needs_name: bool) -> Parsed<Declarator<'a>> {
        let mut parts = PartialDeclarator::default();
        self.nested(|this| this.declarator_parts(needs_name, &mut parts))?;
        parts.derivations.reverse();
        let (derivations, attributes) =
            (self.arena.alloc_slice_copy(&parts.derivations), self.arena.alloc_slice_copy(&parts.attributes));
        Ok(Declarator { at: parts.at, name: parts.name, derivations, attributes })
    }

    /// `(('*' | '^') qualifiers)* (name | '(' declarator ')')? ('[' size? ']' | '(' parameters ')')*`
    fn declarator_parts(&mut self, needs_name: bool, parts: &mut PartialDeclarator<'a>) -> Parsed<()> {
        let mut pointers = SmallVec::<[Derivation; 2]>::new();
        self.attributes(&mut parts.attributes)?;
        while matches!(self.peek(), Kind::Star | Kind::Caret) {
            let (is_block, mut qualifiers) = (self.take().kind == Kind::Caret, Qualifiers::default());
            self.qualifiers(&mut qualifiers, &mut parts.attributes)?;
            pointers.push(if is_block { Derivation::Block } else { Derivation::Pointer(qualifiers) });
        }
        parts.at = self.loc();
        let starts_parameters = self.starts_type(1) || self.ahead(1).kind == Kind::RightParen;
        if self.sees(Kind::LeftParen) && (needs_name || !starts_parameters) {
            self.take();
            self.nested(|this| this.declarator_parts(needs_name, parts))?;
            self.expect(Kind::RightParen)?;
        } else {
            parts.name = if needs_name { Some(self.name()?) } else { self.accept_name() };
        }
        loop {
            self.attributes(&mut parts.attributes)?;
            if self.accept(Kind::LeftBracket) {
                parts.derivations.push(self.array_suffix()?);
            } else if self.accept(Kind::LeftParen) {
                parts.derivations.push(self.scoped(Self::parameters)?);
            } else {
                parts.derivations.extend(pointers.into_iter().rev());
                return Ok(());
            }
        }
    }

    /// `'static'? qualifiers 'static'? assignment? ']'`
    fn array_suffix(&mut self) -> Parsed<Derivation<'a>> {
        let mut qualifiers = Qualifiers::default();
        self.accept_keyword(Keyword::Static);
        self.qualifiers(&mut qualifiers, &mut Vec::new())?;
        self.accept_keyword(Keyword::Static);
        let length = if self.sees(Kind::RightBracket) { None } else { Some(self.assignment()?) };
        self.expect(Kind::RightBracket)?;
        Ok(Derivation::Array(length.map(|length| self.keep(length)), qualifiers))
    }

    /// `(parameter (',' parameter)* (',' '...')?)? ')'`
    fn parameters(&mut self) -> Parsed<Derivation<'a>> {
        if self.sees_bare_names() {
            return self.nested(Self::old_style_parameters);
        }
        let (mut parameters, mut variadic) = (Vec::new(), false);
        while !variadic && if parameters.is_empty() { !self.sees(Kind::RightParen) } else { self.accept(Kind::Comma) } {
            variadic = self.accept(Kind::Ellipsis);
            if !variadic {
                let parameter = self.parameter()?;
                self.declare(&parameter);
                parameters.push(parameter);
            }
        }
        self.expect(Kind::RightParen)?;
        Ok(Derivation::Function { parameters: self.arena.alloc_slice_copy(&parameters), variadic })
    }

    /// `assignment | '{' ((designator+ '=' | name ':')? initializer),* '}'`
    pub(super) fn initializer(&mut self) -> Parsed<Initializer<'a>> {
        let at = self.loc();
        if !self.accept(Kind::LeftBrace) {
            return self.assignment().map(Initializer::Expr);
        }
        self.log.meet_if(self.sees(Kind::RightBrace), at, Form::EmptyInitializer);
        let item = |this: &mut Self| {
            let label = (this.ahead(1).kind == Kind::Colon).then(|| this.accept_name()).flatten();
            label.inspect(|label| this.log.meet(label.at, Form::OldDesignator));
            let designators = this.designators(label.map(Designator::Field))?;
            if !designators.is_empty() {
                this.expect(if label.is_some() { Kind::Colon } else { Kind::Equal })?;
            }
            Ok((designators, this.initializer()?))
        };
        Ok(Initializer::List(self.nested(|this| this.list(Kind::RightBrace, item))?, at))
    }

    /// `('.' name | '[' indices ']')*`
    pub(super) fn designators(&mut self, first: Option<Designator<'a>>) -> Parsed<&'a [Designator<'a>]> {
        let mut designators = Vec::from_iter(first);
        loop {
            if self.accept(Kind::Dot) {
                designators.push(Designator::Field(self.name()?));
            } else if self.accept(Kind::LeftBracket) {
                designators.push(Designator::Index(self.indices()?));
                self.expect(Kind::RightBracket)?;
            } else {
                return Ok(self.arena.alloc_slice_copy(&designators));
            }
        }
    }
}

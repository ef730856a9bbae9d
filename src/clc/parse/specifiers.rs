//! What a declaration starts with: types, qualifiers, storage classes and attributes (C99 6.7.1 to 6.7.4).

use super::{NameKind, Parsed, Parser};
use crate::builtins::Element;
use crate::clc::dialect::Form;
use crate::clc::extensions::{self, AttributeKind};
use crate::clc::integer::Int128;
use crate::clc::symbols::Keyword;
use crate::clc::syntax::{
    Attribute, BaseType, Declaration, Expr, Name, Qualifiers, Specifiers, Stmt, StmtKind, Tagged, TypeName, TypeOrExpr,
};
use crate::clc::token::{Kind, Loc};

/// The keywords that combine into an arithmetic type, in any order.
#[derive(Default, PartialEq)]
struct TypeSpecifiers {
    main: Option<Keyword>,
    sign: Option<Keyword>,
    shorts: u32,
    longs: u32,
}

impl TypeSpecifiers {
    /// Says whether the keyword may join those before it.
    fn add(&mut self, keyword: Keyword) -> bool {
        match keyword {
            Keyword::Short => self.shorts += 1,
            Keyword::Long => self.longs += 1,
            Keyword::Signed | Keyword::Unsigned => return self.sign.replace(keyword).is_none_or(|old| old == keyword),
            _ => return self.main.replace(keyword).is_none(),
        }
        true
    }

    fn base(&self) -> Option<BaseType<'static>> {
        let is_signed = self.sign != Some(Keyword::Unsigned);
        let by_sign = |signed, unsigned| if is_signed { signed } else { unsigned };
        Some(BaseType::Scalar(match (self.main.unwrap_or(Keyword::Int), self.shorts, self.longs, self.sign) {
            (Keyword::Char, 0, 0, _) => by_sign(Element::Char, Element::UChar),
            (Keyword::Int, 1, 0, _) => by_sign(Element::Short, Element::UShort),
            (Keyword::Int, 0, 0, _) => by_sign(Element::Int, Element::UInt),
            (Keyword::Int, 0, 1, _) => by_sign(Element::Long, Element::ULong),
            (Keyword::Int, 0, 2, _) => return Some(BaseType::Int128(Int128::long_long(is_signed))),
            (Keyword::Int128, 0, 0, _) => return Some(BaseType::Int128(Int128::extended(is_signed))),
            (Keyword::Bool, 0, 0, None) => Element::Bool,
            (Keyword::Half, 0, 0, None) => Element::Half,
            (Keyword::Float, 0, 0, None) => Element::Float,
            (Keyword::Double, 0, 0, None) => Element::Double,
            (Keyword::Double, 0, 1, None) => return Some(BaseType::LongDouble),
            (Keyword::Void, 0, 0, None) => return Some(BaseType::Void),
            _ => return None,
        }))
    }
}

fn is_type_word(keyword: Keyword) -> bool {
    use Keyword::{Bool, Char, Double, Float, Half, Int, Int128, Long, Short, Signed, Unsigned, Void};
    matches!(keyword, Void | Bool | Char | Short | Int | Long | Int128 | Half | Float | Double | Signed | Unsigned)
}

fn makes_vector(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| attribute.kind.makes_vector())
}

impl<'a> Parser<'a, '_> {
    /// Whether the token at this distance can start a type name.
    pub(super) fn starts_type(&self, distance: usize) -> bool {
        use Keyword::{Attribute, AutoType, Const, Enum, Pipe, Restrict, Struct, Typeof, Union, Volatile};
        let token = self.ahead(distance);
        match token.kind {
            Kind::Identifier => self.role(token.text) != NameKind::Value,
            Kind::Keyword(
                Struct | Union | Enum | Typeof | AutoType | Const | Volatile | Restrict | Attribute | Pipe,
            ) => true,
            Kind::Keyword(keyword) => is_type_word(keyword) || keyword.space().is_some() || keyword.access().is_some(),
            _ => false,
        }
    }

    /// Two names in a row can only be a declaration, of a type that is not known.
    pub(super) fn starts_declaration(&self) -> bool {
        use Keyword::{Alignas, Automatic, Extern, Inline, Kernel, Static, Typedef};
        self.starts_type(0)
            || matches!(self.peek(), Kind::Keyword(Typedef | Extern | Static | Automatic | Inline | Kernel | Alignas))
            || self.sees(Kind::Identifier) && self.ahead(1).kind == Kind::Identifier
    }

    /// Whether parentheses after a cast to this type may hold a vector literal.
    pub(super) fn is_vector(&self, ty: &TypeName) -> bool {
        ty.declarator.derivations.is_empty()
            && match ty.specifiers.base {
                BaseType::Named(name) if self.role(name.symbol) == NameKind::VectorType => true,
                BaseType::Typeof(_) => true,
                _ => ty.specifiers.makes_vector || makes_vector(ty.declarator.attributes),
            }
    }

    /// `attributes` are those that have been read already.
    pub(super) fn specifiers(&mut self, mut attributes: Vec<Attribute<'a>>) -> Parsed<Specifiers<'a>> {
        let at = self.loc();
        let mut specifiers = Specifiers::new(BaseType::Error, at);
        let (mut words, mut base) = (TypeSpecifiers::default(), None);
        loop {
            self.qualifiers(&mut specifiers.qualifiers, &mut attributes)?;
            let (at, lacks_type) = (self.loc(), base.is_none() && words == TypeSpecifiers::default());
            let fits = match self.peek() {
                _ if lacks_type && self.implies_int(at > specifiers.at) => {
                    self.log.meet_saying(at, Form::ImplicitInt, "the type is missing here, and is taken to be 'int'");
                    break;
                }
                Kind::Identifier if lacks_type => {
                    base = Some(self.named_type()?);
                    continue;
                }
                Kind::Keyword(keyword @ (Keyword::Struct | Keyword::Union | Keyword::Enum | Keyword::Typeof)) => {
                    if !lacks_type {
                        return Err(self.expected("';' or a name"));
                    }
                    base = Some(self.nested(|this| this.composite_type(keyword))?);
                    continue;
                }
                Kind::Keyword(Keyword::Pipe) => !std::mem::replace(&mut specifiers.is_pipe, true),
                Kind::Keyword(Keyword::AutoType) => base.replace(BaseType::Inferred).is_none() && lacks_type,
                Kind::Keyword(keyword) if is_type_word(keyword) => {
                    base.is_none() && words.add(keyword) && words.base().is_some()
                }
                Kind::Keyword(keyword) if let Some(access) = keyword.access() => {
                    specifiers.access.replace(access).is_none_or(|old| old == access)
                }
                Kind::Keyword(keyword @ (Keyword::Typedef | Keyword::Extern | Keyword::Static)) => {
                    specifiers.storage.replace(keyword).is_none_or(|old| old == keyword)
                }
                Kind::Keyword(keyword @ (Keyword::Inline | Keyword::Kernel | Keyword::Noise | Keyword::Automatic)) => {
                    specifiers.is_inline |= keyword == Keyword::Inline;
                    specifiers.is_kernel |= keyword == Keyword::Kernel;
                    if keyword == Keyword::Automatic {
                        self.error(at, "OpenCL C has no 'auto' or 'register'");
                    }
                    true
                }
                _ if lacks_type => return Err(self.expected("a type")),
                _ => break,
            };
            let word = self.take().spelling(self.symbols);
            if !fits {
                return Err(self.error(at, format!("'{word}' does not go with the specifiers before it")));
            }
        }
        specifiers.base = base.or(words.base()).unwrap_or(BaseType::Error);
        specifiers.makes_vector = makes_vector(&attributes);
        specifiers.attributes = self.arena.alloc_slice_copy(&attributes);
        Ok(specifiers)
    }

    /// Whether a declarator comes next although no type has come, as C89 allowed.
    fn implies_int(&self, follows_specifier: bool) -> bool {
        use Kind::{Comma, Equal, Identifier, LeftBracket, LeftParen, RightParen, Semicolon, Star};
        match (self.peek(), self.ahead(1).kind) {
            _ if self.starts_type(0) => false,
            (Identifier, LeftParen) => follows_specifier || self.roles.depth() == 0,
            (Identifier, Comma | Equal | LeftBracket | RightParen | Semicolon) | (Comma | RightParen | Star, _) => {
                follows_specifier
            }
            _ => false,
        }
    }

    fn named_type(&mut self) -> Parsed<BaseType<'a>> {
        let name = self.name()?;
        if self.role(name.symbol) != NameKind::Value {
            return Ok(BaseType::Named(name));
        }
        let text = self.symbols.name(name.symbol);
        if !matches!(self.peek(), Kind::Identifier | Kind::Star | Kind::Keyword(_) | Kind::RightParen) {
            return Err(self.error(name.at, format!("expected a type before '{text}'")));
        }
        if self.skipped_names.insert(name.symbol) {
            self.error(name.at, format!("'{text}' is not the name of a type"));
        }
        Ok(BaseType::Error)
    }

    /// `(type-qualifier | attribute)*`
    pub(super) fn qualifiers(
        &mut self,
        qualifiers: &mut Qualifiers,
        attributes: &mut Vec<Attribute<'a>>,
    ) -> Parsed<()> {
        loop {
            self.attributes(attributes)?;
            match self.peek() {
                Kind::Keyword(Keyword::Const) => qualifiers.is_const = true,
                Kind::Keyword(Keyword::Volatile) => qualifiers.is_volatile = true,
                Kind::Keyword(Keyword::Restrict) => qualifiers.is_restrict = true,
                Kind::Keyword(keyword) if let Some(space) = keyword.space() => {
                    if qualifiers.space.replace(space).is_some_and(|old| old != space) {
                        self.error(self.loc(), "a type can be in one address space only");
                    }
                }
                _ => return Ok(()),
            }
            self.take();
        }
    }

    /// `('__attribute__' '(' '(' attribute (',' attribute)* ')' ')' | '_Alignas' '(' operand ')')*`
    pub(super) fn attributes(&mut self, attributes: &mut Vec<Attribute<'a>>) -> Parsed<()> {
        loop {
            if self.sees(Kind::Keyword(Keyword::Alignas)) {
                attributes.extend(self.attribute()?);
            } else if self.accept_keyword(Keyword::Attribute) {
                self.expect(Kind::LeftParen)?;
                self.expect(Kind::LeftParen)?;
                attributes.extend(self.list(Kind::RightParen, Self::attribute)?.iter().flatten());
                self.expect(Kind::RightParen)?;
            } else {
                return Ok(());
            }
        }
    }

    /// `(name ('(' operands ')')?)?`, or `None` for one that changes nothing.
    fn attribute(&mut self) -> Parsed<Option<Attribute<'a>>> {
        if !matches!(self.peek(), Kind::Identifier | Kind::Keyword(_)) {
            return Ok(None);
        }
        let name = Name { at: self.loc(), symbol: self.take().text };
        let text = self.symbols.name(name.symbol);
        if self.log.watches(Form::ForeignAttribute) && !extensions::is_standard_attribute(text) {
            self.log.meet(name.at, Form::ForeignAttribute);
        }
        match extensions::attribute(text) {
            Some(AttributeKind::Hint) => {}
            None if extensions::changes_meaning(text) => {
                self.log.refusal(name.at, format!("the attribute '{text}' is not supported"));
            }
            None => self.log.warning(name.at, format!("the attribute '{text}' is unknown, and is ignored")),
            Some(kind) => {
                let operand = |this: &mut Self| this.nested(Self::type_or_expression);
                let arguments = if self.accept(Kind::LeftParen) { self.list(Kind::RightParen, operand)? } else { &[] };
                return Ok(Some(Attribute { kind, name, arguments }));
            }
        }
        if self.accept(Kind::LeftParen) {
            self.skip_parenthesised()?;
        }
        Ok(None)
    }

    fn composite_type(&mut self, keyword: Keyword) -> Parsed<BaseType<'a>> {
        let at = self.loc();
        self.take();
        Ok(match keyword {
            Keyword::Typeof => {
                self.expect(Kind::LeftParen)?;
                let operand = match self.starts_type(0) {
                    true => TypeOrExpr::Type(self.type_name()?),
                    false => self.expression().map(|operand| TypeOrExpr::Expr(self.keep(operand)))?,
                };
                self.expect(Kind::RightParen)?;
                BaseType::Typeof(operand)
            }
            Keyword::Enum => {
                BaseType::Enum(self.tagged(keyword, at, |this| this.list(Kind::RightBrace, Self::enumerator))?)
            }
            _ => BaseType::Record(self.tagged(keyword, at, Self::members)?),
        })
    }

    /// `attributes name? (':' type-name)? ('{' members '}' attributes)?`
    fn tagged<Member: Copy>(
        &mut self,
        keyword: Keyword,
        at: Loc,
        members: impl FnOnce(&mut Self) -> Parsed<&'a [Member]>,
    ) -> Parsed<&'a Tagged<'a, Member>> {
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let tag = self.accept_name();
        let is_fixed = keyword == Keyword::Enum && self.starts_type(1) && self.accept(Kind::Colon);
        let underlying = if is_fixed { Some(self.type_name()?) } else { None };
        self.log.meet_if(is_fixed, at, Form::FixedEnum);
        let members = if self.accept(Kind::LeftBrace) { Some(members(self)?) } else { None };
        if members.is_some() {
            self.attributes(&mut attributes)?;
        } else if tag.is_none() {
            return Err(self.expected("a name or '{'"));
        }
        Ok(self.keep(Tagged {
            keyword,
            at,
            tag,
            underlying,
            members,
            attributes: self.arena.alloc_slice_copy(&attributes),
        }))
    }

    /// `name attributes ('=' assignment)?`
    fn enumerator(&mut self) -> Parsed<(Name, Option<Expr<'a>>)> {
        let name = self.name()?;
        self.attributes(&mut Vec::new())?;
        let value = if self.accept(Kind::Equal) { Some(self.assignment()?) } else { None };
        self.roles.define(name.symbol, NameKind::Value);
        Ok((name, value))
    }

    /// `(static-assertion | specifiers (declarator (',' declarator)*)? ';')* '}'`
    fn members(&mut self) -> Parsed<&'a [Stmt<'a>]> {
        let mut members = Vec::new();
        while !matches!(self.peek(), Kind::RightBrace | Kind::End) {
            if !self.accept(Kind::Semicolon) {
                let at = self.loc();
                members.extend(self.recovering(Self::member).map(|kind| Stmt { kind, at }));
            }
        }
        self.expect(Kind::RightBrace)?;
        Ok(self.arena.alloc_slice_copy(&members))
    }

    fn member(&mut self) -> Parsed<StmtKind<'a>> {
        if self.sees(Kind::Keyword(Keyword::StaticAssert)) {
            return self.static_assertion();
        }
        let specifiers = self.specifiers(Vec::new())?;
        let mut declarators = Vec::new();
        while !self.sees(Kind::Semicolon) && (declarators.is_empty() || self.accept(Kind::Comma)) {
            declarators.push((self.named_declarator()?, None));
            if self.sees(Kind::Colon) {
                return Err(self.error(self.loc(), "OpenCL C has no bit-fields"));
            }
        }
        if self.sees(Kind::RightBrace) {
            self.log.meet_saying(self.loc(), Form::MissingSemicolon, "the last member lacks its ';'");
        } else {
            self.semicolon()?;
        }
        let declarators = self.arena.alloc_slice_copy(&declarators);
        Ok(StmtKind::Declaration(self.keep(Declaration { specifiers, declarators })))
    }
}

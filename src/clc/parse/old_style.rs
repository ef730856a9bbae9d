//! Definitions in the style of K&R: `int f(a, b) int a; float b; { .. }` (C99 6.9.1).

use rustc_hash::FxHashMap;

use super::{Parsed, Parser};
use crate::builtins::Element;
use crate::clc::dialect::Form;
use crate::clc::syntax::{BaseType, Declarator, Derivation, Specifiers, TypeName};
use crate::clc::token::Kind;

impl<'a> Parser<'a, '_> {
    /// Whether the parameters that come next are only names, with declarations or a body after them.
    pub(super) fn sees_bare_names(&self) -> bool {
        let is_name = |distance| self.ahead(distance).kind == Kind::Identifier && !self.starts_type(distance);
        let mut distance = 0;
        while is_name(distance) && self.ahead(distance + 1).kind == Kind::Comma {
            distance += 2;
        }
        is_name(distance)
            && self.ahead(distance + 1).kind == Kind::RightParen
            && (self.ahead(distance + 2).kind == Kind::LeftBrace || self.starts_type(distance + 2))
    }

    /// `name (',' name)* ')' (specifiers declarator (',' declarator)* ';')*`, as the prototype that says the same.
    pub(super) fn old_style_parameters(&mut self) -> Parsed<Derivation<'a>> {
        self.log.meet(self.loc(), Form::OldStyleDefinition);
        let names = self.list(Kind::RightParen, Self::name)?;
        let mut declared = FxHashMap::default();
        while !self.sees(Kind::LeftBrace) {
            let specifiers = self.specifiers(Vec::new())?;
            for &declarator in self.list(Kind::Semicolon, Self::named_declarator)? {
                let symbol = declarator.name.map(|name| name.symbol);
                if declared.insert(symbol, TypeName { specifiers, declarator }).is_some() {
                    return Err(self.error(declarator.at, "this parameter has a declaration already"));
                }
            }
        }
        let parameters = self.arena.alloc_slice_fill_iter(names.iter().map(|&name| {
            declared.remove(&Some(name.symbol)).unwrap_or_else(|| {
                self.log.meet(name.at, Form::ImplicitInt);
                let declarator = Declarator { at: name.at, name: Some(name), derivations: &[], attributes: &[] };
                TypeName { specifiers: Specifiers::new(BaseType::Scalar(Element::Int), name.at), declarator }
            })
        }));
        match declared.values().map(|stranger| stranger.declarator.at).min() {
            Some(at) => Err(self.error(at, "this name is not among the parameters")),
            None => Ok(Derivation::Function { parameters, variadic: false }),
        }
    }
}

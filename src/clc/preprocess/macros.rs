//! The table of macros, and `#define`.

use super::{Preprocessor, predefined};
use crate::clc::diagnostics::{Severity, Site};
use crate::clc::dialect::Form;
use crate::clc::lexer::Lexer;
use crate::clc::source::{Pos, Text};
use crate::clc::symbols::Symbol;
use crate::clc::token::{Kind, Token};

pub struct Macro<'a> {
    /// `None` for an object-like macro.
    pub parameters: Option<usize>,
    /// Whether the last parameter takes all remaining arguments.
    pub variadic: bool,
    pub body: &'a [Token],
    /// The body without its `__VA_OPT__`s, if it has any.
    pub short_body: Option<&'a [Token]>,
    pub pastes: bool,
    /// The name in the `#define`, or `None` for a predefined macro.
    pub origin: Option<Token>,
}

/// A name that the preprocessor computes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    File,
    Line,
    Counter,
    Pragma,
    /// An operator in `#if`, and elsewhere an ordinary name.
    Defined,
    HasInclude,
    HasBuiltin,
    HasAttribute,
    HasFeature,
}

#[derive(Clone, Copy, Default)]
pub enum MacroState<'a> {
    /// The predefined macros have not been searched for this name yet.
    #[default]
    Unknown,
    None,
    Macro(&'a Macro<'a>),
    Special(Special),
}

#[derive(Clone, Copy, Default)]
pub struct MacroEntry<'a> {
    pub meaning: MacroState<'a>,
    pub expanding: bool,
}

impl<'a> Preprocessor<'a, '_> {
    #[inline]
    pub(super) fn entry(&mut self, name: Symbol) -> MacroEntry<'a> {
        match self.macros.get(name.index()) {
            None | Some(MacroEntry { meaning: MacroState::Unknown, .. }) => self.first_use(name),
            Some(&entry) => entry,
        }
    }

    fn first_use(&mut self, name: Symbol) -> MacroEntry<'a> {
        let text = self.symbols.name(name);
        let meaning = match (predefined::special(text), predefined::definition(text, self.options)) {
            (Some(special), _) => MacroState::Special(special),
            (_, Some(definition)) => {
                let tokens = self.lex(definition.as_bytes());
                self.parse_macro(None, &tokens).map_or(MacroState::None, MacroState::Macro)
            }
            _ => MacroState::None,
        };
        self.set_meaning(name, meaning);
        self.macros[name.index()]
    }

    pub(super) fn set_meaning(&mut self, name: Symbol, meaning: MacroState<'a>) {
        if self.macros.len() <= name.index() {
            self.macros.resize(self.symbols.count(), MacroEntry::default());
        }
        self.macros[name.index()].meaning = meaning;
    }

    pub(super) fn is_defined(&mut self, name: Symbol) -> bool {
        !matches!(self.entry(name).meaning, MacroState::None | MacroState::Special(Special::Defined))
    }

    /// Whether a macro that a condition names is defined. Says so if it would be on the device that we stand in for.
    pub(super) fn asks_for_macro(&mut self, name: Token) -> bool {
        let (is_defined, text) = (self.is_defined(name.text), self.symbols.name(name.text));
        if !is_defined
            && self.options.dialect.own_macros.cover(text)
            && !self.hints.explained_macros.contains(&name.text)
        {
            self.hints.explained_macros.push(name.text);
            let message = format!(
                "'{text}' names the device's own compiler, so CraneCL leaves it undefined, \
                 and the device may build other code"
            );
            self.log.note(Site::Input(name, self.loc()), message);
        }
        is_defined
    }

    /// The tokens of text that is in no file, and so have no useful position.
    pub(super) fn lex(&mut self, bytes: &[u8]) -> Vec<Token> {
        let mut lexer = Lexer::new(Text { bytes, start: Pos::default() });
        std::iter::repeat_with(|| lexer.next(&mut self.symbols)).take_while(|token| token.kind != Kind::End).collect()
    }

    /// `#define name rest`
    pub(super) fn define(&mut self, name: Token, rest: &[Token]) {
        let Some(new) = self.parse_macro(Some(name), rest) else { return };
        match self.entry(name.text).meaning {
            MacroState::Special(Special::Defined) => {
                return self.error(name, "'defined' cannot be the name of a macro");
            }
            MacroState::Macro(old @ &Macro { origin: Some(origin), .. }) if !old.is_same_as(new) => {
                let message = format!("the macro '{}' is defined again, differently", self.spell(name));
                let note = (Site::Input(origin, self.loc()), "the earlier definition is here");
                self.log.report(Severity::Warning, Site::Input(name, self.loc()), message, Some(note));
            }
            // Compilers spell these differently, or not as macros at all.
            MacroState::Macro(old @ Macro { origin: None, .. }) if !old.is_same_as(new) => {
                self.meet(name, Form::RedefinedMacro);
            }
            _ => {}
        }
        self.set_meaning(name.text, MacroState::Macro(new));
    }

    /// What follows `#define` in each macro without parameters that the program has now.
    pub(super) fn own_definitions(&self) -> Vec<String> {
        let definition = |entry: &MacroEntry| match entry.meaning {
            MacroState::Macro(Macro { parameters: None, origin: Some(name), body, pastes: false, .. }) => {
                let words = [name].into_iter().chain(*body).map(|token| token.spelling(&self.symbols));
                Some(words.collect::<Vec<_>>().join(" "))
            }
            _ => None,
        };
        self.macros.iter().filter_map(definition).collect()
    }

    fn parse_macro(&mut self, origin: Option<Token>, mut rest: &[Token]) -> Option<&'a Macro<'a>> {
        let mut names = Vec::new();
        let (mut parameters, mut variadic) = (None, false);
        if rest.first().is_some_and(|first| first.kind == Kind::LeftParen && !first.after_space) {
            let Some(close) = rest.iter().position(|token| token.kind == Kind::RightParen) else {
                self.error(rest[0], "the parameters of this macro lack their ')'");
                return None;
            };
            variadic = self.parse_parameters(rest[0], &rest[1..close], &mut names)?;
            parameters = Some(names.len());
            rest = &rest[close + 1..];
        }
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            self.error(origin?, format!("two parameters are named '{}'", self.symbols.name(Symbol(pair[0].0))));
            return None;
        }
        let body = self.arena.alloc_slice_copy(rest);
        for token in body.iter_mut().filter(|token| token.kind == Kind::Identifier) {
            if let Ok(found) = names.binary_search_by_key(&token.text.0, |name| name.0) {
                (token.kind, token.text) = (Kind::Parameter, Symbol(names[found].1));
            }
        }
        let (mut body, mut short_body) = (&*body, None);
        if variadic && let Some(&optional) = body.iter().find(|&&token| self.is_optional(token)) {
            self.meet(optional, Form::OptionalTokens);
            let [long, short] = self.resolve_optional(body, Symbol(names.len() as u32 - 1))?;
            (body, short_body) = (long, Some(short));
        }
        short_body.into_iter().chain([body]).try_for_each(|body| self.check_operators(body, parameters.is_some()))?;
        let pastes = body.iter().any(|token| token.kind == Kind::HashHash);
        Some(self.arena.alloc(Macro { parameters, variadic, body, short_body, pastes, origin }))
    }

    fn is_optional(&self, token: Token) -> bool {
        token.kind == Kind::Identifier && self.spell(token) == "__VA_OPT__"
    }

    /// The body with and without what stands in `__VA_OPT__`. `rest` is the variadic parameter.
    fn resolve_optional(&mut self, body: &[Token], rest: Symbol) -> Option<[&'a [Token]; 2]> {
        let (mut long, mut short, mut tokens) = (Vec::new(), Vec::new(), body.iter().copied());
        while let Some(token) = tokens.next() {
            if !self.is_optional(token) {
                long.push(token);
                short.push(token);
                continue;
            }
            // The parameter is empty then, and so is an operand for `##` that adds nothing.
            short.push(Token { kind: Kind::Parameter, text: rest, ..token });
            let mut depth = usize::from(tokens.next().is_some_and(|open| open.kind == Kind::LeftParen));
            loop {
                let Some(inner) = tokens.next().filter(|_| depth > 0) else {
                    self.error(token, "__VA_OPT__ takes tokens in parentheses");
                    return None;
                };
                depth =
                    depth + usize::from(inner.kind == Kind::LeftParen) - usize::from(inner.kind == Kind::RightParen);
                if depth == 0 {
                    break;
                }
                long.push(inner);
            }
        }
        Some([long, short].map(|body| &*self.arena.alloc_slice_copy(&body)))
    }

    fn check_operators(&mut self, body: &[Token], is_function: bool) -> Option<()> {
        for (index, &token) in body.iter().enumerate() {
            let next = body.get(index + 1).map(|next| next.kind);
            let fault = match token.kind {
                Kind::HashHash if index == 0 || next.is_none() => "'##' needs a token on each side",
                Kind::Hash if is_function && next != Some(Kind::Parameter) => "'#' needs a parameter after it",
                _ => continue,
            };
            self.error(token, fault);
            return None;
        }
        Some(())
    }

    /// Lists each parameter's symbol with its index, and says whether the last is variadic.
    fn parse_parameters(&mut self, open: Token, list: &[Token], names: &mut Vec<(u32, u32)>) -> Option<bool> {
        let mut variadic = false;
        for (index, parameter) in (0..).zip(list.split(|token| token.kind == Kind::Comma).filter(|_| !list.is_empty()))
        {
            let name = match *parameter {
                [Token { kind: Kind::Ellipsis, .. }] if !variadic => self.symbols.intern(b"__VA_ARGS__"),
                [Token { kind: Kind::Identifier, text, .. }]
                | [Token { kind: Kind::Identifier, text, .. }, Token { kind: Kind::Ellipsis, .. }]
                    if !variadic =>
                {
                    text
                }
                _ => {
                    self.error(
                        *parameter.first().unwrap_or(&open),
                        "expected the name of a parameter, then ',' or ')'",
                    );
                    return None;
                }
            };
            variadic = parameter.last().is_some_and(|last| last.kind == Kind::Ellipsis);
            match *parameter {
                [ellipsis] if variadic && self.options.version() < 300 => self.meet(ellipsis, Form::VariadicMacro),
                [_, ellipsis] => self.meet(ellipsis, Form::NamedVariadic),
                _ => {}
            }
            names.push((name.0, index));
        }
        Some(variadic)
    }
}

impl Macro<'_> {
    fn is_same_as(&self, other: &Macro) -> bool {
        let spelling = |token: &Token| (token.kind, token.text);
        (self.parameters, self.variadic) == (other.parameters, other.variadic)
            && self.body.iter().map(spelling).eq(other.body.iter().map(spelling))
    }
}

//! The parser: recursive descent, with each function under its production (C99 annex A).
//!
//! After an error it skips to the end of the statement or the declaration, and goes on.

mod declaration;
mod doubts;
mod expression;
mod old_style;
mod specifiers;
mod statement;

use bumpalo::Bump;
use rustc_hash::FxHashSet;

use super::diagnostics::Diagnostics;
use super::limits::{self, Recursive};
use super::symbols::{Keyword, NamedType, Scopes, Symbol, Symbols, Word};
use super::syntax::{Name, Unit};
use super::token::{Kind, Loc, PragmaSetting, Token};

/// A syntax error, which is in the log already.
struct Reported;

type Parsed<T> = Result<T, Reported>;

/// As much of a name's meaning as the grammar depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NameKind {
    Value,
    Type,
    VectorType,
}

struct Parser<'a, 'p> {
    arena: &'a Bump,
    tokens: &'p [Token],
    symbols: &'p Symbols<'a>,
    contract: &'p mut PragmaSetting<bool>,
    log: &'p mut Diagnostics,
    next: usize,
    depth: u32,
    roles: Scopes<NameKind>,
    skipped_names: FxHashSet<Symbol>,
    last_error: Option<Loc>,
    /// The operator of the last expression that parentheses have closed around.
    last_grouped: Option<Loc>,
}

/// Also ends the effect of each `FP_CONTRACT` pragma with its block.
pub fn parse<'a>(
    arena: &'a Bump,
    tokens: &[Token],
    symbols: &Symbols<'a>,
    contract: &mut PragmaSetting<bool>,
    log: &mut Diagnostics,
) -> Unit<'a> {
    let (roles, skipped_names) = (Scopes::new(symbols), FxHashSet::default());
    let mut parser = Parser {
        arena,
        tokens,
        symbols,
        contract,
        log,
        next: 0,
        depth: 0,
        roles,
        skipped_names,
        last_error: None,
        last_grouped: None,
    };
    let mut items = Vec::new();
    while !parser.sees(Kind::End) {
        items.extend(parser.recovering(Parser::external_declaration));
        if parser.sees(Kind::RightBrace) {
            parser.error(parser.loc(), "this '}' closes nothing");
            parser.take();
        }
    }
    Unit { items, skipped_names: parser.skipped_names }
}

impl Recursive for Parser<'_, '_> {
    fn depth(&mut self) -> &mut u32 {
        &mut self.depth
    }
}

impl<'a> Parser<'a, '_> {
    fn loc(&self) -> Loc {
        Loc(self.next as u32)
    }

    fn peek(&self) -> Kind {
        self.tokens[self.next].kind
    }

    fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    fn sees(&self, kind: Kind) -> bool {
        self.peek() == kind
    }

    fn take(&mut self) -> Token {
        let token = self.tokens[self.next];
        self.next += usize::from(token.kind != Kind::End);
        token
    }

    fn accept(&mut self, kind: Kind) -> bool {
        let found = self.sees(kind);
        self.next += usize::from(found);
        found
    }

    fn accept_keyword(&mut self, keyword: Keyword) -> bool {
        self.accept(Kind::Keyword(keyword))
    }

    fn expect(&mut self, kind: Kind) -> Parsed<()> {
        if self.accept(kind) {
            Ok(())
        } else {
            Err(self.expected(&format!("'{}'", kind.punctuation().unwrap_or_default())))
        }
    }

    /// A missing `;` is shown where it belongs, and taken as read if a new statement seems to follow.
    fn semicolon(&mut self) -> Parsed<()> {
        if self.accept(Kind::Semicolon) {
            return Ok(());
        }
        if !matches!(self.peek(), Kind::Identifier | Kind::Keyword(_) | Kind::RightBrace | Kind::End) {
            return Err(self.expected("';'"));
        }
        let previous = self.next.saturating_sub(1);
        self.error(
            Loc(previous as u32),
            format!("expected ';' after '{}'", self.tokens[previous].spelling(self.symbols)),
        );
        Ok(())
    }

    fn accept_name(&mut self) -> Option<Name> {
        let at = self.loc();
        self.sees(Kind::Identifier).then(|| Name { symbol: self.take().text, at })
    }

    fn name(&mut self) -> Parsed<Name> {
        self.accept_name().ok_or_else(|| self.expected("a name"))
    }

    /// Items between commas, up to and including `close`.
    fn list<T: Copy>(&mut self, close: Kind, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        let mut items = smallvec::SmallVec::<[T; 4]>::new();
        // Only a list in braces may end with a comma.
        while !(self.sees(close) && (items.is_empty() || close == Kind::RightBrace)) {
            items.push(item(self)?);
            if !self.accept(Kind::Comma) {
                break;
            }
        }
        self.expect(close)?;
        Ok(self.arena.alloc_slice_copy(&items))
    }

    /// Skips up to and including the `)` of a `(` that has been read.
    fn skip_parenthesised(&mut self) -> Parsed<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            match self.take().kind {
                Kind::LeftParen => depth += 1,
                Kind::RightParen => depth -= 1,
                Kind::End => return Err(self.expected("')'")),
                _ => {}
            }
        }
        Ok(())
    }

    fn keep<T: Copy>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    fn role(&self, symbol: Symbol) -> NameKind {
        self.roles.get(symbol).unwrap_or_else(|| match self.symbols.word(symbol) {
            Word::Type(NamedType::Number(number)) if number.width > 1 => NameKind::VectorType,
            Word::Type(_) => NameKind::Type,
            _ => NameKind::Value,
        })
    }

    fn scoped<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        self.roles.open();
        let result = part(self);
        self.roles.close();
        result
    }

    /// Parses a part that may contain one like itself.
    #[inline]
    fn nested<T>(&mut self, part: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.descend(part).unwrap_or_else(|| {
            let reported = self.error(self.loc(), limits::too_deep());
            self.give_up();
            Err(reported)
        })
    }

    #[cold]
    fn error(&mut self, at: Loc, message: impl Into<String>) -> Reported {
        if self.last_error.is_none_or(|last| last < at) {
            self.log.error(at, message);
            self.last_error = Some(at);
        }
        if self.log.is_full() {
            self.give_up();
        }
        Reported
    }

    fn give_up(&mut self) {
        self.next = self.tokens.len() - 1;
        self.last_error = Some(self.loc());
    }

    #[cold]
    fn expected(&mut self, what: &str) -> Reported {
        let message = match self.ahead(0) {
            Token { kind: Kind::End, .. } => format!("expected {what} before the end of the program"),
            token => format!("expected {what} before '{}'", token.spelling(self.symbols)),
        };
        self.error(self.loc(), message)
    }

    /// Parses a statement or a declaration. If that fails, skips to its end or to the `}` of the enclosing block.
    fn recovering<T>(&mut self, item: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        let start = self.next;
        let result = item(self).ok();
        if result.is_none() && !self.sees(Kind::End) {
            self.skip_item(start);
        }
        result
    }

    #[cold]
    fn skip_item(&mut self, start: usize) {
        let failed_at = std::mem::replace(&mut self.next, start);
        let (mut braces, mut in_header) = (0, None);
        loop {
            if self.sees(Kind::End) || self.sees(Kind::RightBrace) && braces == 0 {
                return;
            }
            let token = self.take();
            match token.kind {
                Kind::Identifier => drop(self.skipped_names.insert(token.text)),
                Kind::LeftBrace => braces += 1,
                Kind::RightBrace => braces -= 1,
                // The semicolons in the parentheses of a `for` end nothing.
                Kind::Keyword(Keyword::For) => in_header = Some(0),
                Kind::LeftParen => in_header = in_header.map(|depth| depth + 1),
                Kind::RightParen => in_header = in_header.filter(|&depth| depth > 1).map(|depth| depth - 1),
                _ => {}
            }
            let ends = token.kind == Kind::RightBrace || token.kind == Kind::Semicolon && in_header.is_none();
            let goes_on = matches!(self.peek(), Kind::Keyword(Keyword::Else) | Kind::Comma | Kind::RightParen);
            if ends && !goes_on && braces == 0 && self.next > failed_at {
                return;
            }
        }
    }
}

//! Directives: conditional groups and `#line`, and the dispatch to the others.

use super::Preprocessor;
use super::macros::MacroState;
use crate::clc::dialect::Form;
use crate::clc::literal;
use crate::clc::token::{Kind, Token};

/// An `#if` whose `#endif` has not come yet.
pub struct Conditional {
    pub start: Token,
    taken: bool,
    had_else: bool,
}

impl Preprocessor<'_, '_> {
    /// The next token of the directive that is being read.
    fn next_in_line(&mut self, hash: Token) -> Token {
        let Some(file) = self.open.last_mut() else { return Token { kind: Kind::End, ..hash } };
        file.lexer.in_directive = true;
        let token = file.lexer.next(&mut self.symbols);
        file.lexer.in_directive = token.kind != Kind::End;
        if token.kind == Kind::UnclosedComment {
            self.stop(token, "this comment is never closed");
        }
        token
    }

    pub(super) fn rest_of_line(&mut self, hash: Token) -> Vec<Token> {
        std::iter::repeat_with(|| self.next_in_line(hash)).take_while(|token| token.kind != Kind::End).collect()
    }

    pub(super) fn expand_line(&mut self, mut line: Vec<Token>) -> Vec<Token> {
        let whole = 0..line.len();
        let expanded = self.expand_part(&mut line, whole);
        line.split_off(expanded.start)
    }

    #[inline(never)]
    pub(super) fn directive(&mut self, hash: Token) {
        let name = self.next_in_line(hash);
        if name.kind == Kind::End {
            return;
        }
        let word = name.spelling(&self.symbols);
        let opens_file = self.open.last_mut().is_some_and(|file| file.guard.saw_text());
        if word == "include" {
            return self.include(name);
        }
        let mut line = self.rest_of_line(hash);
        self.review_directive(name, word, &line);
        match word {
            "define" | "undef" if let Some(defined) = self.macro_name(name, &line) => match word {
                "define" => self.define(defined, &line[1..]),
                _ => self.set_meaning(defined.text, MacroState::None),
            },
            "define" | "undef" => {}
            "if" | "ifdef" | "ifndef" => {
                if opens_file
                    && word == "ifndef"
                    && let (Some(file), [guard]) = (self.open.last_mut(), &line[..])
                {
                    file.guard.open(guard.text);
                }
                let taken = self.holds(name, word, line);
                self.conditionals.push(Conditional { start: name, taken, had_else: false });
                if !taken {
                    self.skip_group(hash);
                }
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                if !self.next_group(name, word, line) {
                    self.skip_group(hash);
                }
            }
            "line" => self.renumber(name, line),
            _ if name.kind == Kind::Number => {
                line.insert(0, name);
                self.renumber(name, line);
            }
            "pragma" => self.pragma(name, line),
            "ident" | "sccs" => {}
            "error" => self.error(name, format!("#error {}", self.join(&line))),
            "warning" => self.warning(name, format!("#warning {}", self.join(&line))),
            _ => self.error(name, format!("'#{word}' is not a directive")),
        }
    }

    fn review_directive(&mut self, directive: Token, word: &str, line: &[Token]) {
        match (word, line) {
            ("else" | "endif", [extra, ..]) | ("ifdef" | "ifndef" | "undef", [_, extra, ..]) => {
                self.meet(*extra, Form::ExtraTokens);
            }
            ("elifdef" | "elifndef", _) => self.meet(directive, Form::Elifdef),
            ("warning" | "ident" | "sccs", _) => self.meet(directive, Form::UnusualDirective),
            _ => {}
        }
    }

    fn macro_name(&mut self, directive: Token, line: &[Token]) -> Option<Token> {
        let name = line.first().copied().filter(|name| name.kind == Kind::Identifier);
        if name.is_none() {
            self.error(*line.first().unwrap_or(&directive), "expected the name of a macro");
        }
        name
    }

    /// The condition of a directive whose name is `if`, `ifdef` or `ifndef`.
    fn holds(&mut self, directive: Token, word: &str, line: Vec<Token>) -> bool {
        match word {
            "if" => self.condition(directive, line),
            _ => self.macro_name(directive, &line).is_some_and(|name| self.asks_for_macro(name) == (word == "ifdef")),
        }
    }

    /// Obeys `#elif`, `#else` or `#endif`, and says whether the lines after it are to be read.
    fn next_group(&mut self, directive: Token, word: &str, line: Vec<Token>) -> bool {
        let Some(file) = self.open.last_mut() else { return true };
        let Some(mut conditional) =
            (self.conditionals.len() > file.outer_conditionals).then(|| self.conditionals.pop()).flatten()
        else {
            self.error(directive, format!("this #{word} has no #if"));
            return true;
        };
        if self.conditionals.len() == file.outer_conditionals {
            file.guard.close(word == "endif");
        }
        if word == "endif" {
            return true;
        }
        if conditional.had_else {
            self.error(directive, format!("this #{word} comes after the #else"));
        }
        conditional.had_else |= word == "else";
        let take = !conditional.taken && (word == "else" || self.holds(directive, &word[2..], line));
        conditional.taken |= take;
        self.conditionals.push(conditional);
        take
    }

    /// Skips to the next group that is to be read.
    fn skip_group(&mut self, hash: Token) {
        let mut depth = 0_usize;
        while self.open.last_mut().is_some_and(|file| file.lexer.skip_to_directive()) {
            let name = self.next_in_line(hash);
            let word = name.spelling(&self.symbols);
            match word {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                "elif" | "elifdef" | "elifndef" | "else" | "endif" if depth == 0 => {
                    let line = self.rest_of_line(hash);
                    self.review_directive(name, word, &line);
                    if self.next_group(name, word, line) {
                        return;
                    }
                }
                _ => {}
            }
            if let Some(file) = self.open.last_mut() {
                file.lexer.in_directive = false;
            }
        }
    }

    /// `#line number "name"`
    fn renumber(&mut self, directive: Token, line: Vec<Token>) {
        let line = self.expand_line(line);
        let number = line.first().and_then(|&number| self.spell(number).parse().ok());
        let name = line.get(1).map(|&name| self.string_text(name));
        match (number, name, self.open.last()) {
            (Some(number), name @ (None | Some(Some(_))), Some(file)) => {
                self.sources.renumber(file.lexer.pos(), number, name.flatten());
            }
            _ => self.error(directive, "#line takes a line number, and perhaps a file name in quotes"),
        }
    }

    pub(super) fn string_text(&self, token: Token) -> Option<String> {
        let bytes = (token.kind == Kind::String).then(|| literal::string(self.spell(token)))?.ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The tokens between the `(` that comes next and its `)`.
    pub(super) fn parenthesised(&mut self) -> Option<Vec<Token>> {
        self.accept(Kind::LeftParen)?;
        let (mut tokens, mut depth) = (Vec::new(), 0);
        loop {
            let token = self.next_plain();
            match token.kind {
                Kind::End => {
                    self.pending.push(token);
                    return None;
                }
                Kind::RightParen if depth == 0 => return Some(tokens),
                Kind::RightParen => depth -= 1,
                Kind::LeftParen => depth += 1,
                _ => {}
            }
            tokens.push(token);
        }
    }
}

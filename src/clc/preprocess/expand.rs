//! Macro expansion (C99 6.10.3).

use std::ops::Range;

use smallvec::SmallVec;

use super::macros::{Macro, MacroState, Special};
use super::{Preprocessor, predefined};
use crate::clc::diagnostics::wrong_arity;
use crate::clc::dialect::Form;
use crate::clc::limits::{self, with_stack};
use crate::clc::symbols::Symbol;
use crate::clc::token::{Kind, Token};

/// The arguments of one call. Each is expanded at most once, when the body first asks for that.
#[derive(Default)]
struct MacroArguments {
    tokens: Vec<Token>,
    written: SmallVec<[Range<usize>; 8]>,
    expanded: SmallVec<[Option<Range<usize>>; 8]>,
}

impl Preprocessor<'_, '_> {
    #[inline]
    pub(super) fn next_expanded(&mut self) -> Token {
        loop {
            let mut token = self.next_plain();
            if token.kind != Kind::Identifier || token.painted {
                return token;
            }
            let entry = self.entry(token.text);
            token.painted = entry.expanding;
            let replaced = match entry.meaning {
                MacroState::Macro(called) if !entry.expanding => self.expand(called, token),
                MacroState::Special(special) => self.expand_special(special, token),
                _ => false,
            };
            if !replaced {
                return token;
            }
        }
    }

    /// Appends to `tokens` the full expansion of a part of them, made as if nothing came after that part.
    pub(super) fn expand_part(&mut self, tokens: &mut Vec<Token>, part: Range<usize>) -> Range<usize> {
        let may_expand = |token: &Token| {
            token.kind == Kind::Identifier
                && !token.painted
                && !matches!(self.entry(token.text).meaning, MacroState::None)
        };
        if !tokens[part.clone()].iter().any(may_expand) {
            return part;
        }
        let (first, start) = (tokens[part.start], tokens.len());
        self.argument_depth += 1;
        if self.argument_depth > limits::MACRO_NESTING {
            self.stop(first, format!("macro calls are nested beyond the limit of {}", limits::MACRO_NESTING));
        }
        if self.charge(first, part.len()) {
            self.pending.push(Token { kind: Kind::End, ..first });
            self.pending.extend(tokens[part].iter().rev());
            let expansion = std::iter::repeat_with(|| self.next_expanded());
            with_stack(|| tokens.extend(expansion.take_while(|token| token.kind != Kind::End)));
        }
        self.argument_depth -= 1;
        start..tokens.len()
    }

    /// Counts tokens against the limit, and says whether work goes on.
    fn charge(&mut self, at: Token, tokens: usize) -> bool {
        self.expanded_tokens += tokens;
        if self.expanded_tokens > limits::EXPANDED_TOKENS && !self.stopped {
            self.stop(at, format!("macros expand beyond the limit of {} tokens", limits::EXPANDED_TOKENS));
        }
        !self.stopped
    }

    /// Takes the next token if it is of this kind.
    pub(super) fn accept(&mut self, kind: Kind) -> Option<Token> {
        let token = self.next_plain();
        if token.kind != kind {
            self.pending.push(token);
        }
        (token.kind == kind).then_some(token)
    }

    /// Pushes the expansion of a macro, unless it is function-like and no `(` follows.
    fn expand(&mut self, called: &Macro, name: Token) -> bool {
        let mut arguments = MacroArguments::default();
        if let Some(parameters) = called.parameters {
            if self.accept(Kind::LeftParen).is_none() {
                return false;
            }
            if !self.read_arguments(name, parameters, called.variadic, &mut arguments) {
                return true;
            }
        }
        if called.origin.is_none() && self.log.watches(Form::CompilerMacro) && predefined::is_foreign(self.spell(name))
        {
            self.meet(name, Form::CompilerMacro);
        }
        let expansion = self.substitute(called, name, &mut arguments);
        if self.charge(name, 1) {
            self.macros[name.text.index()].expanding = true;
            self.pending.push(Token { kind: Kind::EndOfMacro, ..name });
            self.pending.extend(expansion.iter().rev());
        }
        true
    }

    /// Reads up to the `)` of a call, and says whether it has the right number of arguments.
    fn read_arguments(&mut self, name: Token, parameters: usize, variadic: bool, into: &mut MacroArguments) -> bool {
        let (mut depth, mut start) = (0, 0);
        loop {
            let mut token = self.next_plain();
            match token.kind {
                Kind::End => {
                    self.pending.push(token);
                    self.error(name, format!("the call of the macro '{}' lacks its ')'", self.spell(name)));
                    return false;
                }
                Kind::Comma if depth == 0 && !(variadic && into.written.len() + 1 >= parameters) => {
                    into.written.push(start..into.tokens.len());
                    start = into.tokens.len();
                    continue;
                }
                Kind::RightParen if depth == 0 => break,
                Kind::RightParen => depth -= 1,
                Kind::LeftParen => depth += 1,
                Kind::Identifier => token.painted |= self.entry(token.text).expanding,
                _ => {}
            }
            into.tokens.push(token);
        }
        if parameters > 0 || !into.tokens.is_empty() || !into.written.is_empty() {
            into.written.push(start..into.tokens.len());
        }
        if variadic && into.written.len() + 1 == parameters {
            into.written.push(0..0);
        }
        let given = into.written.len();
        if given != parameters {
            self.error(name, format!("the macro {}", wrong_arity(self.spell(name), parameters, given)));
        }
        into.expanded.resize(given, None);
        given == parameters
    }

    /// The body, with arguments in place of parameters and `#` and `##` applied.
    fn substitute(&mut self, called: &Macro, name: Token, arguments: &mut MacroArguments) -> SmallVec<[Token; 32]> {
        let mut result = SmallVec::<[Token; 32]>::new();
        // Where the left operand of a `##` starts. It is empty if that is the end of the result.
        let mut left = 0;
        let short_body = called.short_body.filter(|_| self.expanded(arguments, arguments.written.len() - 1).is_empty());
        let mut body = short_body.unwrap_or(called.body).iter().copied().peekable();
        while let Some(mut token) = body.next() {
            let pasted = token.kind == Kind::HashHash;
            if pasted {
                token = body.next().unwrap_or(token);
            } else {
                left = result.len();
            }
            let start = result.len();
            match token.kind {
                Kind::Hash
                    if called.parameters.is_some()
                        && let Some(parameter) = body.next() =>
                {
                    let written = arguments.written[parameter.text.index()].clone();
                    let text = self.stringify(name, &arguments.tokens[written]);
                    result.push(Token { kind: Kind::String, text, ..self.in_place(token, called, name) });
                }
                Kind::Parameter => {
                    let index = token.text.index();
                    let mut range = arguments.written[index].clone();
                    if !(pasted || called.pastes && body.peek().is_some_and(|next| next.kind == Kind::HashHash)) {
                        range = self.expanded(arguments, index);
                    }
                    result.extend_from_slice(&arguments.tokens[range]);
                }
                _ => result.push(self.in_place(token, called, name)),
            }
            let weight = |token: &Token| 1 + self.symbols.name(token.text).len() / limits::TOKEN_BYTES;
            if !self.charge(name, result[start..].iter().map(weight).sum::<usize>().max(1)) {
                break;
            }
            if let Some(first) = result.get_mut(start) {
                first.after_space = token.after_space;
            }
            if pasted && left < start {
                let is_rest = called.variadic && Some(token.text.index() + 1) == called.parameters;
                if token.kind == Kind::Parameter && is_rest && result[start - 1].kind == Kind::Comma {
                    // GNU's `, ## __VA_ARGS__` drops the comma when there is nothing after it.
                    result.truncate(if result.len() == start { start - 1 } else { result.len() });
                } else if start < result.len()
                    && let Some(joined) = self.paste(result[start - 1], result[start])
                {
                    result[start - 1] = joined;
                    result.remove(start);
                }
            }
        }
        if let Some(first) = result.first_mut() {
            first.after_space = name.after_space;
        }
        result
    }

    /// A token of a macro's body, at a call.
    #[inline]
    fn in_place(&mut self, token: Token, called: &Macro, name: Token) -> Token {
        let spelled = match called.origin {
            None => name.spelled,
            Some(_) if self.options.traces_macros => {
                self.sources.expanded(token.spelled, self.symbols.name(name.text), name.spelled)
            }
            Some(_) => token.spelled,
        };
        Token { pos: name.pos, spelled, ..token }
    }

    fn expanded(&mut self, arguments: &mut MacroArguments, index: usize) -> Range<usize> {
        let expand = || self.expand_part(&mut arguments.tokens, arguments.written[index].clone());
        arguments.expanded[index].get_or_insert_with(expand).clone()
    }

    fn stringify(&mut self, name: Token, tokens: &[Token]) -> Symbol {
        let mut text = String::from('"');
        for (index, &token) in tokens.iter().enumerate() {
            let spelling = token.spelling(&self.symbols);
            if !self.charge(name, spelling.len()) {
                break;
            }
            if token.after_space && index > 0 {
                text.push(' ');
            }
            if matches!(token.kind, Kind::String | Kind::Character) {
                escape(spelling, &mut text)
            } else {
                text += spelling
            }
        }
        text.push('"');
        self.symbols.intern(text.as_bytes())
    }

    fn paste(&mut self, left: Token, right: Token) -> Option<Token> {
        let text = [self.spell(left), self.spell(right)].concat();
        self.charge(left, text.len());
        match self.lex(text.as_bytes())[..] {
            [Token { kind, text, .. }] if kind != Kind::UnclosedComment => {
                Some(Token { kind, text, painted: false, ..left })
            }
            _ => {
                self.error(left, format!("'##' makes '{text}', which is not one token"));
                None
            }
        }
    }

    fn expand_special(&mut self, special: Special, name: Token) -> bool {
        if !matches!(special, Special::File | Special::Line | Special::Pragma | Special::Defined) {
            self.meet(name, Form::CompilerMacro);
        }
        let (kind, text) = match special {
            Special::File => {
                let mut text = String::from('"');
                escape(self.sources.name(&self.sources.locate(name.pos)), &mut text);
                (Kind::String, text + "\"")
            }
            Special::Line => (Kind::Number, self.sources.locate(name.pos).line.to_string()),
            Special::Counter => {
                self.counter += 1;
                (Kind::Number, (self.counter - 1).to_string())
            }
            // In an argument it waits for the rescan, so that it takes effect where it ends up.
            Special::Pragma if self.argument_depth > 0 => return false,
            Special::Pragma => {
                self.pragma_operator(name);
                return true;
            }
            Special::Defined if !self.in_condition => return false,
            _ => (Kind::Number, u8::from(self.query(special, name)).to_string()),
        };
        if self.charge(name, text.len() / limits::TOKEN_BYTES) {
            let text = self.symbols.intern(text.as_bytes());
            self.pending.push(Token { kind, text, ..name });
        }
        true
    }
}

/// Appends `text` as it would be written inside a string literal.
fn escape(text: &str, literal: &mut String) {
    for character in text.chars() {
        if matches!(character, '"' | '\\') {
            literal.push('\\');
        }
        literal.push(character);
    }
}

//! Pragmas that change no result, but that other compilers refuse in the wrong place or act on in their warnings.

use super::Preprocessor;
use crate::builtins::Element;
use crate::clc::diagnostics::Site;
use crate::clc::dialect::Form;
use crate::clc::literal;
use crate::clc::symbols::{Keyword, Symbol};
use crate::clc::token::{Kind, Loc, Token};

#[derive(Default)]
pub struct Hints {
    /// Each `#pragma unroll`, and the token that follows it.
    unrolls: Vec<(Token, Loc)>,
    /// How many tokens of the output have been counted, and how many braces those leave open.
    braces: (usize, isize),
    /// The warnings that are turned off, and from where.
    silences: Vec<(Form, Loc)>,
    /// How many of those there were at each `push`.
    pushes: Vec<usize>,
    /// The macros of the device's compiler about which the log has a note.
    pub explained_macros: Vec<Symbol>,
}

impl Preprocessor<'_, '_> {
    /// `#pragma unroll count`
    pub(super) fn unroll(&mut self, directive: Token, count: &[Token]) {
        self.hints.unrolls.push((directive, self.loc()));
        if !self.log.watches(Form::UnrollCount) {
            return;
        }
        let mut count = self.expand_line(count.to_vec());
        count.retain(|token| !matches!(token.kind, Kind::LeftParen | Kind::RightParen));
        let is_bad = match count[..] {
            [Token { kind: Kind::Minus, .. }, _] => true,
            [number @ Token { kind: Kind::Number, .. }] => !literal::number(self.spell(number), Element::Double)
                .is_ok_and(|(ty, bits)| ty.is_integer() && bits > 0),
            // Mostly a macro that nobody has defined.
            [Token { kind: Kind::Identifier, text, .. }] => !self.output.iter().rev().any(|seen| seen.text == text),
            _ => false,
        };
        self.log.meet_if(is_bad, Site::Input(directive, self.loc()), Form::UnrollCount);
    }

    /// `FP_CONTRACT` belongs between functions, or at the start of a block.
    pub(super) fn review_place_of_contract(&mut self, directive: Token) {
        let (counted, depth) = &mut self.hints.braces;
        for token in &self.output[std::mem::replace(counted, self.output.len())..] {
            *depth += isize::from(token.kind == Kind::LeftBrace) - isize::from(token.kind == Kind::RightBrace);
        }
        if *depth > 0 && self.output.last().is_some_and(|last| last.kind != Kind::LeftBrace) {
            self.meet(directive, Form::MisplacedPragma);
        }
    }

    /// What follows `#pragma clang diagnostic`.
    pub(super) fn diagnostic(&mut self, words: &[&str]) {
        match *words {
            ["push"] => self.hints.pushes.push(self.hints.silences.len()),
            ["pop"] if let Some(count) = self.hints.pushes.pop() => self.end_silences(count),
            ["ignored", option]
                if let Some(form) = option.trim_matches('"').strip_prefix("-W").and_then(Form::named) =>
            {
                self.hints.silences.push((form, self.loc()));
            }
            _ => {}
        }
    }

    fn end_silences(&mut self, kept: usize) {
        let end = self.loc();
        self.hints.silences.drain(kept..).for_each(|(form, start)| self.log.silence(form, start..end));
    }

    /// The output is complete.
    pub(super) fn settle_hints(&mut self) {
        self.end_silences(0);
        let mut previous = None;
        for &(directive, at) in &self.hints.unrolls {
            let is_loop = matches!(
                self.output[at.0 as usize].kind,
                Kind::Keyword(Keyword::For | Keyword::While | Keyword::Do | Keyword::Attribute)
            );
            let is_second = previous.replace(at) == Some(at);
            self.log.meet_if(!is_loop || is_second, Site::Input(directive, at), Form::MisplacedPragma);
        }
    }
}

//! Cuts text into tokens, and steps through them. `//` starts a comment, and `;` may stand for a line break.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// Counted from 1.
    pub line: u32,
    pub message: String,
}

impl Display for SyntaxError {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for SyntaxError {}

pub type Parsed<T> = Result<T, SyntaxError>;

/// A position in a text. A copy looks ahead.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// Empty at the end of the text.
    token: &'a str,
    rest: &'a str,
    line: u32,
}

pub(super) fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_.+-".contains(letter)
}

/// The length of a string with its quotes. One that is not closed ends with its line.
fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    for (at, letter) in text.char_indices() {
        match letter {
            '\n' => return at,
            '"' if !is_escaped => return at + 1,
            _ => is_escaped = letter == '\\' && !is_escaped,
        }
    }
    text.len()
}

impl<'a> Reader<'a> {
    /// Reads all of `text` with `read`.
    pub fn whole<T>(text: &'a str, read: impl FnOnce(&mut Reader<'a>) -> Parsed<T>) -> Parsed<T> {
        let mut reader = Reader { token: "\n", rest: text, line: 0 };
        reader.end_line()?;
        let result = read(&mut reader)?;
        if reader.is_at_end() { Ok(result) } else { Err(reader.expected("the end of the text")) }
    }

    pub fn peek(&self) -> &'a str {
        self.token
    }

    pub fn advance(&mut self) -> &'a str {
        self.line = self.line.saturating_add((self.token == "\n").into());
        let mut text = self.rest.trim_start_matches([' ', '\t', '\r']);
        if text.starts_with("//") {
            text = text.trim_start_matches(|letter| letter != '\n');
        }
        let length = match text.chars().next() {
            Some('"') => string_length(text),
            Some('-') if text.starts_with("->") => 2,
            Some(first) if is_in_word(first) => text.find(|letter| !is_in_word(letter)).unwrap_or(text.len()),
            other => other.map_or(0, char::len_utf8),
        };
        self.rest = &text[length..];
        std::mem::replace(&mut self.token, &text[..length])
    }

    /// The token after the next one.
    pub fn peek_second(mut self) -> &'a str {
        self.advance();
        self.token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.token == token;
        if is_next {
            self.advance();
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    /// Takes the next token if `meaning` finds it to be `what`.
    pub fn take<T>(&mut self, what: &str, meaning: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let value = meaning(self.token).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(value)
    }

    /// The same for an item of a list, with the comma that may follow it.
    pub fn item<T>(&mut self, what: &str, meaning: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let value = self.take(what, meaning)?;
        self.eat(",");
        Ok(value)
    }

    /// Takes the bracket that ends an item, with the comma that may follow it.
    pub fn close(&mut self, bracket: &str) -> Parsed<()> {
        self.expect(bracket)?;
        self.eat(",");
        Ok(())
    }

    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        self.take(what, |token| token.starts_with(is_in_word).then_some(token))
    }

    pub fn is_at_end(&self) -> bool {
        self.token.is_empty()
    }

    pub fn is_at_line_end(&self) -> bool {
        matches!(self.token, "\n" | ";" | "}" | "")
    }

    /// Goes on to the next line that is not empty.
    pub fn end_line(&mut self) -> Parsed<()> {
        if !self.is_at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        while self.eat("\n") || self.eat(";") {}
        Ok(())
    }

    pub fn error(&self, message: String) -> SyntaxError {
        SyntaxError { line: self.line, message }
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        self.error(match self.token {
            "" => format!("expected {what}, but the text ends"),
            "\n" => format!("expected {what}, but the line ends"),
            token => format!("expected {what}, but found '{token}'"),
        })
    }
}

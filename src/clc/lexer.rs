//! Cuts text into preprocessing tokens (C99 6.4).

use super::source::{Pos, Text};
use super::symbols::{Symbol, Symbols};
use super::token::{Kind, Token};

#[derive(Clone, Copy)]
pub struct Lexer<'t> {
    text: Text<'t>,
    at: usize,
    /// Whether the end of the line is a token.
    pub in_directive: bool,
    /// Whether the last token was the first of its line.
    pub began_line: bool,
}

impl<'t> Lexer<'t> {
    pub fn new(text: Text<'t>) -> Lexer<'t> {
        Lexer { text, at: 0, in_directive: false, began_line: false }
    }

    fn rest(&self) -> &'t [u8] {
        &self.text.bytes[self.at..]
    }

    pub fn pos(&self) -> Pos {
        Pos(self.text.start.0 + self.at as u32)
    }

    #[inline]
    pub fn next(&mut self, symbols: &mut Symbols) -> Token {
        let before = self.at;
        self.skip_blanks();
        let (rest, pos, after_space) = (self.rest(), self.pos(), self.at != before);
        let (kind, length) = classify(rest);
        self.at += length;
        let text = match kind {
            Kind::Identifier | Kind::Number | Kind::Character | Kind::String | Kind::Stray => {
                symbols.intern(&rest[..length])
            }
            _ => Symbol::NONE,
        };
        Token { after_space, ..Token::new(kind, text, pos) }
    }

    /// Stops after the next `#` that begins a line, and says whether there was one.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.skip_blanks();
            let (kind, length) = classify(self.rest());
            self.at += length;
            match kind {
                Kind::Hash if self.began_line => return true,
                Kind::End => return false,
                _ => {
                    let plain = self.rest().iter().take_while(|byte| !matches!(byte, b'\n' | b'/' | b'"' | b'\''));
                    self.at += plain.count();
                }
            }
        }
    }

    /// What stands between `<` and `>`, if those come next. No comment or literal starts there.
    pub fn header_name(&mut self) -> Option<&'t [u8]> {
        self.skip_blanks();
        let inside = self.rest().strip_prefix(b"<")?;
        let length = inside.iter().position(|byte| matches!(byte, b'>' | b'\n')).filter(|&end| inside[end] == b'>')?;
        self.at += length + 2;
        Some(&inside[..length])
    }

    #[inline]
    fn skip_blanks(&mut self) {
        self.began_line = self.at == 0;
        loop {
            self.at += match self.rest() {
                // Hosts pass the terminating NUL in the length, and DOS editors end a file with control-Z.
                [b' ' | b'\t' | 0x0b | 0x0c | 0 | 0x1a, ..] => 1,
                [b'\n', ..] if !self.in_directive => {
                    self.began_line = true;
                    1
                }
                [b'/', b'/', comment @ ..] => 2 + comment.iter().take_while(|&&byte| byte != b'\n').count(),
                [b'/', b'*', comment @ ..] if let Some(end) = comment.windows(2).position(|two| two == b"*/") => {
                    end + 4
                }
                [0x80..=0xff, ..] if let Some(blank) = first_character(self.rest()).filter(|&c| is_blank(c)) => {
                    blank.len_utf8()
                }
                _ => return,
            };
        }
    }
}

/// Such as a no-break space pasted from a web page, or the byte order mark of a file that was joined to another.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}')
}

fn first_character(bytes: &[u8]) -> Option<char> {
    bytes[..bytes.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}

/// The kind and the length of the token that `text` starts with.
#[inline]
fn classify(text: &[u8]) -> (Kind, usize) {
    match text {
        [] | [b'\n', ..] => (Kind::End, 0),
        [b'L', b'\'', ..] if let (Kind::Character, length) = quoted(&text[1..], Kind::Character) => {
            (Kind::Character, 1 + length)
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..] => (Kind::Identifier, identifier_length(text)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text)),
        [b'"', ..] => quoted(text, Kind::String),
        [b'\'', ..] => quoted(text, Kind::Character),
        [b'/', b'*', ..] => (Kind::UnclosedComment, text.len()),
        [0x80..=0xff, ..] => match identifier_length(text) {
            0 => (Kind::Stray, first_character(text).map_or(1, char::len_utf8)),
            length => (Kind::Identifier, length),
        },
        _ => punctuator(text),
    }
}

#[inline]
fn identifier_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match text.get(length) {
            Some(b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$') => 1,
            Some(0x80..=0xff)
                if let Some(letter) = first_character(&text[length..]).filter(|c| c.is_alphanumeric()) =>
            {
                letter.len_utf8()
            }
            _ => return length,
        };
    }
}

fn number_length(text: &[u8]) -> usize {
    let mut length = 1;
    loop {
        length += match text[length..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.', ..] => 1,
            _ => return length,
        };
    }
}

/// A quote that is not closed is stray, and so are the escaped ones after it, lest each search the line again.
/// As in other compilers, no comment opens after it.
fn quoted(text: &[u8], kind: Kind) -> (Kind, usize) {
    let (mut length, mut stray) = (1, 1);
    loop {
        length += match text[length..] {
            [] | [b'\n', ..] | [b'\\', b'\n', ..] => {
                let hides_comment = text[..length].windows(2).any(|two| two == b"/*");
                return (Kind::Stray, if hides_comment { length } else { stray });
            }
            [b'\\', escaped, ..] => {
                stray = if escaped == text[0] { length + 2 } else { stray };
                2
            }
            [byte, ..] if byte == text[0] => return (kind, length + 1),
            _ => 1,
        };
    }
}

#[inline]
fn punctuator(text: &[u8]) -> (Kind, usize) {
    match text {
        [b'%', b':', b'%', b':', ..] => (Kind::HashHash, 4),
        [b'.', b'.', b'.', ..] => (Kind::Ellipsis, 3),
        [b'<', b'<', b'=', ..] => (Kind::ShiftLeftEqual, 3),
        [b'>', b'>', b'=', ..] => (Kind::ShiftRightEqual, 3),
        [first, second, ..] if let Some(kind) = pair(*first, *second) => (kind, 2),
        _ => (single(text[0]), 1),
    }
}

#[inline]
fn pair(first: u8, second: u8) -> Option<Kind> {
    Some(match &[first, second] {
        b"->" => Kind::Arrow,
        b"++" => Kind::PlusPlus,
        b"--" => Kind::MinusMinus,
        b"<<" => Kind::ShiftLeft,
        b">>" => Kind::ShiftRight,
        b"<=" => Kind::LessEqual,
        b">=" => Kind::GreaterEqual,
        b"==" => Kind::EqualEqual,
        b"!=" => Kind::BangEqual,
        b"&&" => Kind::AmpAmp,
        b"||" => Kind::PipePipe,
        b"+=" => Kind::PlusEqual,
        b"-=" => Kind::MinusEqual,
        b"*=" => Kind::StarEqual,
        b"/=" => Kind::SlashEqual,
        b"%=" => Kind::PercentEqual,
        b"&=" => Kind::AmpEqual,
        b"|=" => Kind::PipeEqual,
        b"^=" => Kind::CaretEqual,
        b"##" => Kind::HashHash,
        b"<:" => Kind::LeftBracket,
        b":>" => Kind::RightBracket,
        b"<%" => Kind::LeftBrace,
        b"%>" => Kind::RightBrace,
        b"%:" => Kind::Hash,
        _ => return None,
    })
}

#[inline]
fn single(byte: u8) -> Kind {
    match byte {
        b'(' => Kind::LeftParen,
        b')' => Kind::RightParen,
        b'[' => Kind::LeftBracket,
        b']' => Kind::RightBracket,
        b'{' => Kind::LeftBrace,
        b'}' => Kind::RightBrace,
        b'.' => Kind::Dot,
        b',' => Kind::Comma,
        b';' => Kind::Semicolon,
        b':' => Kind::Colon,
        b'?' => Kind::Question,
        b'#' => Kind::Hash,
        b'+' => Kind::Plus,
        b'-' => Kind::Minus,
        b'*' => Kind::Star,
        b'/' => Kind::Slash,
        b'%' => Kind::Percent,
        b'&' => Kind::Amp,
        b'|' => Kind::Pipe,
        b'^' => Kind::Caret,
        b'~' => Kind::Tilde,
        b'!' => Kind::Bang,
        b'<' => Kind::Less,
        b'>' => Kind::Greater,
        b'=' => Kind::Equal,
        _ => Kind::Stray,
    }
}

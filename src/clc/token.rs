//! Tokens, from the lexer to the parser.

use std::collections::BTreeMap;

use super::source::Pos;
use super::symbols::{Keyword, Symbol, Symbols};

/// The index of a token in the preprocessor's output: how the later stages say where something is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loc(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub after_space: bool,
    /// It named a macro while that macro was being expanded, so it never expands.
    pub painted: bool,
    /// The spelling, unless the kind says it all.
    pub text: Symbol,
    /// Where it stands, or where the outermost macro that gave it was called.
    pub pos: Pos,
    /// Where it is written. If macros are traced, see `Sources::expanded`.
    pub spelled: Pos,
}

impl Token {
    pub fn new(kind: Kind, text: Symbol, pos: Pos) -> Token {
        Token { kind, after_space: false, painted: false, text, pos, spelled: pos }
    }

    /// Whether the body of a macro has it.
    pub fn is_from_macro(&self) -> bool {
        self.pos != self.spelled
    }

    pub fn spelling<'a>(&self, symbols: &Symbols<'a>) -> &'a str {
        self.kind.punctuation().unwrap_or_else(|| symbols.name(self.text))
    }
}

macro_rules! kinds {
    ($($name:ident $text:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            Identifier,
            /// What an identifier may turn into as it leaves the preprocessor.
            Keyword(Keyword),
            Number,
            Character,
            String,
            /// A character that starts no token.
            Stray,
            UnclosedComment,
            /// In the body of a macro, with the parameter's index in place of the text.
            Parameter,
            /// In the preprocessor's input, where the expansion of the macro that the text names is over.
            EndOfMacro,
            /// The end of a directive, of a macro argument, or of the input.
            End,
            $($name),*
        }

        impl Kind {
            pub fn punctuation(self) -> Option<&'static str> {
                match self {
                    $(Kind::$name => Some($text),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    LeftParen "(" RightParen ")" LeftBracket "[" RightBracket "]" LeftBrace "{" RightBrace "}"
    Dot "." Arrow "->" Ellipsis "..." Comma "," Semicolon ";" Colon ":" Question "?" Hash "#" HashHash "##"
    Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Amp "&" Pipe "|" Caret "^" ShiftLeft "<<" ShiftRight ">>"
    Tilde "~" Bang "!" AmpAmp "&&" PipePipe "||" PlusPlus "++" MinusMinus "--"
    Less "<" Greater ">" LessEqual "<=" GreaterEqual ">=" EqualEqual "==" BangEqual "!="
    Equal "=" PlusEqual "+=" MinusEqual "-=" StarEqual "*=" SlashEqual "/=" PercentEqual "%="
    AmpEqual "&=" PipeEqual "|=" CaretEqual "^=" ShiftLeftEqual "<<=" ShiftRightEqual ">>="
}

impl Kind {
    /// How tightly a binary operator binds, from 1 for `||` up.
    pub fn precedence(self) -> Option<u8> {
        Some(match self {
            Kind::PipePipe => 1,
            Kind::AmpAmp => 2,
            Kind::Pipe => 3,
            Kind::Caret => 4,
            Kind::Amp => 5,
            Kind::EqualEqual | Kind::BangEqual => 6,
            Kind::Less | Kind::Greater | Kind::LessEqual | Kind::GreaterEqual => 7,
            Kind::ShiftLeft | Kind::ShiftRight => 8,
            Kind::Plus | Kind::Minus => 9,
            Kind::Star | Kind::Slash | Kind::Percent => 10,
            _ => return None,
        })
    }

    /// The operator of a compound assignment.
    pub fn without_assignment(self) -> Option<Kind> {
        Some(match self {
            Kind::PlusEqual => Kind::Plus,
            Kind::MinusEqual => Kind::Minus,
            Kind::StarEqual => Kind::Star,
            Kind::SlashEqual => Kind::Slash,
            Kind::PercentEqual => Kind::Percent,
            Kind::AmpEqual => Kind::Amp,
            Kind::PipeEqual => Kind::Pipe,
            Kind::CaretEqual => Kind::Caret,
            Kind::ShiftLeftEqual => Kind::ShiftLeft,
            Kind::ShiftRightEqual => Kind::ShiftRight,
            _ => return None,
        })
    }
}

/// A setting that pragmas change along the program.
pub struct PragmaSetting<T> {
    initial: T,
    changes: BTreeMap<Loc, T>,
}

impl<T: Copy> PragmaSetting<T> {
    pub fn new(initial: T) -> PragmaSetting<T> {
        PragmaSetting { initial, changes: BTreeMap::new() }
    }

    /// Sets the value from the token `from` on, up to the next change.
    pub fn change(&mut self, from: Loc, value: T) {
        self.changes.insert(from, value);
    }

    pub fn at(&self, loc: Loc) -> T {
        self.changes.range(..=loc).next_back().map_or(self.initial, |(_, &value)| value)
    }
}

//! Words that are keywords to some compilers and names to others.

use super::Preprocessor;
use crate::builtins::services::PIPES;
use crate::clc::dialect::Form;
use crate::clc::symbols::Keyword;
use crate::clc::token::{Kind, Loc};

impl Preprocessor<'_, '_> {
    /// The first use of `typeof`, `asm` or `pipe` decides what that word is in the whole program.
    pub(super) fn settle_contested_words(&mut self) {
        let (mut typeof_is_keyword, mut asm_is_keyword, mut pipe_is_keyword) = (None, None, None);
        for at in std::mem::take(&mut self.contested) {
            let index = at.0 as usize;
            let keyword = match self.symbols.name(self.output[index].text) {
                "typeof" => typeof_is_keyword.get_or_insert_with(|| self.is_operator(at)).then_some(Keyword::Typeof),
                "asm" => asm_is_keyword.get_or_insert_with(|| self.is_operator(at)).then_some(Keyword::Asm),
                "pipe"
                    if self.options.has_modern(PIPES)
                        && *pipe_is_keyword.get_or_insert_with(|| self.is_specifier(at)) =>
                {
                    self.output[index].kind = Kind::Keyword(Keyword::Pipe);
                    continue;
                }
                "pipe" if self.options.version() < 200 => None,
                _ => {
                    self.log.meet(at, Form::ReservedWord);
                    continue;
                }
            };
            self.output[index].kind = keyword.map_or(Kind::Identifier, Kind::Keyword);
            self.log.meet(at, if keyword.is_some() { Form::BareKeyword } else { Form::FutureWord });
        }
    }

    /// Whether a word stands before a type, and is no tag.
    fn is_specifier(&self, at: Loc) -> bool {
        use Keyword::{Attribute, Enum, Struct, Union};
        let (before, after) = self.output.split_at(at.0 as usize);
        !matches!(before.last().map(|token| token.kind), Some(Kind::Keyword(Struct | Union | Enum)))
            && matches!(after[1].kind, Kind::Identifier | Kind::Keyword(_))
            && after[1].kind != Kind::Keyword(Attribute)
    }

    /// Whether a word comes with an operand, and is not what a declaration declares.
    fn is_operator(&self, at: Loc) -> bool {
        use Keyword::{
            Bool, Char, Double, Float, Goto, Half, Inline, Int, Long, Short, Signed, Unsigned, Void, Volatile,
        };
        let (before, after) = self.output.split_at(at.0 as usize);
        let follows_type = matches!(
            before.last().map(|token| token.kind),
            Some(
                Kind::Identifier
                    | Kind::Star
                    | Kind::Keyword(
                        Void | Bool | Char | Short | Int | Long | Half | Float | Double | Signed | Unsigned
                    )
            )
        );
        !follows_type && matches!(after[1].kind, Kind::LeftParen | Kind::Keyword(Volatile | Inline | Goto))
    }
}

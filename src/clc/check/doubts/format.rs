//! The arguments of `printf` against its format (OpenCL C 6.15.14).

use crate::builtins::Element;
use crate::clc::check::TypeChecker;
use crate::clc::dialect::Form;
use crate::clc::syntax::{self, ExprKind};
use crate::clc::tree::{Kind, Node};
use crate::clc::types::{Qualified, Type};

/// `% flags width .precision vN length conversion`
struct Conversion<'f> {
    text: &'f str,
    /// How many `int`s come first, for `*`.
    stars: usize,
    components: u8,
    length: &'f str,
    letter: Option<char>,
}

impl<'f> Conversion<'f> {
    /// `text` starts with `%`.
    fn read(text: &'f str) -> Conversion<'f> {
        let vector = text[1..].trim_start_matches(|next: char| next.is_ascii_digit() || "-+ #.*".contains(next));
        let after =
            vector.strip_prefix('v').map_or(vector, |rest| rest.trim_start_matches(|next: char| next.is_ascii_digit()));
        let components = vector.get(1..vector.len() - after.len()).map_or(1, |digits| digits.parse().unwrap_or(0));
        let rest = after.trim_start_matches(['h', 'l', 'L', 'z', 't', 'j']);
        let letter = rest.chars().next();
        let text = &text[..text.len() - rest.len() + letter.map_or(0, char::len_utf8)];
        Conversion {
            text,
            stars: text.matches('*').count(),
            components,
            length: &after[..after.len() - rest.len()],
            letter,
        }
    }

    fn is_valid(&self) -> bool {
        self.letter.is_some_and(|letter| "diouxXcfFeEgGaAsp".contains(letter))
    }

    /// Signs do not count, and nor does what the promotions make alike.
    fn takes(&self, ty: Type) -> bool {
        let (letter, element) = match (self.letter.unwrap_or('%'), ty) {
            ('p', Type::Pointer(_)) | (_, Type::Error) => return true,
            ('s', Type::Pointer(Qualified { ty, .. })) => return ty.stride() == 1,
            ('s' | 'p', _) => return false,
            ('d' | 'i' | 'o' | 'u' | 'x' | 'X', Type::Int128(_)) => return self.length == "ll",
            (letter, Type::Number(number)) if number.width == self.components => (letter, number.element),
            _ => return false,
        };
        let bytes = element.ir().bytes();
        "fFeEgGaA".contains(letter) == element.is_float()
            && match (self.length, self.components) {
                (_, 1) if element.is_float() => true,
                ("" | "h" | "hh", 1) => element <= Element::UInt,
                ("", _) => true,
                ("hh", _) => bytes == 1,
                ("h", _) => bytes == 2,
                ("hl", _) => bytes == 4,
                (length, _) => bytes == 8 && length != "ll",
            }
    }
}

impl<'a> TypeChecker<'a, '_> {
    /// The first argument is the value of `format`.
    pub(in crate::clc::check) fn review_format(&mut self, format: &syntax::Expr<'a>, arguments: &[Node<'a>]) {
        let ExprKind::String(bytes) = format.kind else {
            let is_array = matches!(arguments[0].kind, Kind::Address(place) if matches!(place.kind, Kind::Global(_)));
            return self.log.meet_if(!is_array, format.at, Form::ComputedFormat);
        };
        let text = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default());
        let (mut rest, mut arguments) = (&*text, arguments[1..].iter());
        let mut complain = |at, message| self.doubt_saying(at, Form::Format, message, false);
        while let Some(start) = rest.find('%') {
            let conversion = Conversion::read(&rest[start..]);
            rest = &rest[start + conversion.text.len()..];
            let text = conversion.text.escape_debug();
            if conversion.letter == Some('%') {
                continue;
            } else if !conversion.is_valid() {
                return complain(format.at, format!("'{text}' is not a conversion of printf"));
            }
            match arguments.nth(conversion.stars) {
                None => return complain(format.at, format!("printf has no argument for '{text}'")),
                Some(argument) if !conversion.takes(argument.ty) => {
                    complain(argument.at, format!("'{text}' does not print '{}'", argument.ty));
                }
                Some(_) => {}
            }
        }
        if let Some(extra) = arguments.next() {
            complain(extra.at, "the format of printf does not use this argument".into());
        }
    }
}

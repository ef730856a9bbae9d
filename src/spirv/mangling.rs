//! Reads the names that clang gives to overloaded functions, as far as those of builtins go (Itanium C++ ABI, 5.1).
//!
//! A library for this would give text, where types are needed.

use crate::builtins::{Element, Number, Pointee};

const ELEMENTS: [(&str, Element); 16] = [
    ("b", Element::Bool),
    ("a", Element::Char),
    ("c", Element::Char),
    ("h", Element::UChar),
    ("s", Element::Short),
    ("t", Element::UShort),
    ("i", Element::Int),
    ("j", Element::UInt),
    ("l", Element::Long),
    ("m", Element::ULong),
    ("x", Element::Long),
    ("y", Element::ULong),
    ("Dh", Element::Half),
    ("DF16_", Element::Half),
    ("f", Element::Float),
    ("d", Element::Double),
];

/// No builtin has a type that is nested more deeply.
const MOST_DEPTH: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    /// Also an enumeration.
    Number(Number),
    Atomic(Element),
    Pointer(Pointee),
    Event,
    /// `void`, an image, or another type of which the module's own declaration says enough.
    Other,
}

/// The name of a function outside any namespace, and the text of its parameters.
pub fn split(mangled: &str) -> Option<(&str, &str)> {
    let mut rest = mangled.strip_prefix("_Z")?;
    Some((identifier(&mut rest)?, rest))
}

fn identifier<'n>(rest: &mut &'n str) -> Option<&'n str> {
    let (length, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let name;
    (name, *rest) = after.split_at_checked(length.parse().ok()?)?;
    Some(name)
}

pub fn parameters(text: &str) -> Option<Vec<Parameter>> {
    let (mut reader, mut parameters) = (Reader { rest: text, seen: Vec::new() }, Vec::new());
    while !reader.rest.is_empty() && text != "v" {
        parameters.push(reader.ty(MOST_DEPTH)?);
    }
    Some(parameters)
}

struct Reader<'n> {
    rest: &'n str,
    /// Any type but a scalar is spelt once, and is `S_`, `S0_` and so on after that.
    seen: Vec<Parameter>,
}

impl<'n> Reader<'n> {
    fn takes(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn up_to_underscore(&mut self) -> Option<&'n str> {
        let before;
        (before, self.rest) = self.rest.split_once('_')?;
        Some(before)
    }

    fn element(&mut self) -> Option<Element> {
        ELEMENTS.into_iter().find(|(code, _)| self.takes(code)).map(|(_, element)| element)
    }

    /// Passes over an address space, `restrict`, `volatile` and `const`, and says whether there were any.
    fn qualifiers(&mut self) -> Option<bool> {
        let before = self.rest.len();
        while !self.rest.starts_with("U7_Atomic") && self.takes("U") {
            identifier(&mut self.rest)?;
        }
        self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
        Some(self.rest.len() < before)
    }

    fn ty(&mut self, depth: u32) -> Option<Parameter> {
        let inner = depth.checked_sub(1)?;
        let ty = if let Some(element) = self.element() {
            return Some(Parameter::Number(Number { element, width: 1 }));
        } else if self.takes("v") {
            return Some(Parameter::Other);
        } else if self.takes("S") {
            let index = match self.up_to_underscore()? {
                "" => 0,
                digits => usize::from(u8::from_str_radix(digits, 36).ok()?) + 1,
            };
            return self.seen.get(index).copied();
        } else if self.takes("Dv") {
            Parameter::Number(Number { width: self.up_to_underscore()?.parse().ok()?, element: self.element()? })
        } else if self.takes("U7_Atomic") {
            Parameter::Atomic(self.element()?)
        } else if self.takes("P") {
            Parameter::Pointer(match self.ty(inner)? {
                Parameter::Number(number) => Pointee::Number(number),
                Parameter::Atomic(element) => Pointee::Atomic(element),
                Parameter::Event => Pointee::Event,
                Parameter::Pointer(_) | Parameter::Other => Pointee::Other,
            })
        } else if self.qualifiers()? {
            self.ty(inner)?
        } else {
            match identifier(&mut self.rest)? {
                "memory_order" | "memory_scope" => Parameter::Number(Number { element: Element::Int, width: 1 }),
                "ocl_event" => Parameter::Event,
                _ => Parameter::Other,
            }
        };
        self.seen.push(ty);
        Some(ty)
    }
}

//! Enumerations.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checker, Meaning};
use crate::builtins::Element;
use crate::clc::extensions::AttributeKind;
use crate::clc::syntax::{self, Name, Tagged, TypeOrExpr};
use crate::clc::token::Loc;
use crate::clc::types::Type;

/// Enumerations that are named before they are defined, by where that first happens.
///
/// An enumeration is its integer type, which only the enumerators decide. So the type is guessed, and a program that
/// belies a guess is checked once more.
#[derive(Default)]
pub struct Forward {
    undefined: FxHashSet<Loc>,
    /// The types that an earlier check has found.
    known: FxHashMap<Loc, Element>,
    misjudged: FxHashMap<Loc, Element>,
    is_last_check: bool,
}

impl Forward {
    /// What another check starts from, if one is needed.
    pub fn revised(self) -> Option<Forward> {
        (!self.misjudged.is_empty()).then(|| Forward {
            known: self.misjudged,
            is_last_check: true,
            ..Forward::default()
        })
    }
}

impl<'a> Checker<'a, '_> {
    /// As in GNU C, an enumerator beyond `int` keeps its value, and the type is the first that holds them all.
    pub(super) fn enumeration(&mut self, tagged: &Tagged<'a, (Name, Option<syntax::Expr<'a>>)>) -> Type<'a> {
        let fixed = tagged.underlying.and_then(|ty| match self.type_of(TypeOrExpr::Type(ty), tagged.at).ty {
            ty if ty.is_integer() => ty.number().map(|number| number.element),
            ty => {
                self.reject(tagged.at, &[ty], format!("an enumeration cannot be stored as '{ty}'"));
                None
            }
        });
        let Some(enumerators) = tagged.members else {
            return tagged.tag.map_or(Type::Error, |tag| self.named_enumeration(tag, fixed));
        };
        let holds = |element: Element, value: i128| {
            let bits = element.ir().bits() - u32::from(element.is_signed_int());
            value >> bits == 0 || element.is_signed_int() && value >> bits == -1
        };
        let (mut value, mut least, mut greatest) = (-1, 0, 0);
        for (name, given) in enumerators {
            value = given.as_ref().and_then(|given| self.integer_constant(given)).unwrap_or(value + 1);
            (least, greatest) = (least.min(value), greatest.max(value));
            let fitting =
                [Element::Int, Element::UInt, Element::ULong].into_iter().find(|&element| holds(element, value));
            if let Some(fixed) = fixed.filter(|&fixed| !holds(fixed, value)) {
                self.log.error(name.at, format!("'{}' cannot hold {value}", fixed.name()));
            }
            self.define(*name, Meaning::Enumerator(fixed.or(fitting).unwrap_or(Element::Long), value as u64));
        }
        let candidates = [
            Element::UChar,
            Element::Char,
            Element::UShort,
            Element::Short,
            Element::UInt,
            Element::Int,
            Element::ULong,
        ];
        let is_packed = tagged.attributes.iter().any(|attribute| attribute.kind == AttributeKind::Packed);
        let mut candidates = candidates.into_iter().skip(if is_packed { 0 } else { 4 });
        let fitting = candidates.find(|&element| holds(element, least) && holds(element, greatest));
        let element = fixed.or(fitting).unwrap_or(Element::Long);
        tagged.tag.inspect(|&tag| self.define_enumeration(tag, element));
        Type::scalar(element)
    }

    fn named_enumeration(&mut self, tag: Name, fixed: Option<Element>) -> Type<'a> {
        match self.tags.get(tag.symbol) {
            Some((Type::Record(_), earlier)) => self.tag_conflict(tag, earlier),
            Some((ty, _)) => ty,
            None => {
                let ty = Type::scalar(fixed.or(self.forward.known.get(&tag.at).copied()).unwrap_or(Element::UInt));
                self.forward.undefined.insert(tag.at);
                self.tags.define(tag.symbol, (ty, tag.at));
                ty
            }
        }
    }

    fn define_enumeration(&mut self, tag: Name, element: Element) {
        let ty = Type::scalar(element);
        match self.tags.get_innermost(tag.symbol) {
            Some((_, earlier)) if !self.forward.undefined.remove(&earlier) => drop(self.tag_conflict(tag, earlier)),
            Some((guess, earlier)) if guess != ty && self.forward.is_last_check => {
                let message = format!("'enum {}' was declared to be stored as '{guess}'", self.text(tag.symbol));
                self.log.conflict(tag.at, message, earlier);
            }
            Some((guess, earlier)) if guess != ty => drop(self.forward.misjudged.insert(earlier, element)),
            _ => {}
        }
        self.tags.define(tag.symbol, (ty, tag.at));
    }
}

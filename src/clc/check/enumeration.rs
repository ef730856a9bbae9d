//! Enumerations.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{NameBinding, TypeChecker};
use crate::builtins::Element;
use crate::clc::dialect::Form;
use crate::clc::extensions::AttributeKind;
use crate::clc::integer::{Int128, Integer};
use crate::clc::syntax::{self, Name, Tagged, TypeOrExpr};
use crate::clc::token::Loc;
use crate::clc::types::Type;

/// Enumerations that are named before they are defined, by where that first happens.
///
/// An enumeration is its integer type, which only the enumerators decide. So the type is guessed, and a program that
/// belies a guess is checked once more.
#[derive(Default)]
pub struct ForwardEnums<'a> {
    undefined: FxHashSet<Loc>,
    /// The types that an earlier check has found.
    known: FxHashMap<Loc, Type<'a>>,
    misjudged: FxHashMap<Loc, Type<'a>>,
    is_last_check: bool,
}

impl ForwardEnums<'_> {
    /// What another check starts from, if one is needed.
    pub fn revised(self) -> Option<Self> {
        (!self.misjudged.is_empty()).then(|| ForwardEnums {
            known: self.misjudged,
            is_last_check: true,
            ..ForwardEnums::default()
        })
    }
}

fn holds(ty: Type, value: Integer) -> bool {
    ty.format().is_some_and(|format| value.fits(format))
}

/// The first type that holds both values, of `narrow` and then of those with 64 and with 128 bits.
fn first_holding<'a>(narrow: &[Element], values: [Integer; 2]) -> Option<Type<'a>> {
    let elements = narrow.iter().copied().chain([Element::ULong, Element::Long]);
    let wide = [false, true].map(|is_signed| Type::Int128(Int128::long_long(is_signed)));
    elements.map(Type::scalar).chain(wide).find(|&ty| values.iter().all(|&value| holds(ty, value)))
}

impl<'a> TypeChecker<'a, '_> {
    /// As in GNU C, an enumerator beyond `int` keeps its value, and the type is the first that holds them all.
    pub(super) fn enumeration(&mut self, tagged: &Tagged<'a, (Name, Option<syntax::Expr<'a>>)>) -> Type<'a> {
        let fixed = tagged.underlying.and_then(|ty| match self.type_of(TypeOrExpr::Type(ty), tagged.at).ty {
            ty if ty.is_integer() => Some(ty),
            ty => {
                self.reject(tagged.at, &[ty], format!("an enumeration cannot be stored as '{ty}'"));
                None
            }
        });
        let Some(enumerators) = tagged.members else {
            return tagged.tag.map_or(Type::Error, |tag| self.named_enumeration(tag, fixed));
        };
        self.log.meet_if(enumerators.is_empty(), tagged.at, Form::EmptyEnum);
        let (mut next, mut least, mut greatest) = (Some(Integer::ZERO), Integer::ZERO, Integer::ZERO);
        for (name, given) in enumerators {
            let value = given.as_ref().and_then(|given| self.exact_constant(given)).or(next).unwrap_or_else(|| {
                self.log.error(name.at, "this enumerator is beyond every integer type");
                Integer::ZERO
            });
            (next, least, greatest) = (value.successor(), least.min(value), greatest.max(value));
            if let Some(fixed) = fixed.filter(|&fixed| !holds(fixed, value)) {
                self.log.error(name.at, format!("'{fixed}' cannot hold {value}"));
            }
            self.log.meet_if(fixed.is_none() && !holds(Type::INT, value), name.at, Form::WideEnumerator);
            let ty = fixed.or_else(|| first_holding(&[Element::Int, Element::UInt], [value; 2]));
            self.define(*name, NameBinding::Enumerator(self.integer(ty.unwrap_or(Type::Error), value, name.at)));
        }
        let narrow = [Element::UChar, Element::Char, Element::UShort, Element::Short, Element::UInt, Element::Int];
        let is_packed = tagged.attributes.iter().any(|attribute| attribute.kind == AttributeKind::Packed);
        let ty = fixed.or_else(|| first_holding(&narrow[if is_packed { 0 } else { 4 }..], [least, greatest]));
        let ty = ty.unwrap_or_else(|| self.error(tagged.at, "no integer type holds all of these enumerators").ty);
        let mode = tagged.attributes.iter().rfind(|attribute| attribute.kind == AttributeKind::Mode);
        let requests = self.requests(Default::default(), mode.map_or(&[], std::slice::from_ref));
        let ty = self.resized_type(ty, &requests);
        let ty = self.available(ty);
        tagged.tag.inspect(|&tag| self.define_enumeration(tag, ty));
        ty
    }

    fn named_enumeration(&mut self, tag: Name, fixed: Option<Type<'a>>) -> Type<'a> {
        match self.tags.get(tag.symbol) {
            Some((Type::Record(_), earlier)) => self.tag_conflict(tag, earlier),
            Some((ty, _)) => ty,
            None => {
                let ty = fixed.or(self.forward.known.get(&tag.at).copied()).unwrap_or(Type::scalar(Element::UInt));
                self.log.meet(tag.at, Form::ForwardEnum);
                self.forward.undefined.insert(tag.at);
                self.tags.define(tag.symbol, (ty, tag.at));
                ty
            }
        }
    }

    fn define_enumeration(&mut self, tag: Name, ty: Type<'a>) {
        match self.tags.get_innermost(tag.symbol) {
            Some((_, earlier)) if !self.forward.undefined.remove(&earlier) => drop(self.tag_conflict(tag, earlier)),
            Some((guess, earlier)) if guess != ty && self.forward.is_last_check => {
                let message = format!("'enum {}' was declared to be stored as '{guess}'", self.text(tag.symbol));
                self.log.conflict(tag.at, message, earlier);
            }
            Some((guess, earlier)) if guess != ty => drop(self.forward.misjudged.insert(earlier, ty)),
            _ => {}
        }
        self.tags.define(tag.symbol, (ty, tag.at));
    }
}

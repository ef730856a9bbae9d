//! Places: members, elements and components, their addresses, and assignment to them.

use super::TypeChecker;
use super::convert::ConversionContext;
use crate::builtins::Number;
use crate::clc::dialect::Form;
use crate::clc::limits;
use crate::clc::syntax::Name;
use crate::clc::token::{self, Loc};
use crate::clc::tree::{Kind, Node};
use crate::clc::types::{Field, Qualified, Qualifiers, Type};
use crate::ir::Space;

/// The components that a name such as `xy`, `s07` or `hi` selects (OpenCL C 6.3.7).
fn lanes(name: &str, width: u8) -> Option<Vec<u8>> {
    let half = 0..width.div_ceil(2);
    let by_letters = |letters: &str| name.chars().map(|letter| letters.find(letter).map(|lane| lane as u8)).collect();
    let lanes: Option<Vec<u8>> = match name {
        "lo" => return Some(half.collect()),
        "hi" => return Some(half.clone().map(|lane| half.end + lane).collect()),
        "even" => return Some(half.map(|lane| 2 * lane).collect()),
        "odd" => return Some(half.map(|lane| 2 * lane + 1).collect()),
        _ if name.starts_with(['s', 'S']) => {
            name[1..].chars().map(|digit| digit.to_digit(16).map(|lane| lane as u8)).collect()
        }
        _ if name.starts_with(['r', 'g', 'b', 'a']) => by_letters("rgba"),
        _ => by_letters("xyzw"),
    };
    lanes.filter(|lanes| matches!(lanes.len(), 1..=4 | 8 | 16) && lanes.iter().all(|&lane| lane < width))
}

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn dereference(&mut self, pointer: Node<'a>, at: Loc) -> Node<'a> {
        match pointer.ty {
            Type::Pointer(&pointee) => self.place(Kind::Deref(pointer), pointee, at),
            ty => self.reject(at, &[ty], format!("'{ty}' is not a pointer")),
        }
    }

    /// The address of a place, as a pointer to `pointee`.
    pub(super) fn address(&mut self, place: Node<'a>, pointee: Qualified<'a>, at: Loc) -> Node<'a> {
        if let Kind::Local(local) | Kind::Literal(local, _) = place.root().kind {
            self.program.locals[local].is_addressed = true;
        }
        self.node(Kind::Address(place), self.pointer_to(pointee), at)
    }

    /// `&place`
    pub(super) fn address_of(&mut self, place: Node<'a>, at: Loc) -> Node<'a> {
        match (place.kind, place.place, place.ty) {
            (.., Type::Error) => self.poison(at),
            (Kind::Swizzle(..) | Kind::Component(..), ..) => self.error(at, "a component of a vector has no address"),
            (_, None, _) | (.., Type::Image(..) | Type::Sampler | Type::Pipe(..)) => {
                self.error(at, format!("this value of type '{}' has no address", place.ty))
            }
            (.., ty) if ty.depth() > limits::TYPE_DEPTH => {
                self.type_too_deep(at);
                self.poison(at)
            }
            (_, Some(qualifiers), ty) => self.address(place, Qualified { qualifiers, ..ty.into() }, at),
        }
    }

    /// `base[index]`
    pub(super) fn index(&mut self, base: Node<'a>, index: Node<'a>, at: Loc) -> Node<'a> {
        let (base, index) = if base.ty.is_integer() && !index.ty.is_integer() { (index, base) } else { (base, index) };
        let index = self.value(index);
        if !index.ty.is_integer() {
            return self.reject(
                index.at,
                &[base.ty, index.ty],
                format!("an index must be an integer, and this is '{}'", index.ty),
            );
        }
        let position = self.convert(index, Type::LONG);
        self.log.meet_if(base.ty.as_vector().is_some(), at, Form::VectorSubscript);
        match (base.ty, base.place) {
            (Type::Array(array), Some(qualifiers)) => {
                self.place(Kind::Element(base, position), Qualified { qualifiers, ..array.element }, at)
            }
            (Type::Number(vector), _) if vector.width > 1 => match position.integer() {
                Some(lane) if (0..vector.width.into()).contains(&lane) => self.swizzle(base, vector, &[lane as u8], at),
                _ => self.part_of_vector(Kind::Component(base, position), base, Type::scalar(vector.element), at),
            },
            (Type::Pointer(_), _) => {
                let pointer = self.value(base);
                let moved = self.offset(pointer, position, at);
                self.dereference(moved, at)
            }
            (ty, _) => self.reject(at, &[ty], format!("'{ty}' is not an array, a pointer or a vector")),
        }
    }

    fn swizzle(&self, base: Node<'a>, vector: Number, lanes: &[u8], at: Loc) -> Node<'a> {
        let kind = Kind::Swizzle(base, self.arena.alloc_slice_copy(lanes));
        self.part_of_vector(kind, base, Type::vector(vector.element, lanes.len() as u8), at)
    }

    fn part_of_vector(&self, kind: Kind<'a>, vector: Node<'a>, ty: Type<'a>, at: Loc) -> Node<'a> {
        match vector.place {
            Some(qualifiers) => self.place(kind, Qualified { qualifiers, ..ty.into() }, at),
            None => self.node(kind, ty, at),
        }
    }

    /// The field that has this name, or the anonymous one that contains it.
    pub(super) fn find_field(&mut self, ty: Type<'a>, name: Name) -> Option<(usize, Field<'a>)> {
        let text = self.text(name.symbol);
        let message = match ty {
            Type::Record(record) if let Some(index) = record.find(name.symbol) => {
                return Some((index, record.fields()[index]));
            }
            _ if self.unknown_names.contains(&name.symbol) && self.log.has_errors() => return None,
            Type::Record(_) if ty.size().is_none() => {
                format!("'{ty}' is incomplete, so its member '{text}' is not known")
            }
            Type::Pointer(_) => format!("'{ty}' is a pointer: use '->' to reach '{text}'"),
            _ => format!("'{ty}' has no member '{text}'"),
        };
        self.reject(name.at, &[ty], message);
        None
    }

    /// `base.name`
    pub(super) fn member(&mut self, mut base: Node<'a>, name: Name) -> Node<'a> {
        if let Some(vector) = base.ty.number().filter(|number| number.width > 1) {
            let text = self.text(name.symbol);
            return match lanes(text, vector.width) {
                Some(lanes) => {
                    let is_colour = text.starts_with(['r', 'g', 'b', 'a']);
                    self.log.meet_if(is_colour && self.options.version() < 300, name.at, Form::ColourComponent);
                    self.swizzle(base, vector, &lanes, name.at)
                }
                None => self.error(name.at, format!("'{text}' is not 1, 2, 3, 4, 8 or 16 components of '{}'", base.ty)),
            };
        }
        while let (Some((index, field)), Type::Record(record)) = (self.find_field(base.ty, name), base.ty) {
            // The members of a value lie in a temporary, which nothing may write.
            let outer = base.place.unwrap_or(Qualifiers { is_const: true, ..Qualifiers::default() });
            // Programs declare a last member of no or one element, and mean as many as were allocated.
            let is_last = record.is_union || index + 1 == record.fields().len();
            let is_bounded =
                matches!(field.ty.ty, Type::Array(array) if array.length.is_some_and(|length| length > 1 || !is_last));
            let ty = Qualified { qualifiers: outer.union(field.ty.qualifiers), ..field.ty };
            base = self.place(Kind::Field(base, field.offset, is_bounded), ty, name.at);
            if field.name.is_some() {
                return base;
            }
        }
        self.poison(name.at)
    }

    /// `target = value`, or with an operator `target op= value`.
    pub(super) fn assign(
        &mut self,
        target: Node<'a>,
        operator: Option<token::Kind>,
        mut value: Node<'a>,
        gives_old: bool,
        at: Loc,
    ) -> Node<'a> {
        if let Some(fault) = Self::unassignable(target) {
            return self.reject(at, &[target.ty], fault);
        }
        if let Some(error) = self.refuse_half(target) {
            return error;
        }
        if let (Type::Record(record), true) = (target.ty, self.log.watches(Form::ConstMember)) {
            self.log.meet_if(record.fields().iter().any(|field| field.ty.qualifiers.is_const), at, Form::ConstMember);
        }
        match target.root().kind {
            Kind::Local(local) | Kind::Literal(local, _) => self.program.locals[local].is_written = true,
            _ => self.context.writes_memory = true,
        }
        if let Some(operator) = operator {
            value = self.binary(operator, self.node(Kind::Previous, target.ty, target.at), value, at);
        }
        let value = self.coerce(value, target.ty, ConversionContext::Assignment);
        if value.ty.is_error() { value } else { self.node(Kind::Assign(target, value, gives_old), target.ty, at) }
    }

    /// Why nothing can be assigned to this.
    fn unassignable(target: Node<'a>) -> Option<String> {
        let repeats = |lanes: &[u8]| lanes.iter().enumerate().any(|(index, lane)| lanes[..index].contains(lane));
        let reason = match (target.kind, target.ty, target.place) {
            (.., None) => "a value, which is not stored anywhere",
            (
                _,
                ty @ (Type::Array(_)
                | Type::Image(..)
                | Type::Sampler
                | Type::Pipe(..)
                | Type::Atomic(_)
                | Type::Void
                | Type::Error),
                _,
            ) => {
                return Some(format!("cannot assign to '{ty}'"));
            }
            (.., Some(Qualifiers { space: Some(Space::Constant), .. })) => "constant memory",
            (.., Some(Qualifiers { is_const: true, .. })) => "something that is 'const'",
            (Kind::Swizzle(_, lanes), ..) if repeats(lanes) => "one component twice",
            _ => return None,
        };
        Some(format!("cannot assign to {reason}"))
    }
}

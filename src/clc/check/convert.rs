//! Conversions: implicit ones, casts, and vectors made from parts (OpenCL C 6.4).

use std::fmt;

use super::TypeChecker;
use crate::builtins::{Element, Number};
use crate::clc::dialect::Form;
use crate::clc::token::Loc;
use crate::clc::tree::{Initializer, Kind, Node};
use crate::clc::types::{Array, Qualified, Type};
use crate::ir::{Binary, Space};

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy)]
pub enum ConversionContext<'a> {
    Assignment,
    Initializer,
    Return,
    /// A position from 0, and the function.
    Argument(usize, &'a str),
}

impl fmt::Display for ConversionContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ConversionContext::Assignment => f.write_str("this assignment"),
            ConversionContext::Initializer => f.write_str("this initialiser"),
            ConversionContext::Return => f.write_str("this 'return'"),
            ConversionContext::Argument(index, function) => write!(f, "argument {} of '{function}'", index + 1),
        }
    }
}

/// Whether a pointer to the one space is also a pointer to the other.
pub fn lies_within(inner: Space, outer: Space) -> bool {
    inner == outer || outer == Space::Generic && inner != Space::Constant
}

pub fn is_null(node: Node) -> bool {
    node.integer() == Some(0)
        || node.constant() == Some(&[0]) && matches!(node.ty, Type::Pointer(Qualified { ty: Type::Void, .. }))
}

/// Whether pointers to the two types mix without a cast.
pub fn are_compatible<'a>(a: Type<'a>, b: Type<'a>) -> bool {
    match (a, b) {
        (Type::Void, _) | (_, Type::Void) => true,
        (Type::Array(a), Type::Array(b)) if a.length.is_none() || b.length.is_none() => a.element == b.element,
        _ => a == b,
    }
}

pub fn can_reinterpret(from: Type, to: Type) -> bool {
    let has_bits = |ty: Type| {
        matches!(ty, Type::Number(_) | Type::Int128(_) | Type::Pointer(_) | Type::Sampler) && ty != Type::BOOL
    };
    has_bits(from) && has_bits(to) && from.size() == to.size()
}

impl<'a> TypeChecker<'a, '_> {
    /// What a place holds, or for an array the address of its first element.
    pub(super) fn value(&mut self, node: Node<'a>) -> Node<'a> {
        if let Some(error) = self.refuse_half(node) {
            return error;
        }
        let Some(qualifiers) = node.place else { return node };
        match node.ty {
            Type::Error => self.poison(node.at),
            Type::Array(&Array { element, .. }) => self.address(node, Qualified { qualifiers, ..element }, node.at),
            Type::Atomic(_) => self.error(node.at, format!("'{}' can be read by the atomic functions only", node.ty)),
            ty if ty.size().is_none() => self.error(node.at, format!("a value cannot have the incomplete type '{ty}'")),
            ty if ty.is_aggregate() && self.object_type(ty, node.at).is_error() => self.poison(node.at),
            ty => {
                let value = self.node(Kind::Load(node), ty, node.at);
                if let (Some(usage), Some(_)) = (self.constant_use, value.constant()) {
                    self.review_constant_load(node, usage);
                }
                value
            }
        }
    }

    /// Without its extension, a `half` can only be pointed to.
    pub(super) fn refuse_half(&mut self, node: Node<'a>) -> Option<Node<'a>> {
        (node.ty == Type::scalar(Element::Half) && !self.admits_half(node.at)).then(|| self.poison(node.at))
    }

    /// Converts a value that is known to allow it.
    pub(super) fn convert(&self, value: Node<'a>, to: Type<'a>) -> Node<'a> {
        match (value.kind, value.ty, to) {
            _ if value.ty == to => value,
            (_, Type::Error, _) | (_, _, Type::Error) => self.poison(value.at),
            (_, from, Type::Number(vector)) if vector.width > 1 && from.is_scalar_number() => {
                self.node(Kind::Splat(self.convert(value, Type::scalar(vector.element))), to, value.at)
            }
            // A 128-bit integer converts to and from numbers only.
            (_, Type::Int128(_), other) | (_, other, Type::Int128(_))
                if !other.is_scalar_number()
                    && let Some(number) = other.representation() =>
            {
                self.convert(self.convert(value, Type::Number(number)), to)
            }
            // A comparison is a `bool` made into an `int`, and most are only tested.
            (Kind::Convert(truth), ..) if truth.ty == Type::BOOL && to == Type::BOOL => truth,
            _ => self.node(Kind::Convert(value), to, value.at),
        }
    }

    /// Brings a 128-bit integer to 64 bits for something that has no more, with a warning if that may change it.
    ///
    /// Other OpenCL compilers refuse such code. It is written for those whose `long long` is a `long`.
    pub(super) fn narrow(&mut self, value: Node<'a>, user: fmt::Arguments) -> Node<'a> {
        let Type::Int128(wide) = value.ty else { return value };
        let is_exact = match (value.exact_integer(), value.kind) {
            (Some(constant), _) => constant.fits(wide.narrowed().into()),
            (None, Kind::Convert(narrow)) => narrow.ty.format().is_some_and(|format| {
                format.bits < 64 && !format.is_signed || format.bits <= 64 && format.is_signed == wide.is_signed
            }),
            (None, _) => false,
        };
        self.log.meet(value.at, Form::NarrowedLongLong);
        if !is_exact {
            self.log.warning(value.at, format!("this '{wide}' has 128 bits, of which {user} takes the low 64"));
        }
        self.convert(value, Type::scalar(wide.narrowed()))
    }

    /// Like `convert`, but `true` sets every bit of an integer vector.
    fn convert_number(&self, value: Node<'a>, to: Type<'a>) -> Node<'a> {
        let converted = self.convert(value, to);
        if value.ty != Type::BOOL || to.as_vector().is_none_or(|vector| vector.element.is_float()) {
            return converted;
        }
        self.node(
            Kind::Binary(Binary::Sub, self.constant(converted.ty, 0, value.at), converted),
            converted.ty,
            value.at,
        )
    }

    /// Converts a value as assignment does.
    pub(super) fn coerce(&mut self, value: Node<'a>, to: Type<'a>, purpose: ConversionContext) -> Node<'a> {
        let from = value.ty;
        let doubt = match (from, to) {
            _ if from == to => return value,
            (_, Type::Number(_) | Type::Int128(_)) if from.is_scalar_number() => {
                self.review_narrowing(value, to);
                return self.convert_number(value, to);
            }
            (_, Type::Atomic(_)) if from.is_scalar_number() && matches!(purpose, ConversionContext::Initializer) => {
                None
            }
            (_, Type::Pointer(_) | Type::Event | Type::Handle(_)) if is_null(value) => None,
            (_, Type::Sampler) if from.is_integer() => None,
            (Type::Pointer(_), _) if to == Type::BOOL => None,
            (Type::Pointer(source), Type::Pointer(target)) if lies_within(source.space(), target.space()) => {
                let drops_const = source.qualifiers.is_const && !target.is_read_only();
                let drops_volatile = source.qualifiers.is_volatile && !target.qualifiers.is_volatile;
                match are_compatible(source.ty, target.ty) {
                    true => (drops_const || drops_volatile).then_some("drops a qualifier"),
                    false => Some("changes the type that is pointed to"),
                }
            }
            (Type::Pointer(_), other) | (other, Type::Pointer(_)) if other.is_integer() => Some("should have a cast"),
            _ => {
                let message = format!("cannot convert '{from}' to '{to}' in {purpose}{}", self.advice(from, to));
                return self.reject(value.at, &[from, to], message);
            }
        };
        if let Some(doubt) = doubt {
            let form =
                if from.is_integer() || to.is_integer() { Form::IntConversion } else { Form::IncompatiblePointer };
            self.log.meet_saying(value.at, form, format!("converting '{from}' to '{to}' in {purpose} {doubt}"));
        }
        self.convert(value, to)
    }

    /// The end of a message about a conversion that is not allowed.
    fn advice(&self, from: Type<'a>, to: Type<'a>) -> String {
        match (from, to) {
            (Type::Number(a), Type::Number(b)) if a.width == b.width => format!(": use convert_{to}"),
            (Type::Pointer(a), Type::Pointer(b))
                if b.space() == Space::Private && a.space() != Space::Constant && !self.is_modern() =>
            {
                ": the address spaces differ (with -cl-std=CL2.0 or later, a pointer that names none takes any)".into()
            }
            (Type::Pointer(_), Type::Pointer(_)) => ": the address spaces differ".into(),
            _ => String::new(),
        }
    }

    pub(super) fn cast(&mut self, value: Node<'a>, to: Type<'a>, at: Loc) -> Node<'a> {
        let from = value.ty;
        let allowed = match (from, to) {
            (_, Type::Number(_) | Type::Int128(_)) if from.is_scalar_number() => return self.convert_number(value, to),
            (Type::Pointer(a), Type::Pointer(b)) => {
                lies_within(a.space(), b.space()) || lies_within(b.space(), a.space()) || is_null(value)
            }
            (Type::Pointer(_), other) | (other, Type::Pointer(_)) => {
                other.is_integer() || to == Type::Void || matches!(to, Type::Event | Type::Handle(_)) && is_null(value)
            }
            (_, Type::Record(record))
                if record.is_union && record.fields().iter().any(|field| field.ty.ty == from) && !from.is_error() =>
            {
                return self.union_holding(value, to, at);
            }
            (_, Type::Sampler) => from == to || from.is_integer(),
            (_, Type::Event) => from == to || is_null(value),
            // The macros for the null handles are such casts.
            (_, Type::Handle(_)) => from == to || matches!(value.integer(), Some(0 | -1)),
            _ => from == to || to == Type::Void,
        };
        if allowed {
            self.convert(value, to)
        } else {
            self.reject(at, &[from, to], format!("cannot cast '{from}' to '{to}'{}", self.advice(from, to)))
        }
    }

    /// GNU C's cast of a value to a union that has a member of its type.
    fn union_holding(&mut self, value: Node<'a>, union: Type<'a>, at: Loc) -> Node<'a> {
        self.log.meet(at, Form::UnionCast);
        let local = self.new_local("temporary", union.into(), at);
        let initializer = self.arena.alloc(Initializer { parts: self.arena.alloc([(0, value)]), has_gaps: true });
        self.node(Kind::Load(self.place(Kind::Literal(local, initializer), union.into(), at)), union, at)
    }

    pub(super) fn as_type(&mut self, mut value: Node<'a>, to: Type<'a>, at: Loc) -> Node<'a> {
        if [value.ty, to].iter().any(|ty| ty.element() == Some(Element::Half)) && !self.options.has("cl_khr_fp16") {
            return self.error(at, "'as_type' of 'half' needs cl_khr_fp16, which the device does not have");
        }
        self.log.meet_if(matches!(value.ty, Type::Pointer(_)), at, Form::PointerReinterpretation);
        // Where these are overloaded functions, their argument is promoted.
        if value.ty.is_integer() && value.ty.stride() < 4 && to.stride() == 4 && !self.options.is_legacy {
            self.log.meet(at, Form::PromotedReinterpretation);
            value = self.promote(value);
        }
        self.reinterpret(value, to, at)
    }

    pub(super) fn reinterpret(&mut self, value: Node<'a>, to: Type<'a>, at: Loc) -> Node<'a> {
        let value = if to.size() == Some(8) { self.narrow(value, format_args!("'{to}'")) } else { value };
        let from = value.ty;
        if !can_reinterpret(from, to) {
            return self.reject(
                at,
                &[from, to],
                format!("cannot reinterpret '{from}' as '{to}': they must be numbers of one size"),
            );
        }
        self.node(Kind::Reinterpret(value), to, at)
    }

    /// Whether a scalar is not zero, as a `bool`.
    pub(super) fn truth(&mut self, value: Node<'a>) -> Node<'a> {
        match value.ty {
            Type::Number(Number { width: 1, .. }) | Type::Int128(_) | Type::Pointer(_) => {
                self.convert(value, Type::BOOL)
            }
            Type::Number(_) => {
                self.error(value.at, format!("a condition cannot be the vector '{}': use any or all", value.ty))
            }
            ty => self.reject(value.at, &[ty], format!("a condition cannot have the type '{ty}'")),
        }
    }

    /// The integer promotions, which leave vectors alone.
    pub(super) fn promote(&self, value: Node<'a>) -> Node<'a> {
        match value.ty {
            Type::Number(Number { element, width: 1 }) if element < Element::Int => self.convert(value, Type::INT),
            _ => value,
        }
    }

    /// A vector literal of several parts.
    pub(super) fn vector_of(&mut self, vector: Number, parts: &[Node<'a>], at: Loc) -> Node<'a> {
        let ty = Type::Number(vector);
        let mut converted = Vec::with_capacity(parts.len());
        for &part in parts {
            converted.push(match part.ty {
                ty if ty.is_scalar_number() => {
                    self.review_narrowing(part, Type::scalar(vector.element));
                    self.convert(part, Type::scalar(vector.element))
                }
                Type::Number(number) if number.element == vector.element => part,
                other => return self.reject(part.at, &[other], format!("'{other}' cannot be a part of '{ty}'")),
            });
        }
        match converted.iter().map(|part| part.ty.components().1).sum::<usize>() {
            given if given == usize::from(vector.width) => {
                self.node(Kind::Vector(self.arena.alloc_slice_copy(&converted)), ty, at)
            }
            given => self.error(at, format!("'{ty}' has {} components, but {given} are given", vector.width)),
        }
    }
}

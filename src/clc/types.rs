//! The types of OpenCL C, and how they lie in memory.

use std::cell::OnceCell;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::integer::{Int128, IntegerFormat};
pub use super::symbols::Handle;
use super::symbols::Symbol;
pub use super::syntax::Qualifiers;
use crate::builtins::services::RANGE_WORDS;
use crate::builtins::{Element, Number, Pointee, Ty};
use crate::ir::{self, ImageAccess, ImageShape, Space};

/// An enumeration is its integer type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type<'a> {
    /// The type of what has been reported as wrong. Nothing more is said about it.
    Error,
    Void,
    Number(Number),
    /// Its value is two `ulong`s, the low one first.
    Int128(Int128),
    /// What it points to always has an address space.
    Pointer(&'a Qualified<'a>),
    Array(&'a Array<'a>),
    Record(&'a Record<'a>),
    Function(&'a Signature<'a>),
    Atomic(Element),
    Image(ImageShape, ImageAccess),
    Sampler,
    Event,
    /// The type of its packets, and whether it is read or written.
    Pipe(&'a Qualified<'a>, ImageAccess),
    Handle(Handle),
    /// `ndrange_t`, whose value is the words of a range.
    Range,
    /// It has no values at run time.
    Block(&'a Signature<'a>),
}

/// The qualifiers of an array stand for those of its elements.
#[derive(Clone, Copy)]
pub struct Qualified<'a> {
    pub ty: Type<'a>,
    pub qualifiers: Qualifiers,
    /// What an attribute of a `typedef` put in place of the type's own alignment.
    pub alignment: Option<u32>,
    /// It is spelled `size_t` or one of its kin, whose size the host cannot know.
    pub is_pointer_sized: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Array<'a> {
    pub element: Qualified<'a>,
    pub length: Option<u64>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Signature<'a> {
    pub parameters: &'a [Type<'a>],
    pub result: Type<'a>,
    pub variadic: bool,
}

/// A struct or a union. No two are the same type.
pub struct Record<'a> {
    pub is_union: bool,
    /// The tag, or else the first `typedef` name.
    pub name: OnceCell<&'a str>,
    pub layout: OnceCell<Layout<'a>>,
}

#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub fields: &'a [Field<'a>],
    /// Each name, those inside anonymous members too, with the index of the field that is or has it. Sorted.
    pub names: &'a [(u32, u32)],
    pub size: u64,
    pub align: u32,
    pub depth: u32,
    pub leaves: u64,
    /// Whether the leaves cover every byte.
    pub is_dense: bool,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// `None` for an anonymous struct or union.
    pub name: Option<Symbol>,
    pub ty: Qualified<'a>,
    pub offset: u64,
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Record<'_> {}

impl Hash for Record<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl PartialEq for Qualified<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && self.qualifiers == other.qualifiers
    }
}

impl Eq for Qualified<'_> {}

impl Hash for Qualified<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.ty, self.qualifiers).hash(state);
    }
}

impl<'a> Record<'a> {
    pub fn fields(&self) -> &'a [Field<'a>] {
        self.layout.get().map_or(&[], |layout| layout.fields)
    }

    /// The index of the field that has this name, or of the anonymous one that contains it.
    pub fn find(&self, name: Symbol) -> Option<usize> {
        let names = self.layout.get()?.names;
        names.binary_search_by_key(&name.0, |entry| entry.0).ok().map(|found| names[found].1 as usize)
    }
}

impl<'a> From<Type<'a>> for Qualified<'a> {
    fn from(ty: Type<'a>) -> Qualified<'a> {
        Qualified { ty, qualifiers: Qualifiers::default(), alignment: None, is_pointer_sized: false }
    }
}

impl Qualified<'_> {
    pub fn align(&self) -> u32 {
        self.alignment.unwrap_or_else(|| self.ty.align())
    }

    pub fn space(&self) -> Space {
        self.qualifiers.space.unwrap_or(Space::Private)
    }

    pub fn is_read_only(&self) -> bool {
        self.qualifiers.is_const || self.space() == Space::Constant
    }
}

impl Qualifiers {
    /// Both sets. Where each has an address space, that of `self` counts.
    pub fn union(self, other: Qualifiers) -> Qualifiers {
        Qualifiers {
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
            space: self.space.or(other.space),
        }
    }
}

impl<'a> Type<'a> {
    pub const BOOL: Type<'a> = Type::scalar(Element::Bool);
    pub const INT: Type<'a> = Type::scalar(Element::Int);
    pub const UINT: Type<'a> = Type::scalar(Element::UInt);
    pub const QUEUE: Type<'a> = Type::Handle(Handle::Queue);
    pub const DEVICE_EVENT: Type<'a> = Type::Handle(Handle::Event);
    pub const RESERVATION: Type<'a> = Type::Handle(Handle::Reservation);
    pub const LONG: Type<'a> = Type::scalar(Element::Long);
    pub const SIZE: Type<'a> = Type::scalar(Element::ULong);

    pub const fn scalar(element: Element) -> Type<'a> {
        Type::vector(element, 1)
    }

    pub const fn vector(element: Element, width: u8) -> Type<'a> {
        Type::Number(Number { element, width })
    }

    pub fn number(self) -> Option<Number> {
        if let Type::Number(number) = self { Some(number) } else { None }
    }

    pub fn is_error(self) -> bool {
        matches!(self, Type::Error)
    }

    pub fn as_vector(self) -> Option<Number> {
        self.number().filter(|number| number.width > 1)
    }

    /// A number that is no vector.
    pub fn is_scalar_number(self) -> bool {
        matches!(self, Type::Number(Number { width: 1, .. }) | Type::Int128(_))
    }

    /// A scalar that is no floating-point number.
    pub fn is_integer(self) -> bool {
        self.format().is_some()
    }

    /// `None` unless it is an integer.
    pub fn format(self) -> Option<IntegerFormat> {
        match self {
            Type::Number(Number { element, width: 1 }) if !element.is_float() => Some(element.into()),
            Type::Int128(Int128 { is_signed, .. }) => Some(IntegerFormat { bits: 128, is_signed }),
            _ => None,
        }
    }

    /// The element whose instructions work on it. Those of a 128-bit integer are a word's.
    pub fn element(self) -> Option<Element> {
        if let Type::Int128(wide) = self { Some(wide.narrowed()) } else { self.number().map(|number| number.element) }
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Type::Array(_) | Type::Record(_))
    }

    /// The numbers that hold a value of this type, unless it is an aggregate or has no values.
    pub fn representation(self) -> Option<Number> {
        let element = match self {
            Type::Number(number) => return Some(number),
            Type::Int128(_) => return Some(Number { element: Element::ULong, width: 2 }),
            Type::Atomic(element) => element,
            Type::Pointer(_) | Type::Image(..) | Type::Event | Type::Pipe(..) | Type::Handle(_) => Element::ULong,
            Type::Range => return Some(Number { element: Element::ULong, width: RANGE_WORDS as u8 }),
            Type::Sampler => Element::UInt,
            Type::Error | Type::Void | Type::Array(_) | Type::Record(_) | Type::Function(_) | Type::Block(_) => {
                return None;
            }
        };
        Some(Number { element, width: 1 })
    }

    /// The type of each of the IR values that hold it, and how many there are.
    pub fn components(self) -> (ir::Type, usize) {
        match (self, self.representation()) {
            (Type::Pointer(_) | Type::Image(..), _) => (ir::Type::PTR, 1),
            (_, Some(number)) => (number.element.ir(), number.width.into()),
            (_, None) => (ir::Type::VOID, 0),
        }
    }

    /// `None` if the type is incomplete.
    pub fn size(self) -> Option<u64> {
        match self {
            Type::Error => Some(1),
            Type::Range => Some(8 * RANGE_WORDS as u64),
            Type::Array(array) => Some(array.length? * array.element.ty.size()?),
            Type::Record(record) => record.layout.get().map(|layout| layout.size),
            _ => self
                .representation()
                .map(|number| (number.element.ir().bytes() * u32::from(number.width.next_power_of_two())).into()),
        }
    }

    /// What a pointer to it moves by: as in GNU C, a byte for `void`.
    pub fn stride(self) -> u64 {
        self.size().unwrap_or(1)
    }

    pub fn align(self) -> u32 {
        match self {
            Type::Array(array) => array.element.align(),
            Type::Record(record) => record.layout.get().map_or(1, |layout| layout.align),
            Type::Range => 8,
            _ => self.stride() as u32,
        }
    }

    pub fn depth(self) -> u32 {
        match self {
            Type::Pointer(Qualified { ty: Type::Record(_), .. }) => 1,
            Type::Pointer(inner) | Type::Array(Array { element: inner, .. }) => inner.ty.depth() + 1,
            Type::Record(record) => record.layout.get().map_or(0, |layout| layout.depth),
            _ => 0,
        }
    }

    /// No fewer than the steps that [`Type::for_each_leaf`] takes.
    pub fn leaves(self) -> u64 {
        match self {
            Type::Array(array) => array.length.unwrap_or(0).saturating_mul(array.element.ty.leaves()).max(1),
            Type::Record(record) => record.layout.get().map_or(1, |layout| layout.leaves),
            _ => self.components().1 as u64,
        }
    }

    pub fn is_dense(self) -> bool {
        match self {
            Type::Array(array) => array.element.ty.is_dense(),
            Type::Record(record) => record.layout.get().is_some_and(|layout| layout.is_dense),
            _ => self.components().1 != 3,
        }
    }

    /// Visits the scalars that a copy has to move, each with its offset and its type in memory.
    pub fn for_each_leaf(self, offset: u64, visit: &mut impl FnMut(u64, ir::Type)) {
        let mut row =
            |ty: ir::Type, count: u64| (0..count).for_each(|index| visit(offset + index * u64::from(ty.bytes()), ty));
        match self {
            Type::Array(&Array { element, length }) => {
                let stride = element.ty.stride();
                (0..length.unwrap_or(0)).for_each(|index| element.ty.for_each_leaf(offset + index * stride, visit));
            }
            Type::Record(record) if !record.is_union => {
                record.fields().iter().for_each(|field| field.ty.ty.for_each_leaf(offset + field.offset, visit));
            }
            Type::Record(record) => match covering_member(record.fields(), self.stride()) {
                Some(member) => member.for_each_leaf(offset, visit),
                None => {
                    let chunk = self.align().min(8);
                    row(ir::Type::int(8 * chunk), self.stride() / u64::from(chunk));
                }
            },
            _ => row(in_memory(self.components().0), self.components().1 as u64),
        }
    }

    /// Whether it is a struct or a union, or an array of those.
    pub fn holds_records(self) -> bool {
        match self {
            Type::Array(array) => array.element.ty.holds_records(),
            ty => matches!(ty, Type::Record(_)),
        }
    }

    /// Whether it holds no union or array, which programs often leave partly unset.
    pub fn is_used_whole(self) -> bool {
        match self {
            Type::Array(_) => false,
            Type::Record(record) => !record.is_union && record.fields().iter().all(|field| field.ty.ty.is_used_whole()),
            _ => true,
        }
    }

    /// The type as the builtin library sees it.
    pub fn to_builtin(self) -> Option<Ty> {
        Some(match self {
            Type::Void => Ty::Void,
            Type::Number(number) => Ty::Number(number),
            Type::Int128(Int128 { is_signed, .. }) => Ty::Int128 { is_signed },
            Type::Image(shape, access) => Ty::Image { shape, access },
            Type::Sampler => Ty::Sampler,
            Type::Event => Ty::Event,
            Type::Pointer(pointee) => {
                let to = match pointee.ty {
                    Type::Number(number) => Pointee::Number(number),
                    Type::Atomic(element) => Pointee::Atomic(element),
                    Type::Event => Pointee::Event,
                    _ => Pointee::Other,
                };
                Ty::Pointer { to, space: pointee.space(), is_const: pointee.qualifiers.is_const }
            }
            _ => return None,
        })
    }
}

/// A member by whose leaves a whole union can be copied, so that they keep their own types.
pub fn covering_member<'a>(fields: &[Field<'a>], size: u64) -> Option<Type<'a>> {
    fields.iter().map(|field| field.ty.ty).find(|ty| ty.size() == Some(size) && ty.is_dense())
}

/// A `bool` takes a byte.
pub fn in_memory(ty: ir::Type) -> ir::Type {
    if ty.is_bool() { ir::Type::I8 } else { ty }
}

pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Local => "local",
        Space::Generic => "generic",
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Type::Error => f.write_str("<error>"),
            Type::Void => f.write_str("void"),
            Type::Number(number) => number.fmt(f),
            Type::Int128(wide) => wide.fmt(f),
            Type::Pointer(pointee) => {
                let Qualifiers { is_const, is_volatile, .. } = pointee.qualifiers;
                let words = [(true, space_name(pointee.space())), (is_const, "const"), (is_volatile, "volatile")];
                let qualifiers = words.iter().filter(|word| word.0).map(|word| word.1).collect::<Vec<_>>().join(" ");
                match pointee.ty {
                    Type::Pointer(_) => write!(f, "{}{qualifiers} *", pointee.ty),
                    _ => write!(f, "{qualifiers} {} *", pointee.ty),
                }
            }
            Type::Array(_) => {
                let (mut ty, mut lengths) = (*self, String::new());
                while let Type::Array(array) = ty {
                    lengths += &array.length.map_or("[]".into(), |length| format!("[{length}]"));
                    ty = array.element.ty;
                }
                write!(f, "{ty}{lengths}")
            }
            Type::Record(record) => {
                write!(
                    f,
                    "{} {}",
                    if record.is_union { "union" } else { "struct" },
                    record.name.get().unwrap_or(&"<unnamed>")
                )
            }
            Type::Function(signature) => {
                write!(f, "{} ({})", signature.result, list(signature.parameters.iter().copied()))
            }
            Type::Atomic(element) => write!(f, "atomic_{}", element.name()),
            Type::Image(shape, access) => Ty::Image { shape, access }.fmt(f),
            Type::Sampler => f.write_str("sampler_t"),
            Type::Event => f.write_str("event_t"),
            Type::Pipe(packet, ImageAccess::ReadOnly) => write!(f, "read_only pipe {}", packet.ty),
            Type::Pipe(packet, _) => write!(f, "write_only pipe {}", packet.ty),
            Type::Handle(Handle::Reservation) => f.write_str("reserve_id_t"),
            Type::Handle(Handle::Queue) => f.write_str("queue_t"),
            Type::Handle(Handle::Event) => f.write_str("clk_event_t"),
            Type::Range => f.write_str("ndrange_t"),
            Type::Block(signature) => {
                write!(f, "{} (^)({})", signature.result, list(signature.parameters.iter().copied()))
            }
        }
    }
}

/// The types with commas between them.
pub fn list<'a>(types: impl Iterator<Item = Type<'a>>) -> String {
    types.map(|ty| ty.to_string()).collect::<Vec<_>>().join(", ")
}

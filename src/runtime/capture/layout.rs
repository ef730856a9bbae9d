//! The types of a kernel's memory, as far as a comparison needs them: which number a byte belongs to, and its name.

use std::fmt::Write;

use opencl_sys as cl;
use serde::{Deserialize, Serialize};

use super::Image;
use crate::ir::debug::{DebugUnit, Encoding, SourceType, TypeId};

/// What lies deeper in a type, or comes later, counts as bytes.
const MOST_DEPTH: usize = 16;
const MOST_PARTS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
    Pointer,
    /// Of a type that is not known.
    Byte,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Scalar(Scalar),
    /// Three components take the room of four.
    Vector(Scalar, u8),
    Array(Box<Layout>, usize),
    /// Where the fields of a union overlap, the first counts.
    Record {
        size: usize,
        fields: Vec<Field>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub offset: usize,
    pub layout: Layout,
}

/// The number that a byte is part of.
pub struct Leaf {
    pub scalar: Scalar,
    /// The bytes of the number before that one.
    pub skipped: usize,
}

impl Scalar {
    const NAMED: [(&str, Scalar); 11] = {
        use Scalar::*;
        [
            ("char", Char),
            ("uchar", Uchar),
            ("short", Short),
            ("ushort", Ushort),
            ("int", Int),
            ("uint", Uint),
            ("long", Long),
            ("ulong", Ulong),
            ("half", Half),
            ("float", Float),
            ("double", Double),
        ]
    };

    pub fn bytes(self) -> usize {
        use Scalar::*;
        match self {
            Char | Uchar | Byte => 1,
            Short | Ushort | Half => 2,
            Int | Uint | Float => 4,
            Long | Ulong | Double | Pointer => 8,
        }
    }

    pub fn encoding(self) -> Encoding {
        use Scalar::*;
        match self {
            Char | Short | Int | Long => Encoding::Signed,
            Half | Float | Double => Encoding::Float,
            Uchar | Ushort | Uint | Ulong | Pointer | Byte => Encoding::Unsigned,
        }
    }

    fn of(encoding: Encoding, bytes: usize) -> Option<Scalar> {
        let mut all = Scalar::NAMED.into_iter().map(|(_, scalar)| scalar);
        all.find(|scalar| (scalar.encoding(), scalar.bytes()) == (encoding, bytes))
    }
}

impl Layout {
    pub const BYTE: Layout = Layout::Scalar(Scalar::Byte);

    /// From the name of a kernel argument's type, which is all that SPIR-V is sure to have.
    pub fn named(type_name: &str) -> Layout {
        let element = type_name.strip_suffix('*').unwrap_or(type_name);
        let (name, count) = element.split_at(element.find(|next: char| next.is_ascii_digit()).unwrap_or(element.len()));
        match (Scalar::NAMED.into_iter().find(|&(known, _)| known == name), count.parse()) {
            _ if element.ends_with('*') => Layout::Scalar(Scalar::Pointer),
            (Some((_, scalar)), _) if count.is_empty() => Layout::Scalar(scalar),
            (Some((_, scalar)), Ok(count @ (2 | 3 | 4 | 8 | 16))) => Layout::Vector(scalar, count),
            _ => Layout::BYTE,
        }
    }

    /// That of a texel, whose channels are in the order of memory.
    pub fn of_image(image: &Image) -> Layout {
        let scalar = match image.data_type {
            cl::CL_SNORM_INT8 | cl::CL_SIGNED_INT8 => Scalar::Char,
            cl::CL_UNORM_INT8 | cl::CL_UNSIGNED_INT8 => Scalar::Uchar,
            cl::CL_SNORM_INT16 | cl::CL_SIGNED_INT16 => Scalar::Short,
            cl::CL_UNORM_INT16 | cl::CL_UNSIGNED_INT16 | cl::CL_UNORM_SHORT_555 | cl::CL_UNORM_SHORT_565 => {
                Scalar::Ushort
            }
            cl::CL_SIGNED_INT32 => Scalar::Int,
            cl::CL_HALF_FLOAT => Scalar::Half,
            cl::CL_FLOAT => Scalar::Float,
            _ => Scalar::Uint,
        };
        match image.texel_bytes().unwrap_or(0) / scalar.bytes() {
            0 | 1 => Layout::Scalar(scalar),
            channels => Layout::Array(Box::new(Layout::Scalar(scalar)), channels),
        }
    }

    pub fn described(unit: &DebugUnit, ty: TypeId) -> Layout {
        Layout::within(unit, ty, MOST_DEPTH, &mut { MOST_PARTS })
    }

    fn within(unit: &DebugUnit, ty: TypeId, depth: usize, parts: &mut usize) -> Layout {
        let size = unit.size_of(ty) as usize;
        let bytes = || Layout::Array(Box::new(Layout::BYTE), size);
        if depth == 0 || *parts == 0 {
            return bytes();
        }
        *parts -= 1;
        let mut inner = |ty| Layout::within(unit, ty, depth - 1, parts);
        match unit.types[ty] {
            SourceType::Number { encoding, .. } => Scalar::of(encoding, size).map_or_else(bytes, Layout::Scalar),
            SourceType::Vector { element, count } => match inner(element) {
                Layout::Scalar(scalar) => Layout::Vector(scalar, count),
                _ => bytes(),
            },
            SourceType::Pointer(_) => Layout::Scalar(Scalar::Pointer),
            SourceType::Array { element, length } => {
                Layout::Array(Box::new(inner(element)), length.unwrap_or(0) as usize)
            }
            SourceType::Record { ref members, .. } => {
                let fields = members.iter().map(|member| Field {
                    name: member.name.clone().unwrap_or_default(),
                    offset: member.offset as usize,
                    layout: inner(member.ty),
                });
                Layout::Record { size, fields: fields.collect() }
            }
            SourceType::Alias { of, .. } => inner(of),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Layout::Scalar(scalar) => scalar.bytes(),
            Layout::Vector(scalar, count) => scalar.bytes() * usize::from(*count).next_power_of_two(),
            Layout::Array(element, length) => element.size().saturating_mul(*length),
            Layout::Record { size, .. } => *size,
        }
    }

    pub fn has_pointers(&self) -> bool {
        match self {
            Layout::Scalar(scalar) | Layout::Vector(scalar, _) => *scalar == Scalar::Pointer,
            Layout::Array(element, _) => element.has_pointers(),
            Layout::Record { fields, .. } => fields.iter().any(|field| field.layout.has_pointers()),
        }
    }

    /// `None` for padding. It adds the way to the number to `path`, as in `.corners[2].x`.
    pub fn locate(&self, offset: usize, mut path: Option<&mut String>) -> Option<Leaf> {
        if offset >= self.size() {
            return None;
        }
        let mut step = |text: std::fmt::Arguments| path.iter_mut().for_each(|path| _ = path.write_fmt(text));
        match *self {
            Layout::Scalar(scalar) => Some(Leaf { scalar, skipped: offset }),
            Layout::Vector(scalar, count) => {
                let component = Some(offset / scalar.bytes()).filter(|&component| component < count.into())?;
                match count {
                    ..=4 => step(format_args!(".{}", &"xyzw"[component..=component])),
                    _ => step(format_args!(".s{component:x}")),
                }
                Some(Leaf { scalar, skipped: offset % scalar.bytes() })
            }
            Layout::Array(ref element, _) => {
                step(format_args!("[{}]", offset / element.size()));
                element.locate(offset % element.size(), path)
            }
            Layout::Record { ref fields, .. } => {
                let mut started = fields.iter().filter_map(|field| Some((field, offset.checked_sub(field.offset)?)));
                let (field, inside, leaf) =
                    started.find_map(|(field, inside)| Some((field, inside, field.layout.locate(inside, None)?)))?;
                if !field.name.is_empty() {
                    step(format_args!(".{}", field.name));
                }
                if path.is_some() { field.layout.locate(inside, path) } else { Some(leaf) }
            }
        }
    }
}

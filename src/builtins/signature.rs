//! The types that builtins take and give, as both front ends describe them.

use std::fmt;

use crate::ir::{ImageAccess, ImageShape, Space, Type};

/// The element of a scalar or a vector. `size_t` is `ULong`, and an enumeration is its integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Element {
    /// A `Type::BOOL` as a value, and one byte in memory.
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Element {
    pub const fn ir(self) -> Type {
        match self {
            Element::Bool => Type::BOOL,
            Element::Char | Element::UChar => Type::I8,
            Element::Short | Element::UShort => Type::I16,
            Element::Int | Element::UInt => Type::I32,
            Element::Long | Element::ULong => Type::I64,
            Element::Half => Type::F16,
            Element::Float => Type::F32,
            Element::Double => Type::F64,
        }
    }

    pub const fn is_signed_int(self) -> bool {
        matches!(self, Element::Char | Element::Short | Element::Int | Element::Long)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Element::Half | Element::Float | Element::Double)
    }

    /// The integer type of 8, 16, 32 or 64 bits.
    pub const fn integer(bits: u32, is_signed: bool) -> Element {
        use Element::*;
        [[UChar, Char], [UShort, Short], [UInt, Int], [ULong, Long]][bits.ilog2() as usize - 3][is_signed as usize]
    }

    /// The least and the greatest value of an integer type.
    pub const fn range(self) -> (i128, i128) {
        let values = 1 << self.ir().bits();
        if self.is_signed_int() { (-values / 2, values / 2 - 1) } else { (0, values - 1) }
    }

    pub const fn name(self) -> &'static str {
        ["bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"]
            [self as usize]
    }
}

/// A scalar, which has width 1, or a vector. Its value is one IR value for each component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Number {
    pub element: Element,
    pub width: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointee {
    Number(Number),
    /// `atomic_int` and its kin. `atomic_flag` is an atomic `Int`.
    Atomic(Element),
    Event,
    /// `void`, a struct, or anything else. As a parameter it takes a pointer to anything.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    Number(Number),
    /// Two `Type::I64`s. Only `printf` takes it as it is.
    Int128 {
        is_signed: bool,
    },
    Pointer {
        to: Pointee,
        space: Space,
        is_const: bool,
    },
    /// A `Type::PTR` to an image descriptor.
    Image {
        shape: ImageShape,
        access: ImageAccess,
    },
    /// A `Type::I32` with the `CLK_*` bits.
    Sampler,
    /// A `Type::I64`.
    Event,
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.element.name())?;
        if self.width > 1 { write!(f, "{}", self.width) } else { Ok(()) }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Ty::Void => f.write_str("void"),
            Ty::Number(number) => number.fmt(f),
            Ty::Int128 { is_signed } => f.write_str(if is_signed { "long long" } else { "unsigned long long" }),
            Ty::Pointer { to, space, is_const } => {
                let space = ["private ", "global ", "constant ", "local ", ""][space as usize];
                write!(f, "{}{space}", if is_const { "const " } else { "" })?;
                match to {
                    Pointee::Number(number) => write!(f, "{number} *"),
                    Pointee::Atomic(element) => write!(f, "atomic_{} *", element.name()),
                    Pointee::Event => f.write_str("event_t *"),
                    Pointee::Other => f.write_str("void *"),
                }
            }
            Ty::Image { shape, access } => {
                let accesses = ["read_only", "write_only", "read_write"];
                write!(f, "{} {}", accesses[access as usize], shape.type_name())
            }
            Ty::Sampler => f.write_str("sampler_t"),
            Ty::Event => f.write_str("event_t"),
        }
    }
}

/// What a build's options say about builtins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// As `__OPENCL_C_VERSION__` gives it: 120, 200, 300 or 310. Later builtins are unknown to earlier versions.
    pub version: u16,
    /// `-cl-unsafe-math-optimizations`, which `-cl-fast-relaxed-math` implies.
    pub unsafe_math: bool,
    /// Whether there are overloads for `half`.
    pub has_half: bool,
    /// Whether there are overloads for `double`.
    pub has_double: bool,
}

impl Default for Dialect {
    /// The newest version, with exact math.
    fn default() -> Dialect {
        Dialect { version: 310, unsafe_math: false, has_half: true, has_double: true }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// Towards zero for an integer result, and to the nearest for a floating-point one.
    #[default]
    Default,
    NearestEven,
    Zero,
    Up,
    Down,
}

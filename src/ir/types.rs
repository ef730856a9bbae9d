//! The types of values, address spaces and source positions.

use serde::{Deserialize, Serialize};

/// Integers have no sign: the operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    /// The type of an instruction that gives no value.
    Void,
    /// A condition, or with lanes a mask. It cannot be loaded or stored.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    /// A 64-bit address in any space. Null is zero.
    Ptr,
}

/// A scalar and a count of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Type {
    pub const VOID: Type = Type::of(Scalar::Void);
    pub const BOOL: Type = Type::of(Scalar::Bool);
    pub const I8: Type = Type::of(Scalar::I8);
    pub const I16: Type = Type::of(Scalar::I16);
    pub const I32: Type = Type::of(Scalar::I32);
    pub const I64: Type = Type::of(Scalar::I64);
    pub const F16: Type = Type::of(Scalar::F16);
    pub const F32: Type = Type::of(Scalar::F32);
    pub const F64: Type = Type::of(Scalar::F64);
    pub const PTR: Type = Type::of(Scalar::Ptr);

    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1 }
    }

    /// The integer type of 8, 16, 32 or 64 bits.
    pub fn int(bits: u32) -> Type {
        match bits {
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => panic!("no integer type has {bits} bits"),
        }
    }

    /// The bits of one lane.
    pub const fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::Bool => 1,
            Scalar::I8 => 8,
            Scalar::I16 | Scalar::F16 => 16,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 | Scalar::Ptr => 64,
        }
    }

    /// The bytes of one lane.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    pub const fn is_bool(self) -> bool {
        matches!(self.scalar, Scalar::Bool)
    }

    pub const fn is_ptr(self) -> bool {
        matches!(self.scalar, Scalar::Ptr)
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub const fn with_lanes(self, lanes: u8) -> Type {
        Type { scalar: self.scalar, lanes }
    }

    /// The scalar of `other` in as many lanes as `self` has.
    pub const fn with_scalar(self, other: Type) -> Type {
        other.with_lanes(self.lanes)
    }

    /// The type of one lane.
    pub const fn lane(self) -> Type {
        self.with_lanes(1)
    }

    /// The integer type of the same size.
    pub fn as_int(self) -> Type {
        self.with_scalar(Type::int(self.bits()))
    }

    /// A lane with every bit set.
    pub const fn all_ones(self) -> u64 {
        if self.bits() == 0 { 0 } else { u64::MAX >> (64 - self.bits()) }
    }

    /// Reads a lane's bits as a signed number.
    pub const fn signed(self, bits: u64) -> i64 {
        let spare = 64 - self.bits();
        (bits << spare) as i64 >> spare
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    /// Any of the others.
    Generic,
}

/// A position in a source file. Lines and columns count from 1, and line 0 means that the position is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    /// An index into [`Module::files`](super::Module::files).
    pub file: u16,
    pub column: u16,
    pub line: u32,
}

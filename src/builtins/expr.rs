//! IR values with operators, so that a builtin reads like its formula.
//!
//! An expression knows whether it is signed, unsigned or floating-point, and picks its instructions by that.
//! Plain numbers take the type of the other operand.

use std::ops;

use smallvec::SmallVec;

use super::Element;
use super::code::Code;
use crate::ir::{Access, Binary, Cond, Convert, Emit, Function, Operand, Scalar, Space, Type, Unary, Value, eval};

#[derive(Clone, Copy)]
pub struct Expr<'c> {
    pub code: &'c Code,
    pub value: Value,
    pub ty: Type,
    pub is_signed: bool,
}

/// The components of a vector, or the results of a function.
pub type Exprs<'c> = SmallVec<[Expr<'c>; 4]>;

impl Operand for Expr<'_> {
    fn to_value(self, _: &mut Function, _: Type) -> Value {
        self.value
    }
}

macro_rules! operators {
    ($($trait:ident :: $method:ident => $float:ident, $signed:ident, $unsigned:ident;)*) => {$(
        impl<'c, T: Operand> ops::$trait<T> for Expr<'c> {
            type Output = Expr<'c>;

            fn $method(self, other: T) -> Expr<'c> {
                self.binary(self.by_kind(Binary::$float, Binary::$signed, Binary::$unsigned), other)
            }
        }

        impl<'c> ops::$trait<Expr<'c>> for f64 {
            type Output = Expr<'c>;

            fn $method(self, other: Expr<'c>) -> Expr<'c> {
                other.like(self).$method(other)
            }
        }
    )*};
}

operators! {
    Add::add => FAdd, Add, Add;
    Sub::sub => FSub, Sub, Sub;
    Mul::mul => FMul, Mul, Mul;
    Div::div => FDiv, SDiv, UDiv;
}

macro_rules! bit_operators {
    ($($trait:ident :: $method:ident => $signed:ident, $unsigned:ident;)*) => {$(
        impl<'c, T: Operand> ops::$trait<T> for Expr<'c> {
            type Output = Expr<'c>;

            fn $method(self, other: T) -> Expr<'c> {
                self.binary(if self.is_signed { Binary::$signed } else { Binary::$unsigned }, other)
            }
        }
    )*};
}

bit_operators! {
    BitAnd::bitand => And, And;
    BitOr::bitor => Or, Or;
    BitXor::bitxor => Xor, Xor;
    Shl::shl => Shl, Shl;
    Shr::shr => AShr, LShr;
}

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty.is_float() { self.unary(Unary::FNeg) } else { self.like(0) - self }
    }
}

impl ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}

impl<'c> Expr<'c> {
    pub fn by_kind<T>(self, float: T, signed: T, unsigned: T) -> T {
        match (self.ty.is_float(), self.is_signed) {
            (true, _) => float,
            (false, true) => signed,
            (false, false) => unsigned,
        }
    }

    /// Another value of this type.
    pub fn with(self, value: Value) -> Self {
        Expr { value, ..self }
    }

    /// A number in this type.
    pub fn like(self, number: impl Operand) -> Self {
        self.with(self.code.builder().number(self.ty, number))
    }

    pub fn unary(self, op: Unary) -> Self {
        self.with(self.code.builder().unary(op, self.value))
    }

    pub fn binary(self, op: Binary, other: impl Operand) -> Self {
        self.with(self.code.builder().binary(op, self.value, other))
    }

    /// `self < other ? self : other`, so a NaN in `other` comes through.
    pub fn min(self, other: impl Operand) -> Self {
        self.binary(self.by_kind(Binary::FMin, Binary::SMin, Binary::UMin), other)
    }

    /// `self > other ? self : other`, so a NaN in `other` comes through.
    pub fn max(self, other: impl Operand) -> Self {
        self.binary(self.by_kind(Binary::FMax, Binary::SMax, Binary::UMax), other)
    }

    /// A minimum that keeps a NaN in `self`.
    pub fn at_most(self, limit: impl Operand) -> Self {
        self.like(limit).min(self)
    }

    /// A maximum that keeps a NaN in `self`.
    pub fn at_least(self, limit: impl Operand) -> Self {
        self.like(limit).max(self)
    }

    pub fn abs(self) -> Self {
        match self.by_kind(None, Some(true), Some(false)) {
            None => self.unary(Unary::FAbs),
            Some(true) => self.max(-self),
            Some(false) => self,
        }
    }

    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    pub fn floor(self) -> Self {
        self.unary(Unary::Floor)
    }

    pub fn trunc(self) -> Self {
        self.unary(Unary::RoundToZero)
    }

    pub fn rint(self) -> Self {
        self.unary(Unary::RoundToEven)
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Operand, addend: impl Operand) -> Self {
        self.with(self.code.builder().fma(self.value, factor, addend))
    }

    /// `self * factor + addend`, in the fastest way.
    pub fn mad(self, factor: impl Operand, addend: impl Operand) -> Self {
        self.with(self.code.builder().mul_add(self.value, factor, addend))
    }

    fn compare(self, cond: Cond, other: impl Operand) -> Self {
        let value = self.code.builder().compare(cond, self.value, other);
        self.code.expr(value, Element::Bool)
    }

    pub fn eq(self, other: impl Operand) -> Self {
        self.compare(self.by_kind(Cond::FEq, Cond::Eq, Cond::Eq), other)
    }

    pub fn ne(self, other: impl Operand) -> Self {
        self.compare(self.by_kind(Cond::FNe, Cond::Ne, Cond::Ne), other)
    }

    pub fn lt(self, other: impl Operand) -> Self {
        self.compare(self.by_kind(Cond::FLt, Cond::SLt, Cond::ULt), other)
    }

    pub fn le(self, other: impl Operand) -> Self {
        self.compare(self.by_kind(Cond::FLe, Cond::SLe, Cond::ULe), other)
    }

    pub fn gt(self, other: impl Operand) -> Self {
        self.like(other).lt(self)
    }

    pub fn ge(self, other: impl Operand) -> Self {
        self.like(other).le(self)
    }

    pub fn unordered(self, other: Self) -> Self {
        self.compare(Cond::FUnordered, other)
    }

    pub fn is_nan(self) -> Self {
        self.unordered(self)
    }

    /// Whether any of the bits of `mask` is set.
    pub fn has(self, mask: impl Operand) -> Self {
        (self & mask).ne(0)
    }

    /// `self ? if_true : if_false`.
    pub fn select(self, if_true: Self, if_false: impl Operand) -> Self {
        if_true.with(self.code.builder().select(self.value, if_true.value, if_false))
    }

    /// `condition ? instead : self`.
    pub fn unless(self, condition: Self, instead: impl Operand) -> Self {
        condition.select(self.like(instead), self)
    }

    pub fn convert(self, how: Convert, to: Element) -> Self {
        let value = self.code.builder().convert(how, self.value, to.ir());
        self.code.expr(value, to)
    }

    /// Converts as a cast in C does.
    pub fn to(self, to: Element) -> Self {
        let how = match (self.ty.is_float(), to.is_float()) {
            _ if to == Element::Bool && !self.ty.is_bool() => return self.ne(0),
            (false, true) if self.ty.is_bool() => return self.select(self.code.number(to, 1), 0),
            (true, true) => Convert::Float,
            (true, false) if to.is_signed_int() => Convert::FToS,
            (true, false) => Convert::FToU,
            (false, true) if self.is_signed => Convert::SToF,
            (false, true) => Convert::UToF,
            (false, false) if to.ir().bits() < self.ty.bits() => Convert::Trunc,
            (false, false) if self.is_signed => Convert::SExt,
            (false, false) => Convert::ZExt,
        };
        self.convert(how, to)
    }

    /// The same bits in another type of this size.
    pub fn reinterpret(self, to: Element) -> Self {
        self.convert(Convert::Bitcast, to)
    }

    /// The same bits as an unsigned integer.
    pub fn unsigned(self) -> Self {
        self.reinterpret(Element::integer(self.ty.bits(), false))
    }

    /// The same bits as a signed integer.
    pub fn signed(self) -> Self {
        self.reinterpret(Element::integer(self.ty.bits(), true))
    }

    pub fn element(self) -> Element {
        match self.ty.scalar {
            Scalar::Bool => Element::Bool,
            Scalar::F16 => Element::Half,
            Scalar::F32 => Element::Float,
            Scalar::F64 => Element::Double,
            _ => Element::integer(self.ty.bits(), self.is_signed),
        }
    }

    /// The number, if the source spells it as a literal or as a short expression of literals.
    pub fn literal(self) -> Option<f64> {
        let read = |bits| if self.ty.is_float() { eval::to_f64(self.ty, bits) } else { self.ty.signed(bits) as f64 };
        self.literal_bits().map(read)
    }

    pub fn literal_bits(self) -> Option<u64> {
        fold(self.code.builder().function(), self.value, 4)
    }
}

fn fold(function: &Function, value: Value, depth: u32) -> Option<u64> {
    function.as_const(value).or_else(|| {
        let (args, depth) = (function.args(value), depth.checked_sub(1)?);
        let bits = args.iter().map(|&arg| fold(function, arg, depth)).collect::<Option<SmallVec<[u64; 3]>>>()?;
        eval::evaluate(function.op(value), function.ty(value), function.ty(*args.first()?), &bits)
    })
}

/// An address, with what a load or a store through it needs to know.
#[derive(Clone, Copy)]
pub struct Pointer<'c> {
    pub address: Expr<'c>,
    pub space: Space,
}

impl<'c> Pointer<'c> {
    /// Moves by `index` times `scale` bytes.
    pub fn offset(self, index: Expr<'c>, scale: u64) -> Self {
        let index = index.to(Element::Long);
        let address = self.address.code.builder().offset(self.address.value, index, scale);
        Pointer { address: self.address.with(address), ..self }
    }

    fn access(self, ty: Type, index: usize) -> Access {
        Access { align: ty.bytes() as u8, ..Access::new(self.space) }.at(index as i32 * ty.bytes() as i32)
    }

    /// Loads from an array of `element`.
    pub fn load(self, element: Element, index: usize) -> Expr<'c> {
        let code = self.address.code;
        let value = code.builder().load(element.ir(), self.address.value, self.access(element.ir(), index));
        code.expr(value, element)
    }

    pub fn load_unaligned(self, element: Element) -> Expr<'c> {
        let code = self.address.code;
        let value = code.builder().load(element.ir(), self.address.value, Access::new(self.space));
        code.expr(value, element)
    }

    pub fn store_unaligned(self, value: Expr<'c>) {
        self.address.code.builder().store(self.address.value, value.value, Access::new(self.space));
    }

    /// Stores into an array of the value's type.
    pub fn store(self, index: usize, value: Expr<'c>) {
        self.address.code.builder().store(self.address.value, value.value, self.access(value.ty, index));
    }
}

//! Operations that may overflow or make a NaN, which a front end points out to the checks.
//!
//! The IR has no signs and has builtins expanded, so only a front end knows them. On request it follows each with a
//! marker, which computes nothing, and which the optimiser drops from code without checks.
//!
//! ```text
//! z = add x, y
//! host[hazard pure] HAZARD:i64, z, x, y
//! ```
//!
//! After the hazard come the result and the operands of each component in turn.

use super::resolve::{name_of_row, row_named};
use super::table::elements;
use super::{Element, Overload, Rounding, Ty};
use crate::ir::{Binary, Builder, Emit, HostFn, Op, Type, Value, Values};

pub static HAZARD: HostFn = {
    extern "C" fn nothing(_: *const u64) -> u64 {
        0
    }
    HostFn { name: "hazard", call: nothing, pure: true }
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub operation: Operation,
    /// Those of the first operand and of the result.
    pub from: Element,
    pub to: Element,
    /// Of one component. Where a builtin mixes components, each has all of them.
    pub operands: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Operator(Binary),
    /// `a * b + c`, contracted.
    MulAdd,
    Conversion(Rounding),
    Builtin(&'static str),
}

const OPERATORS: [(Binary, &str); 12] = {
    use Binary::*;
    [
        (Add, "+"),
        (Sub, "-"),
        (Mul, "*"),
        (SDiv, "/"),
        (SRem, "%"),
        (Shl, "<<"),
        (LShr, ">>"),
        (AShr, ">>"),
        (FAdd, "+"),
        (FSub, "-"),
        (FMul, "*"),
        (FDiv, "/"),
    ]
};

const ROUNDINGS: [Rounding; 5] =
    [Rounding::Default, Rounding::NearestEven, Rounding::Zero, Rounding::Up, Rounding::Down];

/// These give a finite result for finite arguments.
const HARMLESS: &str = "fabs floor ceil trunc rint round copysign fmax fmin maxmag minmag max min step sign fract modf \
                        frexp sin cos tanh atan erf erfc cbrt radians native_sin native_cos half_sin half_cos nan";

fn position<T: PartialEq>(list: impl IntoIterator<Item = T>, item: T) -> Option<usize> {
    list.into_iter().position(|own| own == item)
}

impl Operation {
    pub fn spelling(self) -> &'static str {
        match self {
            Operation::Operator(op) => OPERATORS.iter().find(|(own, _)| *own == op).map_or("", |(_, sign)| sign),
            Operation::Builtin(name) => name,
            Operation::MulAdd | Operation::Conversion(_) => "",
        }
    }
}

impl Hazard {
    /// `is_signed` says that the source allows no wrapping.
    pub fn of_operator(op: Binary, ty: Type, is_signed: bool) -> Option<Hazard> {
        use Binary::*;
        let element = match op {
            Add | Sub | Mul if is_signed => Element::integer(ty.bits(), true),
            SDiv | SRem | AShr => Element::integer(ty.bits(), true),
            Shl | LShr => Element::integer(ty.bits(), is_signed),
            FAdd | FSub | FMul | FDiv => *elements::FLOATS.iter().find(|element| element.ir() == ty)?,
            _ => return None,
        };
        Some(Hazard { operation: Operation::Operator(op), from: element, to: element, operands: 2 })
    }

    pub fn of_mul_add(ty: Type) -> Option<Hazard> {
        Some(Hazard { operation: Operation::MulAdd, operands: 3, ..Hazard::of_operator(Binary::FMul, ty, true)? })
    }

    /// One that does not saturate. Between integers it keeps the low bits, on every device.
    pub fn of_conversion(from: Element, to: Element, rounding: Rounding) -> Option<Hazard> {
        let may_exceed = match (from.is_float(), to.is_float()) {
            (true, true) => to < from,
            (true, false) => to != Element::Bool,
            (false, _) => to == Element::Half && from >= Element::UShort,
        };
        may_exceed.then_some(Hazard { operation: Operation::Conversion(rounding), from, to, operands: 1 })
    }

    /// Writes the marker. An operand with one component stands for all.
    pub fn mark(self, b: &mut Builder, results: &[Value], operands: &[&[Value]]) {
        let mut args = vec![b.constant(Type::I64, self.to_bits())];
        for (index, &result) in results.iter().enumerate() {
            args.push(result);
            args.extend(operands.iter().map(|operand| operand[index.min(operand.len() - 1)]));
        }
        b.emit(Op::Host(&HAZARD), Type::VOID, &args);
    }

    fn to_bits(self) -> u64 {
        let (class, number) = match self.operation {
            Operation::Operator(op) => (0, position(OPERATORS.map(|(op, _)| op), op)),
            Operation::MulAdd => (1, None),
            Operation::Conversion(rounding) => (2, position(ROUNDINGS, rounding)),
            Operation::Builtin(name) => (3, row_named(name)),
        };
        let [low, high] = (number.unwrap_or(0) as u16).to_le_bytes();
        u64::from_le_bytes([class, low, high, self.from as u8, self.to as u8, self.operands, 0, 0])
    }

    /// From the first argument of a marker.
    pub fn from_bits(bits: u64) -> Option<Hazard> {
        let [class, low, high, from, to, operands, ..] = bits.to_le_bytes();
        let number = usize::from(u16::from_le_bytes([low, high]));
        let operation = match class {
            0 => Operation::Operator(OPERATORS.get(number)?.0),
            1 => Operation::MulAdd,
            2 => Operation::Conversion(*ROUNDINGS.get(number)?),
            _ => Operation::Builtin(name_of_row(number)?),
        };
        let element = |number| elements::ALL.iter().copied().find(|&element| element as u8 == number);
        Some(Hazard { operation, from: element(from)?, to: element(to)?, operands })
    }
}

impl Overload {
    /// Follows a call that has given `results` with a marker, if it has a hazard.
    pub fn mark_hazard(&self, b: &mut Builder, results: &[Value], args: &[Values]) {
        let (name, Some(&Ty::Number(first))) = (self.builtin.name, self.params.first()) else { return };
        let numbers = args.iter().zip(&self.params).filter(|(_, ty)| matches!(ty, Ty::Number(_)));
        let (from, mut operands) = (first.element, Vec::from_iter(numbers.map(|(arg, _)| &arg[..])));
        let is_in = |table: &[super::table::Builtin]| table.iter().any(|row| row.name == name);
        let hazard = match (name, self.result) {
            ("vstore_half*" | "vstorea_half*", _) => {
                let hazard = Hazard::of_conversion(from, Element::Half, self.suffixes.rounding);
                let stored =
                    |&value: &Value| super::convert(b, value, from, Element::Half, false, self.suffixes.rounding);
                let stored: Values = args[0].iter().map(stored).collect();
                return hazard.into_iter().for_each(|hazard| hazard.mark(b, &stored, &operands[..1]));
            }
            ("convert*", Ty::Number(result)) if !self.suffixes.saturate => {
                Hazard::of_conversion(from, result.element, self.suffixes.rounding)
            }
            (_, Ty::Number(result)) => {
                if is_in(super::geometric::TABLE) {
                    operands = operands.into_iter().flat_map(|arg| arg.chunks(1)).collect();
                }
                let computes =
                    [super::math::TABLE, super::common::TABLE, super::geometric::TABLE].into_iter().any(is_in);
                let may_leave_numbers =
                    computes && result.element.is_float() && !HARMLESS.split_whitespace().any(|own| own == name);
                let hazard = Hazard {
                    operation: Operation::Builtin(name),
                    from,
                    to: result.element,
                    operands: operands.len() as u8,
                };
                (may_leave_numbers || ["clamp", "mul24", "mad24"].contains(&name)).then_some(hazard)
            }
            _ => None,
        };
        hazard.into_iter().for_each(|hazard| hazard.mark(b, results, &operands));
    }
}

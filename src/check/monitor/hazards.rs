//! Words the findings of `overflow` and `nan`, with the numbers that they have happened to.

use super::{Caller, Monitor};
use crate::builtins::{Element, Hazard, Operation};
use crate::check::findings::Kind;

/// Builtins on whole vectors have more, and are shown without them.
pub const SHOWN_OPERANDS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mishap {
    Overflow,
    OutOfRange,
    LongShift,
    Beyond24Bits,
    SwappedBounds,
    NotFinite,
}

impl Mishap {
    const ALL: [Mishap; 6] = {
        use Mishap::*;
        [Overflow, OutOfRange, LongShift, Beyond24Bits, SwappedBounds, NotFinite]
    };

    pub fn kind(self) -> Kind {
        if self == Mishap::NotFinite { Kind::Nan } else { Kind::Overflow }
    }
}

fn number(bits: u64, element: Element) -> String {
    match element {
        Element::Double => format!("{:?}", f64::from_bits(bits)),
        _ if element.is_float() => format!("{:?}", f64::from_bits(bits) as f32),
        _ if element.is_signed_int() => (bits as i64).to_string(),
        _ => bits.to_string(),
    }
}

fn sentence(hazard: Hazard, mishap: Mishap, result: u64, operands: [u64; SHOWN_OPERANDS]) -> String {
    let ([x, y, z], to) = (operands.map(|bits| number(bits, hazard.from)), hazard.to.name());
    let (spelling, bits) = (hazard.operation.spelling(), hazard.from.ir().bits());
    let operation = match hazard.operation {
        Operation::Operator(_) => format!("{x} {spelling} {y}"),
        Operation::MulAdd => format!("{x} * {y} + {z}"),
        Operation::Conversion(_) => format!("the conversion of {x} to '{to}'"),
        Operation::Builtin(name) => match [x, y, z].get(..hazard.operands.into()) {
            Some(arguments) => format!("{name}({})", arguments.join(", ")),
            None => format!("'{name}' of finite vectors"),
        },
    };
    match mishap {
        Mishap::Overflow => format!("{operation} overflows '{to}'"),
        Mishap::OutOfRange => format!("{operation} is out of range, and devices differ in the result"),
        Mishap::LongShift => {
            format!("{operation} shifts by {}, because the count is taken modulo {bits}", operands[1] % u64::from(bits))
        }
        Mishap::Beyond24Bits => format!("{operation} has a factor beyond 24 bits, and devices differ in the result"),
        Mishap::SwappedBounds => {
            format!("{operation} has its bounds in the wrong order, and devices differ in the result")
        }
        Mishap::NotFinite if f64::from_bits(result).is_nan() => format!("{operation} makes a NaN"),
        Mishap::NotFinite => format!("{operation} makes an infinity"),
    }
}

impl Monitor {
    pub(super) fn hazard(&self, at: Caller, [hazard, mishap, result, operands @ ..]: [u64; SHOWN_OPERANDS + 3]) {
        if let (Some(hazard), Some(&mishap)) = (Hazard::from_bits(hazard), Mishap::ALL.get(mishap as usize)) {
            self.report(mishap.kind(), at, || sentence(hazard, mishap, result, operands));
        }
    }
}

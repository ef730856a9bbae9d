//! The range that an integer is known to lie in.
//!
//! A range follows from the operations alone, never from a branch or from what C leaves undefined. So it holds wherever
//! the value is computed, also for an item that the source would not have let compute it.

use crate::ir::{Binary, Cond, Convert, Function, Op, Type, Unary, Value, WideOp};

/// Inclusive, with the bits read as a signed number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub min: i64,
    pub max: i64,
}

impl Bounds {
    pub fn of_type(ty: Type) -> Bounds {
        let max = if ty.is_int() { (ty.all_ones() >> 1) as i64 } else { i64::MAX };
        Bounds { min: !max, max }
    }

    pub fn exactly(number: i64) -> Bounds {
        Bounds { min: number, max: number }
    }

    pub fn union(self, other: Bounds) -> Bounds {
        Bounds { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn is_natural(self) -> bool {
        self.min >= 0
    }

    /// Whether it lies in `0..=max`.
    pub fn is_within(self, max: u64) -> bool {
        self.is_natural() && self.max as u64 <= max
    }

    pub fn fits(self, ty: Type) -> bool {
        self.union(Bounds::of_type(ty)) == Bounds::of_type(ty)
    }

    /// The outcome of a comparison of integers in two ranges, if it is always the same.
    pub fn compare(self, cond: Cond, other: Bounds) -> Option<bool> {
        let (x, y) = (self, other);
        match cond {
            Cond::ULt | Cond::ULe if !x.is_natural() || !y.is_natural() => None,
            Cond::Eq | Cond::Ne if x.max < y.min || y.max < x.min => Some(cond == Cond::Ne),
            Cond::SLt | Cond::ULt if x.max < y.min || x.min >= y.max => Some(x.max < y.min),
            Cond::SLe | Cond::ULe if x.max <= y.min || x.min > y.max => Some(x.max <= y.min),
            _ => None,
        }
    }

    /// The bits that a number in this range may have set.
    pub fn possible_bits(self) -> u64 {
        if self.is_natural() { u64::MAX.checked_shr(self.max.leading_zeros()).unwrap_or(0) } else { u64::MAX }
    }

    /// The range of an integer, from `depth` levels of the instructions that make it.
    pub fn of_value(function: &Function, value: Value, depth: u32) -> Bounds {
        let (ty, args) = (function.ty(value), function.args(value));
        match (function.as_signed(value), args.first()) {
            (Some(number), _) if ty.is_int() => Bounds::exactly(number),
            (_, Some(&first)) if ty.is_int() && depth > 0 => {
                let operands: Vec<_> = args.iter().map(|&arg| Bounds::of_value(function, arg, depth - 1)).collect();
                Bounds::of_result(function.op(value), ty, function.ty(first), &operands)
            }
            _ => Bounds::of_type(ty),
        }
    }

    /// The range of a result, from those of the operands. The first operand has the type `from`.
    pub fn of_result(op: Op, ty: Type, from: Type, args: &[Bounds]) -> Bounds {
        let (min, max) = match (op, args) {
            (Op::Binary(op), &[a, b]) => binary(op, ty, a, b).unwrap_or((i128::MIN, i128::MAX)),
            (Op::Select, &[_, a, b]) => return a.union(b),
            (Op::InBounds, &[a]) => return a,
            (Op::AtMost(max), &[a]) => (0, if a.is_natural() { a.max.min(max.into()) } else { max.into() }.into()),
            (Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount), _) => (0, ty.bits().into()),
            (Op::Convert(Convert::ZExt), &[a]) if !a.is_natural() => (0, from.all_ones().into()),
            (Op::Convert(Convert::SExt), _) if from.is_bool() => (-1, 0),
            (Op::Convert(Convert::ZExt | Convert::SExt | Convert::Trunc) | Op::Wide(WideOp::Splat), &[a]) => {
                (a.min.into(), a.max.into())
            }
            (Op::Wide(WideOp::MaskBits), _) => (0, (1 << from.lanes) - 1),
            (Op::Wide(WideOp::Load(place) | WideOp::Gather { place, .. }), _) => (0, (1 << (8 * place.bytes)) - 1),
            _ => return Bounds::of_type(ty),
        };
        let whole = Bounds::of_type(ty);
        // A range that leaves the type wraps around.
        if min < whole.min.into() || max > whole.max.into() {
            whole
        } else {
            Bounds { min: min as i64, max: max as i64 }
        }
    }
}

fn binary(op: Binary, ty: Type, a: Bounds, b: Bounds) -> Option<(i128, i128)> {
    let [a_min, a_max, b_min, b_max] = [a.min, a.max, b.min, b.max].map(i128::from);
    let count = (b.min == b.max).then_some(b.min as u32 & (ty.bits() - 1));
    let natural = a.is_natural() && b.is_natural();
    let least_natural_max = || [a, b].iter().filter(|side| side.is_natural()).map(|side| side.max.into()).min();
    Some(match op {
        Binary::Add => (a_min + b_min, a_max + b_max),
        Binary::Sub => (a_min - b_max, a_max - b_min),
        Binary::Mul => {
            let corners = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
            (*corners.iter().min()?, *corners.iter().max()?)
        }
        Binary::Shl => (a_min << count?, a_max << count?),
        Binary::AShr => count.map_or((a_min.min(0), a_max.max(0)), |count| (a_min >> count, a_max >> count)),
        Binary::LShr if a.is_natural() => count.map_or((0, a_max), |count| (a_min >> count, a_max >> count)),
        Binary::LShr => (0, (ty.all_ones() >> count?).into()),
        Binary::And | Binary::UMin => (0, least_natural_max()?),
        Binary::Or | Binary::Xor if natural => (0, (a.possible_bits() | b.possible_bits()).into()),
        Binary::UDiv if natural => (a_min / b_max.max(1), a_max / b_min.max(1)),
        Binary::UDiv if b_min > 0 => (0, i128::from(ty.all_ones()) / b_min),
        Binary::UDiv if a.is_natural() => (0, a_max),
        Binary::SDiv if b_min > 0 => (a_min.min(0) / b_min, a_max.max(0) / b_min),
        Binary::URem if b.is_natural() => (0, (b_max - 1).max(0).min(least_natural_max()?)),
        Binary::URem | Binary::SRem if a.is_natural() => (0, a_max),
        Binary::SRem if b_min > 0 => (1 - b_max, b_max - 1),
        Binary::SMin => (a_min.min(b_min), a_max.min(b_max)),
        Binary::SMax => (a_min.max(b_min), a_max.max(b_max)),
        Binary::UMax if natural => (a_min.max(b_min), a_max.max(b_max)),
        _ => return None,
    })
}

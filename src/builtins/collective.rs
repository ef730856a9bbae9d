//! The reductions and scans that work-groups and sub-groups both offer.

use super::Element::{self, Bool, Int};
use super::expr::Expr;
use super::math::{fmax, fmin};
use crate::ir::Binary;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combine {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
    LogicalAnd,
    LogicalOr,
    LogicalXor,
}

impl Combine {
    /// Those of `numbers` that it takes. They start with the integers.
    pub const fn elements(self, numbers: &'static [Element]) -> &'static [Element] {
        match self {
            Combine::Add | Combine::Mul | Combine::Min | Combine::Max => numbers,
            Combine::And | Combine::Or | Combine::Xor => numbers.split_at(numbers.len() - 3).0,
            Combine::LogicalAnd | Combine::LogicalOr | Combine::LogicalXor => &[Int],
        }
    }

    /// What a work-item puts in for its argument.
    pub fn operand(self, x: Expr) -> Expr {
        let is_logical = matches!(self, Combine::LogicalAnd | Combine::LogicalOr | Combine::LogicalXor);
        if is_logical { x.to(Bool).to(Int) } else { x }
    }

    /// The operation for operands like `model`.
    pub fn binary(self, model: Expr) -> Binary {
        match self {
            Combine::Add => model.by_kind(Binary::FAdd, Binary::Add, Binary::Add),
            Combine::Mul => model.by_kind(Binary::FMul, Binary::Mul, Binary::Mul),
            Combine::Min => model.by_kind(Binary::FMin, Binary::SMin, Binary::UMin),
            Combine::Max => model.by_kind(Binary::FMax, Binary::SMax, Binary::UMax),
            Combine::And | Combine::LogicalAnd => Binary::And,
            Combine::Or | Combine::LogicalOr => Binary::Or,
            Combine::Xor | Combine::LogicalXor => Binary::Xor,
        }
    }

    pub fn apply<'c>(self, a: Expr<'c>, b: Expr<'c>) -> Expr<'c> {
        match self.binary(a) {
            Binary::FMin => fmin(a, b),
            Binary::FMax => fmax(a, b),
            op => a.binary(op, b),
        }
    }

    /// What an exclusive scan gives to the first work-item, in the type of `model`.
    pub fn identity(self, model: Expr) -> Expr {
        match (self, model.ty.is_float()) {
            (Combine::Add | Combine::Or | Combine::Xor | Combine::LogicalOr | Combine::LogicalXor, _) => model.like(0),
            (Combine::Mul | Combine::LogicalAnd, _) => model.like(1),
            (Combine::And, _) => model.like(-1),
            (Combine::Min, true) => model.like(f64::INFINITY),
            (Combine::Max, true) => model.like(f64::NEG_INFINITY),
            (Combine::Min, false) => model.like(model.element().range().1 as u64),
            (Combine::Max, false) => model.like(model.element().range().0 as i64),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scan {
    Inclusive,
    Exclusive,
}

/// The rows of a reduction and of both scans for each operation. `$row` makes one from its name, its operation and its
/// body.
macro_rules! collectives {
    ($prefix:literal, $row:ident, $reduce:ident, $scan:ident; $($name:literal => $combine:ident),* $(,)?) => {
        &[$(
            $row(concat!($prefix, "_reduce_", $name), Combine::$combine, |x| $reduce(x, Combine::$combine)),
            $row(concat!($prefix, "_scan_inclusive_", $name), Combine::$combine, |x| {
                $scan(x, Combine::$combine, Scan::Inclusive)
            }),
            $row(concat!($prefix, "_scan_exclusive_", $name), Combine::$combine, |x| {
                $scan(x, Combine::$combine, Scan::Exclusive)
            }),
        )*]
    };
}

pub(super) use collectives;

//! The reductions and scans that work-groups and sub-groups both offer.

use super::expr::Expr;
use super::math::{fmax, fmin};

#[derive(Clone, Copy)]
pub enum Combine {
    Add,
    Min,
    Max,
}

impl Combine {
    pub fn apply<'c>(self, a: Expr<'c>, b: Expr<'c>) -> Expr<'c> {
        match (self, a.ty.is_float()) {
            (Combine::Add, _) => a + b,
            (Combine::Min, true) => fmin(a, b),
            (Combine::Max, true) => fmax(a, b),
            (Combine::Min, false) => a.min(b),
            (Combine::Max, false) => a.max(b),
        }
    }

    /// What an exclusive scan gives to the first work-item, in the type of `model`.
    pub fn identity(self, model: Expr) -> Expr {
        match (self, model.ty.is_float()) {
            (Combine::Add, _) => model.like(0),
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

/// The given rows, and before them those of each reduction and scan, which `$row` makes from a name and a body.
macro_rules! with_collectives {
    ($prefix:literal, $row:ident, $reduce:ident, $scan:ident; $($other:expr,)*) => {
        &[
            $row(concat!($prefix, "_reduce_add"), |x| $reduce(x, Combine::Add)),
            $row(concat!($prefix, "_reduce_min"), |x| $reduce(x, Combine::Min)),
            $row(concat!($prefix, "_reduce_max"), |x| $reduce(x, Combine::Max)),
            $row(concat!($prefix, "_scan_inclusive_add"), |x| $scan(x, Combine::Add, Scan::Inclusive)),
            $row(concat!($prefix, "_scan_inclusive_min"), |x| $scan(x, Combine::Min, Scan::Inclusive)),
            $row(concat!($prefix, "_scan_inclusive_max"), |x| $scan(x, Combine::Max, Scan::Inclusive)),
            $row(concat!($prefix, "_scan_exclusive_add"), |x| $scan(x, Combine::Add, Scan::Exclusive)),
            $row(concat!($prefix, "_scan_exclusive_min"), |x| $scan(x, Combine::Min, Scan::Exclusive)),
            $row(concat!($prefix, "_scan_exclusive_max"), |x| $scan(x, Combine::Max, Scan::Exclusive)),
            $($other,)*
        ]
    };
}

pub(super) use with_collectives;

//! The contents of a buffer, and how far those of two drivers may differ.

use serde::{Deserialize, Serialize};

/// Drivers round differently, so a real may be off by this share of itself.
const RELATIVE_TOLERANCE: f64 = 1e-3;
/// For sums that cancel, it may also be off by this share of the array's median magnitude.
const MEDIAN_TOLERANCE: f64 = 1e-4;

/// An `f64` holds each value of these exactly.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Type {
    U8,
    I32,
    U32,
    F32,
    F64,
}

impl Type {
    pub fn named(name: &str) -> Type {
        match name {
            "u8" => Type::U8,
            "i32" => Type::I32,
            "u32" => Type::U32,
            "f32" => Type::F32,
            "f64" => Type::F64,
            _ => panic!("'{name}' is not a type"),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Array {
    pub ty: Type,
    pub bytes: Vec<u8>,
}

impl Array {
    /// Integer types drop the fractions.
    pub fn new(ty: Type, values: impl Iterator<Item = f64>) -> Array {
        let bytes = match ty {
            Type::U8 => values.map(|value| value as u8).collect(),
            Type::I32 => values.flat_map(|value| (value as i32).to_ne_bytes()).collect(),
            Type::U32 => values.flat_map(|value| (value as u32).to_ne_bytes()).collect(),
            Type::F32 => values.flat_map(|value| (value as f32).to_ne_bytes()).collect(),
            Type::F64 => values.flat_map(f64::to_ne_bytes).collect(),
        };
        Array { ty, bytes }
    }

    fn values(&self) -> Vec<f64> {
        match self.ty {
            Type::U8 => self.decode(u8::from_ne_bytes),
            Type::I32 => self.decode(i32::from_ne_bytes),
            Type::U32 => self.decode(u32::from_ne_bytes),
            Type::F32 => self.decode(f32::from_ne_bytes),
            Type::F64 => self.decode(f64::from_ne_bytes),
        }
    }

    fn decode<T: Into<f64>, const N: usize>(&self, value: fn([u8; N]) -> T) -> Vec<f64> {
        self.bytes.as_chunks().0.iter().map(|&bytes| value(bytes).into()).collect()
    }

    /// Integers must be equal, and a NaN agrees with nothing.
    pub fn share_that_differs(&self, reference: &Array) -> f64 {
        let (got, wanted) = (self.values(), reference.values());
        let mut magnitudes: Vec<_> = wanted.iter().map(|value| value.abs()).collect();
        let median = *magnitudes.select_nth_unstable_by(wanted.len() / 2, f64::total_cmp).1;
        let is_real = matches!(self.ty, Type::F32 | Type::F64);
        let are_close = |a: f64, b: f64| (a - b).abs() <= RELATIVE_TOLERANCE * b.abs() + MEDIAN_TOLERANCE * median;
        let agree = |a: f64, b: f64| a == b || (is_real && b.is_finite() && are_close(a, b));
        got.iter().zip(&wanted).filter(|&(&a, &b)| !agree(a, b)).count() as f64 / wanted.len() as f64
    }
}

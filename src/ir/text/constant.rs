//! The bits of one lane as a number of its type. What has no such number, as a NaN, is written in hexadecimal.

use crate::ir::{Scalar, Type, eval};

pub fn write(ty: Type, bits: u64) -> String {
    match ty.scalar {
        _ if bits > ty.all_ones() || (ty.is_float() && eval::to_f64(ty, bits).is_nan()) => format!("{bits:#x}"),
        Scalar::Void | Scalar::Bool => bits.to_string(),
        Scalar::F16 | Scalar::F32 => format!("{:?}", eval::to_f64(ty, bits) as f32),
        Scalar::F64 => format!("{:?}", f64::from_bits(bits)),
        _ => ty.signed(bits).to_string(),
    }
}

/// An integer may be written with a sign or without.
pub fn read(ty: Type, word: &str) -> Option<u64> {
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok();
    }
    match ty.scalar {
        // By way of an `f64` it would be rounded twice.
        Scalar::F32 => word.parse::<f32>().ok().map(|number| number.to_bits().into()),
        Scalar::F16 | Scalar::F64 => word.parse().ok().map(|number| eval::from_f64(ty, number)),
        _ => {
            let (number, most) = (word.parse::<i128>().ok()?, i128::from(ty.all_ones()));
            (-(most + 1) / 2..=most).contains(&number).then_some(number as u64 & ty.all_ones())
        }
    }
}

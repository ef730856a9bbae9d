//! What the arithmetic operations give, on the bits of one lane. This is the meaning that back ends must match.

use half::f16;

use super::{Binary, Cond, Convert, Op, Scalar, Type, Unary};

/// The result of `op`, whose first operand has the type `from`. `None` if it has no one answer on every machine.
pub fn evaluate(op: Op, ty: Type, from: Type, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Unary(op), &[a]) => unary(op, ty, a)?,
        (Op::Binary(op), &[a, b]) => binary(op, ty, a, b),
        (Op::Packed(op, bits), &[a, b]) => {
            let field = Type::int(bits.into());
            let at = |shift| {
                (binary(op, field, a >> shift & field.all_ones(), b >> shift & field.all_ones()) & field.all_ones())
                    << shift
            };
            (0..32).step_by(bits.into()).map(at).sum()
        }
        (Op::Compare(cond), &[a, b]) => compare(cond, from, a, b).into(),
        (Op::Convert(how), &[a]) => convert(how, ty, from, a),
        (Op::Select, &[condition, a, b]) => {
            if condition != 0 {
                a
            } else {
                b
            }
        }
        (Op::AtMost(_) | Op::InBounds, &[a]) => a,
        (Op::Fma, &[a, b, c]) => fused(ty, [a, b, c])?,
        (Op::MulAdd, &[a, b, c]) => {
            let twice = binary(Binary::FAdd, ty, binary(Binary::FMul, ty, a, b), c);
            fused(ty, [a, b, c]).filter(|&once| once == twice)?
        }
        _ => return None,
    };
    Some(bits & ty.all_ones())
}

/// The number that the bits of a floating-point lane stand for.
pub fn to_f64(ty: Type, bits: u64) -> f64 {
    match ty.scalar {
        Scalar::F16 => f16::from_bits(bits as u16).to_f64_const(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the nearest number of a floating-point type.
pub fn from_f64(ty: Type, number: f64) -> u64 {
    match ty.scalar {
        Scalar::F16 => {
            // Rounding to odd on the way through `f32` keeps what decides a tie.
            let near = number as f32;
            let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > number.abs());
            let odd = toward_zero | u32::from(f64::from(near) != number);
            f16::from_f32_const(f32::from_bits(odd)).to_bits().into()
        }
        Scalar::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

fn fused(ty: Type, args: [u64; 3]) -> Option<u64> {
    let [a, b, c] = args.map(|bits| to_f64(ty, bits));
    match ty.scalar {
        Scalar::F32 => Some(libm::fmaf(a as f32, b as f32, c as f32).to_bits().into()),
        Scalar::F64 => Some(libm::fma(a, b, c).to_bits()),
        _ => None,
    }
}

fn unary(op: Unary, ty: Type, a: u64) -> Option<u64> {
    let sign = 1 << (ty.bits() - 1);
    let float = |function: fn(f64) -> f64| from_f64(ty, function(to_f64(ty, a)));
    Some(match op {
        Unary::Clz => (a.leading_zeros() - (64 - ty.bits())).into(),
        Unary::Ctz => a.trailing_zeros().min(ty.bits()).into(),
        Unary::Popcount => a.count_ones().into(),
        Unary::FNeg => a ^ sign,
        Unary::FAbs => a & !sign,
        Unary::Sqrt => float(f64::sqrt),
        Unary::Floor => float(libm::floor),
        Unary::Ceil => float(libm::ceil),
        Unary::RoundToZero => float(libm::trunc),
        Unary::RoundToEven => float(libm::roundeven),
        Unary::RoughRsqrt => return None,
    })
}

fn binary(op: Binary, ty: Type, a: u64, b: u64) -> u64 {
    let (width, signed_a, signed_b) = (ty.bits(), ty.signed(a), ty.signed(b));
    let count = b as u32 & (width - 1);
    // `f64` has more than twice the digits of the narrower types, so rounding twice is rounding once.
    let float = |function: fn(f64, f64) -> f64| from_f64(ty, function(to_f64(ty, a), to_f64(ty, b)));
    let pick = |first: bool| if first { a } else { b };
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::SMulHi => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        Binary::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Binary::SDiv => signed_a.checked_div(signed_b).unwrap_or(signed_a) as u64,
        Binary::UDiv => a.checked_div(b).unwrap_or(a),
        Binary::SRem => signed_a.checked_rem(signed_b).unwrap_or(0) as u64,
        Binary::URem => a.checked_rem(b).unwrap_or(0),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::LShr => a >> count,
        Binary::AShr => (signed_a >> count) as u64,
        Binary::Rotl => a << count | a >> ((width - count) % width),
        Binary::SMin => pick(signed_a < signed_b),
        Binary::SMax => pick(signed_a > signed_b),
        Binary::UMin => a.min(b),
        Binary::UMax => a.max(b),
        Binary::FAdd => float(|a, b| a + b),
        Binary::FSub => float(|a, b| a - b),
        Binary::FMul => float(|a, b| a * b),
        Binary::FDiv => float(|a, b| a / b),
        Binary::FMin => pick(to_f64(ty, a) < to_f64(ty, b)),
        Binary::FMax => pick(to_f64(ty, a) > to_f64(ty, b)),
    }
}

fn compare(cond: Cond, ty: Type, a: u64, b: u64) -> bool {
    let (x, y) = (to_f64(ty, a), to_f64(ty, b));
    match cond {
        Cond::Eq => a == b,
        Cond::Ne => a != b,
        Cond::SLt => ty.signed(a) < ty.signed(b),
        Cond::SLe => ty.signed(a) <= ty.signed(b),
        Cond::ULt => a < b,
        Cond::ULe => a <= b,
        Cond::FEq => x == y,
        Cond::FNe => x != y,
        Cond::FLt => x < y,
        Cond::FLe => x <= y,
        Cond::FUnordered => x.is_nan() || y.is_nan(),
    }
}

fn convert(how: Convert, to: Type, from: Type, a: u64) -> u64 {
    let to_float = |number: i128| match to.scalar {
        Scalar::F32 => (number as f32).to_bits().into(),
        _ => from_f64(to, number as f64),
    };
    let most = to.all_ones();
    match how {
        Convert::ZExt | Convert::Trunc | Convert::Bitcast => a,
        Convert::SExt => from.signed(a) as u64,
        Convert::Float => from_f64(to, to_f64(from, a)),
        Convert::SToF => to_float(from.signed(a).into()),
        Convert::UToF => to_float(a.into()),
        Convert::FToS => (to_f64(from, a) as i64).clamp(!(most >> 1) as i64, (most >> 1) as i64) as u64,
        Convert::FToU => (to_f64(from, a) as u64).min(most),
    }
}

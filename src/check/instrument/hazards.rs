//! The checks `overflow` and `nan`, at the operations that a front end has pointed out.
//!
//! ```text
//! z = fdiv x, y                         z = fdiv x, y
//! host[mark.hazard] DIVIDE, z, x, y  =>  if !(|z| < inf):
//!                                           if |x| < inf && |y| < inf: host[check.hazard] DIVIDE, NOT_FINITE, z, x, y
//! ```
//!
//! A component with an unset operand is left to `uninitialised`, since programs compute on lanes that they never use.

use super::Instrumenter;
use crate::builtins::{Element, Hazard, Operation, Rounding};
use crate::check::monitor::calls;
use crate::check::monitor::hazards::{Mishap, SHOWN_OPERANDS};
use crate::check::plan::SiteKind;
use crate::ir::{Binary, Builder, Convert, Emit, Type, Unary, Value};

fn is_finite(b: &mut Builder, value: Value) -> Value {
    let magnitude = b.fabs(value);
    b.flt(magnitude, f64::INFINITY)
}

fn sum_overflows(b: &mut Builder, sum: Value, x: Value, y: Value) -> Value {
    let (with_x, with_y) = (b.xor(sum, x), b.xor(sum, y));
    let with_both = b.and(with_x, with_y);
    b.slt(with_both, 0)
}

fn product_overflows(b: &mut Builder, x: Value, y: Value) -> Value {
    let (low, high) = (b.mul(x, y), b.smul_hi(x, y));
    let sign = b.binary(Binary::AShr, low, b.ty(x).bits() - 1);
    b.unequal(high, sign)
}

fn is_out_of_range(b: &mut Builder, mut x: Value, to: Element, rounding: Rounding) -> Value {
    if b.ty(x) == Type::F16 {
        x = b.convert(Convert::Float, x, Type::F32);
    }
    let round = match rounding {
        Rounding::NearestEven => Unary::RoundToEven,
        Rounding::Up => Unary::Ceil,
        Rounding::Down => Unary::Floor,
        Rounding::Zero | Rounding::Default => Unary::RoundToZero,
    };
    // Both bounds are zero or a power of two, and so exact.
    let (whole, (least, greatest)) = (b.unary(round, x), to.range());
    let (is_above, is_below) = (b.fge(whole, least as f64), b.flt(whole, (greatest + 1) as f64));
    let is_inside = b.and(is_above, is_below);
    b.not(is_inside)
}

/// Those that an operation can have.
fn mishaps(Hazard { operation, from, to, .. }: Hazard) -> &'static [Mishap] {
    match operation {
        Operation::Builtin("clamp") => &[Mishap::SwappedBounds],
        Operation::Builtin("smoothstep") => &[Mishap::SwappedBounds, Mishap::NotFinite],
        Operation::Builtin("mul24" | "mad24") if from.is_signed_int() => &[Mishap::Beyond24Bits, Mishap::Overflow],
        Operation::Builtin("mul24" | "mad24") => &[Mishap::Beyond24Bits],
        _ if to.is_float() => &[Mishap::NotFinite],
        Operation::Operator(Binary::Shl | Binary::LShr | Binary::AShr) => &[Mishap::LongShift],
        Operation::Conversion(_) => &[Mishap::OutOfRange],
        _ => &[Mishap::Overflow],
    }
}

/// The test that every work-item makes, for the result and the operands of one component.
fn is_suspect(b: &mut Builder, hazard: Hazard, mishap: Mishap, result: Value, operands: &[Value]) -> Value {
    let (x, y) = (operands[0], operands[operands.len().min(2) - 1]);
    match (mishap, hazard.operation) {
        (Mishap::NotFinite, _) => {
            let is_finite = is_finite(b, result);
            b.not(is_finite)
        }
        (Mishap::OutOfRange, Operation::Conversion(rounding)) => is_out_of_range(b, x, hazard.to, rounding),
        (Mishap::LongShift, _) => b.uge(y, b.ty(x).bits()),
        (Mishap::SwappedBounds, Operation::Builtin("smoothstep")) => b.fge(x, y),
        (Mishap::SwappedBounds, _) if hazard.from.is_float() => b.fgt(y, operands[2]),
        (Mishap::SwappedBounds, _) if hazard.from.is_signed_int() => b.sgt(y, operands[2]),
        (Mishap::SwappedBounds, _) => b.ugt(y, operands[2]),
        (Mishap::Beyond24Bits, _) => {
            let [x, y] = [x, y].map(|factor| b.add(factor, if hazard.from.is_signed_int() { 1 << 23 } else { 0 }));
            let either = b.or(x, y);
            b.uge(either, 1 << 24)
        }
        (_, Operation::Operator(Binary::Add)) => sum_overflows(b, result, x, y),
        (_, Operation::Operator(Binary::Sub)) => {
            let complement = b.not(y);
            sum_overflows(b, result, x, complement)
        }
        (_, Operation::Operator(Binary::SDiv | Binary::SRem)) => {
            let (is_least, negates) = (b.equal(x, 1_u64 << (b.ty(x).bits() - 1)), b.equal(y, -1));
            b.and(is_least, negates)
        }
        (_, Operation::Builtin("mad24")) => {
            let product = b.mul(x, y);
            let (first, second) = (product_overflows(b, x, y), sum_overflows(b, result, product, operands[2]));
            b.or(first, second)
        }
        _ => product_overflows(b, x, y),
    }
}

/// As the monitor takes it: the bits of an `I64`, or of an `F64` if any number of the operation is not an integer.
fn widened(b: &mut Builder, hazard: Hazard, value: Value, is_signed: bool) -> Value {
    let wide = match b.ty(value) {
        Type::F64 => value,
        ty if ty.is_float() => b.convert(Convert::Float, value, Type::F64),
        _ if hazard.from.is_float() => b.convert(Convert::SToF, value, Type::F64),
        _ => b.resize(value, Type::I64, is_signed),
    };
    b.bitcast(wide, Type::I64)
}

impl Instrumenter<'_> {
    pub(super) fn hazard(&mut self, args: &[Value]) {
        let Some(hazard) = self.b.function.as_const(args[0]).and_then(Hazard::from_bits) else { return };
        let components: Vec<_> = args[1..].chunks(usize::from(hazard.operands) + 1).collect();
        let kinds = self.kinds;
        for &mishap in mishaps(hazard).iter().filter(|mishap| kinds.has(mishap.kind())) {
            // That is how programs spell an infinity or a NaN.
            let is_constant = |value: &Value| self.b.function.as_const(*value).is_some();
            if mishap == Mishap::NotFinite && components.iter().all(|values| values[1..].iter().all(is_constant)) {
                continue;
            }
            let suspect = |values: &&[Value]| is_suspect(&mut self.b, hazard, mishap, values[0], &values[1..]);
            let suspects: Vec<_> = components.iter().map(suspect).collect();
            let any = suspects.iter().copied().reduce(|a, b| self.b.or(a, b)).expect("there is a component");
            self.rarely(any, |this| this.confirm((hazard, args[0]), mishap, &components, &suspects));
        }
    }

    /// Reports the first component that is really at fault. NaNs that only pass through never reach the monitor.
    fn confirm(
        &mut self,
        (hazard, bits): (Hazard, Value),
        mishap: Mishap,
        components: &[&[Value]],
        suspects: &[Value],
    ) {
        let shown = usize::from(hazard.operands).min(SHOWN_OPERANDS) + 1;
        let (mut any, mut first) = (self.b.constant(Type::BOOL, 0), components[0][..shown].to_vec());
        for (values, &(mut is_fault)) in components.iter().zip(suspects).rev() {
            for &operand in values[1..].iter().filter(|_| mishap == Mishap::NotFinite) {
                if self.b.ty(operand).is_float() {
                    let is_finite = is_finite(&mut self.b, operand);
                    is_fault = self.b.and(is_fault, is_finite);
                }
            }
            if let Some(origin) = self.origin_of(&values[1..]) {
                let is_set = self.b.equal(origin, 0);
                is_fault = self.b.and(is_fault, is_set);
            }
            any = self.b.or(any, is_fault);
            for (chosen, &own) in first.iter_mut().zip(*values).filter(|(chosen, own)| **chosen != **own) {
                *chosen = self.b.select(is_fault, own, *chosen);
            }
        }
        let mut words = vec![bits, self.b.number(Type::I64, mishap as u32)];
        words.extend(first.into_iter().map(|value| widened(&mut self.b, hazard, value, hazard.from.is_signed_int())));
        words.resize(SHOWN_OPERANDS + 3, bits);
        let site = self.site(SiteKind::Unknown);
        self.call_monitor_if(any, &calls::HAZARD, site, &words);
    }
}

//! Divides by shifting and masking where the divisor changes, but is always a power of two.
//!
//! ```text
//! loop(gap = 1): r = urem x, gap; gap <<= 1      ->      r = and x, (umax gap, 1) - 1
//! ```
//!
//! Shifts can take such a divisor to zero, which divides like one. A signed division needs a dividend that is not
//! negative: then even the least number divides like the unsigned one with its bits.

use cranelift_entity::SecondaryMap;

use crate::ir::{Binary, Cfg, Convert, Emit, Function, Op, Value};
use crate::opt::context::Context;
use crate::opt::rules::simplify_with;

/// At most one bit is set in all but the last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Bits {
    #[default]
    OneBelowTheSign,
    One,
    Any,
}

pub fn divide_by_shifting(function: &mut Function, context: &Context) {
    let is_variable = |value| matches!(function.op(value), Op::Binary(op) if op.is_division() && function.as_const(function.args(value)[1]).is_none());
    if !function.placed().any(is_variable) {
        return;
    }
    let bits = bits(function);
    let powers: Vec<_> =
        function.placed().filter(|&value| is_variable(value) && bits[function.args(value)[1]] != Bits::Any).collect();
    if powers.is_empty() {
        return;
    }
    let powers = rustc_hash::FxHashSet::from_iter(powers);
    simplify_with(function, context, |s, value| {
        let (Op::Binary(op), true) = (s.op(value), powers.contains(&value)) else { return None };
        let (dividend, divisor) = (s.arg(value, 0), s.arg(value, 1));
        (matches!(op, Binary::UDiv | Binary::URem) || s.bounds(dividend).is_natural()).then_some(())?;
        let divisor = s.umax(divisor, 1);
        let (count, mask) = (s.ctz(divisor), s.sub(divisor, 1));
        Some(if matches!(op, Binary::UDiv | Binary::SDiv) { s.lshr(dividend, count) } else { s.and(dividend, mask) })
    });
}

/// Starts from the best for each parameter, and gives up what an edge disproves.
fn bits(function: &Function) -> SecondaryMap<Value, Bits> {
    let mut found = SecondaryMap::<Value, Bits>::new();
    for (value, inst) in function.insts.iter().filter(|(_, inst)| inst.op.is_floating()) {
        found[value] = match function.as_const(value).filter(|bits| bits.count_ones() <= 1) {
            Some(bits) if inst.ty.is_int() && inst.ty.signed(bits) >= 0 => Bits::OneBelowTheSign,
            _ => Bits::Any,
        };
    }
    function.params().iter().for_each(|&param| found[param] = Bits::Any);
    let (order, mut changed) = (Cfg::new(function).order, true);
    while std::mem::take(&mut changed) {
        for data in order.iter().map(|&block| &function.blocks[block]) {
            for &value in &data.insts {
                let of = |index: usize| found[function.args(value)[index]];
                found[value] = match function.op(value) {
                    Op::Binary(Binary::Shl) | Op::Convert(Convert::Trunc) => of(0).max(Bits::One),
                    Op::Binary(Binary::Mul) => of(0).max(of(1)).max(Bits::One),
                    Op::Binary(Binary::Add) if function.args(value)[0] == function.args(value)[1] => {
                        of(0).max(Bits::One)
                    }
                    Op::Binary(Binary::LShr) | Op::Convert(Convert::ZExt) => of(0),
                    Op::Binary(Binary::UDiv) if of(1) != Bits::Any => of(0),
                    Op::Binary(Binary::SDiv) if of(0).max(of(1)) == Bits::OneBelowTheSign => of(0),
                    Op::Binary(Binary::AShr) | Op::Convert(Convert::SExt) if of(0) == Bits::OneBelowTheSign => of(0),
                    Op::Select => of(1).max(of(2)),
                    _ => Bits::Any,
                };
            }
            for edge in data.exit.edges() {
                for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                    let merged = found[param].max(found[arg]);
                    changed |= std::mem::replace(&mut found[param], merged) != merged;
                }
            }
        }
    }
    found
}

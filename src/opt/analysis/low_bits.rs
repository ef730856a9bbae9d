//! How many of the lowest bits of an integer or a pointer are sure to be zero.
//!
//! It starts from all of them and takes away, so a pointer that a loop moves in aligned steps stays aligned.

use cranelift_entity::SecondaryMap;

use crate::ir::{Binary, Cfg, Convert, Function, Op, Value};

/// More than this many are not told apart, which bounds the rounds.
pub const MOST_ZEROS: u8 = 4;

pub struct LowZeros(SecondaryMap<Value, u8>);

pub fn zeros_of(number: u64) -> u8 {
    number.trailing_zeros().min(MOST_ZEROS.into()) as u8
}

impl LowZeros {
    /// `given` has those of the function's parameters, and of the addresses and inputs that belong to no block.
    pub fn new(function: &Function, cfg: &Cfg, given: impl Fn(Value) -> u8) -> LowZeros {
        let mut zeros = LowZeros(SecondaryMap::with_default(MOST_ZEROS));
        for (value, inst) in &function.insts {
            match inst.op {
                Op::Const(bits) => zeros.0[value] = zeros_of(bits),
                Op::SlotAddr(_) | Op::GlobalAddr(_) | Op::Input(_) => zeros.0[value] = given(value),
                _ => {}
            }
        }
        function.params().iter().for_each(|&param| zeros.0[param] = given(param));
        let mut goes_on = true;
        while std::mem::take(&mut goes_on) {
            for &block in &cfg.order {
                let data = &function.blocks[block];
                for &value in &data.insts {
                    zeros.0[value] = zeros.of_result(function, value).min(MOST_ZEROS);
                }
                for edge in data.exit.edges() {
                    for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                        goes_on |= zeros.of(arg) < zeros.of(param) && cfg.position(edge.to) <= cfg.position(block);
                        zeros.0[param] = zeros.of(param).min(zeros.of(arg));
                    }
                }
            }
        }
        zeros
    }

    pub fn of(&self, value: Value) -> u8 {
        self.0[value]
    }

    fn of_result(&self, function: &Function, value: Value) -> u8 {
        use Binary::*;
        let args = function.args(value);
        let of = |index: usize| self.of(args[index]);
        let count = || function.as_const(args[1]).map_or(0, |count| count as u8 % function.ty(value).bits() as u8);
        match function.op(value) {
            Op::Offset { scale } => of(0).min(of(1) + zeros_of(scale.into())),
            Op::Member { .. } | Op::AtMost(_) | Op::InBounds => of(0),
            Op::Convert(Convert::ZExt | Convert::SExt | Convert::Trunc | Convert::Bitcast) => of(0),
            Op::Select => of(1).min(of(2)),
            Op::Binary(Add | Sub | Or | Xor | SMin | SMax | UMin | UMax | URem | SRem) => of(0).min(of(1)),
            Op::Binary(And) => of(0).max(of(1)),
            Op::Binary(Mul) => of(0) + of(1),
            Op::Binary(Shl) => of(0) + count(),
            _ => 0,
        }
    }
}

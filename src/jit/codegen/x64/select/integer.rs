//! Arithmetic on vectors of integers.

use smallvec::SmallVec;

use super::{Selector, by_size};
use crate::ir::{Binary, Op, Type, Unary, Value};
use crate::jit::codegen::x64::machine::Arg::*;
use crate::jit::codegen::x64::machine::*;
use crate::jit::codegen::x64::opcodes::*;

/// The truth tables of the three operands of `vpternlog`.
const OPERAND_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// For lanes of 32 and of 64 bits.
pub fn integer_opcodes(op: Binary) -> [Opcode; 2] {
    match op {
        Binary::Add => [VPADDD, VPADDQ],
        Binary::Sub => [VPSUBD, VPSUBQ],
        Binary::Mul => [VPMULLD, VPMULLQ],
        Binary::SMin => [VPMINSD, VPMINSQ],
        Binary::SMax => [VPMAXSD, VPMAXSQ],
        Binary::UMin => [VPMINUD, VPMINUQ],
        Binary::UMax => [VPMAXUD, VPMAXUQ],
        _ => unreachable!("{op:?} is not legal on vectors"),
    }
}

impl Selector<'_> {
    pub(super) fn integer_unary(&mut self, op: Unary, ty: Type, a: Value) -> Reg {
        let a = self.rm(a);
        self.vector(by_size(ty, if op == Unary::Clz { [VPLZCNTD, VPLZCNTQ] } else { [VPOPCNTD, VPOPCNTQ] }), &[a])
    }

    pub(super) fn integer_binary(&mut self, value: Value, op: Binary, ty: Type, args: &[Value]) -> Reg {
        let (a, b) = if op.commutes() { self.commuted(args) } else { (args[0], args[1]) };
        match op {
            Binary::And | Binary::Or | Binary::Xor if let Some(result) = self.ternary_logic(value, ty) => result,
            Binary::And | Binary::Or | Binary::Xor => self.logic(op, ty, a, b),
            Binary::Shl | Binary::LShr | Binary::AShr | Binary::Rotl => self.shift_lanes(op, ty, a, b),
            Binary::SMulHi => self.multiply_high(VPMULDQ, a, b),
            Binary::UMulHi => self.multiply_high(VPMULUDQ, a, b),
            _ => self.vector_binary(by_size(ty, integer_opcodes(op)), a, b),
        }
    }

    /// These instructions take no broadcast operand.
    pub(super) fn packed(&mut self, op: Binary, bits: u8, args: &[Value]) -> Reg {
        let [of_bytes, of_halves] = match op {
            Binary::Add => [VPADDB, VPADDW],
            Binary::Sub => [VPSUBB, VPSUBW],
            Binary::SMin => [VPMINSB, VPMINSW],
            Binary::SMax => [VPMAXSB, VPMAXSW],
            Binary::UMin => [VPMINUB, VPMINUW],
            Binary::UMax => [VPMAXUB, VPMAXUW],
            Binary::Mul => [VPMULLW; 2],
            Binary::SMulHi => [VPMULHW; 2],
            Binary::UMulHi => [VPMULHUW; 2],
            _ => unreachable!("{op:?} is not packed"),
        };
        let inputs = [self.used(args[0]), Any(self.reg(args[1]))];
        self.vector(if bits == 8 { of_bytes } else { of_halves }, &inputs)
    }

    /// What a value is the complement of, if it can be absorbed.
    pub(super) fn complemented(&self, value: Value) -> Option<Value> {
        (self.absorbable(value) == Some(Op::Binary(Binary::Xor)) && self.is_all_ones(self.f.args(value)[1]))
            .then(|| self.f.args(value)[0])
    }

    pub(super) fn logic(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Reg {
        let (opcodes, a, b) = match (op, self.complemented(a), self.complemented(b)) {
            (Binary::And, Some(cleared), _) => ([VPANDND, VPANDNQ], cleared, b),
            (Binary::And, _, Some(cleared)) => ([VPANDND, VPANDNQ], cleared, a),
            (Binary::And, ..) => ([VPANDD, VPANDQ], a, b),
            (Binary::Or, ..) => ([VPORD, VPORQ], a, b),
            _ => ([VPXORD, VPXORQ], a, b),
        };
        self.vector_binary(by_size(ty, opcodes), a, b)
    }

    /// One instruction for several bitwise ones that have three inputs at most.
    fn ternary_logic(&mut self, root: Value, ty: Type) -> Option<Reg> {
        let is_bitwise =
            |value| matches!(self.absorbable(value), Some(Op::Binary(Binary::And | Binary::Or | Binary::Xor)));
        let &[a, b] = self.f.args(root) else { return None };
        if !self.evex || !(is_bitwise(a) || is_bitwise(b)) {
            return None;
        }
        let attempt = |depths: [u8; 2]| {
            let mut inputs = SmallVec::new();
            self.truth_table(root, depths, &mut inputs)
                .filter(|_| depths[0] > 0 && is_bitwise(a) || depths[1] > 0 && is_bitwise(b))?;
            Some((depths, inputs))
        };
        let (depths, mut inputs) = [[3, 3], [3, 0], [0, 3], [1, 0], [0, 1]].into_iter().find_map(attempt)?;
        // The first is overwritten, and the last may be in memory.
        inputs.sort_by_key(|&input| {
            (
                self.is_in_memory(input),
                self.last_user[input].is_none_or(|user| user != root && self.deferred[user] == 0),
            )
        });
        inputs.resize(3, *inputs.last()?);
        let table = self.truth_table(root, depths, &mut inputs)?;
        let (first, second, result) = (self.reg(inputs[0]), self.used(inputs[1]), self.fresh(ty));
        let third = if inputs[2] == inputs[1] { second } else { self.rm(inputs[2]) };
        self.emit(
            self.full(by_size(ty, [VPTERNLOGD, VPTERNLOGQ])),
            &[Tied(result, first), second, third, Immediate(table.into())],
        );
        Some(result)
    }

    /// The table of a bitwise operation, looking this deep into each operand. It adds the inputs that it meets.
    fn truth_table(&self, value: Value, depths: [u8; 2], inputs: &mut SmallVec<[Value; 4]>) -> Option<u8> {
        let mut of = |index: usize| {
            let operand = self.f.args(value)[index];
            if depths[index] > 0
                && matches!(self.absorbable(operand), Some(Op::Binary(Binary::And | Binary::Or | Binary::Xor)))
            {
                return self.truth_table(operand, [depths[index] - 1; 2], inputs);
            }
            if self.is_all_ones(operand) {
                return Some(0xff);
            }
            if !inputs.contains(&operand) {
                inputs.push(operand);
            }
            OPERAND_TABLES.get(inputs.iter().position(|&input| input == operand)?).copied()
        };
        let (a, b) = (of(0)?, of(1)?);
        Some(match self.f.op(value) {
            Op::Binary(Binary::And) => a & b,
            Op::Binary(Binary::Or) => a | b,
            _ => a ^ b,
        })
    }

    /// A count that is no constant has been brought below the width.
    fn shift_lanes(&mut self, op: Binary, ty: Type, a: Value, count: Value) -> Reg {
        let (by_lane, by_immediate) = match op {
            Binary::Shl => ([VPSLLVD, VPSLLVQ], [VPSLLD, VPSLLQ]),
            Binary::LShr => ([VPSRLVD, VPSRLVQ], [VPSRLD, VPSRLQ]),
            Binary::AShr => ([VPSRAVD, VPSRAVQ], [VPSRAD, VPSRAQ]),
            _ => ([VPROLVD, VPROLVQ], [VPROLD, VPROLQ]),
        };
        let Some(count) = self.bits_of(count) else { return self.vector_binary(by_size(ty, by_lane), a, count) };
        let a = self.used(a);
        self.vector(by_size(ty, by_immediate), &[a, Immediate((count % u64::from(ty.bits())) as i64)])
    }

    pub(super) fn multiply_low_halves(&mut self, args: &[Value]) -> Reg {
        let (a, b) = self.commuted(args);
        self.vector_binary(VPMULUDQ, a, b)
    }

    fn multiply_high(&mut self, multiply: Opcode, a: Value, b: Value) -> Reg {
        let is_uniform = self.bits_of(b).is_some() || self.f.op(b) == Op::Wide(crate::ir::WideOp::Splat);
        let (a, b) = (self.reg(a), self.reg(b));
        let a_odd = self.vector(VPSRLQ, &[Use(a), Immediate(32)]);
        let b_odd = if is_uniform { b } else { self.vector(VPSRLQ, &[Use(b), Immediate(32)]) };
        let [even, odd] = [(a, b), (a_odd, b_odd)].map(|(a, b)| self.vector(multiply, &[Use(a), Use(b)]));
        let lanes = self.m.vector_bytes / 4;
        self.permuted([even, odd], |lane| if lane % 2 == 0 { lane + 1 } else { lanes + lane })
    }
}

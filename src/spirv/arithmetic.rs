//! Arithmetic, logic and comparisons.

use ::spirv::Op;
use smallvec::smallvec;

use super::Result;
use super::binary::{Id, Instruction};
use super::translator::Translator;
use super::types::{Type, TypeData};
use crate::builtins::{self, Element, Hazard, Ty};
use crate::ir::{self, Binary, Builder, Cond, Emit, Value, Values};

type Class = fn(ir::Type) -> bool;
type Predicate = fn(&mut Builder, Value, Value) -> Value;

const INT: Class = ir::Type::is_int;
const FLOAT: Class = ir::Type::is_float;
const BOOL: Class = ir::Type::is_bool;
const POINTER: Class = ir::Type::is_ptr;

fn binary(op: Op) -> Option<(Class, Binary)> {
    Some(match op {
        Op::IAdd => (INT, Binary::Add),
        Op::ISub => (INT, Binary::Sub),
        Op::IMul => (INT, Binary::Mul),
        Op::UDiv => (INT, Binary::UDiv),
        Op::SDiv => (INT, Binary::SDiv),
        Op::UMod => (INT, Binary::URem),
        Op::SRem => (INT, Binary::SRem),
        Op::BitwiseAnd => (INT, Binary::And),
        Op::BitwiseOr => (INT, Binary::Or),
        Op::BitwiseXor => (INT, Binary::Xor),
        Op::ShiftLeftLogical => (INT, Binary::Shl),
        Op::ShiftRightLogical => (INT, Binary::LShr),
        Op::ShiftRightArithmetic => (INT, Binary::AShr),
        Op::FAdd => (FLOAT, Binary::FAdd),
        Op::FSub => (FLOAT, Binary::FSub),
        Op::FMul | Op::VectorTimesScalar => (FLOAT, Binary::FMul),
        Op::FDiv => (FLOAT, Binary::FDiv),
        Op::LogicalAnd => (BOOL, Binary::And),
        Op::LogicalOr => (BOOL, Binary::Or),
        _ => return None,
    })
}

fn predicate(op: Op) -> Option<(Class, Predicate)> {
    fn differ(b: &mut Builder, x: Value, y: Value) -> Value {
        let (below, above) = (b.flt(x, y), b.fgt(x, y));
        b.or(below, above)
    }
    Some(match op {
        // LLVM's back end also tests with it whether a compare-and-exchange of floats has succeeded.
        Op::IEqual => (
            |ty| ty.is_int() || ty.is_float(),
            |b, x, y| {
                let [x, y] = [x, y].map(|value| b.bitcast(value, b.ty(value).as_int()));
                b.equal(x, y)
            },
        ),
        Op::INotEqual => (INT, Builder::unequal),
        Op::ULessThan => (INT, Builder::ult),
        Op::ULessThanEqual => (INT, Builder::ule),
        Op::UGreaterThan => (INT, Builder::ugt),
        Op::UGreaterThanEqual => (INT, Builder::uge),
        Op::SLessThan => (INT, Builder::slt),
        Op::SLessThanEqual => (INT, Builder::sle),
        Op::SGreaterThan => (INT, Builder::sgt),
        Op::SGreaterThanEqual => (INT, Builder::sge),
        Op::FOrdEqual => (FLOAT, Builder::equal),
        Op::FUnordNotEqual => (FLOAT, Builder::unequal),
        Op::FOrdLessThan => (FLOAT, Builder::flt),
        Op::FOrdLessThanEqual => (FLOAT, Builder::fle),
        Op::FOrdGreaterThan => (FLOAT, Builder::fgt),
        Op::FOrdGreaterThanEqual => (FLOAT, Builder::fge),
        Op::FOrdNotEqual | Op::LessOrGreater => (FLOAT, differ),
        Op::Unordered => (FLOAT, |b, x, y| b.compare(Cond::FUnordered, x, y)),
        Op::PtrEqual => (POINTER, Builder::equal),
        Op::PtrNotEqual => (POINTER, Builder::unequal),
        Op::LogicalNotEqual => (BOOL, Builder::xor),
        _ => return None,
    })
}

/// The comparison that holds just where this one does not.
fn opposite(op: Op) -> Option<Op> {
    Some(match op {
        Op::FUnordEqual => Op::FOrdNotEqual,
        Op::FUnordLessThan => Op::FOrdGreaterThanEqual,
        Op::FUnordLessThanEqual => Op::FOrdGreaterThan,
        Op::FUnordGreaterThan => Op::FOrdLessThanEqual,
        Op::FUnordGreaterThanEqual => Op::FOrdLessThan,
        Op::Ordered => Op::Unordered,
        Op::LogicalEqual => Op::LogicalNotEqual,
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn arithmetic(&mut self, ty: &Type, id: Id, instruction: &mut Instruction) -> Result<Option<Values>> {
        let (op, count) = (instruction.op, ty.parts().count());
        if let Some((class, binary)) = binary(op) {
            return self.binary(binary, class, count, id, instruction).map(Some);
        }
        if let Some((class, holds)) = predicate(opposite(op).unwrap_or(op)) {
            let results = self.pairs(class, count, instruction, holds)?;
            return Ok(Some(
                results
                    .into_iter()
                    .map(|result| if opposite(op).is_some() { self.b.not(result) } else { result })
                    .collect(),
            ));
        }
        let (class, unary): (Class, fn(&mut Builder, Value) -> Value) = match op {
            Op::SNegate => {
                let values = self.lanes(instruction, count, INT)?;
                let zeros: Values = values.iter().map(|&value| self.b.like(value, 0)).collect();
                return Ok(Some(self.operate(Binary::Sub, &zeros, &values, id)));
            }
            Op::FNegate => (FLOAT, Builder::fneg),
            Op::Not => (INT, Builder::not),
            Op::LogicalNot => (BOOL, Builder::not),
            _ => return self.compound_arithmetic(ty, instruction),
        };
        Ok(Some(self.lanes(instruction, count, class)?.into_iter().map(|value| unary(&mut self.b, value)).collect()))
    }

    fn binary(
        &mut self,
        op: Binary,
        class: Class,
        count: usize,
        id: Id,
        instruction: &mut Instruction,
    ) -> Result<Values> {
        let left = self.lanes(instruction, count, class)?;
        let (lane, is_shift) = (self.b.ty(left[0]), matches!(op, Binary::Shl | Binary::LShr | Binary::AShr));
        let right_count = if instruction.op == Op::VectorTimesScalar { 1 } else { count };
        let right = self.lanes(instruction, right_count, |right| right == lane || is_shift && right.is_int())?;
        let right: Values = right.into_iter().map(|right| self.b.resize(right, lane, false)).collect();
        Ok(self.operate(op, &left, &right, id))
    }

    /// Only a decoration says that integers are signed, and must not wrap.
    fn operate(&mut self, op: Binary, left: &[Value], right: &[Value], id: Id) -> Values {
        let results: Values = left.iter().zip(right.iter().cycle()).map(|(&x, &y)| self.b.binary(op, x, y)).collect();
        let hazard = || Hazard::of_operator(op, self.b.ty(left[0]), self.annotations.of(id).no_signed_wrap);
        if let Some(hazard) = self.options.marks_hazards.then(hazard).flatten() {
            hazard.mark(&mut self.b, &results, &[left, right]);
        }
        results
    }

    /// Combines the components of the next two operands, which have one type.
    fn pairs(
        &mut self,
        class: Class,
        count: usize,
        instruction: &mut Instruction,
        combine: impl Fn(&mut Builder, Value, Value) -> Value,
    ) -> Result<Values> {
        let left = self.lanes(instruction, count, class)?;
        let lane = self.b.ty(left[0]);
        let right = self.lanes(instruction, count, |right| right == lane)?;
        Ok(left.into_iter().zip(right).map(|(left, right)| combine(&mut self.b, left, right)).collect())
    }

    /// What takes more than one instruction.
    fn compound_arithmetic(&mut self, ty: &Type, instruction: &mut Instruction) -> Result<Option<Values>> {
        let count = ty.parts().count();
        Ok(Some(match instruction.op {
            Op::SMod => self.pairs(INT, count, instruction, |b, x, y| {
                let remainder = b.srem(x, y);
                let (signs, is_inexact, moved) = (b.xor(remainder, y), b.unequal(remainder, 0), b.add(remainder, y));
                let differ = b.slt(signs, 0);
                let is_wrong = b.and(differ, is_inexact);
                b.select(is_wrong, moved, remainder)
            })?,
            Op::FMod => self.floored_remainder(ty, instruction)?,
            Op::Any | Op::All => {
                let (vector, op) =
                    (self.operand(instruction)?, if instruction.op == Op::Any { Binary::Or } else { Binary::And });
                vector.ty.number()?;
                vector.parts.into_iter().reduce(|so_far, next| self.b.binary(op, so_far, next)).into_iter().collect()
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.extended(ty, instruction)?,
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(ty, instruction)?
            }
            _ => return Ok(None),
        }))
    }

    /// The remainder that has the sign of the divisor.
    fn floored_remainder(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Values> {
        let (number, count) = (Ty::Number(ty.number()?), ty.parts().count());
        let (x, y) = (self.lanes(instruction, count, FLOAT)?, self.value_of(ty, instruction.word()?)?);
        let remainders = self.call("fmod", &[(number, x), (number, y.clone())])?;
        let adjust = |(&remainder, &y): (&Value, &Value)| {
            let (is_negative, wants_negative) = (self.b.flt(remainder, 0), self.b.flt(y, 0));
            let (differ, is_inexact, moved) =
                (self.b.xor(is_negative, wants_negative), self.b.unequal(remainder, 0), self.b.fadd(remainder, y));
            let is_wrong = self.b.and(differ, is_inexact);
            self.b.select(is_wrong, moved, remainder)
        };
        let adjusted = remainders.iter().zip(&y).map(adjust).collect();
        self.call("copysign", &[(number, adjusted), (number, y)])
    }

    /// A struct of the low half of a result and of what does not fit there.
    fn extended(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Values> {
        let (op, count) = (instruction.op, ty.member(0)?.0.parts().count());
        let low = self.pairs(INT, count, &mut { *instruction }, |b, x, y| match op {
            Op::IAddCarry => b.add(x, y),
            Op::ISubBorrow => b.sub(x, y),
            _ => b.mul(x, y),
        })?;
        let high = self.pairs(INT, count, instruction, |b, x, y| match op {
            Op::UMulExtended => b.umul_hi(x, y),
            Op::SMulExtended => b.smul_hi(x, y),
            _ => {
                let room = if op == Op::IAddCarry { b.not(x) } else { x };
                let overflows = b.ult(room, y);
                b.resize(overflows, b.ty(x), false)
            }
        })?;
        self.aggregate_of(ty, &[low, high])
    }

    fn integer_dot(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Values> {
        let (op, lane) = (instruction.op, ty.lane()?);
        let signs = [!matches!(op, Op::UDot | Op::UDotAccSat), matches!(op, Op::SDot | Op::SDotAccSat)];
        let [left, right] = [self.operand(instruction)?, self.operand(instruction)?];
        let (given, count) = (left.ty.lane()?, left.parts.len());
        if !(given.is_int() && lane.is_int() && left.ty.number()? == right.ty.number()?)
            || count == 1 && given != ir::Type::I32
        {
            return Err(
                "it takes two integer vectors of one type, or two of 32 packed bits, and gives an integer".into()
            );
        }
        let accumulator = match op {
            Op::SDot | Op::UDot | Op::SUDot => None,
            _ => Some(self.lanes(instruction, 1, |given| given == lane)?[0]),
        };
        let vectors = [(&left.parts[..], signs[0]), (&right.parts[..], signs[1])];
        Ok(smallvec![builtins::integer_dot(&mut self.b, vectors, Element::integer(lane.bits(), signs[0]), accumulator)])
    }
}

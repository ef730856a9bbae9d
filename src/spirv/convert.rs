//! Conversions of numbers, and casts of pointers.

use ::spirv::{MemorySemantics, Op};
use smallvec::smallvec;

use super::Result;
use super::binary::{Id, Instruction};
use super::library::with_sign;
use super::translator::Translator;
use super::types::{Kind, Type, TypeData};
use crate::builtins::{self, Hazard, Rounding};
use crate::ir::{self, Builder, Emit, Space, Value, Values};

/// For the operand and for the result of a conversion: whether it is signed, or `None` for floating point.
fn signs(op: Op) -> Option<(Option<bool>, Option<bool>)> {
    Some(match op {
        Op::ConvertFToU => (None, Some(false)),
        Op::ConvertFToS => (None, Some(true)),
        Op::ConvertUToF => (Some(false), None),
        Op::ConvertSToF => (Some(true), None),
        Op::UConvert => (Some(false), Some(false)),
        Op::SConvert => (Some(true), Some(true)),
        Op::SatConvertSToU => (Some(true), Some(false)),
        Op::SatConvertUToS => (Some(false), Some(true)),
        Op::FConvert => (None, None),
        _ => return None,
    })
}

/// Rounds to the nearest, and to even. A NaN stays one, whichever bits it has.
fn to_bfloat16(b: &mut Builder, float: Value) -> Value {
    let bits = b.bitcast(float, ir::Type::I32);
    let high = b.lshr(bits, 16);
    let (odd, quiet, is_nan) = (b.and(high, 1), b.or(high, 0x40), b.unequal(float, float));
    let half_up = b.add(bits, 0x7fff);
    let sum = b.add(half_up, odd);
    let rounded = b.lshr(sum, 16);
    let chosen = b.select(is_nan, quiet, rounded);
    b.resize(chosen, ir::Type::I16, false)
}

fn from_bfloat16(b: &mut Builder, half: Value) -> Value {
    let low = b.resize(half, ir::Type::I32, false);
    let bits = b.shl(low, 16);
    b.bitcast(bits, ir::Type::F32)
}

impl Translator<'_> {
    /// Only conversions can be told to round otherwise or to saturate. To ignore that elsewhere would change a result.
    pub(super) fn refuse_unused_decorations(&self, id: Id, op: Op) -> Result<()> {
        let notes = self.annotations.of(id);
        match notes.rounding {
            _ if signs(op).is_some() || self.options.is_legacy => Ok(()),
            _ if notes.saturates => Err("only a conversion can have the decoration SaturatedConversion".into()),
            None | Some(Rounding::NearestEven) => Ok(()),
            Some(_) => Err("only a conversion can have an FPRoundingMode other than RTE".into()),
        }
    }

    pub(super) fn conversion(&mut self, ty: &Type, id: Id, instruction: &mut Instruction) -> Result<Option<Values>> {
        let op = instruction.op;
        let Some((from, to)) = signs(op) else { return self.cast(ty, instruction) };
        let operand = self.operand(instruction)?;
        let element = |ty: &TypeData, signed: Option<bool>| match ty.number()? {
            number if number.element.ir().is_bool() || number.element.is_float() != signed.is_none() => {
                Err(format!("it cannot convert the type %{}", ty.id))
            }
            number => Ok(with_sign(number, signed == Some(true)).element),
        };
        let (from, to, notes) = (element(&operand.ty, from)?, element(ty, to)?, self.annotations.of(id));
        let (saturates, rounding) = (
            notes.saturates || matches!(op, Op::SatConvertSToU | Op::SatConvertUToS),
            notes.rounding.unwrap_or_default(),
        );
        let convert = |&part| builtins::convert(&mut self.b, part, from, to, saturates, rounding);
        let results: Values = operand.parts.iter().map(convert).collect();
        if let Some(hazard) =
            Hazard::of_conversion(from, to, rounding).filter(|_| self.options.marks_hazards && !saturates)
        {
            hazard.mark(&mut self.b, &results, &[&operand.parts]);
        }
        Ok(Some(results))
    }

    fn cast(&mut self, ty: &Type, instruction: &mut Instruction) -> Result<Option<Values>> {
        Ok(Some(match instruction.op {
            Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr => self.bitcast(ty, instruction)?,
            Op::ConvertFToBF16INTEL => {
                let floats = self.lanes(instruction, ty.parts().count(), |lane| lane == ir::Type::F32)?;
                floats.into_iter().map(|float| to_bfloat16(&mut self.b, float)).collect()
            }
            Op::ConvertBF16ToFINTEL => {
                let halves = self.lanes(instruction, ty.parts().count(), |lane| lane == ir::Type::I16)?;
                halves.into_iter().map(|half| from_bfloat16(&mut self.b, half)).collect()
            }
            Op::ConvertPtrToU => {
                let pointer = self.operand(instruction)?;
                let (Kind::Pointer(..) | Kind::Handle(_)) = pointer.ty.kind else {
                    return Err("it takes a pointer".into());
                };
                let address = self.b.bitcast(pointer.parts[0], ir::Type::I64);
                self.fit(&[address], ty)?
            }
            Op::ConvertUToPtr => {
                let address = self.index(instruction, false)?;
                smallvec![
                    self.b.bitcast(address, if let Kind::Handle(_) = ty.kind { ir::Type::I64 } else { ir::Type::PTR })
                ]
            }
            Op::GenericCastToPtrExplicit => {
                let name = match self.pointee(ty)?.0 {
                    Space::Global => "to_global",
                    Space::Local => "to_local",
                    Space::Private => "to_private",
                    _ => return Err("a generic pointer leads to global, local or private memory".into()),
                };
                let pointer = self.arguments(&[instruction.word()?], false)?;
                self.call_for(ty, name, &pointer)?
            }
            Op::GenericPtrMemSemantics => {
                // The semantics have the bits of the `CLK_*_MEM_FENCE` flags, further up.
                let pointer = self.arguments(&[instruction.word()?], false)?;
                let flags = self.call("get_fence", &pointer)?[0];
                smallvec![self.b.shl(flags, MemorySemantics::WORKGROUP_MEMORY.bits().ilog2())]
            }
            _ => return Ok(None),
        }))
    }

    fn bitcast(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Values> {
        let operand = self.operand(instruction)?;
        let (from, to, count) = (operand.ty.lane()?, ty.lane()?, ty.parts().count());
        // The LLVM translator passes on the optimiser's masks, which have a bit for each `bool` of a vector.
        let total = |ty: &TypeData, lane: ir::Type| {
            Ok::<_, String>(ty.parts().count() as u32 * if lane.is_bool() { 1 } else { ty.bits()? })
        };
        let is_odd = from.is_bool() || to.is_bool() || operand.ty.narrow_bits.or(ty.narrow_bits).is_some();
        let are_integers = [from, to].into_iter().all(|lane| lane.is_int() || lane.is_bool());
        if is_odd
            && are_integers
            && (operand.parts.len() == 1) != (count == 1)
            && total(&operand.ty, from)? == total(ty, to)?
        {
            return Ok(self.repack(&operand.parts, to, count));
        }
        if is_odd || operand.ty.size != ty.size {
            return Err("the two types must have the same number of bits".into());
        }
        if matches!(ty.kind, Kind::Pointer(..))
            && let Ok((_, pointee)) = self.pointee(&operand.ty)
        {
            self.body.literals.entry(operand.parts[0]).or_insert_with(|| pointee.clone());
            // A copy casts its pointers to bytes, and does better if it knows what they were.
            let known = self.body.origins.entry(operand.parts[0]).or_insert_with(|| pointee.clone());
            if pointee.is_aggregate() {
                *known = pointee;
            }
        }
        Ok(self.b.reinterpret(&operand.parts, to, count))
    }
}

//! Making vectors, structs and arrays, and taking them apart.

use ::spirv::Op;
use smallvec::smallvec;

use super::binary::{Id, Instruction};
use super::memory::{MemoryOperand, beyond};
use super::translator::Translator;
use super::types::{Type, TypeData};
use super::{Result, limits};
use crate::ir::{self, Access, Emit, Space, Value, Values};

/// Where the bytes of an aggregate value are: in a temporary, among the constants, or in the caller.
fn bytes_of(aggregate: Value) -> MemoryOperand {
    (aggregate, Access::new(Space::Generic))
}

/// The offset of the part of an aggregate that the indices lead to, which must have the type `part`.
fn offset_of(part: &TypeData, whole: &Type, indices: &[u32]) -> Result<u64> {
    let (mut ty, mut offset) = (whole.clone(), 0);
    whole.for_object()?;
    for (position, &index) in indices.iter().enumerate() {
        if !ty.is_aggregate()
            && position + 1 == indices.len()
            && index < ty.number()?.width.into()
            && part.parts().eq([ty.lane()?])
        {
            return Ok(offset + u64::from(index) * part.size);
        }
        let (member, at) = ty.member(index.into())?;
        (ty, offset) = (member, offset + at);
    }
    if ty.matches(part) { Ok(offset) } else { Err("the indices lead to another type".into()) }
}

fn component(vector: &[Value], instruction: &Instruction) -> Result<usize> {
    match *instruction.operands {
        [index] if (index as usize) < vector.len() => Ok(index as usize),
        _ => Err("the vector has no such component".into()),
    }
}

impl Translator<'_> {
    pub(super) fn composite_operation(
        &mut self,
        ty: &Type,
        _: Id,
        instruction: &mut Instruction,
    ) -> Result<Option<Values>> {
        Ok(Some(match instruction.op {
            Op::Undef if ty.is_aggregate() => smallvec![self.temporary(ty)?],
            Op::Undef => ty.parts().map(|part| self.b.undef(part)).collect(),
            Op::CopyObject | Op::ExpectKHR | Op::ArithmeticFenceEXT | Op::FPGARegALTERA => {
                self.value_of(ty, instruction.word()?)?
            }
            Op::CopyLogical => smallvec![self.copy_logical(ty, instruction)?],
            Op::CompositeConstruct => self.construct(ty, instruction.operands)?,
            Op::CompositeExtract => match self.operand(instruction)? {
                whole if whole.ty.is_aggregate() => {
                    let offset = offset_of(ty, &whole.ty, instruction.operands)?;
                    self.load(beyond(bytes_of(whole.parts[0]), offset), ty)?
                }
                whole => smallvec![whole.parts[component(&whole.parts, instruction)?]],
            },
            Op::CompositeInsert => {
                let (part, mut whole) = (self.operand(instruction)?, self.value_of(ty, instruction.word()?)?);
                if ty.is_aggregate() {
                    let offset = offset_of(&part.ty, ty, instruction.operands)?;
                    whole[0] = self.snapshot(bytes_of(whole[0]), ty)?;
                    self.store(beyond((whole[0], Access::new(Space::Private)), offset), &part.ty, &part.parts);
                } else {
                    let index = component(&whole, instruction)?;
                    whole[index] = *part.parts.first().ok_or("there is nothing to insert")?;
                }
                whole
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(instruction)?, self.lanes(instruction, 1, ir::Type::is_int)?[0]);
                vector.ty.number()?;
                self.claim_component(&vector.parts, index);
                smallvec![self.b.extract(&vector.parts, index)]
            }
            Op::VectorInsertDynamic => {
                let (vector, lane) = (self.value_of(ty, instruction.word()?)?, ty.number()?.element.ir());
                let (new, index) =
                    (self.lanes(instruction, 1, |new| new == lane)?, self.lanes(instruction, 1, ir::Type::is_int)?);
                self.claim_component(&vector, index[0]);
                self.b.insert(&vector, index[0], new[0])
            }
            Op::VectorShuffle => {
                let (both, lane) =
                    ([self.operand(instruction)?.parts, self.operand(instruction)?.parts].concat(), ty.lane()?);
                let pick = |&index: &u32| match index {
                    u32::MAX => Ok(self.b.undef(lane)),
                    _ => both
                        .get(index as usize)
                        .copied()
                        .ok_or_else(|| format!("the vectors have no component {index}")),
                };
                instruction.operands.iter().map(pick).collect::<Result<_>>()?
            }
            Op::Select => self.select(ty, instruction)?,
            _ => return Ok(None),
        }))
    }

    fn construct(&mut self, ty: &Type, members: &[Id]) -> Result<Values> {
        if !ty.is_aggregate() {
            return Ok(members
                .iter()
                .map(|&id| Ok(self.value(id)?.parts))
                .collect::<Result<Vec<_>>>()?
                .concat()
                .into());
        }
        let parts = (0..)
            .zip(members)
            .map(|(index, &id)| self.value_of(&ty.member(index)?.0, id))
            .collect::<Result<Vec<_>>>()?;
        self.aggregate_of(ty, &parts)
    }

    /// An aggregate with these members.
    pub(super) fn aggregate_of(&mut self, ty: &TypeData, members: &[Values]) -> Result<Values> {
        let slot = self.temporary(ty)?;
        for (index, parts) in (0..).zip(members) {
            let (member, offset) = ty.member(index)?;
            if !member.parts().eq(parts.iter().map(|&part| self.b.ty(part))) {
                return Err(format!("member {index} of its result has the wrong type"));
            }
            self.store(beyond((slot, Access::new(Space::Private)), offset), &member, parts);
        }
        Ok(smallvec![slot])
    }

    /// Between two types that have the same members but may place them differently.
    fn copy_logical(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Value> {
        let source = self.operand(instruction)?;
        if ty.leaves.max(source.ty.leaves) > limits::LOGICAL_COPY_SCALARS {
            return Err(format!("it is beyond the limit of {} scalars", limits::LOGICAL_COPY_SCALARS));
        }
        let [from, to] = [&*source.ty, ty].map(|ty| {
            let mut leaves = Vec::new();
            ty.for_each_leaf(0, &mut |offset, leaf| leaves.push((offset as i32, leaf)));
            leaves
        });
        if !(ty.is_aggregate()
            && source.ty.is_aggregate()
            && from.iter().map(|leaf| leaf.1).eq(to.iter().map(|leaf| leaf.1)))
        {
            return Err("the two types do not have the same members".into());
        }
        let slot = self.temporary(ty)?;
        for ((from, leaf), (to, _)) in from.into_iter().zip(to) {
            let value = self.b.load(leaf, source.parts[0], Access::new(Space::Generic).at(from));
            self.b.store(slot, value, Access::new(Space::Private).at(to));
        }
        Ok(slot)
    }

    fn select(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Values> {
        let (condition, [if_true, if_false]) = (self.operand(instruction)?, instruction.words()?);
        let (if_true, if_false) = (self.value_of(ty, if_true)?, self.value_of(ty, if_false)?);
        if !condition.ty.lane()?.is_bool() || ![1, if_true.len()].contains(&condition.parts.len()) {
            return Err("the condition has the wrong type".into());
        }
        let choices = condition.parts.iter().cycle().zip(if_true.into_iter().zip(if_false));
        Ok(choices.map(|(&condition, (if_true, if_false))| self.b.select(condition, if_true, if_false)).collect())
    }
}

//! What only sub-groups do: votes, ballots, shuffles, and Intel's reads and writes of blocks.

use ::spirv::{GroupOperation, Op};

use super::Result;
use super::binary::{Id, Instruction};
use super::library::BuiltinArgument;
use super::translator::Translator;
use super::types::{Type, TypeData};
use crate::builtins::{Element, Number, Pointee, Ty};
use crate::ir::{Emit, Scope, Values};

/// The builtin that an instruction is, and how many of its operands it takes component by component.
fn builtin(instruction: &Instruction) -> Option<(&'static str, usize)> {
    Some(match instruction.op {
        Op::GroupNonUniformElect => ("sub_group_elect", 0),
        Op::GroupNonUniformAll => ("sub_group_non_uniform_all", 0),
        Op::GroupNonUniformAny => ("sub_group_non_uniform_any", 0),
        Op::GroupNonUniformAllEqual => ("sub_group_non_uniform_all_equal", 1),
        Op::GroupNonUniformBroadcast => ("sub_group_non_uniform_broadcast", 1),
        Op::GroupNonUniformBroadcastFirst => ("sub_group_broadcast_first", 1),
        Op::GroupNonUniformBallot => ("sub_group_ballot", 0),
        Op::GroupNonUniformInverseBallot => ("sub_group_inverse_ballot", 0),
        Op::GroupNonUniformBallotBitExtract => ("sub_group_ballot_bit_extract", 0),
        Op::GroupNonUniformBallotBitCount => ("sub_group_ballot_bit_count", 0),
        Op::GroupNonUniformBallotFindLSB => ("sub_group_ballot_find_lsb", 0),
        Op::GroupNonUniformBallotFindMSB => ("sub_group_ballot_find_msb", 0),
        Op::GroupNonUniformShuffle => ("sub_group_shuffle", 1),
        Op::GroupNonUniformShuffleXor => ("sub_group_shuffle_xor", 1),
        Op::GroupNonUniformShuffleUp => ("sub_group_shuffle_up", 1),
        Op::GroupNonUniformShuffleDown => ("sub_group_shuffle_down", 1),
        Op::GroupNonUniformRotateKHR if instruction.operands.len() > 3 => ("sub_group_clustered_rotate", 1),
        Op::GroupNonUniformRotateKHR => ("sub_group_rotate", 1),
        Op::SubgroupShuffleINTEL => ("intel_sub_group_shuffle", 1),
        Op::SubgroupShuffleXorINTEL => ("intel_sub_group_shuffle_xor", 1),
        Op::SubgroupShuffleUpINTEL => ("intel_sub_group_shuffle_up", 2),
        Op::SubgroupShuffleDownINTEL => ("intel_sub_group_shuffle_down", 2),
        _ => return None,
    })
}

/// The builtin that reads or writes blocks of this type. Its pointer, if it has one, is made to fit.
fn block_builtin(verb: &str, ty: &TypeData, arguments: &mut [BuiltinArgument]) -> Result<String> {
    let Number { element, width } = ty.number()?;
    let suffix = match element {
        Element::UChar => "_uc",
        Element::UShort => "_us",
        Element::UInt => "",
        Element::ULong => "_ul",
        _ => return Err("a block is made of integers".into()),
    };
    match arguments.first_mut() {
        Some((Ty::Pointer { to, .. }, _)) => *to = Pointee::Number(Number { element, width: 1 }),
        Some((Ty::Image { .. }, _)) => {}
        _ => return Err("it takes a pointer or an image".into()),
    }
    if let [(Ty::Image { .. }, _), (Ty::Number(coordinates), _), ..] = arguments {
        *coordinates = super::library::with_sign(*coordinates, true);
    }
    let width = if width == 1 { String::new() } else { width.to_string() };
    Ok(format!("intel_sub_group_block_{verb}{suffix}{width}"))
}

impl Translator<'_> {
    pub(super) fn sub_group_operation(
        &mut self,
        ty: &Type,
        _: Id,
        instruction: &mut Instruction,
    ) -> Result<Option<Values>> {
        if matches!(instruction.op, Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL) {
            let mut arguments = self.arguments(instruction.operands, false)?;
            let name = block_builtin("read", ty, &mut arguments)?;
            return self.call_for(ty, &name, &arguments).map(Some);
        }
        let Some((mut name, data)) = builtin(instruction) else { return Ok(None) };
        if !name.starts_with("intel") && self.scope(instruction)? != Scope::SubGroup {
            return Err("its scope must be a sub-group".into());
        }
        if instruction.op == Op::GroupNonUniformBallotBitCount {
            name = match instruction.choice(GroupOperation::from_u32)? {
                GroupOperation::Reduce => name,
                GroupOperation::InclusiveScan => "sub_group_ballot_inclusive_scan",
                GroupOperation::ExclusiveScan => "sub_group_ballot_exclusive_scan",
                other => return Err(format!("it cannot have the group operation {other:?}")),
            };
        }
        let arguments = self.arguments(instruction.operands, false)?;
        let mut results = match data {
            0 => self.call(name, &arguments)?,
            _ => self.call_by_component(name, arguments, data)?,
        };
        if instruction.op == Op::GroupNonUniformAllEqual {
            let votes: Values = results.into_iter().map(|vote| self.b.unequal(vote, 0)).collect();
            results = votes.into_iter().reduce(|all, next| self.b.and(all, next)).into_iter().collect();
        }
        self.fit(&results, ty).map(Some)
    }

    pub(super) fn write_block(&mut self, instruction: &mut Instruction) -> Result<()> {
        let data = self.value(*instruction.operands.last().ok_or("it has too few operands")?)?;
        let mut arguments = self.arguments(instruction.operands, false)?;
        let name = block_builtin("write", &data.ty, &mut arguments)?;
        self.call(&name, &arguments).map(drop)
    }
}

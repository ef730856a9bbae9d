//! What work-groups and sub-groups do together.

use ::spirv::{GroupOperation, Op};
use smallvec::smallvec;

use super::Result;
use super::binary::{Id, Instruction};
use super::translator::Translator;
use super::types::{Type, TypeData};
use crate::builtins::{Number, Ty};
use crate::ir::{self, Emit, Scope, SubGroupOp, Values};

impl Translator<'_> {
    pub(super) fn group_operation(
        &mut self,
        ty: &Type,
        _: Id,
        instruction: &mut Instruction,
    ) -> Result<Option<Values>> {
        let op = instruction.op;
        let name = match op {
            Op::GroupAll => "all",
            Op::GroupAny => "any",
            Op::GroupBroadcast => "broadcast",
            Op::GroupIAdd | Op::GroupFAdd => "add",
            Op::GroupFMin | Op::GroupUMin | Op::GroupSMin => "min",
            Op::GroupFMax | Op::GroupUMax | Op::GroupSMax => "max",
            Op::GroupNonUniformShuffle => "shuffle",
            Op::GroupNonUniformShuffleXor => "shuffle_xor",
            Op::GroupNonUniformShuffleUp => "shuffle_up",
            Op::GroupNonUniformShuffleDown => "shuffle_down",
            Op::GroupNonUniformRotateKHR if instruction.operands.len() > 3 => "clustered_rotate",
            Op::GroupNonUniformRotateKHR => "rotate",
            Op::GroupNonUniformElect => return self.elect().map(Some),
            Op::GroupAsyncCopy => return self.async_copy(ty, instruction).map(Some),
            _ => return Ok(None),
        };
        let group = match self.scope(instruction)? {
            Scope::WorkGroup => "work_group",
            Scope::SubGroup => "sub_group",
            _ => return Err("its scope must be a work-group or a sub-group".into()),
        };
        let kind = match matches!(name, "add" | "min" | "max")
            .then(|| instruction.choice(GroupOperation::from_u32))
            .transpose()?
        {
            None => "",
            Some(GroupOperation::Reduce) => "reduce_",
            Some(GroupOperation::InclusiveScan) => "scan_inclusive_",
            Some(GroupOperation::ExclusiveScan) => "scan_exclusive_",
            Some(other) => return Err(format!("the device has no group operation {other:?}")),
        };
        let (name, mut arguments) = (
            format!("{group}_{kind}{name}"),
            self.arguments(instruction.operands, matches!(op, Op::GroupSMin | Op::GroupSMax))?,
        );
        let Some((Ty::Number(number), values)) = arguments.first().cloned() else {
            return Err("it takes a number".into());
        };
        // OpenCL C takes the id of a work-item as one argument for each dimension, and not every builtin takes vectors.
        let scalars = |(ty, parts): (Ty, Values)| {
            let ty = if let Ty::Number(number) = ty { Ty::Number(Number { width: 1, ..number }) } else { ty };
            parts.into_iter().map(move |part| (ty, smallvec![part]))
        };
        let others: Vec<_> = arguments.drain(1..).flat_map(scalars).collect();
        let mut results = Values::new();
        for component in scalars((Ty::Number(number), values)) {
            results.extend(self.call(&name, &[std::slice::from_ref(&component), &others].concat())?);
        }
        self.fit(&results, ty).map(Some)
    }

    /// Whether this is the first of the items of its sub-group that are here.
    fn elect(&mut self) -> Result<Values> {
        let (here, own) = (self.b.constant(ir::Type::BOOL, 1), self.call("get_sub_group_local_id", &[])?);
        let present = self.b.emit(ir::Op::SubGroup(SubGroupOp::Ballot), ir::Type::I64, &[here]);
        let first = self.b.ctz(present);
        let first = self.b.resize(first, ir::Type::I32, false);
        Ok(smallvec![self.b.equal(first, own[0])])
    }

    fn async_copy(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Values> {
        if self.scope(instruction)? != Scope::WorkGroup {
            return Err("its scope must be a work-group".into());
        }
        let arguments = self.arguments(instruction.operands, false)?;
        self.call_for(ty, "async_work_group_strided_copy", &arguments)
    }

    pub(super) fn wait_for_events(&mut self, instruction: &mut Instruction) -> Result<()> {
        self.scope(instruction)?;
        let arguments = self.arguments(instruction.operands, true)?;
        self.call("wait_group_events", &arguments).map(drop)
    }
}

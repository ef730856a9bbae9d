//! What work-groups and sub-groups do together.

use ::spirv::{GroupOperation, Op};
use smallvec::smallvec;

use super::Result;
use super::binary::{Id, Instruction};
use super::library::BuiltinArgument;
use super::translator::Translator;
use super::types::{Type, TypeData};
use crate::builtins::{self, Element, Number, Rounding, Ty};
use crate::ir::{self, Emit, Scope, Values};

/// Who takes part in a reduction or a scan, which tells the family of its builtins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Core,
    /// `SPV_KHR_uniform_group_instructions`
    Uniform,
    NonUniform,
}

/// What a reduction or a scan combines values with, as OpenCL C calls it.
fn combination(op: Op) -> Option<(Family, &'static str)> {
    use Family::*;
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => (Core, "add"),
        Op::GroupFMin | Op::GroupUMin | Op::GroupSMin => (Core, "min"),
        Op::GroupFMax | Op::GroupUMax | Op::GroupSMax => (Core, "max"),
        Op::GroupIMulKHR | Op::GroupFMulKHR => (Uniform, "mul"),
        Op::GroupBitwiseAndKHR => (Uniform, "and"),
        Op::GroupBitwiseOrKHR => (Uniform, "or"),
        Op::GroupBitwiseXorKHR => (Uniform, "xor"),
        Op::GroupLogicalAndKHR => (Uniform, "logical_and"),
        Op::GroupLogicalOrKHR => (Uniform, "logical_or"),
        Op::GroupLogicalXorKHR => (Uniform, "logical_xor"),
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => (NonUniform, "add"),
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => (NonUniform, "mul"),
        Op::GroupNonUniformFMin | Op::GroupNonUniformUMin | Op::GroupNonUniformSMin => (NonUniform, "min"),
        Op::GroupNonUniformFMax | Op::GroupNonUniformUMax | Op::GroupNonUniformSMax => (NonUniform, "max"),
        Op::GroupNonUniformBitwiseAnd => (NonUniform, "and"),
        Op::GroupNonUniformBitwiseOr => (NonUniform, "or"),
        Op::GroupNonUniformBitwiseXor => (NonUniform, "xor"),
        Op::GroupNonUniformLogicalAnd => (NonUniform, "logical_and"),
        Op::GroupNonUniformLogicalOr => (NonUniform, "logical_or"),
        Op::GroupNonUniformLogicalXor => (NonUniform, "logical_xor"),
        _ => return None,
    })
}

/// Whether the operand after its scope is a `GroupOperation`.
pub fn takes_group_operation(op: Op) -> bool {
    combination(op).is_some() || op == Op::GroupNonUniformBallotBitCount
}

/// One argument for each component.
fn scalars((ty, parts): BuiltinArgument) -> impl Iterator<Item = BuiltinArgument> {
    let ty = if let Ty::Number(number) = ty { Ty::Number(Number { width: 1, ..number }) } else { ty };
    parts.into_iter().map(move |part| (ty, smallvec![part]))
}

impl Translator<'_> {
    pub(super) fn group_operation(
        &mut self,
        ty: &Type,
        _: Id,
        instruction: &mut Instruction,
    ) -> Result<Option<Values>> {
        let name = match instruction.op {
            Op::GroupAll => "all",
            Op::GroupAny => "any",
            Op::GroupBroadcast => "broadcast",
            Op::GroupAsyncCopy => return self.async_copy(ty, instruction).map(Some),
            Op::ReadClockKHR => return self.read_clock(ty, instruction).map(Some),
            op => return combination(op).map(|combination| self.combine(ty, combination, instruction)).transpose(),
        };
        let name = format!("{}_{name}", self.group(instruction)?);
        let arguments = self.arguments(instruction.operands, false)?;
        let results = self.call_by_component(&name, arguments, 1)?;
        self.fit(&results, ty).map(Some)
    }

    /// The next operand, which is a scope, as the names of builtins have it.
    fn group(&mut self, instruction: &mut Instruction) -> Result<&'static str> {
        match self.scope(instruction)? {
            Scope::WorkGroup => Ok("work_group"),
            Scope::SubGroup => Ok("sub_group"),
            _ => Err("its scope must be a work-group or a sub-group".into()),
        }
    }

    fn combine(
        &mut self,
        ty: &TypeData,
        (family, by): (Family, &str),
        instruction: &mut Instruction,
    ) -> Result<Values> {
        let (op, group) = (instruction.op, self.group(instruction)?);
        // DPC++ also writes the uniform instructions for sub-groups, where OpenCL C has only the non-uniform functions.
        let among = match (group, family) {
            (_, Family::Core) | ("work_group", Family::Uniform) => "",
            ("work_group", _) => return Err("its scope must be a sub-group".into()),
            _ => "non_uniform_",
        };
        let name = match instruction.choice(GroupOperation::from_u32)? {
            GroupOperation::Reduce => format!("{group}_{among}reduce_{by}"),
            GroupOperation::InclusiveScan => format!("{group}_{among}scan_inclusive_{by}"),
            GroupOperation::ExclusiveScan => format!("{group}_{among}scan_exclusive_{by}"),
            GroupOperation::ClusteredReduce if family == Family::NonUniform => format!("{group}_clustered_reduce_{by}"),
            other => return Err(format!("the device has no group operation {other:?}")),
        };
        let is_signed = matches!(op, Op::GroupSMin | Op::GroupSMax | Op::GroupNonUniformSMin | Op::GroupNonUniformSMax);
        let arguments = self.arguments(instruction.operands, is_signed)?;
        let mut results = self.call_by_component(&name, arguments, 1)?;
        // A work-group computes with `int` at least, whose identities lie beyond a smaller type.
        if let lane @ (ir::Type::I8 | ir::Type::I16) = ty.lane()?
            && is_signed
        {
            for result in results.iter_mut().filter(|_| group == "work_group") {
                let to = Element::integer(lane.bits(), true);
                let from = Element::integer(self.b.ty(*result).bits().max(8), true);
                *result = builtins::convert(&mut self.b, *result, from, to, true, Rounding::Default);
            }
        }
        self.fit(&results, ty)
    }

    /// Calls a builtin for each component of the first `data` arguments, since not every one takes vectors. The other
    /// arguments are taken apart too: OpenCL C takes the id of a work-item as one argument for each dimension.
    pub(super) fn call_by_component(
        &mut self,
        name: &str,
        mut arguments: Vec<BuiltinArgument>,
        data: usize,
    ) -> Result<Values> {
        let Some(&(first @ Ty::Number(Number { width, .. }), _)) = arguments.first() else {
            return Err("it takes a number".into());
        };
        if arguments.iter().take_while(|argument| argument.0 == first).count() < data {
            return Err("its operands must have one type".into());
        }
        let others: Vec<_> = arguments.drain(data..).flat_map(scalars).collect();
        let mut columns: Vec<_> = arguments.into_iter().map(scalars).collect();
        let mut results = Values::new();
        for _ in 0..width {
            let row: Vec<_> = columns.iter_mut().filter_map(Iterator::next).chain(others.iter().cloned()).collect();
            results.extend(self.call(name, &row)?);
        }
        Ok(results)
    }

    fn read_clock(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Values> {
        let scope = match self.scope(&mut { *instruction })? {
            Scope::Device => "device",
            _ => self.group(instruction)?,
        };
        let halves = if ty.parts().count() == 2 { "hilo_" } else { "" };
        self.call_for(ty, &format!("clock_read_{halves}{scope}"), &[])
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

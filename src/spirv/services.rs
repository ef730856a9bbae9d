//! The instructions for pipes and for device-side enqueue.

use ::spirv::Op;

use super::Result;
use super::binary::{Id, Instruction};
use super::block::BlockLayout;
use super::translator::Translator;
use super::types::{Kind, Type, TypeData};
use crate::builtins::services::{BlockQuery, RANGE_WORDS, Service, Side, add_child_kernel};
use crate::ir::{self, Access, ArgKind, Emit, KernelArg, Scope, Space, Value, Values};

/// The most that a packet or a block may have, and the greatest alignment of either.
const MOST_BYTES: u64 = 1 << 30;
const MOST_ALIGNMENT: u64 = 128;

#[derive(Clone, Copy)]
enum Takes {
    Handle,
    Int,
    Pointer,
}

/// The services whose operands come as they are, after any scope.
fn plain(op: Op, scope: Scope) -> Option<(Service, &'static [Takes])> {
    use Takes::*;
    let transfer = |side| Service::Transfer { side, bytes: 0, align: 1 };
    Some(match op {
        Op::ReadPipe => (transfer(Side::Read), &[Handle, Pointer]),
        Op::WritePipe => (transfer(Side::Write), &[Handle, Pointer]),
        Op::ReservedReadPipe => (transfer(Side::Read), &[Handle, Handle, Int, Pointer]),
        Op::ReservedWritePipe => (transfer(Side::Write), &[Handle, Handle, Int, Pointer]),
        Op::ReserveReadPipePackets | Op::GroupReserveReadPipePackets => {
            (Service::Reserve(Side::Read, scope), &[Handle, Int])
        }
        Op::ReserveWritePipePackets | Op::GroupReserveWritePipePackets => {
            (Service::Reserve(Side::Write, scope), &[Handle, Int])
        }
        Op::CommitReadPipe | Op::GroupCommitReadPipe => (Service::Commit(Side::Read, scope), &[Handle, Handle]),
        Op::CommitWritePipe | Op::GroupCommitWritePipe => (Service::Commit(Side::Write, scope), &[Handle, Handle]),
        Op::IsValidReserveId => (Service::IsValidReservation, &[Handle]),
        Op::GetNumPipePackets => (Service::PacketCount, &[Handle]),
        Op::GetMaxPipePackets => (Service::Capacity, &[Handle]),
        Op::GetDefaultQueue => (Service::DefaultQueue, &[]),
        Op::EnqueueMarker => (Service::EnqueueMarker { explains: true }, &[Handle, Int, Pointer, Pointer]),
        Op::CreateUserEvent => (Service::CreateUserEvent, &[]),
        Op::IsValidEvent => (Service::IsValidEvent, &[Handle]),
        Op::RetainEvent => (Service::RetainEvent, &[Handle]),
        Op::ReleaseEvent => (Service::ReleaseEvent, &[Handle]),
        Op::SetUserEventStatus => (Service::SetEventStatus, &[Handle, Int]),
        Op::CaptureEventProfilingInfo => (Service::CaptureTimes, &[Handle, Int, Pointer]),
        _ => return None,
    })
}

/// Whether it is one of these instructions, and has no result.
pub fn is_effect(op: Op) -> bool {
    use Service::*;
    matches!(
        plain(op, Scope::WorkItem),
        Some((Commit(..) | RetainEvent | ReleaseEvent | SetEventStatus | CaptureTimes, _))
    )
}

/// The offsets of a range's words in an `ndrange_t`.
fn range_offsets(ty: &TypeData) -> Result<Vec<i32>> {
    let mut leaves = Vec::new();
    if ty.leaves == RANGE_WORDS as u64 {
        ty.for_each_leaf(0, &mut |offset, leaf| leaves.push((offset as i32, leaf)));
    }
    match &leaves[..] {
        [(_, ir::Type::I32), sizes @ ..] if sizes.iter().all(|size| size.1 == ir::Type::I64) => {
            Ok(leaves.iter().map(|leaf| leaf.0).collect())
        }
        _ => Err(format!("%{} is not the type ndrange_t", ty.id)),
    }
}

impl Translator<'_> {
    pub(super) fn service_operation(
        &mut self,
        ty: &Type,
        _: Id,
        instruction: &mut Instruction,
    ) -> Result<Option<Values>> {
        let query = match instruction.op {
            Op::BuildNDRange => return self.build_range(ty, instruction).map(Some),
            Op::EnqueueKernel => return self.enqueue_kernel(instruction).map(Some),
            Op::GetKernelWorkGroupSize => BlockQuery::GroupSize,
            Op::GetKernelPreferredWorkGroupSizeMultiple => BlockQuery::PreferredMultiple,
            Op::GetKernelNDrangeSubGroupCount => BlockQuery::SubGroupCount,
            Op::GetKernelNDrangeMaxSubGroupSize => BlockQuery::MaxSubGroupSize,
            op if plain(op, Scope::WorkItem).is_some() => return self.plain_service(instruction).map(Some),
            _ => return Ok(None),
        };
        let takes_range = matches!(query, BlockQuery::SubGroupCount | BlockQuery::MaxSubGroupSize);
        let range = if takes_range { self.range(instruction)? } else { Vec::new() };
        let (child, _) = self.child(instruction)?;
        Ok(Some(Service::Ask { child, query }.emit(&mut self.module, &mut self.b, &range)))
    }

    fn service_operands(&mut self, instruction: &mut Instruction, kinds: &[Takes]) -> Result<Vec<Value>> {
        let operand = |kind: &Takes| match kind {
            Takes::Handle => Ok(self.lanes(instruction, 1, |lane| lane == ir::Type::I64)?[0]),
            Takes::Int => Ok(self.lanes(instruction, 1, |lane| lane == ir::Type::I32)?[0]),
            Takes::Pointer => Ok(self.lanes(instruction, 1, ir::Type::is_ptr)?[0]),
        };
        kinds.iter().map(operand).collect()
    }

    /// The size and the alignment of a packet or a block.
    fn layout(&mut self, instruction: &mut Instruction) -> Result<(u64, u32)> {
        let [bytes, align] = instruction.words()?.map(|id| self.integer_constant(id));
        match (bytes?, align?) {
            (bytes @ ..=MOST_BYTES, align @ ..=MOST_ALIGNMENT) if align.is_power_of_two() => Ok((bytes, align as u32)),
            (bytes, align) => Err(format!("it cannot take {bytes} bytes that are aligned to {align}")),
        }
    }

    pub(super) fn plain_service(&mut self, instruction: &mut Instruction) -> Result<Values> {
        let scope = match instruction.op {
            Op::GroupReserveReadPipePackets
            | Op::GroupReserveWritePipePackets
            | Op::GroupCommitReadPipe
            | Op::GroupCommitWritePipe => Some(self.scope(instruction)?)
                .filter(|scope| matches!(scope, Scope::SubGroup | Scope::WorkGroup))
                .ok_or("its scope must be a work-group or a sub-group")?,
            _ => Scope::WorkItem,
        };
        let (mut service, kinds) = plain(instruction.op, scope).ok_or("it does not belong here")?;
        let mut operands = self.service_operands(instruction, kinds)?;
        match &mut service {
            Service::Transfer { bytes, align, .. } => (*bytes, *align) = self.layout(instruction)?,
            // There is only one kind of information.
            Service::CaptureTimes => _ = operands.remove(1),
            _ => {}
        }
        Ok(service.emit(&mut self.module, &mut self.b, &operands))
    }

    fn build_range(&mut self, ty: &Type, instruction: &mut Instruction) -> Result<Values> {
        let (offsets, private) = (range_offsets(ty)?, Access::new(Space::Private));
        let mut lists = Vec::new();
        for _ in 0..3 {
            let list = self.operand(instruction)?;
            lists.push(match &list.ty.kind {
                Kind::Array(element, length @ 2..=3) if element.parts().eq([ir::Type::I64]) => (0..*length as i32)
                    .map(|axis| self.b.load(ir::Type::I64, list.parts[0], Access::new(Space::Generic).at(8 * axis)))
                    .collect(),
                _ if list.ty.parts().eq([ir::Type::I64]) => list.parts,
                _ => return Err("it takes sizes, or arrays of two or three".into()),
            });
        }
        let (range, zero) = (self.temporary(ty)?, self.b.constant(ir::Type::I64, 0));
        let dimensions = self.b.constant(ir::Type::I32, lists[0].len() as u64);
        // The instruction has the offset last, and the struct has it first.
        let words = [2, 0, 1].map(|list| [0, 1, 2].map(|axis| lists[list].get(axis).copied().unwrap_or(zero)));
        for (&offset, word) in offsets.iter().zip([dimensions].into_iter().chain(words.into_iter().flatten())) {
            self.b.store(range, word, private.at(offset));
        }
        Ok(Values::from_slice(&[range]))
    }

    /// The LLVM translator passes a pointer to it, where the specification has the struct itself.
    fn range(&mut self, instruction: &mut Instruction) -> Result<Vec<Value>> {
        let range = self.operand(instruction)?;
        let ty = if range.ty.is_aggregate() { range.ty } else { self.pointee(&range.ty)?.1 };
        let word = |(index, offset)| {
            let ty = if index == 0 { ir::Type::I32 } else { ir::Type::I64 };
            let word = self.b.load(ty, range.parts[0], Access::new(Space::Generic).at(offset));
            self.b.resize(word, ir::Type::I64, false)
        };
        Ok(range_offsets(&ty)?.into_iter().enumerate().map(word).collect())
    }

    /// Reads a function and its block. Gives the index of their kernel, and its arguments before the local ones.
    fn child(&mut self, instruction: &mut Instruction) -> Result<(usize, Vec<Value>)> {
        let (id, block) = (instruction.word()?, self.service_operands(instruction, &[Takes::Pointer])?[0]);
        let (size, align) = self.layout(instruction)?;
        let layout = BlockLayout::new(self.body.literals.get(&block).map(|ty| &**ty), size, align);
        let load =
            |&(offset, _): &(i32, Space)| self.b.load(ir::Type::PTR, block, Access::new(Space::Generic).at(offset));
        let operands = [block].into_iter().chain(layout.pointers.iter().map(load)).collect();
        if let Some(&known) = self.children.get(&(id, layout.clone())) {
            return Ok((known, operands));
        }
        let (function, ty) = self.function(id)?;
        let is_local = |ty: &Type| matches!(ty.kind, Kind::Pointer(Space::Local, _));
        let locals = match &ty.kind {
            Kind::Function(result, parameters)
                if matches!(result.kind, Kind::Void)
                    && let [first, locals @ ..] = &parameters[..]
                    && matches!(first.kind, Kind::Pointer(..))
                    && locals.iter().all(is_local) =>
            {
                locals.len()
            }
            _ => return Err("its function must return void, and take a block and pointers to local memory".into()),
        };
        let mut args = vec![KernelArg::new("block", ArgKind::Aggregate { size, align })];
        args.extend(layout.pointers.iter().map(|&(_, space)| KernelArg::new("", ArgKind::Pointer(space))));
        args.extend(
            (1..=locals).map(|number| KernelArg::new(format!("local {number}"), ArgKind::Pointer(Space::Local))),
        );
        let body = self.module.functions.push(layout.unpacker(&self.module, function));
        let child = add_child_kernel(&mut self.module, body, args, self.options.uniform_groups);
        self.children.insert((id, layout), child);
        Ok((child, operands))
    }

    fn enqueue_kernel(&mut self, instruction: &mut Instruction) -> Result<Values> {
        // A child starts after its parent has ended, which each flag allows.
        let mut operands = vec![self.service_operands(instruction, &[Takes::Handle, Takes::Int])?[0]];
        operands.extend(self.range(instruction)?);
        operands.extend(self.service_operands(instruction, &[Takes::Int, Takes::Pointer, Takes::Pointer])?);
        let (child, captures) = self.child(instruction)?;
        operands.extend(&captures);
        for _ in captures.len()..self.module.kernels[child].args.len() {
            // Here too the LLVM translator passes pointers.
            let mut size = self.operand(instruction)?;
            if let Kind::Pointer(space, _) = size.ty.kind {
                size.ty = self.pointee(&size.ty)?.1;
                size.parts = self.load((size.parts[0], Access::new(space)), &size.ty)?;
            }
            match size.parts[..] {
                [bytes] if self.b.ty(bytes).is_int() => operands.push(self.b.resize(bytes, ir::Type::I64, false)),
                _ => return Err("the size of a local argument must be an integer".into()),
            }
        }
        Ok(Service::EnqueueKernel { child, explains: true }.emit(&mut self.module, &mut self.b, &operands))
    }
}

//! Barriers and atomics.

use ::spirv::{MemorySemantics, Op};
use smallvec::smallvec;

use super::Result;
use super::binary::{Id, Instruction};
use super::translator::Translator;
use super::types::Type;
use crate::builtins;
use crate::ir::{self, Atomic, AtomicOp, Emit, MemoryOrder, Ordering, Scope, Space, Value, Values};

/// What an atomic instruction does, and its operand if that is fixed.
fn atomic_op(op: Op) -> Option<(AtomicOp, Option<i32>)> {
    Some(match op {
        Op::AtomicLoad => (AtomicOp::Load, None),
        Op::AtomicStore | Op::AtomicExchange => (AtomicOp::Exchange, None),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => (AtomicOp::CompareExchange, None),
        Op::AtomicIIncrement => (AtomicOp::Add, Some(1)),
        Op::AtomicIDecrement => (AtomicOp::Add, Some(-1)),
        Op::AtomicIAdd | Op::AtomicISub => (AtomicOp::Add, None),
        Op::AtomicSMin => (AtomicOp::SMin, None),
        Op::AtomicUMin => (AtomicOp::UMin, None),
        Op::AtomicSMax => (AtomicOp::SMax, None),
        Op::AtomicUMax => (AtomicOp::UMax, None),
        Op::AtomicAnd => (AtomicOp::And, None),
        Op::AtomicOr => (AtomicOp::Or, None),
        Op::AtomicXor => (AtomicOp::Xor, None),
        Op::AtomicFAddEXT => (AtomicOp::FAdd, None),
        Op::AtomicFMinEXT => (AtomicOp::FMin, None),
        Op::AtomicFMaxEXT => (AtomicOp::FMax, None),
        Op::AtomicFlagTestAndSet => (AtomicOp::Exchange, Some(1)),
        Op::AtomicFlagClear => (AtomicOp::Exchange, Some(0)),
        _ => return None,
    })
}

impl Translator<'_> {
    /// The next operand. A scope that is known only at run time is taken as the widest.
    pub(super) fn scope(&mut self, instruction: &mut Instruction) -> Result<Scope> {
        let value = self.index(instruction, false)?;
        Ok(match self.b.function.as_const(value).and_then(|bits| ::spirv::Scope::from_u32(bits as u32)) {
            Some(::spirv::Scope::Invocation) => Scope::WorkItem,
            Some(::spirv::Scope::Subgroup) => Scope::SubGroup,
            Some(::spirv::Scope::Workgroup) => Scope::WorkGroup,
            Some(::spirv::Scope::Device) => Scope::Device,
            _ => Scope::AllDevices,
        })
    }

    /// The next two operands: a scope, and semantics, which are the strongest if they are known only at run time.
    fn ordering(&mut self, instruction: &mut Instruction) -> Result<Ordering> {
        let (scope, semantics) = (self.scope(instruction)?, self.index(instruction, false)?);
        let semantics =
            MemorySemantics::from_bits_retain(self.b.function.as_const(semantics).map_or(u32::MAX, |bits| bits as u32));
        let orders = [
            (MemorySemantics::SEQUENTIALLY_CONSISTENT, MemoryOrder::SeqCst),
            (MemorySemantics::ACQUIRE_RELEASE, MemoryOrder::AcqRel),
            (MemorySemantics::ACQUIRE, MemoryOrder::Acquire),
            (MemorySemantics::RELEASE, MemoryOrder::Release),
        ];
        Ok(Ordering {
            local: semantics.contains(MemorySemantics::WORKGROUP_MEMORY),
            global: semantics.contains(MemorySemantics::CROSS_WORKGROUP_MEMORY),
            image: semantics.contains(MemorySemantics::IMAGE_MEMORY),
            order: orders
                .into_iter()
                .find(|order| semantics.contains(order.0))
                .map_or(MemoryOrder::Relaxed, |order| order.1),
            scope,
        })
    }

    pub(super) fn barrier(&mut self, instruction: &mut Instruction) -> Result<()> {
        let waits_for = match (instruction.op == Op::ControlBarrier).then(|| self.scope(instruction)).transpose()? {
            // It puts the memory scope of `work_group_barrier` there too.
            Some(Scope::Device | Scope::AllDevices) if self.is_from_llvm_back_end => Some(Scope::WorkGroup),
            scope => scope,
        };
        if let Some(group) = waits_for {
            self.claim_uniform_flags(group, instruction);
        }
        let ordering = self.ordering(instruction)?;
        match waits_for {
            None => _ = self.b.emit(ir::Op::Fence(ordering), ir::Type::VOID, &[]),
            Some(group @ (Scope::SubGroup | Scope::WorkGroup)) => builtins::barrier(&mut self.b, group, ordering),
            Some(_) => return Err("a barrier waits for a work-group or a sub-group".into()),
        }
        Ok(())
    }

    pub(super) fn atomic_operation(
        &mut self,
        ty: &Type,
        _: Id,
        instruction: &mut Instruction,
    ) -> Result<Option<Values>> {
        if atomic_op(instruction.op).is_none() {
            return Ok(None);
        }
        let old = self.atomic(instruction)?;
        self.fit(&[old], ty).map(Some)
    }

    /// A device may have an operation for only some of the address spaces, which no capability tells apart.
    fn require_float_atomic(&self, op: AtomicOp, bits: u32, space: Space) -> Result<()> {
        let kind = if op == AtomicOp::FAdd { "add" } else { "min_max" };
        let spaces = [(Space::Global, "global"), (Space::Local, "local")];
        let reached = spaces.into_iter().filter(|&(named, _)| space == named || space == Space::Generic);
        let mut needs = reached.filter_map(|(_, name)| builtins::float_atomic_feature(bits, name, kind));
        needs
            .find(|needed| self.lacks(needed))
            .map_or(Ok(()), |needed| Err(format!("the device does not have {needed}")))
    }

    /// Gives what the memory held before.
    pub(super) fn atomic(&mut self, instruction: &mut Instruction) -> Result<Value> {
        let (op, fixed) = atomic_op(instruction.op).ok_or("it is not atomic")?;
        let ((pointer, access), pointee) = self.accessed_place(instruction)?;
        let (lane, Ordering { order, scope, .. }) = (pointee.lane()?, self.ordering(instruction)?);
        let fits = match op {
            AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => lane.is_float(),
            AtomicOp::Load | AtomicOp::Exchange if lane == ir::Type::F16 => !self.lacks("cl_ext_float_atomics"),
            AtomicOp::Load | AtomicOp::Exchange | AtomicOp::CompareExchange => lane.bits() >= 32,
            _ => lane.is_int() && lane.bits() >= 32,
        };
        if !fits || pointee.parts().count() > 1 || pointee.narrow_bits.is_some() || access.space == Space::Constant {
            return Err(format!("it cannot work on the type %{} there", pointee.id));
        }
        let is_float_update = matches!(op, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax);
        if is_float_update {
            self.require_float_atomic(op, lane.bits(), access.space)?;
        }
        let integer = lane.as_int();
        let mut args: Values = smallvec![pointer];
        let mut given = |instruction: &mut Instruction| {
            let value = self.value_of(&pointee, instruction.word()?)?[0];
            let value = self.b.bitcast(value, integer);
            Ok::<_, String>(if instruction.op == Op::AtomicISub { self.b.neg(value) } else { value })
        };
        match (op, fixed) {
            (AtomicOp::Load, _) => {}
            (AtomicOp::CompareExchange, _) => {
                instruction.word()?;
                let desired = given(instruction)?;
                args.extend([given(instruction)?, desired]);
            }
            (_, None) => args.push(given(instruction)?),
            (_, Some(number)) => args.push(self.b.number(integer, number)),
        }
        // Translators write the atomics of OpenCL 1.x like this, although those reach the whole device.
        let is_legacy = (order, scope) == (MemoryOrder::Relaxed, Scope::WorkGroup) && !is_float_update;
        let scope = if is_legacy { Scope::Device } else { scope };
        let old = self.b.emit(ir::Op::Atomic(Atomic { op, space: access.space, order, scope }), integer, &args);
        Ok(self.b.bitcast(old, lane))
    }
}

//! The [claims](Claim) that a module makes.
//!
//! An optimiser may fold a flattened pointer into the indices of a row, take a component before it tests the index, or
//! load from a variable whose life has ended. So those are claimed only in a function that is as its source had it.

use ::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Result;
use super::binary::{Id, Instruction};
use super::memory::MemoryOperand;
use super::translator::Translator;
use super::types::{Kind, Type, TypeData};
use crate::ir::{self, Access, Claim, Emit, Scope, Space, UniformOperand, Value};

/// The steps of the access chains that have led to a pointer.
#[derive(Clone, Default)]
pub struct Path {
    /// What is claimed if it is accessed.
    pub indices: SmallVec<[(Claim, [Value; 2]); 2]>,
    /// One of them has chosen a member of a struct.
    pub is_member: bool,
}

#[derive(Default)]
pub struct Claims {
    is_unoptimised: bool,
    paths: FxHashMap<Id, Path>,
}

impl Claims {
    pub fn new(is_unoptimised: bool) -> Claims {
        Claims { is_unoptimised, ..Claims::default() }
    }

    pub fn path(&self, pointer: Id) -> Path {
        self.paths.get(&pointer).cloned().unwrap_or_default()
    }

    pub fn set_path(&mut self, pointer: Id, path: Path) {
        self.paths.insert(pointer, path);
    }
}

impl Translator<'_> {
    /// Whether a function still keeps each parameter in a variable, which is the first thing that an optimiser undoes.
    pub(super) fn is_unoptimised(&self, parameters: &[Id], instructions: &[Instruction]) -> bool {
        let with = |op| instructions.iter().filter(move |instruction| instruction.op == op).map(|found| found.operands);
        let variables: FxHashSet<_> = with(Op::Variable).filter_map(|operands| operands.get(1)).collect();
        let kept = with(Op::Store).filter(|operands| operands.first().is_some_and(|to| variables.contains(to)));
        let kept: FxHashSet<_> = kept.filter_map(|operands| operands.get(1)).collect();
        let mut scalars = parameters.iter().filter(|&&id| !self.annotations.of(id).by_value).peekable();
        scalars.peek().is_some() && scalars.all(|id| kept.contains(id))
    }

    /// Like `place`, for a pointer that is followed.
    pub(super) fn accessed_place(&mut self, instruction: &mut Instruction) -> Result<(MemoryOperand, Type)> {
        let path = instruction.operands.first().map(|&pointer| self.body.claims.path(pointer)).unwrap_or_default();
        path.indices.iter().for_each(|(claim, operands)| self.b.claim(*claim, operands));
        let ((pointer, access), pointee) = self.place(instruction)?;
        let is_triple = matches!(pointee.kind, Kind::Number(vector) if vector.width == 3);
        let is_member = path.is_member || (is_triple && access.space != Space::Global);
        Ok(((pointer, Access { is_member, ..access }), pointee))
    }

    /// What an index into a vector or a row must satisfy. Whole variables and members have bounds of their own, and an
    /// array of one element stands for as many as were allocated.
    pub(super) fn index_claim(&self, whole: Value, ty: &TypeData) -> Option<Claim> {
        let bounded_size = match self.b.function.op(whole) {
            _ if !self.body.claims.is_unoptimised => return None,
            ir::Op::SlotAddr(slot) => self.b.function.slots[slot].size,
            ir::Op::GlobalAddr(global) => self.module.globals[global].size,
            ir::Op::Member { size } => size.into(),
            _ => 0,
        };
        match ty.kind {
            Kind::Array(_, length @ 2..) if ty.size != bounded_size => u32::try_from(length).ok().map(Claim::Subscript),
            Kind::Number(vector) => Some(Claim::Component(vector.width.into())),
            _ => None,
        }
    }

    pub(super) fn claim_component(&mut self, vector: &[Value], index: Value) {
        if self.body.claims.is_unoptimised {
            self.b.claim(Claim::Component(vector.len() as u32), &[index]);
        }
    }

    /// The instructions are hints, so one that names no variable is passed over.
    pub(super) fn claim_life(&mut self, instruction: &Instruction) {
        let claim = if instruction.op == Op::LifetimeStart { Claim::Declared } else { Claim::Dead };
        if let Some(pointer) = instruction.operands.first().and_then(|id| self.body.values.get(id))
            && let [slot] = pointer.parts[..]
            && let ir::Op::SlotAddr(_) = self.b.function.op(slot)
            && (claim == Claim::Declared || self.body.claims.is_unoptimised)
        {
            self.b.claim(claim, &[slot]);
        }
    }

    /// The operands that are left of a barrier are its scope of memory and its semantics.
    pub(super) fn claim_uniform_flags(&mut self, group: Scope, instruction: &Instruction) {
        for operand in instruction.operands.iter().filter_map(|id| self.body.values.get(id)) {
            if let [flags] = operand.parts[..]
                && self.b.ty(flags).is_int()
            {
                self.b.claim(Claim::Uniform(group, UniformOperand::Flags), &[flags]);
            }
        }
    }
}

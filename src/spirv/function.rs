//! Functions: parameters, blocks, `OpPhi` and calls, and the dispatch to the other instructions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ::spirv::{FunctionControl, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Result;
use super::binary::{Id, Instruction};
use super::claims::Claims;
use super::translator::{Entity, Operand, Translator};
use super::types::{Kind, Type, TypeData};
use crate::ir::{self, Block, Builder, Emit, Exit, FuncId, Inlining, Linkage, Space, Value, Values, Var};

const UNSUPPORTED: &str = "it is not supported, or does not belong here";

/// What is known about the function that is being written.
#[derive(Default)]
pub struct FunctionState {
    pub values: FxHashMap<Id, Operand>,
    /// What pointers pointed to before they were cast.
    pub origins: FxHashMap<Value, Type>,
    /// The same before their first cast, which for a block is the type of its literal.
    pub literals: FxHashMap<Value, Type>,
    /// The pointers that are derived from one that is decorated as volatile.
    pub volatile: FxHashSet<Id>,
    pub claims: Claims,
    /// That of the instruction in hand.
    pub op: Option<Op>,
    /// By label, each with its position among the blocks.
    blocks: FxHashMap<Id, (Block, usize)>,
    /// The positions of blocks that jumps lead to.
    reached: BinaryHeap<Reverse<usize>>,
    /// The label of the block that is open.
    current: Option<Id>,
    phis: FxHashMap<Id, Phi>,
    /// By the label of a block: each `OpPhi` that it leads to, with the value that it gives it.
    incoming: FxHashMap<Id, Vec<(Id, Id)>>,
    /// The type of the result, and where an aggregate one goes.
    result: Option<(Type, Option<Value>)>,
}

/// Where predecessors leave the value of an `OpPhi`, which takes it from there at once.
#[derive(Clone)]
enum Phi {
    Variables(Type, SmallVec<[Var; 4]>),
    Memory(Type, Value),
}

fn signature(ty: &TypeData) -> Result<(&Type, &[Type])> {
    if let Kind::Function(result, parameters) = &ty.kind {
        Ok((result, parameters))
    } else {
        Err(format!("%{} is not a function type", ty.id))
    }
}

impl Translator<'_> {
    pub(super) fn function(&self, id: Id) -> Result<(FuncId, Type)> {
        match self.entities.get(&id) {
            Some(Entity::Function(function, ty)) => Ok((*function, ty.clone())),
            _ => Err(self.missing(id, "a function")),
        }
    }

    pub(super) fn declare_function(&mut self, instruction: &mut Instruction) -> Result<Id> {
        let [_, id, control, ty] = instruction.words()?;
        self.shortfall.check(id)?;
        let (ty, control) = (self.ty(ty)?, FunctionControl::from_bits_retain(control));
        let (result, parameters) = signature(&ty)?;
        let (out, results) =
            if result.is_aggregate() { (Some(result), Vec::new()) } else { (None, result.parts().collect()) };
        let parameters: Vec<_> = out.into_iter().chain(parameters).flat_map(|ty| ty.parts()).collect();
        let mut function = ir::Function::new(self.annotations.name(id), &parameters, &results);
        function.linkage = self.annotations.linkage(id);
        // Unoptimised compilers mark every function `DontInline`, so that says nothing about this one.
        function.inlining = if control.contains(FunctionControl::INLINE) { Inlining::Always } else { Inlining::Auto };
        function.span = self.function_span(id);
        let function = self.module.functions.push(function);
        self.note_import(function);
        self.define(id, Entity::Function(function, ty.clone())).map(|()| id)
    }

    /// `instructions` go from `OpFunction` to `OpFunctionEnd`.
    pub(super) fn define_function(&mut self, id: Id, instructions: &[Instruction]) -> Result<()> {
        let (function, ty) = self.function(id)?;
        let has_body = instructions.iter().any(|instruction| instruction.op == Op::Label);
        if has_body == (self.module.functions[function].linkage == Linkage::Import) {
            return Err(format!(
                "the SPIR-V function {:?} must either have a body or be imported",
                self.annotations.name(id)
            ));
        }
        if has_body && let Err(fault) = self.write_function(id, function, &ty, instructions) {
            return self.abandon_function(function, fault);
        }
        Ok(())
    }

    fn write_function(&mut self, id: Id, function: FuncId, ty: &TypeData, instructions: &[Instruction]) -> Result<()> {
        self.debug.enter_function();
        (self.b, self.body) = (Builder::new(self.module.functions[function].clone()), FunctionState::default());
        self.body.claims = Claims::new(self.is_unoptimised(&parameters(instructions), instructions));
        instructions[0].read(|_| self.receive(ty, instructions))?;
        instructions.iter().try_for_each(|instruction| instruction.read(|instruction| self.prepare(instruction)))?;
        let (inside, end) = instructions.split_at(instructions.len() - 1);
        self.blocks(inside)?;
        self.instructions(end)?;
        let result = self.body.result.as_ref().map_or((None, 0), |(ty, place)| (*place, ty.size));
        self.describe_function(id, function, result);
        std::mem::swap(&mut self.module.functions[function], &mut self.b.function);
        Ok(())
    }

    /// A block should come after its dominators, but the LLVM translator keeps whatever order the optimiser has left.
    /// So one is read only when a jump to it has been, and those that nothing reaches come last.
    fn blocks(&mut self, function: &[Instruction]) -> Result<()> {
        let mut pieces = function.chunk_by(|_, next| next.op != Op::Label);
        self.instructions(pieces.next().map_or(&[], |head| &head[1..]))?;
        let mut unread: Vec<_> = pieces.map(Some).collect();
        let mut positions = 0..unread.len();
        while let Some(position) = self.body.reached.pop().map(|earliest| earliest.0).or_else(|| positions.next()) {
            self.instructions(unread[position].take().unwrap_or_default())?;
        }
        Ok(())
    }

    fn instructions(&mut self, instructions: &[Instruction]) -> Result<()> {
        instructions.iter().try_for_each(|instruction| instruction.read(|instruction| self.instruction(instruction)))
    }

    fn receive(&mut self, ty: &TypeData, instructions: &[Instruction]) -> Result<()> {
        let (result, types) = signature(ty)?;
        let ids = parameters(instructions);
        if ids.len() != types.len() {
            return Err("its parameters do not fit its type".into());
        }
        let mut incoming = self.b.function.params().to_vec().into_iter();
        self.body.result = Some((result.clone(), result.is_aggregate().then(|| incoming.next()).flatten()));
        for (id, ty) in ids.into_iter().zip(types) {
            let mut parts: Values = incoming.by_ref().take(ty.parts().count()).collect();
            // The caller's bytes are not ours to write, and OpenCL C does not promise that they stay as they are.
            if ty.is_aggregate() || self.annotations.of(id).by_value {
                let object = if ty.is_aggregate() { ty.clone() } else { self.pointee(ty)?.1 };
                parts[0] = self.snapshot((parts[0], ir::Access::new(Space::Generic)), &object)?;
            }
            self.bind(id, ty, parts)?;
        }
        Ok(())
    }

    /// Notes what jumps need to know before their targets are reached.
    fn prepare(&mut self, instruction: &mut Instruction) -> Result<()> {
        match instruction.op {
            Op::Label => {
                let block = self.b.new_block();
                if self.body.blocks.is_empty() {
                    self.b.jump(block);
                }
                if self.body.blocks.insert(instruction.word()?, (block, self.body.blocks.len())).is_some() {
                    return Err("the label is defined twice".into());
                }
            }
            Op::Phi => {
                let (ty, id) = (self.ty(instruction.word()?)?, instruction.word()?);
                let phi = match ty.is_aggregate() {
                    true => Phi::Memory(ty.clone(), self.temporary(&ty)?),
                    false => Phi::Variables(ty.clone(), ty.parts().map(|part| self.b.declare(part)).collect()),
                };
                self.body.phis.insert(id, phi);
                for &[value, predecessor] in instruction.operands.as_chunks().0 {
                    self.body.incoming.entry(predecessor).or_default().push((id, value));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn bind(&mut self, id: Id, ty: &Type, parts: Values) -> Result<()> {
        self.shortfall.check(id)?;
        if !ty.parts().eq(parts.iter().map(|&part| self.b.ty(part))) {
            return Err(format!("its result cannot have the type %{}", ty.id));
        }
        let earlier = self.body.values.insert(id, Operand { ty: ty.clone(), parts });
        if earlier.is_some() || self.entities.contains_key(&id) {
            Err(format!("%{id} is defined twice"))
        } else {
            Ok(())
        }
    }

    fn instruction(&mut self, instruction: &mut Instruction) -> Result<()> {
        match instruction.op {
            Op::Line | Op::NoLine => return self.line(instruction),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.is_commentary(instruction) => {
                self.debug_instruction(instruction);
                return Ok(());
            }
            _ => self.settle_span(),
        }
        self.body.op = Some(instruction.op);
        self.mark_statement(instruction.op);
        match (instruction.op, self.body.current) {
            (Op::Nop, _) | (Op::FunctionParameter | Op::FunctionEnd, None) => Ok(()),
            (Op::Label, None) => {
                let label = instruction.word()?;
                let block = self.block(label)?;
                self.b.switch_to(block);
                self.body.current = Some(label);
                Ok(())
            }
            (_, None) => Err("it is outside any block".into()),
            (Op::Label | Op::FunctionEnd, _) => Err("the block before it does not end".into()),
            (
                Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable,
                Some(label),
            ) => {
                self.feed_phis(label)?;
                self.body.current = None;
                self.terminator(instruction)
            }
            (Op::LoopMerge | Op::LoopControlINTEL | Op::SelectionMerge, _) => Ok(()),
            _ if self.effect(instruction)? => Ok(()),
            _ => {
                // An unsupported instruction need not have a result.
                let ty = instruction.optional().ok_or(UNSUPPORTED)?;
                let ty = if self.body.values.contains_key(&ty) { Err(UNSUPPORTED.into()) } else { self.ty(ty) }?;
                let id = instruction.word()?;
                self.inherit_volatility(id, instruction);
                let parts = self.computation(&ty, id, instruction)?;
                self.bind(id, &ty, parts)
            }
        }
    }

    /// Writes an instruction if it is one without a result, and says whether it is.
    pub(super) fn effect(&mut self, instruction: &mut Instruction) -> Result<bool> {
        match instruction.op {
            Op::AssumeTrueKHR => {}
            Op::LifetimeStart | Op::LifetimeStop => self.claim_life(instruction),
            Op::Store => self.store_instruction(instruction)?,
            Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(instruction)?,
            Op::ImageWrite => self.write_image(instruction)?,
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(instruction)?,
            Op::AtomicStore | Op::AtomicFlagClear => _ = self.atomic(instruction)?,
            Op::GroupWaitEvents => self.wait_for_events(instruction)?,
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => self.write_block(instruction)?,
            op if super::services::is_effect(op) => _ = self.plain_service(instruction)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// An instruction that has a result, after its type and its id.
    pub(super) fn computation(&mut self, ty: &Type, id: Id, instruction: &mut Instruction) -> Result<Values> {
        self.body.op = Some(instruction.op);
        if ty.narrow_bits.is_some() {
            self.annotations.drop_limits(id)?;
        }
        let parts = self.operation(ty, id, instruction)?;
        Ok(self.cut_down(ty, parts))
    }

    fn operation(&mut self, ty: &Type, id: Id, instruction: &mut Instruction) -> Result<Values> {
        self.refuse_unused_decorations(id, instruction.op)?;
        let families = [
            Self::memory_operation,
            Self::arithmetic,
            Self::conversion,
            Self::composite_operation,
            Self::library_operation,
            Self::atomic_operation,
            Self::image_operation,
            Self::group_operation,
            Self::service_operation,
            Self::sub_group_operation,
        ];
        match instruction.op {
            Op::Phi => self.phi(id),
            Op::FunctionCall => self.function_call(ty, id, instruction),
            _ => families
                .into_iter()
                .find_map(|family| family(self, ty, id, instruction).transpose())
                .unwrap_or_else(|| Err(UNSUPPORTED.into())),
        }
    }

    /// Also notes that the block is reached.
    fn block(&mut self, label: Id) -> Result<Block> {
        let &(block, position) =
            self.body.blocks.get(&label).ok_or_else(|| format!("%{label} is not a label of this function"))?;
        self.body.reached.push(Reverse(position));
        Ok(block)
    }

    fn feed_phis(&mut self, label: Id) -> Result<()> {
        for (phi, value) in self.body.incoming.remove(&label).unwrap_or_default() {
            match self.body.phis[&phi].clone() {
                Phi::Variables(ty, variables) => {
                    variables
                        .into_iter()
                        .zip(self.value_of(&ty, value)?)
                        .for_each(|(variable, part)| self.b.set(variable, part));
                }
                Phi::Memory(ty, slot) => {
                    let parts = self.value_of(&ty, value)?;
                    self.store((slot, ir::Access::new(Space::Private)), &ty, &parts);
                }
            }
        }
        Ok(())
    }

    fn phi(&mut self, id: Id) -> Result<Values> {
        match self.body.phis.get(&id).cloned().ok_or("it does not belong here")? {
            Phi::Variables(_, variables) => Ok(variables.into_iter().map(|variable| self.b.get(variable)).collect()),
            Phi::Memory(ty, slot) => self.load((slot, ir::Access::new(Space::Private)), &ty),
        }
    }

    fn terminator(&mut self, instruction: &mut Instruction) -> Result<()> {
        match (instruction.op, self.body.result.clone()) {
            (Op::Branch, _) => self.block(instruction.word()?).map(|block| self.b.jump(block))?,
            (Op::BranchConditional, _) => {
                let (condition, [if_true, if_false]) =
                    (self.lanes(instruction, 1, ir::Type::is_bool)?[0], instruction.words()?);
                let (if_true, if_false) = (self.block(if_true)?, self.block(if_false)?);
                self.b.branch(condition, if_true, if_false);
            }
            (Op::Switch, _) => {
                let (selector, default) =
                    (self.lanes(instruction, 1, ir::Type::is_int)?[0], self.block(instruction.word()?)?);
                let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
                while !instruction.operands.is_empty() {
                    let bits = instruction.literal(self.b.ty(selector).bits())?;
                    cases.push((bits, self.block(instruction.word()?)?));
                    if !seen.insert(bits) {
                        return Err(format!("it has the case {bits} twice"));
                    }
                }
                self.b.switch(selector, &cases, default);
            }
            (Op::Return, Some((ty, _))) if ty.parts().next().is_none() => self.b.ret(&[]),
            (Op::ReturnValue, Some((ty, out))) => {
                let parts = self.value_of(&ty, instruction.word()?)?;
                if let Some(out) = out {
                    self.store((out, ir::Access::new(Space::Private)), &ty, &parts);
                }
                self.b.ret(if out.is_some() { &[] } else { &parts });
            }
            (Op::Unreachable, _) => self.b.end(Exit::Unreachable),
            _ => return Err("the function must return a value".into()),
        }
        Ok(())
    }

    fn function_call(&mut self, ty: &Type, id: Id, instruction: &mut Instruction) -> Result<Values> {
        let (callee, callee_type) = self.function(instruction.word()?)?;
        let (result, parameters) = signature(&callee_type)?;
        if parameters.len() != instruction.operands.len() {
            return Err(format!("the function takes {} arguments", parameters.len()));
        }
        if let Some(intrinsic) = self.imports.intrinsic(callee) {
            return self.intrinsic(&intrinsic, ty, id, instruction);
        }
        let out = if result.is_aggregate() { Some(self.temporary(result)?) } else { None };
        let mut arguments = Values::from_iter(out);
        for (parameter, &argument) in parameters.iter().zip(instruction.operands) {
            arguments.extend(self.value_of(parameter, argument)?);
        }
        let callee = self.supplied_builtin(callee, parameters, &arguments).unwrap_or(callee);
        let results = self.b.call(callee, &arguments, &self.module.functions[callee].results);
        Ok(results.into_iter().chain(out).collect())
    }
}

/// The ids of a function's parameters.
pub fn parameters(function: &[Instruction]) -> Vec<Id> {
    let head = function.iter().take_while(|instruction| instruction.op != Op::Label);
    head.filter(|instruction| instruction.op == Op::FunctionParameter)
        .filter_map(|parameter| parameter.operands.get(1).copied())
        .collect()
}

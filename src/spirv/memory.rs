//! Variables, loads, stores, copies and access chains.

use ::spirv::{MemoryAccess, Op};
use smallvec::smallvec;

use super::Result;
use super::annotations::{Alignment, checked_alignment};
use super::binary::{Id, Instruction};
use super::claims::Path;
use super::translator::{Entity, Translator};
use super::types::{Kind, Type, TypeData, lay_out};
use crate::builtins::{self, Number};
use crate::ir::{self, Access, Emit, Space, Value, Values};

/// An aggregate of more scalars than this is copied by a loop.
const UNROLLED_LEAVES: u64 = 256;

/// The operands of a load or a store.
pub type MemoryOperand = (Value, Access);

/// The place so many bytes on, which is less than an object's size.
pub fn beyond((pointer, access): MemoryOperand, offset: u64) -> MemoryOperand {
    let align = 1 << (offset | u64::from(access.align)).trailing_zeros();
    (pointer, Access { align, ..access.at(access.offset + offset as i32) })
}

/// Reads the optional memory operands into an access.
fn memory_operands(instruction: &mut Instruction, access: &mut Access) -> Result<()> {
    let mask = MemoryAccess::from_bits_retain(instruction.optional().unwrap_or(0));
    access.volatile |= mask.contains(MemoryAccess::VOLATILE);
    if mask.contains(MemoryAccess::ALIGNED) {
        access.align = 1 << (instruction.word()? | 128).trailing_zeros();
    }
    // Each hint about aliasing has an operand, which a second mask may follow.
    for _ in (mask & (MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK)).iter() {
        instruction.word()?;
    }
    Ok(())
}

impl Translator<'_> {
    pub(super) fn memory_operation(
        &mut self,
        ty: &Type,
        id: Id,
        instruction: &mut Instruction,
    ) -> Result<Option<Values>> {
        Ok(Some(match instruction.op {
            Op::Variable => self.variable(ty, id, instruction)?,
            Op::Load
                if let Some(&Entity::BuiltIn(_, built_in)) =
                    instruction.operands.first().and_then(|id| self.entities.get(id)) =>
            {
                let parts = self.built_in(built_in)?;
                self.fit(&parts, ty)?
            }
            Op::Load => {
                let (mut place, _) = self.accessed_place(instruction)?;
                memory_operands(instruction, &mut place.1)?;
                self.load(place, ty)?
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                smallvec![self.access_chain(id, instruction)?]
            }
            Op::SizeOf => {
                let (_, pointee) = self.place(instruction)?;
                smallvec![self.b.constant(ty.lane()?, pointee.size)]
            }
            Op::PtrDiff => {
                let (((left, _), pointee), ((right, _), _)) = (self.place(instruction)?, self.place(instruction)?);
                let [left, right] = [left, right].map(|pointer| self.b.bitcast(pointer, ir::Type::I64));
                let bytes = self.b.sub(left, right);
                let elements = self.b.sdiv(bytes, pointee.size);
                self.fit(&[elements], ty)?
            }
            _ => return Ok(None),
        }))
    }

    /// The next operand, which is a pointer, and the type that it points to.
    pub(super) fn place(&mut self, instruction: &mut Instruction) -> Result<(MemoryOperand, Type)> {
        let id = instruction.word()?;
        let pointer = self.value(id)?;
        let (space, pointee) = self.pointee(&pointer.ty)?;
        let volatile = self.is_volatile(id) || self.is_volatile(pointee.id);
        Ok(((pointer.parts[0], Access { volatile, ..Access::new(space) }), pointee))
    }

    fn is_volatile(&self, id: Id) -> bool {
        self.annotations.of(id).is_volatile || self.body.volatile.contains(&id)
    }

    /// A pointer into a volatile object is volatile too. `instruction` has the operands that it is made from.
    pub(super) fn inherit_volatility(&mut self, id: Id, instruction: &Instruction) {
        let sources = match instruction.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => 1,
            Op::Bitcast | Op::CopyObject | Op::PtrCastToGeneric => 1,
            Op::GenericCastToPtr | Op::GenericCastToPtrExplicit => 1,
            Op::Select | Op::Phi => instruction.operands.len(),
            _ => 0,
        };
        if instruction.operands.iter().take(sources).any(|&source| self.is_volatile(source)) {
            self.body.volatile.insert(id);
        }
    }

    /// That of a variable of this type.
    pub(super) fn alignment(&self, id: Id, ty: &TypeData) -> Result<u32> {
        let asked = match self.annotations.of(id).alignment {
            None => 1,
            Some(Alignment::Bytes(bytes)) => bytes,
            Some(Alignment::Constant(constant)) => checked_alignment(self.integer_constant(constant)?)?,
        };
        Ok(asked.max(ty.align))
    }

    pub(super) fn temporary(&mut self, ty: &TypeData) -> Result<Value> {
        Ok(self.b.slot("temporary", ty.for_object()?.size, ty.align))
    }

    fn variable(&mut self, pointer: &TypeData, id: Id, instruction: &mut Instruction) -> Result<Values> {
        let (Space::Private, ty) = self.pointee(pointer)? else {
            return Err("a variable in a function must be private".into());
        };
        let align = self.alignment(id, &ty)?;
        let slot = self.b.slot(&self.annotations.name(id), ty.for_object()?.size, align);
        if let Some(&initializer) = instruction.operands.get(1) {
            let parts = self.value_of(&ty, initializer)?;
            self.store((slot, Access::new(Space::Private)), &ty, &parts);
        }
        Ok(smallvec![slot])
    }

    /// A private copy of an object.
    pub(super) fn snapshot(&mut self, place: MemoryOperand, ty: &TypeData) -> Result<Value> {
        let copy = self.temporary(ty)?;
        self.copy((copy, Access::new(Space::Private)), place, ty.size, Some(ty), false);
        Ok(copy)
    }

    pub(super) fn load(&mut self, place: MemoryOperand, ty: &TypeData) -> Result<Values> {
        if ty.is_aggregate() {
            return Ok(smallvec![self.snapshot(place, ty)?]);
        }
        if let Some(bits) = ty.narrow_bits {
            return Ok(smallvec![self.load_narrow(place, ty.lane()?, bits)]);
        }
        let mut parts = Values::new();
        ty.for_each_leaf(0, &mut |offset, leaf| {
            let (pointer, access) = beyond(place, offset);
            let value = self.b.load(leaf, pointer, access);
            parts.push(if ty.lane().is_ok_and(ir::Type::is_bool) { self.b.unequal(value, 0) } else { value });
        });
        Ok(parts)
    }

    /// The parts are those of a value of the type.
    pub(super) fn store(&mut self, place: MemoryOperand, ty: &TypeData, parts: &[Value]) {
        if ty.is_aggregate() {
            return self.copy(place, (parts[0], Access::new(Space::Generic)), ty.size, Some(ty), false);
        }
        if let Some(bits) = ty.narrow_bits {
            return self.store_narrow(place, parts[0], bits);
        }
        let mut parts = parts.iter();
        ty.for_each_leaf(0, &mut |offset, leaf| {
            let (pointer, access) = beyond(place, offset);
            for &part in parts.by_ref().take(1) {
                let value = self.b.resize(part, leaf, false);
                self.b.store(pointer, value, access);
            }
        });
    }

    pub(super) fn store_instruction(&mut self, instruction: &mut Instruction) -> Result<()> {
        let ((mut place, pointee), object) = (self.accessed_place(instruction)?, instruction.word()?);
        let parts = self.value_of(&pointee, object)?;
        memory_operands(instruction, &mut place.1)?;
        self.store(place, &pointee, &parts);
        Ok(())
    }

    /// Copies every byte, since a union has no type of its own here. Where the layout is known, scalars keep their
    /// types, so that the optimiser can hold them in registers.
    fn copy(
        &mut self,
        to: MemoryOperand,
        from: MemoryOperand,
        size: u64,
        layout: Option<&TypeData>,
        may_overlap: bool,
    ) {
        let align = layout.map_or(to.1.align.min(from.1.align).into(), |layout| layout.align);
        let [to, from] = [to, from].map(|(pointer, access)| (pointer, Access { is_member: true, ..access }));
        let mut leaves = Vec::new();
        match layout {
            Some(layout) if layout.leaves <= UNROLLED_LEAVES => {
                layout.for_each_leaf(0, &mut |offset, leaf| leaves.push((offset, leaf)))
            }
            _ if size / u64::from(align.min(8)) <= UNROLLED_LEAVES => {}
            _ if may_overlap => {
                let piece = 1 << (size | u64::from(align) | 8).trailing_zeros();
                let (count, piece) = (self.b.constant(ir::Type::I64, size / piece), ir::Type::int(8 * piece as u32));
                return builtins::memmove(&mut self.b, beyond_start(to), beyond_start(from), count, piece);
            }
            _ => return self.b.copy_bytes(beyond_start(to), Some(beyond_start(from)), size, align),
        }
        let (mut leaves, mut offset) = (leaves.into_iter().peekable(), 0);
        let mut delayed = Vec::new();
        while offset < size {
            let gap = leaves.peek().map_or(size, |leaf| leaf.0) - offset;
            let ty = match leaves.next_if(|_| gap == 0) {
                Some((_, leaf)) => leaf,
                None => ir::Type::int(8 << (offset | u64::from(align) | 8).trailing_zeros().min(gap.ilog2())),
            };
            let ((source, read), (target, write)) = (beyond(from, offset), beyond(to, offset));
            let value = self.b.load(ty, source, read);
            if may_overlap {
                delayed.push((target, value, write));
            } else {
                self.b.store(target, value, write.raw());
            }
            offset += u64::from(ty.bytes());
        }
        delayed.into_iter().for_each(|(target, value, write)| self.b.store(target, value, write.raw()));
    }

    /// LLVM writes `memmove` as these instructions too, so the ranges may overlap.
    pub(super) fn copy_memory(&mut self, instruction: &mut Instruction) -> Result<()> {
        let ((mut to, pointee), (mut from, _)) = (self.place(instruction)?, self.place(instruction)?);
        let size = match instruction.op {
            Op::CopyMemory => self.b.constant(ir::Type::I64, pointee.size),
            _ => self.index(instruction, false)?,
        };
        memory_operands(instruction, &mut to.1)?;
        from.1 = Access { space: from.1.space, volatile: from.1.volatile || to.1.volatile, ..to.1 };
        memory_operands(instruction, &mut from.1)?;
        if let Some(size) = self.b.function.as_const(size) {
            let origins = [to.0, from.0].map(|pointer| self.body.origins.get(&pointer).cloned());
            let layout = [Some(pointee)].into_iter().chain(origins).flatten().find(|ty| ty.size == size);
            self.copy(to, from, size, layout.as_deref(), builtins::may_overlap(&self.b, to, from));
        } else {
            builtins::memmove(&mut self.b, beyond_start(to), beyond_start(from), size, ir::Type::I8);
        }
        Ok(())
    }

    fn access_chain(&mut self, id: Id, instruction: &mut Instruction) -> Result<Value> {
        let mut path = instruction.operands.first().map(|&base| self.body.claims.path(base)).unwrap_or_default();
        let ((mut pointer, _), mut ty) = self.place(instruction)?;
        if matches!(instruction.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
            let index = self.index(instruction, true)?;
            if self.b.function.as_const(index) != Some(0) {
                path = Path::default();
            }
            pointer = self.moved(pointer, index, ty.size);
        }
        while !instruction.operands.is_empty() {
            let index = self.index(instruction, true)?;
            let claim = self.index_claim(pointer, &ty);
            (pointer, ty) = match &ty.kind {
                Kind::Array(element, _) => (self.moved(pointer, index, element.size), element.clone()),
                Kind::Number(vector) if vector.width > 1 => {
                    let element = lay_out(ty.id, Kind::Number(Number { width: 1, ..*vector }), false)?;
                    (self.moved(pointer, index, element.size), element.into())
                }
                _ => {
                    let index = self.b.function.as_const(index).ok_or("a member is chosen by a constant")?;
                    let (member, offset) = ty.member(index)?;
                    path.is_member = true;
                    self.body.volatile.extend(self.annotations.of(ty.id).is_volatile.then_some(id));
                    let offset = self.b.constant(ir::Type::I64, offset);
                    let start = self.moved(pointer, offset, 1);
                    // A last member of one element stands for as many as were allocated.
                    let is_bounded =
                        matches!(member.kind, Kind::Array(_, length) if length > 1 || ty.member(index + 1).is_ok());
                    match u32::try_from(member.size) {
                        Ok(size) if is_bounded => {
                            (self.b.emit(ir::Op::Member { size }, ir::Type::PTR, &[start]), member)
                        }
                        _ => (start, member),
                    }
                }
            };
            path.indices.extend(claim.map(|claim| (claim, [index, pointer])));
        }
        self.body.claims.set_path(id, path);
        Ok(pointer)
    }

    fn moved(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        if self.b.function.as_const(index) == Some(0) { pointer } else { self.b.offset(pointer, index, stride) }
    }
}

/// The place, for accesses that are not at its start and so have none of its alignment.
fn beyond_start((pointer, access): MemoryOperand) -> MemoryOperand {
    (pointer, Access { align: 1, ..access })
}

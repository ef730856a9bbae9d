//! Constants, and variables outside functions.

use std::rc::Rc;

use ::spirv::Op;

use super::binary::{Id, Instruction};
use super::function::FunctionState;
use super::local_initializer::LocalInitializer;
use super::translator::{Entity, Translator};
use super::types::{Type, TypeData};
use super::{Result, limits};
use crate::ir::{self, Builder, Emit, GlobalId, Linkage, Relocation, Space, Value, Values, eval};

pub enum Constant {
    /// One for each part.
    Parts(Vec<ConstantScalar>),
    /// The members of an aggregate, and how many constants they are made of.
    Members(Vec<Id>, u64),
    Zero,
    Undefined,
}

/// Bits, plus the address of an object if there is one.
#[derive(Clone, Copy, Default)]
pub struct ConstantScalar {
    object: Option<GlobalId>,
    bits: u64,
}

impl Constant {
    fn scalar(bits: u64) -> Constant {
        Constant::Parts(vec![ConstantScalar { object: None, bits }])
    }

    /// The constants that it is made of, with itself. One that is used twice counts twice.
    fn count(&self) -> u64 {
        if let Constant::Members(_, inside) = self { inside.saturating_add(1) } else { 1 }
    }
}

impl Translator<'_> {
    fn constant(&self, id: Id) -> Result<(Type, Rc<Constant>)> {
        match self.entities.get(&id) {
            Some(Entity::Constant(ty, constant)) => Ok((ty.clone(), constant.clone())),
            _ => Err(self.missing(id, "a constant")),
        }
    }

    pub(super) fn integer_constant(&self, id: Id) -> Result<u64> {
        let (ty, constant) = self.constant(id)?;
        match &*constant {
            Constant::Zero => Some(0),
            Constant::Parts(parts) if let [ConstantScalar { object: None, bits }] = parts[..] => Some(bits),
            _ => None,
        }
        .filter(|_| ty.lane().is_ok_and(ir::Type::is_int))
        .ok_or_else(|| format!("%{id} is not an integer constant"))
    }

    pub(super) fn declare_constant(&mut self, instruction: &mut Instruction) -> Result<()> {
        let make: fn(&mut Self, &Type, Id, &mut Instruction) -> Result<Constant> = match instruction.op {
            Op::ConstantTrue | Op::SpecConstantTrue => |_, _, _, _| Ok(Constant::scalar(1)),
            Op::ConstantFalse | Op::SpecConstantFalse => |_, _, _, _| Ok(Constant::scalar(0)),
            Op::Constant | Op::SpecConstant => {
                |_, ty, _, instruction| instruction.literal(ty.bits()?).map(Constant::scalar)
            }
            Op::ConstantNull => |_, _, _, _| Ok(Constant::Zero),
            Op::Undef => |_, _, _, _| Ok(Constant::Undefined),
            Op::ConstantSampler => |_, _, _, instruction| literal_sampler(instruction.words()?),
            Op::ConstantComposite | Op::SpecConstantComposite => Self::composite_constant,
            Op::SpecConstantOp => Self::computed_constant,
            _ => return Err("it is not supported, or does not belong outside a function".into()),
        };
        let (ty, id) = (self.ty(instruction.word()?)?, instruction.word()?);
        let mut constant = make(self, &ty, id, instruction)?;
        let spec_id = self.annotations.of(id).spec_id;
        if let Some(&(_, bits)) = self.specialisations.iter().rfind(|given| Some(given.0) == spec_id) {
            constant = Constant::scalar(if ty.lane()?.is_bool() { (bits != 0).into() } else { bits });
        }
        if matches!(&constant, Constant::Parts(parts) if ty.is_aggregate() || parts.len() != ty.parts().count()) {
            return Err("the constant does not fit its type".into());
        }
        self.define(id, Entity::Constant(ty, Rc::new(constant)))
    }

    fn composite_constant(&mut self, ty: &Type, _: Id, instruction: &mut Instruction) -> Result<Constant> {
        let (mut parts, mut inside) = (Vec::new(), 0);
        for (index, &id) in (0..).zip(instruction.operands) {
            let (given, constant) = self.constant(id)?;
            let fits =
                if ty.is_aggregate() { given.matches(&ty.member(index)?.0) } else { given.parts().eq([ty.lane()?]) };
            if !fits {
                return Err(format!("%{id} has the wrong type"));
            }
            inside = constant.count().saturating_add(inside);
            if !ty.is_aggregate() {
                parts.push(if let Constant::Parts(scalar) = &*constant {
                    scalar[0]
                } else {
                    ConstantScalar::default()
                });
            }
        }
        Ok(if ty.is_aggregate() {
            Constant::Members(instruction.operands.to_vec(), inside)
        } else {
            Constant::Parts(parts)
        })
    }

    /// `OpSpecConstantOp`: the operation is written as in a function, and then evaluated.
    fn computed_constant(&mut self, ty: &Type, id: Id, instruction: &mut Instruction) -> Result<Constant> {
        instruction.op = instruction.choice(Op::from_u32)?;
        let span = self.b.span;
        (self.b, self.body) = (Builder::new(ir::Function::new("", &[], &[])), FunctionState::default());
        let result = self.computation(ty, id, instruction)?;
        self.b.span = span;
        let mut known = rustc_hash::FxHashMap::default();
        let function = &self.b.function;
        // Operands are made before their users.
        for value in function.insts.keys() {
            let args: Option<Vec<ConstantScalar>> =
                function.args(value).iter().map(|arg| known.get(arg).copied()).collect();
            known.extend(args.and_then(|args| self.evaluate(value, &args)).map(|part| (value, part)));
        }
        let parts = result.iter().map(|value| known.get(value).copied()).collect::<Option<_>>();
        parts
            .filter(|_| function.blocks.len() == 1)
            .map(Constant::Parts)
            .ok_or_else(|| format!("Op{:?} gives no constant here", instruction.op))
    }

    fn evaluate(&self, value: Value, args: &[ConstantScalar]) -> Option<ConstantScalar> {
        let function = &self.b.function;
        let (ty, number) = (function.ty(value), |bits| Some(ConstantScalar { object: None, bits }));
        match (function.op(value), args) {
            (ir::Op::Const(bits), _) => number(bits),
            (ir::Op::Undef, _) => number(0),
            (ir::Op::GlobalAddr(global), _) => Some(ConstantScalar { object: Some(global), bits: 0 }),
            (ir::Op::Convert(ir::Convert::Bitcast) | ir::Op::Member { .. }, &[part]) => Some(part),
            (ir::Op::Offset { scale }, &[base, ConstantScalar { object: None, bits }]) => {
                Some(ConstantScalar { bits: base.bits.wrapping_add(bits.wrapping_mul(scale.into())), ..base })
            }
            (ir::Op::Load(access), &[ConstantScalar { object: Some(table), bits }]) => {
                let (table, start) = (&self.module.globals[table], bits.wrapping_add(access.offset as u64));
                let byte =
                    |index: u32| table.bytes.get(start.wrapping_add(index.into()) as usize).copied().unwrap_or(0);
                match table.relocations.iter().find(|relocation| relocation.offset == start) {
                    Some(address) => Some(ConstantScalar { object: Some(address.target), bits: address.addend as u64 }),
                    None => number((0..ty.bytes()).fold(0, |bits, index| bits | u64::from(byte(index)) << (8 * index))),
                }
            }
            (op, _) => {
                let bits: Vec<u64> =
                    args.iter().map(|arg| arg.object.is_none().then_some(arg.bits)).collect::<Option<_>>()?;
                number(eval::evaluate(op, ty, function.ty(*function.args(value).first()?), &bits)?)
            }
        }
    }

    /// The parts of a constant, in the function that is being written.
    pub(super) fn materialize(&mut self, id: Id, ty: &TypeData, constant: &Constant) -> Result<Values> {
        if ty.is_aggregate() {
            let table = match self.tables.get(&id) {
                Some(&table) => table,
                None => self.add_global(id, Space::Constant, ty, Some(id))?,
            };
            self.tables.insert(id, table);
            return Ok(Values::from_slice(&[self.b.global(table)]));
        }
        let part = |(index, ty): (usize, ir::Type)| match constant {
            Constant::Parts(parts)
                if let ConstantScalar { object: Some(object), bits } = parts[index]
                    && ty.bits() == 64 =>
            {
                let start = self.b.global(object);
                let address = if bits == 0 { start } else { self.b.offset(start, bits, 1) };
                self.b.bitcast(address, ty)
            }
            Constant::Parts(parts) => self.b.constant(ty, parts[index].bits),
            Constant::Undefined => self.b.undef(ty),
            Constant::Zero | Constant::Members(..) => self.b.constant(ty, 0),
        };
        Ok(ty.parts().enumerate().map(part).collect())
    }

    pub(super) fn declare_variable(&mut self, instruction: &mut Instruction) -> Result<()> {
        let [ty, id, _] = instruction.words()?;
        let ty = self.ty(ty)?;
        if let Some(built_in) = self.annotations.of(id).built_in.or_else(|| self.imported_built_in(id)) {
            return self.define(id, Entity::BuiltIn(ty, built_in));
        }
        let (space, pointee) = self.pointee(&ty)?;
        if matches!(space, Space::Private | Space::Generic) {
            return Err("a variable outside a function is in global, constant or local memory".into());
        }
        let initializer = instruction.optional();
        let variable = self.add_global(id, space, &pointee, initializer.filter(|_| space != Space::Local))?;
        if let Some(initializer) = initializer.filter(|_| space == Space::Local) {
            self.add_local_initializer(variable, &pointee, initializer)?;
        }
        if let Some(host_variable) = &self.annotations.of(id).host_variable {
            self.module.host_variables.insert(variable, (**host_variable).clone());
        }
        let object = Some(variable);
        self.define(id, Entity::Constant(ty, Rc::new(Constant::Parts(vec![ConstantScalar { object, bits: 0 }]))))
    }

    fn add_local_initializer(&mut self, variable: GlobalId, ty: &TypeData, initializer: Id) -> Result<()> {
        let table = match *self.constant(initializer)?.1 {
            Constant::Undefined => return Ok(()),
            Constant::Zero => None,
            _ => Some(self.add_global(initializer, Space::Constant, ty, Some(initializer))?),
        };
        self.local_initializers.push(LocalInitializer { variable, table });
        Ok(())
    }

    fn add_global(&mut self, id: Id, space: Space, ty: &TypeData, initializer: Option<Id>) -> Result<GlobalId> {
        let mut global = ir::Global {
            name: self.annotations.name(id),
            linkage: if space == Space::Local { Linkage::Internal } else { self.annotations.linkage(id) },
            space,
            size: ty.for_object()?.size,
            align: self.alignment(id, ty)?,
            bytes: Vec::new(),
            relocations: Vec::new(),
            span: self.b.span,
        };
        if let Some(initializer) = initializer {
            self.initializer_parts = self.initializer_parts.saturating_add(self.constant(initializer)?.1.count());
            if self.initializer_parts > limits::INITIALIZER_PARTS {
                return Err(format!("initialisers are beyond the limit of {} constants", limits::INITIALIZER_PARTS));
            }
            self.serialize(initializer, ty, 0, &mut global)?;
        }
        Ok(self.module.globals.push(global))
    }

    fn serialize(&mut self, id: Id, wanted: &TypeData, mut offset: u64, into: &mut ir::Global) -> Result<()> {
        let (ty, constant) = self.constant(id)?;
        match &*constant {
            _ if !ty.matches(wanted) => return Err(format!("%{id} should have the type %{}", wanted.id)),
            Constant::Members(members, _) => {
                for (index, &member) in (0..).zip(members) {
                    let (member_type, at) = ty.member(index)?;
                    self.serialize(member, &member_type, offset + at, into)?;
                }
            }
            Constant::Parts(parts) => {
                for (part, lane) in parts.iter().zip(ty.parts()) {
                    let range = offset as usize..offset as usize + lane.bytes() as usize;
                    if let Some(target) = part.object.filter(|_| lane.bits() == 64) {
                        into.relocations.push(Relocation { offset, target, addend: part.bits as i64 });
                    } else if part.bits != 0 {
                        self.initialized_bytes += range.end.saturating_sub(into.bytes.len());
                        if self.initialized_bytes as u64 > limits::INITIALIZED_BYTES {
                            let limit = limits::INITIALIZED_BYTES >> 20;
                            return Err(format!("initialisers are beyond the limit of {limit} MiB"));
                        }
                        into.bytes.resize(into.bytes.len().max(range.end), 0);
                        into.bytes[range.clone()].copy_from_slice(&part.bits.to_le_bytes()[..range.len()]);
                    }
                    offset = range.end as u64;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn literal_sampler([addressing, normalized, filter]: [u32; 3]) -> Result<Constant> {
    use crate::builtins::image::sampler::*;
    let bits =
        |modes: &[u32], index: u32| modes.get(index as usize).copied().ok_or("it is not a sampler that OpenCL has");
    let addressings = [ADDRESS_NONE, ADDRESS_CLAMP_TO_EDGE, ADDRESS_CLAMP, ADDRESS_REPEAT, ADDRESS_MIRRORED_REPEAT];
    let sampler = bits(&addressings, addressing)?
        | bits(&[0, NORMALIZED_COORDS], normalized)?
        | bits(&[FILTER_NEAREST, FILTER_LINEAR], filter)?;
    Ok(Constant::scalar(sampler.into()))
}

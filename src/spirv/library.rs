//! `OpenCL.std`, and the core instructions that are builtins of OpenCL C under another name.

use ::spirv::{FPRoundingMode, Op, OpenclStd100Op as Std};
use smallvec::smallvec;

use super::Result;
use super::binary::{Id, Instruction};
use super::translator::{Entity, Operand, Translator};
use super::types::{Kind, Type, TypeData};
use crate::builtins::{self, Element, Number, Pointee, Rounding, Ty};
use crate::ir::{self, Emit, Value, Values};

/// An argument of a builtin.
pub type BuiltinArgument = (Ty, Values);

const VECTOR_LOADS: &[Std] = &[Std::vloadn, Std::vload_half, Std::vload_halfn, Std::vloada_halfn];
const VECTOR_STORES: &[Std] = &[
    Std::vstoren,
    Std::vstore_half,
    Std::vstore_half_r,
    Std::vstore_halfn,
    Std::vstore_halfn_r,
    Std::vstorea_halfn,
    Std::vstorea_halfn_r,
];

pub fn with_sign(number: Number, signed: bool) -> Number {
    let lane = number.element.ir();
    Number { element: if lane.is_int() { Element::integer(lane.bits(), signed) } else { number.element }, ..number }
}

/// The name in OpenCL C, and whether integers count as signed.
fn plain_name(op: Std) -> (String, bool) {
    let name = format!("{op:?}");
    match op {
        Std::fclamp => ("clamp".into(), true),
        Std::fmax_common => ("max".into(), true),
        Std::fmin_common => ("min".into(), true),
        Std::nan | Std::shuffle | Std::shuffle2 => (name, false),
        // The instruction set spells a sign where OpenCL C has it in the type.
        _ if let Some((sign @ ("s" | "u"), name)) = name.split_once('_') => (name.into(), sign == "s"),
        _ => (name, true),
    }
}

impl Translator<'_> {
    pub(super) fn library_operation(
        &mut self,
        ty: &Type,
        _: Id,
        instruction: &mut Instruction,
    ) -> Result<Option<Values>> {
        let name = match instruction.op {
            Op::ExtInst => return self.extended_instruction(ty, instruction).map(Some),
            Op::FRem => "fmod",
            Op::Dot => "dot",
            Op::IsNan => "isnan",
            Op::IsInf => "isinf",
            Op::IsFinite => "isfinite",
            Op::IsNormal => "isnormal",
            Op::SignBitSet => "signbit",
            Op::BitCount => "popcount",
            Op::BitReverse => "bit_reverse",
            Op::BitFieldInsert => "bitfield_insert",
            Op::BitFieldSExtract => "bitfield_extract_signed",
            Op::BitFieldUExtract => "bitfield_extract_unsigned",
            _ => return Ok(None),
        };
        let arguments = self.arguments(instruction.operands, false)?;
        self.call_for(ty, name, &arguments).map(Some)
    }

    fn extended_instruction(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Values> {
        let set = instruction.word()?;
        let Some(Entity::Library) = self.entities.get(&set) else {
            return Err(self.missing(set, "an instruction set"));
        };
        let op = instruction.choice(Std::from_u32)?;
        self.library_function(ty, op, instruction)
    }

    /// `instruction` has its operands.
    pub(super) fn library_function(&mut self, ty: &TypeData, op: Std, instruction: &mut Instruction) -> Result<Values> {
        let (name, signed) = plain_name(op);
        if VECTOR_LOADS.contains(&op) || VECTOR_STORES.contains(&op) {
            return self.vector_access(ty, &name, VECTOR_LOADS.contains(&op), instruction);
        }
        let mut arguments = self.arguments(instruction.operands, signed)?;
        if let (Std::s_upsample, [_, (Ty::Number(low), _)]) = (op, &mut arguments[..]) {
            *low = with_sign(*low, false);
        }
        if op == Std::prefetch {
            return Ok(Values::new());
        }
        self.call_for(ty, &name, &arguments)
    }

    /// `vloadn`, `vstore_halfn_r` and their kin, which have in an operand what OpenCL C has in the name.
    fn vector_access(
        &mut self,
        ty: &TypeData,
        name: &str,
        is_load: bool,
        instruction: &mut Instruction,
    ) -> Result<Values> {
        let ids = instruction.operands.split_off(..if is_load { 2 } else { 3 }).ok_or("it has too few operands")?;
        let arguments = self.arguments(ids, false)?;
        let width = if is_load { ty.parts().count() } else { arguments[0].1.len() };
        let (stem, rounding) = match name.strip_suffix("_r") {
            Some(stem) => (stem, format!("_{:?}", instruction.choice(FPRoundingMode::from_u32)?).to_lowercase()),
            None => (name, String::new()),
        };
        let width = if width == 1 { String::new() } else { width.to_string() };
        self.call_for(ty, &format!("{}{width}{rounding}", stem.trim_end_matches('n')), &arguments)
    }

    pub(super) fn arguments(&mut self, ids: &[Id], signed: bool) -> Result<Vec<BuiltinArgument>> {
        ids.iter().map(|&id| self.value(id).and_then(|value| self.argument_of(value, signed))).collect()
    }

    pub(super) fn argument_of(&self, value: Operand, signed: bool) -> Result<BuiltinArgument> {
        let ty = match value.ty.kind {
            Kind::Number(number) => Ty::Number(with_sign(number, signed)),
            Kind::Pointer(space, pointee) => {
                let to = match self.ty(pointee)?.kind {
                    Kind::Number(number) => Pointee::Number(with_sign(number, signed)),
                    Kind::Event => Pointee::Event,
                    _ => Pointee::Other,
                };
                Ty::Pointer { to, space, is_const: false }
            }
            Kind::Image(shape, access) => Ty::Image { shape, access },
            Kind::Sampler => Ty::Sampler,
            Kind::Event => Ty::Event,
            _ => return Err(format!("it cannot take the type %{}", value.ty.id)),
        };
        Ok((ty, value.parts))
    }

    /// A constant `uint`.
    pub(super) fn number_argument(&mut self, number: u32) -> BuiltinArgument {
        (Ty::Number(Number { element: Element::UInt, width: 1 }), smallvec![self.b.number(ir::Type::I32, number)])
    }

    /// Calls a builtin by its name in OpenCL C.
    pub(super) fn call(&mut self, name: &str, arguments: &[BuiltinArgument]) -> Result<Values> {
        let types: Vec<Ty> = arguments.iter().map(|argument| argument.0).collect();
        let overload = builtins::resolve(name, &types, self.dialect())?;
        let mut converted = Vec::with_capacity(arguments.len());
        for ((ty, parts), &parameter) in arguments.iter().zip(&overload.params) {
            converted.push(match (*ty, parameter) {
                (Ty::Number(from), Ty::Number(to))
                    if parts.iter().all(|&part| self.b.ty(part) == from.element.ir()) =>
                {
                    let convert = |&part: &Value| {
                        builtins::convert(&mut self.b, part, from.element, to.element, false, Rounding::Default)
                    };
                    parts.iter().cycle().take(to.width.into()).map(convert).collect()
                }
                (Ty::Number(_), _) => return Err(format!("'{name}' cannot take {ty} for {parameter}")),
                _ => parts.clone(),
            });
        }
        let results = overload.emit(&mut self.module, &mut self.b, &converted);
        if self.options.marks_hazards {
            overload.mark_hazard(&mut self.b, &results, &converted);
        }
        Ok(results)
    }

    pub(super) fn call_for(&mut self, result: &TypeData, name: &str, arguments: &[BuiltinArgument]) -> Result<Values> {
        let parts = self.call(name, arguments)?;
        self.fit(&parts, result)
    }

    /// Brings integers to the size that a result has, or to `bool`.
    pub(super) fn fit(&mut self, parts: &[Value], ty: &TypeData) -> Result<Values> {
        if parts.len() != ty.parts().count() || ty.is_aggregate() {
            return Err(format!("its result cannot have the type %{}", ty.id));
        }
        let fit = |(&part, to): (&Value, ir::Type)| match self.b.ty(part) {
            from if from == to => Ok(part),
            from if from.is_int() && to.is_int() => Ok(self.b.resize(part, to, false)),
            from if from.is_int() && to.is_bool() => Ok(self.b.unequal(part, 0)),
            _ => Err(format!("its result cannot have the type %{}", ty.id)),
        };
        parts.iter().zip(ty.parts()).map(fit).collect()
    }
}

//! Types, laid out as OpenCL C lays them out.

use std::rc::Rc;

use ::spirv::{AccessQualifier, Dim, Op, StorageClass};

use super::binary::{Id, Instruction};
use super::translator::{Entity, Translator};
use super::{Result, limits};
use crate::builtins::{Element, Number};
use crate::ir::{self, ImageAccess, ImageShape, Space};

pub type Type = Rc<TypeData>;

pub struct TypeData {
    pub id: Id,
    pub kind: Kind,
    pub size: u64,
    pub align: u32,
    /// No fewer than the steps that `for_each_leaf` takes.
    pub leaves: u64,
    /// Of an integer that has fewer bits than the number that holds it.
    pub narrow_bits: Option<u32>,
    depth: u32,
}

pub enum Kind {
    /// `void`, or an opaque type: it has no values.
    Void,
    /// Integers count as unsigned.
    Number(Number),
    /// What it points to may be declared later, so that is an id.
    Pointer(Space, Id),
    Array(Type, u64),
    /// The members and their offsets.
    Struct(Vec<(Type, u64)>),
    /// The result and the parameters.
    Function(Type, Vec<Type>),
    Image(ImageShape, ImageAccess),
    Sampler,
    /// Its values are those of an image and of a sampler.
    SampledImage(Type),
    Event,
    /// A pipe or a queue, which a kernel may take, or else a reservation or a device event.
    Handle(Option<ir::Handle>),
}

pub fn space(class: StorageClass) -> Result<Space> {
    Ok(match class {
        StorageClass::Function | StorageClass::Input => Space::Private,
        StorageClass::CrossWorkgroup => Space::Global,
        StorageClass::UniformConstant => Space::Constant,
        StorageClass::Workgroup => Space::Local,
        StorageClass::Generic => Space::Generic,
        _ => return Err(format!("OpenCL has no storage class {class:?}")),
    })
}

impl TypeData {
    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Struct(_))
    }

    /// The types of the IR values that hold one of its values. That of an aggregate is a pointer to its bytes.
    pub fn parts(&self) -> impl Iterator<Item = ir::Type> + use<> {
        let (ty, count) = match self.kind {
            Kind::Void | Kind::Function(..) => (ir::Type::VOID, 0),
            Kind::Number(number) => (number.element.ir(), number.width.into()),
            Kind::Pointer(..) | Kind::Array(..) | Kind::Struct(_) | Kind::Image(..) | Kind::SampledImage(_) => {
                (ir::Type::PTR, 1)
            }
            Kind::Sampler => (ir::Type::I32, 1),
            Kind::Event | Kind::Handle(_) => (ir::Type::I64, 1),
        };
        std::iter::repeat_n(ty, count).chain(matches!(self.kind, Kind::SampledImage(_)).then_some(ir::Type::I32))
    }

    /// The type of each component of a scalar, a vector or a pointer.
    pub fn lane(&self) -> Result<ir::Type> {
        match self.kind {
            Kind::Number(number) => Ok(number.element.ir()),
            Kind::Pointer(..) => Ok(ir::Type::PTR),
            // To LLVM they are pointers, which it casts.
            Kind::Handle(_) => Ok(ir::Type::I64),
            _ => Err(format!("%{} is not the type of a number or of a pointer", self.id)),
        }
    }

    /// Those of a component that count.
    pub fn bits(&self) -> Result<u32> {
        self.lane().map(|lane| self.narrow_bits.unwrap_or(lane.bits()))
    }

    pub fn number(&self) -> Result<Number> {
        if let Kind::Number(number) = self.kind {
            Ok(number)
        } else {
            Err(format!("%{} is not a scalar or a vector type", self.id))
        }
    }

    /// Whether a value of the one type can stand for one of the other.
    pub fn matches(&self, other: &TypeData) -> bool {
        self.id == other.id
            || self.is_aggregate() == other.is_aggregate() && self.size == other.size && self.parts().eq(other.parts())
    }

    /// The type and the offset of a member or an element.
    pub fn member(&self, index: u64) -> Result<(Type, u64)> {
        let member = match &self.kind {
            Kind::Array(element, length) if index < *length => Some((element.clone(), index * element.size)),
            Kind::Struct(members) => members.get(index as usize).cloned(),
            _ => None,
        };
        member.ok_or_else(|| format!("the type %{} has no member {index}", self.id))
    }

    /// Visits its scalars in order, each with its offset and its type in memory.
    pub fn for_each_leaf(&self, mut offset: u64, visit: &mut impl FnMut(u64, ir::Type)) {
        match &self.kind {
            Kind::Array(element, length) => {
                (0..*length).for_each(|index| element.for_each_leaf(offset + index * element.size, visit))
            }
            Kind::Struct(members) => members.iter().for_each(|(member, at)| member.for_each_leaf(offset + at, visit)),
            _ => self.parts().for_each(|part| {
                visit(offset, if part.is_bool() { ir::Type::I8 } else { part });
                offset += u64::from(part.bytes());
            }),
        }
    }

    /// The type itself, if an object of it is within the limit.
    pub fn for_object(&self) -> Result<&TypeData> {
        match self.size <= limits::OBJECT_BYTES {
            true => Ok(self),
            false => Err(format!(
                "an object of {} bytes is beyond the limit of {} GiB",
                self.size,
                limits::OBJECT_BYTES >> 30
            )),
        }
    }
}

impl Translator<'_> {
    pub(super) fn ty(&self, id: Id) -> Result<Type> {
        if let Some(Entity::Type(ty)) = self.entities.get(&id) {
            Ok(ty.clone())
        } else {
            Err(self.missing(id, "a type"))
        }
    }

    /// Where a pointer type points, and to what.
    pub(super) fn pointee(&self, pointer: &TypeData) -> Result<(Space, Type)> {
        match pointer.kind {
            Kind::Pointer(space, pointee) => Ok((space, self.ty(pointee)?)),
            _ => Err(format!("%{} is not a pointer type", pointer.id)),
        }
    }

    pub(super) fn declare_type(&mut self, instruction: &mut Instruction) -> Result<()> {
        let id = instruction.word()?;
        let scalar = |element| Kind::Number(Number { element, width: 1 });
        let mut narrow_bits = None;
        let kind = match instruction.op {
            Op::TypeVoid | Op::TypeOpaque => Kind::Void,
            Op::TypeBool => scalar(Element::Bool),
            Op::TypeInt | Op::TypeFloat => scalar(match (instruction.op, instruction.word()?) {
                (Op::TypeInt, bits @ (8 | 16 | 32 | 64)) => Element::integer(bits, false),
                (Op::TypeInt, bits @ 1..64) if self.has_narrow_integers => {
                    narrow_bits = Some(bits);
                    Element::integer(bits.next_power_of_two().max(8), false)
                }
                (Op::TypeFloat, _) if !instruction.operands.is_empty() => {
                    return Err("OpenCL has no such encoding of numbers".into());
                }
                (Op::TypeFloat, 16) => Element::Half,
                (Op::TypeFloat, 32) => Element::Float,
                (Op::TypeFloat, 64) => Element::Double,
                (_, bits) => return Err(format!("OpenCL has no such number of {bits} bits")),
            }),
            Op::TypeVector if self.ty({ *instruction }.word()?)?.narrow_bits.is_some() => {
                return Err("a component has 8, 16, 32 or 64 bits".into());
            }
            Op::TypeVector => match (self.ty(instruction.word()?)?.number()?, instruction.word()?) {
                (Number { element, width: 1 }, width @ (2 | 3 | 4 | 8 | 16)) => {
                    Kind::Number(Number { element, width: width as u8 })
                }
                _ => return Err("a vector has 2, 3, 4, 8 or 16 scalars".into()),
            },
            Op::TypeForwardPointer => Kind::Pointer(space(instruction.choice(StorageClass::from_u32)?)?, id),
            Op::TypePointer => Kind::Pointer(space(instruction.choice(StorageClass::from_u32)?)?, instruction.word()?),
            Op::TypeArray => Kind::Array(self.ty(instruction.word()?)?, self.integer_constant(instruction.word()?)?),
            Op::TypeStruct => Kind::Struct(
                instruction.operands.iter().map(|&member| Ok((self.ty(member)?, 0))).collect::<Result<_>>()?,
            ),
            Op::TypeFunction => {
                let result = self.ty(instruction.word()?)?;
                Kind::Function(
                    result,
                    instruction.operands.iter().map(|&parameter| self.ty(parameter)).collect::<Result<_>>()?,
                )
            }
            Op::TypeImage => image(instruction)?,
            Op::TypeSampler => Kind::Sampler,
            Op::TypeSampledImage => Kind::SampledImage(self.ty(instruction.word()?)?),
            Op::TypePipe => Kind::Handle(Some(match instruction.choice(AccessQualifier::from_u32)? {
                AccessQualifier::ReadOnly => ir::Handle::ReadPipe,
                AccessQualifier::WriteOnly => ir::Handle::WritePipe,
                AccessQualifier::ReadWrite => return Err("a pipe is either read or written".into()),
            })),
            Op::TypeQueue => Kind::Handle(Some(ir::Handle::Queue)),
            Op::TypeReserveId | Op::TypeDeviceEvent => Kind::Handle(None),
            _ => Kind::Event,
        };
        let ty = Rc::new(TypeData { narrow_bits, ..lay_out(id, kind, self.annotations.of(id).is_packed)? });
        // The declaration of a pointer takes the place of its forward declaration, which points to itself.
        if self.ty(id).is_ok_and(
            |earlier| matches!((&earlier.kind, &ty.kind), (&Kind::Pointer(_, to), Kind::Pointer(..)) if to == id),
        ) {
            self.entities.remove(&id);
        }
        self.define(id, Entity::Type(ty))
    }
}

fn image(instruction: &mut Instruction) -> Result<Kind> {
    instruction.word()?;
    let (dim, [depth, arrayed, multisampled, _, _]) = (instruction.choice(Dim::from_u32)?, instruction.words()?);
    let shape = match (dim, depth == 1, arrayed == 1) {
        _ if multisampled != 0 => return Err("multisampled images are not supported".into()),
        (Dim::Dim1D, false, false) => ImageShape::D1,
        (Dim::Dim1D, false, true) => ImageShape::D1Array,
        (Dim::DimBuffer, false, false) => ImageShape::D1Buffer,
        (Dim::Dim2D, false, false) => ImageShape::D2,
        (Dim::Dim2D, false, true) => ImageShape::D2Array,
        (Dim::Dim2D, true, false) => ImageShape::D2Depth,
        (Dim::Dim2D, true, true) => ImageShape::D2ArrayDepth,
        (Dim::Dim3D, false, false) => ImageShape::D3,
        _ => return Err("OpenCL has no image of this shape".into()),
    };
    let access = match instruction.optional().and_then(AccessQualifier::from_u32) {
        Some(AccessQualifier::WriteOnly) => ImageAccess::WriteOnly,
        Some(AccessQualifier::ReadWrite) => ImageAccess::ReadWrite,
        Some(AccessQualifier::ReadOnly) | None => ImageAccess::ReadOnly,
    };
    Ok(Kind::Image(shape, access))
}

pub fn lay_out(id: Id, kind: Kind, is_packed: bool) -> Result<TypeData> {
    let mut ty = TypeData { id, kind, size: 0, align: 1, leaves: 0, narrow_bits: None, depth: 0 };
    match &mut ty.kind {
        Kind::Array(element, length) => {
            (ty.size, ty.leaves) = (element.size.saturating_mul(*length), element.leaves.saturating_mul(*length));
            (ty.align, ty.depth) = (element.align, element.depth + 1);
        }
        Kind::Struct(members) => {
            for (member, offset) in members {
                let align = if is_packed { 1 } else { member.align };
                *offset = ty.size.next_multiple_of(align.into());
                (ty.size, ty.leaves) = (*offset + member.size, ty.leaves.saturating_add(member.leaves));
                (ty.align, ty.depth) = (ty.align.max(align), ty.depth.max(member.depth + 1));
            }
            ty.size = ty.size.next_multiple_of(ty.align.into());
        }
        Kind::Function(result, parameters) => {
            ty.depth = 1 + parameters.iter().fold(result.depth, |depth, ty| depth.max(ty.depth))
        }
        Kind::SampledImage(image) if !matches!(image.kind, Kind::Image(..)) => {
            return Err("it takes an image type".into());
        }
        Kind::Void => {}
        _ => {
            ty.align = ty.parts().map(ir::Type::bytes).sum::<u32>().next_power_of_two();
            (ty.size, ty.leaves) = (ty.align.into(), ty.parts().count() as u64);
        }
    }
    match ty {
        _ if ty.size > limits::TYPE_BYTES => {
            Err(format!("the type is beyond the limit of {} TiB", limits::TYPE_BYTES >> 40))
        }
        _ if ty.depth > limits::TYPE_DEPTH => {
            Err(format!("types are nested beyond the limit of {}", limits::TYPE_DEPTH))
        }
        _ => Ok(TypeData { leaves: ty.leaves.max(1), ..ty }),
    }
}

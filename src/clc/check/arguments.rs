//! The parameters of kernels: which types they may have, and what the host is told about them.

use rustc_hash::FxHashSet;

use super::TypeChecker;
use crate::builtins::Element;
use crate::clc::dialect::Form;
use crate::clc::syntax::{BaseType, Derivation, Tagged, TypeName};
use crate::clc::token::Loc;
use crate::clc::types::{Handle, Qualified, Type};
use crate::ir::{self, ArgKind, ImageAccess, KernelArg, Space};

/// The types of all that an aggregate holds and that is no aggregate itself.
fn innermost_members(whole: Qualified<'_>) -> Vec<Qualified<'_>> {
    let (mut members, mut pending, mut seen) = (Vec::new(), vec![whole], FxHashSet::default());
    while let Some(part) = pending.pop() {
        match part.ty {
            Type::Array(array) => pending.push(array.element),
            Type::Record(record) if seen.insert(std::ptr::from_ref(record)) => {
                pending.extend(record.fields().iter().map(|field| field.ty));
            }
            Type::Record(_) => {}
            _ => members.push(part),
        }
    }
    members
}

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn kernel_argument(&mut self, written: &TypeName<'a>, parameter: Qualified<'a>) -> Option<KernelArg> {
        let (ty, at) = (parameter.ty, written.declarator.at);
        self.review_argument(parameter, at);
        let kind = match ty {
            Type::Pointer(pointee) if matches!(pointee.space(), Space::Private | Space::Generic) => {
                Err("a pointer that a kernel takes must point to global, constant or local memory".into())
            }
            Type::Pointer(Qualified { ty: Type::Pointer(_), .. })
                if self.options.standard.is_some_and(|version| version < 200) =>
            {
                Err("a kernel can take a pointer to a pointer from OpenCL C 2.0 on".into())
            }
            Type::Pointer(pointee) => Ok(ArgKind::Pointer(pointee.space())),
            Type::Number(number) if number.element != Element::Bool => {
                Ok(ArgKind::Numbers { ty: number.element.ir(), count: number.width })
            }
            Type::Int128(_) => Ok(ArgKind::Numbers { ty: Element::ULong.ir(), count: 2 }),
            Type::Record(_) => Ok(ArgKind::Aggregate { size: ty.stride(), align: parameter.align() }),
            Type::Image(shape, access) => Ok(ArgKind::Image { shape, access }),
            Type::Sampler => Ok(ArgKind::Sampler),
            Type::Pipe(..) | Type::Handle(Handle::Queue) => Ok(ArgKind::Numbers { ty: Element::ULong.ir(), count: 1 }),
            _ => Err(format!("a kernel cannot take '{ty}'")),
        };
        let kind = kind.map_err(|fault| self.reject(at, &[ty], fault)).ok()?;
        let pointee = if let Type::Pointer(pointee) = ty { Some(pointee) } else { None };
        Some(KernelArg {
            name: written.declarator.name.map_or("", |name| self.text(name.symbol)).into(),
            type_name: self.argument_type_name(written, ty),
            kind,
            is_const: pointee.is_some_and(Qualified::is_read_only),
            is_restrict: pointee.is_some() && parameter.qualifiers.is_restrict,
            is_volatile: pointee.is_some_and(|pointee| pointee.qualifiers.is_volatile),
            handle: match ty {
                Type::Pipe(_, ImageAccess::ReadOnly) => Some(ir::Handle::ReadPipe),
                Type::Pipe(..) => Some(ir::Handle::WritePipe),
                _ => matches!(ty, Type::Handle(_)).then_some(ir::Handle::Queue),
            },
        })
    }

    /// What the host cannot lay out for every device.
    fn review_argument(&mut self, parameter: Qualified<'a>, at: Loc) {
        self.log.meet_if(parameter.is_pointer_sized, at, Form::SizeArgument);
        match parameter.ty {
            Type::Pointer(Qualified { ty: Type::Pointer(_), .. }) if self.is_modern() => {
                self.log.meet(at, Form::IndirectArgument)
            }
            Type::Pointer(Qualified { ty: Type::Pointer(_), .. }) => self.log.meet(at, Form::EarlyIndirectArgument),
            Type::Record(_) if self.log.watches(Form::SizeArgument) || self.log.watches(Form::PointerInArgument) => {
                let members = innermost_members(parameter);
                let varies = |member: &Qualified| {
                    member.is_pointer_sized
                        || member.ty == Type::BOOL
                        || member.ty == Type::scalar(Element::Half) && !self.pragmas.half.at(at)
                };
                self.log.meet_if(members.iter().any(varies), at, Form::SizeArgument);
                let has_pointer = members.iter().any(|member| matches!(member.ty, Type::Pointer(_)));
                self.log.meet_if(has_pointer, at, Form::PointerInArgument);
            }
            _ => {}
        }
    }

    /// The type as it is written, with no qualifiers and with `uint` for `unsigned int`.
    fn argument_type_name(&self, written: &TypeName<'a>, ty: Type<'a>) -> String {
        let mut suffix = String::new();
        let mut inner = if let Type::Pipe(packet, _) = ty { packet.ty } else { ty };
        for derivation in written.declarator.derivations.iter().rev() {
            match (derivation, inner) {
                (Derivation::Pointer(_) | Derivation::Array(..), Type::Pointer(pointee)) => {
                    suffix.insert(0, '*');
                    inner = pointee.ty;
                }
                (_, Type::Array(array)) => {
                    suffix.insert_str(0, &format!("[{}]", array.length.unwrap_or(0)));
                    inner = array.element.ty;
                }
                _ => {}
            }
        }
        let base = match (written.specifiers.base, inner) {
            (_, Type::Image(shape, _)) => shape.type_name().into(),
            (_, Type::Pointer(pointee)) => format!("{}*", pointee.ty),
            (BaseType::Named(name), _) => self.text(name.symbol).into(),
            (BaseType::Enum(Tagged { tag: Some(tag), .. }), _) => format!("enum {}", self.text(tag.symbol)),
            _ => inner.to_string(),
        };
        base + &suffix
    }
}

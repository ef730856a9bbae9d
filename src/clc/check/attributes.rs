//! The operands of attributes.

use super::Checker;
use crate::builtins::Number;
use crate::clc::extensions::AttributeKind;
use crate::clc::limits;
use crate::clc::syntax::{Attribute, TypeName, TypeOrExpr};
use crate::clc::tree::Kernel;
use crate::clc::types::Type;
use crate::ir::SUB_GROUP_SIZES;

impl<'a> TypeName<'a> {
    pub(super) fn attributes(&self) -> impl Iterator<Item = &'a Attribute<'a>> + use<'a> {
        self.specifiers.attributes.iter().chain(self.declarator.attributes)
    }

    pub(super) fn has(&self, kind: AttributeKind) -> bool {
        self.attributes().any(|attribute| attribute.kind == kind)
    }
}

impl<'a> Checker<'a, '_> {
    /// The operands, which must be `N` positive integers.
    fn numbers<const N: usize>(&mut self, attribute: &Attribute<'a>) -> Option<[u64; N]> {
        let mut numbers = Vec::new();
        for argument in attribute.arguments {
            numbers.push(match argument {
                TypeOrExpr::Expr(number) => u64::try_from(self.integer_constant(number)?).unwrap_or(0),
                TypeOrExpr::Type(_) => 0,
            });
        }
        let numbers = <[u64; N]>::try_from(numbers).ok().filter(|numbers| !numbers.contains(&0));
        if numbers.is_none() {
            let wanted = if N == 1 { "a positive integer".into() } else { format!("{N} positive integers") };
            self.log.error(attribute.name.at, format!("'{}' takes {wanted}", self.text(attribute.name.symbol)));
        }
        numbers
    }

    /// The greatest alignment that the attributes ask for.
    pub(super) fn alignment(&mut self, attributes: impl Iterator<Item = &'a Attribute<'a>>) -> Option<u32> {
        let asked = |attribute: &Attribute<'a>| match attribute.arguments {
            [] => Some(16),
            [TypeOrExpr::Type(ty)] => Some(self.type_name(ty).align()),
            _ => match self.numbers(attribute)? {
                [bytes] if bytes.is_power_of_two() && bytes <= limits::ALIGNMENT => Some(bytes as u32),
                _ => {
                    let message = format!("an alignment is a power of two, up to the limit of {}", limits::ALIGNMENT);
                    self.log.error(attribute.name.at, message);
                    None
                }
            },
        };
        attributes.filter(|attribute| attribute.kind == AttributeKind::Aligned).filter_map(asked).max()
    }

    /// Applies `ext_vector_type` or `vector_size`.
    pub(super) fn vector_type(&mut self, element: Type<'a>, attribute: &Attribute<'a>) -> Type<'a> {
        let unit = if attribute.kind == AttributeKind::VectorSize { element.stride() } else { 1 };
        let width = |[given]: [u64; 1]| given.checked_div(unit).filter(|width| width * unit == given).unwrap_or(0);
        match (element, self.numbers(attribute).map(width)) {
            (Type::Number(Number { element, width: 1 }), Some(width @ (2 | 3 | 4 | 8 | 16)))
                if !element.ir().is_bool() =>
            {
                Type::vector(element, width as u8)
            }
            (_, None) => Type::Error,
            _ => self.reject(attribute.name.at, &[element], "a vector has 2, 3, 4, 8 or 16 numbers".into()).ty,
        }
    }

    /// Records an attribute if it is one of a kernel's. There is no kernel for an ordinary function.
    pub(super) fn kernel_attribute(&mut self, attribute: &Attribute<'a>, kernel: Option<&mut Kernel>) -> Option<()> {
        use AttributeKind::{GroupSizeHint, RequiredGroupSize, RequiredSubGroupSize, VectorTypeHint};
        let (name, at) = (self.text(attribute.name.symbol), attribute.name.at);
        let kernel = match (attribute.kind, kernel) {
            (RequiredGroupSize | GroupSizeHint | RequiredSubGroupSize | VectorTypeHint, Some(kernel)) => kernel,
            (RequiredGroupSize | GroupSizeHint | RequiredSubGroupSize | VectorTypeHint, None) => {
                self.log.warning(at, format!("'{name}' is ignored, because this function is not a kernel"));
                return None;
            }
            _ => return None,
        };
        let operands = match (attribute.kind, attribute.arguments) {
            (VectorTypeHint, [TypeOrExpr::Type(ty)]) => self.type_name(ty).ty.to_string(),
            (VectorTypeHint, _) => {
                self.log.error(at, format!("'{name}' takes a type"));
                return None;
            }
            (RequiredSubGroupSize, _) => {
                let [size] = self.numbers(attribute)?;
                if !SUB_GROUP_SIZES.map(u64::from).contains(&size) {
                    self.log.error(at, format!("the size of a sub-group is one of {SUB_GROUP_SIZES:?}"));
                }
                kernel.required_sub_group_size = Some(size as u32);
                size.to_string()
            }
            _ => {
                let size @ [x, y, z] = self.numbers(attribute)?;
                kernel.required_group_size =
                    (attribute.kind == RequiredGroupSize).then_some(size).or(kernel.required_group_size);
                format!("{x},{y},{z}")
            }
        };
        let text = format!("{name}({operands})");
        (!kernel.attributes.contains(&text)).then(|| kernel.attributes.push(text))
    }
}

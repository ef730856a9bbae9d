//! The operands of attributes.

use super::TypeChecker;
use crate::builtins::{Element, Number};
use crate::clc::dialect::Form;
use crate::clc::extensions::{AttributeKind, without_underscores};
use crate::clc::integer::Int128;
use crate::clc::limits;
use crate::clc::syntax::{Attribute, Expr, ExprKind, Name, TypeOrExpr};
use crate::clc::tree::Kernel;
use crate::clc::types::Type;
use crate::ir::SUB_GROUP_SIZES;

/// What attributes ask for. Their operands are checked once, however many declarators share them.
#[derive(Clone, Copy, Default)]
pub struct AttributeSet<'a> {
    /// A bit for each kind that is among them.
    kinds: u16,
    /// The greatest of those asked for.
    pub alignment: Option<u32>,
    /// `ext_vector_type` or `vector_size`, with its operand if that is valid.
    vector: Option<(&'a Attribute<'a>, Option<u64>)>,
    mode: Option<&'a Attribute<'a>>,
    /// The last of each name.
    of_kernel: &'a [KernelAttributes<'a>],
}

#[derive(Clone, Copy)]
struct KernelAttributes<'a> {
    name: Name,
    /// As the host is told it.
    text: &'a str,
    group_size: Option<[u64; 3]>,
    sub_group_size: Option<u32>,
}

impl AttributeSet<'_> {
    pub fn has(&self, kind: AttributeKind) -> bool {
        self.kinds & (1 << kind as u16) != 0
    }
}

impl<'a> TypeChecker<'a, '_> {
    /// Adds what these attributes ask for.
    pub(super) fn requests(
        &mut self,
        mut requests: AttributeSet<'a>,
        attributes: &'a [Attribute<'a>],
    ) -> AttributeSet<'a> {
        use AttributeKind::{Aligned, GroupSizeHint, RequiredGroupSize, RequiredSubGroupSize, VectorTypeHint};
        for attribute in attributes {
            requests.kinds |= 1 << attribute.kind as u16;
            match attribute.kind {
                Aligned => requests.alignment = requests.alignment.max(self.alignment(attribute)),
                RequiredGroupSize | GroupSizeHint | RequiredSubGroupSize | VectorTypeHint => {
                    let Some(new) = self.kernel_request(attribute) else { continue };
                    let others = requests.of_kernel.iter().copied().filter(|old| old.name.symbol != new.name.symbol);
                    requests.of_kernel = self.arena.alloc_slice_copy(&others.chain([new]).collect::<Vec<_>>());
                }
                AttributeKind::Mode if self.options.is_legacy => {
                    self.log.warning(
                        attribute.name.at,
                        format!("the attribute '{}' is not supported", self.text(attribute.name.symbol)),
                    );
                }
                AttributeKind::Mode => requests.mode = Some(attribute),
                kind if kind.makes_vector() && requests.vector.is_none() => {
                    requests.vector = Some((attribute, self.numbers(attribute).map(|[given]| given)));
                }
                _ => {}
            }
        }
        requests
    }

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

    fn alignment(&mut self, attribute: &Attribute<'a>) -> Option<u32> {
        match attribute.arguments {
            [] => Some(16),
            &[ty @ TypeOrExpr::Type(_)] => Some(self.type_of(ty, attribute.name.at).align()),
            _ => match self.numbers(attribute)? {
                [bytes] if bytes.is_power_of_two() && bytes <= limits::ALIGNMENT => Some(bytes as u32),
                _ => {
                    let message = format!("an alignment is a power of two, up to the limit of {}", limits::ALIGNMENT);
                    self.log.error(attribute.name.at, message);
                    None
                }
            },
        }
    }

    /// Applies `mode`, if there is one: the type of the same kind and sign that has the size which it names.
    pub(super) fn resized_type(&mut self, ty: Type<'a>, requests: &AttributeSet<'a>) -> Type<'a> {
        let Some(attribute) = requests.mode else { return ty };
        let mode = match attribute.arguments {
            &[TypeOrExpr::Expr(&Expr { kind: ExprKind::Name(mode), .. })] => without_underscores(self.text(mode)),
            _ => "",
        };
        let is_real = ty.is_scalar_number() && !ty.is_integer();
        let (bits, is_signed) = match (mode, ty.format().map(|format| format.is_signed)) {
            ("QI" | "byte", Some(is_signed)) => (8, is_signed),
            ("HI", Some(is_signed)) => (16, is_signed),
            ("SI", Some(is_signed)) => (32, is_signed),
            ("DI" | "word" | "pointer", Some(is_signed)) => (64, is_signed),
            ("TI", Some(is_signed)) => return Type::Int128(Int128::extended(is_signed)),
            ("SF", _) if is_real => return Type::scalar(Element::Float),
            ("DF", _) if is_real && self.options.has("cl_khr_fp64") => return Type::scalar(Element::Double),
            _ => return self.reject(attribute.name.at, &[ty], format!("this mode of '{ty}' is not supported")).ty,
        };
        Type::scalar(Element::integer(bits, is_signed))
    }

    /// Applies `ext_vector_type` or `vector_size`, if there is one.
    pub(super) fn vector_type(&mut self, element: Type<'a>, requests: &AttributeSet<'a>) -> Type<'a> {
        let Some((attribute, given)) = requests.vector else { return element };
        let unit = if attribute.kind == AttributeKind::VectorSize { element.stride() } else { 1 };
        let width = |given: u64| given.checked_div(unit).filter(|width| width * unit == given).unwrap_or(0);
        match (element, given.map(width)) {
            (Type::Number(Number { element, width: 1 }), Some(width @ (2 | 3 | 4 | 8 | 16)))
                if !element.ir().is_bool() =>
            {
                Type::vector(element, width as u8)
            }
            (_, None) => Type::Error,
            (Type::Int128(_), _) => self.error(attribute.name.at, format!("there are no vectors of '{element}'")).ty,
            _ => self.reject(attribute.name.at, &[element], "a vector has 2, 3, 4, 8 or 16 numbers".into()).ty,
        }
    }

    fn kernel_request(&mut self, attribute: &Attribute<'a>) -> Option<KernelAttributes<'a>> {
        let (name, at) = (self.text(attribute.name.symbol), attribute.name.at);
        let (mut group_size, mut sub_group_size) = (None, None);
        let operands = match (attribute.kind, attribute.arguments) {
            (AttributeKind::VectorTypeHint, &[ty @ TypeOrExpr::Type(_)]) => self.type_of(ty, at).ty.to_string(),
            (AttributeKind::VectorTypeHint, _) => {
                self.log.error(at, format!("'{name}' takes a type"));
                return None;
            }
            (AttributeKind::RequiredSubGroupSize, _) => {
                let [size] = self.numbers(attribute)?;
                if !SUB_GROUP_SIZES.map(u64::from).contains(&size) {
                    self.log.error(at, format!("the size of a sub-group is one of {SUB_GROUP_SIZES:?}"));
                }
                sub_group_size = Some(size as u32);
                size.to_string()
            }
            (kind, _) => {
                let size @ [x, y, z] = self.numbers(attribute)?;
                group_size = (kind == AttributeKind::RequiredGroupSize).then_some(size);
                format!("{x},{y},{z}")
            }
        };
        let text = self.arena.alloc_str(&format!("{name}({operands})"));
        Some(KernelAttributes { name: attribute.name, text, group_size, sub_group_size })
    }

    /// Records the attributes that are a kernel's. There is no kernel for an ordinary function.
    pub(super) fn describe_kernel(&mut self, requests: &AttributeSet<'a>, mut kernel: Option<&mut Kernel<'a>>) {
        for request in requests.of_kernel {
            let name = self.text(request.name.symbol);
            let Some(kernel) = &mut kernel else {
                let message = format!("'{name}' is ignored, because this function is not a kernel");
                self.log.meet_saying(request.name.at, Form::MisplacedAttribute, message);
                continue;
            };
            kernel.required_group_size = request.group_size.or(kernel.required_group_size);
            kernel.required_sub_group_size = request.sub_group_size.or(kernel.required_sub_group_size);
            kernel.attributes.retain(|old| old.split('(').next() != Some(name));
            kernel.attributes.push(request.text);
        }
    }
}

//! From specifiers and declarators to types.

use super::attributes::AttributeSet;
use super::leniency::ConstantUse;
use super::{NameBinding, TypeChecker};
use crate::builtins::Element;
use crate::builtins::services::DEVICE_ENQUEUE;
use crate::clc::dialect::Form;
use crate::clc::limits;
use crate::clc::symbols::{Keyword, NamedType, Word};
use crate::clc::syntax::{self, BaseType, Declarator, Derivation, Name, Specifiers, TypeName, TypeOrExpr};
use crate::clc::token::Loc;
use crate::clc::types::{Array, Qualified, Qualifiers, Signature, Type, space_name};
use crate::ir::{ImageAccess, Space};

/// What specifiers say, alone or with a declarator.
pub struct Declared<'a> {
    pub specifiers: Specifiers<'a>,
    pub requests: AttributeSet<'a>,
    pub ty: Qualified<'a>,
    /// Its address space is not written, but came with the operand of `__typeof__`.
    pub borrows_space: bool,
    /// Of a function, with their qualifiers, if the declarator lists them.
    pub parameters: Vec<(&'a TypeName<'a>, Qualified<'a>)>,
}

impl<'a> Declared<'a> {
    /// The type for something whose address space is not its to choose.
    pub fn unplaced(&self) -> Qualified<'a> {
        let space = self.ty.qualifiers.space.filter(|_| !self.borrows_space);
        Qualified { qualifiers: Qualifiers { space, ..self.ty.qualifiers }, ..self.ty }
    }
}

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn type_name(&mut self, name: &TypeName<'a>) -> Qualified<'a> {
        self.declared(name).ty
    }

    pub(super) fn declared(&mut self, name: &TypeName<'a>) -> Declared<'a> {
        let base = self.base_type(&name.specifiers);
        self.derive(&base, &name.declarator)
    }

    pub(super) fn base_type(&mut self, specifiers: &Specifiers<'a>) -> Declared<'a> {
        let at = specifiers.at;
        let mut base = match specifiers.base {
            BaseType::Error => Type::Error.into(),
            BaseType::Inferred => {
                self.error(at, "'__auto_type' declares one plain variable in a function, with its value").ty.into()
            }
            BaseType::Void => Type::Void.into(),
            BaseType::Scalar(element) => Type::scalar(element).into(),
            BaseType::Int128(wide) => {
                self.log.meet_if(wide.is_long_long, at, Form::LongLong);
                self.available(Type::Int128(wide)).into()
            }
            BaseType::LongDouble => {
                self.warn_of_long_double(at);
                Type::scalar(Element::Double).into()
            }
            BaseType::Named(name) => self.named_type(name),
            BaseType::Record(record) => self.nested(at, |this| this.record(record)).unwrap_or(Type::Error).into(),
            BaseType::Enum(enumeration) => self.enumeration(enumeration).into(),
            BaseType::Typeof(operand) => {
                let ty = self.type_of(operand, at);
                let space = specifiers.qualifiers.space.or(ty.qualifiers.space);
                Qualified { qualifiers: Qualifiers { space, ..ty.qualifiers }, ..ty }
            }
        };
        // A `half` alone can be pointed to on any device.
        let needed = match base.ty {
            Type::Number(number) if number.element == Element::Double => "cl_khr_fp64",
            Type::Number(number)
                if number.element == Element::Half
                    && number.width > 1
                    && !self.options.dialect.takes(Form::UnlistedHalf) =>
            {
                "cl_khr_fp16"
            }
            _ => "",
        };
        if !self.options.has(needed) {
            self.log.error(at, format!("'{}' needs {needed}, which the device does not have", base.ty));
        }
        self.log.meet_if(self.lacks_pragma_for(base.ty, at), at, Form::DoubleWithoutPragma);
        if specifiers.qualifiers.is_restrict && !matches!(base.ty, Type::Pointer(_) | Type::Array(_) | Type::Error) {
            self.log.meet(at, Form::MisplacedRestrict);
        }
        if matches!(specifiers.storage, Some(Keyword::Static | Keyword::Extern)) && self.options.version() < 120 {
            self.log.meet(at, Form::LaterThan11);
        }
        if base.qualifiers.space.zip(specifiers.qualifiers.space).is_some_and(|(inner, outer)| inner != outer) {
            self.log.error(at, "a type can be in one address space only");
        }
        if specifiers.is_pipe {
            base = self.pipe_of(base, at).into();
        }
        base.qualifiers = specifiers.qualifiers.union(base.qualifiers);
        match (base.ty, specifiers.access) {
            (Type::Pipe(..), Some(ImageAccess::ReadWrite)) => {
                self.log.error(at, "a pipe is either read_only or write_only");
            }
            (Type::Pipe(packet, _), Some(access)) => base.ty = Type::Pipe(packet, access),
            (Type::Image(..), Some(ImageAccess::ReadWrite)) if !self.is_modern() => {
                self.log.error(at, "a read_write image needs -cl-std=CL2.0 or later");
            }
            (Type::Image(shape, _), Some(access)) => base.ty = Type::Image(shape, access),
            (ty, Some(_)) => {
                base.ty = self
                    .reject(at, &[ty], format!("only images and pipes have access qualifiers, and this is '{ty}'"))
                    .ty
            }
            (_, None) => {}
        }
        Declared {
            specifiers: *specifiers,
            requests: self.requests(AttributeSet::default(), specifiers.attributes),
            ty: base,
            borrows_space: matches!(specifiers.base, BaseType::Typeof(_)) && specifiers.qualifiers.space.is_none(),
            parameters: Vec::new(),
        }
    }

    /// The type itself, or what stands for it in legacy source.
    pub(super) fn available(&self, ty: Type<'a>) -> Type<'a> {
        match ty {
            Type::Int128(wide) if self.options.is_legacy => Type::scalar(wide.narrowed()),
            _ => ty,
        }
    }

    pub(super) fn warn_of_long_double(&mut self, at: Loc) {
        if !std::mem::replace(&mut self.has_met_long_double, true) {
            self.log.meet_saying(
                at,
                Form::LongDouble,
                "'long double' is taken as 'double', but has 128 bits with other compilers",
            );
        }
    }

    /// The type of an operand that is not evaluated.
    pub(super) fn type_of(&mut self, operand: TypeOrExpr<'a>, at: Loc) -> Qualified<'a> {
        match operand {
            TypeOrExpr::Type(ty) => self.nested(at, |this| this.type_name(ty)).unwrap_or(Type::Error.into()),
            TypeOrExpr::Expr(expression) => {
                let node = self.unevaluated_if(true, |this| this.using_as(None, |this| this.expression(expression)));
                Qualified { qualifiers: node.place.unwrap_or_default(), ..node.ty.into() }
            }
        }
    }

    fn named_type(&mut self, name: Name) -> Qualified<'a> {
        let ty = match (self.names.get(name.symbol), self.symbols.word(name.symbol)) {
            (Some((NameBinding::Type(ty), _)), _) => return *ty,
            (None, Word::Type(NamedType::Number(number))) => {
                return Qualified {
                    is_pointer_sized: number.element.ir().bits() == 64 && self.text(name.symbol).ends_with("_t"),
                    ..Type::Number(number).into()
                };
            }
            (None, Word::Type(NamedType::Int128(wide))) => {
                self.log.meet(name.at, Form::Int128);
                Type::Int128(wide)
            }
            (None, Word::Type(NamedType::Atomic(element))) => Type::Atomic(element),
            (None, Word::Type(NamedType::Image(shape))) => Type::Image(shape, ImageAccess::ReadOnly),
            (None, Word::Type(NamedType::Sampler)) => Type::Sampler,
            (None, Word::Type(NamedType::Event)) => Type::Event,
            (None, Word::Type(NamedType::Handle(handle))) => Type::Handle(handle),
            (None, Word::Type(NamedType::Range)) => Type::Range,
            _ if self.unknown_names.contains(&name.symbol) => Type::Error,
            _ => self.error(name.at, format!("'{}' is not the name of a type", self.text(name.symbol))).ty,
        };
        ty.into()
    }

    pub(super) fn derive(&mut self, base: &Declared<'a>, declarator: &Declarator<'a>) -> Declared<'a> {
        let (at, requests) = (declarator.at, self.requests(base.requests, declarator.attributes));
        let element = self.resized_type(base.ty.ty, &requests);
        let mut ty = Qualified { ty: self.vector_type(element, &requests), ..base.ty };
        let mut parameters = Vec::new();
        for derivation in declarator.derivations {
            ty = match (*derivation, ty.ty) {
                (Derivation::Function { parameters: list, variadic }, _) => {
                    parameters = self.nested(at, |this| this.scoped(|this| this.parameters(list))).unwrap_or_default();
                    let result = self.result_type(if base.borrows_space { ty.ty.into() } else { ty }, at);
                    let parameters =
                        self.arena.alloc_slice_fill_iter(parameters.iter().map(|parameter| parameter.1.ty));
                    Type::Function(self.arena.alloc(Signature { parameters, result, variadic })).into()
                }
                (_, Type::Error) => ty,
                (Derivation::Block, Type::Function(signature)) if !signature.variadic => {
                    if self.require_feature("a block", DEVICE_ENQUEUE, at) {
                        Type::Block(signature)
                    } else {
                        Type::Error
                    }
                    .into()
                }
                (Derivation::Block, _) => {
                    self.error(at, "a block has the type of a function with a fixed number of arguments").ty.into()
                }
                (_, Type::Function(_)) => self.error(at, "OpenCL C has no pointers to functions").ty.into(),
                (_, Type::Image(..) | Type::Sampler | Type::Pipe(..) | Type::Block(_)) => {
                    self.error(at, format!("there can be no pointer to '{}' and no array of it", ty.ty)).ty.into()
                }
                (_, inner) if inner.depth() >= limits::TYPE_DEPTH => self.type_too_deep(at).into(),
                (Derivation::Pointer(qualifiers), _) => Qualified { qualifiers, ..self.declared_pointer(ty).into() },
                (Derivation::Array(length, _), _) => {
                    Qualified { qualifiers: ty.qualifiers, ..self.declared_array(ty, length, at).into() }
                }
            };
        }
        let borrows_space =
            base.borrows_space && declarator.derivations.iter().all(|step| matches!(step, Derivation::Array(..)));
        Declared { specifiers: base.specifiers, requests, ty, borrows_space, parameters }
    }

    pub(super) fn type_too_deep(&mut self, at: Loc) -> Type<'a> {
        self.error(at, format!("types are nested beyond the limit of {}", limits::TYPE_DEPTH)).ty
    }

    pub(super) fn type_too_large(&mut self, at: Loc) -> Type<'a> {
        self.error(at, format!("this type is beyond the limit of {} TiB", limits::TYPE_BYTES >> 40)).ty
    }

    fn declared_pointer(&self, mut pointee: Qualified<'a>) -> Type<'a> {
        let has_generic = self.is_modern() && self.options.has("__opencl_c_generic_address_space");
        pointee.qualifiers.space.get_or_insert(if has_generic { Space::Generic } else { Space::Private });
        self.pointer_to(pointee)
    }

    pub(super) fn pointer_to(&self, mut pointee: Qualified<'a>) -> Type<'a> {
        pointee.qualifiers.space = Some(pointee.space());
        Type::Pointer(self.arena.alloc(pointee))
    }

    fn declared_array(&mut self, element: Qualified<'a>, length: Option<&syntax::Expr<'a>>, at: Loc) -> Type<'a> {
        let length = match length
            .map(|length| (self.using_as(Some(ConstantUse::Integer), |this| this.rvalue(length)), length.at))
        {
            None => None,
            Some((node, at)) => match node.integer() {
                Some(length @ 0..) => Some(length.try_into().unwrap_or(u64::MAX)),
                Some(_) => return self.error(at, "the length of an array cannot be negative").ty,
                None => {
                    return self.reject(at, &[node.ty], "the length of an array must be an integer constant".into()).ty;
                }
            },
        };
        self.log.meet_if(length == Some(0), at, Form::EmptyType);
        self.array_of(element, length, at)
    }

    pub(super) fn array_of(&mut self, element: Qualified<'a>, length: Option<u64>, at: Loc) -> Type<'a> {
        match element.ty.size().map(|size| size.max(1).saturating_mul(length.unwrap_or(0))) {
            None => {
                self.error(at, format!("the elements of an array cannot have the incomplete type '{}'", element.ty)).ty
            }
            Some(size) if size > limits::TYPE_BYTES => self.type_too_large(at),
            Some(_) => Type::Array(
                self.arena.alloc(Array { element: Qualified { qualifiers: Qualifiers::default(), ..element }, length }),
            ),
        }
    }

    pub(super) fn result_type(&mut self, result: Qualified<'a>, at: Loc) -> Type<'a> {
        match result.ty {
            Type::Array(_)
            | Type::Function(_)
            | Type::Image(..)
            | Type::Atomic(_)
            | Type::Pipe(..)
            | Type::Block(_) => self.error(at, format!("a function cannot return '{}'", result.ty)).ty,
            _ if result.space() != Space::Private => self.error(at, "the result of a function has no address space").ty,
            ty => {
                self.log.meet_if(result.qualifiers.space.is_some(), at, Form::PrivateResult);
                ty
            }
        }
    }

    fn parameters(&mut self, list: &'a [TypeName<'a>]) -> Vec<(&'a TypeName<'a>, Qualified<'a>)> {
        let mut parameters = Vec::with_capacity(list.len());
        for parameter in list {
            let (declared, at) = (self.declared(parameter), parameter.declarator.at);
            let mut ty = declared.unplaced();
            if parameter.specifiers.storage.is_some() || parameter.specifiers.is_kernel {
                self.log.error(parameter.specifiers.at, "a parameter has no storage class, and is no kernel");
            }
            match ty.ty {
                Type::Void if list.len() == 1 && parameter.declarator.name.is_none() => break,
                Type::Void | Type::Function(_) | Type::Block(_) => {
                    ty.ty = self.error(at, format!("a parameter cannot have the type '{}'", ty.ty)).ty
                }
                Type::Array(array) => {
                    let qualifiers = match parameter.declarator.derivations.last() {
                        Some(&Derivation::Array(_, qualifiers)) => qualifiers,
                        _ => Qualifiers::default(),
                    };
                    let pointer =
                        self.declared_pointer(Qualified { qualifiers: declared.ty.qualifiers, ..array.element });
                    ty = Qualified { qualifiers, ..pointer.into() };
                }
                // Early compilers took `global image2d_t` and `constant sampler_t`.
                Type::Image(..) | Type::Sampler => {
                    let is_placed = ty.qualifiers.space.take().is_some_and(|space| space != Space::Private);
                    self.log.meet_if(is_placed, at, Form::QualifiedImage);
                }
                Type::Error => ty.qualifiers.space = None,
                Type::Pipe(..) if ty.space() == Space::Global => ty.qualifiers.space = None,
                _ => self.review_half_object(ty.ty, at),
            }
            if ty.space() != Space::Private {
                let space = space_name(ty.space());
                ty = self.error(at, format!("a parameter is private: only what it points to can be {space}")).ty.into();
            }
            parameters.push((parameter, ty));
        }
        parameters
    }
}

//! Finds the forms that take more than a glance. The simple ones are met where their rule is.

use super::{NameBinding, TypeChecker};
use crate::builtins::{self, Element, Fit, Pointee, Ty};
use crate::clc::dialect::Form;
use crate::clc::extensions::{self, Intrinsic};
use crate::clc::symbols::{NamedType, Word};
use crate::clc::syntax::{self, ExprKind, Name};
use crate::clc::token::Loc;
use crate::clc::tree::{Kind, Node, OverloadId};
use crate::clc::types::{Signature, Type};
use crate::ir::Space;

/// Why an expression has to be a constant. We fold more than C asks for, and more than other compilers do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConstantUse {
    Integer,
    /// Of a variable that is not private.
    Initializer,
}

/// Whether OpenCL C 2.0 has a type of this name.
fn is_later_type(name: &str) -> bool {
    matches!(name, "queue_t" | "ndrange_t" | "clk_event_t" | "reserve_id_t" | "atomic_flag")
        || matches!(name.strip_prefix("atomic_"), Some("int" | "uint" | "long" | "ulong" | "float" | "double"))
}

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn using_as<T>(&mut self, usage: Option<ConstantUse>, part: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.constant_use, usage);
        let result = part(self);
        self.constant_use = outer;
        result
    }

    /// A read of a place that has been folded.
    pub(super) fn review_constant_load(&mut self, place: Node<'a>, usage: ConstantUse) {
        let form = match place.kind {
            Kind::Local(_) | Kind::Global(_) if usage == ConstantUse::Integer || place.ty.is_integer() => {
                Form::ConstVariable
            }
            Kind::Local(_) | Kind::Global(_) => Form::ComputedInitializer,
            _ => Form::ConstElement,
        };
        self.log.meet(place.at, form);
    }

    /// An operation that has been folded to `result`.
    pub(super) fn review_constant(&mut self, operation: &syntax::Expr<'a>, result: Node<'a>) {
        let form = match operation.kind {
            ExprKind::Prefix(..) | ExprKind::Binary(..) if result.ty.as_vector().is_some() => Form::ComputedInitializer,
            ExprKind::Call(&syntax::Expr { kind: ExprKind::Name(name), .. }, _) => match self.text(name) {
                name if name.starts_with("as_") => Form::ReinterpretedConstant,
                name if matches!(extensions::intrinsic(name), Some(Intrinsic::Special(..))) => {
                    Form::ComputedInitializer
                }
                _ => return,
            },
            _ => return,
        };
        self.log.meet(operation.at, form);
    }

    /// Whether `half` is more than something to point to here.
    pub(super) fn admits_half(&mut self, at: Loc) -> bool {
        let (is_listed, is_enabled) = (self.options.has("cl_khr_fp16"), self.pragmas.half.at(at));
        if is_listed {
            self.log.meet_if(!is_enabled, at, Form::HalfWithoutPragma);
        } else if is_enabled && self.options.dialect.takes(Form::UnlistedHalf) {
            self.log.meet(at, Form::UnlistedHalf);
        } else {
            self.log.refusal(at, "a value of 'half' needs cl_khr_fp16, which the device does not have");
            return self.options.is_legacy;
        }
        true
    }

    /// The type of a variable, a parameter or a result.
    pub(super) fn review_half_object(&mut self, mut ty: Type<'a>, at: Loc) {
        while let Type::Array(array) = ty {
            ty = array.element.ty;
        }
        if ty == Type::scalar(Element::Half) {
            self.admits_half(at);
        }
    }

    /// Whether it is `double` in a version that has it only by a pragma, and that is missing.
    pub(super) fn lacks_pragma_for(&self, ty: Type<'a>, at: Loc) -> bool {
        self.options.version() < 120 && ty == Type::scalar(Element::Double) && !self.pragmas.double.at(at)
    }

    /// An operand of `!`, `&&` or `||`.
    pub(super) fn review_logic(&mut self, operand: Node<'a>) {
        let is_real = operand.ty.element().is_some_and(Element::is_float);
        self.log.meet_if(is_real && self.options.version() < 120, operand.at, Form::LaterThan11);
    }

    /// The latest version that a compiler may take the program for.
    fn latest_version(&self) -> u16 {
        self.options.standard.unwrap_or(300)
    }

    /// Whether another compiler has declared a builtin of this name before the program starts.
    fn is_declared_builtin(&self, name: &str) -> bool {
        builtins::is_builtin_in(name, self.latest_version().max(120))
            && builtins::needs_of_call(name, 0).all(|needed| self.options.has(needed))
            && (!name.contains("sub_group") || self.is_modern() && self.options.has("__opencl_c_subgroups"))
    }

    /// A name that its scope has not had so far.
    pub(super) fn review_new_name(&mut self, name: Name, meaning: NameBinding<'a>) {
        let form = match (self.symbols.word(name.symbol), meaning) {
            (Word::Type(NamedType::Image(_)), _) => Form::ReservedWord,
            _ if self.names.depth() > 0 => return,
            (Word::Type(NamedType::Number(number)), NameBinding::Type(new)) if new.ty == Type::Number(number) => {
                Form::RepeatedBuiltinType
            }
            (Word::Type(NamedType::Handle(_) | NamedType::Range), _) => {
                return self.log.meet(name.at, Form::BuiltinRedefinition);
            }
            (Word::Type(_), _) if self.is_modern() || !self.text(name.symbol).starts_with("memory_") => {
                Form::RedefinedBuiltinType
            }
            _ if self.latest_version() >= 200 && is_later_type(self.text(name.symbol)) => {
                return self.log.meet(name.at, Form::BuiltinRedefinition);
            }
            (_, NameBinding::Global(_)) => Form::BuiltinAsVariable,
            (_, NameBinding::Type(_)) => Form::BuiltinRedefinition,
            _ => return,
        };
        if self.log.watches(form)
            && (matches!(self.symbols.word(name.symbol), Word::Type(_))
                || self.is_declared_builtin(self.text(name.symbol)))
        {
            self.log.meet(name.at, form);
        }
    }

    /// Where builtins are overloads, a use of an enumerator at program scope that has the name of one is ambiguous.
    pub(super) fn review_enumerator(&mut self, name: &str, at: Loc) {
        if self.log.watches(Form::BuiltinRedefinition) && self.is_declared_builtin(name) {
            self.log.meet(at, Form::BuiltinRedefinition);
        }
    }

    /// Other compilers take one more overload of a builtin, but not one that it has already.
    pub(super) fn review_namesake(&mut self, name: Name, signature: &Signature<'a>) {
        let text = self.text(name.symbol);
        if !self.log.watches(Form::BuiltinRedefinition) || !self.is_declared_builtin(text) {
            return;
        }
        let types: Option<Vec<Ty>> = signature.parameters.iter().map(|ty| ty.to_builtin()).collect();
        let dialect = builtins::Dialect { version: 300, ..self.builtin_dialect() };
        let fits = types.map_or(Vec::new(), |types| builtins::fits_of(text, &types, dialect));
        let is_repeated = fits.iter().any(|fits| fits.iter().all(|&fit| fit == Fit::Exact));
        self.log.meet_if(is_repeated || builtins::has_one_signature(text), name.at, Form::BuiltinRedefinition);
    }

    /// A call that our table of builtins takes, and those of other compilers may not.
    pub(super) fn review_builtin_call(&mut self, name: &str, id: OverloadId, arguments: &[Node<'a>], at: Loc) {
        let (overload, is_modern) = (&self.program.overloads[id], self.is_modern());
        let is_c11 = overload.params.iter().any(|ty| matches!(ty, Ty::Pointer { to: Pointee::Atomic(_), .. }));
        let is_legacy_atomic = name.starts_with("atom") && !is_c11;
        for ((argument, parameter), &fit) in arguments.iter().zip(&overload.params).zip(&overload.fits) {
            if let (Type::Pointer(given), &Ty::Pointer { to, space, .. }) = (argument.ty, parameter) {
                let drops_volatile = given.qualifiers.is_volatile && name.starts_with('v');
                if fit != Fit::Exact || drops_volatile {
                    let is_ambiguous = self.latest_version() >= 200 && !is_legacy_atomic;
                    self.log.meet_if(is_ambiguous, argument.at, Form::AmbiguousPointer);
                    self.log.meet(argument.at, Form::BuiltinPointer);
                }
                if let (true, Pointee::Number(number)) = (is_legacy_atomic, to) {
                    let is_misnamed =
                        if name.starts_with("atomic_") { given.ty.stride() == 8 } else { number.element.is_float() };
                    self.log.meet_if(is_misnamed, at, Form::LongAtomic);
                    self.log.meet_if(space == Space::Generic, at, Form::GenericAtomic);
                }
            }
        }
        if name.starts_with("native_") || name.starts_with("half_") {
            let has = |element| arguments.iter().any(|argument| argument.ty.element() == Some(element));
            let is_vector = arguments.iter().any(|argument| argument.ty.as_vector().is_some());
            let is_ambiguous =
                has(Element::Float) == has(Element::Double) && !is_vector && self.options.has("cl_khr_fp64");
            self.log.meet_if(is_ambiguous, at, Form::InexactNative);
        }
        // Intel's extension brings sub-groups to OpenCL C 1.2. The plain device has it too, but notes what is not portable.
        let has_early = self.options.has("cl_intel_subgroups") && !self.options.dialect.takes(Form::EarlySubGroups);
        if !is_modern && name.contains("sub_group") && !has_early {
            let is_basic = self.options.standard.is_none() && builtins::needs_of_call(name, 0).next().is_none();
            self.log.meet(at, if is_basic { Form::ImpliedSubGroups } else { Form::EarlySubGroups });
        }
        self.log.meet_if(self.options.version() < 120 && matches!(name, "printf" | "popcount"), at, Form::LaterThan11);
    }
}

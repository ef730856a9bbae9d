//! Builtins that a compiler has no instruction for, and leaves as imports under their mangled names.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::intrinsic::Intrinsic;
use super::llvm::LlvmIntrinsic;
use super::mangling::{self, Parameter};
use super::translator::Translator;
use super::types::{Kind, Type};
use crate::builtins::{self, Number, Overload, Pointee, Ty};
use crate::ir::{self, Builder, Emit, FuncId, Inlining, Linkage, Sharing, Value, Values};

/// No builtin's mangled name comes near it.
const LONGEST_NAME: usize = 512;

#[derive(Default)]
pub struct Imports {
    intrinsics: FxHashMap<FuncId, Rc<Intrinsic>>,
    /// By the import and the arguments that are constant.
    supplied: FxHashMap<(FuncId, Vec<Option<u64>>), Option<FuncId>>,
}

impl Imports {
    pub fn intrinsic(&self, function: FuncId) -> Option<Rc<Intrinsic>> {
        self.intrinsics.get(&function).cloned()
    }
}

/// The name says which integers are signed and what a pointer points to. The module's type says the rest.
fn parameter_type(named: Parameter, declared: &Type) -> Option<Ty> {
    Some(match (named, &declared.kind) {
        (Parameter::Number(named), &Kind::Number(Number { element, width })) => {
            (named.element.ir() == element.ir() && named.width == width).then_some(Ty::Number(named))?
        }
        (Parameter::Pointer(to), &Kind::Pointer(space, _)) => Ty::Pointer { to, space, is_const: false },
        (Parameter::Event, Kind::Event) => Ty::Event,
        (Parameter::Other, &Kind::Image(shape, access)) => Ty::Image { shape, access },
        (Parameter::Other, Kind::Sampler) => Ty::Sampler,
        _ => return None,
    })
}

/// Whether an argument can be passed as it is. The table takes flags and enumerations with either sign.
fn is_passed_unchanged(argument: Ty, parameter: Ty) -> bool {
    match (argument, parameter) {
        (Ty::Number(from), Ty::Number(to)) => from.element.ir() == to.element.ir() && from.width == to.width,
        (Ty::Number(_), _) => false,
        _ => true,
    }
}

impl Translator<'_> {
    pub(super) fn note_import(&mut self, function: FuncId) {
        let ir::Function { name, linkage, .. } = &self.module.functions[function];
        let intrinsic = match name.as_str() {
            // The definition that DPC++ adds is for devices that cannot stop a kernel, and says nothing by default.
            "__devicelib_assert_fail" => Some(Intrinsic::FailedAssertion),
            _ if *linkage == Linkage::Import => Intrinsic::named(name),
            _ => LlvmIntrinsic::defined_as(name).map(Intrinsic::Llvm),
        };
        self.imports.intrinsics.extend(intrinsic.map(|intrinsic| (function, Rc::new(intrinsic))));
    }

    /// What to call in place of an import that has the name and the type of one of the device's builtins. Another module
    /// may still give its own. Orders, scopes and flags count only if they are constant, so each set of constant
    /// arguments gets a function to itself.
    pub(super) fn supplied_builtin(&mut self, import: FuncId, types: &[Type], arguments: &[Value]) -> Option<FuncId> {
        let ir::Function { name, linkage, .. } = &self.module.functions[import];
        if *linkage != Linkage::Import || name.len() > LONGEST_NAME {
            return None;
        }
        let constant = |&value: &Value| self.b.function.as_const(value).filter(|_| self.b.ty(value) == ir::Type::I32);
        let key = (import, arguments.iter().map(constant).collect());
        if let Some(&known) = self.imports.supplied.get(&key) {
            return known;
        }
        let supplied = self.overload(import, types).and_then(|overload| self.supply(import, &overload, types, &key.1));
        self.imports.supplied.insert(key, supplied);
        supplied
    }

    fn overload(&self, import: FuncId, declared: &[Type]) -> Option<Overload> {
        let import = &self.module.functions[import];
        let (name, named) = match import.name.as_str() {
            // Clang treats these as part of the language, and gives them plain names.
            name @ ("__to_global" | "__to_local" | "__to_private") => {
                (&name[2..], vec![Parameter::Pointer(Pointee::Other)])
            }
            mangled => mangling::split(mangled).and_then(|(name, text)| Some((name, mangling::parameters(text)?)))?,
        };
        let types = named.iter().zip(declared).map(|(&named, declared)| parameter_type(named, declared));
        let types: Vec<Ty> = types.collect::<Option<_>>().filter(|_| named.len() == declared.len())?;
        let overload = builtins::resolve(name, &types, self.dialect()).ok()?;
        let is_lacked =
            builtins::needs_of_call(name, types.len()).chain(overload.requirements()).any(|need| self.lacks(need));
        let fits = types.iter().zip(&overload.params).all(|(&argument, &to)| is_passed_unchanged(argument, to));
        (fits && !is_lacked).then_some(overload)
    }

    fn supply(
        &mut self,
        import: FuncId,
        overload: &Overload,
        types: &[Type],
        constants: &[Option<u64>],
    ) -> Option<FuncId> {
        let mut b = Builder::new(self.module.functions[import].clone());
        (b.function.linkage, b.function.inlining) = (Linkage::Internal, Inlining::Always);
        (b.function.span, b.span) = Default::default();
        let incoming = b.function.params().to_vec().into_iter().zip(constants);
        let mut incoming = incoming.map(|(param, bits)| bits.map_or(param, |bits| b.constant(ir::Type::I32, bits)));
        let arguments: Vec<Values> =
            types.iter().map(|ty| incoming.by_ref().take(ty.parts().count()).collect()).collect();
        if incoming.next().is_some() {
            return None;
        }
        let results = overload.emit(&mut self.module, &mut b, &arguments);
        if !results.iter().map(|&result| b.ty(result)).eq(b.function.results.iter().copied()) {
            return None;
        }
        if self.options.marks_hazards {
            overload.mark_hazard(&mut b, &results, &arguments);
        }
        b.ret(&results);
        let function = self.module.functions.push(b.finish());
        self.module.sharing.insert(function, Sharing::Fallback);
        Some(function)
    }
}

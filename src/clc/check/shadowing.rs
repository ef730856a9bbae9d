//! A program's own functions that have the name of a builtin.
//!
//! C would let such a function hide the builtin, so that beside `int max(int, int)` the call `max(1.5f, 0.5f)` gave 1.
//! Here they are overloads of one name, and the program's own wins a tie.

use smallvec::SmallVec;

use super::TypeChecker;
use super::convert::ConversionContext;
use super::overloads::fit;
use super::statement::FunctionContext;
use crate::builtins::{self, Element, Fit, Fits};
use crate::clc::tree::{Body, FunctionId, Kind, Node, Stmt};
use crate::clc::types::{Signature, Type};
use crate::ir::{Inlining, Linkage};

/// Who gets a call.
pub enum CallTarget {
    Own,
    Builtin,
    Neither,
}

impl<'a> TypeChecker<'a, '_> {
    /// `own` is the best of the program's functions of that name.
    pub(super) fn arbitrate(&mut self, own: FunctionId, arguments: &[Node<'a>]) -> CallTarget {
        let function = &self.program.functions[own];
        let (name, parameters) = (function.name, function.signature.parameters);
        let rivals = self.builtin_fits(name, arguments);
        if rivals.is_empty() {
            return CallTarget::Own;
        }
        let fits = arguments.iter().zip(parameters).map(|(argument, &parameter)| fit(argument, parameter));
        let Some(fits) = fits.collect::<Option<Fits>>().filter(|_| parameters.len() == arguments.len()) else {
            return CallTarget::Builtin;
        };
        if self.hides_builtin(own, arguments) {
            return self.break_tie(name, arguments, parameters);
        }
        let best = self.resolve(name, arguments).ok().map(|id| self.program.overloads[id].fits.clone());
        match best {
            Some(best) if self.gives_way(own) && !best.contains(&Fit::Mismatch) => CallTarget::Builtin,
            _ if rivals.iter().all(|rival| builtins::is_at_least_as_good(&fits, rival)) => CallTarget::Own,
            Some(best) if builtins::is_at_least_as_good(&best, &fits) => CallTarget::Builtin,
            _ => self.break_tie(name, arguments, parameters),
        }
    }

    /// Whether the builtin wins even against a better fit: a kernel is named for the host, and nothing can call itself.
    pub(super) fn gives_way(&self, own: FunctionId) -> bool {
        self.program.functions[own].kernel.is_some() || self.context.function == Some(own)
    }

    /// Legacy source was written for C's rule, and its function may do something else than the builtin. Only a call
    /// that would make an integer of a real number cannot be meant for it.
    fn hides_builtin(&self, own: FunctionId, arguments: &[Node<'a>]) -> bool {
        let function = &self.program.functions[own];
        let is_real = |ty: Type| ty.element().is_some_and(Element::is_float);
        let mut pairs = arguments.iter().zip(function.signature.parameters);
        self.options.is_legacy
            && !function.is_overloadable
            && !self.gives_way(own)
            && !pairs.any(|(argument, parameter)| is_real(argument.ty) && parameter.is_integer())
    }

    /// Where no candidate is best, C's choice stands, unless it is sure to cut an argument.
    fn break_tie(&mut self, name: &str, arguments: &[Node<'a>], parameters: &[Type<'a>]) -> CallTarget {
        for (argument, &parameter) in arguments.iter().zip(parameters) {
            let (Some(from), Some(to)) = (argument.ty.element(), parameter.element()) else { continue };
            let is_narrowed = argument.ty.is_scalar_number()
                && from.is_float() == to.is_float()
                && argument.ty.stride() > parameter.as_vector().map_or(parameter.stride(), |_| to.ir().bytes().into());
            let is_cut = is_narrowed && argument.exact_integer().is_some_and(|value| !value.fits(to.into()));
            let is_changed = is_cut || from.is_float() && !to.is_float();
            if is_changed && !self.options.is_legacy {
                return CallTarget::Neither;
            }
            if is_changed || is_narrowed && argument.constant().is_none() {
                let message =
                    format!("this '{}' is narrowed to '{parameter}' for the program's own '{name}'", argument.ty);
                self.log.warning(argument.at, message);
            }
        }
        CallTarget::Own
    }

    /// Whether a prototype of a builtin's name declares nothing new, because no unit can define it.
    pub(super) fn is_redundant(&self, name: &str, signature: &Signature<'a>, is_overloadable: bool) -> bool {
        let functions = &self.program.functions;
        // Functions link by their plain names, so only the first prototype can stand for another unit's.
        let has_namesake = !is_overloadable && self.overloads.has(name);
        let is_repeated =
            self.overloads.taking(name, signature.parameters).is_some_and(|id| functions[id].signature == signature);
        self.options.whole_program || self.options.is_legacy || signature.variadic || has_namesake && !is_repeated
    }

    /// Programs repeat the prototypes of builtins. So one that is never defined stands for the builtin, unless the
    /// linker finds a definition.
    pub(super) fn supply_builtins(&mut self) {
        for id in self.program.functions.keys() {
            let function = &self.program.functions[id];
            if function.body.is_none()
                && function.kernel.is_none()
                && builtins::is_builtin(function.name)
                && let Some(body) = self.call_of_builtin(id)
            {
                let function = &mut self.program.functions[id];
                function.is_fallback = function.linkage != Linkage::Internal;
                (function.body, function.linkage, function.inlining) =
                    (Some(body), Linkage::Internal, Inlining::Always);
            }
        }
    }

    /// A body that hands the function's parameters to the builtin of its name, if that takes them.
    fn call_of_builtin(&mut self, id: FunctionId) -> Option<Body<'a>> {
        let function = &self.program.functions[id];
        let (name, at, &Signature { parameters: types, result, .. }) = (function.name, function.at, function.signature);
        let parameters: Vec<_> = types.iter().map(|&ty| self.new_local("", ty.into(), at)).collect();
        let load = |(&local, &ty): (_, &Type<'a>)| {
            self.node(Kind::Load(self.place(Kind::Local(local), ty.into(), at)), ty, at)
        };
        let arguments: SmallVec<[Node; 4]> = parameters.iter().zip(types).map(load).collect();
        self.resolve(name, &arguments).ok()?;
        self.context = FunctionContext::of_function(id, name, result, false);
        let call = self.call_builtin(name, &arguments, at);
        let value = match result {
            Type::Void => self.convert(call, result),
            _ if fit(call, result)? == Fit::Mismatch => return None,
            _ => self.coerce(call, result, ConversionContext::Return),
        };
        let statements = vec![Stmt::Return(Some(value), at)];
        Some(Body { parameters, statements, writes_memory: self.context.writes_memory })
    }
}

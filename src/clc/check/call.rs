//! Calls of the program's functions and of builtins.

use smallvec::SmallVec;

use super::convert::{ConversionContext, can_reinterpret};
use super::enqueue::enqueue_function;
use super::overloads::OverloadChoice;
use super::pipe::pipe_function;
use super::shadowing::CallTarget;
use super::{NameBinding, TypeChecker};
use crate::builtins::{self, Dialect, Element, Fits, Number, Pointee, Ty};
use crate::clc::diagnostics::wrong_arity;
use crate::clc::dialect::Form;
use crate::clc::extensions;
use crate::clc::integer::Int128;
use crate::clc::symbols::number_named;
use crate::clc::syntax::{self, ExprKind};
use crate::clc::token::{self, Loc};
use crate::clc::tree::{FunctionId, Kind, Node, OverloadId};
use crate::clc::types::{self, Qualified, Qualifiers, Type};

/// A builtin's name and the types of its arguments.
pub type CallSignature<'a> = (&'a str, SmallVec<[Ty; 4]>);

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn call(&mut self, callee: &syntax::Expr<'a>, arguments: &[syntax::Expr<'a>], at: Loc) -> Node<'a> {
        let format = arguments.first();
        let arguments: SmallVec<[Node; 4]> = arguments.iter().map(|argument| self.rvalue(argument)).collect();
        let (symbol, meaning) = match callee.kind {
            ExprKind::Name(symbol)
                if let meaning @ (None | Some((NameBinding::Function(_), _))) = self.names.get(symbol) =>
            {
                (symbol, meaning)
            }
            _ => {
                let callee = self.expression(callee);
                if let Type::Block(_) = callee.ty {
                    return self.call_block(callee, &arguments, at);
                }
                let ty = callee.ty;
                return self.reject(at, &[ty], format!("this is '{ty}', and not a function"));
            }
        };
        let name = self.text(symbol);
        let reinterpreted = name.strip_prefix("as_").and_then(number_named).map(Type::Number);
        if let Some((NameBinding::Function(last), _)) = meaning
            && reinterpreted.is_none_or(|to| !self.means_reinterpretation(name, to, &arguments))
        {
            let is_grouped = self.tokens[callee.at.0 as usize + 1].kind == token::Kind::RightParen;
            self.log.meet_if(is_grouped, at, Form::GroupedCallee);
            self.call_declared(last, &arguments, at)
        } else if let Some(to) = reinterpreted {
            self.arity(name, 1, &arguments, at).unwrap_or_else(|| self.as_type(arguments[0], to, at))
        } else if builtins::is_builtin(name) {
            if let (Some(format), "printf") = (format, name) {
                self.review_format(format, &arguments);
            }
            self.call_builtin(name, &arguments, at)
        } else if let Some(intrinsic) = extensions::intrinsic(name) {
            self.call_intrinsic(name, intrinsic, &arguments, at)
        } else if let Some(service) = pipe_function(name) {
            self.call_pipe_function(name, service, &arguments, at)
        } else if let Some(function) = enqueue_function(name) {
            self.call_enqueue_function(name, function, &arguments, at)
        } else {
            self.undeclared(symbol, at)
        }
    }

    /// An error if the number of arguments is not `wanted`.
    pub(super) fn arity(&mut self, name: &str, wanted: usize, arguments: &[Node<'a>], at: Loc) -> Option<Node<'a>> {
        (arguments.len() != wanted).then(|| self.error(at, wrong_arity(name, wanted, arguments.len())))
    }

    /// Whether a call is meant for `as_type`, and not for the program's own function of that name.
    fn means_reinterpretation(&self, name: &str, to: Type<'a>, arguments: &[Node<'a>]) -> bool {
        let [argument] = arguments else { return false };
        let own = self.overloads.taking(name, &[argument.ty]);
        can_reinterpret(argument.ty, to) && own.is_none_or(|own| self.gives_way(own))
    }

    fn call_declared(&mut self, last: FunctionId, arguments: &[Node<'a>], at: Loc) -> Node<'a> {
        let function = &self.program.functions[last];
        let (name, is_alone) = (function.name, !function.is_overloadable && function.previous_overload.is_none());
        let choice = if is_alone { OverloadChoice::Nearest(last) } else { self.choose_overload(last, arguments) };
        let is_builtin = builtins::is_builtin(name);
        let fault = match choice {
            OverloadChoice::Nearest(id) => {
                match if is_builtin { self.arbitrate(id, arguments) } else { CallTarget::Own } {
                    CallTarget::Own => return self.call_function(id, arguments, at),
                    CallTarget::Builtin => return self.call_hidden_builtin(name, arguments, at),
                    CallTarget::Neither => "more than one",
                }
            }
            _ if is_builtin && self.resolve(name, arguments).is_ok() => {
                return self.call_hidden_builtin(name, arguments, at);
            }
            OverloadChoice::Several => "more than one",
            OverloadChoice::None => "no",
        };
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        self.reject(at, &types, format!("{fault} overload of '{name}' takes ({})", types::list(types.iter().copied())))
    }

    fn call_hidden_builtin(&mut self, name: &'a str, arguments: &[Node<'a>], at: Loc) -> Node<'a> {
        self.log.meet(at, Form::BuiltinOverload);
        self.call_builtin(name, arguments, at)
    }

    fn call_function(&mut self, id: FunctionId, arguments: &[Node<'a>], at: Loc) -> Node<'a> {
        let (name, signature) = (self.program.functions[id].name, self.program.functions[id].signature);
        if let Some(error) = self.arity(name, signature.parameters.len(), arguments, at) {
            return error;
        }
        let (arena, pairs) = (self.arena, arguments.iter().zip(signature.parameters).enumerate());
        let arguments = arena.alloc_slice_fill_iter(
            pairs.map(|(index, (argument, &ty))| self.coerce(argument, ty, ConversionContext::Argument(index, name))),
        );
        self.context.writes_memory = true;
        let result = if signature.result == Type::Void { Type::Void } else { self.object_type(signature.result, at) };
        self.node(Kind::Call(id, arguments), result, at)
    }

    pub(super) fn builtin_dialect(&self) -> Dialect {
        Dialect {
            version: self.options.usable_version().max(120),
            unsafe_math: self.options.math.unsafe_optimizations,
            has_half: self.options.has("cl_khr_fp16"),
            has_double: self.options.has("cl_khr_fp64"),
        }
    }

    /// How the arguments fit each builtin of this name that the program may use.
    pub(super) fn builtin_fits(&self, name: &str, arguments: &[Node<'a>]) -> Vec<Fits> {
        let types: Option<Vec<Ty>> = arguments.iter().map(|argument| argument.ty.to_builtin()).collect();
        let types =
            types.filter(|_| builtins::needs_of_call(name, arguments.len()).all(|needed| self.options.has(needed)));
        types.map_or(Vec::new(), |types| builtins::fits_of(name, &types, self.builtin_dialect()))
    }

    pub(super) fn resolve(&mut self, name: &'a str, arguments: &[Node<'a>]) -> Result<OverloadId, String> {
        let describe = |argument: &Node| {
            argument
                .ty
                .to_builtin()
                .filter(|&ty| ty != Ty::Void)
                .ok_or_else(|| format!("'{name}' cannot take '{}'", argument.ty))
        };
        let call = (name, arguments.iter().map(describe).collect::<Result<_, _>>()?);
        if let Some(&known) = self.resolved.get(&call) {
            return Ok(known);
        }
        if let Some(needed) = builtins::needs_of_call(name, arguments.len()).find(|needed| !self.options.has(needed)) {
            return Err(format!("'{name}' needs {needed}, which the device does not have"));
        }
        let mut dialect = self.builtin_dialect();
        if self.options.dialect.unlisted.cover(name) {
            dialect.version = dialect.version.max(200);
        }
        let overload = builtins::resolve(name, &call.1, dialect)?;
        if let Some(needed) =
            overload.requirements().find(|needed| !self.options.has(needed) && !self.options.is_legacy)
        {
            return Err(format!("this '{name}' needs {needed}, which the device does not have"));
        }
        let id = self.program.overloads.push(overload);
        self.resolved.insert(call, id);
        Ok(id)
    }

    pub(super) fn call_builtin(&mut self, name: &'a str, arguments: &[Node<'a>], at: Loc) -> Node<'a> {
        // With no argument to choose an overload, a 128-bit one gets that for 64 bits.
        let mut arguments = SmallVec::<[Node; 4]>::from_slice(arguments);
        if arguments.iter().any(|argument| matches!(argument.ty, Type::Int128(_)))
            && self.resolve(name, &arguments).is_err()
        {
            arguments.iter_mut().for_each(|argument| *argument = self.narrow(argument, format_args!("'{name}'")));
        }
        let id = match self.resolve(name, &arguments) {
            Ok(id) => id,
            Err(_)
                if let (Some(result), &[scalar]) = (name.strip_prefix("convert_"), &arguments[..])
                    && let Some(Number { width: width @ 2.., .. }) =
                        result.split('_').next().and_then(number_named)
                    && let Type::Number(Number { element, width: 1 }) = scalar.ty
                    && element != Element::Bool =>
            {
                self.log.meet(at, Form::ScalarConversion);
                return self.call_builtin(name, &[self.convert(scalar, Type::vector(element, width))], at);
            }
            // Only a vector of `double` has no overload of these.
            Err(_)
                if let Some(exact) = name.strip_prefix("native_").or(name.strip_prefix("half_"))
                    && self.resolve(exact, &arguments).is_ok()
                    && arguments[0].ty.element() == Some(Element::Double) =>
            {
                self.log.meet(at, Form::NativeDoubles);
                return self.call_builtin(exact, &arguments, at);
            }
            Err(message) => {
                return self.reject(at, &arguments.iter().map(|argument| argument.ty).collect::<Vec<_>>(), message);
            }
        };
        let overload = &self.program.overloads[id];
        for (argument, parameter) in arguments.iter().zip(&overload.params) {
            if let (
                Type::Pointer(Qualified { ty: wide @ Type::Int128(_), .. }),
                Ty::Pointer { to: Pointee::Number(to), .. },
            ) = (argument.ty, parameter)
            {
                self.log.warning(
                    argument.at,
                    format!("'{name}' takes this for a pointer to '{to}', but '{wide}' has 128 bits"),
                );
            }
        }
        self.review_builtin_call(name, id, &arguments, at);
        self.apply_builtin(id, &arguments, at)
    }

    /// Converts the arguments, which the overload takes, and calls it.
    pub(super) fn apply_builtin(&mut self, id: OverloadId, arguments: &[Node<'a>], at: Loc) -> Node<'a> {
        let overload = &self.program.overloads[id];
        let convert = |(&argument, &parameter): (&Node<'a>, &Ty)| match (argument.ty, parameter) {
            (Type::Pointer(_), Ty::Pointer { .. }) | (Type::Int128(_), Ty::Int128 { .. }) => argument,
            _ => self.convert(argument, self.builtin_type(parameter, None)),
        };
        let converted = self.arena.alloc_slice_fill_iter(arguments.iter().zip(&overload.params).map(convert));
        let result = self.builtin_type(overload.result, arguments.first().map(|first| first.ty));
        // Other work-items may write while this one waits in a barrier, so only pure arithmetic is known not to.
        self.context.writes_memory |=
            overload.result == Ty::Void || overload.params.iter().any(|ty| !matches!(ty, Ty::Number(_)));
        self.node(Kind::Builtin(id, converted), result, at)
    }

    /// `to_global` and its kin return a pointer to what their first argument points to.
    fn builtin_type(&self, ty: Ty, first_argument: Option<Type<'a>>) -> Type<'a> {
        match ty {
            Ty::Void => Type::Void,
            Ty::Number(number) => Type::Number(number),
            Ty::Int128 { is_signed } => Type::Int128(Int128::long_long(is_signed)),
            Ty::Image { shape, access } => Type::Image(shape, access),
            Ty::Sampler => Type::Sampler,
            Ty::Event => Type::Event,
            Ty::Pointer { to, space, is_const } => {
                let pointee = match (first_argument, to) {
                    (Some(Type::Pointer(&pointee)), _) => pointee,
                    (_, Pointee::Number(number)) => Type::Number(number).into(),
                    _ => Type::Void.into(),
                };
                let qualifiers =
                    Qualifiers { is_const, space: Some(space), ..Qualifiers::default() }.union(pointee.qualifiers);
                self.pointer_to(Qualified { qualifiers, ..pointee })
            }
        }
    }
}

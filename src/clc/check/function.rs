//! Declarations and definitions of functions, and what the host is told about kernels.

use super::statement::FunctionContext;
use super::types::Declared;
use super::{NameBinding, TypeChecker};
use crate::builtins;
use crate::clc::dialect::Form;
use crate::clc::extensions::AttributeKind;
use crate::clc::symbols::Keyword;
use crate::clc::syntax::{self, Name, TypeName};
use crate::clc::token::Loc;
use crate::clc::tree::{Body, Function, FunctionId, Kernel, LocalId};
use crate::clc::types::{Signature, Type};
use crate::ir::{Inlining, Linkage};

impl<'a> TypeChecker<'a, '_> {
    /// `None` if it only repeats the prototype of a builtin.
    pub(super) fn declare_function(
        &mut self,
        name: Name,
        signature: &'a Signature<'a>,
        declared: &Declared<'a>,
        is_definition: bool,
    ) -> Option<FunctionId> {
        let (text, specifiers) = (self.text(name.symbol), declared.specifiers);
        if !declared.requests.has(AttributeKind::Overloadable) {
            self.review_namesake(name, signature);
        }
        self.review_half_object(signature.result, name.at);
        if !is_definition
            && !self.defined_functions.contains(&name.symbol)
            && builtins::is_builtin(text)
            && self.is_redundant(text, signature, declared.requests.has(AttributeKind::Overloadable))
        {
            return None;
        }
        let is_static = specifiers.storage == Some(Keyword::Static);
        let fault = match signature.result {
            _ if signature.variadic => Some("OpenCL C has no functions with a variable number of arguments"),
            _ if text == "main" => Some("a function cannot be named 'main'"),
            _ if specifiers.is_kernel && is_static => Some("a kernel cannot be 'static'"),
            Type::Void | Type::Error => None,
            _ => specifiers.is_kernel.then_some("a kernel must return 'void'"),
        };
        if let Some(fault) = fault {
            self.log.error(name.at, fault);
        }

        let id = self.function_entity(name, signature, declared);
        let mut kernel =
            self.program.functions[id].kernel.take().or_else(|| specifiers.is_kernel.then(Kernel::default));
        self.describe_kernel(&declared.requests, kernel.as_mut());
        let function = &mut self.program.functions[id];
        function.kernel = kernel;
        let was_external = function.at != name.at && function.linkage != Linkage::Internal;
        self.log.meet_if(is_static && was_external, name.at, Form::LateStatic);
        let is_bare_inline = specifiers.is_inline && specifiers.storage.is_none() && !specifiers.is_kernel;
        self.log.meet_if(
            is_definition && is_bare_inline && function.linkage != Linkage::Internal,
            name.at,
            Form::InlineDefinition,
        );
        function.is_inline |= specifiers.is_inline;
        function.is_external |=
            self.names.depth() == 0 && (!specifiers.is_inline || specifiers.storage == Some(Keyword::Extern));
        if is_static {
            function.linkage = Linkage::Internal;
        } else if function.linkage == Linkage::Export && declared.requests.has(AttributeKind::Weak) {
            function.linkage = Linkage::Weak;
        }
        if declared.requests.has(AttributeKind::NoInline) {
            function.inlining = Inlining::Never;
        } else if declared.requests.has(AttributeKind::AlwaysInline) {
            function.inlining = Inlining::Always;
        }
        Some(id)
    }

    /// Finds the function that was declared with this name and these parameters, or makes it.
    fn function_entity(&mut self, name: Name, signature: &'a Signature<'a>, declared: &Declared<'a>) -> FunctionId {
        let is_overloadable = declared.requests.has(AttributeKind::Overloadable);
        let last =
            if let Some(&NameBinding::Function(last)) = self.linked.get(&name.symbol) { Some(last) } else { None };
        if let Some(last) = last {
            let functions = &self.program.functions;
            let same = self.overloads.taking(self.text(name.symbol), signature.parameters);
            match same {
                Some(same) if functions[same].signature == signature => {
                    self.define(name, NameBinding::Function(last));
                    return same;
                }
                None if is_overloadable || functions[last].is_overloadable => {}
                _ if signature.parameters.iter().chain([&signature.result]).any(|ty| ty.is_error()) => {}
                _ => {
                    let earlier = &functions[same.unwrap_or(last)];
                    let message = format!("'{}' was declared as '{}'", earlier.name, Type::Function(earlier.signature));
                    self.log.conflict(name.at, message, earlier.at);
                }
            }
        }
        let id = self.program.functions.push(Function {
            is_overloadable,
            previous_overload: last,
            ..Function::new(self.text(name.symbol), name.at, signature, Linkage::Export)
        });
        self.overloads.add(self.text(name.symbol), signature.parameters, id);
        self.linked.insert(name.symbol, NameBinding::Function(id));
        self.define(name, NameBinding::Function(id));
        id
    }

    pub(super) fn function_definition(&mut self, header: &TypeName<'a>, body: &[syntax::Stmt<'a>]) -> Option<()> {
        let (declared, name) = (self.declared(header), header.declarator.name?);
        let Type::Function(signature) = declared.ty.ty else { return None };
        let id = self.declare_function(name, signature, &declared, true)?;
        let function = &mut self.program.functions[id];
        if function.body.is_some() {
            self.log.conflict(name.at, format!("'{}' is already defined", function.name), function.at);
        }
        function.at = name.at;
        let is_kernel = function.kernel.is_some();
        if is_kernel {
            let args =
                declared.parameters.iter().filter_map(|&(written, ty)| self.kernel_argument(written, ty)).collect();
            self.program.functions[id].kernel.as_mut()?.args = args;
        }
        let result =
            if signature.result == Type::Void { Type::Void } else { self.object_type(signature.result, name.at) };
        self.context = FunctionContext::of_function(id, self.text(name.symbol), result, is_kernel);
        let parameters = self.function_body(&declared, self.text(name.symbol), name.at, body);
        let FunctionContext { statements, writes_memory, .. } = std::mem::take(&mut self.context);
        self.program.functions[id].body = Some(Body { parameters, statements, writes_memory });
        Some(())
    }

    /// Checks the statements of the function that the context is for, and gives its parameters.
    pub(super) fn function_body(
        &mut self,
        declared: &Declared<'a>,
        name: &str,
        at: Loc,
        body: &[syntax::Stmt<'a>],
    ) -> Vec<LocalId> {
        let parameters = self.scoped(|this| {
            let parameters = declared.parameters.iter().map(|&(written, mut ty)| {
                let (name, at) = (written.declarator.name, written.declarator.at);
                ty.ty = this.object_type(ty.ty, at);
                this.log.meet_if(name.is_none(), at, Form::UnnamedParameter);
                let local = this.new_local(name.map_or("", |name| this.text(name.symbol)), ty, at);
                name.inspect(|&name| this.define(name, NameBinding::Local(local)));
                local
            });
            let parameters = parameters.collect();
            body.iter().for_each(|statement| this.statement(statement));
            parameters
        });
        self.check_gotos();
        let result = self.context.result.filter(|_| !self.context.is_kernel);
        self.review_flow(name, at, result.unwrap_or(Type::Void));
        parameters
    }
}

//! Blocks (OpenCL C 6.14).
//!
//! Which literal a block stands for is always known, so a literal becomes a function that takes what it has captured
//! before its own parameters. A block variable is a name for that function and for copies of those values.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::convert::ConversionContext;
use super::statement::FunctionContext;
use super::types::Declared;
use super::{NameBinding, TypeChecker};
use crate::builtins::services::DEVICE_ENQUEUE;
use crate::clc::symbols::Keyword;
use crate::clc::syntax::{self, BlockLiteral, Name};
use crate::clc::token::Loc;
use crate::clc::tree::{Body, Function, Global, GlobalId, Kind, Local, LocalId, Node};
use crate::clc::types::{Qualified, Qualifiers, Signature, Type};
use crate::ir::{Linkage, Space};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Variable {
    Private(LocalId),
    /// In any other address space.
    Shared(GlobalId),
}

/// What is known about the literal that is being checked.
#[derive(Default)]
pub struct BlockContext {
    /// The variables from this one on are its own.
    first_local: usize,
    /// Each variable from outside, with the parameter that takes its value.
    captures: Vec<(Variable, LocalId)>,
    parameters: FxHashMap<Variable, LocalId>,
    /// Its first `return` will decide the type of its result.
    pub lacks_result: bool,
    pub infers_result: bool,
}

impl<'a> TypeChecker<'a, '_> {
    /// Reports it if the language or the device lacks an optional feature.
    pub(super) fn require_feature(&mut self, what: &str, feature: &str, at: Loc) -> bool {
        let message = match self.options.has(feature) {
            false => format!("{what} needs {feature}, which the device does not have"),
            true if !self.is_modern() => format!("{what} needs -cl-std=CL2.0 or later"),
            true => return true,
        };
        self.log.error(at, message);
        false
    }

    /// A variable by its name. A block sees a constant copy of one in the private or local memory of the function
    /// around it, or a pointer to an array.
    pub(super) fn variable_place(&mut self, id: Variable, at: Loc) -> Node<'a> {
        let block = self.context.block.as_ref();
        let (kind, name, ty, value, declared_at, block) = match id {
            Variable::Private(id) => {
                let Local { name, ty, value, at, .. } = self.program.locals[id];
                (Kind::Local(id), name, ty, value, at, block.filter(|block| id.index() < block.first_local))
            }
            Variable::Shared(id) => {
                let Global { name, ty, at, .. } = self.program.globals[id];
                (Kind::Global(id), name, ty, None, at, block.filter(|_| ty.space() == Space::Local))
            }
        };
        let Some(block) = block else { return self.place(kind, ty, at) };
        let is_array = matches!(ty.ty, Type::Array(_));
        let copy = block.parameters.get(&id).copied().unwrap_or_else(|| {
            let qualifiers = Qualifiers { is_const: true, ..Qualifiers::default() };
            let held = if is_array { self.pointer_to(ty) } else { ty.ty };
            let copy = self.new_local(name, Qualified { qualifiers, ..held.into() }, declared_at);
            self.program.locals[copy].value = value;
            let block = self.context.block.as_mut().expect("it was there above");
            block.captures.push((id, copy));
            block.parameters.insert(id, copy);
            copy
        });
        let place = self.place(Kind::Local(copy), self.program.locals[copy].ty, at);
        if is_array { self.place(Kind::Deref(self.node(Kind::Load(place), place.ty, at)), ty, at) } else { place }
    }

    pub(super) fn block_literal(&mut self, literal: &BlockLiteral<'a>, at: Loc) -> Node<'a> {
        if !self.require_feature("a block", DEVICE_ENQUEUE, at) {
            return self.poison(at);
        }
        let declared = self.declared(&literal.header);
        let written = match declared.ty.ty {
            Type::Function(signature) => signature,
            result => self.arena.alloc(Signature { parameters: &[], result, variadic: false }),
        };
        if written.variadic {
            return self.error(at, "a block cannot have a variable number of arguments");
        }
        self.context.blocks += 1;
        let owner = if self.context.name.is_empty() { "program" } else { self.context.name };
        let name = &*self.arena.alloc_str(&format!("{owner}.block{}", self.context.blocks));
        let id = self.program.functions.push(Function::new(name, at, written, Linkage::Internal));

        let result = if written.result == Type::Void { Type::Void } else { self.object_type(written.result, at) };
        let mut context = FunctionContext::of_function(id, name, result, false);
        context.block = Some(BlockContext {
            first_local: self.program.locals.len(),
            lacks_result: literal.infers_result,
            infers_result: literal.infers_result,
            ..BlockContext::default()
        });
        let outer = std::mem::replace(&mut self.context, context);
        let own = self.using_as(None, |this| this.function_body(&declared, name, at, literal.body));
        let inner = std::mem::replace(&mut self.context, outer);
        let FunctionContext { statements, writes_memory, result, block, .. } = inner;
        let (result, captures) = (result.unwrap_or(Type::Error), block.unwrap_or_default().captures);

        let parameters: Vec<_> = captures.iter().map(|&(_, copy)| copy).chain(own).collect();
        let types = self.arena.alloc_slice_fill_iter(parameters.iter().map(|&local| self.program.locals[local].ty.ty));
        let function = &mut self.program.functions[id];
        function.signature = self.arena.alloc(Signature { parameters: types, result, variadic: false });
        function.captures = captures.len();
        function.body = Some(Body { parameters, statements, writes_memory });
        let capture = |(outside, _)| match self.variable_place(outside, at) {
            array if matches!(array.ty, Type::Array(_)) => self.address_of(array, at),
            place => self.value(place),
        };
        let values: Vec<_> = captures.into_iter().map(capture).collect();
        let ty = Type::Block(self.arena.alloc(Signature { result, ..*written }));
        self.node(Kind::Block(id, self.arena.alloc_slice_copy(&values)), ty, at)
    }

    /// Settles the result of a block that names none, by the type of what a `return` gives.
    pub(super) fn infer_result(&mut self, ty: Type<'a>, at: Loc) {
        let Some(block) = self.context.block.as_mut().filter(|block| block.infers_result) else { return };
        match self.context.result {
            _ if std::mem::take(&mut block.lacks_result) => {
                self.context.result = Some(self.result_type(ty.into(), at));
            }
            Some(earlier) if earlier != ty => {
                let message = format!("this gives '{ty}', but an earlier 'return' of the block gives '{earlier}'");
                self.context.result = Some(self.reject(at, &[ty, earlier], message).ty);
            }
            _ => {}
        }
    }

    pub(super) fn block_variable(
        &mut self,
        name: Name,
        declared: &Declared<'a>,
        initializer: Option<&syntax::Initializer<'a>>,
    ) {
        let storage = declared.specifiers.storage;
        let value = match initializer {
            _ if storage == Some(Keyword::Extern) => self.error(name.at, "a block cannot be 'extern'"),
            Some(syntax::Initializer::Expr(value)) => self.rvalue(value),
            _ => self.error(name.at, "a block variable needs a block as its initialiser"),
        };
        let value = self.coerce(value, declared.ty.ty, ConversionContext::Initializer);
        let block = match value.kind {
            Kind::Block(_, [_, ..]) if storage.is_some() => {
                self.error(value.at, "a 'static' block cannot capture variables")
            }
            Kind::Block(function, captures) => {
                let copies: Vec<_> = captures.iter().map(|capture| self.snapshot(capture)).collect();
                self.node(Kind::Block(function, self.arena.alloc_slice_copy(&copies)), value.ty, value.at)
            }
            _ => self.unknown_block(value),
        };
        let owner = self.context.function.filter(|_| storage.is_none());
        self.define(name, NameBinding::Block(block, owner));
    }

    /// The value as it is now, for later use.
    fn snapshot(&mut self, value: Node<'a>) -> Node<'a> {
        let (local, declaration) = self.variable_holding("capture", value.ty.into(), value, value.at);
        self.context.statements.push(declaration);
        self.node(Kind::Load(self.place(Kind::Local(local), value.ty.into(), value.at)), value.ty, value.at)
    }

    pub(super) fn unknown_block(&mut self, value: Node<'a>) -> Node<'a> {
        self.reject(value.at, &[value.ty], "this must be a block literal or the name of a block".into())
    }

    pub(super) fn call_block(&mut self, block: Node<'a>, arguments: &[Node<'a>], at: Loc) -> Node<'a> {
        let (Kind::Block(function, captures), Type::Block(signature)) = (block.kind, block.ty) else {
            return self.unknown_block(block);
        };
        if let Some(error) = self.arity("the block", signature.parameters.len(), arguments, at) {
            return error;
        }
        let mut operands = captures.to_vec();
        for (index, (argument, &ty)) in arguments.iter().zip(signature.parameters).enumerate() {
            operands.push(self.coerce(argument, ty, ConversionContext::Argument(index, "the block")));
        }
        self.context.writes_memory = true;
        self.node(Kind::Call(function, self.arena.alloc_slice_copy(&operands)), signature.result, at)
    }
}

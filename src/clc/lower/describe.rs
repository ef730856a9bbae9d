//! Describes functions, variables and types for a debugger.

use rustc_hash::FxHashMap;

use super::Lowering;
use super::place::LocalStorage;
use crate::builtins::{Element, Number};
use crate::clc::limits::with_stack;
use crate::clc::token::{Kind, Loc};
use crate::clc::tree::{self, Body, FunctionId, GlobalId, LocalId, ScopeId};
use crate::clc::types::{Record, Type};
use crate::ir::Linkage;
use crate::ir::debug::{
    DebugUnit, Encoding, Member, SourceType, SourceVariable, Statement, Storage, Subprogram, TypeId,
};

#[derive(Default)]
pub struct Description<'a> {
    unit: DebugUnit,
    types: FxHashMap<Type<'a>, TypeId>,
    /// Those of the function that is being written, with its scopes in the order in which they were met.
    statements: Vec<Statement>,
    scopes: Vec<ScopeId>,
    scope_numbers: FxHashMap<ScopeId, usize>,
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn stop(&mut self, at: Loc, scope: ScopeId) {
        self.at(at);
        let scope = self.scope_number(scope);
        self.b.mark_statement(self.description.statements.len());
        self.description.statements.push(Statement { span: self.b.span, scope });
    }

    fn scope_number(&mut self, scope: ScopeId) -> usize {
        if let Some(&known) = self.description.scope_numbers.get(&scope) {
            return known;
        }
        self.program.scopes[scope].parent.inspect(|&parent| _ = with_stack(|| self.scope_number(parent)));
        let Description { scopes, scope_numbers, .. } = &mut self.description;
        scopes.push(scope);
        *scope_numbers.entry(scope).or_insert(scopes.len() - 1)
    }

    /// For the function that has just been written.
    pub(super) fn describe_function(&mut self, id: FunctionId, body: &Body) {
        let (program, function) = (self.program, &self.program.functions[id]);
        let (scopes, numbers) =
            (std::mem::take(&mut self.description.scopes), std::mem::take(&mut self.description.scope_numbers));
        let mut variables = Vec::from_iter(body.parameters.iter().map(|&local| self.describe_local(local, 0, true)));
        for (number, scope) in scopes.iter().map(|&scope| &program.scopes[scope]).enumerate() {
            let locals = scope.locals.iter().filter(|local| number > 0 || !body.parameters.contains(local));
            variables.extend(locals.map(|&local| self.describe_local(local, number, false)));
            variables.extend(scope.globals.iter().map(|&global| self.describe_static(global, number)));
        }
        variables.retain(|variable| !variable.name.is_empty());
        let parents = scopes.iter().skip(1).map(|&scope| program.scopes[scope].parent.map(|parent| numbers[&parent]));
        let subprogram = Subprogram {
            function: self.function(id),
            name: function.name.into(),
            start: self.span(function.at),
            end: self.span(self.closing_brace(function.at)),
            result: self.describe_type(function.signature.result),
            result_place: self.result.map(|place| place.pointer),
            statements: std::mem::take(&mut self.description.statements),
            scopes: [None].into_iter().chain(parents).collect(),
            variables,
        };
        self.description.unit.subprograms.push(subprogram);
    }

    /// The end of the first braces from here on.
    fn closing_brace(&self, from: Loc) -> Loc {
        let mut depth = 0;
        let found = self.input.tokens[from.0 as usize..].iter().position(|token| {
            depth += i32::from(token.kind == Kind::LeftBrace) - i32::from(token.kind == Kind::RightBrace);
            depth == 0 && token.kind == Kind::RightBrace
        });
        Loc(from.0 + found.unwrap_or(0) as u32)
    }

    fn describe_local(&mut self, id: LocalId, scope: usize, is_parameter: bool) -> SourceVariable {
        let local = &self.program.locals[id];
        let storage = match self.locals[id].clone() {
            None => Storage::Nowhere,
            Some(LocalStorage::Memory(place)) => Storage::Memory(place.pointer),
            Some(LocalStorage::Variables(variables)) => match local.ty.ty {
                Type::Number(_) | Type::Int128(_) | Type::Pointer(_) => Storage::Variables(variables),
                _ => Storage::Fixed(variables),
            },
        };
        SourceVariable { name: local.name.into(), ty: self.object_type(local.ty.ty), scope, is_parameter, storage }
    }

    fn describe_static(&mut self, id: GlobalId, scope: usize) -> SourceVariable {
        let global = &self.program.globals[id];
        let lowered = self.globals[id].filter(|_| global.is_defined);
        let storage = lowered.map_or(Storage::Nowhere, |lowered| Storage::Memory(self.b.global(lowered)));
        let ty = self.object_type(global.ty.ty);
        SourceVariable { name: global.name.into(), ty, scope, is_parameter: false, storage }
    }

    /// Once all functions have been written.
    pub(super) fn finish_description(&mut self) -> DebugUnit {
        for &id in &self.program.variables {
            if let Some(global) = self.globals[id].filter(|&id| self.module.globals[id].linkage != Linkage::Import) {
                let ty = self.object_type(self.program.globals[id].ty.ty);
                self.description.unit.variables.push((global, ty));
            }
        }
        for &(name, constant) in &self.program.enumerators {
            if let tree::Kind::Constant(&[bits]) = constant.kind {
                let ty = self.object_type(constant.ty);
                self.description.unit.constants.push((name.into(), ty, bits));
            }
        }
        std::mem::take(&mut self.description.unit)
    }

    /// What has no value, as a block, is an empty struct.
    fn object_type(&mut self, ty: Type<'a>) -> TypeId {
        let empty = SourceType::Record { name: None, is_union: false, size: Some(0), members: Vec::new() };
        self.describe_type(ty).unwrap_or_else(|| self.description.unit.types.push(empty))
    }

    fn describe_type(&mut self, ty: Type<'a>) -> Option<TypeId> {
        if let Some(&known) = self.description.types.get(&ty) {
            return Some(known);
        }
        let name = ty.to_string();
        let described = with_stack(|| {
            Some(match ty {
                Type::Record(record) => self.describe_record(record),
                Type::Number(Number { element, width: 1 }) => {
                    SourceType::Number { name, encoding: encoding(element), bytes: ty.size()? as u8 }
                }
                Type::Number(Number { element, width }) => {
                    let vector = SourceType::Vector { element: self.object_type(Type::scalar(element)), count: width };
                    SourceType::Alias { name, of: self.description.unit.types.push(vector) }
                }
                Type::Int128(wide) => SourceType::Number { name, encoding: encoding(wide.narrowed()), bytes: 16 },
                Type::Pointer(pointee) => SourceType::Pointer(self.describe_type(pointee.ty)),
                Type::Array(array) => {
                    SourceType::Array { element: self.object_type(array.element.ty), length: array.length }
                }
                _ => {
                    let Number { element, width } = ty.representation()?;
                    let element = self.object_type(Type::scalar(element));
                    let words = SourceType::Array { element, length: Some(width.into()) };
                    SourceType::Alias {
                        name,
                        of: if width == 1 { element } else { self.description.unit.types.push(words) },
                    }
                }
            })
        })?;
        let Description { unit, types, .. } = &mut self.description;
        let id = *types.entry(ty).or_insert_with(|| unit.types.push(described.clone()));
        unit.types[id] = described;
        Some(id)
    }

    /// It has its number before its members are described, since they may point to it.
    fn describe_record(&mut self, record: &'a Record<'a>) -> SourceType {
        let (name, is_union) = (record.name.get().map(|&name| name.to_owned()), record.is_union);
        let incomplete = SourceType::Record { name: name.clone(), is_union, size: None, members: Vec::new() };
        self.description.types.insert(Type::Record(record), self.description.unit.types.push(incomplete));
        let members = record.fields().iter().map(|field| Member {
            name: field.name.map(|name| self.input.symbols.name(name).to_owned()),
            ty: self.object_type(field.ty.ty),
            offset: field.offset,
        });
        SourceType::Record { name, is_union, size: Type::Record(record).size(), members: members.collect() }
    }
}

fn encoding(element: Element) -> Encoding {
    match element {
        Element::Bool => Encoding::Bool,
        _ if element.is_float() => Encoding::Float,
        _ if element.is_signed_int() => Encoding::Signed,
        _ => Encoding::Unsigned,
    }
}

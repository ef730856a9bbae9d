//! Describes functions and their variables for a debugger.
//!
//! A statement is a run of instructions from one line. What a compiler's own headers hold is left out, so that a step
//! passes through them as through a builtin.

use ::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op, SourceLanguage};
use rustc_hash::FxHashMap;

use super::types::TypeTable;
use super::{MOST_DEPTH, Record};
use crate::ir::debug::{DebugUnit, Language, SourceVariable, Statement, Storage, Subprogram};
use crate::ir::{self, FuncId, Value, is_in_system_header};
use crate::spirv::binary::Id;
use crate::spirv::translator::Translator;

#[derive(Default)]
pub struct Description {
    pub unit: DebugUnit,
    pub types: TypeTable,
    /// The global variables, by the scope that declares them.
    statics: Option<FxHashMap<Id, Vec<Id>>>,
    function: FunctionDescription,
}

#[derive(Default)]
struct FunctionDescription {
    /// In the order in which they were read.
    statements: Vec<Statement>,
    /// The lexical blocks in that order, each with its parent and its first statement. The body is not among them.
    blocks: Vec<(Id, usize, usize)>,
    block_numbers: FxHashMap<Id, usize>,
    /// Each `DebugLocalVariable` with its address.
    declared: Vec<(Id, Value)>,
    /// The file and the line of the statement that is open.
    line: Option<(u16, u32)>,
}

impl Description {
    pub fn enter_function(&mut self) {
        self.function = FunctionDescription::default();
    }
}

impl Translator<'_> {
    /// Before each instruction of a function.
    pub(in crate::spirv) fn mark_statement(&mut self, op: Op) {
        let span = self.b.span;
        let open = &mut self.debug.description.function.line;
        match op {
            _ if !self.options.describes_source => {}
            Op::Label => *open = None,
            // Compilers give these the line of some other statement.
            Op::Variable | Op::Phi | Op::LifetimeStart | Op::LifetimeStop => {}
            Op::Function | Op::FunctionParameter | Op::FunctionEnd => {}
            _ if span.line == 0 || is_in_system_header(&self.module.files, span) => {}
            _ if open.replace((span.file, span.line)) == Some((span.file, span.line)) => {}
            _ => {
                let scope = self.own_scope().map_or(0, |scope| self.scope_number(scope));
                let statements = &mut self.debug.description.function.statements;
                self.b.mark_statement(statements.len());
                statements.push(Statement { span, scope });
            }
        }
    }

    /// The scope of this function into which the present one has been inlined.
    fn own_scope(&self) -> Option<Id> {
        let outer = |&(_, call): &(Id, Option<Id>)| self.debug.records.get(&call?)?.calling_scope();
        std::iter::successors(self.debug.scope, outer).take(MOST_DEPTH).last().map(|(scope, _)| scope)
    }

    /// From the innermost outwards.
    fn lexical_blocks(&self, scope: Id) -> Vec<Id> {
        let is_block = |&id: &Id| self.debug.scope(id).is_some_and(|record| record.op == Debug::DebugLexicalBlock);
        self.scope_ids(scope).filter(is_block).collect()
    }

    fn scope_number(&mut self, scope: Id) -> usize {
        self.lexical_blocks(scope).into_iter().rfold(0, |parent, block| {
            let FunctionDescription { statements, blocks, block_numbers, .. } = &mut self.debug.description.function;
            *block_numbers.entry(block).or_insert_with(|| {
                blocks.push((block, parent, statements.len()));
                blocks.len()
            })
        })
    }

    pub(super) fn describe_variable(&mut self, variable: Id, pointer: Id) {
        let is_inlined = self.debug.scope.is_some_and(|(_, call)| call.is_some());
        if self.options.describes_source && !is_inlined {
            let address = self.address_for_debugger(pointer);
            self.debug.description.function.declared.extend(address.map(|address| (variable, address)));
        }
    }

    /// One that the function knows from its start.
    fn address_for_debugger(&mut self, pointer: Id) -> Option<Value> {
        let address = *self.value(pointer).ok()?.parts.first()?;
        let function = &self.b.function;
        let is_object = matches!(function.op(address), ir::Op::SlotAddr(_) | ir::Op::GlobalAddr(_));
        (is_object || function.ty(address).is_ptr() && function.params().contains(&address)).then_some(address)
    }

    /// For the function that has just been written, with where it puts an aggregate result, and that one's size.
    pub(in crate::spirv) fn describe_function(&mut self, id: Id, function: FuncId, result: (Option<Value>, u64)) {
        let own = std::mem::take(&mut self.debug.description.function);
        let Some(first) = own.statements.first().map(|statement| statement.span) else { return };
        let described = self.debug.functions.get(&id).copied();
        let record = described.and_then(|described| self.debug.scope(described));
        let name = record.and_then(|record| self.text(*record.operands.first()?)).filter(|name| !name.is_empty());
        let start = Some(self.b.function.span).filter(|span| span.line > 0).unwrap_or(first);
        let in_file = own.statements.iter().map(|statement| statement.span).filter(|span| span.file == first.file);
        let end = in_file.max_by_key(|span| span.line).unwrap_or(first);

        let mut variables = Vec::from_iter(own.declared.iter().filter_map(|&(id, at)| self.local(id, at, &own)));
        variables.sort_by_key(|&(position, _)| position);
        let mut variables = Vec::from_iter(variables.into_iter().map(|(_, variable)| variable));
        for (scope, id) in described.into_iter().chain(own.blocks.iter().map(|block| block.0)).enumerate() {
            variables.extend(self.statics(id).into_iter().filter_map(|variable| self.static_variable(variable, scope)));
        }
        let returned = record.and_then(|record| self.debug.records.get(record.operands.get(1)?)?.operands.get(1));
        let returned = returned.copied().and_then(|ty| self.describe_type(ty));
        let subprogram = Subprogram {
            function,
            name: name.map_or_else(|| self.b.function.name.clone(), |name| name.to_string()),
            start,
            end,
            result: returned.filter(|&ty| self.debug.description.unit.size_of(ty) == result.1),
            result_place: result.0,
            statements: own.arranged(&mut self.b.function),
            scopes: [None].into_iter().chain(own.blocks.iter().map(|block| Some(block.1))).collect(),
            variables,
        };
        self.debug.description.unit.subprograms.push(subprogram);
    }

    /// With its position among the parameters.
    fn local(&mut self, id: Id, address: Value, own: &FunctionDescription) -> Option<(u32, SourceVariable)> {
        let record = *self.debug.records.get(&id).filter(|record| record.op == Debug::DebugLocalVariable)?;
        let (&[name, ty, _, _, _, scope], position) = (record.operands.first_chunk()?, record.operands.get(7));
        let position = position.map(|&word| self.number(record, 7).unwrap_or(word));
        let scope =
            self.lexical_blocks(scope).first().map_or(Some(0), |block| own.block_numbers.get(block).copied())?;
        let variable = SourceVariable {
            name: self.text(name).filter(|name| !name.is_empty())?.to_string(),
            ty: self.describe_type(ty)?,
            scope,
            is_parameter: position.is_some() && scope == 0,
            storage: Storage::Memory(address),
        };
        Some((position.unwrap_or(u32::MAX), variable))
    }

    fn statics(&mut self, scope: Id) -> Vec<Id> {
        let records = &self.debug.records;
        let statics = self.debug.description.statics.get_or_insert_with(|| {
            let mut by_scope = FxHashMap::<Id, Vec<Id>>::default();
            for (&id, record) in records.iter().filter(|(_, record)| record.op == Debug::DebugGlobalVariable) {
                record.operands.get(5).into_iter().for_each(|&scope| by_scope.entry(scope).or_default().push(id));
            }
            by_scope.values_mut().for_each(|variables| variables.sort_unstable());
            by_scope
        });
        statics.remove(&scope).unwrap_or_default()
    }

    fn static_variable(&mut self, id: Id, scope: usize) -> Option<SourceVariable> {
        let &[name, ty, _, _, _, _, _, variable] = self.debug.records.get(&id)?.operands.first_chunk()?;
        let storage = Storage::Memory(self.address_for_debugger(variable)?);
        let (name, ty) = (self.text(name)?.to_string(), self.describe_type(ty)?);
        Some(SourceVariable { name, ty, scope, is_parameter: false, storage })
    }

    /// Once all functions have been written.
    pub(in crate::spirv) fn finish_description(&mut self) {
        if self.debug.description.unit.subprograms.is_empty() {
            return;
        }
        let is_unit = |(_, record): &(&Id, &Record)| record.op == Debug::DebugCompilationUnit;
        let units = Vec::from_iter(self.debug.records.iter().filter(is_unit).map(|(&id, &record)| (id, record)));
        for (id, record) in units {
            if self.number(record, 3).is_some_and(|language| language != SourceLanguage::OpenCL_C as u32) {
                self.debug.description.unit.language = Language::Cpp;
            }
            for variable in self.statics(id) {
                if let Some(SourceVariable { ty, storage: Storage::Memory(at), .. }) = self.static_variable(variable, 0)
                    && let ir::Op::GlobalAddr(global) = self.b.function.op(at)
                {
                    self.debug.description.unit.variables.push((global, ty));
                }
            }
        }
        self.module.debug_units.push(std::mem::take(&mut self.debug.description.unit));
    }
}

impl FunctionDescription {
    /// Puts the statements of each scope together, and otherwise keeps their order.
    fn arranged(&self, function: &mut ir::Function) -> Vec<Statement> {
        let path = |index: usize| {
            let outer = |&(_, parent, _): &(Id, usize, usize)| self.blocks.get(parent.checked_sub(1)?).copied();
            let blocks = std::iter::successors(outer(&(0, self.statements[index].scope, 0)), outer);
            let mut path = Vec::from_iter([index].into_iter().chain(blocks.map(|(_, _, first)| first)));
            path.reverse();
            path
        };
        let mut order = Vec::from_iter(0..self.statements.len());
        order.sort_by_cached_key(|&index| path(index));
        function.renumber_statements(&order);
        order.into_iter().map(|index| self.statements[index]).collect()
    }
}

//! Where instructions stand in the source: `OpLine`, and the lines, scopes and inlined calls of debug information.
//!
//! The sets of debug information share their opcodes and nearly all their layouts. They are read only as far as
//! positions, names and a debugger need them, and an instruction that makes no sense is passed over.

mod describe;
mod types;

use std::rc::Rc;

use ::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};
use rustc_hash::FxHashMap;

use self::describe::Description;
use super::Result;
use super::binary::{Id, Instruction};
use super::translator::{Entity, Translator};
use crate::ir::{self, SourceFile, Span, Step, StepKind, Trail, folded};

/// Scopes and inlined calls are followed this far, which also ends a cycle.
const MOST_DEPTH: usize = 256;
/// The checks need the other numbers of files for trails of their own.
const MOST_FILES_FOR_TRAILS: usize = 1 << 14;

/// The opcode of `DebugTypeSubrange` as DPC++ writes it. Its operands are the two bounds and the length.
const SUBRANGE: u32 = 201;

/// The folders of the headers that come with the compilers for SYCL, HIP and C++.
const SYSTEM_FOLDERS: [&str; 10] = [
    "/include/sycl/",
    "/include/syclcompat/",
    "/include/CL/",
    "/include/AdaptiveCpp/",
    "/include/hipSYCL/",
    "/include/oneapi/dpl/",
    "/include/hip/",
    "/include/c++/",
    "/lib/clang/",
    "/libdevice/",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DebugSet {
    /// `OpenCL.DebugInfo.100` and its forerunners, whose numbers are literals.
    OpenCl,
    /// Its numbers are constants.
    NonSemantic100,
    /// As DPC++ writes it. An inlined call has a column too.
    NonSemantic200,
}

impl DebugSet {
    pub fn named(name: &str) -> Option<DebugSet> {
        match name {
            "OpenCL.DebugInfo.100" | "SPIRV.debug" | "DebugInfo" => Some(DebugSet::OpenCl),
            "NonSemantic.Shader.DebugInfo.200" => Some(DebugSet::NonSemantic200),
            _ => name.starts_with("NonSemantic.Shader.DebugInfo.1").then_some(DebugSet::NonSemantic100),
        }
    }
}

#[derive(Clone, Copy)]
struct Record<'m> {
    set: DebugSet,
    op: Debug,
    operands: &'m [u32],
}

impl Record<'_> {
    /// That of a `DebugInlinedAt`, with the call through which it has been inlined in turn.
    fn calling_scope(self) -> Option<(Id, Option<Id>)> {
        let rest = self.operands.get(if self.set == DebugSet::NonSemantic200 { 2.. } else { 1.. })?;
        Some((*rest.first()?, rest.get(1).copied()))
    }
}

#[derive(Default)]
pub struct DebugInfo<'m> {
    sets: FxHashMap<Id, DebugSet>,
    /// Those that others refer to.
    records: FxHashMap<Id, Record<'m>>,
    /// The `DebugFunction` of each function.
    functions: FxHashMap<Id, Id>,
    /// By the id of the file's name.
    files: FxHashMap<Id, u16>,
    /// The position of each `DebugInlinedAt`.
    calls: FxHashMap<Id, Span>,
    /// The file that code of a file has when it is called from a position.
    trails: FxHashMap<(u16, Span), u16>,
    line: Span,
    /// With the call through which its function has been inlined.
    scope: Option<(Id, Option<Id>)>,
    has_moved: bool,
    /// The constant that gives the length of each `DebugTypeSubrange`.
    subranges: FxHashMap<Id, Id>,
    description: Description,
}

impl<'t> DebugInfo<'t> {
    pub fn enter_function(&mut self) {
        (self.line, self.scope, self.has_moved) = (Span::default(), None, true);
        self.description.enter_function();
    }

    /// An instance of a template stands for its function.
    fn scope(&self, id: Id) -> Option<Record<'t>> {
        match *self.records.get(&id)? {
            Record { op: Debug::DebugTypeTemplate, operands, .. } => self.records.get(operands.first()?).copied(),
            record => Some(record),
        }
    }

    fn record<'m>(&self, extended: &Instruction<'m>) -> Option<(Id, Record<'m>)> {
        let (&[_, id, set, op], operands) = extended.operands.split_first_chunk()?;
        Some((id, Record { set: *self.sets.get(&set)?, op: Debug::from_u32(op)?, operands }))
    }
}

impl<'t> Translator<'t> {
    /// Records refer to those that come later, so all are listed first.
    pub(super) fn index_debug_info(&mut self, instructions: &[Instruction<'t>]) {
        for mut instruction in instructions.iter().copied() {
            let op = instruction.op;
            match op {
                Op::ExtInstImport if let (Ok(id), Ok(name)) = (instruction.word(), instruction.string()) => {
                    self.debug.sets.extend(DebugSet::named(&name).map(|set| (id, set)));
                }
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR
                    if let Some((id, record)) = self.debug.record(&instruction) =>
                {
                    match (record.op, record.operands) {
                        (Debug::DebugFunctionDefinition, &[described, function, ..]) => {
                            self.debug.functions.insert(function, described);
                        }
                        (Debug::DebugFunction, &[_, _, _, _, _, _, _, _, _, function, ..])
                            if record.set == DebugSet::OpenCl =>
                        {
                            self.debug.functions.insert(function, id);
                        }
                        _ => {}
                    }
                    if !matches!(record.op, Debug::DebugLine | Debug::DebugScope | Debug::DebugValue) {
                        self.debug.records.insert(id, record);
                    }
                }
                Op::ExtInst if let &[_, id, set, SUBRANGE, _, _, length, ..] = instruction.operands => {
                    self.debug.subranges.extend(self.debug.sets.contains_key(&set).then_some((id, length)));
                }
                _ => {}
            }
        }
    }

    fn text(&self, id: Id) -> Option<Rc<str>> {
        if let Entity::String(text) = self.entities.get(&id)? { Some(text.clone()) } else { None }
    }

    /// The index of the file with this name, unless there are more files than a span can tell apart.
    fn file(&mut self, name: Id) -> Result<Option<u16>> {
        let text = self.text(name).ok_or_else(|| format!("%{name} is not a string"))?;
        if let (None, Ok(index)) = (self.debug.files.get(&name), u16::try_from(self.module.files.len())) {
            let is_system = SYSTEM_FOLDERS.iter().any(|folder| text.contains(folder));
            self.debug.files.insert(name, index);
            self.module.files.push(SourceFile { is_system, ..SourceFile::new(text.to_string(), "".into()) });
        }
        Ok(self.debug.files.get(&name).copied())
    }

    /// That of a `DebugSource`. DPC++ gives just the name in its place.
    fn source_file(&mut self, source: Id) -> Option<u16> {
        let Some(record) = self.debug.records.get(&source).copied() else { return self.file(source).ok()? };
        let file = self.file(*record.operands.first()?).ok()??;
        // The LLVM translator puts a checksum there, with the text after it or without.
        let text = record.operands.get(1).and_then(|&text| self.text(text)).filter(|text| !text.starts_with("//__CSK"));
        let known = &mut self.module.files[usize::from(file)].text;
        if let Some(text) = text.filter(|_| known.is_empty()) {
            *known = (*text).into();
        }
        Some(file)
    }

    pub(super) fn source(&mut self, instruction: &mut Instruction) -> Result<()> {
        instruction.words::<2>()?;
        if let (Some(name), false) = (instruction.optional(), instruction.operands.is_empty())
            && let Some(file) = self.file(name)?
        {
            self.module.files[usize::from(file)].text = instruction.string()?.into();
        }
        Ok(())
    }

    /// `OpLine` or `OpNoLine`
    pub(super) fn line(&mut self, instruction: &mut Instruction) -> Result<()> {
        self.debug.line = Span::default();
        if instruction.op == Op::Line
            && let [name, line, column] = instruction.words()?
            && let Some(file) = self.file(name)?
        {
            self.debug.line = span(file, line, column);
        }
        (self.b.span, self.debug.has_moved) = (self.debug.line, true);
        Ok(())
    }

    fn number(&self, record: Record, index: usize) -> Option<u32> {
        let word = *record.operands.get(index)?;
        if record.set == DebugSet::OpenCl {
            Some(word)
        } else {
            self.integer_constant(word).ok().map(|number| number as u32)
        }
    }

    /// The position that a record gives with its operands at these indices.
    fn position(&mut self, record: Record, [source, line, column]: [usize; 3]) -> Option<Span> {
        let file = self.source_file(*record.operands.get(source)?)?;
        Some(span(file, self.number(record, line)?, self.number(record, column)?))
    }

    /// An instruction of debug information inside a function.
    pub(super) fn debug_instruction(&mut self, instruction: &Instruction) {
        let Some((_, record)) = self.debug.record(instruction) else { return };
        match (record.op, record.operands) {
            (Debug::DebugLine, _) => self.debug.line = self.position(record, [0, 1, 3]).unwrap_or_default(),
            (Debug::DebugNoLine, _) => self.debug.line = Span::default(),
            (Debug::DebugScope, [scope, call @ ..]) => self.debug.scope = Some((*scope, call.first().copied())),
            (Debug::DebugNoScope, _) => self.debug.scope = None,
            (Debug::DebugDeclare, &[variable, pointer, ..]) => {
                self.name_variable(variable, pointer);
                self.describe_variable(variable, pointer);
            }
            _ => return,
        }
        self.debug.has_moved = true;
    }

    fn name_variable(&mut self, variable: Id, pointer: Id) -> Option<()> {
        let record = *self.debug.records.get(&variable).filter(|record| record.op == Debug::DebugLocalVariable)?;
        let ir::Op::SlotAddr(slot) = self.b.function.op(*self.body.values.get(&pointer)?.parts.first()?) else {
            return None;
        };
        let (name, span) = (self.text(*record.operands.first()?)?, self.position(record, [2, 3, 4])?);
        // What a header calls the user's object is of no help.
        if span.line > 0 && !name.is_empty() && !self.module.files[usize::from(span.file)].is_system {
            let slot = &mut self.b.function.slots_mut()[slot];
            (slot.name, slot.span) = (name.to_string(), span);
        }
        Some(())
    }

    pub(super) fn function_span(&mut self, function: Id) -> Span {
        self.debug.functions.get(&function).copied().and_then(|scope| self.scope_start(scope)).unwrap_or_default()
    }

    /// A scope and those around it, up to its function.
    fn scope_ids(&self, innermost: Id) -> impl Iterator<Item = Id> {
        let outer = |&id: &Id| match self.debug.scope(id)? {
            Record { op: Debug::DebugLexicalBlock, operands, .. } => operands.get(3).copied(),
            Record { op: Debug::DebugLexicalBlockDiscriminator, operands, .. } => operands.get(2).copied(),
            _ => None,
        };
        std::iter::successors(Some(innermost), outer).take(MOST_DEPTH)
    }

    fn scopes(&self, innermost: Id) -> impl Iterator<Item = Record<'t>> {
        self.scope_ids(innermost).map_while(|id| self.debug.scope(id))
    }

    fn scope_start(&mut self, scope: Id) -> Option<Span> {
        let record = self.scopes(scope).find(|record| record.op != Debug::DebugLexicalBlockDiscriminator)?;
        self.position(record, if record.op == Debug::DebugFunction { [2, 3, 4] } else { [0, 1, 2] })
    }

    /// That of the function around a scope. The mangled one also tells its class and its namespace.
    fn function_name(&self, scope: Id) -> Option<Rc<str>> {
        let function = self.scopes(scope).last().filter(|record| record.op == Debug::DebugFunction)?;
        [6, 0].into_iter().filter_map(|index| self.text(*function.operands.get(index)?)).find(|name| !name.is_empty())
    }

    /// Gives the instructions that follow the position that has been stated last.
    pub(super) fn settle_span(&mut self) {
        if std::mem::take(&mut self.debug.has_moved) {
            self.b.span = match self.debug.scope {
                Some((scope, call)) => self.in_scope(self.debug.line, scope, call, MOST_DEPTH),
                None => self.debug.line,
            };
        }
    }

    /// A position in a function that may have been inlined through `call`.
    fn in_scope(&mut self, mut span: Span, scope: Id, call: Option<Id>, depth: usize) -> Span {
        // The optimiser takes the line away from code that it has merged or moved. A finding still needs one.
        if span.line == 0 && self.options.traces_calls {
            span = self.scope_start(scope).unwrap_or_default();
        }
        let Some(at) = call.and_then(|call| self.call_site(call, depth.checked_sub(1)?)) else { return span };
        if span.line == 0 {
            return at;
        }
        folded(&self.module.files, span, at).or_else(|| self.with_call(span, scope, at)).unwrap_or(span)
    }

    fn call_site(&mut self, call: Id, depth: usize) -> Option<Span> {
        if let Some(&known) = self.debug.calls.get(&call) {
            return Some(known);
        }
        let record = *self.debug.records.get(&call).filter(|record| record.op == Debug::DebugInlinedAt)?;
        let column = if record.set == DebugSet::NonSemantic200 { self.number(record, 1)? } else { 0 };
        let (scope, outer) = record.calling_scope()?;
        let caller = self.debug.scope(scope)?;
        let source = *caller.operands.get(if caller.op == Debug::DebugFunction { 2 } else { 0 })?;
        let own = span(self.source_file(source)?, self.number(record, 0)?, column);
        let site = self.in_scope(own, scope, outer, depth);
        self.debug.calls.insert(call, site);
        Some(site)
    }

    fn with_call(&mut self, span: Span, scope: Id, at: Span) -> Option<Span> {
        if let Some(&file) = self.debug.trails.get(&(span.file, at)) {
            return Some(Span { file, ..span });
        }
        if !self.options.traces_calls || at.line == 0 || self.module.files.len() >= MOST_FILES_FOR_TRAILS {
            return None;
        }
        let step = Step { kind: StepKind::Call, name: (*self.function_name(scope)?).into(), at };
        let (file, plain) = (self.module.files.len() as u16, self.module.files[usize::from(span.file)].clone());
        self.module.files.push(SourceFile { trail: Some(Trail { before: span.file, step }), ..plain });
        self.debug.trails.insert((span.file, at), file);
        Some(Span { file, ..span })
    }
}

fn span(file: u16, line: u32, column: u32) -> Span {
    if line == 0 { Span::default() } else { Span { file, line, column: column.clamp(1, u16::MAX.into()) as u16 } }
}

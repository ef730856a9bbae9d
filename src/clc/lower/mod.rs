//! From the checked program to IR.
//!
//! A scalar or a vector is passed and returned as its components. A struct is passed as a pointer to bytes that the
//! callee does not write, and returned through a pointer that comes before the other parameters.

mod aggregate;
mod child;
mod describe;
mod expression;
mod hazards;
mod int128;
mod place;
mod reach;
mod statement;
mod transfer;

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use self::describe::Description;
use self::place::{LocalStorage, MemoryPlace, ValuePlace};
use self::reach::CallEdge;
use super::diagnostics::Diagnostics;
use super::options::Options;
use super::source::Sources;
use super::symbols::Symbols;
use super::token::{Loc, PragmaSetting, Token};
use super::tree::{Body, Function, FunctionId, GlobalId, Label, LocalId, Node, Program, Stmt};
use super::types::{self, Signature, Type};
use crate::ir::{self, Block, Builder, Emit, Linkage, Sharing, Space, Span, Value, Values};

/// What lowering reads.
pub struct LoweringInput<'a, 'l> {
    pub program: &'l Program<'a>,
    pub options: &'l Options,
    pub tokens: &'l [Token],
    pub symbols: &'l Symbols<'a>,
    pub sources: &'l Sources<'a>,
    pub contract: &'l PragmaSetting<bool>,
}

struct Lowering<'a, 'l> {
    input: &'l LoweringInput<'a, 'l>,
    program: &'l Program<'a>,
    module: ir::Module,
    functions: SecondaryMap<FunctionId, Option<ir::FuncId>>,
    globals: SecondaryMap<GlobalId, Option<ir::GlobalId>>,
    /// What has an id in the module, but no body or no relocations yet.
    pending_functions: Vec<FunctionId>,
    pending_globals: Vec<GlobalId>,
    /// The blocks that have a kernel, each with its index.
    children: BTreeMap<FunctionId, usize>,
    locals: SecondaryMap<LocalId, Option<LocalStorage>>,
    blocks: SecondaryMap<Label, Option<Block>>,
    /// The function that is being written.
    b: Builder,
    defining: ir::FuncId,
    loops: Vec<ir::LoopStatement>,
    has_intel_sub_groups: bool,
    /// Where it puts a struct that it returns.
    result: Option<MemoryPlace>,
    /// The target of each assignment that is under way, with its place and its old value once that has been read.
    targets: Vec<(Node<'a>, Option<(ValuePlace, Values)>)>,
    /// The steps of the function that is being written, and those that each finished one can reach.
    noted: Vec<(Block, CallEdge, Loc)>,
    steps: SecondaryMap<FunctionId, Vec<(CallEdge, Loc)>>,
    description: Description<'a>,
}

/// Lowers the kernels, what other programs may link to, and all that those reach. The caller adds the files.
/// `None` if that puts an error in the log.
pub fn lower(input: &LoweringInput, log: &mut Diagnostics) -> Option<ir::Module> {
    let program = input.program;
    let mut lowering = Lowering {
        input,
        program,
        module: ir::Module::default(),
        functions: SecondaryMap::new(),
        globals: SecondaryMap::new(),
        pending_functions: Vec::new(),
        pending_globals: Vec::new(),
        children: BTreeMap::new(),
        locals: SecondaryMap::new(),
        blocks: SecondaryMap::new(),
        b: Builder::new(ir::Function::new("", &[], &[])),
        defining: ir::FuncId::from_u32(0),
        loops: Vec::new(),
        has_intel_sub_groups: false,
        result: None,
        targets: Vec::new(),
        noted: Vec::new(),
        steps: SecondaryMap::new(),
        description: Description::default(),
    };
    let is_exported = |linkage| linkage != Linkage::Internal && !input.options.whole_program;
    for (id, function) in program.functions.iter().filter(|(_, function)| function.body.is_some()) {
        if function.kernel.is_some() {
            lowering.kernel(id);
        } else if is_exported(function.linkage) && function.is_external {
            lowering.function(id);
        }
    }
    let mut roots = lowering.pending_functions.clone();
    // The host can ask how much global memory a program's variables take, so even unused ones stay.
    for (id, global) in &program.globals {
        let takes_room = global.ty.space() == Space::Global
            || (input.options.keeps_constants && global.linkage != Linkage::Internal);
        if global.is_defined && (is_exported(global.linkage) || takes_room) {
            lowering.global(id);
        }
    }
    while let Some(id) = lowering.pending_functions.pop() {
        lowering.define_function(id);
    }
    while let Some(id) = lowering.pending_globals.pop() {
        lowering.relocate(id);
    }
    roots.extend(lowering.children.keys());
    ir::keep_in_loops(&mut lowering.module, &lowering.loops);
    if lowering.has_intel_sub_groups {
        lowering.module.kernels.iter_mut().for_each(make_rows_sub_groups);
    }
    lowering.check_reached(roots, log);
    if input.options.describes_source {
        lowering.module.debug_units = vec![lowering.finish_description()];
    }
    (!log.has_errors()).then_some(lowering.module)
}

/// Code for Intel's extension is often older than the attribute that asks for a size of sub-groups. It requires a group
/// with short rows, and takes each row for a sub-group. No size is promised, so other code is right with this one too.
fn make_rows_sub_groups(kernel: &mut ir::Kernel) {
    if let Some([row @ (8 | 16), ..]) = kernel.required_group_size {
        kernel.required_sub_group_size.get_or_insert(row as u32);
    }
}

fn linkage(function: &Function, options: &Options) -> (Linkage, Option<Sharing>) {
    let is_offered = function.is_external || options.is_legacy;
    match function.linkage {
        _ if function.body.is_none() => (Linkage::Import, None),
        // The host asks for a kernel by name, so a program keeps only one.
        Linkage::Export if function.is_inline && function.kernel.is_some() => (Linkage::Weak, None),
        Linkage::Export if function.is_inline => (Linkage::Internal, is_offered.then_some(Sharing::Offered)),
        linkage => (linkage, function.is_fallback.then_some(Sharing::Fallback)),
    }
}

/// The IR types of the parameters and of the results.
fn flatten(signature: &Signature) -> (Vec<ir::Type>, Vec<ir::Type>) {
    let components = |ty: Type| {
        let (lane, count) = if ty.is_aggregate() { (ir::Type::PTR, 1) } else { ty.components() };
        std::iter::repeat_n(lane, count)
    };
    let result = signature.result;
    let parameters = result.is_aggregate().then_some(&result).into_iter().chain(signature.parameters);
    (
        parameters.flat_map(|&ty| components(ty)).collect(),
        components(result).filter(|_| !result.is_aggregate()).collect(),
    )
}

impl<'a> Lowering<'a, '_> {
    fn span(&self, at: Loc) -> Span {
        let Token { pos, spelled, .. } = self.input.tokens[at.0 as usize];
        if pos == spelled { self.input.sources.span(pos) } else { self.input.sources.span_through(pos, spelled) }
    }

    /// Gives this position to the instructions that follow.
    fn at(&mut self, at: Loc) {
        self.b.span = self.span(at);
    }

    fn kernel(&mut self, id: FunctionId) {
        let (function, options) = (&self.program.functions[id], self.input.options);
        let kernel = function.kernel.clone().unwrap_or_default();
        let kernel = ir::Kernel {
            name: function.name.into(),
            function: self.function(id),
            args: kernel.args,
            required_group_size: kernel.required_group_size,
            required_sub_group_size: kernel.required_sub_group_size,
            required_sub_group_count: None,
            uniform_groups: options.uniform_groups || options.version() < 200,
            attributes: kernel.attributes.join(" "),
            block: None,
        };
        self.module.kernels.push(kernel);
    }

    /// The function's id in the module. Its body comes later.
    fn function(&mut self, id: FunctionId) -> ir::FuncId {
        if let Some(known) = self.functions[id] {
            return known;
        }
        let function = &self.program.functions[id];
        let name = match function.is_overloadable && function.kernel.is_none() {
            true => format!("{}({})", function.name, types::list(function.signature.parameters.iter().copied())),
            false => function.name.into(),
        };
        let (parameters, results) = flatten(function.signature);
        let mut declared = ir::Function::new(name, &parameters, &results);
        let (linkage, sharing) = linkage(function, self.input.options);
        (declared.linkage, declared.inlining, declared.span) = (linkage, function.inlining, self.span(function.at));
        let target = self.module.functions.push(declared);
        self.module.sharing.extend(sharing.map(|sharing| (target, sharing)));
        self.pending_functions.push(id);
        *self.functions[id].insert(target)
    }

    fn define_function(&mut self, id: FunctionId) {
        let (function, target) = (&self.program.functions[id], self.function(id));
        let Some(body) = &function.body else { return };
        (self.b, self.defining) = (Builder::new(self.module.functions[target].clone()), target);
        let parameters = self.b.function.params().to_vec();
        let mut parameters = parameters.into_iter();
        let result = function.signature.result;
        self.result = result
            .is_aggregate()
            .then(|| parameters.next())
            .flatten()
            .map(|pointer| MemoryPlace::new(pointer, Space::Private, result.align()));
        for &local in &body.parameters {
            self.receive(local, &mut parameters, body, function.kernel.is_some());
        }
        self.statements(&body.statements);
        let missing: Values = self.b.function.results.clone().into_iter().map(|ty| self.b.undef(ty)).collect();
        self.b.ret(&missing);
        // The source has a stop before each `return`, so this is a body that stands in for a builtin.
        if self.input.options.describes_source && !matches!(body.statements[..], [Stmt::Return(..)]) {
            self.describe_function(id, body);
        }
        self.prune(id);
        std::mem::swap(&mut self.module.functions[target], &mut self.b.function);
    }

    fn receive(&mut self, id: LocalId, parameters: &mut impl Iterator<Item = Value>, body: &Body, is_kernel: bool) {
        let local = &self.program.locals[id];
        let ty = local.ty.ty;
        self.at(local.at);
        if !ty.is_aggregate() {
            let values: Values = parameters.take(ty.components().1).collect();
            let cells = self.local_cells(id);
            return self.write(&cells, &values);
        }
        let Some(pointer) = parameters.next() else { return };
        let argument = MemoryPlace::new(pointer, Space::Generic, 1);
        // A kernel is given a copy that nothing else can reach. Other functions are given the caller's own object.
        if !local.is_addressed && !local.is_written && (is_kernel || !body.writes_memory) {
            self.locals[id] = Some(LocalStorage::Memory(argument));
        } else {
            let own = self.local_memory(id);
            self.copy(own, Some(argument), ty);
        }
    }

    /// The object's id in the module. Its relocations come later.
    fn global(&mut self, id: GlobalId) -> ir::GlobalId {
        if let Some(known) = self.globals[id] {
            return known;
        }
        let global = &self.program.globals[id];
        let declared = ir::Global {
            name: global.name.into(),
            linkage: if global.is_defined { global.linkage } else { Linkage::Import },
            space: global.ty.space(),
            size: global.ty.ty.size().unwrap_or(0),
            align: global.ty.align(),
            bytes: global.data.as_ref().map_or(Vec::new(), |data| data.bytes.clone()),
            relocations: Vec::new(),
            span: self.span(global.at),
        };
        self.pending_globals.push(id);
        *self.globals[id].insert(self.module.globals.push(declared))
    }

    fn relocate(&mut self, id: GlobalId) {
        let own = self.global(id);
        for (&offset, &(target, addend)) in self.program.globals[id].data.iter().flat_map(|data| &data.addresses) {
            let relocation = ir::Relocation { offset, target: self.global(target), addend };
            self.module.globals[own].relocations.push(relocation);
        }
    }
}

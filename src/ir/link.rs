//! Joins modules into one, in which each external name stands for one function or one global.
//!
//! An import that no module defines stays an import: a library may leave it to a later link, and an executable may
//! never reach it.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::{FuncId, Function, Global, GlobalId, Linkage, Module, Op, SourceFile, Span};

/// The error has one sentence on each line.
pub fn link(mut modules: Vec<Module>) -> Result<Module, String> {
    if modules.len() <= 1 {
        return Ok(modules.pop().unwrap_or_default());
    }
    let mut linked = Module::default();
    for module in &mut modules {
        move_files(module, &mut linked.files);
    }
    let mut errors = Vec::new();
    let functions = resolve(modules.iter().map(|module| &module.functions), &linked.files, &mut errors);
    let globals = resolve(modules.iter().map(|module| &module.globals), &linked.files, &mut errors);
    if !errors.is_empty() {
        return Err(errors.join("\n"));
    }
    for ((module, functions), globals) in modules.into_iter().zip(&functions).zip(&globals) {
        append(module, functions, globals, &mut linked);
    }
    Ok(linked)
}

/// A function or a global.
trait Symbol {
    fn name(&self) -> &str;
    fn linkage(&self) -> Linkage;
    fn span(&self) -> Span;
    /// Whether uses of the one can become uses of the other.
    fn matches(&self, other: &Self) -> bool;
}

impl Symbol for Function {
    fn name(&self) -> &str {
        &self.name
    }

    fn linkage(&self) -> Linkage {
        self.linkage
    }

    fn span(&self) -> Span {
        self.span
    }

    fn matches(&self, other: &Function) -> bool {
        self.results == other.results && self.param_types() == other.param_types()
    }
}

impl Symbol for Global {
    fn name(&self) -> &str {
        &self.name
    }

    fn linkage(&self) -> Linkage {
        self.linkage
    }

    fn span(&self) -> Span {
        self.span
    }

    /// An array that is declared without a length has size 0.
    fn matches(&self, other: &Global) -> bool {
        self.space == other.space && (self.size == other.size || self.size.min(other.size) == 0)
    }
}

/// What becomes of a symbol of an input.
#[derive(Clone, Copy)]
struct Fate<Id> {
    id: Id,
    /// Otherwise another symbol of its name has that id.
    is_kept: bool,
}

type Fates<Id> = PrimaryMap<Id, Fate<Id>>;

/// Chooses the strongest symbol of each external name, and numbers those that are kept in their order.
fn resolve<'a, Id: EntityRef + 'a, S: Symbol + 'a>(
    tables: impl Iterator<Item = &'a PrimaryMap<Id, S>> + Clone,
    files: &[SourceFile],
    errors: &mut Vec<String>,
) -> Vec<Fates<Id>> {
    let is_external = |symbol: &S| symbol.linkage() != Linkage::Internal;
    let strength =
        |symbol: &S| [Linkage::Import, Linkage::Weak, Linkage::Export].iter().position(|&l| l == symbol.linkage());
    let symbols = || tables.clone().flat_map(PrimaryMap::values);

    let mut chosen = FxHashMap::<&str, &S>::default();
    for symbol in symbols().filter(|symbol| is_external(symbol)) {
        let rival = chosen.entry(symbol.name()).or_insert(symbol);
        let places = || format!("{} and {}", place(rival.span(), files), place(symbol.span(), files));
        if !std::ptr::eq(*rival, symbol) && symbol.linkage() == Linkage::Export && rival.linkage() == Linkage::Export {
            errors.push(format!("'{}' is defined twice, {}", symbol.name(), places()));
        } else if !symbol.matches(rival) {
            errors.push(format!("'{}' has different types {}", symbol.name(), places()));
        } else if strength(symbol) > strength(rival) {
            *rival = symbol;
        }
    }

    let keeper = |symbol: &'a S| if is_external(symbol) { chosen[symbol.name()] } else { symbol };
    let is_kept = |symbol: &'a S| std::ptr::eq(keeper(symbol), symbol);
    let kept = symbols().filter(|symbol| is_kept(symbol));
    let ids: FxHashMap<*const S, Id> = kept.enumerate().map(|(index, symbol)| (symbol as _, Id::new(index))).collect();
    let fate = |symbol: &'a S| Fate { id: ids[&(keeper(symbol) as _)], is_kept: is_kept(symbol) };
    tables.clone().map(|table| table.values().map(fate).collect()).collect()
}

fn place(span: Span, files: &[SourceFile]) -> String {
    match files.get(usize::from(span.file)) {
        Some(file) if span.line > 0 => format!("at {}:{}:{}", file.name, span.line, span.column),
        _ => "in a module without line numbers".to_owned(),
    }
}

/// Makes a module's spans refer to `files`. Those of files that a span cannot number become unknown.
fn move_files(module: &mut Module, files: &mut Vec<SourceFile>) {
    let first = files.len();
    files.append(&mut module.files);
    let shift = |span: &mut Span| {
        *span = u16::try_from(first + usize::from(span.file)).map_or(Span::default(), |file| Span { file, ..*span });
    };
    module.globals.values_mut().for_each(|global| shift(&mut global.span));
    for function in module.functions.values_mut() {
        shift(&mut function.span);
        function.insts.values_mut().for_each(|inst| shift(&mut inst.span));
        function.blocks.values_mut().for_each(|block| shift(&mut block.exit_span));
        function.slots_mut().values_mut().for_each(|slot| shift(&mut slot.span));
    }
}

fn append(module: Module, functions: &Fates<FuncId>, globals: &Fates<GlobalId>, linked: &mut Module) {
    for (_, mut function) in module.functions.into_iter().filter(|(id, _)| functions[*id].is_kept) {
        function.map_ops(|op| match op {
            Op::Call(callee) => Op::Call(functions[callee].id),
            Op::GlobalAddr(global) => Op::GlobalAddr(globals[global].id),
            other => other,
        });
        linked.functions.push(function);
    }
    for (_, mut global) in module.globals.into_iter().filter(|(id, _)| globals[*id].is_kept) {
        global.relocations.iter_mut().for_each(|relocation| relocation.target = globals[relocation.target].id);
        linked.globals.push(global);
    }
    for mut kernel in module.kernels.into_iter().filter(|kernel| functions[kernel.function].is_kept) {
        kernel.function = functions[kernel.function].id;
        linked.kernels.push(kernel);
    }
    for (name, function) in module.library {
        linked.library.entry(name).or_insert(functions[function].id);
    }
}

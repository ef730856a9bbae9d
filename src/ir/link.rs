//! Joins modules into one, in which each external name stands for one function or one global.
//!
//! An import that no module defines stays an import: a library may leave it to a later link, and an executable may
//! never reach it.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::debug::DebugUnit;
use super::{FuncId, Function, Global, GlobalId, Linkage, Module, Op, Sharing, SourceFile, Span};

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
    let functions = resolve::<Function>(&modules, &linked.files, &mut errors);
    let globals = resolve::<Global>(&modules, &linked.files, &mut errors);
    if !errors.is_empty() {
        return Err(errors.join("\n"));
    }
    for ((module, functions), globals) in modules.into_iter().zip(&functions).zip(&globals) {
        append(module, functions, globals, &mut linked);
    }
    Ok(linked)
}

/// How a symbol binds. Of those that have one name, the greatest defines it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Internal,
    Fallback,
    Import,
    Offered,
    Weak,
    Export,
}

impl From<Linkage> for Binding {
    fn from(linkage: Linkage) -> Binding {
        match linkage {
            Linkage::Internal => Binding::Internal,
            Linkage::Import => Binding::Import,
            Linkage::Weak => Binding::Weak,
            Linkage::Export => Binding::Export,
        }
    }
}

/// A function or a global.
trait Symbol: Sized {
    type Id: EntityRef;

    fn table(module: &Module) -> &PrimaryMap<Self::Id, Self>;
    fn binding(module: &Module, id: Self::Id) -> Binding;
    fn name(&self) -> &str;
    fn span(&self) -> Span;
    /// Whether uses of the one can become uses of the other.
    fn matches(&self, other: &Self) -> bool;
}

impl Symbol for Function {
    type Id = FuncId;

    fn table(module: &Module) -> &PrimaryMap<FuncId, Function> {
        &module.functions
    }

    fn binding(module: &Module, id: FuncId) -> Binding {
        match module.sharing.get(&id) {
            Some(Sharing::Offered) => Binding::Offered,
            Some(Sharing::Fallback) => Binding::Fallback,
            None => module.functions[id].linkage.into(),
        }
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn span(&self) -> Span {
        self.span
    }

    fn matches(&self, other: &Function) -> bool {
        self.results == other.results && self.param_types() == other.param_types()
    }
}

impl Symbol for Global {
    type Id = GlobalId;

    fn table(module: &Module) -> &PrimaryMap<GlobalId, Global> {
        &module.globals
    }

    fn binding(module: &Module, id: GlobalId) -> Binding {
        module.globals[id].linkage.into()
    }

    fn name(&self) -> &str {
        &self.name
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
fn resolve<S: Symbol>(modules: &[Module], files: &[SourceFile], errors: &mut Vec<String>) -> Vec<Fates<S::Id>> {
    let symbols: Vec<(&S, Binding)> = modules
        .iter()
        .flat_map(|module| S::table(module).iter().map(move |(id, symbol)| (symbol, S::binding(module, id))))
        .collect();
    let mut strongest = FxHashMap::<&str, usize>::default();
    for (index, &(symbol, binding)) in symbols.iter().enumerate().filter(|(_, entry)| entry.1 >= Binding::Import) {
        let rival = strongest.entry(symbol.name()).or_insert(index);
        if binding > symbols[*rival].1 {
            *rival = index;
        }
    }

    // The index of the symbol that takes over the uses of each one.
    let mut keeper = |index: usize| {
        let (symbol, binding) = symbols[index];
        let Some(&chosen) = strongest.get(symbol.name()).filter(|&&chosen| chosen != index) else { return index };
        let (rival, rival_binding) = symbols[chosen];
        let fault = match binding {
            Binding::Fallback if rival_binding > Binding::Import && symbol.matches(rival) => return chosen,
            Binding::Internal | Binding::Fallback | Binding::Offered => return index,
            Binding::Export => "is defined twice,",
            Binding::Import | Binding::Weak if symbol.matches(rival) => return chosen,
            Binding::Import | Binding::Weak => "has different types",
        };
        let [first, second] = [index.min(chosen), index.max(chosen)].map(|index| place(symbols[index].0.span(), files));
        errors.push(format!("'{}' {fault} {first} and {second}", symbol.name()));
        chosen
    };
    let keepers: Vec<usize> = (0..symbols.len()).map(&mut keeper).collect();

    let kept = (0..symbols.len()).filter(|&index| keepers[index] == index);
    let ids: FxHashMap<usize, S::Id> = kept.enumerate().map(|(number, index)| (index, S::Id::new(number))).collect();
    let mut fates =
        keepers.iter().enumerate().map(|(index, keeper)| Fate { id: ids[keeper], is_kept: *keeper == index });
    modules.iter().map(|module| fates.by_ref().take(S::table(module).len()).collect()).collect()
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
    let shift = |span: &mut Span| {
        *span = u16::try_from(first + usize::from(span.file)).map_or(Span::default(), |file| Span { file, ..*span });
    };
    for file in &mut module.files {
        file.trail = file.trail.take().and_then(|mut trail| {
            trail.before = u16::try_from(first + usize::from(trail.before)).ok()?;
            shift(&mut trail.step.at);
            Some(trail)
        });
    }
    files.append(&mut module.files);
    module.globals.values_mut().for_each(|global| shift(&mut global.span));
    module.debug_units.iter_mut().flat_map(DebugUnit::spans_mut).for_each(shift);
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
        kernel.block = kernel.block.map(|block| globals[block].id);
        linked.kernels.push(kernel);
    }
    let shared = module.sharing.into_iter().filter(|&(id, _)| functions[id].is_kept);
    linked.sharing.extend(shared.map(|(id, sharing)| (functions[id].id, sharing)));
    let unsupported = module.unsupported.into_iter().filter(|&(id, _)| functions[id].is_kept);
    linked.unsupported.extend(unsupported.map(|(id, reason)| (functions[id].id, reason)));
    linked.host_variables.extend(module.host_variables.into_iter().map(|(id, variable)| (globals[id].id, variable)));
    for mut unit in module.debug_units {
        unit.subprograms.retain(|subprogram| functions[subprogram.function].is_kept);
        unit.subprograms.iter_mut().for_each(|subprogram| subprogram.function = functions[subprogram.function].id);
        unit.variables.retain(|&(global, _)| globals[global].is_kept);
        unit.variables.iter_mut().for_each(|(global, _)| *global = globals[*global].id);
        linked.debug_units.push(unit);
    }
    for (name, function) in module.library {
        linked.library.entry(name).or_insert(functions[function].id);
    }
}

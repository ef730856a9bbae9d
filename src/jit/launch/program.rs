//! A linked module with its global objects, whose kernels are compiled as they are launched.

use std::sync::{Arc, Mutex, OnceLock};

use cranelift_entity::SecondaryMap;

use super::autotuner::Runner;
use super::cached::KernelCache;
use super::facts::Facts;
use super::globals::Globals;
use super::prepared::Launch;
use super::report;
use super::selection::{Fit, Variants, Wanted};
use super::snapshot::{Progress, Snapshot, Watcher, excerpt};
use super::variant::{Recipe, Variant};
use crate::builtins::{MAX_GROUP_SIZE, is_work_group_scratch};
use crate::check::{Guards, LocalLayout};
use crate::debug::announce_to_perf;
use crate::ir::{Argument, Error, FuncId, Function, GlobalId, Kernel, Linkage, Module, Range, Space};
use crate::jit::abi::parameters::Layout;
use crate::jit::abi::shape::Shape;
use crate::jit::cache::DiskCache;
use crate::jit::options::{Options, SUB_GROUP_SIZE};
use crate::lock;
use crate::opt::analysis::calls;
use crate::opt::call_graph::{CallGraph, LIKELY_TRIPS, Summary};
use crate::opt::context::Context;
use crate::stack::{self, Quiet};

/// A launch that runs this many instructions gets hot code at once.
const HOT_LAUNCH: f64 = 4e5;
/// It also runs each one of its kernel this often. A large kernel takes longer to make hot than a few items to run.
const HOT_REPEATS: f64 = 256.0;
/// Checked code beyond this size runs one work-item at a time, which builds in a quarter of the time.
const MOST_WIDENED_WITH_CHECKS: usize = 500_000;
/// A kernel of this many instructions, before or after inlining, is likely to be slow to build.
const LARGE_KERNEL: usize = 3000;

pub struct Program {
    module: Quiet<Module>,
    options: Options,
    globals: Arc<Globals>,
    pure: SecondaryMap<FuncId, bool>,
    kernels: Quiet<Vec<KernelState>>,
    /// The instructions of a launch that gets hot code at once.
    hot_launch: f64,
    watcher: Option<Watcher>,
    threads: usize,
    disk: Option<DiskCache>,
}

struct KernelState {
    layout: Layout,
    resources: Resources,
    guards: Guards,
    /// The instructions of all functions that it reaches, as the front end has left them.
    raw_size: usize,
    call_graph: OnceLock<Result<CallGraph, Error>>,
    summary: OnceLock<Result<Summary, Error>>,
    cache: OnceLock<Option<KernelCache>>,
    variants: Mutex<Variants>,
}

/// The memory that a kernel needs besides its arguments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resources {
    /// Of its own variables.
    pub local_bytes: u64,
    /// What its collectives add to that for each work-item of a group, and once more for their results.
    pub collective_bytes: u64,
    pub private_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Listing {
    Ir,
    Assembly,
    Report,
}

impl KernelState {
    fn new(module: &Module, kernel: &Kernel) -> Result<KernelState, Error> {
        let reached = calls::reachable(module, kernel.function)?;
        calls::check_raw_size(module, &reached)?;
        let functions = || reached.iter().map(|&id| &module.functions[id]);
        let used: std::collections::BTreeSet<_> = functions().flat_map(calls::globals_of).collect();
        let globals = || used.iter().map(|&id| &module.globals[id]);
        if let Some(missing) = globals().find(|global| global.linkage == Linkage::Import) {
            return Err(format!("'{}' uses '{}', which is not defined", kernel.name, missing.name));
        }
        let resources = Resources {
            local_bytes: globals()
                .filter(|global| global.space == Space::Local && !is_work_group_scratch(&global.name))
                .map(|global| global.size)
                .fold(0, u64::saturating_add),
            collective_bytes: globals()
                .filter(|global| is_work_group_scratch(&global.name))
                .map(|global| global.size / (MAX_GROUP_SIZE + 1))
                .sum(),
            private_bytes: functions()
                .flat_map(|function| function.slots.values())
                .map(|slot| slot.size)
                .fold(0, u64::saturating_add),
        };
        Ok(KernelState {
            layout: Layout::new(kernel),
            resources,
            guards: Guards::default(),
            raw_size: functions().map(Function::size).sum(),
            call_graph: OnceLock::new(),
            summary: OnceLock::new(),
            cache: OnceLock::new(),
            variants: Mutex::default(),
        })
    }
}

impl Program {
    /// Fails if a kernel reaches recursion or something that is not defined, or is far too large.
    pub fn new(module: Module, options: Options) -> Result<Program, Error> {
        let globals = Arc::new(Globals::new(&module)?);
        Program::with_globals(module, options, globals)
    }

    /// The watcher sees the builds of derived programs too.
    pub fn watched_by(self, watcher: Option<Watcher>) -> Program {
        Program { watcher, ..self }
    }

    /// Its launches get enough tasks for this many threads.
    pub fn for_threads(self, threads: usize) -> Program {
        Program { threads, ..self }
    }

    /// Derived programs do without it, as their code holds addresses that no relocation describes.
    pub fn cached_in(self, disk: Option<DiskCache>) -> Program {
        Program { disk, ..self }
    }

    /// Its kernels fault where a GPU does. Each counts its own variables.
    pub fn guarded_by(mut self, guards: Guards) -> Program {
        for state in self.kernels.iter_mut().filter(|_| !guards.is_empty()) {
            state.guards = Guards { variable_bytes: state.resources.local_bytes, ..guards };
        }
        self
    }

    /// For a program that is derived from one kernel. If it has bounds checks, no access leaves its object.
    pub(super) fn guarded_like(mut self, source: &Program, kernel: usize, has_bounds: bool) -> Program {
        let guards = source.kernels[kernel].guards;
        self.kernels[0].guards = Guards { local_range: guards.local_range && !has_bounds, ..guards };
        self
    }

    /// A program of other code that works on this one's global objects. The module may have more local ones.
    pub(super) fn derive(&self, module: Module, lock_step: bool) -> Result<Program, Error> {
        // Checks make a build many times dearer, and leave hot code less to gain.
        let size: usize = module.functions.values().map(Function::size).sum();
        let lanes = if size > MOST_WIDENED_WITH_CHECKS && !lock_step { 1 } else { self.options.lanes };
        let options = Options { lanes, lock_step, ..self.options };
        Ok(Program {
            hot_launch: f64::INFINITY,
            watcher: self.watcher.clone(),
            threads: self.threads,
            ..Program::with_globals(module, options, self.globals.clone())?
        })
    }

    pub fn address_of(&self, global: GlobalId) -> usize {
        self.globals.start + self.globals.offsets[global] as usize
    }

    fn with_globals(module: Module, options: Options, globals: Arc<Globals>) -> Result<Program, Error> {
        debug_assert_eq!(crate::ir::verify(&module), Ok(()), "{module}");
        let kernels =
            module.kernels.iter().map(|kernel| KernelState::new(&module, kernel)).collect::<Result<_, _>>()?;
        let mut pure = SecondaryMap::new();
        module.functions.iter().for_each(|(id, function)| pure[id] = function.pure);
        let (module, kernels) = (Quiet(module), Quiet(kernels));
        Ok(Program {
            globals,
            module,
            options,
            pure,
            kernels,
            hot_launch: HOT_LAUNCH,
            watcher: None,
            threads: 1,
            disk: None,
        })
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    /// `kernel` is an index into the module's kernels, here and below.
    pub fn resources(&self, kernel: usize) -> Resources {
        self.kernels[kernel].resources
    }

    pub fn sub_group_size(&self, kernel: usize) -> u32 {
        self.module.kernels[kernel].required_sub_group_size.unwrap_or(SUB_GROUP_SIZE)
    }

    pub(super) fn has_lock_step(&self) -> bool {
        self.options.lock_step
    }

    /// Whether the work-items of a launch with these facts may rely on executing in step.
    pub(super) fn needs_lock_step(&self, kernel: usize, facts: &Facts) -> Result<bool, Error> {
        Ok(self.recipe(kernel)?.needs_lock_step(facts))
    }

    /// A good local size that divides `global`. Most kernels never notice it, as their tasks are not groups.
    pub fn suggest_local_size(&self, kernel: usize, global: [u64; 3], most: u64, most_along: [u64; 3]) -> [u64; 3] {
        if let Some(required) = self.module.kernels[kernel].required_group_size {
            return required;
        }
        let items = global.iter().fold(1u64, |all, &size| all.saturating_mul(size));
        let mut room = (items / 16).clamp(64, 256).min(most);
        [0, 1, 2].map(|axis| {
            let (size, left) = (global[axis], room.min(most_along[axis]));
            let power_of_two = 1 << size.trailing_zeros().min(left.ilog2());
            let chosen = if power_of_two >= left.min(16) {
                power_of_two
            } else {
                (1..=left.min(size)).rfind(|&part| size % part == 0).unwrap_or(1)
            };
            room /= chosen;
            chosen
        })
    }

    fn excerpt(&self, kernel: &Kernel) -> Result<Module, Error> {
        let reached = calls::reachable(&self.module, kernel.function)?;
        Ok(excerpt(&self.module, kernel, reached.into_iter().map(|id| (id, &self.module.functions[id]))))
    }

    pub(super) fn recipe(&self, kernel: usize) -> Result<Recipe<'_>, Error> {
        let (state, kernel) = (&self.kernels[kernel], &self.module.kernels[kernel]);
        let context = Context { globals: &self.module.globals, pure: &self.pure, arguments: &[], is_legal: false };
        let (module, watcher) = (&self.module, self.watcher.as_ref());
        let build = || {
            if let Some(watcher) = watcher {
                watcher(&kernel.name, Progress::Stage(&Snapshot::new("call-graph", self.excerpt(kernel)?)));
            }
            let mut call_graph = CallGraph::new(module, &context, kernel.function)?;
            call_graph.group_usage.cooperates |= self.options.keeps_groups
                || kernel.args.iter().any(|arg| arg.kind == crate::ir::ArgKind::Pointer(Space::Local));
            call_graph.group_usage.may_wait =
                !call_graph.group_usage.cooperates && crate::jit::spmd::may_wait(&call_graph, &context);
            // Until a variant knows better, so that the facts keep the local size.
            call_graph.group_usage.in_step = self.options.lock_step;
            Ok(call_graph)
        };
        let call_graph = state.call_graph.get_or_init(build).as_ref().map_err(Error::clone)?;
        Ok(Recipe {
            module,
            kernel,
            call_graph,
            layout: &state.layout,
            context,
            globals: &self.globals,
            options: self.options,
            guards: state.guards,
            watcher,
        })
    }

    fn is_slow_to_build(&self, kernel: usize) -> bool {
        let KernelState { raw_size, summary, .. } = &self.kernels[kernel];
        *raw_size >= LARGE_KERNEL || matches!(summary.get(), Some(Ok(summary)) if summary.size >= LARGE_KERNEL)
    }

    /// A watcher wants to see every build.
    fn cache(&self, kernel: usize) -> Option<&KernelCache> {
        let disk = self.disk.as_ref().filter(|_| self.watcher.is_none() && self.is_slow_to_build(kernel))?;
        let open = || {
            KernelCache::new(
                disk,
                &self.excerpt(&self.module.kernels[kernel]).ok()?,
                self.options,
                self.kernels[kernel].guards,
            )
        };
        self.kernels[kernel].cache.get_or_init(open).as_ref()
    }

    fn summary(&self, kernel: usize) -> Result<Summary, Error> {
        let make = || Ok(self.recipe(kernel)?.call_graph.summary());
        let find = || self.cache(kernel).map_or_else(make, |cache| cache.summary(make));
        let summary = &self.kernels[kernel].summary;
        summary.get().cloned().unwrap_or_else(|| stack::on_large(|| summary.get_or_init(find).clone())?)
    }

    fn variant(&self, kernel: usize, facts: Facts, shape: Option<Shape>) -> Result<Variant, Error> {
        let compile = |facts| self.recipe(kernel)?.compile(facts, shape, false);
        let variant = stack::on_large(|| match self.cache(kernel) {
            Some(cache) => cache.variant(facts, shape, &self.globals, compile),
            None => compile(facts),
        })??;
        if self.options.tells_perf {
            // Names for a profiler are not worth failing a launch for.
            let functions = Vec::from_iter(variant.code.machine_functions());
            announce_to_perf(&self.module, &functions, variant.code.memory.clone()).ok();
        }
        Ok(variant)
    }

    fn local_layout(&self, kernel: usize, arguments: &[Argument]) -> Option<LocalLayout> {
        let guards = self.kernels[kernel].guards;
        let size_of = |index: usize| if let Argument::Local(size) = arguments[index] { size } else { 0 };
        (!guards.is_empty()).then(|| guards.local_layout(&self.module.kernels[kernel], size_of))
    }

    fn wanted(&self, kernel: usize, range: &Range, arguments: &[Argument]) -> Result<Wanted<'_>, Error> {
        let local = self.local_layout(kernel, arguments);
        let (summary, kernel) = (self.summary(kernel)?, &self.module.kernels[kernel]);
        let facts =
            Facts::of(kernel, range, arguments).with_local(local, arguments).without_irrelevant(summary.group_usage);
        let work = likely_work(&summary, range, arguments);
        let is_large = work >= self.hot_launch.max(HOT_REPEATS * summary.size as f64) || self.options.shape.is_some();
        Ok(Wanted { kernel, size: summary.size, facts, work, is_large })
    }

    fn launch(&self, kernel: usize, runner: Runner, range: &Range, arguments: &[Argument]) -> Result<Launch, Error> {
        let ((variant, stopwatch), local) = (runner, self.local_layout(kernel, arguments));
        Ok(Launch { stopwatch, ..variant.launch(&self.kernels[kernel].layout, range, arguments, self.threads, local)? })
    }

    /// Finds or compiles the code for a launch. There is one argument of the right kind for each of the kernel's.
    pub fn prepare(&self, kernel: usize, range: &Range, arguments: &[Argument]) -> Result<Launch, Error> {
        let wanted = self.wanted(kernel, range, arguments)?;
        let build = |facts, shape| self.variant(kernel, facts, shape);
        let runner = lock(&self.kernels[kernel].variants).choose(wanted, build)?;
        self.launch(kernel, runner, range, arguments)
    }

    /// Like [`Program::prepare`], but gives `None` where that would make a slow build, or wait for one.
    pub fn prepare_promptly(
        &self,
        kernel: usize,
        range: &Range,
        arguments: &[Argument],
    ) -> Result<Option<Launch>, Error> {
        if !self.is_slow_to_build(kernel) {
            return self.prepare(kernel, range, arguments).map(Some);
        }
        let KernelState { summary, variants, .. } = &self.kernels[kernel];
        let Some(mut variants) = summary.get().and_then(|_| variants.try_lock().ok()) else { return Ok(None) };
        let wanted = self.wanted(kernel, range, arguments)?;
        if let Fit::None { .. } = variants.fit(&wanted) {
            return Ok(None);
        }
        let runner = variants.choose(wanted, |facts, shape| self.variant(kernel, facts, shape))?;
        drop(variants);
        self.launch(kernel, runner, range, arguments).map(Some)
    }

    /// The hot code of a launch on this range, or on a typical one.
    pub fn listing(&self, kernel: usize, listing: Listing, range: Option<Range>) -> Result<String, Error> {
        let recipe = self.recipe(kernel)?;
        let facts = Facts::typical(recipe.kernel, recipe.call_graph, range);
        Ok(match listing {
            Listing::Ir => {
                recipe.lower(&facts, None).functions.values().map(|function| format!("{function}\n")).collect()
            }
            Listing::Assembly => recipe.compile(facts, None, true)?.code.listing,
            Listing::Report => report::describe(
                &self.module,
                recipe.kernel,
                self.options.backend,
                &recipe.compile(facts, None, false)?,
            ),
        })
    }
}

/// A guess at the instructions of a launch. Loops are likely to go through its buffers, however few its items are, and
/// if there are very few, to count up to its largest number.
fn likely_work(summary: &Summary, range: &Range, arguments: &[Argument]) -> f64 {
    const FEW_ITEMS: f64 = 64.0;
    let words = arguments.iter().map(|argument| match argument {
        Argument::Memory { extent: Some((start, end)), .. } => (end - start) as f64 / 4.0,
        _ => 0.0,
    });
    let counts = arguments.iter().filter_map(|argument| match *argument {
        // Larger bits are more likely those of a `float` or a seed.
        Argument::Bytes(bytes) => Some(u32::from_ne_bytes(*bytes.first_chunk()?)).filter(|&count| count < 1 << 28),
        _ => None,
    });

    let items: f64 = range.global.iter().map(|&size| size as f64).product();
    if !summary.is_mostly_loops() {
        return items * summary.weight;
    }
    let longer = f64::from(counts.max().filter(|_| items <= FEW_ITEMS).unwrap_or(0)) / LIKELY_TRIPS;
    (items * summary.weight * longer.max(1.0)).max(words.sum())
}

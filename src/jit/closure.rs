//! A kernel with all that it calls, optimised as far as that goes without knowing the launch.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Error;
use super::geometry::Ties;
use super::opt::inline::{callees, inline};
use super::opt::queries::{self, Asked};
use super::opt::{self, Context};
use crate::ir::{FuncId, Function, GlobalId, Inlining, Linkage, Loops, Module, Op, Query, Space};

/// A function this small is no larger than a call of it.
const TINY: usize = 32;
/// How many instructions the further copies of one function may add.
const GROWTH: usize = 6000;
/// How many more a kernel may gain in all from functions that ask about their work-item. Inlined, they know how the ids
/// differ from lane to lane.
const GROWTH_FOR_QUERIES: usize = 2 * GROWTH;
/// How many levels of calls are inlined into one function. Each level optimises all those below it again.
const MOST_LEVELS: u32 = 16;
/// A function that still makes this many calls is not copied. That would save one call in so many, and multiply the rest.
const MANY_CALLS: usize = 16;
/// The most instructions that a function may have after what has to be inlined into it.
pub const MOST_INSTRUCTIONS: usize = 4_000_000;
/// The same before anything is optimised, which can be counted without doing the work.
const MOST_RAW_INSTRUCTIONS: usize = 64_000_000;

pub struct Closure {
    pub kernel: Function,
    /// The functions that are still called. Those of the builtin library are inlined once the launch is known.
    pub callees: FxHashMap<FuncId, Function>,
    pub library: FxHashSet<FuncId>,
    pub ties: Ties,
    /// A rough count of the instructions that one work-item runs.
    pub weight: f64,
    /// The instructions of all its functions.
    pub size: usize,
}

/// What `root` reaches, callees first and `root` last.
pub fn reachable(module: &Module, root: FuncId) -> Result<Vec<FuncId>, Error> {
    let (mut order, mut is_done) = (Vec::new(), FxHashMap::from_iter([(root, false)]));
    let mut stack = vec![(root, callees(&module.functions[root]))];
    while let Some((caller, calls)) = stack.last_mut() {
        let Some(callee) = calls.next() else {
            is_done.insert(*caller, true);
            order.extend(stack.pop().map(|(done, _)| done));
            continue;
        };
        let (from, function) = (&module.functions[*caller].name, &module.functions[callee]);
        match is_done.get(&callee) {
            Some(true) => {}
            Some(false) => {
                return Err(format!("'{from}' calls '{}' recursively, which OpenCL does not allow", function.name));
            }
            None if function.linkage == Linkage::Import => {
                return Err(format!("'{from}' calls '{}', which is not defined", function.name));
            }
            None => {
                is_done.insert(callee, false);
                stack.push((callee, callees(function)));
            }
        }
    }
    Ok(order)
}

/// Fails if what has to be inlined is hopelessly large. `callees_first` comes from [`reachable`].
pub fn check_raw_size(module: &Module, callees_first: &[FuncId]) -> Result<(), Error> {
    let mut inlined_sizes = FxHashMap::<FuncId, usize>::default();
    for &id in callees_first {
        let function = &module.functions[id];
        let added: usize = callees(function).filter_map(|callee| inlined_sizes.get(&callee)).sum();
        if function.size() + added > MOST_RAW_INSTRUCTIONS {
            return Err(too_large(function, MOST_RAW_INSTRUCTIONS));
        }
        if added > 0 || needs_kernel(module, function) {
            inlined_sizes.insert(id, function.size() + added);
        }
    }
    Ok(())
}

fn too_large(function: &Function, limit: usize) -> Error {
    format!("'{}' has more than the limit of {limit} instructions once its calls are inlined", function.name)
}

/// The globals whose addresses a function takes.
pub fn globals_of(function: &Function) -> impl Iterator<Item = GlobalId> {
    function.insts.values().filter_map(|inst| match inst.op {
        Op::GlobalAddr(global) => Some(global),
        _ => None,
    })
}

pub fn count_sites<'a>(callers: impl IntoIterator<Item = &'a Function>) -> SecondaryMap<FuncId, usize> {
    let mut sites = SecondaryMap::new();
    callers.into_iter().flat_map(callees).for_each(|callee| sites[callee] += 1);
    sites
}

fn growth(function: &Function, sites: usize) -> usize {
    function.size() * sites.saturating_sub(1)
}

pub fn is_worth_inlining(function: &Function, sites: usize) -> bool {
    let (size, growth) = (function.size(), growth(function, sites));
    match function.inlining {
        Inlining::Never => false,
        Inlining::Always => growth <= 4 * GROWTH,
        Inlining::Auto => size <= TINY || (growth <= GROWTH && size <= 4 * GROWTH),
    }
}

impl Closure {
    pub fn new(module: &Module, context: &Context, root: FuncId) -> Result<Closure, Error> {
        let order = reachable(module, root)?;
        let sites = count_sites(order.iter().map(|&id| &module.functions[id]));
        let library: FxHashSet<_> = module.library.values().copied().collect();
        let mut bodies = FxHashMap::<FuncId, Rc<Function>>::default();
        let (mut must_inline, mut inlines, mut weights) =
            (FxHashSet::default(), FxHashSet::default(), SecondaryMap::<FuncId, f64>::new());
        let mut levels = SecondaryMap::<FuncId, u32>::new();
        let (mut asked, mut spare) = (SecondaryMap::<FuncId, Asked>::new(), GROWTH_FOR_QUERIES);
        for id in order {
            let mut function = module.functions[id].clone();
            let is_due = |callee: &FuncId| {
                must_inline.contains(callee)
                    || (inlines.contains(callee) && library.contains(callee) == library.contains(&id))
            };
            if function.size() + callees(&function).filter(is_due).map(|callee| bodies[&callee].size()).sum::<usize>()
                > MOST_INSTRUCTIONS
            {
                return Err(too_large(&function, MOST_INSTRUCTIONS));
            }
            if callees(&function).any(|callee| !asked[callee].is_empty()) {
                queries::pass_answers(&mut function, |callee| &asked[callee]);
            }
            levels[id] = callees(&function).filter(is_due).map(|callee| levels[callee] + 1).max().unwrap_or(0);
            inline(&mut function, |_, callee, _| is_due(&callee).then(|| bodies[&callee].clone()));
            opt::canonicalise(&mut function, context);
            let mut function = opt::clone::compacted(&function);
            let is_shallow = levels[id] < MOST_LEVELS || function.size() <= TINY;
            let calls = callees(&function).filter(|callee| !library.contains(callee)).count();
            let multiplies_calls = calls >= MANY_CALLS && sites[id] > 1;
            let is_inlined = is_shallow && !multiplies_calls && is_worth_inlining(&function, sites[id]);
            if needs_kernel(module, &function) {
                must_inline.insert(id);
            } else if id != root && queries::has_queries(&function) {
                if is_inlined || library.contains(&id) {
                    must_inline.insert(id);
                } else if let Some(left) = spare.checked_sub(growth(&function, sites[id])).filter(|_| is_shallow) {
                    spare = left;
                    must_inline.insert(id);
                } else {
                    asked[id] = queries::turn_into_params(&mut function);
                }
            }
            inlines.extend(is_inlined.then_some(id));
            weights[id] = weight(&function, &weights);
            bodies.insert(id, Rc::new(function));
        }

        let mut take = |id| bodies.remove(&id).map(Rc::unwrap_or_clone);
        let kernel = take(root).expect("a function reaches itself");
        let (mut called, mut work) = (FxHashMap::default(), callees(&kernel).collect::<Vec<_>>());
        while let Some(id) = work.pop() {
            if let Some(function) = take(id) {
                work.extend(callees(&function));
                called.insert(id, function);
            }
        }
        let size = kernel.size() + called.values().map(Function::size).sum::<usize>();
        Ok(Closure { ties: ties(module, &kernel), weight: weights[root], size, kernel, callees: called, library })
    }

    /// Whether a work-item is likely to run far more instructions than there are. One short loop does not make it so.
    pub fn is_mostly_loops(&self) -> bool {
        self.weight > 2.0 * self.size as f64
    }
}

fn uses_local_memory(module: &Module, function: &Function) -> bool {
    globals_of(function).any(|global| module.globals[global].space == Space::Local)
}

/// Whether a function does what only the kernel's own code can.
pub fn needs_kernel(module: &Module, function: &Function) -> bool {
    let is_special = |value| matches!(function.op(value), Op::Barrier(_) | Op::SubGroup(_) | Op::InSpace(_));
    function.placed().any(is_special) || uses_local_memory(module, function)
}

fn ties(module: &Module, kernel: &Function) -> Ties {
    let mut ties = Ties { cooperates: uses_local_memory(module, kernel), ..Ties::default() };
    for value in kernel.placed() {
        match kernel.op(value) {
            Op::Barrier(_) => ties.cooperates = true,
            Op::SubGroup(_) => ties.has_sub_groups = true,
            Op::Query(Query::LocalId(_) | Query::GroupId(_) | Query::LocalSize(_) | Query::EnqueuedLocalSize(_)) => {
                ties.knows_groups = true
            }
            _ => {}
        }
    }
    ties
}

fn weight(function: &Function, weights: &SecondaryMap<FuncId, f64>) -> f64 {
    let (_, loops) = Loops::of(function);
    let cost = |value| if let Op::Call(callee) = function.op(value) { weights[callee] } else { 1.0 };
    let warm = loops.order.iter().filter(|&&block| !function.blocks[block].cold);
    warm.map(|&block| {
        48f64.powi(loops.depth(block).min(2) as i32)
            * function.blocks[block].insts.iter().map(|&value| cost(value)).sum::<f64>()
    })
    .sum()
}

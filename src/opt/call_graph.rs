//! A kernel's call graph, inlined from the leaves up and optimised as far as that goes without knowing the launch.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::analysis::calls::{
    MOST_INSTRUCTIONS, callees, count_sites, needs_kernel, reachable, too_large, uses_local_memory,
};
use super::context::Context;
use super::edit::clone::compacted;
use super::passes::inline::inline;
use super::passes::queries::{self, Asked};
use super::pipeline::canonicalise;
use crate::ir::{Error, FuncId, Function, Inlining, Loops, Module, Op, Query};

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

/// What a kernel does that ties it to its groups.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct GroupUsage {
    /// It has barriers or local memory.
    pub cooperates: bool,
    /// Its sub-groups may wait for each other, and can give way only to those of their own task. The vectoriser tells.
    pub may_wait: bool,
    /// It asks about groups or local ids.
    pub knows_groups: bool,
    pub has_sub_groups: bool,
    /// The items of a sub-group may rely on executing in step. That depends on the device and on the launch.
    pub in_step: bool,
}

impl GroupUsage {
    /// Whether the items of each sub-group must run together.
    pub fn needs_sub_groups(self) -> bool {
        self.has_sub_groups || self.in_step
    }
}

/// What it takes to choose a kernel's variant for a launch. The fields are those of its [`CallGraph`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Summary {
    pub group_usage: GroupUsage,
    pub weight: f64,
    pub size: usize,
}
/// The trips of a loop in the weight of a function.
pub const LIKELY_TRIPS: f64 = 48.0;

pub struct CallGraph {
    pub kernel: Function,
    /// The functions that are still called. Those of the builtin library are inlined once the launch is known.
    pub callees: FxHashMap<FuncId, Function>,
    pub library: FxHashSet<FuncId>,
    pub group_usage: GroupUsage,
    /// A rough count of the instructions that one work-item runs.
    pub weight: f64,
    /// The instructions of all its functions.
    pub size: usize,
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

impl CallGraph {
    pub fn new(module: &Module, context: &Context, root: FuncId) -> Result<CallGraph, Error> {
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
            canonicalise(&mut function, context);
            let mut function = compacted(&function);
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
        Ok(CallGraph {
            group_usage: group_usage(module, &kernel),
            weight: weights[root],
            size,
            kernel,
            callees: called,
            library,
        })
    }

    pub fn summary(&self) -> Summary {
        Summary { group_usage: self.group_usage, weight: self.weight, size: self.size }
    }
}

impl Summary {
    /// Whether a work-item is likely to run far more instructions than there are. One short loop does not make it so.
    pub fn is_mostly_loops(&self) -> bool {
        self.weight > 2.0 * self.size as f64
    }
}

fn group_usage(module: &Module, kernel: &Function) -> GroupUsage {
    let mut group_usage = GroupUsage { cooperates: uses_local_memory(module, kernel), ..GroupUsage::default() };
    for value in kernel.placed() {
        match kernel.op(value) {
            Op::Barrier(_) => group_usage.cooperates = true,
            Op::SubGroup(_) => group_usage.has_sub_groups = true,
            Op::Query(Query::LocalId(_) | Query::GroupId(_) | Query::LocalSize(_) | Query::EnqueuedLocalSize(_)) => {
                group_usage.knows_groups = true
            }
            Op::Query(Query::SubGroupLocalId) => group_usage.knows_groups = true,
            _ => {}
        }
    }
    group_usage
}

fn weight(function: &Function, weights: &SecondaryMap<FuncId, f64>) -> f64 {
    let (_, loops) = Loops::of(function);
    let cost = |value| if let Op::Call(callee) = function.op(value) { weights[callee] } else { 1.0 };
    let warm = loops.order.iter().filter(|&&block| !function.blocks[block].cold);
    warm.map(|&block| {
        LIKELY_TRIPS.powi(loops.depth(block).min(2) as i32)
            * function.blocks[block].insts.iter().map(|&value| cost(value)).sum::<f64>()
    })
    .sum()
}

//! Runs the passes that a snapshot names, for file tests. The driver never does, so the library goes without this.
//!
//! A stage takes the whole module. Any other pass takes the kernel, or without one the last function.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::abi::parameters::Layout;
use super::abi::shape::Shape;
use super::codegen::legalise::{expand, masks, narrow, split};
use super::codegen::{cranelift, x64};
use super::launch::facts::Facts;
use super::launch::snapshot::Snapshot;
use super::launch::stages::{Conditions, Stages};
use super::options::Backend;
use crate::ir::{self, Error, FuncId, Function, Kernel, Linkage, Module};
use crate::opt::call_graph::CallGraph;
use crate::opt::context::Context;
use crate::opt::edit::ssa;
use crate::opt::passes::*;
use crate::opt::{self, rules};

type Functions = PrimaryMap<FuncId, Function>;

/// What the last pass leaves: functions, or assembly. The IR is verified before and after each pass.
pub fn replay(snapshot: Snapshot) -> Result<String, Error> {
    let Snapshot { passes, mut facts, mut conditions, mut module } = snapshot;
    ir::verify(&module).map_err(|fault| format!("the input is wrong {fault}"))?;
    let last = module.functions.keys().next_back().ok_or("there is no function")?;
    let mut kernel = module.kernels.pop().unwrap_or_else(|| without_arguments(last));
    module.functions.get(kernel.function).ok_or("the kernel's function is not defined")?;
    facts.values.resize(facts.values.len().max(kernel.args.len()), None);

    for (index, pass) in passes.iter().enumerate() {
        if let Some(assembly) = assemble(pass, &module.functions, &conditions) {
            return if index + 1 == passes.len() { assembly } else { Err(format!("no pass can follow '{pass}'")) };
        }
        (module.functions, kernel.function) = run(pass, &module, &kernel, &facts, &mut conditions)?;
        ir::verify(&module).map_err(|fault| format!("'{pass}' breaks the IR {fault}\n{module}"))?;
    }
    Ok(match &defined(&module.functions).collect::<Vec<_>>()[..] {
        [(_, function)] => format!("{function}\n"),
        several => several.iter().map(|(id, function)| format!("{id} = {function}\n")).collect(),
    })
}

fn without_arguments(function: FuncId) -> Kernel {
    Kernel {
        block: None,
        name: String::new(),
        function,
        args: Vec::new(),
        required_group_size: None,
        required_sub_group_size: None,
        required_sub_group_count: None,
        uniform_groups: false,
        attributes: String::new(),
    }
}

fn defined(functions: &Functions) -> impl Iterator<Item = (FuncId, &Function)> {
    functions.iter().filter(|(_, function)| function.linkage != Linkage::Import)
}

fn shape(conditions: &Conditions) -> Shape {
    conditions.shape.unwrap_or(Shape { lanes: conditions.target.lanes, ..Shape::SCALAR })
}

/// The listing, if the pass is a back end.
fn assemble(pass: &str, functions: &Functions, conditions: &Conditions) -> Option<Result<String, Error>> {
    let code = match (pass, conditions.target.backend) {
        ("cranelift", Backend::Cranelift) => cranelift::compile(functions, 0, true),
        ("x64", Backend::Avx2 | Backend::Avx512) => {
            x64::compile(functions.clone(), conditions.target.is_avx512(), shape(conditions).lanes, 0, true)
        }
        ("cranelift" | "x64", backend) => Err(format!("'{pass}' makes no code for the target {}", backend.name())),
        _ => return None,
    };
    Some(code.map(|code| code.listing))
}

/// The functions after a pass, and which of them is the kernel.
fn run(
    pass: &str,
    module: &Module,
    kernel: &Kernel,
    facts: &Facts,
    conditions: &mut Conditions,
) -> Result<(Functions, FuncId), Error> {
    let mut pure = SecondaryMap::new();
    module.functions.iter().for_each(|(id, function)| pure[id] = function.pure);
    let context = Context { globals: &module.globals, pure: &pure, arguments: &facts.pointees, is_legal: false };
    let stages = Stages { kernel, layout: &Layout::new(kernel), facts, conditions, context };
    let (root, shape, mut functions) = (kernel.function, shape(conditions), module.functions.clone());
    let others = defined(&module.functions).filter(|&(id, _)| id != root);
    let callees: FxHashMap<_, _> = others.map(|(id, function)| (id, function.clone())).collect();
    let mut keep_only = |kernel: Function, callees: FxHashMap<FuncId, Function>| {
        functions.values_mut().for_each(|function| *function = Function::placeholder());
        callees.into_iter().chain([(root, kernel)]).for_each(|(id, function)| functions[id] = function);
    };

    let mut function = module.functions[root].clone();
    match pass {
        "call-graph" => {
            let call_graph = CallGraph::new(module, &context, root)?;
            keep_only(call_graph.kernel, call_graph.callees);
            conditions.group_usage = call_graph.group_usage;
        }
        "specialise" => {
            let (library, group_usage) = (module.library.values().copied().collect(), conditions.group_usage);
            let call_graph = CallGraph { kernel: function, callees, library, group_usage, weight: 0.0, size: 0 };
            let (function, callees) = stages.specialise(&call_graph);
            keep_only(function, callees);
        }
        "widen" => {
            let widened = stages.widen(function, &callees);
            conditions.shape = Some(widened.plan.shape);
            let entry = widened.functions.keys().next_back().expect("widening adds the entry");
            return Ok((widened.functions, entry));
        }
        "legalise" => stages.legalise(&mut functions, shape.lanes),
        "inline" => {
            inline::inline(&mut function, |_, callee, _| callees.get(&callee).cloned().map(Rc::new));
            functions[root] = function;
        }
        _ if run_on_function(pass, &mut function, &context, conditions) => functions[root] = function,
        _ => {
            let parts = stages.with_unit(&callees, |unit| unit.run_pass(pass, function, &stages.geometry(), shape));
            let mut parts = parts.ok_or(format!("there is no pass '{pass}'"))?;
            functions[root] = parts.remove(0);
            parts.into_iter().for_each(|part| _ = functions.push(part));
        }
    }
    Ok((functions, root))
}

/// Returns whether the optimiser or the legaliser has a pass of this name.
fn run_on_function(pass: &str, function: &mut Function, context: &Context, conditions: &Conditions) -> bool {
    let legal = &Context { is_legal: true, ..*context };
    match pass {
        "canonicalise" => opt::canonicalise(function, context),
        "optimise" => opt::optimise(function, context),
        "clean" => opt::clean(function, context, true),
        "ssa" => ssa::construct(function),
        "simplify" => _ = rules::simplify(function, context),
        "dead" => dead::remove(function, |callee| context.is_pure(callee)),
        "flow" => _ = flow::tidy(function, true),
        "forward" => forward::forward(function, context),
        "hoist" => hoist::hoist(function, context),
        "indices" => indices::narrow(function, context),
        "simplify-loops" => _ = loop_form::simplify_loops(function),
        "close-loops" => {
            let (cfg, loops) = loop_form::simplify_loops(function);
            loop_form::close_loops(function, &cfg, &loops);
        }
        "merge" => merge::merge_narrow(function, context),
        "powers" => powers::divide_by_shifting(function, context),
        "promote" => _ = promote::promote(function),
        "queries" => _ = queries::turn_into_params(function),
        "reassociate" => reassociate::reassociate(function, context),
        "reducible" => reducible::make_reducible(function),
        "unroll" => _ = unroll::unroll(function),
        "rotate" => _ = unroll::rotate(function),
        "narrow" => _ = narrow::promote(function, context),
        "expand" => expand::expand(function, legal, &conditions.target),
        "masks" => masks::compute_constants(function, shape(conditions).lanes),
        "split" => split::split(function, legal, shape(conditions).lanes),
        _ => return false,
    }
    true
}

//! Who calls whom, and what has to be inlined.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Error, FuncId, Function, GlobalId, Linkage, Module, Op, Space};

/// The most instructions that a function may have after what has to be inlined into it.
pub const MOST_INSTRUCTIONS: usize = 4_000_000;
/// The same before anything is optimised, which can be counted without doing the work.
const MOST_RAW_INSTRUCTIONS: usize = 64_000_000;

/// The callee of each call.
pub fn callees(function: &Function) -> impl Iterator<Item = FuncId> {
    function.placed().filter_map(|value| match function.op(value) {
        Op::Call(callee) => Some(callee),
        _ => None,
    })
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

pub fn too_large(function: &Function, limit: usize) -> Error {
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

pub fn uses_local_memory(module: &Module, function: &Function) -> bool {
    globals_of(function).any(|global| module.globals[global].space == Space::Local)
}

/// Whether a function does what only the kernel's own code can.
pub fn needs_kernel(module: &Module, function: &Function) -> bool {
    let is_special = |value| matches!(function.op(value), Op::Barrier(_) | Op::SubGroup(_) | Op::InSpace(_));
    function.placed().any(is_special) || uses_local_memory(module, function)
}

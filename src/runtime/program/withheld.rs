//! The kernels of a SPIR-V module that need what the device lacks. The rest of their program works without them.

use cranelift_entity::SecondaryMap;

use crate::ir::{self, FuncId};
use crate::opt::analysis::calls::callees;

#[derive(Clone)]
pub struct WithheldKernel {
    pub name: String,
    pub reason: String,
}

impl std::fmt::Display for WithheldKernel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "the kernel '{}' cannot be built, since {}", self.name, self.reason)
    }
}

/// Takes them out of a module. If no kernel is left, the error has a sentence for each.
pub fn withhold(module: &mut ir::Module) -> Result<Vec<WithheldKernel>, String> {
    if module.unsupported.is_empty() {
        return Ok(Vec::new());
    }
    let mut callers = SecondaryMap::<FuncId, Vec<FuncId>>::new();
    for (caller, function) in &module.functions {
        callees(function).for_each(|callee| callers[callee].push(caller));
    }
    let mut pending: Vec<_> = module.unsupported.iter().map(|(&function, reason)| (function, reason)).collect();
    pending.sort_unstable();
    let mut reasons = SecondaryMap::<FuncId, Option<&String>>::new();
    while let Some((function, reason)) = pending.pop() {
        if reasons[function].is_none() {
            reasons[function] = Some(reason);
            pending.extend(callers[function].iter().map(|&caller| (caller, reason)));
        }
    }
    let withhold = |kernel: &ir::Kernel| {
        Some(WithheldKernel { name: kernel.name.clone(), reason: reasons[kernel.function]?.clone() })
    };
    let withheld: Vec<_> = module.kernels.iter().filter_map(withhold).collect();
    module.kernels.retain(|kernel| reasons[kernel.function].is_none());
    if module.kernels.is_empty() && !withheld.is_empty() {
        return Err(Vec::from_iter(withheld.iter().map(WithheldKernel::to_string)).join("\n"));
    }
    Ok(withheld)
}

//! The memory that a kernel still needs once it is optimised, which is what a GPU's limits apply to.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::program::Program;
use crate::ir::{Error, Function, GlobalId, Op};
use crate::opt::analysis::calls::{callees, reachable};
use crate::stack;

/// The operations behind the operands of a function, each once.
fn used(function: &Function) -> impl Iterator<Item = Op> {
    function.uses().collect::<BTreeSet<_>>().into_iter().map(|value| function.op(value))
}

impl Program {
    fn with_optimised<T>(&self, kernel: usize, work: impl FnOnce(Vec<&Function>) -> T) -> Result<T, Error> {
        stack::on_large(|| {
            let call_graph = self.recipe(kernel)?.call_graph;
            Ok(work(call_graph.callees.values().chain([&call_graph.kernel]).collect()))
        })?
    }

    /// The globals whose loads have not all been folded.
    pub fn needed_globals(&self, kernel: usize) -> Result<Vec<GlobalId>, Error> {
        let global = |op| if let Op::GlobalAddr(global) = op { Some(global) } else { None };
        self.with_optimised(kernel, |functions| functions.into_iter().flat_map(used).filter_map(global).collect())
    }

    /// Functions that do not run at once share their room, and objects that become values need none.
    pub fn needed_private_bytes(&self, kernel: usize) -> Result<u64, Error> {
        let (module, mut depths) = (self.module(), FxHashMap::default());
        let root = module.kernels[kernel].function;
        for id in reachable(module, root)? {
            let function = &module.functions[id];
            let deepest = callees(function).map(|callee| depths[&callee]).max().unwrap_or(0);
            depths.insert(id, function.slots.values().map(|slot| slot.size).fold(deepest, u64::saturating_add));
        }
        let of_function = |function: &Function| -> u64 {
            used(function).map(|op| if let Op::SlotAddr(slot) = op { function.slots[slot].size } else { 0 }).sum()
        };
        self.with_optimised(kernel, |functions| depths[&root].min(functions.into_iter().map(of_function).sum()))
    }
}

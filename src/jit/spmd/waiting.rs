//! Finds the kernels whose sub-groups may wait for each other, before any launch is known.
//!
//! A pass can give way only to those of its own task, so such a kernel's tasks must be whole groups, and not tiles.

use super::analysis::synchronisation::{Observers, observes};
use super::passes::normalise::normalise;
use crate::ir::Function;
use crate::opt::call_graph::CallGraph;
use crate::opt::context::Context;

/// A loop that draws work from a counter does not count. A few work-items that do that are meant to have a thread each.
pub fn may_wait(graph: &CallGraph, context: &Context) -> bool {
    let has_observer = |function: &Function| function.placed().any(|value| observes(function.op(value)));
    if !graph.callees.values().chain([&graph.kernel]).any(has_observer) {
        return false;
    }
    let normalised = |function: &Function| {
        let mut function = function.clone();
        normalise(&mut function);
        function
    };
    let callees = graph.callees.iter().map(|(&id, function)| (id, normalised(function))).collect();
    let (observers, kernel) = (Observers::new(&callees, context, false), normalised(&graph.kernel));
    callees.values().chain([&kernel]).any(|function| observers.polls_without_counter(function, context))
}

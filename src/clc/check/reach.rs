//! What can be checked only when the whole program has been read: recursion, and what is used but never defined.

use cranelift_entity::SecondaryMap;

use super::Checker;
use crate::ir::Linkage;

#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    Never,
    Running,
    Done,
}

impl Checker<'_, '_> {
    /// Follows the calls from each kernel. What no kernel reaches does no harm.
    pub(super) fn check_reached(&mut self) {
        let functions = &self.program.functions;
        let cannot_be_linked = |linkage| self.options.whole_program || linkage == Linkage::Internal;
        let mut visits = SecondaryMap::<_, Visit>::new();
        let calls = |id| functions[id].body.as_ref().map_or(&[][..], |body| &body.calls).iter();
        for (kernel, _) in functions.iter().filter(|(_, function)| function.kernel.is_some()) {
            if visits[kernel] != Visit::Never {
                continue;
            }
            visits[kernel] = Visit::Running;
            let mut stack = vec![(kernel, calls(kernel))];
            while let Some((caller, remaining)) = stack.last_mut() {
                let Some(&(id, at)) = remaining.next() else {
                    visits[*caller] = Visit::Done;
                    stack.pop();
                    continue;
                };
                let callee = &functions[id];
                match visits[id] {
                    Visit::Done => {}
                    Visit::Running => self
                        .log
                        .error(at, format!("this call of '{}' is recursive, which OpenCL C forbids", callee.name)),
                    Visit::Never => {
                        if callee.body.is_none() && cannot_be_linked(callee.linkage) {
                            self.log
                                .error(at, format!("the function '{}' is declared, but never defined", callee.name));
                        }
                        visits[id] = Visit::Running;
                        stack.push((id, calls(id)));
                    }
                }
            }
        }
    }
}

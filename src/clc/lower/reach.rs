//! What is an error only where it may run: recursion, calls of what is never defined, and inline assembly.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Lowering;
use crate::clc::diagnostics::Diagnostics;
use crate::clc::token::Loc;
use crate::clc::tree::FunctionId;
use crate::ir::{self, Cfg, Exit, Linkage, Op};

#[derive(Clone, Copy)]
pub enum CallEdge {
    Call(FunctionId),
    Assembly,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    Never,
    Running,
    Done,
}

impl Lowering<'_, '_> {
    pub(super) fn note(&mut self, step: CallEdge, at: Loc) {
        self.noted.push((self.b.block(), step, at));
    }

    /// Keeps the steps that the finished function can reach, and empties its dead blocks if they could do harm.
    pub(super) fn prune(&mut self, id: FunctionId) {
        let (function, globals) = (&mut self.b.function, &self.module.globals);
        let imported = |op| match op {
            Op::GlobalAddr(global) if globals[global].linkage == Linkage::Import => Some(global),
            _ => None,
        };
        let has_imports = function.insts.values().any(|inst| imported(inst.op).is_some());
        if self.noted.is_empty() && !has_imports {
            return;
        }
        let mut live = EntitySet::new();
        live.extend(Cfg::reverse_postorder(function, ir::Function::ENTRY));
        for (_, dead) in function.blocks.iter_mut().filter(|(block, _)| !live.contains(*block)) {
            dead.insts.clear();
            dead.exit = Exit::Unreachable;
        }
        if has_imports {
            let mut used = EntitySet::new();
            used.extend(function.uses().filter_map(|value| imported(function.op(value))));
            function
                .map_ops(|op| if imported(op).is_some_and(|global| !used.contains(global)) { Op::Undef } else { op });
        }
        self.steps[id] =
            self.noted.drain(..).filter(|noted| live.contains(noted.0)).map(|(_, step, at)| (step, at)).collect();
    }

    /// Follows the calls from each root. Whether those that no kernel makes do harm is for the linker to say.
    pub(super) fn check_reached(&self, mut roots: Vec<FunctionId>, log: &mut Diagnostics) {
        let functions = &self.program.functions;
        let cannot_be_linked = |linkage| self.input.options.whole_program || linkage == Linkage::Internal;
        let is_stand_in = self.input.options.device_version.is_some();
        let remark =
            if is_stand_in { ", and CraneCL refuses even where the device's own compiler takes it" } else { "" };
        let mut visits = SecondaryMap::<_, Visit>::new();
        let is_kernel = |id| functions[id].kernel.is_some() || self.children.contains_key(&id);
        roots.sort_by_key(|&root| !is_kernel(root));
        for root in roots {
            if visits[root] != Visit::Never {
                continue;
            }
            visits[root] = Visit::Running;
            let (is_kernel, mut stack) = (is_kernel(root), vec![(root, self.steps[root].iter())]);
            while let Some((caller, remaining)) = stack.last_mut() {
                let (id, at) = match remaining.next() {
                    Some(&(CallEdge::Call(id), at)) => (id, at),
                    Some(&(CallEdge::Assembly, at)) => {
                        log.error(at, "inline assembly is not supported: a GPU's instructions cannot run here");
                        continue;
                    }
                    None => {
                        visits[*caller] = Visit::Done;
                        stack.pop();
                        continue;
                    }
                };
                let callee = &functions[id];
                match visits[id] {
                    Visit::Running if is_kernel => {
                        log.error(
                            at,
                            format!("this call of '{}' is recursive, which OpenCL C forbids{remark}", callee.name),
                        );
                    }
                    Visit::Running | Visit::Done => {}
                    Visit::Never => {
                        if is_kernel && callee.body.is_none() && cannot_be_linked(callee.linkage) {
                            log.error(at, format!("the function '{}' is declared, but never defined", callee.name));
                        }
                        visits[id] = Visit::Running;
                        stack.push((id, self.steps[id].iter()));
                    }
                }
            }
        }
    }
}

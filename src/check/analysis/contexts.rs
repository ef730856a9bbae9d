//! Numbers the chains of calls by which a kernel reaches its subroutines, so that a finding in one can name its callers.
//!
//! Each subroutine has a run of numbers, with a part for each of its calls that is as long as the caller's run. So a
//! call only adds a constant to its own number (Sumner and others, "Precise Calling Context Encoding", ICSE 2010).
//! The number travels above the work-item's id, which every call of the monitor passes anyway.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::flat::FlatKernel;
use crate::ir::{Block, FuncId, Module, Op, Step, StepKind, Value};

/// No checked launch has ids of more bits.
pub const ID_BITS: u32 = 47;
const MOST_CONTEXTS: usize = 4096;

/// The innermost call of a chain, and the number of the rest. Chains end at 0, which is the kernel's own.
pub type CallingContext = Option<(Step, usize)>;

#[derive(Clone, Copy)]
pub enum Renumbering {
    Add(i64),
    /// The callee has too many chains, and they end there.
    Restart(usize),
}

#[derive(Default)]
pub struct CallingContexts {
    pub list: Arc<[CallingContext]>,
    pub calls: FxHashMap<Value, Renumbering>,
}

/// The calls of each subroutine, with the one that makes them.
type Callers = FxHashMap<FuncId, Vec<(Value, Option<FuncId>)>>;

/// Lists each subroutine in `order` after those that it calls.
fn visit(flat: &FlatKernel, own: Option<FuncId>, blocks: &[Block], callers: &mut Callers, order: &mut Vec<FuncId>) {
    for &call in blocks.iter().flat_map(|&block| &flat.function.blocks[block].insts) {
        if let (Op::Call(id), Some(callee)) = (flat.function.op(call), flat.callee(call)) {
            callers.entry(id).or_default().push((call, own));
            if callers[&id].len() == 1 {
                visit(flat, Some(id), &callee.blocks, callers, order);
                order.push(id);
            }
        }
    }
}

impl CallingContexts {
    pub fn new(module: &Module, flat: &FlatKernel) -> CallingContexts {
        let (mut callers, mut order) = Default::default();
        if !flat.subroutines.is_empty() {
            visit(flat, None, &flat.blocks, &mut callers, &mut order);
        }
        let (mut list, mut calls) = (vec![None], FxHashMap::default());
        let mut runs = FxHashMap::<Option<FuncId>, Range<usize>>::from_iter([(None, 0..1)]);
        for id in order.into_iter().rev() {
            let (start, name) = (list.len(), Arc::<str>::from(module.functions[id].name.as_str()));
            if start + callers[&id].iter().map(|(_, caller)| runs[caller].len()).sum::<usize>() <= MOST_CONTEXTS {
                for (call, caller) in &callers[&id] {
                    calls.insert(*call, Renumbering::Add((list.len() - runs[caller].start) as i64));
                    let step = Step { kind: StepKind::Call, name: name.clone(), at: flat.function.insts[*call].span };
                    list.extend(runs[caller].clone().map(|rest| Some((step.clone(), rest))));
                }
            } else {
                list.push(None);
                calls.extend(callers[&id].iter().map(|&(call, _)| (call, Renumbering::Restart(start))));
            }
            runs.insert(Some(id), start..list.len());
        }
        CallingContexts { list: list.into(), calls }
    }
}

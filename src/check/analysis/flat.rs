//! A kernel and the subroutines that it still calls, as the blocks of one function.
//!
//! The function is never run. It gives all values and all private objects one numbering, so that an analysis takes a
//! call for just another way in which values are passed on. Each subroutine is cut out again once it has its checks.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::contexts::CallingContexts;
use crate::ir::{Block, Cfg, Edge, Exit, FuncId, Function, Op, SourceFile, Span, Value, Values};
use crate::opt::edit::clone::Copies;

pub struct FlatKernel {
    pub function: Function,
    /// The module's, and those with the trails of inlined calls.
    pub files: Arc<[SourceFile]>,
    pub contexts: CallingContexts,
    /// Those of the kernel itself, dominators first.
    pub blocks: Vec<Block>,
    pub subroutines: BTreeMap<FuncId, Subroutine>,
    /// All that happens to values. A subroutine's steps lie at its first call, so an analysis settles in few sweeps.
    pub steps: Vec<FlowStep>,
}

pub struct Subroutine {
    /// Dominators first.
    pub blocks: Vec<Block>,
    /// Takes the parameters.
    pub entry: Block,
    /// The last block. It is empty, and its parameters are the results.
    pub exit: Block,
}

#[derive(Clone, Copy)]
pub enum FlowStep {
    Instruction(Value),
    /// Along an edge, into a subroutine, or out of it.
    Pass {
        from: Value,
        to: Value,
    },
}

impl FlatKernel {
    /// Takes those of `callees` that the kernel reaches.
    pub fn new(kernel: Function, callees: &FxHashMap<FuncId, Function>) -> FlatKernel {
        let blocks = Cfg::new(&kernel).order;
        let mut flat = FlatKernel {
            function: kernel,
            files: Arc::default(),
            contexts: CallingContexts::default(),
            blocks: blocks.clone(),
            subroutines: BTreeMap::new(),
            steps: Vec::new(),
        };
        flat.trace(&blocks, callees);
        flat
    }

    /// The subroutine that an instruction calls.
    pub fn callee(&self, call: Value) -> Option<&Subroutine> {
        let Op::Call(id) = self.function.op(call) else { return None };
        self.subroutines.get(&id)
    }

    fn trace(&mut self, blocks: &[Block], callees: &FxHashMap<FuncId, Function>) {
        for &block in blocks {
            for value in self.function.blocks[block].insts.clone() {
                match self.function.op(value) {
                    Op::Call(id) if callees.contains_key(&id) => self.trace_call(value, id, callees),
                    Op::Result(index) if let Some(callee) = self.callee(self.function.args(value)[0]) => {
                        let from = self.function.blocks[callee.exit].params[usize::from(index)];
                        self.steps.push(FlowStep::Pass { from, to: value });
                    }
                    _ => self.steps.push(FlowStep::Instruction(value)),
                }
            }
            for edge in self.function.blocks[block].exit.edges() {
                self.steps.extend(passes(&edge.args, &self.function.blocks[edge.to].params));
            }
        }
    }

    fn trace_call(&mut self, call: Value, id: FuncId, callees: &FxHashMap<FuncId, Function>) {
        let (function, is_first) = (&mut self.function, !self.subroutines.contains_key(&id));
        let callee = self.subroutines.entry(id).or_insert_with(|| Subroutine::paste(&callees[&id], function));
        let args = Values::from_slice(function.args(call));
        function.insts[call].args = defined(function, &args);
        self.steps.extend(passes(function.args(call), &function.blocks[callee.entry].params));
        if let Some(blocks) = is_first.then(|| callee.blocks.clone()) {
            self.trace(&blocks, callees);
        }
    }
}

fn passes(args: &[Value], params: &[Value]) -> impl Iterator<Item = FlowStep> {
    args.iter().zip(params).map(|(&from, &to)| FlowStep::Pass { from, to })
}

/// An `Undef` that is passed on counts as unset. One in a call is just a filler, as it would be once inlined.
fn defined(function: &mut Function, values: &[Value]) -> Values {
    let define = |&value: &Value| match function.op(value) {
        Op::Undef => function.constant(function.ty(value), 0),
        _ => value,
    };
    values.iter().map(define).collect()
}

impl Subroutine {
    fn paste(body: &Function, function: &mut Function) -> Subroutine {
        let (order, mut copies) = (Cfg::new(body).order, Copies::default());
        copies.across(body, function, &order, Span::default());
        let (mut blocks, exit) =
            (order.iter().map(|block| copies.blocks[block]).collect::<Vec<_>>(), function.new_block());
        body.results.iter().for_each(|&ty| _ = function.add_param(exit, ty));
        for &block in &blocks {
            let args = match function.blocks[block].exit.clone() {
                Exit::Return(values) => defined(function, &values),
                Exit::Unreachable => body.results.iter().map(|&ty| function.constant(ty, 0)).collect(),
                _ => continue,
            };
            function.blocks[block].exit = Exit::Jump(Edge { to: exit, args });
        }
        blocks.push(exit);
        Subroutine { entry: blocks[0], exit, blocks }
    }
}

/// What `entry` reaches in `whole`, as a function with the name, the place and the attributes of `model`.
pub fn cut_out(whole: &Function, entry: Block, results: &[Value], model: &Function) -> Function {
    // A search finds each block after its dominators.
    let (mut order, mut seen, mut work) = (Vec::new(), FxHashSet::from_iter([entry]), vec![entry]);
    while let Some(block) = work.pop() {
        order.push(block);
        work.extend(whole.blocks[block].exit.edges().iter().map(|edge| edge.to).filter(|&to| seen.insert(to)));
    }
    let results: Vec<_> = results.iter().map(|&result| whole.ty(result)).collect();
    let mut part = Function::new(model.name.clone(), &[], &results);
    (part.span, part.inlining, part.vars) = (model.span, model.inlining, whole.vars.clone());
    part.blocks.clear();
    Copies::default().across(whole, &mut part, &order, Span::default());
    part
}

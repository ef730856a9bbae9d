//! Keeps an operation of a sub-group inside the loop statement that the source has it in.
//!
//! ```text
//! for (;;)                                  b1: branch mine, b2, b1
//!     if (key == first(key)) {       ->     b2: sum = subgroupreduce[add] x
//!         sum = reduce(x); break;               branch (ballot true) == 0, b1, b3
//!     }
//! ```
//!
//! Code on the way out of a loop is no part of the cycle, so work-items that have left in different trips would run it
//! together. An edge back that is never taken makes it part of the cycle, and no pass can tell that it is not.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Block, Builder, Cfg, Emit, FuncId, Function, Loops, Module, Op, SubGroupOp, Type, Value};

/// A loop as the source has it.
pub struct LoopStatement {
    pub function: FuncId,
    /// It has no parameters.
    pub header: Block,
    /// The numbers of the values that were made for it.
    pub values: Range<usize>,
}

/// The statements of one function follow each other, the inner ones first.
pub fn keep_in_loops(module: &mut Module, statements: &[LoopStatement]) {
    let converges = converging(module);
    for statements in statements.chunk_by(|a, b| a.function == b.function).filter(|own| converges[own[0].function]) {
        let function = &mut module.functions[statements[0].function];
        let (cfg, loops) = Loops::of(function);
        let converges = |function: &Function, value| match function.op(value) {
            Op::Call(callee) => converges[callee],
            op => matches!(op, Op::SubGroup(_)),
        };
        for &block in &cfg.order {
            let Some(&last) = function.blocks[block].insts.iter().rfind(|&&value| converges(function, value)) else {
                continue;
            };
            let mut end = block;
            for statement in statements.iter().filter(|statement| statement.is_left_by(&cfg, &loops, block, last)) {
                end = lead_back(function, end, statement.header);
            }
        }
    }
}

impl LoopStatement {
    /// Whether an instruction lies in the statement, but not in its cycle.
    fn is_left_by(&self, cfg: &Cfg, loops: &Loops, block: Block, instruction: Value) -> bool {
        self.values.contains(&instruction.index())
            && loops.is_header(self.header)
            && cfg.dominates(self.header, block)
            && loops.enclosing(block).all(|index| loops.all[index].header != self.header)
    }
}

/// Whether each function reaches an operation of a sub-group.
fn converging(module: &Module) -> SecondaryMap<FuncId, bool> {
    let (mut callers, mut work) = (SecondaryMap::<FuncId, Vec<FuncId>>::new(), Vec::new());
    for (id, function) in &module.functions {
        for inst in function.insts.values() {
            match inst.op {
                Op::Call(callee) => callers[callee].push(id),
                Op::SubGroup(_) => work.push(id),
                _ => {}
            }
        }
    }
    let mut converges = SecondaryMap::new();
    while let Some(id) = work.pop() {
        converges[id] = true;
        work.append(&mut callers[id]);
    }
    converges
}

/// Gives a block an edge to `header` that is never taken, and returns the block that now has its exit.
fn lead_back(function: &mut Function, block: Block, header: Block) -> Block {
    let mut b = Builder::take(function);
    let rest = b.new_block();
    b.span = b.function.blocks[block].exit_span;
    b.function.blocks[rest].exit = std::mem::take(&mut b.function.blocks[block].exit);
    b.function.blocks[rest].exit_span = b.span;
    b.switch_to(block);
    let yes = b.constant(Type::BOOL, 1);
    let present = b.emit(Op::SubGroup(SubGroupOp::Ballot), Type::I64, &[yes]);
    let never = b.equal(present, 0);
    b.branch(never, header, rest);
    *function = b.finish();
    rest
}

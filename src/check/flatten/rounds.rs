//! Claims that work-items meet at a barrier in the same round of each loop around it.
//!
//! ```text
//! b1: branch c, b2, b3            b1(round): branch c, b2, b3
//! b2: barrier              =>     b2: claim[uniform(workgroup, round)] round
//! b3: jump b1                         barrier
//!                                 b3: jump b1(round + 1)
//! ```
//!
//! A loop needs none of this if each of its rounds passes a barrier, since that keeps the rounds in step.

use crate::check::analysis::marks::Mark;
use crate::ir::{Binary, Block, Cfg, Claim, Function, Loops, Op, Scope, Type, UniformOperand, Value};

fn latches<'a>(cfg: &'a Cfg, loops: &'a Loops, index: usize) -> impl Iterator<Item = Block> + 'a {
    cfg.preds(loops.all[index].header).iter().copied().filter(move |&pred| loops.contains(index, pred))
}

/// Whether a loop has a block that `waits`, and may yet go round without one.
fn may_skip(cfg: &Cfg, loops: &Loops, index: usize, waits: impl Fn(Block) -> bool) -> bool {
    let waiting: Vec<_> = loops.blocks(index).iter().copied().filter(|&block| waits(block)).collect();
    let is_passed = |latch| waiting.iter().any(|&block| cfg.dominates(block, latch));
    !waiting.is_empty() && !latches(cfg, loops, index).all(is_passed)
}

/// Gives a counter to the loops that may reach a barrier, while they are as the source has them. One with several ways
/// back may be a nest of loops that an optimiser has merged, whose rounds mean nothing.
pub fn count_rounds(function: &mut Function, cfg: &Cfg, loops: &Loops, may_wait: impl Fn(Op) -> bool) {
    for index in 0..loops.all.len() {
        let mut inside = loops.blocks(index).iter().flat_map(|&block| &function.blocks[block].insts);
        if latches(cfg, loops, index).count() > 1 || !inside.any(|&value| may_wait(function.op(value))) {
            continue;
        }
        let (header, counter) = (loops.all[index].header, function.vars.push(Type::I32));
        let ([zero, one], span) = ([0, 1].map(|bits| function.constant(Type::I32, bits)), function.span);
        for &entry in cfg.preds(header).iter().filter(|&&pred| !loops.contains(index, pred)) {
            function.append(entry, Op::Set(counter), Type::VOID, &[zero]);
        }
        let round = function.create(Op::Get(counter), Type::I32, &[], span);
        let mark = function.create(Mark::Round.op(), Type::VOID, &[round], span);
        let next = function.create(Op::Binary(Binary::Add), Type::I32, &[round, one], span);
        let step = function.create(Op::Set(counter), Type::VOID, &[next], span);
        function.blocks[header].insts.splice(0..0, [round, mark, next, step]);
    }
}

/// Takes the whole kernel. The counters that it leaves unused are dead code.
pub fn claim_rounds(function: &mut Function) {
    let is_round = |function: &Function, value| Mark::of(function, value) == Some(Mark::Round);
    if !function.placed().any(|value| is_round(function, value)) {
        return;
    }
    let (cfg, loops) = Loops::of(function);
    let is_barrier = |function: &Function, value| matches!(function.op(value), Op::Barrier(_));
    let waits = |block: Block| function.blocks[block].insts.iter().any(|&value| is_barrier(function, value));
    let counter = |index: usize| {
        let mark = function.blocks[loops.all[index].header].insts.iter().find(|&&value| is_round(function, value))?;
        may_skip(&cfg, &loops, index, waits).then(|| function.args(*mark)[0])
    };
    let counters: Vec<Option<Value>> = (0..loops.all.len()).map(counter).collect();
    let claim = Op::Claim(Claim::Uniform(Scope::WorkGroup, UniformOperand::Round));
    for &block in &loops.order {
        let mut insts = Vec::new();
        for value in std::mem::take(&mut function.blocks[block].insts) {
            if is_barrier(function, value) {
                let (span, rounds) = (function.insts[value].span, loops.enclosing(block).filter_map(|at| counters[at]));
                insts.extend(rounds.map(|round| function.create(claim, Type::VOID, &[round], span)));
            }
            insts.extend((!is_round(function, value)).then_some(value));
        }
        function.blocks[block].insts = insts;
    }
}

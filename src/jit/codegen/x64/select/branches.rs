//! Gives branches the form that suits the flags and the register allocator.

use cranelift_entity::SecondaryMap;

use crate::ir::{Binary, Block, Cfg, Edge, Exit, Function, Op, Value};
use crate::opt::passes::dead::count_uses;

/// A longer chain is more likely meant to be free of branches.
const MOST_SPLITS: usize = 3;

/// The optimiser joins `a && b` into one branch, which is what masks want. For two scalar comparisons, two jumps take
/// a third of the instructions.
pub fn split_conditions(function: &mut Function) {
    let uses = count_uses(function);
    for block in Cfg::new(function).order {
        for _ in 0..MOST_SPLITS {
            let Exit::Branch(condition, edges) = function.blocks[block].exit.clone() else { break };
            let Some((first, second, decided)) = parts(function, &uses, block, condition) else { break };
            let (rest, mut onward) = (function.new_block(), edges.clone());
            onward[1 - decided] = Edge::from(rest);
            let data = &mut function.blocks[block];
            data.insts.retain(|&value| value != condition && value != second);
            data.exit = Exit::Branch(first, onward);
            let (cold, exit_span) = (data.cold, data.exit_span);
            let rest = &mut function.blocks[rest];
            (rest.cold, rest.exit_span) = (cold, exit_span);
            (rest.insts, rest.exit) = (vec![second], Exit::Branch(second, edges));
        }
    }
}

/// The two halves of a condition, the second a comparison, and the edge that the first can decide on alone.
fn parts(
    function: &Function,
    uses: &SecondaryMap<Value, u32>,
    block: Block,
    condition: Value,
) -> Option<(Value, Value, usize)> {
    let is_only_here = |value| uses[value] == 1 && function.blocks[block].insts.contains(&value);
    let decided = [Binary::Or, Binary::And].iter().position(|&op| function.op(condition) == Op::Binary(op))?;
    let (&[a, b], true) = (function.args(condition), is_only_here(condition)) else { return None };
    let may_wait = |value| matches!(function.op(value), Op::Compare(_)) && is_only_here(value);
    [(a, b, decided), (b, a, decided)].into_iter().find(|&(_, second, _)| may_wait(second))
}

/// The allocator puts its moves in blocks that end in a jump. Those that get none are skipped later.
pub fn split_branch_edges(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &block in &cfg.order {
        if let Exit::Branch(_, edges) = function.blocks[block].exit.clone() {
            for (index, edge) in edges.iter().enumerate() {
                if !edge.args.is_empty() || cfg.preds(edge.to).len() > 1 {
                    function.split_edge(block, index);
                }
            }
        }
    }
}

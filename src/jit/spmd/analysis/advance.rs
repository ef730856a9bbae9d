//! What each trip of a loop adds to its values, modulo 2^32.

use cranelift_entity::SecondaryMap;

use crate::ir::{Binary, Block, Cfg, Convert, Function, Loops, Op, Value};
use crate::opt::analysis::induction::step_of;
use crate::opt::analysis::loop_ends::Ends;

/// Zero outside innermost loops, and `None` for a value that changes by no constant.
pub type Advances = SecondaryMap<Value, Option<i64>>;

/// The loops are in their simple form.
pub fn advances(function: &Function, loops: &Loops) -> Advances {
    let mut advances = Advances::with_default(Some(0));
    let cfg = std::cell::LazyCell::new(|| Cfg::new(function));
    let mut is_outer = vec![false; loops.all.len()];
    loops.all.iter().filter_map(|found| found.parent).for_each(|parent| is_outer[parent] = true);
    for (index, found) in loops.all.iter().enumerate().filter(|&(index, _)| !is_outer[index]) {
        add_advances(function, loops.blocks(index), Ends::of(&cfg, found.header), &mut advances);
    }
    advances
}

/// Adds those of any one loop, whose header is its first block.
pub fn add_advances(function: &Function, blocks: &[Block], ends: Ends, advances: &mut Advances) {
    for &block in blocks {
        let data = &function.blocks[block];
        for &param in &data.params {
            advances[param] = (block == blocks[0]).then(|| step_of(function, ends, param)).flatten();
        }
        for &value in &data.insts {
            advances[value] = advance(function, value, advances);
        }
    }
}

fn advance(function: &Function, value: Value, advances: &Advances) -> Option<i64> {
    let args = function.args(value);
    let of = |index: usize| advances[args[index]];
    match function.op(value) {
        op if op.is_pure() && args.iter().all(|&arg| advances[arg] == Some(0)) => Some(0),
        _ if args.iter().any(|&arg| function.ty(arg).bits() < 32) => None,
        Op::Binary(Binary::Sub) => of(0)?.checked_sub(of(1)?),
        Op::Binary(Binary::Add) => of(0)?.checked_add(of(1)?),
        Op::Binary(Binary::Mul) => of(0)?.checked_mul(function.as_signed(args[1])?),
        Op::Binary(Binary::Shl) => of(0)?.checked_mul(1 << function.as_const(args[1]).filter(|&count| count < 32)?),
        Op::Offset { scale } => of(0)?.checked_add(of(1)?.checked_mul(scale.into())?),
        Op::InBounds | Op::Convert(Convert::SExt | Convert::ZExt | Convert::Trunc) => of(0),
        _ => None,
    }
}

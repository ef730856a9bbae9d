//! Replaces instructions by sequences, which may hold branches.

use cranelift_entity::SecondaryMap;

use crate::ir::{Builder, Cfg, Function, Value};

/// Offers each instruction to `replace`, dominators first, with its operands already replaced. It writes what stands
/// for the instruction and gives its value, or for one without a value any other. `None` keeps the instruction.
pub fn rewrite(function: &mut Function, mut replace: impl FnMut(&mut Builder, Value) -> Option<Value>) {
    let cfg = Cfg::new(function);
    super::ssa::drop_unreached(function, &cfg);
    let mut b = Builder::take(function);
    let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
    for &block in &cfg.order {
        let data = &mut b.function.blocks[block];
        let (insts, mut exit, exit_span, cold) =
            (std::mem::take(&mut data.insts), std::mem::take(&mut data.exit), data.exit_span, data.cold);
        let first_new = b.function.blocks.len();
        b.switch_to(block);
        for value in insts {
            let inst = &mut b.function.insts[value];
            inst.args.iter_mut().for_each(|arg| *arg = replaced[*arg].unwrap_or(*arg));
            b.span = inst.span;
            match replace(&mut b, value) {
                Some(by) => replaced[value] = Some(by),
                None => {
                    let current = b.block();
                    b.function.blocks[current].insts.push(value);
                }
            }
        }
        exit.map_uses(|value| replaced[value].unwrap_or(value));
        b.span = exit_span;
        b.end(exit);
        (first_new..b.function.blocks.len())
            .for_each(|new| b.function.blocks[crate::ir::Block::from_u32(new as u32)].cold |= cold);
    }
    *function = b.finish();
}

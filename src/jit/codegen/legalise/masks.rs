//! Computes the constant masks whose lanes differ, once at the entry, since no back end has such constants.
//!
//! ```text
//! store p, x, [1, 1, 0, 0]      ->      m = slt [-1, -1, 0, 0], 0;  store p, x, m
//! ```

use rustc_hash::FxHashMap;

use crate::ir::{Builder, Emit, Function, Op, Type, WideOp};

/// A mask of fewer than `lanes` lanes belongs with 64-bit ones.
pub fn compute_constants(function: &mut Function, lanes: u8) {
    let is_table =
        |&value: &_| function.ty(value).is_bool() && matches!(function.op(value), Op::Wide(WideOp::Table(_)));
    let tables: Vec<_> = function.uses().filter(is_table).collect();
    if tables.is_empty() {
        return;
    }
    let rest = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
    let (mut b, mut computed) = (Builder::take(function), FxHashMap::default());
    for mask in tables {
        let (Op::Wide(WideOp::Table(table)), ty) = (b.function.op(mask), b.ty(mask)) else { continue };
        computed.entry(mask).or_insert_with(|| {
            let (bits, lane) = (b.function.tables[table].clone(), if ty.lanes < lanes { Type::I64 } else { Type::I32 });
            let signs = b.lanes(ty.with_scalar(lane), |lane| bits[lane as usize].wrapping_neg());
            b.slt(signs, 0)
        });
    }
    *function = b.finish();
    function.blocks[Function::ENTRY].insts.extend(rest);
    function.map_uses(|value| computed.get(&value).copied().unwrap_or(value));
}

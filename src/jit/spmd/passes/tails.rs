//! Keeps out the lanes and copies that lie beyond the last item, where there can be any.
//!
//! ```text
//! body      ->      if item < end { body }
//! ```
//!
//! It asks for the bare coordinate, because the optimiser knows the ids to lie inside the range.

use crate::ir::{Builder, Emit, Exit, Function, Input, Span, Type};
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::shape::Shape;

pub fn guard_tails(region: &mut Function, geometry: &Geometry, shape: Shape) {
    let ragged: Vec<_> = (0..3).filter(|&axis| !geometry.divides_evenly(axis, shape.step(axis))).collect();
    if ragged.is_empty() {
        return;
    }
    let mut b = Builder::take(region);
    let (body, done) = (b.new_block(), b.new_block());
    b.function.blocks[body] = std::mem::take(&mut b.function.blocks[Function::ENTRY]);
    b.function
        .blocks
        .values_mut()
        .filter(|block| matches!(block.exit, Exit::Return(_)))
        .for_each(|block| block.exit = Exit::Jump(done.into()));
    b.span = Span::default();
    let inside = |axis| {
        let (item, end) = (b.input(Input::Item(axis), Type::I32), geometry.item_end(&mut b, axis));
        b.slt(item, end)
    };
    let conditions: Vec<_> = ragged.into_iter().map(inside).collect();
    let inside = conditions[1..].iter().fold(conditions[0], |all, &one| b.and(all, one));
    b.branch(inside, body, done);
    b.switch_to(done);
    b.ret(&[]);
    *region = b.finish();
}

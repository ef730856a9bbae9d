//! The struct in which a compiler passes what a block has captured.
//!
//! A launch knows the objects of its arguments, but not those of pointers in memory. So the pointers of a block that is
//! enqueued travel as arguments of their own, and the child puts the struct together again.

use super::types::{Kind, Type, TypeData};
use crate::ir::{self, Access, Builder, Emit, FuncId, Function, Space};

/// A larger one is passed as it is.
const MOST_BYTES: u64 = 1024;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BlockLayout {
    size: u64,
    align: u32,
    /// The offsets of those that lead to global or constant memory.
    pub pointers: Vec<(i32, Space)>,
    /// All its bytes, by the types that they are read as.
    pieces: Vec<(i32, ir::Type)>,
}

impl BlockLayout {
    pub fn new(ty: Option<&TypeData>, size: u64, align: u32) -> BlockLayout {
        let mut layout = BlockLayout { size, align, pointers: Vec::new(), pieces: Vec::new() };
        let is_small = |ty: &&TypeData| ty.size == size && size <= MOST_BYTES && ty.leaves <= MOST_BYTES;
        let Some(ty @ TypeData { kind: Kind::Struct(members), .. }) = ty.filter(is_small) else { return layout };
        let pointer = |(ty, offset): &(Type, u64)| match ty.kind {
            Kind::Pointer(space @ (Space::Global | Space::Constant), _) => Some((*offset as i32, space)),
            _ => None,
        };
        layout.pointers = members.iter().filter_map(pointer).collect();
        // What looks like padding may belong to another member of a union.
        let bytes = |start: u64, end: u64| (start..end).map(|offset| (offset as i32, ir::Type::I8));
        let mut end = 0;
        ty.for_each_leaf(0, &mut |offset, leaf| {
            layout.pieces.extend(bytes(end, offset).chain([(offset as i32, leaf)]));
            end = offset + u64::from(leaf.bytes());
        });
        layout.pieces.extend(bytes(end, size));
        layout
    }

    /// A function that takes the block, its pointers and the local ones, and calls `invoke`.
    pub fn unpacker(&self, module: &ir::Module, invoke: FuncId) -> Function {
        let invoked = &module.functions[invoke];
        let types = vec![ir::Type::PTR; invoked.params().len() + self.pointers.len()];
        let mut b = Builder::new(Function::new(invoked.name.clone(), &types, &[]));
        (b.function.span, b.is_implicit) = (invoked.span, true);
        let mut operands = b.function.params().to_vec();
        let pointers: Vec<_> = self.pointers.iter().zip(operands.drain(1..=self.pointers.len())).collect();
        if !pointers.is_empty() {
            let copy = b.slot("block", self.size, self.align);
            for &(offset, ty) in &self.pieces {
                let passed = pointers.iter().find(|(pointer, _)| pointer.0 == offset).map(|&(_, value)| value);
                let value = passed.unwrap_or_else(|| b.load(ty, operands[0], Access::new(Space::Generic).at(offset)));
                b.store(copy, value, Access::new(Space::Private).at(offset));
            }
            operands[0] = copy;
        }
        b.call(invoke, &operands, &[]);
        b.ret(&[]);
        b.finish()
    }
}

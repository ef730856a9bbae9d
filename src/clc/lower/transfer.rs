//! `__builtin_memcpy`, `__builtin_memmove` and `__builtin_memset`.

use super::Lowering;
use crate::builtins;
use crate::clc::extensions::MemoryFunction;
use crate::clc::token::Loc;
use crate::clc::tree::Node;
use crate::clc::types::Type;
use crate::ir::{self, Access, Builder, Emit, Space, Value};

/// More pieces than this are moved by a loop.
const UNROLLED_PIECES: u64 = 64;

/// An access that promises no alignment, and the size of the scalars that the pointer leads to.
fn reach(pointer: Type) -> (Access, u64) {
    let Type::Pointer(pointee) = pointer else { return (Access::new(Space::Private), 8) };
    let scalar = match pointee.ty {
        Type::Void => 8,
        Type::Number(number) => number.element.ir().bytes(),
        _ => pointee.align(),
    };
    (Access { align: 1, ..Access::new(pointee.space()) }, scalar.into())
}

impl<'a> Lowering<'a, '_> {
    /// Pieces are as large as the scalars on both sides, so that private objects can stay in registers.
    pub(super) fn transfer(&mut self, transfer: MemoryFunction, operands: &[Node<'a>; 3], at: Loc) -> Value {
        let [to, from, size] = operands.map(|operand| self.scalar(operand));
        self.at(at);
        let [(write, to_scalar), (read, from_scalar)] = [operands[0].ty, operands[1].ty].map(reach);
        let known = operands[2].constant().map(|bits| bits[0]);
        let piece = 1_u64 << (known.unwrap_or(1) | to_scalar | from_scalar | 8).trailing_zeros();
        let ty = ir::Type::int(8 * piece as u32);
        let fetch = |b: &mut Builder, index: Value| {
            if transfer == MemoryFunction::Fill {
                let byte = b.resize(from, ty, false);
                return b.mul(byte, u64::MAX / 0xff);
            }
            let source = b.offset(from, index, piece);
            b.load(ty, source, read)
        };
        let put = |b: &mut Builder, index: Value, value: Value| {
            let target = b.offset(to, index, piece);
            b.store(target, value, if transfer == MemoryFunction::Fill { write } else { write.raw() });
        };

        let b = &mut self.b;
        if let Some(count) = known.map(|size| size / piece).filter(|&count| count <= UNROLLED_PIECES) {
            let indices: Vec<_> = (0..count).map(|index| b.constant(ir::Type::I64, index)).collect();
            let values: Vec<_> = indices.iter().map(|&index| fetch(b, index)).collect();
            indices.into_iter().zip(values).for_each(|(index, value)| put(b, index, value));
            return to;
        }
        let ([start, step], count) = ([0, 1].map(|bits| b.constant(ir::Type::I64, bits)), b.lshr(size, piece.ilog2()));
        if transfer == MemoryFunction::Move {
            builtins::memmove(b, (to, write), (from, read), count, ty);
            return to;
        }
        b.count(start, count, step, |b, index| {
            let value = fetch(b, index);
            put(b, index, value);
        });
        to
    }
}

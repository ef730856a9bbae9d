//! An address as a sum, so that a guard can test its indices and leave the pointer alone.
//!
//! A pointer that is made into an integer escapes, and its private object can then no longer be interleaved.

use smallvec::SmallVec;

use crate::ir::{Builder, Emit, Function, Op, Type, Value};

const MOST_TERMS: usize = 8;

/// `base + index * scale + .. + bytes`, modulo 2^32.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// `None` where it adds nothing that matters.
    pub base: Option<Value>,
    pub terms: SmallVec<[(Value, u32); 2]>,
    pub bytes: i32,
}

impl Address {
    pub fn of(function: &Function, mut pointer: Value, mut bytes: i32) -> Address {
        let mut terms = SmallVec::new();
        while let (Op::Offset { scale }, &[inner, index], ..MOST_TERMS) =
            (function.op(pointer), function.args(pointer), terms.len())
        {
            match function.as_const(index) {
                Some(count) => bytes = bytes.wrapping_add((count as i32).wrapping_mul(scale as i32)),
                None => terms.push((index, scale)),
            }
            pointer = inner;
        }
        Address { base: Some(pointer), terms, bytes }
    }

    /// An `I32`.
    pub fn emit(&self, b: &mut Builder) -> Value {
        let start = self.base.map(|base| low_word(b, base)).unwrap_or_else(|| b.constant(Type::I32, 0));
        let sum = self.terms.iter().fold(start, |sum, &(index, scale)| {
            let index = b.resize(index, Type::I32, true);
            let term = b.mul(index, scale);
            b.add(sum, term)
        });
        b.add(sum, self.bytes)
    }
}

pub fn low_word(b: &mut Builder, pointer: Value) -> Value {
    let address = b.bitcast(pointer, Type::I64);
    b.resize(address, Type::I32, false)
}

//! A work-item's ids as single numbers.

use crate::ir::{Builder, Emit, Op, Query, Type, Value};

pub fn query(b: &mut Builder, query: Query) -> Value {
    b.emit(Op::Query(query), Type::I64, &[])
}

/// The position of an id among all, where the first dimension counts fastest.
pub fn linear(b: &mut Builder, ids: [Value; 3], size: fn(u8) -> Query) -> Value {
    (0..2).rfold(ids[2], |outer, axis| {
        let size = query(b, size(axis));
        let before = b.mul(outer, size);
        b.add(before, ids[usize::from(axis)])
    })
}

pub fn global_linear_id(b: &mut Builder) -> Value {
    let ids = [0, 1, 2].map(|axis| {
        let (id, offset) = (query(b, Query::GlobalId(axis)), query(b, Query::GlobalOffset(axis)));
        b.sub(id, offset)
    });
    linear(b, ids, Query::GlobalSize)
}

/// The local linear id, and the work-items of this very group.
pub fn place_in_group(b: &mut Builder) -> (Value, Value) {
    let [ids, sizes] = [Query::LocalId, Query::LocalSize].map(|asked| [0, 1, 2].map(|axis| query(b, asked(axis))));
    let plane = b.mul(sizes[0], sizes[1]);
    (linear(b, ids, Query::LocalSize), b.mul(plane, sizes[2]))
}

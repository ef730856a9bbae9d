//! Copies between ranges of memory that may overlap.

use crate::ir::{Access, Builder, Emit, Op, Space, Type, Value};

/// Whether the two pointers may lead into one object.
pub fn may_overlap(b: &Builder, to: (Value, Access), from: (Value, Access)) -> bool {
    let objects = [to.0, from.0].map(|pointer| b.function.op(pointer));
    if objects.iter().all(|object| matches!(object, Op::SlotAddr(_) | Op::GlobalAddr(_))) {
        return objects[0] == objects[1];
    }
    match (to.1.space, from.1.space) {
        (Space::Generic, _) | (_, Space::Generic) | (Space::Global, Space::Constant) => true,
        (target, source) => target == source,
    }
}

/// Moves `count` pieces, each an integer of the type `piece`, as if through a temporary.
pub fn memmove(b: &mut Builder, to: (Value, Access), from: (Value, Access), count: Value, piece: Type) {
    let stride = piece.bytes().into();
    let copy = |b: &mut Builder, is_backward: bool| {
        let [start, step] = [0, 1].map(|number| b.constant(Type::I64, number));
        b.count(start, count, step, |b, mut index| {
            if is_backward {
                let last = b.sub(count, 1);
                index = b.sub(last, index);
            }
            let [source, target] = [from.0, to.0].map(|pointer| b.offset(pointer, index, stride));
            let value = b.load(piece, source, from.1);
            b.store(target, value, to.1.raw());
        });
    };
    if !may_overlap(b, to, from) {
        return copy(b, false);
    }
    // A forward copy goes wrong only where the target starts inside the source.
    let end = b.offset(from.0, count, stride);
    let (is_after_start, is_before_end) = (b.ugt(to.0, from.0), b.ult(to.0, end));
    let is_inside = b.and(is_after_start, is_before_end);
    let ([backward, forward, done], was_implicit) = ([(); 3].map(|()| b.new_block()), b.is_implicit);
    b.is_implicit = true;
    b.branch(is_inside, backward, forward);
    b.is_implicit = was_implicit;
    for block in [backward, forward] {
        b.switch_to(block);
        copy(b, block == backward);
        b.jump(done);
    }
    b.switch_to(done);
}

//! Drops the components of a vector load that nothing uses.
//!
//! ```text
//! v1 = load.f32[global] v0              host[mark.whole] v0, 0:i64, 8:i64, 8:i64
//! v2 = load.f32[global, +4] v0    =>    v2 = load.f32[global, +4] v0
//! ret v2                                ret v2
//! ```

use crate::check::analysis::accesses::{self, AccessRun};
use crate::check::analysis::marks::Mark;
use crate::ir::{Function, Op, Space, Type, Value};
use crate::opt::passes::dead;

/// `v[i].x` loads all components and uses one. The others are no access, and may be another work-item's to write.
pub fn drop_unused_components(function: &mut Function) {
    let uses = dead::count_uses(function);
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let vector = |value: Value| {
            let inst = &function.insts[value];
            matches!(inst.op, Op::Load(access) if !access.volatile).then(|| (inst.args[0], inst.span))
        };
        let vectors: Vec<_> = insts.chunk_by(|&a, &b| vector(a).is_some() && vector(a) == vector(b)).collect();
        let mut wanted = Vec::new();
        for components in vectors {
            let used = || components.iter().copied().filter(|&value| uses[value] > 0);
            if (1..components.len()).contains(&used().count()) {
                wanted.extend(mark_whole(function, components, uses[components[0]] > 0).into_iter().chain(used()));
            } else {
                wanted.extend(components);
            }
        }
        function.blocks[block].insts = wanted;
    }
}

/// The whole vector must still lie in its object, and be aligned. Its first component would check the latter.
fn mark_whole(function: &mut Function, components: &[Value], has_first: bool) -> Option<Value> {
    let AccessRun { pointer, access, bytes, .. } = AccessRun::of(function, components)?;
    // The mark would keep a private object in memory.
    if matches!(access.space, Space::Private | Space::Generic) || accesses::pieces(function, components).len() > 1 {
        return None;
    }
    let numbers = [i64::from(access.offset), bytes.into(), if has_first { 1 } else { access.align.into() }];
    let [offset, bytes, align] = numbers.map(|number| function.constant(Type::I64, number as u64));
    let span = function.insts[components[0]].span;
    Some(function.create(Mark::Whole.op(), Type::VOID, &[pointer, offset, bytes, align], span))
}
